// Slow start: how warm each endpoint is.

#ifndef NEARPICK_SRC_PLAN_ENGINE_RAMP_H_
#define NEARPICK_SRC_PLAN_ENGINE_RAMP_H_

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "nearpick/policy.h"
#include "plan/engine/cluster_state.h"

namespace nearpick::internal {

class Ramp {
 public:
  Ramp() = default;  // Every endpoint is warm.
  Ramp(const SlowStart& options, const ClusterState& cluster);

  bool active() const { return !warmth_.empty(); }  // Whether any endpoint is below 1.
  double warmth(Row row) const { return active() ? warmth_[row] : 1; }
  // When some endpoint's warmth will have grown by 1%, or the last ramp ends.
  absl::Time next_step() const { return next_step_; }

 private:
  std::vector<double> warmth_;
  absl::Time next_step_ = absl::InfiniteFuture();
};

// A ramp of one thing that began at `start`.
struct RampPoint {
  double warmth = 1;
  absl::Time next_step = absl::InfiniteFuture();
};
RampPoint RampSince(const SlowStart& options, absl::Time start, absl::Time now);

// How many times its share others' ramps may give a warm endpoint. Empty if there is no bound.
inline std::optional<double> WarmCap(const SlowStart& options) {
  if (options.uncapped) return std::nullopt;
  return 1 + options.max_warm_overload.value_or(1);
}

// The same for shares that follow load reports. Empty also if the policy ramps no weights.
inline std::optional<double> CapUnderReports(const SlowStart& options) {
  const bool ramps = options.window > absl::ZeroDuration() && options.curve == SlowStart::kWeight;
  return ramps ? WarmCap(options) : std::nullopt;
}

// The least part of the way from `share` to `unramped` that brings it within `bound`.
inline double WayBack(double share, double unramped, double bound) {
  if (share - bound <= 1e-11 * share) return 0;
  return bound > unramped ? (share - bound) / (share - unramped) : 1;
}

absl::Status ValidateSlowStart(const SlowStart& options);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_ENGINE_RAMP_H_
