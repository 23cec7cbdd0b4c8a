#include "plan/stages/nearest/feedback_ramp.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>

#include "base/hash.h"
#include "plan/engine/even_shares.h"
#include "plan/engine/weights.h"

namespace nearpick::internal {
namespace {

double SumAt(std::span<const Row> rows, std::span<const double> by_row) {
  double sum = 0;
  for (const Row row : rows) sum += by_row[row];
  return sum;
}

// Divides `amount` among `places` by capacity, but takes none past its `most`. Returns what is
// left.
double Pour(double amount, std::span<const SpillController::Place> places,
            std::span<const double> most, std::span<double> shares) {
  if (amount == 0) return 0;
  const auto room = [&](std::size_t i) { return std::max(most[i] - shares[i], 0.0); };
  std::vector<std::size_t> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return room(i) / places[i].capacity; });
  std::vector<double> from_here(order.size() + 1);
  for (std::size_t at = order.size(); at-- > 0;) {
    from_here[at] = from_here[at + 1] + places[order[at]].capacity;
  }
  for (std::size_t at = 0; at < order.size(); ++at) {
    const std::size_t i = order[at];
    const double taken = std::min(room(i), amount * (places[i].capacity / from_here[at]));
    shares[i] += taken;
    amount -= taken;
  }
  return amount;
}

// Moves what places have over their `most` to the nearest that have room, but up to their `easy`
// first, so that it does not flood one that is ramping. Returns whether there was any.
bool MoveExcess(std::span<const SpillController::Place> places, std::span<const double> most,
                std::span<const double> easy, std::span<double> shares) {
  bool has_moved = false;
  double excess = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (shares[i] > most[i] * (1 + 1e-11)) {
      excess += shares[i] - most[i];
      shares[i] = most[i];
      has_moved = true;
    }
    if (i + 1 < places.size() && places[i + 1].ring == places[i].ring) continue;
    excess = Pour(excess, places.first(i + 1), easy, shares);
  }
  excess = Pour(excess, places, most, shares);
  // Places with no warmth at all are missing here, and HoldWarmCap() turns to them.
  for (std::size_t i = 0; i < places.size(); ++i) shares[i] += excess * places[i].capacity;
  return has_moved;
}

}  // namespace

double MarginDuringRamp(const Planner& planner, const FairShares& fair, double max_overload) {
  const std::optional<double> cap = WarmCap(planner.compiled().slow_start);
  if (!cap || !planner.ramp().active()) return max_overload;
  return std::clamp(std::max(*cap, 1 + max_overload) / fair.lifted - 1, 0.0, max_overload);
}

FeedbackRamp::Limits FeedbackRamp::Limit(double cap, double max_overload, const RowSet& kept,
                                         UnrampedShares& usual,
                                         SpillController::Decision& decision) const {
  Planner& planner = walk_.planner();
  std::vector<double> shares;
  shares.reserve(decision.places.size());
  for (const SpillController::Verdict& verdict : decision.places) shares.push_back(verdict.share);
  const auto usual_by_row = [&] { return Spread(unramped_, usual.Of(unramped_.found.places)); };
  UnrampedShares::Ramped seen = Observe(Spread(ramped_, shares), usual_by_row());
  seen.cap = cap;
  seen.usual_limit = decision.limit / ramped_.fair.lifted * (1 + max_overload) /
                     (1 + MarginDuringRamp(planner, ramped_.fair, max_overload));
  usual.Advance(unramped_.found.places, decision, seen, SecondsOf(walk_.now()));

  const std::vector<double> unramped = usual_by_row();
  const std::vector<double> parts = PartsWithin(pool_.weights);
  const std::vector<double> full = PartsWithin(WeightsWithNoRamp(planner, pool_.weights));
  const EvenShares even(planner, pool_, kept);
  const auto cap_of = [&](Row row) {
    return CapOnWarmest(cap, {.warmest = planner.ramp().warmth(row)});
  };
  const std::vector<std::span<const Row>> rows = ramped_.found.RowsByPlace();
  Limits limits = {.way_back = std::vector<double>(rows.size())};
  std::vector<double> most(rows.size(), 1);
  std::vector<double> easy(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    // The rise of a place's fair share and the rise inside the place do not multiply.
    const double growth =
        SumAt(rows[i], ramped_.fair.by_row) / SumAt(rows[i], unramped_.fair.by_row);
    double& way = limits.way_back[i];
    for (const Row row : rows[i]) {
      way = std::max(
          way, WayBack(parts[row], full[row], full[row] * std::max(cap_of(row) / growth, 1.0)));
    }
    const double usual_share = SumAt(rows[i], unramped);
    for (const Row row : rows[i]) {
      const double part = std::lerp(parts[row], full[row], way);
      const double bound = cap_of(row) * std::max(usual_share * full[row], even.Of(row));
      if (part * most[i] > bound) most[i] = bound / part;
    }
    easy[i] = most[i] * std::min(growth / ramped_.fair.lifted, 1.0);
  }
  limits.has_moved = MoveExcess(ramped_.found.places, most, easy, shares);
  for (std::size_t i = 0; i < rows.size(); ++i) decision.places[i].share = shares[i];
  return limits;
}

std::vector<double> FeedbackRamp::Spread(const Survey& survey, std::span<const double> shares) {
  std::vector<double> by_row(survey.fair.by_row.size());
  auto share = shares.begin();
  for (const std::span<const Row> rows : survey.found.RowsByPlace()) {
    const double scale = *share++ / SumAt(rows, survey.fair.by_row);
    for (const Row row : rows) by_row[row] = scale * survey.fair.by_row[row];
  }
  return by_row;
}

// It goes by rows, since an endpoint with no warmth is in a place of only one of the surveys.
UnrampedShares::Ramped FeedbackRamp::Observe(std::span<const double> decided,
                                             std::span<const double> usual) const {
  const std::vector<double>& fair = ramped_.fair.by_row;
  const std::vector<double>& full = unramped_.fair.by_row;
  UnrampedShares::Ramped seen;
  const double lifted = ramped_.fair.lifted;
  seen.missing = 1 - 1 / lifted;
  seen.ends_by = SecondsOf(walk_.now() + walk_.planner().compiled().slow_start.window);
  for (const std::span<const Row> rows : unramped_.found.RowsByPlace()) {
    seen.shares.push_back(SumAt(rows, decided));
    seen.warmth.push_back(std::min(SumAt(rows, fair) / SumAt(rows, full) / lifted, 1.0));
    // What an endpoint sheds of this client's traffic, and of the others', which pushes this one's
    // aside.
    for (const Row row : rows) {
      seen.displaced +=
          std::max(1 - fair[row] / full[row] / lifted, 0.0) * (usual[row] + full[row]);
    }
  }
  return seen;
}

std::vector<double> FeedbackRamp::PartsWithin(const Weights* weights) const {
  Planner& planner = walk_.planner();
  std::vector<double> parts(planner.endpoint_set().size(), ramped_.found.by_endpoint ? 1 : 0);
  if (ramped_.found.by_endpoint) return parts;
  for (const auto& [key, rows] : ramped_.found.pools) {
    PendingPool place = pool_.Part(RowSet(planner.sets().Keep(rows)), key, XxHash64(key));
    place.weights = weights;
    AddShares(planner, walk_.Expand(place, next_), 1, parts);
  }
  return parts;
}

}  // namespace nearpick::internal
