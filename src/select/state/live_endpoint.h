// An endpoint inside a Selector, and its count of requests in flight.
//
// An update that changes an endpoint makes a new LiveEndpoint on the same EndpointState. The
// current one's RequestCounters hold the identity's whole count, so acquiring and finishing are one
// atomic operation each. That count also keeps the LiveEndpoint alive.
//
// While no View reads the count, it is sharded: each Picker uses one of several counters, and
// threads do not share a line. Once one does, the shards are closed and their counts move to the
// main counter. A LiveEndpoint that is replaced or removed is retired, which closes them all.
// Leases on a closed counter end under the EndpointState's lock, and the last on a retired
// LiveEndpoint, or the last snapshot, frees it.

#ifndef NEARPICK_SRC_SELECT_STATE_LIVE_ENDPOINT_H_
#define NEARPICK_SRC_SELECT_STATE_LIVE_ENDPOINT_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "base/fork.h"
#include "nearpick/endpoint.h"
#include "nearpick/internal/request_counter.h"
#include "select/state/latency_estimate.h"
#include "select/state/load_slot.h"
#include "select/state/outcome_stats.h"
#include "select/state/packed_endpoint.h"
#include "select/state/selector_shared.h"

namespace nearpick::internal {

class LiveEndpoint;

// The state of one identity, from when it joins the set until it leaves and its Leases have ended.
// Thread-safe. Only With() takes a lock.
class EndpointState {
 public:
  explicit EndpointState(std::shared_ptr<SelectorShared> ledger)
      : ledger_(std::move(ledger)), serial_(++ledger_->serials) {}

  SelectorShared& ledger() const { return *ledger_; }
  std::uint64_t serial() const { return serial_; }  // Never reused, as an identity can be.
  FailureRate& failure_rate() { return history_.failure_rate; }
  LatencyEstimate& latency() { return latency_; }
  LoadSlot& load_slot() { return load_slot_; }
  void StoreLoad(const LoadReport& report) { load_slot_.Store(report, *ledger_); }

  // In the next two, `counter` is that of a Lease which has not yet left it.
  void AddReleased(RequestCounter& counter) {
    if (counter.released.fetch_add(1, std::memory_order_relaxed) == RequestCounter::kSettle)
        [[unlikely]] {
      Settle();  // Long before the count could wrap.
    }
  }
  void AddLatency(RequestCounter& counter, std::uint64_t nanoseconds) {
    if (nanoseconds >= RequestCounter::kLongLatency) [[unlikely]] {
      latency_seconds_.fetch_add(nanoseconds / 1'000'000'000, std::memory_order_relaxed);
      nanoseconds %= 1'000'000'000;
    }
    counter.AddLatency(nanoseconds);
  }

  // Runs use(stats, requests in flight) under the lock, with all outcomes counted.
  template <typename Use>
  auto With(Use use) {
    const std::lock_guard lock(mutex_);
    const Settling settling(*this);
    return use(history_, settling.in_flight);
  }

  std::atomic<std::uint32_t> advised_to_move = 0;  // Leases in flight.

 private:
  friend class LiveEndpoint;

  // Moves what was counted without the lock to the OutcomeStats, and afterwards the state of the
  // FailureRate back to the main counter's flag.
  struct Settling {
    explicit Settling(EndpointState& account);
    ~Settling();
    EndpointState& account;
    std::uint64_t in_flight = 0;
  };

  void Settle();
  void TakeSums(RequestCounter& counter);

  LatencyEstimate latency_;
  const std::shared_ptr<SelectorShared> ledger_;
  const std::uint64_t serial_;
  OutcomeStats history_;
  std::atomic<std::uint64_t> latency_seconds_ = 0;
  Mutex mutex_;
  const LiveEndpoint* current_ = nullptr;
  std::uint64_t on_retired_ = 0;  // Leases on retired LiveEndpoints.
  LoadSlot load_slot_;
};

// What every Endpoint in a Selector's EndpointSet really is. Its counters follow it in memory.
// Thread-safe.
class alignas(RequestCounter) LiveEndpoint : public Endpoint {
 public:
  static constexpr std::uint32_t kShards = 8;  // The first is the main counter.

  // What Listings share to own a LiveEndpoint. An update that changes nothing in it reads only
  // this.
  class Owner {
   public:
    // The LiveEndpoint counts nothing until MakeCurrent(), so it can go if the update is refused.
    Owner(const Endpoint& endpoint, absl::Time started, std::shared_ptr<EndpointState> account)
        : packed_(endpoint), record_(Make(endpoint, started, std::move(account))) {}
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { record_->Disown(); }

    const PackedEndpoint& packed() const { return packed_; }
    const LiveEndpoint& record() const { return *record_; }

   private:
    PackedEndpoint packed_;
    const LiveEndpoint* record_;
  };

  static const LiveEndpoint& Of(const Endpoint& endpoint) {
    return static_cast<const LiveEndpoint&>(endpoint);
  }

  // Retires the EndpointState's current LiveEndpoint. Call it before any Picker can see this one.
  void MakeCurrent() const;
  // Moves the whole count to the main counter. Call it before any Picker reads that.
  void CloseShards() const;

  // The start of its ramp by its timestamps or by first sight, on the Selector's timeline.
  absl::Time started() const { return started_; }
  std::uint64_t fingerprint() const {
    return counter().fingerprint;
  }  // XxHash64() of the identity.
  const std::shared_ptr<EndpointState>& account() const { return account_; }

  // The main counter, or the shard that many bytes on, which only RequestShared::is_sharded allows.
  RequestCounter& counter(std::size_t offset = 0) const {
    return *reinterpret_cast<RequestCounter*>(
        reinterpret_cast<std::byte*>(const_cast<LiveEndpoint*>(this) + 1) + offset);
  }
  std::uint64_t InFlight() const;  // Of all its counters, at a glance.

  // Ceilings are RequestCounter::Ceiling(), and the caller holds a snapshot with this in it.
  bool IsFull(std::uint64_t ceiling) const;  // Agrees with Enter(), races aside.
  // Counts a request, and returns where. Null if it is full.
  RequestCounter* Enter(std::uint64_t ceiling, std::size_t shard_offset) const;
  // If it is full, has the RoomLog hear of it when a request next leaves, and returns true.
  bool WatchIfFull(std::uint64_t ceiling) const;

  // For a request that entered `entered`: counts a success, or its leaving, or both. Leaving may
  // free the LiveEndpoint.
  void Count(RequestCounter& entered, bool succeeded, bool leaves) const;

 private:
  friend class EndpointState;

  static const LiveEndpoint* Make(const Endpoint& endpoint, absl::Time started,
                                  std::shared_ptr<EndpointState> account);
  LiveEndpoint(const Endpoint& endpoint, absl::Time started, std::shared_ptr<EndpointState> account,
               std::uint32_t counters);
  void Destroy() const;

  std::span<RequestCounter> counters() const { return {&counter(), counter_count_}; }
  bool TryCount(RequestCounter& open, bool succeeded, bool leaves) const;
  void Disown() const;
  // The next two need the EndpointState's lock.
  std::uint64_t Close(RequestCounter& closing) const;  // Returns its requests in flight.
  void Retire() const;

  std::shared_ptr<EndpointState> account_;
  absl::Time started_;
  std::uint32_t counter_count_;
  // Guarded by the EndpointState's lock.
  mutable bool is_owned_ = true;          // By some EndpointSet.
  mutable std::uint64_t own_leases_ = 0;  // Once retired.
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_STATE_LIVE_ENDPOINT_H_
