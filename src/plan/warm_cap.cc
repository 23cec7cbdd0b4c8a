#include "plan/warm_cap.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "plan/engine/even_shares.h"
#include "plan/engine/weights.h"

namespace nearpick::internal {
namespace {

// Makes a tree of Planner::Unramped() give the same shares under `planner`.
void Adopt(Planner& planner, PoolNode& node) {
  if (node.is_leaf()) node.weights = WeightsWithNoRamp(planner, node.weights);
  for (PoolNode& child : node.children) Adopt(planner, child);
}

}  // namespace

void HoldWarmCap(Planner& planner, double cap, PoolNode unramped, PoolNode& root) {
  std::vector<double> shares(planner.endpoint_set().size());
  std::vector<double> usual(shares.size());
  AddShares(planner, root, 1, shares);
  AddShares(planner.Unramped(), unramped, 1, usual);
  const EvenShares even(planner, root.kept);
  double way = 0;
  for (Row row = 0; row < shares.size(); ++row) {
    const double most = CapOnWarmest(cap, {.warmest = planner.ramp().warmth(row)}) *
                        std::max(usual[row], even.Of(row));
    way = std::max(way, WayBack(shares[row], usual[row], most));
  }
  if (way == 0) return;

  Adopt(planner, unramped);
  unramped.name = "all, as with no ramp";
  unramped.share = way;
  root.share = 1 - way;
  PoolNode both;
  both.name = root.name;
  both.set = root.set;
  both.kept = root.kept;
  both.stage = "slowStart";
  both.why = absl::StrCat("maxWarmOverload limits what the ramp moves, so ", Percent(way),
                          " goes as with no ramp");
  both.is_ordered = false;
  both.children.push_back(std::move(root));
  both.children.push_back(std::move(unramped));
  Settle(both);
  root = std::move(both);
}

}  // namespace nearpick::internal
