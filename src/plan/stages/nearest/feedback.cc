#include "plan/stages/nearest/feedback.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/hash.h"
#include "base/text.h"
#include "plan/engine/weights.h"
#include "plan/stages/nearest/feedback_ramp.h"
#include "plan/stages/nearest/level_pools.h"

namespace nearpick::internal {
namespace {

using Decision = SpillController::Decision;

struct FeedbackState {
  Client client;  // What it has learned holds only for where it was.
  SpillController controller = {};
  UnrampedShares unramped = {};  // Only under a policy that caps its ramps.
  bool ramps = false;
};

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

// Replaces the children of `node`, and takes the rows out of `found`. `way_back` is as in
// FeedbackRamp::Limits, or empty.
void MakePlacePools(Walk& walk, const PendingPool& pool, const RemainingStages& next,
                    ReportedPlaces& found, const Decision& decision,
                    std::span<const double> way_back, PoolNode& node) {
  Planner& planner = walk.planner();
  // A stage that stood aside has only its one child's record of what later stages removed.
  if (node.children.size() == 1) SalvageRemovals(node.children[0], node.removals);
  node.children.clear();
  double total = 0;
  const auto add = [&](const PendingPool& part, double share) {
    PoolNode& child = node.children.emplace_back(walk.Expand(part, next));
    total += child.share = child.usable() ? share : 0;
  };
  const Weights* weights =
      found.by_endpoint ? WeighEndpoints(planner, found, decision) : pool.weights;
  std::size_t place = 0;
  for (auto& [key, rows] : found.pools) {
    const double way = way_back.empty() ? 0 : way_back[place];
    double share = 0;
    double probe = 0;
    for (std::size_t n = found.by_endpoint ? rows.size() : 1; n > 0; --n, ++place) {
      share += decision.places[place].share;
      probe += decision.places[place].probe;
    }
    const std::string name = probe > share / 2 ? key + ", as a probe" : key;
    PendingPool part = pool.Part(RowSet(planner.sets().Keep(std::move(rows))), name, XxHash64(key));
    part.weights = weights;
    if (way < 1) add(part, share * (1 - way));
    if (way == 0) continue;
    // It keeps the place's branch, since later stages must remember the same for both.
    const std::string other_name = name + ", as with no ramp";
    part.name = other_name;
    part.weights = WeightsWithNoRamp(planner, weights);
    add(part, share * way);
  }
  // Retries may go to any endpoint, and those that are in no place get their reasons here.
  node.children.push_back(walk.Expand(pool.Part(node.kept, "all, by fair share", 1), next));
  node.children.back().share = total > 0 || !node.children.back().usable() ? 0 : 1;
  for (PoolNode& child : node.children) {
    if (total > 0) child.share /= total;
    child.standby = child.share == 0 && child.usable();
  }
  Settle(node);
}

}  // namespace

bool ApplyFeedback(Walk& walk, const PendingPool& pool, const RemainingStages& next,
                   const NearestLevels& levels, SpillController::Options options,
                   CapacityAllocation* allocation, PoolNode& node) {
  Planner& planner = walk.planner();
  if (node.grade >= BestHealth::kPanic) return false;
  // With no `planned` shares, they are the fair ones.
  const auto survey = [&](const Planner& by, std::span<const double> planned) {
    const auto served = static_cast<Health>(node.grade);
    FeedbackRamp::Survey seen = {FairSharesOf(by, node.kept, served, pool.weights), {}};
    seen.found = FindReportedPlaces(by, walk.client(), pool, served, levels, seen.fair,
                                    planned.empty() ? seen.fair.by_row : planned);
    return seen;
  };
  std::vector<double> planned(planner.endpoint_set().size());
  AddShares(planner, node, 1, planned);
  FeedbackRamp::Survey seen = survey(planner, planned);

  const auto* last = walk.Recall<FeedbackState>(pool);
  if (planner.is_unramped()) {
    // The walk with the ramp has just left this state.
    if (last == nullptr) return false;
    Decision usual;
    for (const double share : last->unramped.Of(seen.found.places)) {
      usual.places.emplace_back().share = share;
    }
    node.why = "by load reports, as before the ramp";
    MakePlacePools(walk, pool, next, seen.found, usual, {}, node);
    return true;
  }

  const bool is_known = last != nullptr && last->client == walk.client();
  FeedbackState state = is_known ? *last : FeedbackState{walk.client()};
  state.ramps = seen.fair.ramps;
  const std::optional<double> cap = CapUnderReports(planner.compiled().slow_start);
  const double now = SecondsOf(walk.now());
  const double max_overload = options.max_overload;
  options.max_overload = MarginDuringRamp(planner, seen.fair, max_overload);
  std::optional<Decision> decision = state.controller.Advance(seen.found.places, options, now);
  if (cap && seen.fair.ramps && is_known && seen.found.places.size() == 1) {
    // The other places may only be at the very start of their ramps, and the cap still holds.
    decision = Decision{
        .places = {{.share = 1, .load = {}}}, .mean = {}, .limit = HUGE_VAL, .stands_for = 1};
  }
  if (!decision) return false;
  FeedbackRamp::Limits limits;
  if (cap && seen.fair.ramps) {
    planned.clear();
    if (allocation != nullptr && allocation->warm_bound()) {
      planned = SharesWithNoRamp(walk, pool, next, levels, *allocation, node);
    }
    const FeedbackRamp::Survey unramped = survey(planner.Unramped(), planned);
    // Added endpoints can be what makes an aperture begin, and its members are then a new pool.
    const FeedbackState* before = last == nullptr && pool.sampled_from != nullptr
                                      ? walk.Recall<FeedbackState>(*pool.sampled_from)
                                      : last;
    if (before != nullptr && before->client == walk.client() && !before->ramps) {
      // No report shows the ramp yet, so the controller can still say what it would do with none.
      SpillController controller = is_known ? last->controller : SpillController();
      const std::optional<Decision> usual =
          controller.Advance(unramped.found.places, {max_overload, options.spill_above}, now);
      if (usual) state.unramped.Follow(unramped.found.places, *usual, now);
    }
    const Decision wanted = *decision;
    limits = FeedbackRamp(walk, pool, next, seen, unramped)
                 .Limit(*cap, max_overload, node.kept, state.unramped, *decision);
    if (limits.has_moved) state.controller.HoldBack(seen.found.places, wanted, *decision);
  } else if (cap) {
    state.unramped.Follow(seen.found.places, *decision, now);
  }
  walk.Remember(pool, std::move(state));
  walk.ReplanAt(walk.now() + absl::Seconds(decision->stands_for));
  walk.NoteReports();

  node.why = DescribeDecision(seen.found, *decision, options);
  if (limits.has_moved ||
      std::ranges::any_of(limits.way_back, [](double way) { return way > 0; })) {
    node.why += "; maxWarmOverload limits what the ramp moves";
  }
  MakePlacePools(walk, pool, next, seen.found, *decision, limits.way_back, node);
  return decision->is_decided;
}

}  // namespace nearpick::internal
