#include "tables/maglev.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace nearpick::internal {
namespace {

// When a round gives fewer than one site in this many a turn, a queue beats visiting them all.
constexpr double kSparseRounds = 32;

struct Claimant {
  std::uint32_t site;
  std::uint32_t next;  // Its next choice of slot.
  std::uint32_t skip;
  std::uint32_t claimed = 0;
  double share;
  double target = 0;  // It has a turn in each round for which round * share reaches this.
};

// Calls claim(claimant) `turns` times: round by round, and in order inside a round.
template <typename Claim>
void TakeTurns(std::vector<Claimant>& claimants, std::uint32_t turns, Claim claim) {
  double most = 0;
  for (const Claimant& each : claimants) most = std::max(most, each.share);
  if (most * static_cast<double>(claimants.size()) < kSparseRounds) {
    for (std::uint32_t round = 1;; ++round) {
      for (Claimant& each : claimants) {
        if (round * each.share < each.target) continue;
        each.target += most;
        claim(each);
        if (--turns == 0) return;
      }
    }
  }
  using Turn = std::pair<double, std::size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue;
  for (std::size_t i = 0; i < claimants.size(); ++i) queue.emplace(1, i);
  for (; turns > 0; --turns) {
    const auto [round, i] = queue.top();
    queue.pop();
    Claimant& each = claimants[i];
    each.target += most;
    claim(each);
    // The quotient can be one off what the product decides.
    double next = std::max(round + 1, std::ceil(each.target / each.share) - 1);
    for (int tries = 0; tries < 2 && next * each.share < each.target; ++tries) ++next;
    queue.emplace(next, i);
  }
}

#ifdef __x86_64__
// Each hash modulo 65537, eight at a time; returns how many it did. 2^16 is -1 to that modulus, so
// a hash is the alternating sum of its four 16-bit digits. Vector gathers of the slots do not pay.
[[gnu::target("avx2")]] std::size_t SlotsByEights(std::span<const std::uint64_t> hashes,
                                                  std::uint32_t* places) {
  const __m256i to_signed = _mm256_set1_epi16(-0x8000);  // The offsets cancel in the sum.
  const __m256i signs = _mm256_set1_epi32(1 - 0x10000);
  const __m256i once = _mm256_set1_epi32(65537);
  const __m256i twice = _mm256_add_epi32(once, once);
  std::size_t done = 0;
  for (; done + 8 <= hashes.size(); done += 8) {
    const auto* in = reinterpret_cast<const __m256i*>(&hashes[done]);
    const __m256i low = _mm256_xor_si256(_mm256_loadu_si256(in), to_signed);
    const __m256i high = _mm256_xor_si256(_mm256_loadu_si256(in + 1), to_signed);
    __m256i sums = _mm256_hadd_epi32(_mm256_madd_epi16(low, signs), _mm256_madd_epi16(high, signs));
    sums = _mm256_add_epi32(_mm256_permute4x64_epi64(sums, 0b11011000), twice);
    sums = _mm256_min_epu32(sums, _mm256_sub_epi32(sums, twice));
    sums = _mm256_min_epu32(sums, _mm256_sub_epi32(sums, once));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(places + done), sums);
  }
  return done;
}
#endif

}  // namespace

void MaglevTable::UsualSlotsOf(std::span<const std::uint64_t> hashes, std::uint32_t* places) {
  std::size_t done = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) done = SlotsByEights(hashes, places);
#endif
  for (; done < hashes.size(); ++done) places[done] = hashes[done] % kUsualSize;
}

MaglevTable::MaglevTable(std::span<const HashMember> sites, std::uint32_t size)
    : slots_(size), shares_(sites.size()) {
  std::vector<std::uint32_t> order(sites.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::uint32_t a, std::uint32_t b) { return sites[a].key < sites[b].key; });
  std::vector<Claimant> claimants;
  claimants.reserve(sites.size());
  for (const std::uint32_t site : order) {
    const std::string_view key = sites[site].key;
    claimants.push_back({.site = site,
                         .next = static_cast<std::uint32_t>(XxHash64(key, 0) % size),
                         .skip = static_cast<std::uint32_t>(XxHash64(key, 1) % (size - 1) + 1),
                         .share = sites[site].share});
  }

  // Nearly all the time goes into probing, so that reads bytes, four choices to a branch.
  std::vector<std::uint8_t> free_slots(size, 1);
  std::uint8_t* const is_free = free_slots.data();
  std::uint32_t* const slots = slots_.data();
  const auto add = [size](std::uint32_t a, std::uint32_t b) {
    return std::min(a + b, a + b - size);
  };
  TakeTurns(claimants, size, [=](Claimant& each) {
    const std::uint32_t skip = each.skip;
    const std::uint32_t twice = add(skip, skip);
    const std::uint32_t stride = add(twice, twice);
    std::uint32_t first = each.next;
    std::uint32_t found = 0;
    for (;; first = add(first, stride)) {
      const std::uint32_t third = add(first, twice);
      found = is_free[first] | is_free[add(first, skip)] << 1 | is_free[third] << 2 |
              is_free[add(third, skip)] << 3;
      if (found != 0) break;
    }
    const auto steps = static_cast<std::uint32_t>(__builtin_ctz(found));
    const std::uint32_t slot = add(add(first, skip * (steps & 1)), twice * (steps >> 1));
    is_free[slot] = 0;
    slots[slot] = each.site;
    each.next = add(slot, skip);
    ++each.claimed;
  });
  for (const Claimant& each : claimants) {
    shares_[each.site] = static_cast<double>(each.claimed) / size;
  }
  if (size == kUsualSize && sites.size() < kUsualSize) {
    usual_slots_ = std::make_unique_for_overwrite<std::uint16_t[]>(kUsualSize);
    std::copy_n(slots, kUsualSize, usual_slots_.get());
    slots_ = std::vector<std::uint32_t>();
  }
}

}  // namespace nearpick::internal
