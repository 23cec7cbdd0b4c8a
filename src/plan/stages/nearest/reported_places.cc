#include "plan/stages/nearest/reported_places.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "model/key.h"
#include "nearpick/load_report.h"
#include "plan/stages/nearest/places.h"
#include "plan/stages/nearest/robust_averages.h"

namespace nearpick::internal {
namespace {

// Each is a pool of the Plan, and is probed.
constexpr std::size_t kMostPlacesInRing = 32;
// The controller's work grows as the square of the places.
constexpr std::size_t kMostEndpointsAsPlaces = 64;
// A report counts for less by a factor of e for each of these by which it trails its place's
// latest.
constexpr absl::Duration kRecency = absl::Seconds(3);
constexpr absl::Duration kStale = absl::Seconds(30);  // And not at all past this.
// An endpoint that is off its place's median by this factor says nothing about the place.
constexpr double kImplausible = 4;
constexpr double kHighestLoad = 1e12;  // Keeps sums finite.

using NamedRows = std::map<std::string, Rows>;

// Empty if there would be too many.
NamedRows DivideBy(const EndpointSet& endpoints, const Rows& rows, const Level& level) {
  const std::vector<Key> keys(level.keys.begin(), level.keys.end());
  NamedRows places;
  std::string name;
  std::string scratch;
  for (const Row row : rows) {
    name.clear();
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const std::string* value = keys[i].Of(endpoints[row], scratch);
      absl::StrAppend(&name, i > 0 ? ", " : "", value != nullptr ? "" : "no ", level.keys[i]);
      if (value != nullptr) absl::StrAppend(&name, " ", *value);
    }
    places[name].push_back(row);
    if (places.size() > kMostPlacesInRing) return {};
  }
  return places;
}

// By the finest of the nearer levels. A node has too few endpoints to judge from afar, so nodes are
// told apart only inside the level that follows them.
NamedRows DivideRing(const EndpointSet& endpoints, const Rows& rows,
                     std::span<const Level* const> nearer) {
  for (const Level* level : nearer) {
    if (nearer.size() > 1 && std::ranges::find(level->keys, "node") != level->keys.end()) continue;
    if (NamedRows places = DivideBy(endpoints, rows, *level); !places.empty()) return places;
  }
  return {};
}

// Each endpoint's utilization as it would be at full weight, or slow start would look like room.
// Weighted by fair share and by recency. Sets when the place was last heard from.
std::vector<Weighted> ReportsOf(const Planner& planner, const Rows& rows, const FairShares& fair,
                                SpillController::Place& place) {
  const std::vector<ReportedLoad>& loads = *planner.cluster().loads;
  absl::Time latest = planner.cluster().now - LoadReport::kLifetime;
  for (const Row row : rows) {
    if (!loads[row].utilization || loads[row].at < latest) continue;
    latest = loads[row].at;
    place.heard_at = SecondsOf(latest);
  }
  std::vector<Weighted> reports;
  if (place.heard_at == SpillController::kNever) return reports;
  for (const Row row : rows) {
    const ReportedLoad& load = loads[row];
    if (!load.utilization || latest - load.at > kStale) continue;
    const double warmth =
        fair.of_warmest.full + fair.of_warmest.ramped * planner.ramp().warmth(row);
    const double recency =
        load.at == latest ? 1 : std::exp(absl::FDivDuration(load.at - latest, kRecency));
    reports.push_back({std::min(*load.utilization / (warmth > 0 ? warmth : 1), kHighestLoad),
                       fair.by_row[row] * recency});
  }
  return reports;
}

void MeasureLoads(const Planner& planner, const FairShares& fair, ReportedPlaces& found) {
  std::vector<std::vector<Weighted>> reports;
  std::vector<Weighted> all;
  for (std::size_t i = 0; i < found.places.size(); ++i) {
    reports.push_back(ReportsOf(planner, found.pools[i].rows, fair, found.places[i]));
    all.insert(all.end(), reports.back().begin(), reports.back().end());
  }
  const double usual = MedianNear(all, 0);
  for (std::size_t i = 0; i < found.places.size(); ++i) {
    const double median = MedianNear(reports[i], usual);
    double sum = 0;
    double weight = 0;
    for (const Weighted& each : reports[i]) {
      const bool is_plausible =
          each.value <= kImplausible * median && kImplausible * each.value >= median;
      sum += each.weight * (is_plausible ? each.value : median);
      weight += each.weight;
    }
    if (weight > 0) found.places[i].load = sum / weight;
  }
}

// Its pool speaks for an endpoint that has not been heard from lately.
void DivideIntoEndpoints(const Planner& planner, const FairShares& fair,
                         std::span<const double> planned, ReportedPlaces& found) {
  const std::vector<SpillController::Place> pools = std::exchange(found.places, {});
  for (std::size_t i = 0; i < pools.size(); ++i) {
    const SpillController::Place& pool = pools[i];
    const Rows& rows = found.pools[i].rows;
    double all_fair = 0;
    double all_planned = 0;
    for (const Row row : rows) {
      all_fair += fair.by_row[row];
      all_planned += planned[row];
    }
    for (const Row row : rows) {
      const double part = fair.by_row[row] / all_fair;
      SpillController::Place place = {
          .key = planner.endpoint_set()[row].identity,
          .ring = pool.ring,
          .capacity = pool.capacity * part,
          .in_mean = pool.in_mean * part,
          .planned = pool.planned * (all_planned > 0 ? planned[row] / all_planned : part)};
      const std::vector<Weighted> own = ReportsOf(planner, {row}, fair, place);
      const bool is_heard =
          !own.empty() && pool.heard_at - place.heard_at <= absl::ToDoubleSeconds(kStale);
      place.load = is_heard ? own[0].value : pool.load;
      if (!is_heard) place.heard_at = pool.heard_at;
      found.places.push_back(std::move(place));
    }
  }
  found.by_endpoint = true;
}

ReportedPlaces FindPlaces(const Planner& planner, const Client& client, const NearestLevels& levels,
                          const FairShares& fair, std::span<const double> planned) {
  const EndpointSet& endpoints = planner.endpoint_set();
  Rows left;
  for (Row row = 0; row < fair.by_row.size(); ++row) {
    if (fair.by_row[row] > 0) left.push_back(row);
  }
  ReportedPlaces found;
  std::vector<const Level*> nearer;
  const auto add = [&](std::string name, Rows rows) {
    SpillController::Place& place = found.places.emplace_back();
    place.key = name;
    place.ring = nearer.size();
    for (const Row row : rows) {
      place.capacity += fair.by_row[row];
      place.planned += planned[row];
    }
    found.pools.push_back({std::move(name), std::move(rows)});
  };
  const auto add_ring = [&](const std::string& name, Rows rows) {
    found.ring_names.push_back(name);
    NamedRows places = DivideRing(endpoints, rows, nearer);
    for (auto& [place, members] : places) {
      add(absl::StrCat(name, ", ", ShortenedApart(place)), std::move(members));
    }
    if (places.empty() && !rows.empty()) add(name, std::move(rows));
  };

  const Domains domains = Places(endpoints, levels.levels).Locate(client);
  for (std::size_t level = 0; level < domains.size(); ++level) {
    const auto is_held = [&](const std::string& key) {
      return !endpoints.ByKey(key).present().empty();
    };
    if (domains[level].empty() || !std::ranges::all_of(levels.levels[level].keys, is_held))
      continue;
    const auto is_farther = [&](Row row) {
      return std::ranges::any_of(domains[level], [row](const Rows* near) {
        return near == nullptr || !std::ranges::binary_search(*near, row);
      });
    };
    const auto near = std::stable_partition(left.begin(), left.end(), is_farther);
    add_ring(levels.names[level], Rows(near, left.end()));
    left.erase(near, left.end());
    nearer.push_back(&levels.levels[level]);
  }
  if (levels.reaches_anywhere) add_ring(levels.names.back(), std::move(left));

  double capacity = 0;
  double total = 0;
  for (const SpillController::Place& place : found.places) {
    capacity += place.capacity;
    total += place.planned;
  }
  for (SpillController::Place& place : found.places) {
    place.in_mean = place.capacity /= capacity;
    place.planned = total > 0 ? place.planned / total : place.capacity;
  }
  MeasureLoads(planner, fair, found);
  return found;
}

// Fits the places of a sample to those of the `whole` pool that it was taken from. A zone counts in
// the mean by its size there. And since clients with different samples load a zone unevenly, which
// its average hides, each endpoint of a small sample becomes a place of its own.
void TakeAsSample(const Planner& planner, const FairShares& fair, std::span<const double> planned,
                  const ReportedPlaces& whole, ReportedPlaces& found) {
  // The places that the sample has stand for those of their ring that it lacks.
  std::map<std::size_t, double> whole_rings;
  std::map<std::size_t, double> sampled_rings;
  for (const SpillController::Place& place : whole.places)
    whole_rings[place.ring] += place.capacity;
  for (SpillController::Place& place : found.places) {
    const auto same = std::ranges::find(whole.places, place.key, &SpillController::Place::key);
    if (same != whole.places.end()) place.in_mean = same->capacity;
    sampled_rings[place.ring] += place.in_mean;
  }
  for (SpillController::Place& place : found.places) {
    place.in_mean *= whole_rings[place.ring] / sampled_rings[place.ring];
  }
  std::size_t size = 0;
  for (const ReportedPlaces::Pool& pool : found.pools) size += pool.rows.size();
  if (size <= kMostEndpointsAsPlaces) DivideIntoEndpoints(planner, fair, planned, found);
}

}  // namespace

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
                     sums.full * warmest,
                     sums.ramped < sums.full};
  weights.Add(rows, blend, fair.by_row);
  return fair;
}

std::vector<std::span<const Row>> ReportedPlaces::RowsByPlace() const {
  std::vector<std::span<const Row>> rows;
  for (const Pool& pool : pools) {
    const std::size_t size = by_endpoint ? 1 : pool.rows.size();
    for (std::size_t i = 0; i < pool.rows.size(); i += size) rows.emplace_back(&pool.rows[i], size);
  }
  return rows;
}

ReportedPlaces FindReportedPlaces(const Planner& planner, const Client& client,
                                  const PendingPool& pool, Health served,
                                  const NearestLevels& levels, const FairShares& fair,
                                  std::span<const double> planned) {
  ReportedPlaces found = FindPlaces(planner, client, levels, fair, planned);
  if (const PendingPool* whole = pool.sampled_from) {
    const FairShares all = FairSharesOf(planner, whole->set, served, whole->weights);
    TakeAsSample(planner, fair, planned, FindPlaces(planner, client, levels, all, all.by_row),
                 found);
  }
  return found;
}

}  // namespace nearpick::internal
