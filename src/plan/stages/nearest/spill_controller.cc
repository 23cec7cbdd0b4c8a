#include "plan/stages/nearest/spill_controller.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "plan/stages/nearest/robust_averages.h"

namespace nearpick::internal {
namespace {

constexpr double kWeightGain = SpillController::kKeepGain;
constexpr double kLeastWeightStep = 0.7;
constexpr double kSmoothing = 0.5;  // The time constant of a place's load.
// Bounds on an error. Coming home too fast overloads, and spilling too fast does not.
constexpr double kMostRoom = 0.7;
constexpr double kMostExcess = 1;
constexpr double kMostImbalance = 1;

// A new client that finds its ring overloaded is the likely cause, since it has only a guess to go
// by. For its first few reports it gives way faster than the others.
constexpr double kNewcomerGain = 0.8;
constexpr double kNewcomerTime = 4;

// An error that outlasts any lag shows that this client's moves have little effect, as when most of
// a place's load comes from others. The gain then grows, up to a bound on the speed.
constexpr double kPatience = 12;
constexpr double kHasteTime = 3;
constexpr double kMostHaste = 20;
constexpr double kMostAddedError = 0.15;  // Bounds the overshoot if the moves then do take effect.

constexpr double kLargeSwing = 0.1;
constexpr double kLongestSwing = 35;
constexpr double kMostDamping = 4;
constexpr double kDampingMemory = 300;

// With no margin at all, nothing would draw traffic home.
constexpr double kLeastOverload = 0.02;
// Each ring leaves this part of the margin to the nearer ones, so that their clients come first.
constexpr double kRightOfWay = 0.1;

// What no report can override, as multiples of a fair share.
constexpr double kLeastKept = 0.5;
constexpr double kLeastWeight = 0.02;
constexpr double kMostSpilledOn = 3;
constexpr double kMostInMean = 1.25;  // Times the cap.

// A place is not believed if it reports this much, and kWildFactor times what any other does. Nor
// is it if it goes on reporting 0 under traffic, while another is busy.
constexpr double kWildLoad = 20;
constexpr double kWildFactor = 10;
constexpr double kBusyLoad = 0.05;
constexpr double kLongestZero = 10;

constexpr double kProbeShare = 0.015;
constexpr double kMostProbed = 0.15;  // Of a place's fair share.
constexpr double kProbeDoublesAfter = 5;
constexpr double kMostProbeBoost = 4;

constexpr double kSilentAfter = 45;
constexpr double kForgottenAfter = 60;
constexpr double kLeastCoverage = 1.0 / 3;
constexpr double kDriftTime = 10;  // Of the moves that no report drives.
constexpr double kShortestHold = 15;
constexpr double kLongestHold = 90;
constexpr double kFadeOutTime = 20;
constexpr double kFadeInTime = 5;

// The part of `wanted` by which `seen` falls short of it, within bounds. Either may be 0. It is
// linear in `seen`, so noise does not move the load at which the errors cancel.
double Shortfall(double wanted, double seen, double most_down, double most_up) {
  return wanted == seen
             ? 0
             : std::clamp(wanted > 0 ? 1 - seen / wanted : -most_down, -most_down, most_up);
}

}  // namespace

// One call of Advance().
class SpillController::Step {
 public:
  Step(SpillController& state, std::span<const Place> places, const Options& options, double now)
      : state_(state),
        options_(options),
        margin_(std::clamp(options.max_overload, kLeastOverload, 1e9)),
        now_(now),
        elapsed_(state.time_ == kNever ? 0 : std::max(now - state.time_, 0.0)) {
    Recall(places);
  }

  Decision Run() {
    Listen();
    Doubt();
    Compare();
    for (Ring& ring : rings_) {
      FollowCapacity(ring);
      if (&ring != &rings_.back()) MoveKeep(ring);
      MoveWeights(ring);
    }
    Divide();
    GiveSilentPlacesTheirShare();
    Probe();
    return Conclude();
  }

