#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/check.h"
#include "base/text.h"
#include "plan/engine/base_weight.h"
#include "plan/stages/rules/branches.h"
#include "plan/stages/stages.h"

namespace nearpick::internal {
namespace {

class SplitStage final : public CompiledStage {
 public:
  SplitStage(const Split& stage, std::vector<Rule> rules)
      : CompiledStage(Split::kName, ReadsOf(rules)),
        rules_(std::move(rules)),
        when_empty_(stage.when_empty),
        fail_open_(stage.fail_open),
        one_pool_(stage.one_pool),
        by_size_(stage.by_size) {
    for (const Branch& branch : stage.branches) weights_.push_back(branch.weight);
    if (stage.overprovisioning_factor) {
      factor_ = std::round(*stage.overprovisioning_factor * 100) / 100;
    }
  }

  PoolNode Apply(Walk& walk, const PendingPool& pool, const RemainingStages& next) const override {
    const std::vector<RowSet> parts = Partition(walk, pool.set, rules_);
    PoolNode node = one_pool_ ? Merge(walk, pool, parts, next) : Divide(walk, pool, parts, next);
    if (!fail_open_ || node.grade == BestHealth::kHealthy) return node;
    PoolNode whole = walk.StandAside(*this, pool, "no branch with a weight can serve", next);
    return std::move(whole.grade < node.grade ? whole : node);
  }

 private:
  PoolNode Divide(Walk& walk, const PendingPool& pool, const std::vector<RowSet>& parts,
                  const RemainingStages& next) const {
    PoolNode node;
    node.stage = name();
    node.is_ordered = false;
    if (!parts.back().empty()) node.removals.push_back({parts.back(), "unmatched", node.stage});
    node.children.reserve(rules_.size());
    BestHealth best = BestHealth::kNone;
    const double sure = walk.planner().ramp().active() ? SureWeight(walk.planner(), parts) : 0;
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      if (parts[i].empty()) walk.WarnOfMissingKeys(*this, rules_[i].when);
      PendingPool part = pool.Part(parts[i], rules_[i].name, rules_[i].id);
      if (sure > 0 && weights_[i] > 0) part.traffic *= std::min(weights_[i] / sure, 1.0);
      const PoolNode& child =
          node.children.emplace_back(walk.Expand(part, {rules_[i].steps, &next}));
      node.kept += child.kept;
      if (weights_[i] > 0) best = std::min(best, child.grade);
    }

