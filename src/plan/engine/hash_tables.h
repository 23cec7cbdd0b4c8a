// The hash tables of a Plan's leaves. They are part of planning, since they decide the shares.

#ifndef NEARPICK_SRC_PLAN_ENGINE_HASH_TABLES_H_
#define NEARPICK_SRC_PLAN_ENGINE_HASH_TABLES_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "base/hash_map.h"
#include "pickers/picker_spec.h"
#include "plan/engine/weights.h"
#include "tables/key_table.h"

namespace nearpick::internal {

// Immutable.
struct LeafTable {
  KeyTable keys;
  TableWarning warning;
};

// By a digest of all that decides a table, so that a replan builds only those that changed.
using KeyTables = HashMap<std::uint64_t, std::shared_ptr<const LeafTable>>;

// The table over `parts`, which it adds to `tables`. The picker must be a hashing one.
const LeafTable& TableFor(const Planner& planner, const PoolNode& leaf,
                          const std::vector<Part>& parts, const KeyTables& previous,
                          KeyTables& tables);

// What is kept of tables that nobody looks keys up in. Far smaller than they are.
struct KeyShares {
  HashMap<std::uint64_t, std::vector<double>> by_digest;  // Each part's share.
  TableWarning warning;
};

// PartsOf() the leaf with the shares of its table, which is built unless `known` has them.
std::vector<Part> HashedPartsOf(const Planner& planner, const PoolNode& leaf, KeyShares& known);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_ENGINE_HASH_TABLES_H_