 private:
  struct Member {
    const Place* place;
    PlaceState* state;
    double news = 0;     // The seconds that a new report stands for; 0 if there is none.
    double unheard = 0;  // How long others have been heard from, and it has not.
    bool is_heard = false;
    bool is_doubted = false;  // Then it does not count as heard.
    double load = 0;  // Bounded as in the mean. If it is not heard from, that of those around it.
    double share = 0;
    double probe = 0;
  };
  struct Ring {
    std::size_t number;
    std::span<Member> members;
    std::span<Member> domain;  // With those of the nearer rings.
    RingState* state = nullptr;
    double capacity = 0;
    double fair_keep = 0;
    double planned_keep = 0;
    std::optional<double> load = {};
  };

  template <typename Value>
  static double Sum(std::span<const Member> members, Value value) {
    double sum = 0;
    for (const Member& each : members) sum += value(each);
    return sum;
  }
  static double Capacity(std::span<const Member> members) {
    return Sum(members, [](const Member& each) { return each.place->capacity; });
  }
  static double Planned(std::span<const Member> members) {
    return Sum(members, [](const Member& each) { return each.place->planned; });
  }
  static double PlannedWeight(const Member& member, const Ring& ring) {
    const double planned = Planned(ring.members);
    return planned > 0 ? member.place->planned / planned * ring.capacity / member.place->capacity
                       : 1;
  }
  double Drift() const { return std::min(elapsed_ / kDriftTime, 1.0); }

  // Takes over the state of what is still there. What is new starts from the planned shares.
  void Recall(std::span<const Place> places) {
    auto old_places = std::exchange(state_.places_, {});
    auto old_rings = std::exchange(state_.rings_, {});
    members_.reserve(places.size());
    for (const Place& place : places) members_.push_back({&place, &state_.places_[place.key]});
    const std::span<Member> all = members_;
    for (std::size_t first = 0, end = 0; first < all.size(); first = end) {
      while (end < all.size() && places[end].ring == places[first].ring) ++end;
      Ring& ring = rings_.emplace_back(
          Ring{places[first].ring, all.subspan(first, end - first), all.first(end)});
      ring.capacity = Capacity(ring.members);
      ring.fair_keep = ring.capacity / Capacity(all.subspan(first));
      const double left = Planned(all.subspan(first));
      ring.planned_keep = left > 0 ? Planned(ring.members) / left : 1;
      const auto known = old_rings.find(ring.number);
      ring.state = &state_.rings_[ring.number];
      *ring.state =
          known != old_rings.end() ? known->second : RingState{ring.planned_keep, ring.capacity};
      for (Member& member : ring.members) {
        const auto old = old_places.find(member.place->key);
        *member.state = old != old_places.end() ? old->second
                                                : PlaceState{.weight = PlannedWeight(member, ring),
                                                             .known_since = now_};
      }
    }
    rings_.back().state->keep = 1;
  }

  void Listen() {
    double latest = state_.heard_at_;
    for (const Member& member : members_) latest = std::max(latest, member.place->heard_at);
    if (latest > state_.heard_at_ && state_.heard_at_ != kNever) {
      state_.usual_gap_ = std::max(0.9 * state_.usual_gap_, latest - state_.heard_at_);
    }
    state_.heard_at_ = latest;
    for (Member& member : members_) {
      const Place& place = *member.place;
      PlaceState& state = *member.state;
      if (place.heard_at > state.heard_at) {
        const double gap = place.heard_at - state.heard_at;
        member.news = state.heard_at == kNever ? 1 : std::min(gap, kLongestStep);
        // A wild value would otherwise linger long after it was put right.
        const double before = std::min(state.load, 4 * place.load + options_.spill_above);
        state.load = std::lerp(place.load, before, std::exp(-gap / kSmoothing));
        state.heard_at = place.heard_at;
      }
      member.unheard = latest - std::max(state.heard_at, state.known_since);
      member.is_heard = latest - state.heard_at < kForgottenAfter;
      member.load = state.load;
    }
  }

  void Doubt() {
    for (Member& member : members_) {
      if (!member.is_heard) continue;
      std::optional<double> others;
      for (const Member& other : members_) {
        if (&other == &member || !other.is_heard) continue;
        others = std::max(others.value_or(0), other.place->load);
      }
      const Place& place = *member.place;
      PlaceState& state = *member.state;
      if (place.load > 0 || others <= std::max(kBusyLoad, options_.spill_above)) {
        state.zero_for = 0;
      } else if (state.share >= place.capacity / 2) {
        state.zero_for += member.news;
      }
      member.is_doubted = state.zero_for > kLongestZero ||
                          (others && place.load > std::max(kWildLoad, kWildFactor * *others));
    }
    for (Member& member : members_) member.is_heard &= !member.is_doubted;
  }

