#include "select/request/tier_cells.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace nearpick::internal {
namespace {

constexpr int kCells = std::tuple_size_v<TierCells>;

int WholeCells(double part) { return static_cast<int>(part * kCells + 1e-6); }

// A boundary between cells: 0, 100, and then van der Corput's sequence.
int SpotOfRank(std::uint32_t rank) {
  if (rank < 2) return static_cast<int>(rank) * kCells;
  double spot = 0;
  double step = kCells / 2.0;
  for (std::uint32_t bits = rank - 1; bits != 0; bits /= 2, step /= 2) spot += bits % 2 * step;
  return static_cast<int>(spot);
}

void ClaimAround(int spot, int wanted, std::uint32_t owner, TierCells& cells) {
  for (int distance = 0; distance < kCells && wanted > 0; ++distance) {
    for (const int cell : {spot + distance, spot - distance - 1}) {
      if (wanted == 0 || cell < 0 || cell >= kCells || cells[cell] != kFreeCell) continue;
      cells[cell] = owner;
      --wanted;
    }
  }
}

}  // namespace

TierCells ClaimCells(const PoolNode& node, std::span<const double> parts) {
  const std::vector<PoolNode>& tiers = node.children;
  TierCells cells;
  cells.fill(kFreeCell);
  if (node.keys == KeyDivision::kInOrder) {
    int first = 0;
    for (std::uint32_t i = 0; i < tiers.size(); ++i) {
      const int length = std::min(WholeCells(tiers[i].share), kCells - first);
      std::fill_n(cells.begin() + first, std::min(length, WholeCells(parts[i])), i);
      first += length;
    }
    return cells;
  }
  std::vector<std::uint32_t> order(tiers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return tiers[i].rank; });
  for (const std::uint32_t i : order) {
    ClaimAround(SpotOfRank(tiers[i].rank), std::min<int>(tiers[i].score, WholeCells(parts[i])), i,
                cells);
  }
  return cells;
}

}  // namespace nearpick::internal
