// Slow start's cap under `nearest`.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_WARM_BOUND_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_WARM_BOUND_H_

#include <algorithm>
#include <vector>

#include "plan/stages/nearest/level_fill.h"

namespace nearpick::internal {

struct WarmBound {
  // The most that an endpoint may get, of one client's traffic or of all.
  double Over(double unramped) const { return cap * std::max(unramped, even); }

  double cap = 0;
  double even = 0;  // An even share of all traffic, as a part of the pool's.
};

struct RampedDemand {
  const DomainTable& domains;
  const Rows* anywhere;                // Null if the order has no "*".
  const std::vector<double>& amounts;  // By source. They sum to 1.
  const std::vector<LevelFill>& unramped;
  WarmBound bound;
};

struct BoundedFill {
  std::vector<double> set_aside;  // By source: the part of its traffic that is not in `levels`.
  // By row, how those parts divide. If this is empty, each goes as it would with no ramp.
  std::vector<double> spread;
  std::vector<LevelFill> levels;
};

// Fills the levels so that no source, and not all of them together, gives an endpoint more than the
// bound. A source that would sets aside as much of its traffic as it must, and the capacity for
// that is reserved first. It goes as with no ramp if the ramping endpoints have room for it, and
// else is spread over the whole pool. If that has no room either, the ramping endpoints go over
// their `capacity`; a warm one never does.
//
// One FillLevels() if the bound holds anyway, usually under ten otherwise, and at most 28.
BoundedFill FillWithinBound(const RampedDemand& demand, const std::vector<double>& capacity);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_WARM_BOUND_H_
