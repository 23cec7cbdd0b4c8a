#include "plan/engine/weights.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "plan/engine/blocks.h"

namespace nearpick::internal {

WeightSums LeafWeights::Sum(const Rows& rows) const {
  const Tally* tally = planner_.Counted(rows);
  if (tally != nullptr && weights_ == nullptr && !planner_.ramp().active()) {
    const auto total = static_cast<double>(SumOver(serves_, BaseWeightSums(planner_, *tally)));
    return {total, total, 1};
  }
  double full = 0;
  if (!planner_.ramp().active()) {
    ForEachServed(rows, [&full](Row, double weight, double) { full += weight; });
    return {full, full, 1};
  }
  double ramped = 0;
  double warmest = 0;
  std::int64_t at_warmest = 0;
  ForEachServed(rows, [&](Row, double weight, double warmth) {
    full += weight;
    ramped += weight * warmth;
    if (warmth < warmest || weight == 0) return;
    if (warmth > warmest) [[unlikely]] {
      warmest = warmth;
      at_warmest = 0;
    }
    ++at_warmest;
  });
  return {full, ramped, warmest, at_warmest};
}

Blend LeafWeights::BlendFor(const WeightSums& sums) const {
  // With a floor of 0, endpoints that are all brand new must still serve.
  if (sums.ramped <= 0) return {.full = 1 / sums.full};
  const std::optional<double> warm_cap = WarmCap(planner_.compiled().slow_start);
  if (!warm_cap || !planner_.ramp().active()) return {.ramped = 1 / sums.ramped};
  const double cap = CapOnWarmest(*warm_cap, sums);
  const double excess = sums.warmest * sums.full - cap * sums.ramped;
  if (excess <= 0) return {.ramped = 1 / sums.ramped};
  // Every ramping endpoint goes the same part of the way to its full weight. Scaling them up
  // instead could lift a nearly warm one over the cap.
  const double lift = excess / (excess + (cap - 1) * sums.full);
  const double total = lift * sums.full + (1 - lift) * sums.ramped;
  return {.full = lift / total, .ramped = (1 - lift) / total};
}

void LeafWeights::Add(const Rows& rows, Blend blend, std::span<double> shares) const {
  if (!planner_.ramp().active()) {
    const double factor = blend.full + blend.ramped;
    const Health* const health = planner_.cluster().health->data();
    WithBaseWeights(planner_, weights_, [=, &rows, serves = serves_](auto weight) {
      const auto add = [=](std::size_t row) { shares[row] += weight(row) * factor; };
      const auto add_block = [=](std::size_t first) {
        if (!serves.Has(Health::kHealthy) || !IsHealthyBlock(health + first)) return false;
        for (std::size_t i = 0; i < kBlock; ++i) add(first + i);
        return true;
      };
      ForEachBlockOrRow(rows, add_block, [=](Row row) {
        if (serves.Has(health[row])) add(row);
      });
    });
    return;
  }
  ForEachServed(rows, [blend, shares](Row row, double weight, double warmth) {
    shares[row] += weight * (blend.full + blend.ramped * warmth);
  });
}

std::vector<Part> LeafWeights::Parts(const Rows& rows) const {
  std::vector<Part> parts;
  parts.reserve(rows.size());
  ForEachPart(rows, [&](Part part) { parts.push_back(part); });
  return parts;
}

WeightSums LeafSums::Of(const PoolNode& leaf, const Rows* rows) {
  const auto [known, is_new] = sums_.try_emplace({rows, leaf.serves.bits(), leaf.weights});
  if (is_new) known->second = LeafWeights(planner_, leaf.serves, leaf.weights).Sum(*rows);
  return known->second;
}

WeightSums LeafSums::Linear(const PoolNode& leaf, const RowSet& set) {
  // A difference this much smaller than its terms is rounding.
  constexpr double kRoundingOfSums = 1e-12;
  WeightSums total;
  double gross = 0;
  for (const RowSet::Term& term : set.terms()) {
    const WeightSums part = Of(leaf, term.rows);
    total.full += term.sign * part.full;
    total.ramped += term.sign * part.ramped;
    gross += part.ramped;
  }
  if (total.ramped < kRoundingOfSums * gross) total.ramped = 0;
  return total;
}

WeightSums LeafSums::Whole(const PoolNode& leaf) {
  WeightSums total = Linear(leaf, leaf.set);
  total.warmest = 1;
  if (!planner_.ramp().active()) return total;
  // The warmest of the lists is the answer, unless all that are that warm are taken away.
  total.warmest = 0;
  for (const RowSet::Term& term : leaf.set.terms()) {
    const WeightSums part = Of(leaf, term.rows);
    if (part.warmest < total.warmest) continue;
    if (part.warmest > total.warmest) total.at_warmest = 0;
    total.at_warmest += term.sign * part.at_warmest;
    total.warmest = part.warmest;
  }
  if (total.at_warmest > 0) return total;
  const auto [known, is_new] =
      listed_.try_emplace({leaf.set.Signature(), leaf.serves.bits(), leaf.weights});
  if (is_new) {
    Rows scratch;
    known->second = LeafWeights(planner_, leaf.serves, leaf.weights).Sum(leaf.set.List(scratch));
  }
  return known->second;
}

std::vector<Part> PartsOf(const Planner& planner, const PoolNode& leaf) {
  Rows scratch;
  return LeafWeights(planner, leaf.serves, leaf.weights).Parts(leaf.set.List(scratch));
}

void AddLeafShares(const Planner& planner, const PoolNode& leaf, double share,
                   std::span<double> shares) {
  Rows scratch;
  const Rows& rows = leaf.set.List(scratch);
  const LeafWeights weights(planner, leaf.serves, leaf.weights);
  const Blend blend = weights.BlendFor(weights.Sum(rows));
  weights.Add(rows, {share * blend.full, share * blend.ramped}, shares);
}

void AddShares(const Planner& planner, const PoolNode& node, double share,
               std::span<double> shares) {
  ForEachActiveLeaf(node, share, [&](const PoolNode& leaf, double part) {
    AddLeafShares(planner, leaf, part, shares);
  });
}

const Weights* WeightsWithNoRamp(Planner& planner, const Weights* own) {
  if (own != nullptr && own->ramped) return own;
  return planner.Shared<const Weights*>(nullptr, absl::StrCat("no ramp ", absl::Hex(own)), [&] {
    Weights weights = {.by_row = std::vector<double>(planner.endpoint_set().size()),
                       .ramped = true};
    for (Row row = 0; row < weights.by_row.size(); ++row) {
      weights.by_row[row] = BaseWeight(planner, row, own);
    }
    return planner.Keep(std::move(weights));
  });
}

}  // namespace nearpick::internal
