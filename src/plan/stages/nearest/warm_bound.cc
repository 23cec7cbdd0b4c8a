#include "plan/stages/nearest/warm_bound.h"

#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>

namespace nearpick::internal {
namespace {

constexpr double kRoundingOfBounds = 1 + 1e-11;

// How near a division of one domain's traffic takes its endpoints to the bound, for any source.
class Strain {
 public:
  // By endpoint, in ascending order of the first: its part with no ramp, and in this division.
  explicit Strain(const std::vector<std::pair<double, double>>& parts)
      : below_(parts.size() + 1), above_(parts.size() + 1) {
    unramped_.reserve(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      unramped_.push_back(parts[i].first);
      below_[i + 1] = std::max(below_[i], parts[i].second);
    }
    for (std::size_t i = parts.size(); i-- > 0 && parts[i].first > 0;) {
      above_[i] = std::max(above_[i + 1], parts[i].second / parts[i].first);
    }
  }

  // The largest part of its bound that an endpoint gets from one unit of traffic, if the source
  // would send the domain `usual` with no ramp.
  double For(double usual, const WarmBound& bound) const {
    const auto light = std::ranges::partition_point(
                           unramped_, [&](double part) { return part * usual <= bound.even; }) -
                       unramped_.begin();
    return std::max(below_[light] / bound.even, usual > 0 ? above_[light] / usual : 0) / bound.cap;
  }

 private:
  std::vector<double> unramped_;
  std::vector<double> below_;  // The largest part before each position.
  std::vector<double> above_;  // The largest rise from it on.
};

// A source that spills past a domain has filled it, so it reaches each endpoint at one level only,
// and the bound can be checked a domain at a time.
class DomainCheck {
 public:
  DomainCheck(const Rows& rows, const std::vector<double>& capacity,
              const std::vector<double>& unramped)
      : rows_(rows),
        capacity_(capacity),
        unramped_(unramped),
        room_(SumOver(rows, capacity)),
        unramped_room_(std::max(SumOver(rows, unramped), 1e-300)) {
    for (const Row row : rows) {
      if (capacity[row] == 0) continue;
      const auto [before, now] = PartsAt(row);
      largest_ = std::max(largest_, now);
      steepest_ = before > 0 ? std::max(steepest_, now / before) : HUGE_VAL;
    }
  }

  // The least that a source must set aside, if the rest sends the domain `part` of itself.
  double MustSetAside(double part, double usual, const WarmBound& bound,
                      const std::vector<double>& spread) {
    if (part * largest_ <= bound.Over(0) || part * steepest_ <= bound.cap * usual) return 0;
    if (!ramped_) Sort(spread);
    const double over = part * ramped_->For(usual, bound);
    if (over <= kRoundingOfBounds) return 0;
    const double under = (spread.empty() ? usual : 1) * aside_->For(usual, bound);
    return (over - 1) / (over - std::min(under, 1.0));
  }

 private:
  std::pair<double, double> PartsAt(Row row) const {
    return {unramped_[row] / unramped_room_, capacity_[row] / room_};
  }

  void Sort(const std::vector<double>& spread) {
    Rows open;
    for (const Row row : rows_) {
      if (capacity_[row] > 0) open.push_back(row);
    }
    std::ranges::sort(open, {}, [&](Row row) { return unramped_[row]; });
    std::vector<std::pair<double, double>> parts;
    parts.reserve(open.size());
    for (const Row row : open) parts.push_back(PartsAt(row));
    ramped_.emplace(parts);
    for (std::size_t i = 0; i < open.size(); ++i) {
      parts[i].second = spread.empty() ? parts[i].first : spread[open[i]];
    }
    aside_.emplace(parts);
  }

