// A request in flight.

#ifndef NEARPICK_LEASE_H_
#define NEARPICK_LEASE_H_

#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/time/time.h"
#include "nearpick/endpoint.h"
#include "nearpick/internal/ticket.h"
#include "nearpick/load_report.h"

namespace nearpick {
class Picker;
namespace internal {
class Adviser;
class EndpointSearch;

// What a request is given. Two words, so that it is returned in registers.
struct Grant {
  const Endpoint* endpoint = nullptr;
  std::uintptr_t ticket = 0;  // Where it is counted.
};
}  // namespace internal

// Whether a long-lived connection should be made again, and why. Later releases add values.
enum class Advice : std::uint8_t {
  kKeep,
  kEndpointLeft,  // It was removed, or would no longer be picked.
  kNearerTier,    // It is only a standby now, and a pool in use has room.
  kOverShare,     // It holds well over its share of the requests in flight.
  kKeyMoved,      // New requests with its key go to another endpoint.
};

// "keep", "endpoint-left", "nearer-tier", "over-share" or "key-moved".
std::string_view AdviceName(Advice advice);

// Counts one request against its endpoint's identity, and keeps the endpoint and its user_data
// alive, past removal and past the Selector. Thread-compatible: it may be finished on any thread.
class Lease {
 public:
  Lease() = default;
  Lease(Lease&& other) noexcept
      : endpoint_(std::exchange(other.endpoint_, nullptr)),
        ticket_(other.ticket_),
        origin_(other.origin_),
        advising_(other.advising_),
        key_(other.key_) {}
  Lease& operator=(Lease&& other) noexcept {
    const Endpoint* const endpoint = std::exchange(other.endpoint_, nullptr);
    Release();
    endpoint_ = endpoint;
    ticket_ = other.ticket_;
    origin_ = other.origin_;
    advising_ = other.advising_;
    key_ = other.key_;
    return *this;
  }
  ~Lease() { Release(); }

  // Null if none was acquired, and once it is finished or released.
  const Endpoint* endpoint() const { return endpoint_; }
  explicit operator bool() const { return endpoint_ != nullptr; }
  // The same as endpoint()->user_data.get(), with one cache miss fewer. Null if it is empty.
  void* user_data() const {
    return endpoint_ != nullptr ? internal::ticket::CounterOf(ticket_).user_data : nullptr;
  }

  // Reports the outcome and ends the Lease; does nothing if it has ended. Without a latency,
  // peakEwma takes the time since Acquire(). Allocates nothing, and a success takes no lock. A
  // failure only marks an ejection as due.
  void Finish(bool ok = true) {
    if (endpoint_ == nullptr) return;
    if (ok && (ticket_ & internal::ticket::kFlags) == 0) [[likely]] {
      return Succeed(internal::ticket::CounterAt(ticket_));
    }
    End(static_cast<Verdict>(ok), kNoLatency);
  }
  void Finish(bool ok, absl::Duration latency);
  // The same, with the load that the response reported. That adds a few stores, and no lock.
  void Finish(bool ok, const LoadReport& load);
  void Finish(bool ok, absl::Duration latency, const LoadReport& load);
  // Ends it with no verdict, as for a request that was cancelled. Under peakEwma, the time that it
  // waited still counts as a lower bound on the endpoint's latency.
  void Release() {
    if (endpoint_ == nullptr) return;
    ticket_ = Abandon({std::exchange(endpoint_, nullptr), ticket_}, origin_.acquired_at);
  }
  // The same, where the endpoint kept it waiting for only `latency`, as when the client was slow.
  void Release(absl::Duration latency);
  // Reports the outcome now, and keeps the Lease in flight: for a connection, once it is made. Only
  // the first outcome counts, so ending the Lease adds none.
  void Report(bool ok);
  void Report(bool ok, absl::Duration latency);

  // For long-lived connections; ask now and then. Each Lease waits its own random part of
  // Reconnect::spread before it advises a move, and keeps to that while the reason lasts. Reads the
  // clock and takes short locks. Amortised O(1).
  Advice Advise();

 private:
  friend class Picker;
  friend class internal::Adviser;
  friend class internal::EndpointSearch;

  enum Verdict : std::uint8_t { kFailure, kSuccess, kNoVerdict };
  // It has no reason to move; has one, and waits its turn; or has one, but nowhere to go.
  enum Pace : std::uint8_t { kSettled, kWaiting, kBlocked };
  static constexpr std::int64_t kNoLatency = -1;

  // What the Picker tells it. Times are in nanoseconds of Clock::Elapsed().
  struct Origin {
    std::int64_t acquired_at = 0;  // Only if it is timed.
    std::uint64_t view = 0;
  };
  // What Advise() keeps.
  struct Advising {
    std::int64_t waits_since = 0;
    std::uint32_t luck = 0;
    Advice advice = Advice::kKeep;
    Pace pace = kSettled;
    std::uint16_t padding = 0;  // So that the whole is zeroed by one store.
  };

  Lease(internal::Grant grant, const Origin& origin, std::uint64_t key)
      : endpoint_(grant.endpoint), ticket_(grant.ticket), origin_(origin), key_(key) {}

  // Returns the ticket of an ended Lease. It is not given `this`, so that a temporary Lease can
  // stay in registers.
  static std::uintptr_t Abandon(internal::Grant grant, std::int64_t acquired_at);
  // For a Lease that has no flags.
  [[gnu::always_inline]] void Succeed(internal::RequestCounter& counter) {
    const std::uint64_t fingerprint = counter.fingerprint;
    if (!counter.TryLeaveWithSuccess()) [[unlikely]] {
      return End(kSuccess, kNoLatency);
    }
    endpoint_ = nullptr;
    ticket_ = fingerprint;
  }
  void End(Verdict verdict, std::int64_t latency);
  void Record(Verdict verdict, std::int64_t latency, bool ends);

  const Endpoint* endpoint_ = nullptr;
  std::uintptr_t ticket_ = 0;  // Once it has ended, its identity's fingerprint, for `avoid`.
  Origin origin_;
  Advising advising_;
  std::uint64_t key_ = 0;  // The request's hash; 0 is none.
};

}  // namespace nearpick

#endif  // NEARPICK_LEASE_H_
