#include "tables/ring.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "base/hash_map.h"
#include "tables/members.h"

namespace nearpick::internal {
namespace {

using Point = RingLayout::Point;

constexpr std::uint32_t kNoSite = RingLayout::kNoSite;
// A layout is kept while at most one site in so many has left or joined. A look-up that lands on
// one that has left mispredicts a branch.
constexpr std::size_t kSitesToOneChanged = 32;

void AddPoints(const HashMember& site, std::uint32_t index, std::size_t count, Ring::Function hash,
               std::vector<Point>& points) {
  std::string name = std::string(site.key) + "_";
  const std::size_t stem = name.size();
  std::array<char, 20> digits = {};
  for (std::size_t i = 0; i < count; ++i) {
    name.resize(stem);
    name.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), i).ptr);
    points.push_back({hash(name), index});
  }
}

// Each of the `old` keys' place among the new, or kNoSite. Empty if a key stands twice in either.
std::vector<std::uint32_t> Renumber(std::span<const std::uint64_t> old,
                                    std::span<const std::uint64_t> keys) {
  HashMap<std::uint64_t, std::uint32_t> sites(old.size());
  for (std::uint32_t site = 0; site < old.size(); ++site) {
    if (!sites.emplace(old[site], site).second) return {};
  }
  std::vector<std::uint32_t> renumbered(old.size(), kNoSite);
  for (std::uint32_t site = 0; site < keys.size(); ++site) {
    const auto found = sites.find(keys[site]);
    if (found == sites.end()) continue;
    if (std::exchange(renumbered[found->second], site) != kNoSite) return {};
  }
  return renumbered;
}

}  // namespace

Ring Ring::Stable(std::span<const HashMember> members, std::uint32_t points, Function hash,
                  const Ring* similar) {
  std::vector<std::uint64_t> keys;
  keys.reserve(members.size());
  for (const HashMember& member : members) keys.push_back(XxHash64(member.key));
  const RingLayout* old = similar != nullptr ? &similar->layout() : nullptr;
  std::vector<std::uint32_t> member_of_site;
  if (old != nullptr && old->points_each == points) member_of_site = Renumber(old->keys, keys);
  if (member_of_site.empty()) old = nullptr;
  std::vector<bool> is_known(members.size());
  for (const std::uint32_t member : member_of_site) {
    if (member != kNoSite) is_known[member] = true;
  }
  const auto left = static_cast<std::size_t>(std::ranges::count(member_of_site, kNoSite));
  const std::size_t joined = members.size() + left - member_of_site.size();
  const bool is_even = HasEqualWeights(members);
  const bool keeps_sites = old != nullptr && is_even && old->is_even() &&
                           (left + joined) * kSitesToOneChanged <= member_of_site.size();
  if (keeps_sites && joined == 0)
    return {similar->layout_, members.size(), std::move(member_of_site)};

  std::vector<std::uint64_t> site_keys = keeps_sites ? old->keys : keys;
  std::vector<Point> unsorted;
  unsorted.reserve(joined * points);
  for (std::uint32_t member = 0; member < members.size(); ++member) {
    if (is_known[member]) continue;
    const auto site = keeps_sites ? static_cast<std::uint32_t>(site_keys.size()) : member;
    AddPoints(members[member], site, points, hash, unsorted);
    if (!keeps_sites) continue;
    site_keys.push_back(keys[member]);
    member_of_site.push_back(member);
  }
  RingLayout::Points fresh = RingLayout::Sorted(std::move(unsorted));
  const auto layout = std::make_shared<RingLayout>();
  if (keeps_sites) {
    *layout = old->Extended(fresh, site_keys.size());
  } else {
    RingLayout::Points all = old != nullptr ? old->Merged(member_of_site, fresh) : std::move(fresh);
    *layout = is_even ? RingLayout::Even(std::move(all), members.size())
                      : RingLayout::Weighted(std::move(all), members);
    member_of_site.clear();
  }
  layout->keys = std::move(site_keys);
  layout->points_each = points;
  return {layout, members.size(), std::move(member_of_site)};
}

double Ring::RescaledSize(double least, std::uint32_t min_size, std::uint32_t max_size) {
  return std::min<double>(std::ceil(least * min_size) / least, max_size);
}

Ring Ring::Rescaled(std::span<const HashMember> members, std::uint32_t min_size,
                    std::uint32_t max_size, Function hash, std::span<const std::uint32_t> order) {
  double least = 1;
  for (const HashMember& member : members) least = std::min(least, member.share);
  const double scale = RescaledSize(least, min_size, max_size);
  std::vector<Point> all;
  double target = 0;
  for (std::uint32_t turn = 0; turn < members.size(); ++turn) {
    const std::uint32_t i = order.empty() ? turn : order[turn];
    target += scale * members[i].share;
    AddPoints(members[i], i, static_cast<std::size_t>(std::ceil(target)) - all.size(), hash, all);
  }
  return {std::make_shared<RingLayout>(
              RingLayout::Even(RingLayout::Sorted(std::move(all)), members.size())),
          members.size()};
}

Ring::Ring(std::shared_ptr<const RingLayout> layout, std::size_t members,
           std::vector<std::uint32_t> member_of_site)
    : first_arcs_(layout->first_arcs.data()),
      ends_(layout->arcs.places.data()),
      sites_(layout->arcs.sites.data()),
      shift_(layout->shift),
      is_renumbered_(!member_of_site.empty()),
      member_of_site_(std::move(member_of_site)),
      layout_(std::move(layout)),
      shares_(members) {
  std::vector<std::uint64_t> lengths(members);
  for (std::size_t site = 0; site < layout_->lengths.size(); ++site) {
    const std::size_t member = is_renumbered_ ? member_of_site_[site] : site;
    if (member != kNoSite) lengths[member] = layout_->lengths[site];
  }
  if (member_of_site_.size() > members) {
    const std::uint32_t* const member_of = member_of_site_.data();
    const std::span<const std::uint32_t> sites(sites_, layout_->arc_count());
    const auto has_left = [member_of](std::uint32_t site) { return member_of[site] == kNoSite; };
    for (auto site = sites.begin();
         (site = std::find_if(site, sites.end(), has_left)) != sites.end(); ++site) {
      const auto arc = static_cast<std::size_t>(site - sites.begin());
      lengths[OwnerOf(arc)] += layout_->LengthOf(arc);
    }
  }
  for (std::size_t i = 0; i < members; ++i) shares_[i] = static_cast<double>(lengths[i]) * 0x1p-64;
  if (std::ranges::max(lengths) == 0) shares_[At(0)] = 1;
}

}  // namespace nearpick::internal
