// The arithmetic of `nearest`: demand poured into capacity, one level after another.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_LEVEL_FILL_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_LEVEL_FILL_H_

#include <vector>

#include "base/hash_map.h"
#include "model/endpoint_set.h"

namespace nearpick::internal {

// Remainders of all traffic under this are zero.
inline constexpr double kNegligible = 1e-9;

// By level and then by source, the endpoints that are that near, or null. The domains of one level
// are disjoint. A level that is skipped has no entries.
using DomainTable = std::vector<std::vector<const Rows*>>;

struct LevelFill {
  std::vector<double> capacity;  // By row: what was left when the level's turn came.
  // By domain, where there was demand: the part of its unserved traffic that it takes.
  HashMap<const Rows*, double> fractions = {};
};

// Level by level, nearest first, each domain serves as much of its unserved demand as its remaining
// capacity allows: from its clients in proportion to what they still have to send, and on its
// endpoints in proportion to what they can still take. One more at the end has the capacity that is
// left for anywhere. O(levels * (endpoints + sources)).
std::vector<LevelFill> FillLevels(const DomainTable& domains, std::vector<double> capacity,
                                  std::vector<double> unserved);

double SumOver(const Rows& rows, const std::vector<double>& by_row);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_LEVEL_FILL_H_
