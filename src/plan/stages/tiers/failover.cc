#include "plan/stages/tiers/failover.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/random.h"
#include "base/text.h"
#include "plan/stages/tiers/tier_failover.h"

namespace nearpick::internal {
namespace {

constexpr int kTopLevel = 100;
constexpr std::size_t kMostRemarks = 6;

}  // namespace

void TierFailover::Build(std::vector<TierInput> rungs) {
  ExpandAndMerge(std::move(rungs));
  const bool graded = options_.overprovisioning_factor && options_.spill_on.unhealthy;
  if (!graded || !ShareByHealth()) ShareStrictly();
  if (options_.spill_on.warming) MarkWarming();
  const bool spills = options_.spill_on != SpillOn{false, false, false, false};
  for (PoolNode& child : node_.children)
    child.standby = spills && child.share == 0 && child.usable();
  Settle(node_);
  Explain();
}

PoolNode TierFailover::Expand(const TierInput& rung, std::string_view title, HealthMask classes,
                              bool panics) {
  const bool for_degraded = classes.bits() == HealthMask::Only(Health::kDegraded).bits();
  PendingPool part = pool_.Part(rung.set, title, rung.id ^ (for_degraded ? kGoldenStep : 0));
  part.panics |= panics;
  part.classes = classes;
  PoolNode node =
      walk_.Expand(part, rung.steps != nullptr ? RemainingStages{*rung.steps, &next_} : next_);
  node.share = 0;
  return node;
}

void TierFailover::Remark(std::string_view subject, std::string_view predicate) {
  remarks_.push_back(absl::StrCat(Absl(subject), " ", Absl(predicate)));
}

void TierFailover::ExpandAndMerge(std::vector<TierInput> rungs) {
  tiers_.reserve(rungs.size());
  std::string merged_title;
  std::optional<RowSet> merged;
  for (std::size_t i = 0; i < rungs.size(); ++i) {
    std::string title = std::exchange(merged_title, {}) + rungs[i].name;
    if (merged && rungs[i].steps != nullptr && !rungs[i].steps->empty()) {
      // A tier's own stages are not for the endpoints that join it, but its filters still hold.
      PoolNode own = Expand(rungs[i], title, pool_.classes);
      SalvageRemovals(own, node_.removals);
      rungs[i].set = own.kept;
      rungs[i].steps = nullptr;
    }
    if (merged) rungs[i].set += *merged;
    merged.reset();
    PoolNode node = Expand(rungs[i], title, pool_.classes);
    const Tally tally = walk_.planner().Count(node.kept);
    if (options_.min_endpoints > 0 && i + 1 < rungs.size()) {
      const bool enough = tally.count[Health::kHealthy] >= options_.min_endpoints;
      if (holds_.Damp(rungs[i].id, Holds::kSize, enough ? 1 : 0) == 0 && !node.kept.empty()) {
        Remark(title, enough ? "stays merged for failbackDelay"
                             : absl::StrCat("has fewer than ", options_.min_endpoints,
                                            " healthy endpoints and joins the next tier"));
        // The wait for its size is the only wait that it needs.
        holds_.Release(rungs[i].id, kTopLevel);
        SalvageRemovals(node, node_.removals);
        merged = node.kept;
        merged_title = ShortenedApart(title) + " + ";
        continue;
      }
    }
    node_.kept += node.kept;
    tiers_.push_back({std::move(rungs[i]), std::move(title), std::move(node), tally});
  }
}

void TierFailover::MarkWarming() {
  bool is_ramping = walk_.planner().ramp().active();
  for (const Expanded& tier : tiers_) {
    const double warmth = holds_.Warmth(tier.rung.id, options_.overprovisioning_factor.has_value());
    is_ramping |= warmth < 1;
    if (tier.child < node_.children.size()) node_.children[tier.child].warmth = warmth;
  }
  if (is_ramping) walk_.SpillWarmingOf(node_);
}

void TierFailover::Explain() {
  for (const PoolNode& child : node_.children) {
    if (child.share == 0 || !child.usable()) continue;
    Remark(child.name,
           child.share == 1 ? "takes the traffic" : absl::StrCat("takes ", Percent(child.share)));
  }
  if (remarks_.empty()) {
    for (const Expanded& tier : tiers_) {
      Remark(tier.title, tier.tally.count.values == Tally().count.values
                             ? "has no endpoint"
                             : "has no usable endpoint");
    }
  }
  if (remarks_.size() > kMostRemarks) {
    remarks_[kMostRemarks / 2] = "...";
    remarks_.erase(remarks_.begin() + kMostRemarks / 2 + 1, remarks_.end() - 2);
  }
  node_.why = absl::StrJoin(remarks_, "; ");
}

PoolNode DivideAmongTiers(Walk& walk, const CompiledStage& step, const PendingPool& pool,
                          std::vector<TierInput> rungs, std::string_view unmatched_reason,
                          const TierOptions& options, const RemainingStages& next) {
  PoolNode node;
  node.stage = step.name();
  node.spill_on = options.spill_on;
  node.keys = !options.overprovisioning_factor ? KeyDivision::kStrict
              : options.keys_in_order          ? KeyDivision::kInOrder
                                               : KeyDivision::kByScore;
  RowSet unmatched = pool.set;
  for (const TierInput& rung : rungs) unmatched -= rung.set;
  if (!unmatched.empty()) node.removals.push_back({unmatched, unmatched_reason, node.stage});
  TierFailover(walk, pool, options, next, node).Build(std::move(rungs));
  return node;
}

}  // namespace nearpick::internal
