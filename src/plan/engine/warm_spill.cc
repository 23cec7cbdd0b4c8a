#include "plan/engine/warm_spill.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/hash_map.h"
#include "base/text.h"
#include "plan/engine/even_shares.h"
#include "plan/engine/weights.h"

namespace nearpick::internal {
namespace {

// What the walks of one Planner share.
struct WarmSpillMemo {
  LeafSums sums;
  HashMap<std::pair<const Rows*, const Weights*>, double> heaviest = {};
};

// The part of each of these endpoints' bounds that one unit of a tier's traffic uses up.
struct Use {
  RowSet set;
  double part;
};

class WarmSpill {
 public:
  WarmSpill(Planner& planner, const PoolNode& root)
      : planner_(planner),
        memo_(planner.Shared<WarmSpillMemo>(nullptr, "warm spill",
                                            [&] { return WarmSpillMemo{LeafSums(planner)}; })),
        cap_(WarmCap(planner.compiled().slow_start)),
        even_(planner, root.kept) {}

  // `traffic` is the node's part of all, and `unramped` what that would be with no spill.
  void Visit(PoolNode& node, double traffic, double unramped) {
    std::vector<double> before;
    before.reserve(node.children.size());
    for (const PoolNode& child : node.children) before.push_back(child.share);
    if (node.spills_warming && node.grade < BestHealth::kPanic) {
      Spill(node, before, traffic, unramped);
    }
    for (std::size_t i = 0; i < before.size(); ++i) {
      Visit(node.children[i], traffic * node.children[i].share, unramped * before[i]);
    }
  }

 private:
  void Spill(PoolNode& node, const std::vector<double>& before, double traffic, double unramped) {
    std::vector<PoolNode>& tiers = node.children;
    const auto takes_part = [&](const PoolNode& t) { return t.grade == node.grade && !t.panic; };
    std::vector<double> warmth(tiers.size());
    std::vector<double> warmest_after(tiers.size() + 1);
    for (std::size_t i = tiers.size(); i-- > 0;) {
      if (takes_part(tiers[i])) {
        warmth[i] = std::min(tiers[i].warmth,
                             planner_.Warmest(tiers[i].kept, static_cast<Health>(node.grade)));
      }
      warmest_after[i] = std::max(warmest_after[i + 1], warmth[i]);
    }
    double spilled = 0;
    double coldest = 1;  // Of the tiers that have spilled.
    for (std::size_t i = 0; i < tiers.size(); ++i) {
      if (!takes_part(tiers[i])) continue;
      const bool passes_on = warmest_after[i + 1] > warmth[i];
      const double offered = before[i] + spilled;
      if (offered == 0 || (!passes_on && warmth[i] <= coldest)) continue;
      double share = passes_on ? offered * warmth[i] : offered;
      if (share > before[i] && cap_ && traffic > 0) {
        share = std::clamp(Room(tiers[i], unramped * before[i]) / traffic, before[i], share);
      }
      if (share < before[i]) coldest = std::min(coldest, warmth[i]);
      spilled = offered - share;
      tiers[i].share = share;
    }
    double lost = 0;
    for (std::size_t i = 0; i < tiers.size(); ++i)
      lost += std::max(before[i] - tiers[i].share, 0.0);
    if (lost == 0) return;
    // What no later tier has room for goes back to where it came from.
    std::vector<std::string> warming;
    std::vector<std::string> takers;
    for (std::size_t i = 0; i < tiers.size(); ++i) {
      PoolNode& tier = tiers[i];
      if (tier.share == before[i]) continue;
      if (tier.share < before[i]) {
        tier.share += (before[i] - tier.share) * (spilled / lost);
        warming.push_back(tier.name);
      }
      tier.standby = tier.share == 0;
      takers.push_back(absl::StrCat(tier.name, " takes ", Percent(tier.share)));
    }
    absl::StrAppend(&node.why, "; but ", Shortened(absl::StrJoin(warming, " and ")),
                    warming.size() == 1 ? " is" : " are", " warming up, so ",
                    Shortened(absl::StrJoin(takers, " and ")),
                    spilled > 0 ? ", which is all that maxWarmOverload allows" : "");
  }