  std::optional<double> MeanOfHeard(std::span<const Member> members) const {
    std::vector<Weighted> loads;
    for (const Member& each : members) {
      if (each.is_heard) loads.push_back({each.load, each.place->capacity});
    }
    if (loads.empty()) return std::nullopt;
    return BoundedMean(loads, kMostInMean * (1 + margin_));
  }

  // The ring whose domain a place is measured against when it is silent.
  const Ring& Around(const Ring& ring) const { return ring.domain.size() == 1 ? rings_[1] : ring; }

  void Compare() {
    const auto heard = std::ranges::count(members_, true, &Member::is_heard);
    const double coverage =
        Sum(members_, [](const Member& each) { return each.is_heard ? each.place->capacity : 0; });
    std::vector<Weighted> loads;
    for (Ring& ring : rings_) {
      const std::optional<double> around = MeanOfHeard(Around(ring).domain);
      ring.load = MeanOfHeard(ring.members);
      for (const Member& member : ring.members) {
        if (!member.is_heard && !around) continue;
        loads.push_back({member.is_heard ? member.load : *around, member.place->in_mean});
      }
    }
    if (heard >= 2 && coverage >= kLeastCoverage) {
      mean_ = BoundedMean(loads, kMostInMean * (1 + margin_));
    }
    const Ring& home = rings_.front();
    is_light_ = options_.spill_above > 0 && home.load && *home.load <= options_.spill_above;
  }

  double Limit(const Ring& ring) const {
    const double yielded = std::min(kRightOfWay * static_cast<double>(ring.number), 0.5);
    return std::max(options_.spill_above, mean_.value_or(0) * (1 + margin_ * (1 - yielded)));
  }

  // Endpoints that come, go or warm up change what a ring can take before any report says so.
  void FollowCapacity(Ring& ring) {
    const double growth = ring.capacity / std::exchange(ring.state->capacity, ring.capacity);
    if (&ring == &rings_.back()) return;
    ring.state->keep = KeepAfterGrowth(ring.state->keep, growth, ring.load, Limit(ring));
  }

  void MoveKeep(Ring& ring) {
    double& keep = ring.state->keep;
    const bool is_light =
        ring.load && options_.spill_above > 0 && *ring.load <= options_.spill_above;
    if (!ring.load || !(mean_ || is_light)) {
      const bool is_silent = ring.members[0].state->silence > 0;
      keep = std::lerp(keep, is_silent ? ring.fair_keep : ring.planned_keep, Drift());
      return;
    }
    if (std::ranges::none_of(ring.members, [](const Member& each) { return each.news > 0; }))
      return;
    const double last = std::exchange(ring.state->stepped_at, now_);
    const double seconds = last == kNever ? 1 : std::min(now_ - last, kLongestStep);
    const double error = Shortfall(Limit(ring), *ring.load, kMostExcess, kMostRoom);
    const double move =
        Hastened(error, seconds, *ring.state) * seconds * kKeepGain / state_.damping_;
    const double before = std::max(keep, kLeastKept * ring.fair_keep);
    // A client that keeps less than a fair share grows faster, which evens clients out.
    keep = before + std::expm1(move) * (move > 0 ? std::max(before, ring.fair_keep) : before);
    keep = std::clamp(keep, kLeastKept * ring.fair_keep, 1.0);
    if (keep == before) ring.state->persistence = 0;
    if (ring.state->experience < kNewcomerTime) {
      const double lesson = std::min(seconds, 1.0);
      ring.state->experience += lesson;
      const double safe = std::min(keep, (1 + margin_) * ring.fair_keep);
      keep = std::max(keep * std::exp(std::min(error, 0.0) * lesson * kNewcomerGain), safe);
    } else if (&ring == &rings_.front()) {
      NoteSwing(std::log(keep / before));
    }
  }

