// The latency of one identity's timed Leases. Times are in nanoseconds of Clock::Elapsed().

#ifndef NEARPICK_SRC_SELECT_STATE_LATENCY_ESTIMATE_H_
#define NEARPICK_SRC_SELECT_STATE_LATENCY_ESTIMATE_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>

#include "absl/time/time.h"

namespace nearpick::internal {

// It jumps to each peak, and then decays. For a step of 1/64 of the decay time after a success,
// in which it would lose 1.6%, it stands still; the next step makes up for that. So the requests
// of a busy endpoint do no arithmetic on it, and read no clock as they end.
//
// Thread-safe, with no lock. Of two samples that race, one may be lost.
class LatencyEstimate {
 public:
  // For a decay to 1 / e in that time.
  static double RateOf(absl::Duration decay) {
    return 1 / (kRoot * absl::ToDoubleNanoseconds(decay));
  }

  // A request begins to wait. One of the next three must end that.
  void Start(std::int64_t now, double rate) {
    rate_.store(rate, kRelaxed);
    started_at_.store(now, kRelaxed);
    waiting_.fetch_add(1, kRelaxed);
    if (silent_since_.load(kRelaxed) == kNobodyWaits) silent_since_.store(now, kRelaxed);
  }
  // False, with nothing done, if the step may be over.
  bool TrySucceedInStep(std::int64_t latency) {
    const std::int64_t started_at = started_at_.load(kRelaxed);
    if (started_at + latency >= step_ends_at_.load(kRelaxed)) [[unlikely]] {
      return false;
    }
    // Every request that still waits has done so since then, at least.
    Answer(started_at, std::max(peak_.load(kRelaxed), static_cast<double>(latency)));
    return true;
  }
  void Succeed(std::int64_t now, std::int64_t latency) {
    const auto sample = static_cast<double>(latency);
    const double rate = rate_.load(kRelaxed);
    const double excess = std::max(peak_.load(kRelaxed) - sample, 0.0);
    Answer(now, sample + excess / Decay(now, rate));
    constexpr double kLongestStep = 1e15;  // Keeps the sum in range under any decay time.
    const double step = std::min(1 / (kRoot * kSteps * rate), kLongestStep);
    peak_at_.store(now, kRelaxed);
    step_ends_at_.store(now + static_cast<std::int64_t>(step), kRelaxed);
  }
  // A request that failed or was cancelled shows that the endpoint is no faster, and nothing more.
  void Abandon(std::int64_t now, std::int64_t waited) {
    EndWait();
    const auto bound = static_cast<double>(waited);
    if (bound <= peak_.load(kRelaxed) / Decay(now, rate_.load(kRelaxed))) return;
    step_ends_at_.store(kNoStep, kRelaxed);
    peak_.store(bound, kRelaxed);
    peak_at_.store(now, kRelaxed);
  }

  struct Reading {
    // What is left of the last peak, or how long requests have waited with no success if that is
    // more.
    double expected;
    double measured;  // As the last success left it. Infinite before the first.
  };
  Reading Read(std::int64_t now, double rate) {
    const auto silence = static_cast<double>(now - silent_since_.load(kRelaxed));
    const double peak = peak_.load(kRelaxed);
    const std::int64_t step_ends_at = step_ends_at_.load(kRelaxed);
    if (now < step_ends_at) [[likely]] {
      return {std::max(peak, silence), peak};
    }
    // A Lease that is held for longer than the latency it reports cannot tell that for itself.
    if (step_ends_at != kNoStep) step_ends_at_.store(kNoStep, kRelaxed);
    return {std::max(peak / Decay(now, rate), silence), measured_.load(kRelaxed)};
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  static constexpr double kRoot = 64;
  static constexpr double kSteps = 64;
  static constexpr std::int64_t kNoStep = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t kNobodyWaits = std::int64_t{3} << 61;  // Later than any `now`.

  void Answer(std::int64_t at, double estimate) {
    peak_.store(estimate, kRelaxed);
    measured_.store(estimate, kRelaxed);
    silent_since_.store(at, kRelaxed);
    EndWait();
  }
  // A time is stored only by a request that is counted, so the last to leave has the last word. It
  // may overwrite that of one just starting, which the next Start() mends.
  void EndWait() {
    if (waiting_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      silent_since_.store(kNobodyWaits, kRelaxed);
    }
  }
  // The divisor for the time since the peak: exp(x), as (1 + x / 64) ^ 64. That is within 8% over
  // the first three decay times, and the same on every machine.
  double Decay(std::int64_t now, double rate) const {
    const auto age = static_cast<double>(now - peak_at_.load(kRelaxed));
    double power = std::max(1 + age * rate, 1.0);
#pragma GCC unroll 6
    for (int i = 0; i < 6; ++i) power *= power;
    return power;
  }

  std::atomic<std::uint64_t> waiting_ = 0;
  std::atomic<std::int64_t> started_at_ = 0;  // Of the latest request.
  std::atomic<std::int64_t> silent_since_ = kNobodyWaits;
  std::atomic<std::int64_t> step_ends_at_ = kNoStep;
  std::atomic<double> peak_ = 0;
  std::atomic<double> measured_ = std::numeric_limits<double>::infinity();
  std::atomic<double> rate_ = 0;  // Of the latest request's View.
  std::atomic<std::int64_t> peak_at_ = 0;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_STATE_LATENCY_ESTIMATE_H_
