#include "plan/engine/planner.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "model/condition.h"
#include "model/key.h"
#include "plan/engine/blocks.h"

namespace nearpick::internal {
namespace {

using Kind = Condition::Kind;

constexpr Row kNoRow = ~Row{0};

bool Lists(const std::vector<std::string>& values, const std::string* value) {
  return value != nullptr && std::ranges::find(values, *value) != values.end();
}

}  // namespace

Planner::Planner(ClusterState cluster, std::shared_ptr<const CompiledPolicy> compiled)
    : cluster_(std::move(cluster)),
      compiled_(std::move(compiled)),
      ramp_(compiled_->slow_start, cluster_) {}

Planner& Planner::Unramped() {
  if (unramped_ == nullptr) {
    unramped_ = std::make_unique<Planner>(cluster_, compiled_);
    unramped_->ramp_ = Ramp();
    unramped_->is_for_fleet_ = is_for_fleet_;
    unramped_->is_unramped_ = true;
  }
  return *unramped_;
}

RowSet Planner::Select(const RowSet& set, const Condition& condition, const Client& client) {
  RowSet selected = set;
  switch (condition.kind()) {
    case Kind::kEverything:
      break;
    case Kind::kSame:
      for (const std::string& key : condition.keys()) {
        const std::string* value = Key(key).Of(client);
        if (value == nullptr) return {};
        selected = sets_.Intersect(selected, endpoint_set().ByKey(key).Find(*value));
      }
      break;
    case Kind::kIn:
      for (const auto& [key, values] : condition.values()) {
        selected = sets_.Intersect(selected, WithAny(key, values));
      }
      break;
    case Kind::kSameGroup:
      return SelectEither(set, condition.keys()[0], condition.groups(), client);
    case Kind::kClient:
      return Matches(condition.operands()[0], client) ? set : RowSet();
    case Kind::kAll:
      for (const Condition& each : condition.operands()) selected = Select(selected, each, client);
      break;
    case Kind::kAny: {
      RowSet rest = set;
      for (const Condition& each : condition.operands()) {
        rest = sets_.Compact(rest - Select(rest, each, client));
      }
      return sets_.Compact(set - rest);
    }
    case Kind::kNot:
      return sets_.Compact(set - Select(set, condition.operands()[0], client));
  }
  return selected;
}

RowSet Planner::SelectEither(const RowSet& set, const std::string& key,
                             const Condition::Groups& groups, const Client& client) {
  const std::string* value = Key(key).Of(client);
  RowSet rest = set;
  for (const std::vector<std::string>& group : groups) {
    if (!Lists(group, value)) continue;
    rest = sets_.Compact(rest - sets_.Intersect(rest, WithAny(key, group)));
  }
  return sets_.Compact(set - rest);
}

const Rows* Planner::WithAny(const std::string& key, const std::vector<std::string>& values) {
  const Index& index = endpoint_set().ByKey(key);
  if (values.size() == 1) return index.Find(values[0]);
  const Rows*& known = unions_[&values];
  if (known == nullptr) {
    Rows rows;
    for (const std::string& value : values) {
      if (const Rows* more = index.Find(value)) {
        const auto added = rows.insert(rows.end(), more->begin(), more->end());
        std::inplace_merge(rows.begin(), added, rows.end());
      }
    }
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    known = sets_.Keep(std::move(rows));
  }
  return known;
}

const Tally& Planner::Count(const Rows* rows) {
  const auto [known, is_new] = tallies_.try_emplace(rows);
  Tally& tally = known->second;
  if (!is_new) return tally;
  const Health* const health = cluster_.health->data();
  const std::uint32_t* const weights = endpoint_set().weights().data();
  // Nearly all are healthy, so all are summed as if they were, and the others then moved.
  std::int64_t healthy = std::ssize(*rows);
  std::int64_t healthy_weight = 0;
  const auto add = [&](Row row) {
    healthy_weight += weights[row];
    if (health[row] == Health::kHealthy) [[likely]] {
      return;
    }
    --healthy;
    healthy_weight -= weights[row];
    ++tally.count[health[row]];
    tally.weight[health[row]] += weights[row];
  };
  const auto add_block = [&](std::size_t first) {
    if (!IsHealthyBlock(health + first)) return false;
    for (std::size_t i = 0; i < kBlock; ++i) healthy_weight += weights[first + i];
    return true;
  };
  ForEachBlockOrRow(*rows, add_block, add);
  tally.count[Health::kHealthy] = healthy;
  tally.weight[Health::kHealthy] = healthy_weight;
  if (ramp_.active()) {
    for (const Row row : *rows) {
      if (ramp_.warmth(row) < 1) ++tally.ramping[health[row]];
    }
  }
  return tally;
}

const Tally* Planner::Counted(const Rows& rows) const {
  const auto found = tallies_.find(&rows);
  return found == tallies_.end() ? nullptr : &found->second;
}

Tally Planner::Count(const RowSet& set) {
  Tally total;
  for (const RowSet::Term& term : set.terms()) {
    const Tally& part = Count(term.rows);
    for (std::size_t i = 0; i < total.count.values.size(); ++i) {
      total.count.values[i] += term.sign * part.count.values[i];
      total.weight.values[i] += term.sign * part.weight.values[i];
      total.ramping.values[i] += term.sign * part.ramping.values[i];
    }
  }
  return total;
}

Row Planner::WarmestRow(const Rows& rows, Health wanted) const {
  Row best = kNoRow;
  for (const Row row : rows) {
    if (health(row) != wanted) continue;
    if (best == kNoRow || ramp_.warmth(row) > ramp_.warmth(best)) best = row;
  }
  return best;
}

double Planner::Warmest(const RowSet& set, Health wanted) {
  const Tally tally = Count(set);
  if (tally.count[wanted] == 0) return 0;
  if (tally.count[wanted] > tally.ramping[wanted]) return 1;
  // A maximum is not a signed sum. But the warmest row of the lists that are added is the answer
  // unless it is one of the few that are taken away.
  Rows candidates;
  for (const RowSet::Term& term : set.terms()) {
    if (term.sign < 0) continue;
    const auto [known, is_new] = warmest_.try_emplace({term.rows, wanted});
    if (is_new) known->second = WarmestRow(*term.rows, wanted);
    if (known->second != kNoRow) candidates.push_back(known->second);
  }
  const Row best = WarmestRow(candidates, wanted);
  if (set.Contains(best)) return ramp_.warmth(best);
  // A whole zone's clients can ask this of the other zones.
  const std::string key = absl::StrCat("warmest ", static_cast<int>(wanted), " ", set.Signature());
  return Shared<double>(nullptr, key,
                        [&] { return ramp_.warmth(WarmestRow(set.List(candidates), wanted)); });
}

void Planner::Forget() {
  if (unramped_ != nullptr) unramped_->Forget();
  sets_.Forget();
  warmest_ = {};
  unions_ = {};
  shared_ = {};
}

}  // namespace nearpick::internal