  double Hastened(double error, double seconds, RingState& ring) const {
    const double trend = std::lerp(error, ring.trend, std::exp(-seconds / kHasteTime));
    ring.persistence = trend * ring.trend > 0 ? ring.persistence + seconds : 0;
    ring.trend = trend;
    const double haste =
        std::clamp((ring.persistence - kPatience * state_.damping_) / kHasteTime, 0.0, kMostHaste);
    // The smaller of the two, so that neither noise nor an error that has gone is magnified.
    const double agreed = error * trend > 0 ? std::min(std::abs(error), std::abs(trend)) : 0;
    return error + std::copysign(std::min(haste * agreed, kMostAddedError), error);
  }

  // Nothing in a report says how late it is, but late reports make the loop swing to and fro. One
  // reversal may be a change of demand; a second soon after it halves the gain.
  void NoteSwing(double move) {
    Swings& swings = state_.swings_;
    if (move * swings.size < 0) {
      if (std::abs(swings.size) < kLargeSwing) swings.count = 0;
      swings.size = 0;
    }
    const bool was_large = std::abs(swings.size) >= kLargeSwing;
    swings.size += move;
    if (was_large || std::abs(swings.size) < kLargeSwing) return;
    if (now_ - std::exchange(swings.counted_at, now_) > kLongestSwing) swings.count = 0;
    if (++swings.count < 3) return;
    swings.count = 1;
    state_.damping_ = std::min(2 * state_.damping_, kMostDamping);
  }

  void MoveWeights(const Ring& ring) {
    // The load of the places that the traffic goes to now.
    std::vector<Weighted> loads;
    for (const Member& each : ring.members) {
      if (each.is_heard) loads.push_back({each.load, each.place->capacity * each.state->weight});
    }
    const double level = BoundedMean(loads, 2);
    const bool can_compare = mean_ || (is_light_ && &ring == &rings_.front());
    for (const Member& member : ring.members) {
      double& weight = member.state->weight;
      if (!can_compare || !member.is_heard) {
        weight = std::lerp(weight, can_compare ? 1 : PlannedWeight(member, ring), Drift());
      } else if (member.news > 0) {
        const double error = Shortfall(level, member.load, kMostImbalance, kMostImbalance);
        // By ratios alone, a weight near 0 would take a minute to matter again.
        const double move = std::expm1(error * member.news * kWeightGain / state_.damping_);
        weight = std::max(weight + move * std::max(weight, kLeastWeightStep), kLeastWeight);
      }
    }
    const double total = Sum(
        ring.members, [](const Member& each) { return each.place->capacity * each.state->weight; });
    for (const Member& member : ring.members) {
      double& weight = member.state->weight;
      weight = std::max(weight * ring.capacity / total, kLeastWeight);
    }
  }

  void Divide() {
    double left = 1;
    for (const Ring& ring : rings_) {
      const double taken = left * ring.state->keep;
      left -= taken;
      const double total = Sum(ring.members, [](const Member& each) {
        return each.place->capacity * each.state->weight;
      });
      for (Member& member : ring.members) {
        member.share = taken * member.place->capacity * member.state->weight / total;
      }
    }
    // A place that claims to be idle must not draw all that spills. What it is refused goes to the
    // rest of its domain by fair share.
    for (const Ring& ring : std::span(rings_).subspan(1)) {
      const double capacity = Capacity(ring.domain);
      double refused = 0;
      for (Member& member : ring.members) {
        const double most =
            std::max(kMostSpilledOn * member.place->capacity / capacity, member.place->planned);
        refused += std::max(member.share - most, 0.0);
        member.share = std::min(member.share, most);
      }
      for (Member& member : ring.domain)
        member.share += refused * member.place->capacity / capacity;
    }
  }

  // If every client gives a place its fair share, it is not overloaded, whatever the demand.
  void GiveSilentPlacesTheirShare() {
    for (const Ring& ring : rings_) {
      const std::span<Member> domain = Around(ring).domain;
      for (Member& member : ring.members) {
        const bool is_silent =
            !is_light_ && (member.is_doubted || (mean_ && member.unheard > kSilentAfter));
        double& silence = member.state->silence;
        silence = std::clamp(silence + (is_silent ? Drift() : -4 * Drift()), 0.0, 1.0);
      }
      const double total = Sum(domain, [](const Member& each) { return each.share; });
      const double capacity = Capacity(domain);
      for (Member& member : ring.members) {
        if (member.state->silence == 0) continue;
        member.share = std::lerp(member.share, total * member.place->capacity / capacity,
                                 member.state->silence);
      }
      const auto is_fixed = [](const Member& each) { return each.state->silence > 0; };
      const double fixed =
          Sum(domain, [&](const Member& each) { return is_fixed(each) ? each.share : 0; });
      const double rest = Sum(domain, [&](const Member& each) { return each.share; }) - fixed;
      if (fixed == 0 || rest <= 0) continue;
      for (Member& member : domain) {
        if (!is_fixed(member)) member.share *= std::max(total - fixed, 0.0) / rest;
      }
    }
    Normalize();
  }

