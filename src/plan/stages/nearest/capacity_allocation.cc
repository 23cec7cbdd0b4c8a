#include "plan/stages/nearest/capacity_allocation.h"

#include <algorithm>
#include <utility>

#include "plan/engine/weights.h"

namespace nearpick::internal {
namespace {

// No endpoint can be asked for more than everything, so a larger cap only risks overflow.
double LoadCap(double max_overload) { return std::min(1 + max_overload, 1e100); }

// The part of all the pool's traffic that each endpoint may take, by row.
std::vector<double> CapacityOf(const Planner& planner, const PoolNode& fair, double max_overload) {
  std::vector<double> capacity(planner.endpoint_set().size());
  AddLeafShares(planner, fair, LoadCap(max_overload), capacity);
  return capacity;
}

}  // namespace

CapacityAllocation::CapacityAllocation(Planner& planner, const PoolNode& fair,
                                       std::span<const Source> demand, const Options& options)
    : planner_(planner),
      places_(planner.endpoint_set(), options.levels),
      domains_(options.levels.size()),
      is_used_(options.levels.size()) {
  Rows scratch;
  served_ = fair.set.List(scratch);

  double total = 0;
  for (const Source& source : demand) total += source.amount;
  for (const Source& source : demand) {
    places_.List(*source.place);
    sources_.push_back(source.place);
    actual_.amounts.push_back(source.amount / total);
    const Domains located = places_.Locate(*source.place);
    for (std::size_t level = options.first_level; level < located.size(); ++level) {
      if (!located[level].empty()) is_used_[level] = true;
      domains_[level].push_back(Members(located[level]));
    }
  }
  const bool is_capped = planner.ramp().active() && WarmCap(planner.compiled().slow_start);
  Open(is_capped
           ? FillUnderRamp(fair, options)
           : FillLevels(domains_, CapacityOf(planner, fair, options.max_overload), actual_.amounts),
       actual_);
}

std::vector<LevelFill> CapacityAllocation::FillUnderRamp(const PoolNode& fair,
                                                         const Options& options) {
  std::vector<double> capacity = CapacityOf(planner_, fair, options.max_overload);
  const WeightSums sums = LeafWeights(planner_, fair.serves, fair.weights).Sum(served_);
  if (sums.ramped == sums.full) return FillLevels(domains_, std::move(capacity), actual_.amounts);

  const double warm_cap = WarmCap(planner_.compiled().slow_start).value_or(1);
  const double most = LoadCap(options.max_overload);
  std::vector<double> unramped(capacity.size());
  for (const Row row : served_) {
    if (!fair.serves.Has(planner_.health(row))) continue;
    const double share = BaseWeight(planner_, row, fair.weights) / sums.full;
    unramped[row] = most * share;
    // Others' ramps have already lifted a warm endpoint's fair share. The two caps do not multiply.
    capacity[row] =
        std::clamp(std::max(warm_cap, most) * share, capacity[row] / most, capacity[row]);
  }
  unramped_.amounts = actual_.amounts;
  unramped_levels_ = FillLevels(domains_, std::move(unramped), unramped_.amounts);
  warm_bound_ = {CapOnWarmest(warm_cap, sums), options.even_share};
  BoundedFill fill = FillWithinBound({domains_, options.reaches_anywhere ? &served_ : nullptr,
                                      unramped_.amounts, unramped_levels_, *warm_bound_},
                                     capacity);
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (fill.set_aside[i] > 0) set_aside_[sources_[i]] = fill.set_aside[i];
    actual_.amounts[i] *= 1 - fill.set_aside[i];
  }
  if (!fill.spread.empty()) {
    spread_ = planner_.Keep({.by_row = std::move(fill.spread), .ramped = true});
    spread_over_ = AboveZero(spread_->by_row);
  }
  return std::move(fill.levels);
}

const Rows* CapacityAllocation::AboveZero(const std::vector<double>& by_row) {
  Rows open;
  for (const Row row : served_) {
    if (by_row[row] > 0) open.push_back(row);
  }
  return planner_.sets().Keep(std::move(open));
}

void CapacityAllocation::Open(std::vector<LevelFill> levels, Outcome& outcome) {
  for (LevelFill& level : levels) {
    const Weights* capacity = planner_.Keep({.by_row = std::move(level.capacity), .ramped = true});
    outcome.rounds.push_back({capacity, AboveZero(capacity->by_row), std::move(level.fractions)});
  }
}

CapacityAllocation::Outcome& CapacityAllocation::Unramped() {
  if (unramped_.rounds.empty()) Open(std::move(unramped_levels_), unramped_);
  return unramped_;
}

double CapacityAllocation::SetAsideBy(const Client& client) {
  if (set_aside_.empty()) return 0;
  if (const Client* listed = places_.Listed(client)) {
    const auto found = set_aside_.find(listed);
    return found != set_aside_.end() ? found->second : 0;
  }
  double all = 0;
  double rest = 0;
  for (std::size_t i = 0; client.node.empty() && i < sources_.size(); ++i) {
    if (!places_.IsWithin(*sources_[i], client)) continue;
    all += unramped_.amounts[i];
    rest += actual_.amounts[i];
  }
  return all > 0 ? 1 - rest / all : 0;
}

