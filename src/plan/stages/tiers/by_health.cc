// Tiers under an overprovisioning factor: each takes what its health lets it carry.

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "plan/stages/tiers/tier_failover.h"

namespace nearpick::internal {

int TierFailover::Score(const Expanded& tier, Health health) const {
  if (!pool_.classes.Has(health)) return 0;
  // Under hashing, Envoy gives a priority its load whether or not its table has a host.
  if (!options_.skip_degraded && tier.node.grade > static_cast<BestHealth>(health)) return 0;
  const auto& sizes = options_.health_by_weight ? tier.tally.weight : tier.tally.count;
  return HealthScore(options_.overprovisioning_factor.value_or(1), sizes[health], Staying(sizes));
}

std::vector<int> TierFailover::HeldScores() {
  const std::size_t count = tiers_.size();
  std::vector<int> scores(2 * count);
  int total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    scores[i] = holds_.Damp(tiers_[i].rung.id, Holds::kHealth, Score(tiers_[i], Health::kHealthy));
    scores[count + i] = Score(tiers_[i], Health::kDegraded);
    total += scores[i];
  }
  for (std::size_t i = 0; i < count; ++i) {
    const int score = Score(tiers_[i], Health::kHealthy);
    if (score == scores[i]) continue;
    // A hold is a luxury for when the other healthy endpoints can carry everything.
    if (total >= 100) {
      Remark(tiers_[i].title, "has not yet been well for failbackDelay");
      continue;
    }
    total += score - std::exchange(scores[i], score);
    holds_.Release(tiers_[i].rung.id, score);
  }
  return scores;
}

bool TierFailover::ShareByHealth() {
  const std::size_t count = tiers_.size();
  const std::vector<int> scores = HeldScores();
  const int capacity = std::accumulate(scores.begin(), scores.end(), 0);
  const auto panics = [&](const Expanded& tier) {
    return capacity < 100 && tier.IsBelow(options_.panic_threshold);
  };
  std::vector<int> loads = SpillInOrder(scores);
  const bool by_size = std::ranges::all_of(tiers_, panics);
  if (by_size) {
    std::vector<std::int64_t> sizes(2 * count);
    for (std::size_t i = 0; i < count; ++i) {
      sizes[i] = static_cast<std::int64_t>(tiers_[i].node.kept.size());
    }
    loads = SpreadBySize(sizes);
  } else if (capacity == 0) {
    if (!options_.drop_when_exhausted) return false;
    Remark("no tier", "is healthy enough to carry 1%");
  }
  for (std::size_t i = 0; i < count; ++i) {
    Expanded& tier = tiers_[i];
    tier.child = node_.children.size();
    const int load = loads[i] + loads[count + i];
    if (load > 0 && panics(tier)) {
      AddInPanic(tier, load / 100.0);
      continue;
    }
    if (scores[i] < 100 && tier.tally.count[Health::kHealthy] < Staying(tier.tally.count)) {
      Remark(tier.title, absl::StrCat("has ", tier.tally.count[Health::kHealthy], " of ",
                                      Staying(tier.tally.count), " healthy"));
    }
    AddByClass(tier, loads[i] / 100.0, loads[count + i] / 100.0);
  }
  RankChildren(by_size ? std::vector<int>(2 * count) : scores);
  if (options_.skip_degraded && options_.keys_in_order) PutDegradedLoadsLast(loads);
  return true;
}

void TierFailover::RankChildren(const std::vector<int>& scores) {
  const std::size_t count = tiers_.size();
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = tiers_[i].child;
    const std::size_t end = i + 1 < count ? tiers_[i + 1].child : node_.children.size();
    for (std::size_t at = first; at < end; ++at) {
      PoolNode& child = node_.children[at];
      const std::size_t rank = child.grade == BestHealth::kDegraded ? count + i : i;
      const int score = end - first > 1 ? scores[rank] : scores[i] + scores[count + i];
      child.rank = static_cast<std::uint32_t>(rank);
      child.score = static_cast<std::uint8_t>(std::min(score, 100));
    }
  }
}

void TierFailover::PutDegradedLoadsLast(const std::vector<int>& loads) {
  const std::size_t count = tiers_.size();
  std::vector<PoolNode>& children = node_.children;
  std::size_t last = 0;  // The last tier with a healthy load.
  for (std::size_t i = 0; i < count; ++i) last = loads[i] > 0 ? i : last;
  const auto degraded = loads.begin() + static_cast<std::ptrdiff_t>(count);
  const auto before = degraded + static_cast<std::ptrdiff_t>(last);
  if (std::accumulate(degraded, before, 0) == 0) return;
  for (std::size_t i = 0; i < count; ++i) {
    if (loads[count + i] == 0 || children[i].share == 0) continue;
    PoolNode rest = children[i];
    rest.name += ", degraded load";
    rest.share = loads[count + i] / 100.0;
    children[i].share = loads[i] / 100.0;
    children.push_back(std::move(rest));
  }
}

void TierFailover::AddByClass(Expanded& tier, double healthy_share, double degraded_share) {
  const std::int64_t healthy = tier.tally.count[Health::kHealthy];
  const std::int64_t degraded = tier.tally.count[Health::kDegraded];
  const bool mixed = degraded + tier.tally.count[Health::kDraining] > 0;
  if (!mixed || healthy_share + degraded_share == 0) {
    node_.children.emplace_back(std::move(tier.node)).share = healthy_share;
    return;
  }
  if (options_.skip_degraded) {
    if (degraded_share > 0) Remark(tier.title, "passes over its degraded endpoints");
    node_.children.push_back(Expand(tier.rung, tier.title, HealthMask::Only(Health::kHealthy)));
    node_.children.back().share = healthy_share + degraded_share;
    return;
  }
  // Each load is meant for one class, whatever the branches further down would fall back to.
  if (healthy > 0 && pool_.classes.Has(Health::kHealthy)) {
    node_.children.push_back(Expand(tier.rung, tier.title, HealthMask::Only(Health::kHealthy)));
    node_.children.back().share = healthy_share;
  }
  if (degraded > 0 && pool_.classes.Has(Health::kDegraded)) {
    const std::string title = tier.title + ", degraded";
    node_.children.push_back(Expand(tier.rung, title, HealthMask::Only(Health::kDegraded)));
    node_.children.back().share = degraded_share;
  }
}

}  // namespace nearpick::internal