  const Rows& rows_;
  const std::vector<double>& capacity_;
  const std::vector<double>& unramped_;
  double room_;
  double unramped_room_;
  double largest_ = 0;
  double steepest_ = 0;
  std::optional<Strain> ramped_;
  std::optional<Strain> aside_;
};

// Follows the capacities, but gives no endpoint over `most`. Empty if they are too few for that.
std::vector<double> SpreadUpTo(double most, std::vector<double> capacity) {
  std::vector<double> sorted = capacity;
  std::ranges::sort(sorted);
  std::vector<double> sums(sorted.size());
  std::partial_sum(sorted.begin(), sorted.end(), sums.begin());
  double left = 1;
  for (std::size_t i = sorted.size(); i-- > 0 && sorted[i] > 0; left -= most) {
    const double scale = left / sums[i];
    if (sorted[i] * scale > most * kRoundingOfBounds) continue;
    for (double& each : capacity) each = std::min(each * scale, most);
    return capacity;
  }
  return {};
}

class BoundedFiller {
 public:
  explicit BoundedFiller(const RampedDemand& demand)
      : demand_(demand), usual_(LoadOf(demand.unramped, demand.amounts)) {}

  // What one source sets aside changes the room that the others find, so this goes in rounds. Each
  // overshoots more than the last, which ends them. Returns whether all fits in `capacity`.
  bool Fill(std::vector<double> capacity, BoundedFill& fill) const {
    constexpr int kRoundsOfSourcesAlone = 4;
    constexpr int kRoundsOfSingleCuts = 6;
    constexpr int kLastRound = 13;
    const std::vector<double> given = capacity;
    fill.set_aside.assign(demand_.amounts.size(), 0);
    for (int round = 0;; ++round) {
      if (round == kLastRound) std::ranges::fill(fill.set_aside, 1);
      const std::vector<double> load = Pour(capacity, fill);
      const double margin = round == 0 ? 0 : std::min(1.0, std::ldexp(0.004, round));
      const bool has_raised = SetMoreAside(margin, fill);
      const bool has_cut = (!has_raised || round >= kRoundsOfSourcesAlone) &&
                           CutOverloaded(load, round >= kRoundsOfSingleCuts, capacity);
      if (round < kLastRound && (has_raised || has_cut)) continue;
      return std::ranges::equal(load, given,
                                [](double has, double may) { return has <= may * (1 + 1e-8); });
    }
  }

 private:
  const Rows* DomainOf(std::size_t level, std::size_t source) const {
    if (level == demand_.domains.size()) return demand_.anywhere;
    return demand_.domains[level].empty() ? nullptr : demand_.domains[level][source];
  }

  // Takes what the domain serves out of `left`, and returns it.
  double Take(const std::vector<LevelFill>& levels, std::size_t level, const Rows* domain,
              double& left) const {
    const double fraction =
        level == demand_.domains.size() ? 1 : levels[level].fractions.at(domain);
    const double taken = left * fraction;
    left *= 1 - fraction;
    return taken;
  }

  // By row.
  std::vector<double> LoadOf(const std::vector<LevelFill>& levels, std::vector<double> left) const {
    std::vector<double> load(levels[0].capacity.size());
    for (std::size_t level = 0; level < levels.size(); ++level) {
      HashMap<const Rows*, double> served;
      for (std::size_t source = 0; source < left.size(); ++source) {
        const Rows* domain = left[source] > 0 ? DomainOf(level, source) : nullptr;
        if (domain != nullptr) served[domain] += Take(levels, level, domain, left[source]);
      }
      const std::vector<double>& capacity = levels[level].capacity;
      for (const auto& [domain, amount] : served) {
        const double room = SumOver(*domain, capacity);
        if (room == 0) continue;
        for (const Row row : *domain) load[row] += amount * (capacity[row] / room);
      }
    }
    return load;
  }

