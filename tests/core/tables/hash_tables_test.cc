// The fast constructions of the hash tables, against their definitions.

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "base/random.h"
#include "gtest/gtest.h"
#include "tables/maglev.h"
#include "tables/ring.h"

namespace nearpick::internal {
namespace {

std::uint64_t Hash(std::string_view text) { return XxHash64(text); }

// In key order. Weights are powers of up to `spread`, so that some tie and some dwarf others.
class Sites {
 public:
  Sites(std::size_t count, std::uint64_t spread, std::uint64_t& random) : keys_(count) {
    double total = 0;
    for (std::size_t i = 0; i < count; ++i) {
      keys_[i] = std::to_string(100000 + i) + "." + std::to_string(NextRandom(random));
      const std::uint64_t most = std::uint64_t{1} << NextRandom(random) % spread;
      all.push_back({keys_[i], 0, static_cast<std::uint32_t>(most + NextRandom(random) % most)});
      total += all.back().weight;
    }
    for (HashMember& site : all) site.share = site.weight / total;
  }

  std::vector<HashMember> all;

 private:
  std::vector<std::string> keys_;
};

TEST(StableRing, GivesTheLeastDistanceOverWeight) {
  std::uint64_t random = 1;
  for (std::uint32_t round = 0; round < 96; ++round) {
    const Sites sites(1 + round % 7, 1 + round % 32, random);
    const std::uint32_t each = 1 + round % 5;
    const Ring ring = Ring::Stable(sites.all, each, Hash);
    std::vector<RingLayout::Point> points;
    for (std::uint32_t site = 0; site < sites.all.size(); ++site) {
      for (std::uint32_t i = 0; i < each; ++i) {
        points.push_back({Hash(std::string(sites.all[site].key) + "_" + std::to_string(i)), site});
      }
    }
    std::vector<std::uint64_t> hashes = {0, ~std::uint64_t{0}};
    for (const RingLayout::Point point : points) {
      hashes.insert(hashes.end(), {point.place, point.place + 1});
      for (int bit = 0; bit < 64; bit += 7) hashes.push_back(point.place - (1ULL << bit));
    }
    for (int i = 0; i < 300; ++i) hashes.push_back(NextRandom(random));
    for (const std::uint64_t hash : hashes) {
      const auto is_nearer = [&](RingLayout::Point a, RingLayout::Point b) {
        return Wide{a.place - hash} * sites.all[b.site].weight <
               Wide{b.place - hash} * sites.all[a.site].weight;
      };
      ASSERT_EQ(ring.At(hash), std::min_element(points.begin(), points.end(), is_nearer)->site)
          << "round " << round << ", hash " << hash;
    }
  }
}

TEST(StableRing, OneMadeFromAnotherEqualsOneMadeAfresh) {
  std::uint64_t random = 1;
  for (const std::uint64_t spread : {1, 2, 12}) {
    const Sites pool(12, spread, random);
    Ring last = Ring::Stable(pool.all, 5, Hash);
    for (int round = 0; round < 60; ++round) {
      std::vector<HashMember> sites;
      for (const HashMember& site : pool.all) {
        if (sites.empty() || NextRandom(random) % 4 != 0) sites.push_back(site);
      }
      if (round % 7 == 0) sites.back().key = sites.front().key;
      if (round % 5 == 0) sites.front().weight += 3;
      const std::uint32_t each = round % 11 == 0 ? 4 : 5;
      const Ring afresh = Ring::Stable(sites, each, Hash);
      last = Ring::Stable(sites, each, Hash, &last);
      ASSERT_EQ(last.shares(), afresh.shares()) << round;
      for (int i = 0; i < 100; ++i) {
        const std::uint64_t hash = NextRandom(random);
        ASSERT_EQ(last.At(hash), afresh.At(hash)) << round;
      }
    }
  }
}

// One at a time, so that layouts are shared, extended past a change of their index, and compacted.
TEST(StableRing, MembersThatComeAndGoLeaveItAsOneMadeAfresh) {
  std::uint64_t random = 1;
  for (const std::uint32_t each : {1, 2, 7}) {
    const Sites pool(200, 1, random);
    std::vector<bool> is_in(pool.all.size());
    std::fill_n(is_in.begin(), 60, true);
    Ring last = Ring::Stable(std::span(pool.all).first(60), each, Hash);
    int shared = 0;
    for (std::size_t round = 0, flipped = 0; round < 600; ++round) {
      if (round % 3 != 1) flipped = NextRandom(random) % is_in.size();
      is_in[flipped].flip();
      std::vector<HashMember> members;
      for (std::size_t i = 0; i < is_in.size(); ++i) {
        if (is_in[i]) members.push_back(pool.all[i]);
      }
      if (round % 97 == 96) members.back().key = members.front().key;
      if (round % 89 == 88) members.front().weight += 3;
      const Ring afresh = Ring::Stable(members, each, Hash);
      const Ring next = Ring::Stable(members, each, Hash, &last);
      shared += &next.layout() == &last.layout() ? 1 : 0;
      last = next;
      ASSERT_EQ(last.shares(), afresh.shares()) << round;
      for (const std::uint64_t end : last.layout().arcs.places) {
        ASSERT_EQ(last.At(end), afresh.At(end)) << round;
        ASSERT_EQ(last.At(end + 1), afresh.At(end + 1)) << round;
      }
    }
    EXPECT_GT(shared, 200);
  }
}

std::vector<std::size_t> FillSlowly(const std::vector<HashMember>& sites, std::uint32_t size) {
  double most = 0;
  for (const HashMember& site : sites) most = std::max(most, site.share);
  std::vector<std::size_t> slots(size, sites.size());
  std::vector<double> targets(sites.size());
  for (std::uint32_t round = 1, left = size; left > 0; ++round) {
    for (std::size_t i = 0; i < sites.size() && left > 0; ++i) {
      if (round * sites[i].share < targets[i]) continue;
      targets[i] += most;
      const std::uint64_t skip = XxHash64(sites[i].key, 1) % (size - 1) + 1;
      std::uint64_t slot = XxHash64(sites[i].key) % size;
      while (slots[slot] != sites.size()) slot = (slot + skip) % size;
      slots[slot] = i;
      --left;
    }
  }
  return slots;
}

TEST(MaglevTable, EqualsThePlainFillHoweverUnevenTheWeights) {
  std::uint64_t random = 1;
  for (const std::uint32_t size : {2, 3, 5, 251, 1009}) {
    for (const std::size_t count : {1, 2, 7, 150}) {
      for (const std::uint64_t spread : {1, 3, 12, 32}) {
        Sites sites(count, spread, random);
        // One that takes over half makes most rounds pass most sites by.
        if (spread == 3) {
          for (HashMember& site : sites.all) site.share *= .4;
          sites.all[count / 2].share += .6;
        }
        const MaglevTable table(sites.all, size);
        std::vector<std::size_t> slots(size);
        for (std::uint32_t slot = 0; slot < size; ++slot) slots[slot] = table.At(slot);
        ASSERT_EQ(slots, FillSlowly(sites.all, size)) << size << " " << count << " " << spread;
      }
    }
  }
}

TEST(MaglevTable, TheUsualSizeNamesEveryMemberOnEitherSideOf16Bits) {
  constexpr std::uint32_t kSize = 65537;
  std::uint64_t random = 1;
  for (const std::size_t count : {7, 65536, 65537}) {
    const Sites sites(count, 1, random);
    const MaglevTable table(sites.all, kSize);
    std::vector<std::uint64_t> hashes(kSize);
    std::iota(hashes.begin(), hashes.end(), 0);
    std::vector<std::size_t> members(count);
    std::iota(members.begin(), members.end(), 0);
    std::vector<std::size_t> singly(kSize);
    std::vector<std::size_t> batched(kSize);
    for (const std::uint64_t hash : hashes) singly[hash] = table.At(hash + 3 * kSize);
    table.Fill(hashes.data(), members.data(), std::span(batched));
    ASSERT_EQ(singly, FillSlowly(sites.all, kSize)) << count;
    ASSERT_EQ(batched, singly) << count;
  }
}

TEST(Rings, WeightsThatOverflow32BitsKeepWithinTheMaximumSize) {
  const std::vector<HashMember> sites = {{"a", .5, 1U << 31}, {"b", .5, 1U << 31}};
  EXPECT_EQ(Ring::Rescaled(sites, 4096, 4096, Hash).layout().arc_count(), 4096);
  const std::vector<HashMember> uneven = {{"a", 0x1p-32, 1}, {"b", 1 - 0x1p-32, ~0U}};
  EXPECT_EQ(Ring::Rescaled(uneven, 1024, 4096, Hash).layout().arc_count(), 4096);
}

}  // namespace
}  // namespace nearpick::internal
