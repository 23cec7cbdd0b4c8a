#include "plan/engine/walk.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/random.h"
#include "base/text.h"
#include "model/key.h"
#include "model/limits.h"
#include "model/validate.h"
#include "plan/engine/fade_in.h"
#include "plan/engine/table_budget.h"
#include "plan/engine/warm_spill.h"

namespace nearpick::internal {

PoolId PendingPool::Id() const {
  return Mix((parent != nullptr ? parent->Id() : 0) + kGoldenStep) ^ branch;
}

absl::StatusOr<WalkResult> Walk::Run(Planner& planner, const Client& client,
                                     const StageStates* previous, Mode mode,
                                     std::span<const std::string> warnings) {
  Walk walk(planner, client, previous, mode);
  const CompiledPolicy& compiled = planner.compiled();
  NEARPICK_RETURN_IF_ERROR(
      CheckEndpointCount(planner.endpoint_set().size(), compiled.policy.limits));
  for (const std::string& warning : warnings) walk.Warn(warning);
  walk.ReplanAt(planner.ramp().next_step());
  walk.route_.root = walk.Expand({.set = RowSet(&planner.endpoint_set().weighted()), .name = "all"},
                                 {compiled.steps});
  if (!walk.status_.ok()) return walk.status_;
  walk.route_.has_ramp = planner.ramp().active() || walk.spills_warming_;
  if (walk.spills_warming_ && !planner.is_unramped()) SpillFromWarming(planner, walk.route_.root);
  if (mode == Mode::kPlan) NEARPICK_RETURN_IF_ERROR(CheckTableBudget(planner, walk.route_.root));
  return std::move(walk.route_);
}

PoolNode Walk::Expand(const PendingPool& pool, const RemainingStages& next) {
  // Some options expand a pool twice, so a chain of such stages can grow exponentially.
  const Limits& limits = planner_.compiled().policy.limits;
  if (++expansions_ > limits.max_pools && status_.ok()) {
    Fail(Invalid("stages", absl::StrCat("the policy makes more than ", limits.max_pools,
                                        " pools; use fewer stages or branches",
                                        OrRaise(limits, &Limits::max_pools))));
  }
  if (status_.ok() && planner_.weights_kept() > weights_before_) {
    Fail(CheckWeightBudget(planner_, planner_.weights_kept() - weights_before_));
  }
  const RemainingStages* rest = &next;
  while (rest != nullptr && rest->steps.empty()) rest = rest->then;
  PoolNode node = rest == nullptr || pool.set.empty() || !status_.ok()
                      ? Leaf(pool)
                      : Apply(*rest->steps[0], pool, {rest->steps.subspan(1), rest->then});
  // Each pool keeps its own text, which can join many names, so a long one counts as more pools.
  constexpr std::size_t kBytesPerPool = 1024;
  if (status_.ok()) node.name = pool.name;
  expansions_ += (node.name.size() + node.why.size()) / kBytesPerPool;
  node.set = pool.set;
  // Most stages remove nothing, and then the pool's own form of the set is the shortest.
  node.kept = node.kept.size() == pool.set.size() ? pool.set
                                                  : planner_.sets().Compact(std::move(node.kept));
  return node;
}

PoolNode Walk::Apply(const CompiledStage& step, const PendingPool& pool,
                     const RemainingStages& next) {
  const Reads& reads = step.reads();
  if (!reads.place && !reads.subset) return step.Apply(*this, pool, next);
  // A request's labels are not a place: fair shares are those inside its subset.
  if (mode_ == Mode::kBlind && reads.place) return Expand(pool, next);
  PendingPool marked = pool;
  marked.parts_depend_on_client = true;
  return step.Apply(*this, marked, next);
}

PoolNode Walk::Leaf(const PendingPool& pool) {
  PoolNode leaf;
  leaf.kept = pool.set;
  leaf.weights = pool.weights;
  const Tally tally = planner_.Count(pool.set);
  for (const Health health : kUsableHealth) {
    if (!pool.classes.Has(health) || tally.count[health] == 0) continue;
    leaf.serves = HealthMask::Only(health);
    leaf.grade = static_cast<BestHealth>(health);
    break;
  }
  if (pool.panics && !pool.set.empty()) {
    leaf.serves = HealthMask::All();
    leaf.grade = BestHealth::kPanic;
    leaf.panic = true;
  }
  if (status_.ok()) FadeIn(planner_, pool.set, leaf);
  return leaf;
}

PoolNode Walk::Narrow(const CompiledStage& step, const PendingPool& pool, const RowSet& kept,
                      std::string_view reason, std::string why, const RemainingStages& next) {
  PoolNode node;
  node.stage = step.name();
  node.why = std::move(why);
  if (kept.size() < pool.set.size()) node.removals.push_back({pool.set - kept, reason, node.stage});
  PendingPool part = pool.Part(kept);
  part.eligible = pool.eligible;
  node.kept = node.children.emplace_back(Expand(part, next)).kept;
  Settle(node);
  return node;
}

PoolNode Walk::StandAside(const CompiledStage& step, const PendingPool& pool, std::string_view why,
                          const RemainingStages& next) {
  return Narrow(step, pool, pool.set, {}, absl::StrCat("stands aside: ", Absl(why)), next);
}

void Walk::ReplanAt(absl::Time time) { route_.next_change = std::min(route_.next_change, time); }

void Walk::Warn(std::string warning) {
  // A document or a user's Stage may have written it, and hosts log it as it is.
  warning = Printable(warning);
  if (warned_.insert(warning).second) route_.warnings.push_back(std::move(warning));
}

void Walk::WarnOfMissingKeys(const CompiledStage& step, const Condition& condition) {
  const auto check = [&](const std::string& key, bool compares) {
    const char* lack = planner_.endpoint_set().ByKey(key).present().empty() ? "no endpoint has"
                       : compares && Key(key).Of(client_) == nullptr        ? "the client lacks"
                                                                            : nullptr;
    if (lack == nullptr) return;
    if (!planner_.endpoint_set().ByKey(key).present().empty()) route_.lacking_keys.push_back(key);
    Warn(absl::StrCat(step.name(), ": ", lack, " a value for ", Quoted(key),
                      ", so that key matches nothing"));
  };
  if (condition.kind() == Condition::Kind::kClient) return;
  for (const std::string& key : condition.keys()) check(key, true);
  for (const auto& [key, values] : condition.values()) check(key, false);
  for (const Condition& operand : condition.operands()) WarnOfMissingKeys(step, operand);
}

}  // namespace nearpick::internal
