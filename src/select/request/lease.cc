#include "nearpick/lease.h"

#include <algorithm>
#include <memory>

#include "nearpick/internal/ticket.h"
#include "select/state/live_endpoint.h"

namespace nearpick {
namespace {

namespace ticket = internal::ticket;
using internal::EndpointState;
using internal::RequestCounter;

constexpr std::int64_t kSecond = 1'000'000'000;
constexpr std::int64_t kYear = std::int64_t{365} * 24 * 3600;  // In seconds.

// From 0 to a year, which keeps the sums finite whatever a caller reports. It reads the Duration's
// two words, since absl::ToInt64Nanoseconds() is a call that would add a quarter to a request.
std::int64_t NanosecondsOf(absl::Duration latency) {
  const std::int64_t seconds = absl::time_internal::GetRepHi(latency);
  const std::int64_t rest =
      absl::time_internal::GetRepLo(latency) / absl::time_internal::kTicksPerNanosecond;
  if (seconds == 0) [[likely]] {
    return rest;
  }
  return seconds < 0 ? 0 : seconds < kYear ? seconds * kSecond + rest : kYear * kSecond;
}

// Returns the Selector if it is to hear of a run of failures. Ending the Lease may free all else
// that holds it.
[[gnu::noinline]] std::shared_ptr<internal::SelectorShared> AddFailure(EndpointState& state) {
  internal::SelectorShared& shared = state.ledger();
  if (shared.requests.reads_load) state.failure_rate().Add(false, shared.Nanos(/*is_coarse=*/true));
  const bool is_streak = state.With([&](internal::OutcomeStats& stats, std::uint64_t) {
    ++stats.failures;
    return stats.streak.AddFailure(stats.successes,
                                   shared.failure_streak_limit.load(std::memory_order_relaxed));
  });
  return is_streak ? shared.shared_from_this() : nullptr;
}

// Out of line, so that the usual report needs no stack frame.
template <typename... Outcome>
[[gnu::noinline]] void StoreAndFinish(Lease& lease, const LoadReport& load, EndpointState& state,
                                      Outcome... outcome) {
  state.StoreLoad(load);
  lease.Finish(outcome...);
}

}  // namespace

void Lease::Finish(bool ok, absl::Duration latency) {
  if (endpoint_ == nullptr) return;
  const std::int64_t nanoseconds = NanosecondsOf(latency);
  if (ok && absl::time_internal::GetRepHi(latency) == 0) [[likely]] {
    // Under a second, so that the counter's sum cannot wrap.
    const auto succeed = [&](RequestCounter& counter) {
      counter.AddLatency(nanoseconds);
      Succeed(counter);
    };
    const std::uintptr_t flags = ticket_ & ticket::kFlags;
    if (flags == 0) [[likely]] {
      return succeed(ticket::CounterAt(ticket_));
    }
    RequestCounter& counter = ticket::CounterOf(ticket_);
    if (flags == ticket::kTimed && counter.state->latency().TrySucceedInStep(nanoseconds)) {
      ticket_ = ticket::For(counter, 0);
      return succeed(counter);
    }
  }
  End(static_cast<Verdict>(ok), nanoseconds);
}

void Lease::Finish(bool ok, const LoadReport& load) {
  if (endpoint_ == nullptr) return;
  EndpointState& state = *ticket::CounterOf(ticket_).state;
  if (!state.load_slot().TryStoreUsual(load, state.ledger())) [[unlikely]] {
    return StoreAndFinish(*this, load, state, ok);
  }
  Finish(ok);
}

void Lease::Finish(bool ok, absl::Duration latency, const LoadReport& load) {
  if (endpoint_ == nullptr) return;
  EndpointState& state = *ticket::CounterOf(ticket_).state;
  if (!state.load_slot().TryStoreUsual(load, state.ledger())) [[unlikely]] {
    return StoreAndFinish(*this, load, state, ok, latency);
  }
  Finish(ok, latency);
}

void Lease::Release(absl::Duration latency) {
  if (endpoint_ != nullptr) End(kNoVerdict, NanosecondsOf(latency));
}

void Lease::Report(bool ok) {
  if (endpoint_ != nullptr) Record(static_cast<Verdict>(ok), kNoLatency, /*ends=*/false);
}

void Lease::Report(bool ok, absl::Duration latency) {
  if (endpoint_ == nullptr) return;
  Record(static_cast<Verdict>(ok), NanosecondsOf(latency), /*ends=*/false);
}

std::uintptr_t Lease::Abandon(internal::Grant grant, std::int64_t acquired_at) {
  Lease lease(grant, {acquired_at}, 0);
  lease.End(kNoVerdict, kNoLatency);
  return lease.ticket_;
}

[[gnu::noinline]] void Lease::End(Verdict verdict, std::int64_t latency) {
  Record(verdict, latency, /*ends=*/true);
}

[[gnu::always_inline]] inline void Lease::Record(Verdict verdict, std::int64_t latency, bool ends) {
  const auto& record = internal::LiveEndpoint::Of(*endpoint_);
  const std::uintptr_t flags = ticket_;
  RequestCounter& counter = ticket::CounterOf(flags);
  EndpointState& state = *counter.state;
  // First, since the host's code may run below, and may look at this Lease.
  if (ends) endpoint_ = nullptr;
  ticket_ = ends ? counter.fingerprint : (flags | ticket::kReported) & ~ticket::kTimed;

  if ((flags & ticket::kTimed) != 0) {
    const std::int64_t now = state.ledger().Nanos();
    if (latency == kNoLatency) latency = std::max<std::int64_t>(now - origin_.acquired_at, 0);
    if (verdict == kSuccess) {
      state.latency().Succeed(now, latency);
    } else {
      state.latency().Abandon(now, latency);
    }
  }
  if ((flags & (ticket::kInTotal | ticket::kAdvised | ticket::kReported)) != 0) [[unlikely]] {
    if (ends && (flags & ticket::kInTotal) != 0) --state.ledger().bounded_in_flight;
    if (ends && (flags & ticket::kAdvised) != 0) --state.advised_to_move;
    if ((flags & ticket::kReported) != 0) return record.Count(counter, false, ends);
  }
  if (verdict != kNoVerdict && latency != kNoLatency) state.AddLatency(counter, latency);
  if (verdict == kSuccess) [[likely]] {
    if (ends && counter.TryLeaveWithSuccess()) return;
    if (!state.failure_rate().is_zero())
      state.failure_rate().Add(true, state.ledger().Nanos(/*is_coarse=*/true));
    return record.Count(counter, true, ends);
  }
  if (verdict == kNoVerdict) state.AddReleased(counter);
  const auto to_wake = verdict == kFailure ? AddFailure(state) : nullptr;
  record.Count(counter, false, ends);
  if (to_wake != nullptr) to_wake->NoteFailureStreak();
}

}  // namespace nearpick
