// How hashed keys divide among tiers that spill.

#ifndef NEARPICK_SRC_SELECT_REQUEST_TIER_CELLS_H_
#define NEARPICK_SRC_SELECT_REQUEST_TIER_CELLS_H_

#include <array>
#include <cstdint>
#include <span>

#include "plan/engine/pool_node.h"

namespace nearpick::internal {

// A key's cell is its hash modulo 100. Each tier claims a cell for each percent that its own health
// earns it, as near as it can to a spot that is fixed by its rank: the two ends, the middle, then
// the quarters and so on. So a tier's cells do not depend on another's health until their claims
// meet, which no rule without a memory can always avoid. The tiers compete for the keys of the free
// cells by rendezvous hashing, each with what it still lacks of its share.
using TierCells = std::array<std::uint32_t, 100>;
inline constexpr std::uint32_t kFreeCell = ~std::uint32_t{0};

// Each cell's owner, as an index into the node's children, or kFreeCell. `parts` are the children's
// parts of the keys, which no claim exceeds.
TierCells ClaimCells(const PoolNode& node, std::span<const double> parts);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_REQUEST_TIER_CELLS_H_
