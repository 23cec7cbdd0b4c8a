// The per-thread object that picks.

#ifndef NEARPICK_PICKER_H_
#define NEARPICK_PICKER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "nearpick/endpoint.h"
#include "nearpick/lease.h"
#include "nearpick/plan.h"
#include "nearpick/request.h"

namespace nearpick {
namespace internal {
class SnapshotSlot;
class EndpointSearch;
class Kernel;
struct Snapshot;
}  // namespace internal

// Why a pick gave no endpoint. Later releases add values.
enum class Miss : std::uint8_t {
  kNoEndpoints,  // The set is empty.
  kNoneUsable,   // All were filtered out, unhealthy or of weight 0.
  kDropped,      // The policy sheds this part of the traffic.
  kAllAvoided,   // `avoid` and `accept` leave nowhere to go.
  kAllFull,      // Wherever the request may go is at its limit of requests in flight.
};

// "no-endpoints", "none-usable", "dropped", "all-avoided" or "all-full".
std::string_view MissName(Miss miss);

struct PickCounts {
  Plan plan;                               // What all the picks followed.
  std::vector<std::uint64_t> counts = {};  // In the order of plan.entries().
  std::uint64_t missed = 0;
};

// Thread-compatible: make one for each thread, and after any fork. It may outlive its Selector,
// and then keeps to the last Plan. Its size does not depend on the number of endpoints.
class alignas(64) Picker {
 public:
  Picker(Picker&&) noexcept = default;
  Picker& operator=(Picker&&) noexcept = default;
  ~Picker() = default;

  // Null if there is no endpoint; miss() then says why. The pointer lasts until this Picker's next
  // call. O(1): allocates nothing, reads no clock and writes no shared memory. Only the first pick
  // after a change takes a lock, to copy a pointer.
  const Endpoint* Pick() { return static_cast<const Endpoint*>(Rotate<const Endpoint*>()); }
  // Like Pick(), it sees neither load nor limits, and allocates nothing. Under affinity a key reads
  // the clock.
  [[gnu::always_inline]] const Endpoint* Pick(const PickOptions& options) {
    if (Steers(options)) return Search(options, /*acquires=*/false).endpoint;
    return options.key ? PickByHash(options.key.hash()) : Pick();
  }

  // The same as Pick()->user_data.get(), or null, without reading the Endpoint. That saves a cache
  // miss in a process that has many. Calling both by turns is slower than either.
  void* PickUserData() { return const_cast<void*>(Rotate<void*>()); }

  // Fills `out` as that many single picks would, all under one Plan, for hosts that balance
  // packets. Returns how many found an endpoint; the others are null.
  std::size_t PickBatch(std::span<const Endpoint*> out);
  std::size_t PickBatch(std::span<void*> user_data);
  // The same for keys, each a RequestKey::hash(). It makes as many as the shorter span has.
  std::size_t PickBatch(std::span<const std::uint64_t> hashes, std::span<const Endpoint*> out);
  std::size_t PickBatch(std::span<const std::uint64_t> hashes, std::span<void*> user_data);

  // Picks by load, within the limits, and counts the request as in flight. The Lease is empty if
  // there is no endpoint. Allocates nothing, and locks no more than Pick() does.
  [[gnu::always_inline]] Lease Acquire() {
    Current();
    const internal::Grant grant = without_key_(*this, 0);
    return {grant, origin_, 0};
  }
  [[gnu::always_inline]] Lease Acquire(const PickOptions& options) {
    const std::uint64_t hash = options.key.hash();
    internal::Grant grant;
    if (Steers(options)) {
      grant = Search(options, /*acquires=*/true);
    } else {
      Current();
      grant = (options.key ? with_key_ : without_key_)(*this, hash);
    }
    return {grant, origin_, hash};
  }

  // Meaningful after a pick that gave nothing.
  Miss miss() const { return miss_; }

  // Makes that many picks under the current Plan, and counts them.
  PickCounts Count(std::uint64_t picks);

  // Lets go of the Plan, so that an idle thread does not keep removed endpoints alive. The next
  // pick takes up the current one.
  void Release();

 private:
  friend class View;
  friend class internal::EndpointSearch;
  friend class internal::Kernel;
  using Acquirer = internal::Grant (*)(Picker& picker, std::uint64_t hash);

  Picker(std::shared_ptr<internal::SnapshotSlot> channel, std::uint64_t seed);

  // Inlined, so that options that a caller does not set cost it nothing.
  [[gnu::always_inline]] static bool Steers(const PickOptions& options) {
    return !options.avoid.empty() || !options.prefer.empty() || options.accept;
  }

  // Tells apart, in prepared_for_, the two things that results_ can be an array of.
  template <typename Result>
  static std::uint64_t Stamp(std::uint64_t version) {
    return std::is_same_v<Result, void*> ? ~version : version;
  }

