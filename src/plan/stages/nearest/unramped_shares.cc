#include "plan/stages/nearest/unramped_shares.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace nearpick::internal {
namespace {

using Place = SpillController::Place;

// Calls visit(first, end) with the range of each ring's places, nearest first.
template <typename Visit>
void ForEachRing(UnrampedShares::Places places, Visit visit) {
  for (std::size_t first = 0, end = 0; first < places.size(); first = end) {
    while (end < places.size() && places[end].ring == places[first].ring) ++end;
    visit(first, end);
  }
}

double Total(UnrampedShares::Places places, double Place::*field) {
  double total = 0;
  for (const Place& place : places) total += place.*field;
  return total;
}

std::optional<double> MeanLoad(UnrampedShares::Places places) {
  double load = 0;
  double heard = 0;
  for (const Place& place : places) {
    if (place.heard_at == SpillController::kNever) continue;
    load += place.load * place.capacity;
    heard += place.capacity;
  }
  return heard > 0 ? std::optional(load / heard) : std::nullopt;
}

// Moves `shares` towards `decided` until at most `slack` of the traffic lies between them.
void Approach(std::span<const double> decided, double slack, std::vector<double>& shares) {
  double apart = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) apart += std::max(decided[i] - shares[i], 0.0);
  if (apart <= slack) return;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares[i] = std::lerp(decided[i], shares[i], slack / apart);
  }
}

// A place that is more overloaded than the ramp can have made it would shed with no ramp too. It
// gives up what it has lost beyond its own ramp, or the cap would keep a rise in demand on it until
// the ramp ended. In `seconds` it sheds no more than the controller could, since the ramp's own
// decision may be far from these shares for other reasons than the overload.
void Relieve(UnrampedShares::Places places, const UnrampedShares::Ramped& ramped, double limit,
             double seconds, std::vector<double>& shares) {
  const double least_kept = std::exp(-SpillController::kKeepGain * seconds);
  const auto gain = [&](std::size_t i) { return std::max(ramped.shares[i] - shares[i], 0.0); };
  double gained = 0;
  for (std::size_t i = 0; i < shares.size(); ++i) gained += gain(i);
  if (gained == 0) return;
  double shed = 0;
  ForEachRing(places, [&](std::size_t first, std::size_t end) {
    // At worst, all that the ramping endpoints shed has come to this ring.
    const double capacity = Total(places.subspan(first, end - first), &Place::capacity);
    const double rise = std::min(1 + ramped.missing / capacity, ramped.cap);
    const double explained = std::max(ramped.usual_limit * rise, limit);
    for (std::size_t i = first; i < end; ++i) {
      if (places[i].load <= explained || ramped.shares[i] >= shares[i] * ramped.warmth[i]) continue;
      const double kept = std::max(ramped.shares[i] / ramped.warmth[i], shares[i] * least_kept);
      shed += shares[i] - kept;
      shares[i] = kept;
    }
  });
  for (std::size_t i = 0; i < shares.size(); ++i) shares[i] += shed * (gain(i) / gained);
}

// A ring that has room even during the ramp would draw traffic home with no ramp too. Otherwise the
// spill of a surge that has ended would last as long as one rollout followed another.
void Recover(UnrampedShares::Places places, const UnrampedShares::Ramped& ramped, double seconds,
             std::vector<double>& shares) {
  if (!std::isfinite(ramped.usual_limit)) return;
  // The controller's mean is bounded, and so is far too low beside a ring that is nearly idle.
  const double usual_limit = std::max(ramped.usual_limit, MeanLoad(places).value_or(0));
  ForEachRing(places, [&](std::size_t first, std::size_t end) {
    const UnrampedShares::Places ring = places.subspan(first, end - first);
    const double capacity = Total(ring, &Place::capacity);
    double kept = 0;
    double wanted = 0;
    double limit = 0;
    for (std::size_t i = first; i < end; ++i) {
      kept += shares[i];
      wanted += ramped.shares[i];
      limit += usual_limit * ramped.warmth[i] * places[i].capacity / capacity;
    }
    const std::span<double> farther = std::span(shares).subspan(end);
    const double spilled = std::accumulate(farther.begin(), farther.end(), 0.0);
    const double load = MeanLoad(ring).value_or(limit);
    if (load >= limit || wanted <= kept || spilled == 0) return;
    const double step = SpillController::kKeepGain * seconds * (1 - load / limit);
    const double gain = std::min({step * std::max(kept, capacity), wanted - kept, spilled});
    for (std::size_t i = first; i < end; ++i) shares[i] += gain * places[i].capacity / capacity;
    for (double& share : farther) share *= 1 - gain / spilled;
  });
}

}  // namespace

