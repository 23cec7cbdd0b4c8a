#include "plan/stages/nearest/level_pools.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "plan/engine/weights.h"

namespace nearpick::internal {
namespace {

using Offers = std::vector<CapacityAllocation::Offer>;

// Pools that each take a fraction of what those before them leave.
class PoolSeries {
 public:
  PoolSeries(Walk& walk, const PendingPool& pool, const RemainingStages& next,
             const NearestLevels& levels, BestHealth grade, bool is_unramped)
      : walk_(walk),
        pool_(pool),
        next_(next),
        levels_(levels),
        grade_(grade),
        is_unramped_(is_unramped) {}

  // Returns its share. `weights` may be null.
  double Add(std::uint64_t which, std::string name, const RowSet& set, const Weights* weights,
             double fraction) {
    if (is_unramped_) name += ", as with no ramp";
    PendingPool part = pool_.Part(set, name, is_unramped_ ? ~which : which + 1);
    if (weights != nullptr) {
      part.classes = HealthMask::Only(static_cast<Health>(grade_));
      part.weights = weights;
    }
    PoolNode& child = pools.emplace_back(walk_.Expand(part, next_));
    child.share = !child.usable()                        ? 0
                  : left_ * (1 - fraction) < kNegligible ? left_
                                                         : left_ * fraction;
    left_ -= child.share;
    return child.share;
  }

  // A pool for each level, and one for what finds no capacity, which divides by fair share. Retries
  // may go there too, to a full endpoint. Returns the widest domain that is usable, or null.
  const RowSet* AddLevels(const Offers& offers) {
    const std::size_t count = offers.size() - (levels_.reaches_anywhere ? 0 : 1);
    for (std::size_t i = 0; i < count; ++i) {
      const CapacityAllocation::Offer& offer = offers[i];
      if (offer.open.empty()) continue;
      Add(i, offer.is_mixed ? levels_.names[i] + " as each caller" : levels_.names[i], offer.open,
          offer.capacity, offer.fraction);
    }
    for (std::size_t i = count; i-- > 0;) {
      const BestHealth grade = walk_.Leaf(pool_.Part(offers[i].domain)).grade;
      if (grade == BestHealth::kNone) continue;
      overflows = Add(offers.size(), levels_.names[i] + ", by fair share", offers[i].domain,
                      grade == grade_ ? fair_weights : nullptr, 1) > 0;
      return &offers[i].domain;
    }
    return nullptr;
  }

  std::vector<PoolNode> pools;
  const Weights* fair_weights = nullptr;  // In place of the pool's own.
  bool overflows = false;

 private:
  Walk& walk_;
  const PendingPool& pool_;
  const RemainingStages& next_;
  const NearestLevels& levels_;
  BestHealth grade_;
  bool is_unramped_;
  double left_ = 1;
};

std::vector<double> SharesOfPools(const Planner& planner, const std::vector<PoolNode>& pools) {
  std::vector<double> shares(planner.endpoint_set().size());
  for (const PoolNode& pool : pools) {
    if (pool.share > 0) AddShares(planner, pool, pool.share, shares);
  }
  return shares;
}

// Gives `part` of the traffic to those of `others` that have a share.
void MovePart(double part, std::vector<PoolNode> others, std::vector<PoolNode>& pools) {
  if (part == 0) return;
  if (part > 1 - kNegligible) part = 1;
  for (PoolNode& pool : pools) pool.share *= 1 - part;
  for (PoolNode& other : others) {
    if (other.share > 0) pools.emplace_back(std::move(other)).share *= part;
  }
}

// The least part of the way from `shares` to `unramped` that brings them all within the bound.
double WayBackOfAll(const WarmBound& bound, const std::vector<double>& shares,
                    const std::vector<double>& unramped) {
  double way = 0;
  for (std::size_t row = 0; row < shares.size(); ++row) {
    way = std::max(way, WayBack(shares[row], unramped[row], bound.Over(unramped[row])));
  }
  return way;
}

}  // namespace

bool Divides(const PoolNode& node) {
  return node.children.size() > 1 || std::ranges::any_of(node.children, Divides);
}

std::vector<double> SharesWithNoRamp(Walk& walk, const PendingPool& pool,
                                     const RemainingStages& next, const NearestLevels& levels,
                                     CapacityAllocation& allocation, const PoolNode& node) {
  PoolSeries series(walk, pool, next, levels, node.grade, /*is_unramped=*/true);
  series.fair_weights = allocation.UnrampedCapacity();
  series.AddLevels(allocation.UnrampedOffersTo(walk.client(), node.kept));
  return SharesOfPools(walk.planner(), series.pools);
}

LevelPools MakeLevelPools(Walk& walk, const PendingPool& pool, const RemainingStages& next,
                          const NearestLevels& levels, CapacityAllocation& allocation,
                          const Offers& offers, PoolNode& node) {
  Planner& planner = walk.planner();
  const Client& client = walk.client();
  const RowSet whole = node.kept;
  const auto series = [&](bool is_unramped) {
    return PoolSeries(walk, pool, next, levels, node.grade, is_unramped);
  };
  PoolSeries ramped = series(false);
  const RowSet* widest = ramped.AddLevels(offers);
  LevelPools made = {.overflows = ramped.overflows};
  if (!levels.reaches_anywhere) {
    RowSet reachable;
    for (std::size_t i = 0; i + 1 < offers.size(); ++i) {
      reachable += offers[i].domain - planner.sets().Intersect(offers[i].domain, reachable);
    }
    node.removals.push_back({whole - reachable, "unmatched", node.stage});
    node.kept = reachable;
    // A last pool that takes no traffic gives the endpoints that are in no other their reasons.
    if (widest == nullptr || widest->size() < reachable.size()) {
      ramped.Add(offers.size() + 1, "any listed level", reachable, nullptr, 0);
    }
  }
  node.children = std::move(ramped.pools);

  if (const std::optional<WarmBound>& bound = allocation.warm_bound()) {
    double aside = allocation.SetAsideBy(client);
    made.is_bounded = aside > 0;
    if (aside > 0 && allocation.spread() != nullptr) {
      PoolSeries spread = series(false);
      spread.Add(offers.size() + 2, "anywhere, during the ramp", RowSet(allocation.spread_over()),
                 allocation.spread(), 1);
      MovePart(std::exchange(aside, 0), std::move(spread.pools), node.children);
    }
    const bool is_foreseen = allocation.Lists(client) && !ramped.overflows &&
                             std::ranges::none_of(node.children, Divides);
    if (aside > 0 || !is_foreseen) {
      PoolSeries unramped = series(true);
      unramped.fair_weights = allocation.UnrampedCapacity();
      unramped.AddLevels(allocation.UnrampedOffersTo(client, whole));
      if (!is_foreseen || unramped.overflows) {
        aside = std::max(aside, WayBackOfAll(*bound, SharesOfPools(planner, node.children),
                                             SharesOfPools(planner, unramped.pools)));
      }
      made.is_bounded |= aside > 0;
      made.overflows = (ramped.overflows && aside < 1) || (unramped.overflows && aside > 0);
      MovePart(aside, std::move(unramped.pools), node.children);
    }
  }
  for (PoolNode& child : node.children) child.standby = child.share == 0 && child.usable();
  Settle(node);
  return made;
}

}  // namespace nearpick::internal