const Rows* CapacityAllocation::Members(const std::vector<const Rows*>& keys) {
  if (keys.empty()) return nullptr;
  RowSet members(keys[0]);
  for (std::size_t i = 1; i < keys.size(); ++i) {
    members = planner_.sets().Intersect(members, keys[i]);
  }
  return members.terms().empty() ? nullptr : members.terms()[0].rows;
}

std::vector<std::optional<CapacityAllocation::Offer>> CapacityAllocation::MixFor(
    const Outcome& outcome, const Client& client, const Domains& own) {
  std::vector<std::pair<std::size_t, double>>
      within;  // Sources, with what they still have to send.
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    if (places_.IsWithin(*sources_[i], client)) within.emplace_back(i, outcome.amounts[i]);
  }
  std::vector<std::optional<Offer>> mix(own.size());
  for (std::size_t level = 0; level < own.size(); ++level) {
    const Round& round = outcome.rounds[level];
    if (!is_used_[level]) continue;
    // By each domain's first row, so that the sums round alike on every run.
    std::map<Row, std::pair<const Rows*, double>> wanted;
    double total = 0;
    for (auto& [source, unserved] : within) {
      total += unserved;
      const Rows* domain = domains_[level][source];
      if (domain == nullptr) continue;
      wanted.try_emplace(domain->front(), domain, 0).first->second.second += unserved;
      unserved *= 1 - round.fractions.at(domain);
    }
    if (own[level].empty() && !wanted.empty()) mix[level] = Mixed(round, wanted, total);
  }
  return mix;
}

CapacityAllocation::Offer CapacityAllocation::Mixed(
    const Round& round, const std::map<Row, std::pair<const Rows*, double>>& wanted,
    double unserved) {
  const std::vector<double>& capacity = round.capacity->by_row;
  Weights taken = {.by_row = std::vector<double>(capacity.size()), .ramped = true};
  Rows near;
  Rows open;
  double served = 0;
  for (const auto& [first, entry] : wanted) {
    const auto& [domain, amount] = entry;
    near.insert(near.end(), domain->begin(), domain->end());
    const double part = amount > 0 ? amount / unserved * round.fractions.at(domain) : 0;
    if (part == 0) continue;
    served += part;
    const double room = SumOver(*domain, capacity);
    for (const Row row : *domain) {
      taken.by_row[row] = part * (capacity[row] / room);
      if (taken.by_row[row] > 0) open.push_back(row);
    }
  }
  std::ranges::sort(near);
  std::ranges::sort(open);
  return {.is_mixed = true,
          .domain = RowSet(planner_.sets().Keep(std::move(near))),
          .open = RowSet(planner_.sets().Keep(std::move(open))),
          .capacity = planner_.Keep(std::move(taken)),
          .fraction = std::min(served, 1.0)};
}

std::vector<CapacityAllocation::Offer> CapacityAllocation::OffersTo(const Client& client,
                                                                    const RowSet& pool) {
  return OffersIn(actual_, client, pool);
}

std::vector<CapacityAllocation::Offer> CapacityAllocation::UnrampedOffersTo(const Client& client,
                                                                            const RowSet& pool) {
  return OffersIn(Unramped(), client, pool);
}

std::vector<CapacityAllocation::Offer> CapacityAllocation::OffersIn(Outcome& outcome,
                                                                    const Client& client,
                                                                    const RowSet& pool) {
  // A listed client goes by what the others know of its place, even where it knows better.
  const Client* listed = places_.Listed(client);
  const Domains own = places_.Locate(client);
  const Domains domains = listed != nullptr ? places_.Locate(*listed) : own;
  std::vector<Offer> offers(outcome.rounds.size());
  std::span<const std::optional<Offer>> mix;
  if (listed == nullptr && client.node.empty()) {
    const auto [known, is_new] = outcome.mixes.try_emplace(ClientSignature(client));
    if (is_new) known->second = MixFor(outcome, client, own);
    mix = known->second;
  }
  for (std::size_t level = 0; level < domains.size(); ++level) {
    const Round& round = outcome.rounds[level];
    Offer& offer = offers[level];
    if (level < mix.size() && mix[level]) {
      offer = *mix[level];
      offer.domain = planner_.sets().Intersect(pool, offer.domain);
      continue;
    }
    offer.is_skipped = !is_used_[level] || (domains[level].empty() && !own[level].empty());
    const Rows* domain = Members(offer.is_skipped ? own[level] : domains[level]);
    offer.domain = planner_.sets().Intersect(pool, domain);
    if (offer.is_skipped) continue;
    offer.open = planner_.sets().Intersect(RowSet(round.open), domain);
    offer.capacity = round.capacity;
    const auto known = round.fractions.find(domain);
    offer.fraction = offer.open.empty() ? 0 : known == round.fractions.end() ? 1 : known->second;
  }
  const Round& last = outcome.rounds.back();
  offers.back() = {.domain = pool,
                   .open = RowSet(last.open),
                   .capacity = last.capacity,
                   .fraction = last.open->empty() ? 0.0 : 1.0};
  return offers;
}

}  // namespace nearpick::internal
