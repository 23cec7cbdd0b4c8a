#include "plan/load_weights.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/check.h"
#include "plan/engine/base_weight.h"

namespace nearpick::internal {
namespace {

// Endpoints' blackouts end one by one, and a large pool must not replan for each.
constexpr absl::Duration kShortestWait = absl::Seconds(1);
// Keeps the sums of capacities finite, whatever is reported.
constexpr double kMostCapacity = 1e100;

class LoadWeigher {
 public:
  LoadWeigher(Planner& planner, const LoadWeights& options, const std::vector<ReportedLoad>& loads,
              WalkResult& route)
      : planner_(planner), options_(options), loads_(loads), route_(route) {}

  void Run() {
    Visit(route_.root);
    if (!lacks_rates_) return;
    route_.warnings.emplace_back(
        "loadWeights: some endpoints report a utilization but no rate, so their reports do not "
        "count; report both");
  }

 private:
  struct Member {
    Row row;
    double weight;  // The endpoint's own, which its capacity is measured against.
    std::optional<double> factor;
  };

  void Visit(PoolNode& node) {
    if (node.is_leaf() && node.usable()) return Weigh(node);
    for (PoolNode& child : node.children) {
      if (child.share > 0) Visit(child);
    }
  }

  void Weigh(PoolNode& leaf) {
    std::vector<Member> members;
    std::vector<double> factors;
    for (const Row row : leaf.set.List(scratch_)) {
      if (!leaf.serves.Has(planner_.health(row))) continue;
      Member& member =
          members.emplace_back(Member{row, BaseWeight(planner_, row), CapacityOf(row)});
      if (member.factor) factors.push_back(*member.factor /= member.weight);
    }
    if (factors.size() < 2) return;

    const double median = Median(factors);
    double capacity = 0;
    double weight = 0;
    for (Member& member : members) {
      if (!member.factor) continue;
      *member.factor /= median;
      if (options_.max_ratio > 0) {
        member.factor = std::clamp(*member.factor, 1 / options_.max_ratio, options_.max_ratio);
      }
      capacity += *member.factor * member.weight;
      weight += member.weight;
    }
    const double mean = capacity / weight;
    const double usual = options_.unreported == LoadWeights::kMean ? mean : 1;
    Weights& column = ColumnFor(members, leaf.weights != nullptr && leaf.weights->ramped);
    double least = HUGE_VAL;
    double most = 0;
    for (const Member& member : members) {
      const double factor = member.factor.value_or(usual) / mean;
      column.by_row[member.row] = BaseWeight(planner_, member.row, leaf.weights) * factor;
      least = std::min(least, factor);
      most = std::max(most, factor);
    }
    leaf.weights = &column;
    route_.follows_reports = true;
    Explain(leaf, absl::StrFormat("%d of %d endpoints report; weights are scaled by %.3g to %.3g",
                                  factors.size(), members.size(), least, most));
  }

  // In requests a second. Empty if the endpoint has no report that counts.
  std::optional<double> CapacityOf(Row row) {
    const ReportedLoad& load = loads_[row];
    const absl::Time now = planner_.cluster().now;
    const absl::Time expires = load.at + options_.expiry;
    if (expires <= now) return std::nullopt;
    lacks_rates_ |= load.utilization && !load.rate;
    if (load.utilization.value_or(0) == 0 || load.rate.value_or(0) == 0) return std::nullopt;
    // One that has restarted is cold, and what it reported before says nothing of it now.
    const absl::Time started = std::min((*planner_.cluster().warm_from)[row], now);
    if (load.at < started) return std::nullopt;
    const absl::Time counts_from = std::max(load.since, started) + options_.blackout;
    const absl::Time change = now < counts_from ? counts_from : expires;
    route_.next_change = std::min(route_.next_change, std::max(change, now + kShortestWait));
    if (now < counts_from) return std::nullopt;
    const double penalty = options_.error_penalty * load.error_rate.value_or(0) / *load.rate;
    return std::clamp(*load.rate / (*load.utilization + penalty), 1 / kMostCapacity, kMostCapacity);
  }

  double Median(std::vector<double>& values) const {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    if (values.size() % 2 == 1) return *middle;
    const double below = *std::max_element(values.begin(), middle);
    // As the middle of a bound on ratios, it must be as far from either by ratio.
    return options_.max_ratio > 0 ? std::sqrt(below * *middle) : (below + *middle) / 2;
  }

  // Leaves that have no endpoint in common share a column.
  Weights& ColumnFor(const std::vector<Member>& members, bool ramped) {
    for (Weights* column : columns_) {
      const auto is_taken = [&](const Member& member) { return column->by_row[member.row] > 0; };
      if (column->ramped == ramped && std::ranges::none_of(members, is_taken)) return *column;
    }
    return *columns_.emplace_back(planner_.Keep(
        {.by_row = std::vector<double>(planner_.endpoint_set().size()), .ramped = ramped}));
  }

  // Shows in the tree as a last stage, which passes its pool on whole.
  static void Explain(PoolNode& leaf, std::string why) {
    PoolNode node;
    node.name = std::exchange(leaf.name, {});
    node.set = leaf.set;
    node.kept = leaf.kept;
    node.grade = leaf.grade;
    node.share = std::exchange(leaf.share, 1);
    node.stage = "loadWeights";
    node.why = std::move(why);
    node.children.push_back(std::move(leaf));
    leaf = std::move(node);
  }

  Planner& planner_;
  const LoadWeights& options_;
  const std::vector<ReportedLoad>& loads_;
  WalkResult& route_;
  std::vector<Weights*> columns_;
  Rows scratch_;
  bool lacks_rates_ = false;
};

}  // namespace

absl::Status ValidateLoadWeights(const LoadWeights& options) {
  NEARPICK_RETURN_IF_ERROR(CheckNotNegative("errorPenalty", options.error_penalty));
  NEARPICK_RETURN_IF_ERROR(CheckDuration("blackout", options.blackout));
  NEARPICK_RETURN_IF_ERROR(CheckPeriod("expiry", options.expiry));
  NEARPICK_RETURN_IF_ERROR(CheckNotNegative("maxRatio", options.max_ratio));
  if (options.max_ratio > 0 && options.max_ratio < 1) {
    return Invalid("maxRatio",
                   absl::StrCat("is ", options.max_ratio, "; give 1 or more, or 0 for no bound"));
  }
  if (options.unreported > LoadWeights::kMedian)
    return Invalid("unreported", "is not mean or median");
  return absl::OkStatus();
}

void WeighByLoad(Planner& planner, const LoadWeights& options, WalkResult& route) {
  if (const std::vector<ReportedLoad>* loads = planner.cluster().loads.get()) {
    LoadWeigher(planner, options, *loads, route).Run();
  }
}

}  // namespace nearpick::internal
