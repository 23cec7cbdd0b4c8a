#include "tables/ring_layout.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/random.h"

namespace nearpick::internal {
namespace {

using Point = RingLayout::Point;
using Points = RingLayout::Points;

constexpr std::uint64_t kTop = ~std::uint64_t{0};
constexpr Wide kLap = Wide{1} << 64;

// It leaves room for one more.
Points Unset(std::size_t count) {
  Points points;
  points.places.reserve(count + 1);
  points.sites.reserve(count + 1);
  points.places.resize(count);
  points.sites.resize(count);
  return points;
}

Points Columns(std::span<const Point> points) {
  Points columns = Unset(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    columns.places[i] = points[i].place;
    columns.sites[i] = points[i].site;
  }
  return columns;
}

// Sweeps the ring downwards, where each point's distance over weight is a rising line, and keeps
// their lower envelope on a stack. The first lap only fills the stack. All in integers, so that
// every machine draws the same arcs.
Points WeightedArcs(const Points& points, std::span<const HashMember> sites) {
  struct Line {
    Wide start;
    Wide until;  // When the line under it on the stack becomes strictly lower.
    std::uint32_t site;
  };
  std::vector<Line> stack;
  std::vector<Point> arcs;
  const auto begin_arc = [&](Wide at) {
    if (at < kLap) return;
    const Point arc = {kTop - static_cast<std::uint64_t>(at), stack.back().site};
    if (!arcs.empty() && arcs.back().place == arc.place) arcs.pop_back();
    if (arcs.empty() || arcs.back().site != arc.site) arcs.push_back(arc);
  };
  const auto sweep_to = [&](Wide at) {
    while (!stack.empty() && stack.back().until <= at) {
      const Wide crossing = stack.back().until;
      stack.pop_back();
      begin_arc(crossing);
    }
  };
  const auto push = [&](Wide start, std::uint32_t site) {
    const std::uint32_t weight = sites[site].weight;
    Wide until = ~Wide{0};
    for (; !stack.empty(); stack.pop_back(), until = ~Wide{0}) {
      const Line& under = stack.back();
      if (sites[under.site].weight <= weight) continue;
      until = start + (start - under.start) * weight / (sites[under.site].weight - weight) + 1;
      if (until < under.until) break;
    }
    stack.push_back({start, until, site});
    begin_arc(start);
  };
  // A point of the heaviest site empties the stack, so the first lap starts at the last of those.
  const std::uint32_t most = std::ranges::max(sites, {}, &HashMember::weight).weight;
  std::size_t lowest = 0;
  while (sites[points.sites[lowest]].weight != most) ++lowest;
  arcs.reserve(points.size());
  for (const Wide lap : {Wide{0}, kLap}) {
    for (std::size_t point = lap == 0 ? lowest + 1 : points.size(); point-- > 0;) {
      const Wide start = lap + (kTop - points.places[point]);
      sweep_to(start);
      push(start, points.sites[point]);
    }
    sweep_to(lap + kLap - 1);
    if (lap == 0) begin_arc(kLap);
  }
  std::reverse(arcs.begin(), arcs.end());
  return Columns(arcs);
}

// A second step is a mispredicted branch, so a ring that stays in the cache gets more buckets. In a
// large one that is lost in the wait for memory.
std::size_t BucketsFor(std::size_t arcs) {
  constexpr std::size_t kSmallRing = 4096;
  constexpr std::size_t kLargeRing = 1 << 17;
  return std::bit_ceil(arcs <= kSmallRing ? 8 * arcs : arcs <= kLargeRing ? 2 * arcs : arcs / 4);
}

// With room for its index and lengths.
RingLayout Closed(Points arcs, std::size_t sites) {
  RingLayout layout;
  layout.first_arcs.resize(BucketsFor(arcs.size()));
  layout.shift = 64 - std::countr_zero(layout.first_arcs.size());
  layout.lengths.resize(sites);
  arcs.places.push_back(kTop);
  arcs.sites.push_back(std::uint32_t{arcs.sites.front()});
  layout.arcs = std::move(arcs);
  return layout;
}

// The loops in this file go through plain pointers, which the compiler knows that no store changes.
void Index(RingLayout& layout) {
  const std::uint64_t* const ends = layout.arcs.places.data();
  std::uint32_t* const first_arcs = layout.first_arcs.data();
  const int shift = layout.shift;
  // Each bucket gets its own first arc, and then an empty one gets the next bucket's.
  auto first = static_cast<std::uint32_t>(layout.arc_count());
  std::fill_n(first_arcs, layout.first_arcs.size(), first);
#pragma GCC unroll 8
  for (std::size_t arc = first; arc-- > 0;) {
    first_arcs[ends[arc] >> shift] = static_cast<std::uint32_t>(arc);
  }
#pragma GCC unroll 8
  for (std::size_t bucket = layout.first_arcs.size(); bucket-- > 0;) {
    first_arcs[bucket] = first = std::min(first, first_arcs[bucket]);
  }
}

}  // namespace

RingLayout RingLayout::Even(Points points, std::size_t sites) {
  RingLayout layout = Closed(std::move(points), sites);
  Index(layout);
  const std::size_t count = layout.arc_count();
  const std::uint64_t* const ends = layout.arcs.places.data();
  const std::uint32_t* const owners = layout.arcs.sites.data();
  std::uint64_t* const lengths = layout.lengths.data();
  std::uint64_t begin = ends[count - 1];
#pragma GCC unroll 8
  for (std::size_t arc = 0; arc < count; ++arc) {
    lengths[owners[arc]] += ends[arc] - std::exchange(begin, ends[arc]);
  }
  return layout;
}

RingLayout RingLayout::Weighted(Points points, std::span<const HashMember> sites) {
  RingLayout layout = Even(WeightedArcs(points, sites), sites.size());
  layout.points = std::move(points);
  return layout;
}

// Hashes are uniform, so one pass into buckets leaves next to nothing to sort.
Points RingLayout::Sorted(std::vector<Point> points) {
  const auto bucket = [&](Point p) {
    return static_cast<std::size_t>(Below(p.place, points.size() / 4 + 1));
  };
  std::vector<std::uint32_t> next(points.size() / 4 + 2);
  for (const Point point : points) ++next[bucket(point) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<Point> sorted(points.size());
  for (const Point point : points) sorted[next[bucket(point)]++] = point;
  std::uint32_t begin = 0;
  for (const std::uint32_t end : next) {
    std::sort(sorted.begin() + begin, sorted.begin() + end, [](Point a, Point b) {
      return std::tie(a.place, a.site) < std::tie(b.place, b.site);
    });
    begin = end;
  }
  points = std::move(sorted);
  return Columns(points);
}

Points RingLayout::Merged(std::span<const std::uint32_t> renumbered, const Points& fresh) const {
  const Points& old = is_even() ? arcs : points;
  const std::size_t count = is_even() ? arc_count() : points.size();
  Points all = Unset(count + fresh.size());
  const std::uint64_t* const old_places = old.places.data();
  const std::uint32_t* const old_sites = old.sites.data();
  std::uint64_t* const places = all.places.data();
  std::uint32_t* const sites = all.sites.data();
  std::size_t from = 0;
  std::size_t size = 0;
  const auto copy_until = [&](std::size_t end) {
#pragma GCC unroll 8
    for (; from < end; ++from) {
      const std::uint32_t site = renumbered[old_sites[from]];
      if (site == kNoSite) [[unlikely]] {
        continue;
      }
      places[size] = old_places[from];
      sites[size++] = site;
    }
  };
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    copy_until(std::lower_bound(old_places + from, old_places + count, fresh.places[i]) -
               old_places);
    places[size] = fresh.places[i];
    sites[size++] = fresh.sites[i];
  }
  copy_until(count);
  all.places.resize(size);
  all.sites.resize(size);
  return all;
}

RingLayout RingLayout::Extended(const Points& fresh, std::size_t sites) const {
  const std::uint64_t* const old_places = arcs.places.data();
  Points all = Unset(arc_count() + fresh.size());
  std::vector<std::size_t> cut(fresh.size());  // The old arc that each fresh point falls in.
  for (std::size_t i = 0, from = 0;; from = cut[i++]) {
    const std::size_t end =
        i == fresh.size()
            ? arc_count()
            : std::lower_bound(old_places + from, old_places + arc_count(), fresh.places[i]) -
                  old_places;
    std::copy(old_places + from, old_places + end, all.places.data() + from + i);
    std::copy(arcs.sites.data() + from, arcs.sites.data() + end, all.sites.data() + from + i);
    if (i == fresh.size()) break;
    cut[i] = end;
    all.places[end + i] = fresh.places[i];
    all.sites[end + i] = fresh.sites[i];
  }

  RingLayout next = Closed(std::move(all), sites);
  std::ranges::copy(lengths, next.lengths.begin());
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    const std::uint64_t length = next.LengthOf(cut[i] + i);
    next.lengths[fresh.sites[i]] += length;
    next.lengths[arcs.sites[cut[i]]] -= length;
  }
  if (next.shift != shift) {
    Index(next);
    return next;
  }
  // A bucket's first arc moves up by the fresh points in the buckets before it.
  const std::uint32_t* const from = first_arcs.data();
  std::uint32_t* const to = next.first_arcs.data();
  std::size_t bucket = 0;
  for (std::uint32_t before = 0; before <= fresh.size(); ++before) {
    const std::size_t end =
        before < fresh.size() ? (fresh.places[before] >> shift) + 1 : first_arcs.size();
#pragma GCC unroll 8
    for (; bucket < end; ++bucket) to[bucket] = from[bucket] + before;
  }
  return next;
}

}  // namespace nearpick::internal
