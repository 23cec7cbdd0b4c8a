// The points of a consistent-hash ring, flattened to arcs.

#ifndef NEARPICK_SRC_TABLES_RING_LAYOUT_H_
#define NEARPICK_SRC_TABLES_RING_LAYOUT_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "base/hash.h"

namespace nearpick::internal {

// Immutable once made. About 14 bytes a point, or 26 with unequal weights.
struct RingLayout {
  static constexpr std::uint32_t kNoSite = ~std::uint32_t{0};

  struct Point {
    std::uint64_t place;
    std::uint32_t site;
  };
  // Points in ascending order, as two columns.
  struct Points {
    std::size_t size() const { return places.size(); }

    Buffer<std::uint64_t> places;
    Buffer<std::uint32_t> sites;
  };

  // A hash goes to the first point at or above it.
  static RingLayout Even(Points points, std::size_t sites);
  // It goes to the point ahead of it with the least distance over weight (Schindelhauer and
  // Schomaker, 2005).
  static RingLayout Weighted(Points points, std::span<const HashMember> sites);

  static Points Sorted(std::vector<Point> points);
  // Its own points, with their sites renumbered or left out, and `fresh` among them.
  Points Merged(std::span<const std::uint32_t> renumbered, const Points& fresh) const;
  // An even layout with `fresh` added, whose sites are numbered on from its own, up to `sites`. It
  // copies where Merged() and Even() compute, at a third of their cost.
  RingLayout Extended(const Points& fresh, std::size_t sites) const;

  bool is_even() const { return points.size() == 0; }
  std::size_t arc_count() const { return arcs.size() - 1; }
  std::uint64_t LengthOf(std::size_t arc) const {
    return arcs.places[arc] - arcs.places[(arc > 0 ? arc : arc_count()) - 1];
  }

  // Each arc ends at its place, inclusive. The first wraps round, so it is repeated at the top.
  Points arcs;
  Buffer<std::uint32_t> first_arcs;  // By the top bits of the hash.
  int shift = 0;
  // By site, modulo a lap. So one that has the whole ring has 0, as all the others then do.
  std::vector<std::uint64_t> lengths;
  Points points;  // Empty if it is even: the arcs are then the points.
  // Only a stable ring sets these two, for the next to be made from.
  std::vector<std::uint64_t> keys;  // Each site's, hashed.
  std::uint32_t points_each = 0;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_TABLES_RING_LAYOUT_H_
