#include "absl/strings/str_cat.h"
#include "base/check.h"
#include "base/text.h"
#include "plan/stages/tiers/failover.h"

namespace nearpick::internal {

absl::Status ValidateTierOptions(std::string_view stage, const TierOptions& options,
                                 Compiler& compiler) {
  for (const absl::Status& status : {CheckOverprovisioning(options.overprovisioning_factor),
                                     CheckFraction("panicThreshold", options.panic_threshold),
                                     CheckDuration("failbackDelay", options.failback_delay)}) {
    NEARPICK_RETURN_IF_ERROR(Within(stage, status));
  }
  compiler.NoteTiers(options);
  const auto needs = [&](bool is_set, const char* option, bool has, const char* other) {
    if (!is_set || has) return;
    compiler.Warn(absl::StrCat(Absl(stage), ": ", option, " has no effect without ", other));
  };
  const bool graded = options.overprovisioning_factor.has_value();
  const bool spills = options.spill_on.unhealthy;
  needs(options.health_by_weight, "healthByWeight", graded, "overprovisioningFactor");
  needs(options.drop_when_exhausted, "dropWhenExhausted", graded, "overprovisioningFactor");
  needs(options.drop_on_panic, "dropOnPanic", options.panic_threshold > 0, "panicThreshold");
  needs(options.stages_in_panic, "stagesInPanic", options.panic_threshold > 0, "panicThreshold");
  needs(options.skip_degraded, "skipDegraded", graded, "overprovisioningFactor");
  needs(options.keys_in_order, "keysInOrder", graded, "overprovisioningFactor");
  needs(graded, "overprovisioningFactor", spills, "\"unhealthy\" in spillOn");
  needs(options.failback_delay > absl::ZeroDuration(), "failbackDelay",
        spills || options.min_endpoints > 0, "\"unhealthy\" in spillOn");
  return absl::OkStatus();
}

}  // namespace nearpick::internal
