// The table that a pick looks up.
//
// A 64-bit cursor goes round a circle that is cut into equal cells. A cell's upper half is the
// choice at its start. Its lower half is the complement of the one boundary inside it, so adding
// the cursor's offset in the cell carries into the next choice exactly when the boundary is passed.
// The top bit flags a cell that needs a closer look.
//
// Shares in a small whole ratio get a smooth schedule, one choice a cell, and a step of one cell:
// every lap is exact, wherever it starts. Other shares are laid out as consecutive arcs, and the
// step is the golden ratio, which keeps every prefix of the picks within a few of each arc's
// length.

#ifndef NEARPICK_SRC_TABLES_ROTATION_TABLE_H_
#define NEARPICK_SRC_TABLES_ROTATION_TABLE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/random.h"

namespace nearpick::internal {

// Immutable. O(choices) to build; about 40 bytes a choice, or up to 32 KB for a schedule. Up to
// 4,096 equal shares take none: they use one table, which stays in the cache.
class RotationTable {
 public:
  static constexpr std::uint64_t kFlag = std::uint64_t{1} << 63;

  // `shares` is not empty, and its values are above 0 and sum to 1.
  explicit RotationTable(std::span<const double> shares);

  const std::uint64_t* cells() const { return cells_; }
  std::uint64_t size() const { return size_; }
  std::uint64_t step() const { return step_; }
  bool has_laps() const { return step_ != kGoldenStep; }  // Of size() turns.
  bool is_even() const { return is_even_; }

  // The choice for a flagged cell plus the offset in it. What that takes is kept after the cells,
  // so a Picker, which knows where they end, gets there with one cache miss.
  static std::uint32_t Resolve(const std::uint64_t* cells_end, std::uint64_t sum) {
    std::uint64_t choice = (sum & ~kFlag) >> 32;
    const std::uint64_t* const ends = cells_end + kEndsAt;
    // The first arc of a flagged cell ends inside it, which tells us the cell.
    const std::uint64_t place = (ends[choice] & ~kOffsetMask) | (sum & kOffsetMask);
    // By halves, since a cell can hold any number of small arcs; but nearly all hold two ends.
    std::uint64_t beyond = place < ends[choice + 2] ? choice + 2 : cells_end[kEndCountAt];
    while (choice < beyond) {
      const std::uint64_t middle = (choice + beyond) / 2;
      const bool is_past = place >= ends[middle];
      choice = is_past ? middle + 1 : choice;
      beyond = is_past ? beyond : middle;
    }
    return static_cast<std::uint32_t>(choice);
  }
  std::uint32_t ChoiceOf(std::uint64_t sum) const {
    if ((sum & kFlag) != 0) [[unlikely]] {
      return Resolve(cells_ + size_, sum);
    }
    return static_cast<std::uint32_t>(sum >> 32);
  }

  // The choice at any place on the circle.
  std::uint32_t At(std::uint64_t cursor) const {
    const Wide place = static_cast<Wide>(cursor) * size_;
    return ChoiceOf(cells_[static_cast<std::size_t>(place >> 64)] +
                    (static_cast<std::uint64_t>(place) >> 32));
  }

  // Gives `out` the results of the choices of consecutive turns, from `cursor` on.
  template <typename Result>
  void Fill(std::uint64_t cursor, const Result* results, std::span<Result> out) const;

 private:
  static constexpr std::uint64_t kOffsetMask = 0xffffffff;
  // Most arcs are filled by one run of this many stores, without a branch on their length.
  static constexpr std::size_t kRun = 8;
  // After the cells come kRun spare words, a count, and then where each arc but the last ends, in
  // cells with 32 fractional bits. A schedule has no arcs.
  static constexpr std::size_t kEndCountAt = kRun;
  static constexpr std::size_t kEndsAt = kRun + 1;

  std::uint64_t* Allocate(std::uint64_t size, std::uint64_t ends);
  void LayTurns(std::uint64_t choices);
  void LaySchedule(std::span<const std::uint32_t> counts);
  void LayArcs(std::span<const double> shares);

  const std::uint64_t* cells_ = nullptr;
  std::uint64_t size_ = 0;
  std::uint64_t step_ = 0;
  bool is_even_ = false;
  std::unique_ptr<std::uint64_t[]> own_cells_;  // Not a vector, to skip filling it with zeros.
};

template <typename Result>
[[gnu::flatten]] void RotationTable::Fill(std::uint64_t cursor, const Result* results,
                                          std::span<Result> out) const {
  // In locals, which the compiler knows that no store here changes.
  const std::uint64_t* const cells = cells_;
  const std::size_t size = size_;
  if (!has_laps()) {
    const std::uint64_t step = step_;
    const auto give = [&](Result& each) {
      const Wide place = static_cast<Wide>(cursor) * size;
      cursor += step;
      __asm__("" : "+r"(cursor));  // Or GCC keeps a multiple of the step for each turn of the four.
      const std::uint64_t sum =
          cells[static_cast<std::size_t>(place >> 64)] + (static_cast<std::uint64_t>(place) >> 32);
      if (static_cast<std::int64_t>(sum) < 0) [[unlikely]] {
        each = results[Resolve(cells + size, sum)];
        return;
      }
      each = results[sum >> 32];
    };
    // By hand, since GCC unrolls no loop that has another inside it.
    Result* each = out.data();
    for (const Result* const end = each + out.size() / 4 * 4; each != end; each += 4) {
      give(each[0]), give(each[1]), give(each[2]), give(each[3]);
    }
    for (; each != out.data() + out.size(); ++each) give(*each);
    return;
  }
  // One lap, in at most two runs of cells, and then copies of it.
  std::size_t done = 0;
  auto cell = static_cast<std::size_t>(static_cast<Wide>(cursor) * size >> 64);
  for (const std::size_t lap = std::min(size, out.size()); done < lap; cell = 0) {
    const std::size_t run = std::min(size - cell, lap - done);
    if (is_even_) {
      std::copy_n(results + cell, run, &out[done]);
    } else {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < run; ++i) out[done + i] = results[cells[cell + i] >> 32];
    }
    done += run;
  }
  for (; done < out.size(); done *= 2) {
    std::copy_n(out.data(), std::min(done, out.size() - done), &out[done]);
  }
}

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_TABLES_ROTATION_TABLE_H_
