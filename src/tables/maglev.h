// A Maglev look-up table, filled in the order that gives Envoy's placements.

#ifndef NEARPICK_SRC_TABLES_MAGLEV_H_
#define NEARPICK_SRC_TABLES_MAGLEV_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/hash.h"

namespace nearpick::internal {

// Immutable. O(size * log(size)) to build.
class MaglevTable {
 public:
  // `sites` is not empty, and `size` is prime.
  MaglevTable(std::span<const HashMember> sites, std::uint32_t size);

  // An index into `sites`.
  std::uint32_t At(std::uint64_t hash) const {
    // A constant modulus compiles to a multiplication.
    if (usual_slots_ != nullptr) [[likely]] {
      return usual_slots_[hash % kUsualSize];
    }
    return slots_[hash % slots_.size()];
  }
  // Gives `out` the results of At() for as many of `hashes`.
  template <typename Result>
  void Fill(const std::uint64_t* hashes, const Result* results, std::span<Result> out) const {
    const std::uint16_t* const slots = usual_slots_.get();
    if (slots == nullptr) {
      for (Result& each : out) each = results[At(*hashes++)];
      return;
    }
    std::array<std::uint32_t, 128> places;  // Filled before it is read.
    for (std::size_t done = 0; done < out.size(); done += places.size()) {
      const std::size_t count = std::min(places.size(), out.size() - done);
      UsualSlotsOf({hashes + done, count}, places.data());
#pragma GCC unroll 8
      for (std::size_t i = 0; i < count; ++i) out[done + i] = results[slots[places[i]]];
    }
  }
  const std::vector<double>& shares() const { return shares_; }

 private:
  static constexpr std::uint32_t kUsualSize = 65537;

  static void UsualSlotsOf(std::span<const std::uint64_t> hashes, std::uint32_t* places);

  // Only one of these is filled. A request waits longer for its slot than for anything else, so the
  // usual table has narrow ones, of which twice as many stay in the cache.
  std::unique_ptr<std::uint16_t[]> usual_slots_;
  std::vector<std::uint32_t> slots_;
  std::vector<double> shares_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_TABLES_MAGLEV_H_
