// The system's monotonic clock, in nanoseconds.

#ifndef NEARPICK_SRC_BASE_MONOTONIC_H_
#define NEARPICK_SRC_BASE_MONOTONIC_H_

#include <chrono>
#include <cstdint>
#include <ctime>

namespace nearpick::internal {

// On the timeline of std::chrono::steady_clock. A coarse reading is cheaper on Linux, and
// lags by up to a tick of the kernel: 1 to 10 ms.
inline std::int64_t MonotonicNanos([[maybe_unused]] bool is_coarse) {
#ifdef __linux__
  timespec now;
  clock_gettime(is_coarse ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC, &now);
  return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
#else
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
}

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_BASE_MONOTONIC_H_