  // The most of all traffic that a tier can take with none of its endpoints over the cap.
  double Room(const PoolNode& tier, double unramped) {
    std::vector<Use> uses;
    ForEachActiveLeaf(tier, 1, [&](const PoolNode& leaf, double share) {
      const WeightSums sums = memo_.sums.Whole(leaf);
      const Blend blend = LeafWeights(planner_, leaf.serves, leaf.weights).BlendFor(sums);
      // All three are for one unit of weight. An even share is by number or by weight, whichever is
      // less. Weights that have the ramp in them may have used up the cap already.
      const double busiest = share * (blend.full + blend.ramped * sums.warmest);
      const double even = std::min(even_.by_number() / Heaviest(leaf),
                                   leaf.weights == nullptr ? even_.per_weight() : HUGE_VAL);
      const double usual = unramped * share / sums.full /
                           (leaf.weights != nullptr && leaf.weights->ramped ? cap_.value_or(1) : 1);
      uses.push_back({leaf.set, busiest / (cap_.value_or(1) * std::max(even, usual))});
    });
    const double use = MostOfAnyEndpoint(uses);
    return use > 0 ? 1 / use : HUGE_VAL;
  }

  // One endpoint can be in several leaves. A few leaves are cut into the sets of endpoints that are
  // in the same ones, which costs a client next to nothing, as clients share their lists.
  double MostOfAnyEndpoint(const std::vector<Use>& uses) {
    constexpr std::size_t kFewLeaves = 12;
    if (uses.size() > kFewLeaves) return MostOfAnyRow(uses);
    SetStore& sets = planner_.sets();
    std::vector<Use> cells;
    double most = 0;
    for (const Use& leaf : uses) {
      RowSet rest = leaf.set;
      for (std::size_t i = cells.size(); i-- > 0;) {
        const Use common = {sets.Intersect(cells[i].set, leaf.set), cells[i].part + leaf.part};
        if (common.set.empty()) continue;
        most = std::max(most, common.part);
        rest -= common.set;
        cells[i].set -= common.set;
        if (cells[i].set.empty()) {
          cells[i] = common;
        } else {
          cells.push_back(common);
        }
      }
      most = std::max(most, leaf.part);
      if (!rest.empty()) cells.push_back({std::move(rest), leaf.part});
    }
    return most;
  }

  // The same in O(endpoints), where there would be too many pairs of sets.
  double MostOfAnyRow(const std::vector<Use>& uses) const {
    std::vector<double> by_row(planner_.endpoint_set().size());
    double most = 0;
    for (const auto& [set, part] : uses) {
      Rows scratch;
      for (const Row row : set.List(scratch)) most = std::max(most, by_row[row] += part);
    }
    return most;
  }

  // At least the largest weight in a leaf.
  double Heaviest(const PoolNode& leaf) {
    double heaviest = 0;
    for (const RowSet::Term& term : leaf.set.terms()) {
      if (term.sign < 0) continue;
      const auto [known, is_new] = memo_.heaviest.try_emplace({term.rows, leaf.weights}, 0);
      if (is_new) {
        for (const Row row : *term.rows) {
          known->second = std::max(known->second, BaseWeight(planner_, row, leaf.weights));
        }
      }
      heaviest = std::max(heaviest, known->second);
    }
    return heaviest;
  }

  Planner& planner_;
  WarmSpillMemo& memo_;
  std::optional<double> cap_;
  EvenShares even_;
};

}  // namespace

void SpillFromWarming(Planner& planner, PoolNode& root) {
  WarmSpill(planner, root).Visit(root, 1, 1);
}

}  // namespace nearpick::internal
