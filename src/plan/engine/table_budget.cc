#include "plan/engine/table_budget.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "model/limits.h"
#include "model/validate.h"
#include "plan/engine/compiled_policy.h"
#include "plan/engine/weights.h"

namespace nearpick::internal {
namespace {

double LeastShare(const Planner& planner, const PoolNode& leaf) {
  double least = 1;
  for (const Part& part : PartsOf(planner, leaf)) least = std::min(least, part.share);
  return least;
}

std::uint64_t TableEntries(Planner& planner, const PoolNode& leaf) {
  const auto served = static_cast<std::size_t>(SumOver(leaf.serves, planner.Count(leaf.set).count));
  if (served <= 1) return 0;
  return planner.compiled().picker.hashing->Entries(served,
                                                    [&] { return LeastShare(planner, leaf); });
}

}  // namespace

absl::Status CheckTableBudget(Planner& planner, const PoolNode& root) {
  if (!planner.compiled().picker.hashes()) return absl::OkStatus();
  std::uint64_t entries = 0;
  std::size_t pools = 0;
  ForEachActiveLeaf(root, 1, [&](const PoolNode& leaf, double /*share*/) {
    entries += TableEntries(planner, leaf);
    ++pools;
  });
  const Limits& limits = planner.compiled().policy.limits;
  if (entries <= limits.max_table_entries) return absl::OkStatus();
  return Invalid("picker",
                 absl::StrFormat("the hash tables of %s would have %d entries, which is "
                                 "more than %d; use smaller tables or fewer pools%s",
                                 Counted(pools, "pool"), entries, limits.max_table_entries,
                                 OrRaise(limits, &Limits::max_table_entries)));
}

absl::Status CheckWeightBudget(const Planner& planner, std::size_t tables) {
  const Limits& limits = planner.compiled().policy.limits;
  if (tables * planner.endpoint_set().size() <= limits.max_table_entries) return absl::OkStatus();
  return Invalid(
      "stages",
      absl::StrFormat("the pools' tables of weights would have more than %d entries; use nearest, "
                      "onePool or fadeIn in fewer pools, or nearest with fewer levels%s",
                      limits.max_table_entries, OrRaise(limits, &Limits::max_table_entries)));
}

}  // namespace nearpick::internal