    double total = 0;
    std::vector<std::string_view> empty;
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      PoolNode& child = node.children[i];
      const double weight = WeightOf(walk.planner(), i, child.kept);
      child.share = child.usable() ? weight * Availability(walk, child, best) : 0;
      total += !child.usable() && when_empty_ == Split::kDrop ? weight : child.share;
      if (!child.usable() && weight > 0) empty.push_back(child.name);
    }
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      PoolNode& child = node.children[i];
      if (total > 0) child.share /= total;
      child.standby = child.share == 0 && child.usable() && weights_[i] > 0;
      child.is_shut = weights_[i] == 0;
    }
    node.why = Why(empty, total > 0 || !empty.empty());
    // Such a branch has no weight, and so nothing to explain.
    if (by_size_)
      std::erase_if(node.children, [](const PoolNode& child) { return child.set.empty(); });
    Settle(node);
    return node;
  }

  PoolNode Merge(Walk& walk, const PendingPool& pool, const std::vector<RowSet>& parts,
                 const RemainingStages& next) const {
    Planner& planner = walk.planner();
    PoolNode node;
    node.stage = name();
    node.why = "by weight, in one pool";
    if (!parts.back().empty()) node.removals.push_back({parts.back(), "unmatched", node.stage});
    RowSet weighted;
    RowSet weightless;
    for (std::size_t i = 0; i < rules_.size(); ++i)
      (weights_[i] > 0 ? weighted : weightless) += parts[i];
    PendingPool merged = pool.Part(planner.sets().Compact(std::move(weighted)));
    // The weights depend on which endpoints the later stages leave to serve.
    PoolNode child = walk.Expand(merged, next);
    if (child.usable()) {
      merged.classes = child.grade == BestHealth::kPanic
                           ? HealthMask::All()
                           : HealthMask::Only(static_cast<Health>(child.grade));
      merged.weights = MergedWeights(planner, merged, parts, child.kept);
      child = walk.Expand(merged, next);
    } else {
      node.why = "no branch with a weight can serve";
    }
    node.kept = node.children.emplace_back(std::move(child)).kept;
    if (!weightless.empty()) {
      PoolNode& idle = node.children.emplace_back(walk.Expand(
          pool.Part(planner.sets().Compact(std::move(weightless)), "weight 0", 1), next));
      idle.share = 0;
      node.kept += idle.kept;
    }
    Settle(node);
    return node;
  }

  // The order of the arithmetic is Envoy's, since its last bit can move a point of a ring.
  const Weights* MergedWeights(Planner& planner, const PendingPool& pool,
                               const std::vector<RowSet>& parts, const RowSet& kept) const {
    std::vector<RowSet> members;
    std::string key = absl::StrCat(pool.classes.bits(), " ", absl::Hex(pool.weights));
    double total = 0;
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      const std::string signature =
          members.emplace_back(planner.sets().Intersect(parts[i], kept)).Signature();
      absl::StrAppend(&key, " ", signature.size(), ":", signature);
      if (!members.back().empty()) total += WeightOf(planner, i, members.back());
    }
    return planner.Shared<const Weights*>(this, key, [&] {
      const auto given = [&](Row row) -> double {
        return pool.classes.Has(planner.health(row)) ? BaseWeight(planner, row, pool.weights) : 0;
      };
      Weights weights = {.by_row = std::vector<double>(planner.endpoint_set().size()),
                         .ramped = pool.weights != nullptr && pool.weights->ramped,
                         .are_shares = true};
      Rows scratch;
      for (std::size_t i = 0; i < rules_.size(); ++i) {
        const Rows& rows = members[i].List(scratch);
        double sum = 0;
        for (const Row row : rows) sum += given(row);
        if (sum == 0) continue;
        const double part = WeightOf(planner, i, members[i]) / total;
        for (const Row row : rows) weights.by_row[row] = given(row) * part / sum;
      }
      return planner.Keep(std::move(weights));
    });
  }

  double WeightOf(Planner& planner, std::size_t branch, const RowSet& members) const {
    if (!by_size_) return weights_[branch];
    double size = 0;
    for (const auto sum : planner.Count(members).weight.values) size += static_cast<double>(sum);
    return weights_[branch] * size;
  }

  // The weight of the branches that will serve, as far as that shows before they are expanded.
  double SureWeight(Planner& planner, const std::vector<RowSet>& parts) const {
    double sure = 0;
    for (std::size_t i = 0; !by_size_ && i < rules_.size(); ++i) {
      const auto healthy = static_cast<double>(planner.Count(parts[i]).count[Health::kHealthy]);
      if (healthy == 0) continue;
      const double able = factor_ * healthy / static_cast<double>(parts[i].size());
      sure += weights_[i] * (factor_ == 0 ? 1 : std::min(able, 1.0));
    }
    return sure;
  }

  // The part of its weight that a branch keeps, judged by the best class that any branch has.
  double Availability(Walk& walk, const PoolNode& branch, BestHealth best) const {
    if (factor_ == 0 || best > BestHealth::kDegraded) return 1;
    const ByHealth<std::int64_t> count = walk.planner().Count(branch.kept).count;
    const std::int64_t able = count[static_cast<Health>(best)];
    if (able == 0) return 0;
    return std::min(1.0,
                    factor_ * (static_cast<double>(able) / static_cast<double>(Staying(count))));
  }

  std::string Why(const std::vector<std::string_view>& empty, bool any_weight) const {
    if (!any_weight) return "every branch has weight 0";
    std::string why = by_size_ ? "by size" : "by weight";
    if (factor_ != 0) why += ", scaled by health";
    if (empty.empty()) return why;
    absl::StrAppend(&why, "; nothing is usable in ", Absl(empty[0]));
    if (empty.size() > 1) absl::StrAppend(&why, " and ", empty.size() - 1, " more");
    return why + (when_empty_ == Split::kDrop ? ", so that share is dropped"
                                              : ", so any others take that share");
  }

  std::vector<Rule> rules_;
  std::vector<double> weights_;
  Split::WhenEmpty when_empty_;
  bool fail_open_;
  bool one_pool_;
  bool by_size_;
  double factor_ = 0;  // 0 leaves the weights alone.
};

absl::StatusOr<std::vector<Rule>> CompileBranches(const Split& stage, Compiler& compiler) {
  NEARPICK_RETURN_IF_ERROR(CheckOverprovisioning(stage.overprovisioning_factor));
  if (stage.when_empty > Split::kDrop) return Invalid("whenEmpty", "is not redistribute or drop");
  if (stage.branches.empty()) return Invalid("branches", "is empty; list at least one branch");
  const auto has_stages = [](const Branch& branch) { return !branch.stages.empty(); };
  if (stage.one_pool && (stage.overprovisioning_factor || stage.when_empty == Split::kDrop ||
                         std::ranges::any_of(stage.branches, has_stages))) {
    return Invalid(
        "onePool",
        "cannot go with overprovisioningFactor, whenEmpty: drop or a branch's own stages");
  }
  std::vector<Rule> rules;
  double total = 0;
  for (const Branch& branch : stage.branches) {
    const std::string field = absl::StrCat("branches[", rules.size(), "].weight");
    NEARPICK_RETURN_IF_ERROR(CheckNotNegative(field, branch.weight));
    total += branch.weight;
    if (!std::isfinite(stage.by_size ? total * 0x1p64 : total))
      return Invalid(field, "makes the sum overflow; use smaller weights");
    NEARPICK_RETURN_IF_ERROR(
        AddRule(rules, "branches", branch.when, branch.name, branch.stages, compiler));
  }
  TellApart(rules);
  return rules;
}

}  // namespace

CompiledStageOr CompileStage(const Split& stage, Compiler& compiler) {
  absl::StatusOr<std::vector<Rule>> rules = CompileBranches(stage, compiler);
  if (!rules.ok()) return Within(Split::kName, rules.status());
  return std::make_unique<SplitStage>(stage, *std::move(rules));
}

}  // namespace nearpick::internal
