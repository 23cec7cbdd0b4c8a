#include "plan/stages/nearest/feedback.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/hash.h"
#include "base/text.h"
#include "plan/engine/weights.h"

namespace nearpick::internal {
namespace {

using Decision = SpillController::Decision;

struct FeedbackState {
  Client client;  // What it has learned holds only for where it was.
  SpillController controller;
};

FairShares FairSharesOf(const Planner& planner, const RowSet& set, Health served,
                        const Weights* own) {
  Rows scratch;
  const Rows& rows = set.List(scratch);
  const LeafWeights weights(planner, HealthMask::Only(served), own);
  const WeightSums sums = weights.Sum(rows);
  const Blend blend = weights.BlendFor(sums);
  const double warmest = blend.full + blend.ramped * (planner.ramp().active() ? sums.warmest : 1);
  FairShares fair = {std::vector<double>(planner.endpoint_set().size()),
                     {blend.full / warmest, blend.ramped / warmest},
                     sums.full * warmest};
  weights.Add(rows, blend, fair.by_row);
  return fair;
}

// Takes what others' ramps add to a warm endpoint out of the margin, as the plan without reports
// does, and out of what may spill on it.
void AllowForRamps(const Planner& planner, const FairShares& fair,
                   SpillController::Options& options) {
  const std::optional<double> warm_cap = WarmCap(planner.compiled().slow_start);
  if (!warm_cap || !planner.ramp().active()) return;
  const double most = std::max(std::max(*warm_cap, 1 + options.max_overload) / fair.lifted, 1.0);
  options.max_overload = std::min(most - 1, options.max_overload);
  if (fair.lifted > 1 + 1e-9) options.most_lifted = std::min(most, 1e9);
}

// The endpoints of a zone stay one pool, so that its picker still has a choice among them.
const Weights* WeighEndpoints(Planner& planner, const ReportedPlaces& found,
                              const Decision& decision) {
  constexpr double kStandby = 1e-9;  // A pool with no share divides retries by fair share.
  Weights* weights =
      planner.Keep({.by_row = std::vector<double>(planner.endpoint_set().size()), .ramped = true});
  std::size_t place = 0;
  for (const ReportedPlaces::Pool& pool : found.pools) {
    double total = 0;
    for (const Row row : pool.rows) {
      total += weights->by_row[row] =
          decision.places[place].share + kStandby * found.places[place].capacity;
      ++place;
    }
    for (const Row row : pool.rows) weights->by_row[row] /= total;
  }
  return weights;
}

// What each ring but the last does with the traffic that reaches it.
void DescribeRings(const ReportedPlaces& found, const Decision& decision,
                   std::vector<std::string>& remarks) {
  const std::vector<SpillController::Place>& places = found.places;
  double left = 1;
  for (const SpillController::Verdict& verdict : decision.places) left -= verdict.probe;
  for (std::size_t i = 0; places[i].ring != places.back().ring;) {
    const std::size_t ring = places[i].ring;
    double load = 0;
    double heard = 0;
    for (; places[i].ring == ring; ++i) {
      const SpillController::Verdict& verdict = decision.places[i];
      left -= verdict.share - verdict.probe;
      load += verdict.load.value_or(0) * places[i].capacity;
      heard += verdict.load ? places[i].capacity : 0;
    }
    const bool spills = left > 5e-5;
    remarks.push_back(absl::StrCat(
        found.ring_names[ring],
        heard > 0 ? absl::StrFormat(" is at %.3g", load / heard) : " has not reported",
        spills ? ", and " + Percent(left) + " spills past it" : ", and nothing spills past it"));
    if (!spills) return;
  }
}

std::string DescribeDecision(const ReportedPlaces& found, const Decision& decision,
                             const SpillController::Options& options) {
  std::vector<std::string> remarks;
  if (options.spill_above > 0 && decision.is_decided && decision.limit <= options.spill_above) {
    remarks.push_back(
        absl::StrFormat("overload is a utilization over %.3g, by spillAbove", decision.limit));
  } else if (decision.mean) {
    remarks.push_back(absl::StrFormat("overload is a utilization over %.3g, as the mean is %.3g",
                                      decision.limit, *decision.mean));
  } else {
    remarks.emplace_back("too few places have reported to compare them, so the demand decides");
  }
  DescribeRings(found, decision, remarks);
  if (found.by_endpoint) remarks.emplace_back("each member of the aperture is weighed by its load");
  double probes = 0;
  std::size_t silent = 0;
  for (const SpillController::Verdict& verdict : decision.places) {
    probes += verdict.probe;
    silent += verdict.is_silent ? 1 : 0;
  }
  if (probes > 0) remarks.push_back(Percent(probes) + " probes other places for their reports");
  if (silent > 0)
    remarks.push_back("a fair share goes to " +
                      Counted(silent, found.by_endpoint ? "endpoint" : "place") +
                      " with no credible report");
  if (decision.presence < 1) {
    remarks.push_back(absl::StrFormat("reports had stopped, so the demand counts for %s",
                                      Percent(1 - decision.presence)));
  }
  return "by load reports: " + absl::StrJoin(remarks, "; ");
}

}  // namespace

bool ApplyFeedback(Walk& walk, const PendingPool& pool, const RemainingStages& next,
                   const NearestLevels& levels, SpillController::Options options, PoolNode& node) {
  Planner& planner = walk.planner();
  if (node.grade >= BestHealth::kPanic) return false;
  const auto served = static_cast<Health>(node.grade);
  const FairShares fair = FairSharesOf(planner, node.kept, served, pool.weights);
  AllowForRamps(planner, fair, options);
  std::vector<double> planned(fair.by_row.size());
  ForEachActiveLeaf(node, 1, [&](const PoolNode& leaf, double share) {
    AddLeafShares(planner, leaf, share, planned);
  });
  ReportedPlaces found = FindReportedPlaces(planner, walk.client(), levels, fair, planned);
  if (const PendingPool* whole = pool.sampled_from) {
    const FairShares all = FairSharesOf(planner, whole->set, served, whole->weights);
    TakeAsSample(planner, fair, planned,
                 FindReportedPlaces(planner, walk.client(), levels, all, all.by_row), found);
  }

  const auto* last = walk.Recall<FeedbackState>(pool);
  FeedbackState state =
      last != nullptr && last->client == walk.client() ? *last : FeedbackState{walk.client(), {}};
  const double now = SecondsOf(walk.now());
  const std::optional<Decision> decision = state.controller.Advance(found.places, options, now);
  if (!decision) return false;
  walk.Remember(pool, std::move(state));
  walk.ReplanAt(walk.now() + absl::Seconds(decision->stands_for));

  // A stage that stood aside has only its one child's record of what later stages removed.
  if (node.children.size() == 1) SalvageRemovals(node.children[0], node.removals);
  node.children.clear();
  node.why = DescribeDecision(found, *decision, options);
  double total = 0;
  const Weights* weights =
      found.by_endpoint ? WeighEndpoints(planner, found, *decision) : pool.weights;
  auto verdict = decision->places.begin();
  for (auto& [key, rows] : found.pools) {
    double share = 0;
    double probe = 0;
    for (std::size_t n = found.by_endpoint ? rows.size() : 1; n > 0; --n, ++verdict) {
      share += verdict->share;
      probe += verdict->probe;
    }
    const std::string name = probe > share / 2 ? key + ", as a probe" : key;
    PendingPool part = pool.Part(RowSet(planner.sets().Keep(std::move(rows))), name, XxHash64(key));
    part.weights = weights;
    PoolNode& child = node.children.emplace_back(walk.Expand(part, next));
    total += child.share = child.usable() ? share : 0;
  }
  // Retries may go to any endpoint, and those that are in no place get their reasons here.
  node.children.push_back(walk.Expand(pool.Part(node.kept, "all, by fair share", 1), next));
  node.children.back().share = total > 0 || !node.children.back().usable() ? 0 : 1;
  for (PoolNode& child : node.children) {
    if (total > 0) child.share /= total;
    child.standby = child.share == 0 && child.usable();
  }
  Settle(node);
  return decision->is_decided;
}

}  // namespace nearpick::internal
