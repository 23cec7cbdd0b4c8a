// One client's row of a CapacityAllocation, as pools.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_LEVEL_POOLS_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_LEVEL_POOLS_H_

#include <vector>

#include "plan/engine/walk.h"
#include "plan/stages/nearest/capacity_allocation.h"
#include "plan/stages/nearest/reported_places.h"

namespace nearpick::internal {

// Whether some stage at or below it has several pools.
bool Divides(const PoolNode& node);

struct LevelPools {
  bool overflows = false;   // Some traffic found no capacity.
  bool is_bounded = false;  // Slow start's cap changed the shares.
};

// Gives `node`, which has the pool's `grade` and `kept`, its children. `offers` are the
// allocation's to the walk's client. During a ramp, a client that the demand does not list, whose
// traffic overflows, or whose pools later stages divide, costs O(endpoints).
LevelPools MakeLevelPools(Walk& walk, const PendingPool& pool, const RemainingStages& next,
                          const NearestLevels& levels, CapacityAllocation& allocation,
                          const std::vector<CapacityAllocation::Offer>& offers, PoolNode& node);

// By row, what those children would give with no ramp. The allocation has a warm_bound().
std::vector<double> SharesWithNoRamp(Walk& walk, const PendingPool& pool,
                                     const RemainingStages& next, const NearestLevels& levels,
                                     CapacityAllocation& allocation, const PoolNode& node);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_LEVEL_POOLS_H_
