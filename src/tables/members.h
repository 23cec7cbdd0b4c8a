// What the hash tables and their warnings ask about a pool's members. Each is O(members).

#ifndef NEARPICK_SRC_TABLES_MEMBERS_H_
#define NEARPICK_SRC_TABLES_MEMBERS_H_

#include <algorithm>
#include <functional>
#include <span>

#include "base/hash.h"

namespace nearpick::internal {

inline bool HasEqualWeights(std::span<const HashMember> members) {
  return std::ranges::adjacent_find(members, std::not_equal_to(), &HashMember::weight) ==
         members.end();
}

// Under 1 only where a stage has given shares that are to be taken as they are.
inline double TotalShare(std::span<const HashMember> members) {
  double total = 0;
  for (const HashMember& member : members) total += member.share;
  return total;
}

// The lightest member's part of their sum.
inline double LeastPart(std::span<const HashMember> members) {
  return std::ranges::min(members, {}, &HashMember::share).share / TotalShare(members);
}

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_TABLES_MEMBERS_H_
