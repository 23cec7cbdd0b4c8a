// How a leaf divides its traffic among its endpoints.

#ifndef NEARPICK_SRC_PLAN_ENGINE_WEIGHTS_H_
#define NEARPICK_SRC_PLAN_ENGINE_WEIGHTS_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/hash_map.h"
#include "plan/engine/base_weight.h"
#include "plan/engine/planner.h"
#include "plan/engine/pool_node.h"

namespace nearpick::internal {

// Sums over the endpoints that a leaf serves.
struct WeightSums {
  double full = 0;    // Without slow start.
  double ramped = 0;  // With it.
  double warmest = 0;
  std::int64_t at_warmest = 0;  // How many have that warmth.
};

// With none warm, the warmest is the one that could be flooded. A tight WarmCap() would only undo
// the ramp there, so it gets at least the usual one.
inline double CapOnWarmest(double warm_cap, const WeightSums& sums) {
  return sums.warmest < 1 ? std::max(warm_cap, 2.0) : warm_cap;
}

// An endpoint's part of a leaf is `full` times its weight plus `ramped` times its ramped weight.
struct Blend {
  double full = 0;
  double ramped = 0;
};

// An endpoint that a leaf serves, with its part of the leaf's traffic.
struct Part {
  Row row;
  double share;
};

// The weights of one kind of leaf. It borrows the Planner.
class LeafWeights {
 public:
  LeafWeights(const Planner& planner, HealthMask serves, const Weights* weights)
      : planner_(planner), serves_(serves), weights_(weights) {}

  WeightSums Sum(const Rows& rows) const;
  // Makes the parts sum to 1. `sums.full` must be above 0.
  Blend BlendFor(const WeightSums& sums) const;
  // Adds each row's part to `shares`.
  void Add(const Rows& rows, Blend blend, std::span<double> shares) const;
  // The parts that are above 0.
  std::vector<Part> Parts(const Rows& rows) const;
  // Calls visit(part) for each of those.
  template <typename Visit>
  void ForEachPart(const Rows& rows, Visit visit) const {
    ForEachServed(rows, [&, blend = BlendFor(Sum(rows))](Row row, double weight, double warmth) {
      const double share = weight * (blend.full + blend.ramped * warmth);
      if (share > 0) visit(Part{row, share});
    });
  }

 private:
  template <typename Visit>
  void ForEachServed(const Rows& rows, Visit visit) const;

  const Planner& planner_;
  HealthMask serves_;
  const Weights* weights_;
};

// Calls visit(row, weight, warmth). The choices are made outside the loop, which runs over every
// served endpoint on every health change.
template <typename Visit>
void LeafWeights::ForEachServed(const Rows& rows, Visit visit) const {
  const Health* const health = planner_.cluster().health->data();
  const HealthMask serves = serves_;
  WithBaseWeights(planner_, weights_, [&](auto weight) {
    if (planner_.ramp().active() && (weights_ == nullptr || !weights_->ramped)) {
      for (const Row row : rows) {
        if (serves.Has(health[row])) visit(row, weight(row), planner_.ramp().warmth(row));
      }
    } else {
      for (const Row row : rows) {
        if (serves.Has(health[row])) visit(row, weight(row), 1.0);
      }
    }
  });
}

// Sums over leaves, which it remembers for each shared list, so that a leaf costs about O(1) after
// the first client. It borrows the Planner.
class LeafSums {
 public:
  explicit LeafSums(const Planner& planner) : planner_(planner) {}

  // Over `set`, a subset of the leaf's. Leaves out the warmest, which is no signed sum.
  WeightSums Linear(const PoolNode& leaf, const RowSet& set);
  WeightSums Whole(const PoolNode& leaf);

 private:
  WeightSums Of(const PoolNode& leaf, const Rows* rows);

  const Planner& planner_;
  HashMap<std::tuple<const Rows*, unsigned, const Weights*>, WeightSums> sums_;
  // By signature, for the sets that had to be listed.
  HashMap<std::tuple<std::string, unsigned, const Weights*>, WeightSums> listed_;
};

// Calls visit(leaf, share) for each leaf that takes traffic, and returns the part that is dropped.
template <typename Visit>
double ForEachActiveLeaf(const PoolNode& node, double share, const Visit& visit) {
  if (node.is_leaf()) {
    if (!node.usable()) return share;
    visit(node, share);
    return 0;
  }
  double dropped = share * node.dropped;
  for (const PoolNode& child : node.children) {
    if (child.share > 0) dropped += ForEachActiveLeaf(child, share * child.share, visit);
  }
  return dropped;
}

// Adds `share`, divided as the leaf divides it, to `shares`. O(the leaf's lists).
void AddLeafShares(const Planner& planner, const PoolNode& leaf, double share,
                   std::span<double> shares);

// The same for every leaf under `node` that takes traffic.
void AddShares(const Planner& planner, const PoolNode& node, double share,
               std::span<double> shares);

// A pool's weights, which may be null, in a form that slow start leaves alone.
const Weights* WeightsWithNoRamp(Planner& planner, const Weights* own);

// How a usable leaf divides its traffic, before any hash table rounds that.
std::vector<Part> PartsOf(const Planner& planner, const PoolNode& leaf);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_ENGINE_WEIGHTS_H_
