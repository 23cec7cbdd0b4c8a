// A Plan compiled for picking, and the slot through which Pickers get it.

#ifndef NEARPICK_SRC_SELECT_REQUEST_SNAPSHOT_H_
#define NEARPICK_SRC_SELECT_REQUEST_SNAPSHOT_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/fork.h"
#include "nearpick/picker.h"
#include "nearpick/plan.h"
#include "pickers/picker_spec.h"
#include "select/request/affinity.h"
#include "select/request/directory.h"
#include "select/request/pools.h"
#include "select/state/selector_shared.h"
#include "tables/rotation_table.h"

namespace nearpick::internal {

// What a View lends to each of its snapshots.
struct ViewParts {
  std::shared_ptr<SelectorShared> ledger;
  std::uint32_t view = 0;
  std::shared_ptr<AffinityTable> affinity = {};  // Null unless the policy has affinity.
};

// Sums over a snapshot's endpoints, which Advise() counts again only now and then.
struct Census {
  std::atomic<std::int64_t> asks_left = 0;
  std::atomic<std::int64_t> taken_at = 0;
  std::atomic<std::int64_t> in_flight = 0;     // On the endpoints with a share.
  std::atomic<std::int64_t> room = 0;          // On those, less what has been advised to come.
  std::atomic<std::int64_t> standby_room = 0;  // On the others.
};

// The requests in flight that bounded load counts only once enough asks have paid for it.
struct Recount {
  std::atomic<std::int64_t> asks_left = 0;
  // Whether SelectorShared::bounded_in_flight may include requests on endpoints that have no share,
  // or were removed. While it may, `total` stands in for it.
  std::atomic<bool> has_others = true;
  std::atomic<std::int64_t> total = 0;      // On the endpoints with a share,
  std::atomic<std::int64_t> bounded = 0;    // and the Selector's figure at that time.
  std::atomic<std::int64_t> unbounded = 0;  // From another View or an earlier policy.
};

// Shared by all the Pickers of a View. Thread-safe, and what it answers never changes. Make and
// publish it under the writer lock.
struct Snapshot {
  Snapshot(Plan made, ViewParts lent);

  const EndpointSet& endpoint_set() const { return plan.data().planner().endpoint_set(); }
  bool has_limits() const { return max_in_flight != 0 || has_own_limits; }
  std::uint32_t LimitOf(const Endpoint& endpoint) const {
    return has_own_limits && endpoint.max_in_flight != 0 ? endpoint.max_in_flight : max_in_flight;
  }
  std::uint64_t CeilingOf(const Endpoint& endpoint) const {
    return has_own_limits ? RequestCounter::Ceiling(LimitOf(endpoint)) : ceiling;
  }
  // Whether it has a weight, passes every hard filter, and is not unhealthy.
  bool MayServe(Row row) const;
  // Whether keys that are bound to it stay.
  bool KeepsSessions(Row row) const;
  // Whether a member may take one more request under bounded-load hashing.
  bool IsWithinBound(const LivePool& pool, Member member) const;
  // Pools::Holding(), in constant time. The row may be kNotFound.
  const LivePool* PoolOf(Row row) const;
  // By choice. Null while another thread fills it in.
  void* const* UserData() const;
  // Takes the FullMarks off the endpoints that have gained room.
  void CatchUpWithRoom() const;

  Plan plan;
  ViewParts parts;
  const PickerSpec& picker;
  std::uint32_t max_in_flight;
  bool has_own_limits;
  std::uint64_t ceiling;  // For every endpoint, or 0 if they have their own.
  double latency_rate;    // LatencyEstimate::RateOf() the picker's decay, or 0.
  std::int64_t affinity_timeout;
  const double* share_of_row;
  WeightedEndpoints choices;  // ChoicesOf() the Plan.
  RotationTable table;
  Pools pools;
  std::shared_ptr<const Directory> directory;
  Miss miss;
  std::uint64_t drop_below;  // The dropped part of all 64-bit numbers.
  bool sheds;                // Some or all requests get nothing.
  // Set if it gives every key's choice, with nothing else to decide.
  const MaglevTable* by_maglev = nullptr;
  const Ring* by_ring = nullptr;
  std::unique_ptr<void*[]> user_data;
  FilledOnce user_data_once;
  std::unique_ptr<const LivePool*[]> pool_of_row;  // Null if one pool takes all the traffic.
  FilledOnce pool_of_row_once;
  std::vector<Rows> spares;  // SpareRows() of the Plan. Whoever makes the snapshot fills them in.
  // Requests write these, so they are kept off the lines above.
  alignas(64) mutable std::atomic<std::uint64_t> room_log_read = 0;
  mutable Census census;
  mutable Recount recount;
};

// Thread-safe. Its mutex is held only to copy or swap a pointer.
class SnapshotSlot {
 public:
  // Starts at 1 with the first snapshot, so that 0 can mean "none yet".
  const std::atomic<std::uint64_t>& version() const { return version_; }
  std::uint32_t NextPickerOrdinal() { return pickers_.fetch_add(1, std::memory_order_relaxed); }

  std::shared_ptr<const Snapshot> Read(std::uint64_t* version = nullptr) const {
    const std::lock_guard lock(mutex_);
    if (version != nullptr) *version = version_.load(std::memory_order_relaxed);
    return current_;
  }

  // Returns the snapshot that it replaces. The endpoints must be current. Allocates nothing.
  std::shared_ptr<const Snapshot> Publish(std::shared_ptr<const Snapshot> snapshot);

 private:
  // Every pick reads this, so it has a cache line that nothing else writes to.
  alignas(64) std::atomic<std::uint64_t> version_ = 0;
  alignas(64) mutable Mutex mutex_;
  std::shared_ptr<const Snapshot> current_;
  std::atomic<std::uint32_t> pickers_ = 0;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_REQUEST_SNAPSHOT_H_
