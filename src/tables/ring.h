// A consistent-hash ring.

#ifndef NEARPICK_SRC_TABLES_RING_H_
#define NEARPICK_SRC_TABLES_RING_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/hash.h"
#include "tables/ring_layout.h"

namespace nearpick::internal {

// Immutable. Point i of a member is at hash(key + "_" + i). A look-up is O(1).
class Ring {
 public:
  using Function = std::uint64_t (*)(std::string_view);

  // Every member has `points`, and no member's points depend on any other. So those that `similar`
  // has are not hashed and sorted again, and if the weights are equal and few members have left,
  // the two share a layout. `similar` was made with the same `hash`.
  static Ring Stable(std::span<const HashMember> members, std::uint32_t points, Function hash,
                     const Ring* similar = nullptr);
  // Envoy's sizing: points in proportion to share, and a hash goes to the first at or above it.
  // `order`, unless empty, lists the members in the order that they are given their points.
  static Ring Rescaled(std::span<const HashMember> members, std::uint32_t min_size,
                       std::uint32_t max_size, Function hash,
                       std::span<const std::uint32_t> order = {});
  // It grows until the member with the `least` share has a whole number of points.
  static double RescaledSize(double least, std::uint32_t min_size, std::uint32_t max_size);

  // An index into `members`.
  std::uint32_t At(std::uint64_t hash) const {
    std::size_t arc = first_arcs_[hash >> shift_];
    arc += ends_[arc] < hash ? 1 : 0;  // The usual step, without a branch.
    while (ends_[arc] < hash) ++arc;
    return is_renumbered_ ? OwnerOf(arc) : sites_[arc];
  }
  const std::vector<double>& shares() const { return shares_; }
  const RingLayout& layout() const { return *layout_; }

 private:
  Ring(std::shared_ptr<const RingLayout> layout, std::size_t members,
       std::vector<std::uint32_t> member_of_site = {});

  // The arcs of a site that has left belong to the next one that has not.
  std::uint32_t OwnerOf(std::size_t arc) const {
    while (member_of_site_[sites_[arc]] == RingLayout::kNoSite) [[unlikely]] {
        arc = arc < layout_->arc_count() ? arc + 1 : 0;
      }
    return member_of_site_[sites_[arc]];
  }

  // Copies from the layout, which spare a look-up one load.
  const std::uint32_t* first_arcs_;
  const std::uint64_t* ends_;
  const std::uint32_t* sites_;
  int shift_;
  bool is_renumbered_;
  std::vector<std::uint32_t> member_of_site_;  // Empty if the sites are the members.
  std::shared_ptr<const RingLayout> layout_;
  std::vector<double> shares_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_TABLES_RING_H_
