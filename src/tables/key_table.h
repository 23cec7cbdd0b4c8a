// A pool's hash table, of either kind.

#ifndef NEARPICK_SRC_TABLES_KEY_TABLE_H_
#define NEARPICK_SRC_TABLES_KEY_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>

#include "tables/maglev.h"
#include "tables/ring.h"

namespace nearpick::internal {

// Immutable.
class KeyTable {
 public:
  KeyTable() = default;  // Of a single member.
  explicit KeyTable(MaglevTable table) : table_(std::move(table)) {}
  explicit KeyTable(Ring table) : table_(std::move(table)) {}

  const MaglevTable* maglev() const { return std::get_if<MaglevTable>(&table_); }
  const Ring* ring() const { return std::get_if<Ring>(&table_); }

  // The index of a member.
  std::uint32_t At(std::uint64_t hash) const {
    return maglev() != nullptr ? maglev()->At(hash) : ring() != nullptr ? ring()->At(hash) : 0;
  }
  double share(std::size_t member) const {
    if (maglev() != nullptr) return maglev()->shares()[member];
    return ring() != nullptr ? ring()->shares()[member] : 1;
  }

 private:
  std::variant<std::monostate, MaglevTable, Ring> table_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_TABLES_KEY_TABLE_H_
