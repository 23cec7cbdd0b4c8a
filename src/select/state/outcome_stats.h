// What is known of one identity from the outcomes of its requests. Times are in nanoseconds of
// Clock::Elapsed().

#ifndef NEARPICK_SRC_SELECT_STATE_OUTCOME_STATS_H_
#define NEARPICK_SRC_SELECT_STATE_OUTCOME_STATS_H_

#include <atomic>
#include <cstdint>

#include "absl/time/time.h"
#include "select/state/failure_streak.h"
#include "select/state/selector_shared.h"

namespace nearpick::internal {

// An average over about the last 8 outcomes, which also fades with the time since the last.
// Thread-safe, with no lock. Of two samples that race, one may be lost.
class FailureRate {
 public:
  bool is_zero() const { return rate_.load(std::memory_order_relaxed) == 0; }
  void Add(bool ok, std::int64_t now);
  void Reset() { rate_.store(0, std::memory_order_relaxed); }
  // The chance that a load-aware picker accepts a draw of this endpoint.
  double Trust(std::int64_t now) const;
  // Whether `luck` is under Trust(). It reads the clock only if the fading could decide.
  bool Passes(double luck, const SelectorShared& shared) const {
    const double sound = 1 - rate_.load(std::memory_order_relaxed);
    return luck < sound * sound || luck < Trust(shared.Nanos(/*is_coarse=*/true));
  }

 private:
  double Faded(std::int64_t now) const;

  std::atomic<float> rate_ = 0;
  std::atomic<std::int64_t> at_ = 0;
};

// Guarded by its EndpointState's lock, but for the failure rate.
struct OutcomeStats {
  // For an endpoint that returns from ejection.
  void ResetOutcomes() {
    streak.Reset();
    failure_rate.Reset();
  }

  FailureRate failure_rate;  // Kept only once some View reads load.
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;
  std::uint64_t released = 0;
  std::uint64_t ejections = 0;
  std::uint64_t latency_count = 0;
  absl::Duration latency_sum;
  FailureStreak streak;
  std::int64_t shedding_since = -1;  // While it is over its share of the requests in flight.
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_STATE_OUTCOME_STATS_H_
