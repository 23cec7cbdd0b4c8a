// The one cache line that a request writes. No part of the interface: it is installed only so that
// Lease::Finish() can be inlined.

#ifndef NEARPICK_INTERNAL_REQUEST_COUNTER_H_
#define NEARPICK_INTERNAL_REQUEST_COUNTER_H_

#include <atomic>
#include <cstdint>

namespace nearpick::internal {

class EndpointState;

// Counts some or all of one LiveEndpoint's requests. Thread-safe.
//
// From the top, `word` has the flag kClosed, the requests in flight, two more flags, and the
// successes that the EndpointState has not yet taken over. So one comparison tells whether a
// request may enter, and one test whether its success needs more than the count.
struct alignas(64) RequestCounter {
  static constexpr std::uint64_t kSuccess = 1;
  static constexpr std::uint64_t kSettle = std::uint64_t{1} << 26;  // Successes carry into it.
  static constexpr std::uint64_t kSuccessMask = 2 * kSettle - 1;
  static constexpr std::uint64_t kFailing = kSettle << 1;  // The FailureRate may be above 0.
  static constexpr std::uint64_t kWatched = kSettle << 2;  // The RoomLog is to hear of room.
  static constexpr std::uint64_t kInFlight = kSettle << 3;
  static constexpr std::uint64_t kClosed = std::uint64_t{1} << 63;  // Its counts have moved.
  // Only leaked Leases reach it. The endpoint is then full.
  static constexpr std::uint32_t kMostInFlight = 1U << 28;

  // The least word that admits no request. A `limit` of 0 is none.
  static constexpr std::uint64_t Ceiling(std::uint32_t limit) {
    return (limit == 0 || limit > kMostInFlight ? kMostInFlight : limit) * kInFlight;
  }
  static std::uint64_t InFlight(std::uint64_t word) { return (word & ~kClosed) / kInFlight; }

  std::uint64_t Load() const { return word.load(std::memory_order_relaxed); }

  // False if it is closed or full.
  bool TryEnter(std::uint64_t ceiling) {
    std::uint64_t seen = Load();
    while (seen < ceiling) {
      if (word.compare_exchange_weak(seen, seen + kInFlight, std::memory_order_relaxed))
          [[likely]] {
        return true;
      }
    }
    return false;
  }

  // False, with nothing done, if a flag calls for more. Otherwise it may be freed at any moment.
  bool TryLeaveWithSuccess() {
    std::uint64_t seen = Load();
    while ((seen & (kSettle | kFailing | kWatched)) == 0) {
      if (word.compare_exchange_weak(seen, seen + kSuccess - kInFlight, std::memory_order_release,
                                     std::memory_order_relaxed)) [[likely]] {
        return true;
      }
    }
    return false;
  }

  // The sum cannot wrap before kSettle is reached, if each latency is under this.
  static constexpr std::uint64_t kLongLatency = (std::uint64_t{1} << 31) - 1;
  void AddLatency(std::uint64_t nanoseconds) {
    latency_sum.fetch_add(nanoseconds, std::memory_order_relaxed);
    latency_count.fetch_add(1, std::memory_order_relaxed);
  }

  std::atomic<std::uint64_t> word = 0;
  std::atomic<std::uint64_t> latency_sum = 0;
  std::atomic<std::uint64_t> latency_count = 0;
  // Copies, which spare a request the LiveEndpoint's own lines.
  std::uint64_t fingerprint = 0;
  void* user_data = nullptr;
  EndpointState* state = nullptr;
  std::uint32_t serial = 0;
  std::atomic<std::uint32_t> released = 0;  // Leases with no verdict, until they are taken over.
};

}  // namespace nearpick::internal

#endif  // NEARPICK_INTERNAL_REQUEST_COUNTER_H_