void UnrampedShares::Follow(Places places, const SpillController::Decision& decision, double now) {
  std::vector<double> shares;
  shares.reserve(places.size());
  for (const SpillController::Verdict& verdict : decision.places) shares.push_back(verdict.share);
  *this = {};
  time_ = now;
  Learn(places, shares);
}

void UnrampedShares::Advance(Places places, const SpillController::Decision& decision,
                             const Ramped& ramped, double now) {
  if (ramped.displaced >= displaced_ || now >= displaced_until_) {
    displaced_ = ramped.displaced;
    displaced_until_ = ramped.ends_by;
  }
  limit_ = decision.limit;
  presence_ = decision.presence;
  std::vector<double> shares = Learned(places);
  // Otherwise the decision is partly the plan without reports, which Of() blends in.
  if (presence_ == 1) {
    const double seconds = std::clamp(now - time_, 0.0, SpillController::kLongestStep);
    Relieve(places, ramped, limit_, seconds, shares);
    Recover(places, ramped, seconds, shares);
    Approach(ramped.shares, displaced_, shares);
  }
  time_ = now;
  Learn(places, shares);
}

std::vector<double> UnrampedShares::Of(Places places) const {
  std::vector<double> shares = Learned(places);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    shares[i] = std::lerp(places[i].planned, shares[i], presence_);
  }
  return shares;
}

// What is new starts from the planned shares.
std::vector<double> UnrampedShares::Learned(Places places) const {
  std::vector<double> shares(places.size());
  double left = 1;
  ForEachRing(places, [&](std::size_t first, std::size_t end) {
    const Places ring = places.subspan(first, end - first);
    const double capacity = Total(ring, &Place::capacity);
    const double planned = Total(ring, &Place::planned);
    const double from_here = Total(places.subspan(first), &Place::planned);
    double keep = from_here > 0 ? planned / from_here : 1;
    if (const auto known = rings_.find(ring[0].ring);
        known != rings_.end() && end < places.size()) {
      keep = KeepAfterGrowth(known->second.keep, capacity / known->second.capacity, MeanLoad(ring),
                             limit_);
    }
    double total = 0;
    for (std::size_t i = first; i < end; ++i) {
      const auto known = weights_.find(places[i].key);
      total += shares[i] = known != weights_.end() ? known->second * places[i].capacity
                           : planned > 0           ? places[i].planned / planned * capacity
                                                   : places[i].capacity;
    }
    for (std::size_t i = first; i < end; ++i) {
      shares[i] = left * keep * (total > 0 ? shares[i] / total : places[i].capacity / capacity);
    }
    left *= 1 - keep;
  });
  return shares;
}

void UnrampedShares::Learn(Places places, std::span<const double> shares) {
  rings_.clear();
  weights_.clear();
  double left = 1;
  ForEachRing(places, [&](std::size_t first, std::size_t end) {
    const double capacity = Total(places.subspan(first, end - first), &Place::capacity);
    double taken = 0;
    for (std::size_t i = first; i < end; ++i) taken += shares[i];
    rings_[places[first].ring] = {left > taken ? taken / left : 1, capacity};
    left -= taken;
    for (std::size_t i = first; i < end; ++i) {
      weights_[places[i].key] = taken > 0 ? shares[i] / taken * capacity / places[i].capacity : 1;
    }
  });
}

}  // namespace nearpick::internal
