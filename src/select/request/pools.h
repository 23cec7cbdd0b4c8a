// A Plan's leaves, laid out for the requests that need more than the flat table.

#ifndef NEARPICK_SRC_SELECT_REQUEST_POOLS_H_
#define NEARPICK_SRC_SELECT_REQUEST_POOLS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plan/plan_data.h"
#include "select/request/full_marks.h"
#include "select/request/tier_cells.h"
#include "select/request/weighted_endpoints.h"
#include "select/state/live_endpoint.h"
#include "tables/rotation_table.h"

namespace nearpick::internal {

// An index into a pool.
using Member = std::uint32_t;
inline constexpr Member kNoMember = ~Member{0};

// A node of the Plan's tree that traffic can reach, now or by falling back.
struct FallbackNode {
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  std::uint32_t parent = kNone;
  std::uint32_t pool = kNone;  // In a leaf.
  // First the `active` children, which have a share of its traffic; then the standbys.
  std::vector<std::uint32_t> children;
  std::uint32_t active = 0;
  double share = 1;   // Of the parent's traffic.
  double served = 0;  // The share of all traffic that its pools take.
  // The next three are set only under a hashing picker.
  std::uint64_t seed = 0;            // From its name.
  double bid = 0;                    // Its weight where it competes with its siblings for a key.
  const TierCells* cells = nullptr;  // Of forks, if its children are tiers and several are active.
  bool is_ordered = true;
  KeyDivision keys = KeyDivision::kByName;
  SpillOn spill_on;
};

struct LivePool {
  // A pool of up to this many is scanned, where a larger one is sampled.
  static constexpr std::size_t kSmall = 16;

  std::size_t size() const { return endpoints.size(); }  // Never 0.
  const LiveEndpoint& operator[](std::size_t i) const { return LiveEndpoint::Of(*endpoints[i]); }
  Member Find(Row row) const;  // Or kNoMember.

  std::span<const Endpoint* const> endpoints;
  const double* shares = nullptr;  // Of its own traffic.
  const Row* rows = nullptr;
  bool is_even = false;                  // The shares are equal.
  const RotationTable* table = nullptr;  // If they are not, and draws inside it are routine.
  const KeyTable* keys = nullptr;        // Under a hashing picker; not in a standby.
  std::unique_ptr<FullMarks> full;       // If there are limits, and it is not small.
  double share = 0;                      // Of all traffic; 0 in a standby.
  double heaviest = 0;                   // The largest of `shares`, unless it has the flat table.
  BestHealth grade = BestHealth::kHealthy;
  std::uint32_t fork = 0;
};

// Immutable, but for the FullMarks. Points into the Plan, into `flat`, which has every endpoint
// with a share, and to its `table`. A pool that takes all the traffic is those, and costs nothing
// to build.
class Pools {
 public:
  Pools(const PlanData& plan, const WeightedEndpoints& flat, const RotationTable& table,
        bool has_limits);

  const std::vector<FallbackNode>& forks() const { return forks_; }
  const std::vector<LivePool>& all() const { return pools_; }
  std::span<const LivePool* const> marked() const { return marked_; }  // Those with FullMarks.
  // The pool that takes all that is served, if there is one.
  const LivePool* only() const { return only_; }

  // The next two give a pool by its share of what is served. Some pool must have one.
  const LivePool& At(std::uint64_t random) const {
    return only_ != nullptr ? *only_ : *active_[by_share_->At(random)];
  }
  // When one branch's share changes, only keys to or from it move.
  const LivePool& OfKey(std::uint64_t hash) const {
    return only_ != nullptr ? *only_ : Descend(hash);
  }
  // The first pool with a share that holds that row, or null.
  const LivePool* Holding(Row row) const;

 private:
  struct Sources;
  std::uint32_t Add(const Sources& from, const PoolNode& node, double share);
  void Fill(const Sources& from, const PoolNode& leaf, LivePool& pool);
  void LayOutTiers(const PoolNode& node, FallbackNode& fork);
  const FallbackNode& Compete(const FallbackNode& fork, std::uint64_t hash) const;
  const FallbackNode& TierOf(const FallbackNode& fork, std::uint64_t hash) const;
  const LivePool& Descend(std::uint64_t hash) const;

  const LivePool* only_ = nullptr;
  std::vector<const LivePool*> active_;
  std::optional<RotationTable> by_share_;  // Over those, if there are several.
  std::vector<LivePool> pools_;
  std::vector<const LivePool*> marked_;
  std::vector<FallbackNode> forks_;
  std::vector<WeightedEndpoints> members_;
  std::vector<std::unique_ptr<RotationTable>> tables_;
  std::vector<std::unique_ptr<TierCells>> cells_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_REQUEST_POOLS_H_
