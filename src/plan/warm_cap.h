// Slow start's cap on the finished tree, for Plans that follow load reports.

#ifndef NEARPICK_SRC_PLAN_WARM_CAP_H_
#define NEARPICK_SRC_PLAN_WARM_CAP_H_

#include "plan/engine/planner.h"
#include "plan/engine/pool_node.h"

namespace nearpick::internal {

// Each stage keeps to WarmCap() as far as it can see, but load weights come after them all, and can
// lift an endpoint that is already at the cap. This sends the least part of the traffic that mends
// that through `unramped`, the tree of Planner::Unramped(). A blend of two trees keeps whatever
// both promise, such as a split's weights. O(endpoints) for each leaf that takes traffic.
void HoldWarmCap(Planner& planner, double cap, PoolNode unramped, PoolNode& root);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_WARM_CAP_H_
