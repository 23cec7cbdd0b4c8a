// Strict tiers: one takes everything.

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "plan/stages/tiers/tier_failover.h"

namespace nearpick::internal {
namespace {

// A BestHealth as a level for Holds, where more is better.
int LevelOf(BestHealth grade) {
  return static_cast<int>(BestHealth::kNone) - static_cast<int>(grade);
}

}  // namespace

std::optional<std::size_t> TierFailover::ChooseStrictly() {
  if (!options_.spill_on.unhealthy) {
    const auto first =
        std::ranges::find_if(tiers_, [](const Expanded& t) { return !t.node.kept.empty(); });
    if (first == tiers_.end()) return std::nullopt;
    if (!first->node.usable()) Remark(first->title, "may not spill when unhealthy");
    return first - tiers_.begin();
  }
  std::size_t best = 0;
  std::size_t held = 0;
  int held_level = 0;
  for (std::size_t i = 0; i < tiers_.size(); ++i) {
    if (tiers_[i].node.grade < tiers_[best].node.grade) best = i;
    // Under a factor the holds are on the scores.
    const int level =
        options_.overprovisioning_factor
            ? LevelOf(tiers_[i].node.grade)
            : holds_.Damp(tiers_[i].rung.id, Holds::kHealth, LevelOf(tiers_[i].node.grade));
    if (level > held_level) std::tie(held, held_level) = std::pair(i, level);
  }
  if (tiers_.empty() || !tiers_[best].node.usable()) return std::nullopt;
  // A hold never keeps traffic on a tier that is worse off than the one waited for.
  if (held_level < LevelOf(tiers_[best].node.grade)) {
    holds_.Release(tiers_[best].rung.id, LevelOf(tiers_[best].node.grade));
    return best;
  }
  if (held != best) Remark(tiers_[best].title, "has not yet been well for failbackDelay");
  return held;
}

void TierFailover::ShareStrictly() {
  std::optional<std::size_t> chosen = ChooseStrictly();
  const auto below = [&](const Expanded& t) { return t.IsBelow(options_.panic_threshold); };
  const bool panics = options_.spill_on.unhealthy ? std::ranges::all_of(tiers_, below)
                                                  : chosen && below(tiers_[*chosen]);
  for (std::size_t i = 0; i < tiers_.size(); ++i) {
    Expanded& tier = tiers_[i];
    tier.child = node_.children.size();
    if (panics && !chosen && !tier.node.kept.empty()) chosen = i;
    if (panics && chosen == i) {
      AddInPanic(tier, 1);
      continue;
    }
    if (chosen && i < *chosen && tier.node.grade > tiers_[*chosen].node.grade) {
      Remark(tier.title, tier.node.kept.empty() ? "is empty" : "has no healthy endpoint");
    }
    tier.node.share = chosen == i ? 1 : 0;
    tier.node.rank = static_cast<std::uint32_t>(i);
    node_.children.push_back(std::move(tier.node));
  }
}

}  // namespace nearpick::internal
