// One thread's counts, on their way to Envoy's statistics.

#ifndef NEARPICK_EXAMPLES_ENVOY_TALLY_H_
#define NEARPICK_EXAMPLES_ENVOY_TALLY_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "settings.h"
#include "tries.h"

namespace balancer {

// Envoy's statistics are atomics that all workers share, and a try changes four. So a busy worker
// adds its counts in batches, and the Flusher adds the last one if traffic stops. Nothing is held
// back at a low rate or with no try in flight.
//
// Only Flush() is for other threads.
class Tally {
 public:
  explicit Tally(const Settings& settings) : settings_(settings) {}
  ~Tally();
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;

  void Count(Counter counter, std::uint64_t by = 1) {
    Raise(totals_[static_cast<std::size_t>(counter)], by);
  }
  void BeginFlight() { Raise(in_flight_, 1); }
  void EndFlights(std::uint64_t count) {
    Raise(in_flight_, -count);
    ended_ += count;
  }

  // Each hook that counts ends with one of these.
  void SendIfDue(Time now) {
    if (now >= due_at_ || in_flight_ == 0 || sent_in_flight_ == 0) Send(now);
  }
  void Send(Time now);

  void Flush();

 private:
  using Number = std::atomic<std::uint64_t>;

  // With one writer, it needs no locked instruction.
  static void Raise(Number& number, std::uint64_t by) {
    number.store(number.load(std::memory_order_relaxed) + by, std::memory_order_release);
  }

  Time due_at_;
  Number in_flight_ = 0;
  Number sent_in_flight_ = 0;  // Written under mutex_.
  std::uint64_t ended_ = 0;    // Since period_began_.
  std::array<Number, kCounterCount> totals_{};
  Time period_began_;
  bool is_busy_ = false;
  bool has_flusher_ = false;

  const Settings& settings_;
  std::mutex mutex_;
  std::array<std::uint64_t, kCounterCount> sent_{};  // Guarded by mutex_.
};

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_TALLY_H_
