#include "plan/walk_client.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/append.h"
#include "base/text.h"
#include "model/ejection.h"
#include "model/validate.h"
#include "plan/load_weights.h"
#include "plan/warm_cap.h"

namespace nearpick::internal {
namespace {

std::vector<std::string> PolicyWarnings(const Planner& planner, const Client& client) {
  const CompiledPolicy& compiled = planner.compiled();
  std::vector<std::string> warnings = compiled.policy.warnings;
  Append(warnings, compiled.warnings);
  if (compiled.picker.ignores_weights() && !planner.endpoint_set().has_equal_weights()) {
    warnings.emplace_back(compiled.picker.weights_ignored);
  }
  if (!client.subset.empty() && !compiled.reads.subset) {
    warnings.emplace_back(
        "the request's subset labels have no effect, as the policy has no subsets stage");
  }
  const std::size_t size = planner.endpoint_set().weighted().size();
  if (const auto& ejection = compiled.policy.ejection;
      ejection && size > 0 && MostEjected(*ejection, size) == 0) {
    warnings.emplace_back(absl::StrCat("ejection: a maxEjected of ", Percent(ejection->max_ejected),
                                       " allows none of ", Counted(size, "endpoint"),
                                       " to be ejected"));
  }
  const auto recalled = std::ranges::count_if(planner.cluster().ejected, [&](const auto& each) {
    return planner.health(each.first) != Health::kUnhealthy;
  });
  if (recalled > 0) {
    warnings.emplace_back(
        absl::StrCat("ejection: nothing else is usable, so the Plan falls back to ",
                     Counted(recalled, "ejected endpoint")));
  }
  return warnings;
}

absl::StatusOr<WalkResult> WalkAndWeigh(Planner& planner, const Client& client,
                                        const StageStates* previous) {
  absl::StatusOr<WalkResult> route =
      Walk::Run(planner, client, previous, Walk::Mode::kPlan, PolicyWarnings(planner, client));
  const CompiledPolicy& compiled = planner.compiled();
  if (route.ok() && compiled.policy.load_weights && !compiled.picker.hashes()) {
    WeighByLoad(planner, *compiled.policy.load_weights, *route);
  }
  return route;
}

}  // namespace

absl::StatusOr<WalkResult> WalkClient(Planner& planner, const Client& client,
                                      const StageStates* previous) {
  NEARPICK_RETURN_IF_ERROR(Within("client", ValidateClient(client)));
  absl::StatusOr<WalkResult> route = WalkAndWeigh(planner, client, previous);
  if (!route.ok() || !route->has_ramp || !route->follows_reports) return route;
  if (const std::optional<double> cap = CapUnderReports(planner.compiled().slow_start)) {
    // It starts from what the stages have just decided, so that only the ramp differs.
    absl::StatusOr<WalkResult> unramped = WalkAndWeigh(planner.Unramped(), client, &route->memory);
    if (!unramped.ok()) return unramped.status();
    HoldWarmCap(planner, *cap, std::move(unramped->root), route->root);
  }
  return route;
}

}  // namespace nearpick::internal
