// One thread's tries in flight at one host.

#ifndef NEARPICK_EXAMPLES_ENVOY_TRIES_H_
#define NEARPICK_EXAMPLES_ENVOY_TRIES_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <vector>

#include "nearpick/c.h"

namespace balancer {

using Time = std::chrono::steady_clock::time_point;

// The steady clock, without the call through the C++ library, which is a cache miss of its own.
inline Time Now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return Time(std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec));
}

// Envoy does not count a try while it connects. This is its default limit for that.
inline constexpr std::chrono::seconds kConnectTime{5};
// The logger gives a try's age, so its start is known only as well as the thread keeps time.
inline constexpr std::chrono::milliseconds kTimeSlack{10};

// Envoy's own counts of a host's requests. All threads share them.
struct Activity {
  std::uint64_t begun = 0;
  std::uint64_t active = 0;
};

// The access logger ends a try, but it never sees one from a listener without it or from a filter's
// own call, and nothing marks those at the pick. Only Envoy's counts show that they are over.
class Tries {
 public:
  static constexpr std::uint64_t kNotRead = ~std::uint64_t{0};

  bool empty() const { return tries_.empty(); }
  std::size_t size() const { return tries_.size(); }

  // `begun` is the host's Activity::begun at this moment, or kNotRead.
  void Add(const nearpick_lease& lease, Time now, std::uint64_t begun);
  // Nothing names a request to both hooks, so a try is known by the time that it began. Two that
  // began together may swap leases, which changes no count. There must be one.
  nearpick_lease Take(Time began);
  void NoteAnswer(Time began, Time ended);
  // Whether one that began well after the oldest has been answered. That may be an unlogged one.
  bool HasOvertaken() const {
    return !tries_.empty() && tries_.front().began <= answered_began_ - kTimeSlack;
  }
  // Their wait says nothing of the host, which may have answered at once.
  void ReleaseOldest(std::size_t count);

  // Gives `begun` to those that have none, as if they began now. The last two counts need it.
  void FillIn(std::uint64_t begun);
  // Those that no longer wait for a connection. Any past the host's active requests are over.
  std::size_t CountSurelyConnected(Time now) const;
  // The same, if the requests that the host has begun were all ours.
  std::size_t CountLikelyConnected(Activity activity) const;
  // Those that it would have ended by now, though other threads keep its requests active.
  std::size_t CountOverdue(Activity activity, Time now) const;

 private:
  struct Try {
    Time began;
    std::uint64_t begun_before;
    nearpick_lease lease;
  };

  std::size_t CountBegunBy(Time time) const;

  std::vector<Try> tries_;  // Oldest first.
  // Of the last try that was logged with a response.
  Time answered_began_;
  Time::duration answered_in_{};
};

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_TRIES_H_