  // Fills the levels with what is not set aside, and returns the whole load.
  std::vector<double> Pour(std::vector<double> capacity, BoundedFill& fill) const {
    std::vector<double> aside = demand_.amounts;
    std::vector<double> rest = demand_.amounts;
    for (std::size_t source = 0; source < aside.size(); ++source) {
      aside[source] *= fill.set_aside[source];
      rest[source] *= 1 - fill.set_aside[source];
    }
    std::vector<double> load = fill.spread;
    const double total = std::accumulate(aside.begin(), aside.end(), 0.0);
    for (double& each : load) each *= total;
    if (load.empty()) load = LoadOf(demand_.unramped, std::move(aside));
    for (std::size_t row = 0; row < load.size(); ++row) {
      const double spare = capacity[row] - load[row];
      capacity[row] = spare > kNegligible * capacity[row] ? spare : 0;
    }
    fill.levels = FillLevels(demand_.domains, std::move(capacity), rest);
    const std::vector<double> poured = LoadOf(fill.levels, std::move(rest));
    for (std::size_t row = 0; row < load.size(); ++row) load[row] += poured[row];
    return load;
  }

  // Returns whether any source was over the bound.
  bool SetMoreAside(double margin, BoundedFill& fill) const {
    const std::vector<double> before = fill.set_aside;
    std::vector<double> left(before.size(), 1);
    std::vector<double> usual_left = left;
    for (std::size_t level = 0; level < fill.levels.size(); ++level) {
      HashMap<const Rows*, DomainCheck> checks;
      for (std::size_t source = 0; source < left.size(); ++source) {
        const Rows* domain = left[source] > 0 ? DomainOf(level, source) : nullptr;
        if (domain == nullptr) continue;
        const double usual = Take(demand_.unramped, level, domain, usual_left[source]);
        const double part = Take(fill.levels, level, domain, left[source]);
        DomainCheck& check = checks
                                 .try_emplace(domain, *domain, fill.levels[level].capacity,
                                              demand_.unramped[level].capacity)
                                 .first->second;
        const double least = check.MustSetAside(part, usual, demand_.bound, fill.spread);
        if (least <= before[source] * kRoundingOfBounds) continue;
        fill.set_aside[source] = std::max(fill.set_aside[source], std::lerp(least, 1.0, margin));
      }
    }
    return fill.set_aside != before;
  }

  // Cuts the capacity of the endpoints that all the sources together take over the bound, or then
  // of `all`. Returns whether there were any.
  bool CutOverloaded(const std::vector<double>& load, bool all,
                     std::vector<double>& capacity) const {
    const auto bound = [&](std::size_t row) { return demand_.bound.Over(usual_[row]); };
    const auto is_over = [&](std::size_t row) {
      return capacity[row] > bound(row) && load[row] > bound(row) * kRoundingOfBounds;
    };
    bool any = false;
    for (std::size_t row = 0; row < load.size(); ++row) any |= is_over(row);
    if (!any) return false;
    double lacking = 1;
    double shed = 0;
    for (std::size_t row = 0; row < load.size(); ++row) {
      if (all || is_over(row)) capacity[row] = std::min(capacity[row], bound(row));
      lacking -= capacity[row];
      shed += std::max(usual_[row] - capacity[row], 0.0);
    }
    if (lacking <= 0 || shed == 0 || demand_.anywhere == nullptr) return true;
    // The ramping endpoints take back the same part of what they have shed.
    for (std::size_t row = 0; row < load.size(); ++row) {
      capacity[row] += std::max(usual_[row] - capacity[row], 0.0) * (lacking / shed);
    }
    return true;
  }

  const RampedDemand& demand_;
  std::vector<double> usual_;  // The load with no ramp.
};

}  // namespace

BoundedFill FillWithinBound(const RampedDemand& demand, const std::vector<double>& capacity) {
  const BoundedFiller filler(demand);
  BoundedFill near;
  if (filler.Fill(capacity, near) || demand.anywhere == nullptr) return near;
  BoundedFill far;
  far.spread = SpreadUpTo(demand.bound.Over(0), capacity);
  if (!far.spread.empty() && filler.Fill(capacity, far)) return far;
  return near;
}

}  // namespace nearpick::internal
