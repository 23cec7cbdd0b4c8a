// One thread's counts, on their way to Envoy's statistics.

#ifndef NEARPICK_EXAMPLES_ENVOY_TALLY_H_
#define NEARPICK_EXAMPLES_ENVOY_TALLY_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "settings.h"
#include "tries.h"

namespace balancer {

// Envoy's statistics are atomics that all workers share, and a try changes four. So a busy worker
// adds its counts in batches. No timer can send the last one, so nothing is held back at a low rate
// or with no try in flight, and the gauge is 0 only when that is so.
class Tally {
 public:
  explicit Tally(const Settings& settings) : settings_(settings) {}

  void Count(Counter counter, std::uint64_t by = 1) {
    held_[static_cast<std::size_t>(counter)] += by;
  }
  void BeginFlight() { ++in_flight_; }
  void EndFlights(std::uint64_t count) {
    in_flight_ -= count;
    ended_ += count;
  }

  // Each hook that counts ends with one of these.
  void SendIfDue(Time now) {
    if (now >= due_at_ || in_flight_ == 0 || sent_in_flight_ == 0) Send(now);
  }
  void Send(Time now);

 private:
  const Settings& settings_;
  Time due_at_;
  std::uint64_t in_flight_ = 0;
  std::uint64_t sent_in_flight_ = 0;
  std::uint64_t ended_ = 0;  // Since period_began_.
  std::array<std::uint64_t, kCounterCount> held_{};
  Time period_began_;
  bool is_busy_ = false;
};

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_TALLY_H_
