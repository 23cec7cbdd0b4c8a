// What a Selector's Leases need of it. It lives for as long as any of them does.

#ifndef NEARPICK_SRC_SELECT_STATE_SELECTOR_SHARED_H_
#define NEARPICK_SRC_SELECT_STATE_SELECTOR_SHARED_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "base/fork.h"
#include "base/monotonic.h"
#include "nearpick/clock.h"
#include "select/state/alarm.h"
#include "select/state/request_shared.h"

namespace nearpick::internal {

class SnapshotSlot;

// Whoever arranges a Selector's ticks.
class TickWaker {
 public:
  // Looks again at when the next tick is due. Allocates nothing.
  virtual void Wake() = 0;
  // The same, for a caller that must run none of the host's code.
  virtual void WakeQuietly() = 0;

 protected:
  ~TickWaker() = default;
};

// Thread-safe.
class SelectorShared : public std::enable_shared_from_this<SelectorShared> {
 public:
  static constexpr std::uint32_t kFirstView = 1;  // The Selector's own.

  // `is_steady` if the clock's Elapsed() is std::chrono::steady_clock.
  SelectorShared(std::shared_ptr<Clock> clock, bool is_steady, std::uint64_t seed)
      : clock_(std::move(clock)),
        origin_(clock_->Now() - clock_->Elapsed()),
        seed_(seed),
        is_steady_(is_steady) {
    load_reports.AnswerFrom(Alarm::kAtOnce);
    requests.advice_luck = seed;
  }

  const Clock& clock() const { return *clock_; }
  std::uint64_t seed() const { return seed_; }  // For planning. Each Picker has its own.
  // The Selector's own timeline starts at the wall clock's time, and never steps.
  absl::Time origin() const { return origin_; }
  // Requests call this, so the real clock is read with no virtual call and no conversions.
  std::int64_t Nanos(bool is_coarse = false) const {
    if (!is_steady_) [[unlikely]] {
      return absl::ToInt64Nanoseconds(clock_->Elapsed());
    }
    return MonotonicNanos(is_coarse);
  }
  // A time on that timeline, as Nanos() would give it. InfiniteFuture() is Alarm::kNever.
  std::int64_t NanosAt(absl::Time time) const {
    // Rounded up, or a tick could come a fraction of a nanosecond before it has anything to do.
    return absl::ToInt64Nanoseconds(absl::Ceil(time - origin_, absl::Nanoseconds(1)));
  }

  // A Lease names its View by a number, since a counted reference would cost two more atomic
  // operations a request.
  std::uint32_t AddView(std::weak_ptr<const SnapshotSlot> channel) {
    const std::lock_guard lock(mutex_);
    if (views_.size() >= sweep_at_) {
      std::erase_if(views_, [](const auto& each) { return each.second.expired(); });
      sweep_at_ = 2 * views_.size();
    }
    views_[++last_view_] = std::move(channel);
    return last_view_;
  }
  std::shared_ptr<const SnapshotSlot> FindView(std::uint32_t view) const {
    const std::lock_guard lock(mutex_);
    const auto found = views_.find(view);
    return found == views_.end() ? nullptr : found->second.lock();
  }

  // These ask for a tick. Hold no lock: the first two may call SelectorOptions::on_earlier_tick.
  void NoteFailureStreak() { Raise(failure_streaks, &TickWaker::Wake); }
  void NoteLoadReport() { Raise(load_reports, &TickWaker::Wake); }
  void NoteReleasedSnapshot() { Raise(released_snapshots, &TickWaker::WakeQuietly); }
  std::int64_t AlarmsDue() const {
    return std::min({failure_streaks.due(), load_reports.due(), released_snapshots.due()});
  }

  std::weak_ptr<TickWaker> waker;  // Set once, before any request.
  Alarm failure_streaks;
  Alarm load_reports;
  Alarm released_snapshots;
  std::atomic<std::uint32_t> failure_streak_limit = 0;  // 0 while that detector is off.
  std::atomic<std::uint64_t> serials = 0;
  RequestShared requests;
  alignas(64) std::atomic<std::int64_t> bounded_in_flight = 0;  // Only under bounded-load hashing.

 private:
  void Raise(Alarm& alarm, void (TickWaker::*wake)()) const {
    if (!alarm.Raise()) [[likely]] {
      return;
    }
    if (const std::shared_ptr<TickWaker> ticks = waker.lock()) (*ticks.*wake)();
  }

  alignas(64) const std::shared_ptr<Clock> clock_;
  const absl::Time origin_;
  const std::uint64_t seed_;
  const bool is_steady_;
  mutable Mutex mutex_;
  std::map<std::uint32_t, std::weak_ptr<const SnapshotSlot>> views_;
  std::size_t sweep_at_ = 0;
  std::uint32_t last_view_ = 0;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_STATE_SELECTOR_SHARED_H_