  // Gives the pick that was prepared, and prepares the next. The tables of many services do not
  // stay in the cache. With the cell fetched two picks early and the result one pick early, no pick
  // waits for either.
  template <typename Result>
  const void* Rotate() {
    if (Stamp<Result>(latest_->load(std::memory_order_acquire)) != prepared_for_ ||
        --turns_to_slip_ < 0) [[unlikely]] {
      return PickUnprepared(std::is_same_v<Result, void*>);
    }
    const Result picked = static_cast<const Result*>(results_)[prepared_];
    __extension__ using Wide = unsigned __int128;
    std::uint64_t cursor = cursor_;
    std::uint64_t step = step_;
    // Keeps the loads apart from the add. Folded into it, they miss the fast store forwarding of
    // some processors, and a pick takes a quarter longer.
    __asm__("" : "+r"(cursor), "+r"(step));
    cursor += step;
    cursor_ = cursor;
    const Wide later = static_cast<Wide>(cursor + step) * cell_count_;
    __builtin_prefetch(cells_ + static_cast<std::uint64_t>(later >> 64));
    return PrepareAfter(picked, cursor);
  }

  // The cell at a place plus the offset in it, whose upper half is the choice.
  // tables/rotation_table.h describes the table.
  std::uint64_t SumAt(std::uint64_t cursor) const {
    __extension__ using Wide = unsigned __int128;
    const Wide place = static_cast<Wide>(cursor) * cell_count_;
    auto cell = static_cast<std::uint64_t>(place >> 64);
    auto offset = static_cast<std::uint64_t>(place);
    __asm__("" : "+r"(cell), "+r"(offset));  // Or GCC may pass the product through the stack.
    return cells_[cell] + (offset >> 32);
  }

  // Hands back `picked`, so that the rare case is a tail call.
  const void* PrepareAfter(const void* picked, std::uint64_t cursor) {
    const std::uint64_t sum = SumAt(cursor);
    if (static_cast<std::int64_t>(sum) < 0) [[unlikely]] {
      return PrepareFlaggedAfter(picked, sum);
    }
    __builtin_prefetch(static_cast<void* const*>(results_) + (sum >> 32));
    prepared_ = static_cast<std::uint32_t>(sum >> 32);
    return picked;
  }

  // Moves the rotation on, for all but Rotate(). Returns the sum of the turn.
  std::uint64_t Advance() {
    prepared_for_ = 0;
    const std::uint64_t cursor = cursor_;
    cursor_ = cursor + step_;
    return SumAt(cursor);
  }

  const internal::Snapshot& Current() {
    if (latest_->load(std::memory_order_acquire) != version_) [[unlikely]] {
      Refresh();
    }
    return *snapshot_;
  }

  void Refresh();
  void Slip();
  // The next four go by the snapshot that is held.
  bool Sheds();                // Whether the next request gets nothing. If so, it sets miss_.
  std::uint32_t NextChoice();  // For one that is not shed.
  template <typename Result>
  void FillTurns(const Result* results, std::span<Result> out);  // `results` is by choice.
  template <typename Result>
  std::size_t FillBatch(const std::uint64_t* hashes, std::span<Result> out);
  const void* PickUnprepared(bool wants_user_data);
  const void* PrepareFlaggedAfter(const void* picked, std::uint64_t sum);
  const Endpoint* PickByHash(std::uint64_t hash);
  const Endpoint* SearchByHash(std::uint64_t hash);
  internal::Grant Search(const PickOptions& options, bool acquires);

  // What Pick() touches shares one cache line.
  const std::atomic<std::uint64_t>* latest_ = nullptr;
  std::uint64_t prepared_for_ = 0;  // The Stamp() of the version in which prepared_ holds, or 0.
  std::uint32_t prepared_ = 0;      // The choice that cursor_ leads to.
  std::int32_t turns_to_slip_ = 0;
  std::uint64_t cursor_ = 0;  // The place of the next turn.
  std::uint64_t step_ = 0;
  std::uint64_t cell_count_ = 0;
  const std::uint64_t* cells_ = nullptr;
  const void* results_ = nullptr;  // By choice: the endpoints, or their user_data.

  std::uint64_t version_ = 0;  // Of snapshot_.
  std::shared_ptr<const internal::Snapshot> snapshot_;
  Acquirer without_key_ = nullptr;
  Acquirer with_key_ = nullptr;
  std::uint64_t shard_offset_ = 0;  // In bytes, of its own counter among an endpoint's.
  std::uint64_t random_ = 0;
  std::uint64_t spare_random_ = 0;  // For retries and all else that must not disturb first tries.
  Lease::Origin origin_;            // Of the latest Lease.
  std::uint64_t slip_to_ = 0;
  std::uint64_t drop_cursor_ = 0;
  std::shared_ptr<internal::SnapshotSlot> channel_;
  std::uint32_t ordinal_ = 0;  // Among its View's Pickers.
  Miss miss_ = Miss::kNoEndpoints;
};

}  // namespace nearpick

#endif  // NEARPICK_PICKER_H_
