// Which endpoint each recent key went to.

#ifndef NEARPICK_SRC_SELECT_REQUEST_AFFINITY_H_
#define NEARPICK_SRC_SELECT_REQUEST_AFFINITY_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "base/random.h"

namespace nearpick::internal {

// A hash table from keys to the serials of EndpointStates, which takes no lock and allocates
// nothing once it is made. It is at most half full: 32 to 64 bytes a key, untouched until they are
// needed. Past `max_keys` it forgets the least recently used of a sample. Thread-safe.
class AffinityTable {
 public:
  struct Entry {
    std::atomic<std::uint64_t> binding;  // The key's tag over the serial; 0 if the entry is free.
    std::atomic<std::int64_t> seen;      // The time, with the epoch in its low bits.
  };
  // An entry, and what it held when it was found.
  struct Found {
    explicit operator bool() const { return entry != nullptr; }
    std::uint32_t serial() const { return static_cast<std::uint32_t>(binding); }

    Entry* entry = nullptr;
    std::uint64_t binding = 0;
  };

  explicit AffinityTable(std::uint32_t max_keys);

  std::uint32_t max_keys() const { return max_keys_; }

  Found Find(std::uint64_t key) const {
    const std::uint64_t tag = TagOf(key);
    std::size_t bucket = BucketOf(key);
    for (int left = kBuckets; left > 0; --left, bucket += tag) {
      Entry* const entries = &entries_[(bucket & bucket_mask_) * kWays];
#pragma GCC unroll 4
      for (std::size_t way = 0; way < kWays; ++way) {
        const std::uint64_t binding = entries[way].binding.load(std::memory_order_acquire);
        if (binding >> 32 != tag) continue;
        if (binding == 0) __builtin_unreachable();  // A tag is odd. This spares the caller a test.
        return {&entries[way], binding};
      }
    }
    return {};
  }

  // Times are in nanoseconds.
  static std::int64_t AgeOf(Found found, std::int64_t now) {
    return now - (found.entry->seen.load(std::memory_order_relaxed) & ~kEpochMask);
  }
  // Notes that the key is in use, unless it has timed out, when it returns false. It writes only
  // once in a thousandth of the timeout, or in an epoch, so threads that share keys seldom meet.
  bool Renew(Found found, std::int64_t now, std::int64_t timeout) const {
    const std::int64_t seen = found.entry->seen.load(std::memory_order_relaxed);
    const std::uint16_t epoch = epoch_.load(std::memory_order_relaxed);
    if (now - seen <= timeout >> 10 && static_cast<std::uint16_t>(seen) == epoch) [[likely]] {
      return true;
    }
    if (now - (seen & ~kEpochMask) >= timeout) return false;
    found.entry->seen.store((now & ~kEpochMask) | epoch, std::memory_order_relaxed);
    return true;
  }

  // `old` is what Find() gave. False, with nothing done, if another request has bound the key
  // since.
  bool Bind(std::uint64_t key, Found old, std::uint32_t serial, std::int64_t now);

 private:
  static constexpr std::size_t kWays = 4;
  static constexpr int kBuckets = 6;  // That a key may be in.
  static constexpr std::int64_t kEpochMask = 0xffff;

  struct Free {
    void operator()(Entry* entries) const { std::free(entries); }
  };

  // Odd, so that it is never 0, and is a stride that visits every bucket.
  static std::uint64_t TagOf(std::uint64_t key) {
    return static_cast<std::uint32_t>((key ^ key >> 32) * 2 + 1);
  }
  static std::size_t BucketOf(std::uint64_t key) { return key * kGoldenStep >> 38; }
  void ForgetOne(const Entry* spared);

  const std::uint32_t max_keys_;
  const std::size_t bucket_mask_;
  const std::unique_ptr<Entry[], Free> entries_;
  // It rises by 1 for each eighth of `max_keys` that is added, and orders keys by use with no
  // clock.
  std::atomic<std::uint16_t> epoch_ = 0;
  alignas(64) std::atomic<std::uint32_t> size_ = 0;
  std::atomic<std::uint64_t> added_ = 0;
  std::atomic<std::size_t> hand_ = 0;  // Where the next sample starts.
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_REQUEST_AFFINITY_H_