  // A client hears only from the endpoints that it calls.
  void Probe() {
    if (is_light_) return;
    double added = 0;
    for (Member& member : members_) {
      double least = kProbeShare / static_cast<double>(members_.size() - 1);
      if (member.unheard < kForgottenAfter) {
        least *= std::clamp(1 + member.unheard / kProbeDoublesAfter, 1.0, kMostProbeBoost);
      }
      least = std::min(least, kMostProbed * member.place->capacity);
      member.probe = std::max(least - member.share, 0.0);
      added += member.probe;
    }
    for (Member& member : members_) member.share = member.share * (1 - added) + member.probe;
  }

  void Normalize() {
    const double total = Sum(members_, [](const Member& each) { return each.share; });
    for (Member& member : members_) member.share /= total;
  }

  Decision Conclude() {
    const double overdue = now_ - state_.heard_at_ - state_.Hold();
    double& presence = state_.presence_;
    presence = std::min(presence + elapsed_ / kFadeInTime,
                        std::clamp(1 - overdue / kFadeOutTime, 0.0, overdue > 0 ? presence : 1.0));
    state_.damping_ = 1 + (state_.damping_ - 1) * std::exp(-elapsed_ / kDampingMemory);
    state_.time_ = now_;

    Decision decision = {.places = {},
                         .mean = mean_,
                         .limit = Limit(rings_.front()),
                         .presence = presence,
                         .is_decided = mean_ || is_light_,
                         .stands_for = std::max(-overdue, 0.0) + 1};
    for (const Member& member : members_) {
      member.state->share = member.share;
      decision.places.push_back(
          {.share = std::lerp(member.place->planned, member.share, presence),
           .probe = member.probe * presence,
           .load = member.is_heard ? std::optional(member.load) : std::nullopt,
           .is_silent = member.state->silence > 0});
    }
    return decision;
  }

  SpillController& state_;
  const Options& options_;
  const double margin_;
  const double now_;
  const double elapsed_;
  std::vector<Member> members_;
  std::vector<Ring> rings_;  // Those that have a place.
  std::optional<double> mean_;
  bool is_light_ = false;  // The nearest ring is under spillAbove, so the others do not matter.
};

double KeepAfterGrowth(double keep, double growth, std::optional<double> load, double limit) {
  if (growth < 1 && load && *load < limit) growth = std::min(1.0, growth * limit / *load);
  return std::min(keep * growth, 1.0);
}

double SpillController::Hold() const {
  return std::clamp(3 * usual_gap_, kShortestHold, kLongestHold);
}

std::optional<SpillController::Decision> SpillController::Advance(std::span<const Place> places,
                                                                  const Options& options,
                                                                  double now) {
  if (now - heard_at_ >= Hold() + kFadeOutTime) *this = {};
  const auto is_fresh = [now](const Place& place) { return now - place.heard_at < kShortestHold; };
  if (places.size() < 2 || (heard_at_ == kNever && std::ranges::none_of(places, is_fresh))) {
    return std::nullopt;
  }
  return Step(*this, places, options, now).Run();
}

void SpillController::HoldBack(std::span<const Place> places, const Decision& wanted,
                               const Decision& applied) {
  const auto keep_in = [&](const Decision& decision, std::size_t ring) {
    double taken = 0;
    double left = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i].ring == ring) taken += decision.places[i].share;
      if (places[i].ring >= ring) left += decision.places[i].share;
    }
    return left > 0 ? taken / left : 1;
  };
  if (presence_ < 1) return;  // The decision is then partly the plan without reports.
  for (auto& [ring, state] : rings_) {
    const double allowed = keep_in(applied, ring);
    if (allowed < keep_in(wanted, ring)) state.keep = std::min(state.keep, allowed);
  }
}

}  // namespace nearpick::internal
