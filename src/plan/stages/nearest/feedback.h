// Corrects the shares of `nearest` by the endpoints' load reports.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_FEEDBACK_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_FEEDBACK_H_

#include "plan/engine/walk.h"
#include "plan/stages/nearest/capacity_allocation.h"
#include "plan/stages/nearest/reported_places.h"
#include "plan/stages/nearest/spill_controller.h"

namespace nearpick::internal {

// `node` is the stage's answer without reports, from `allocation` unless that is null, and the
// cluster has a column of loads. If reports are fresh, each place becomes a child of `node`, so
// that a picker, slow start and loadWeights act inside a place and cannot undo its share. Returns
// whether reports decide, in place of the demand.
bool ApplyFeedback(Walk& walk, const PendingPool& pool, const RemainingStages& next,
                   const NearestLevels& levels, SpillController::Options options,
                   CapacityAllocation* allocation, PoolNode& node);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_FEEDBACK_H_
