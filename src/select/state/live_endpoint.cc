#include "select/state/live_endpoint.h"

#include <new>

#include "base/hash.h"

namespace nearpick::internal {
namespace {

// In a larger set threads seldom meet on a line, and shards would add half to its memory.
constexpr std::uint32_t kMostShardedEndpoints = 2048;
constexpr std::align_val_t kLineAlignment{alignof(LiveEndpoint)};

struct FreeLines {
  void operator()(void* lines) const { ::operator delete(lines, kLineAlignment); }
};

template <typename Sum>
std::uint64_t Drain(std::atomic<Sum>& sum) {
  return sum.load(std::memory_order_relaxed) != 0 ? sum.exchange(0, std::memory_order_relaxed) : 0;
}

}  // namespace

EndpointState::Settling::Settling(EndpointState& account) : account(account) {
  OutcomeStats& stats = account.history_;
  if (const std::uint64_t seconds = Drain(account.latency_seconds_)) {
    stats.latency_sum += absl::Seconds(static_cast<std::int64_t>(seconds));
  }
  if (account.current_ == nullptr) {
    in_flight = account.on_retired_;
    return;
  }
  for (RequestCounter& counter : account.current_->counters()) {
    const std::uint64_t seen = counter.Load();
    if ((seen & RequestCounter::kClosed) != 0) continue;
    in_flight += RequestCounter::InFlight(seen);
    account.TakeSums(counter);
    if (const std::uint64_t successes = seen & RequestCounter::kSuccessMask) {
      counter.word.fetch_sub(successes, std::memory_order_relaxed);
      stats.successes += successes;
    }
  }
}

EndpointState::Settling::~Settling() {
  if (account.current_ == nullptr || account.failure_rate().is_zero()) return;
  account.current_->counter().word.fetch_or(RequestCounter::kFailing, std::memory_order_relaxed);
}

[[gnu::noinline]] void EndpointState::Settle() {
  With([](OutcomeStats&, std::uint64_t) {});
}

void EndpointState::TakeSums(RequestCounter& counter) {
  history_.released += Drain(counter.released);
  history_.latency_count += Drain(counter.latency_count);
  if (const std::uint64_t sum = Drain(counter.latency_sum)) {
    history_.latency_sum += absl::Nanoseconds(static_cast<std::int64_t>(sum));
  }
}

const LiveEndpoint* LiveEndpoint::Make(const Endpoint& endpoint, absl::Time started,
                                       std::shared_ptr<EndpointState> account) {
  RequestShared& shared = account->ledger().requests;
  if (shared.is_sharded && shared.versions >= kMostShardedEndpoints) shared.is_sharded = false;
  const std::uint32_t counters = shared.is_sharded ? kShards : 1;
  std::unique_ptr<void, FreeLines> lines(
      ::operator new(sizeof(LiveEndpoint) + counters * sizeof(RequestCounter), kLineAlignment));
  new (lines.get()) LiveEndpoint(endpoint, started, std::move(account), counters);
  ++shared.versions;
  return static_cast<const LiveEndpoint*>(lines.release());
}

LiveEndpoint::LiveEndpoint(const Endpoint& endpoint, absl::Time started,
                           std::shared_ptr<EndpointState> account, std::uint32_t counters)
    : Endpoint(endpoint),
      account_(std::move(account)),
      started_(started),
      counter_count_(counters) {
  if (identity.empty()) identity = address;
  const std::uint64_t fingerprint = XxHash64(identity);
  for (std::uint32_t i = 0; i < counters; ++i) {
    new (&counter(i * sizeof(RequestCounter)))
        RequestCounter{.fingerprint = fingerprint,
                       .user_data = user_data.get(),
                       .state = account_.get(),
                       .serial = static_cast<std::uint32_t>(account_->serial())};
  }
}

void LiveEndpoint::Destroy() const {
  --account_->ledger().requests.versions;
  const std::unique_ptr<void, FreeLines> lines(const_cast<LiveEndpoint*>(this));
  this->~LiveEndpoint();
}

void LiveEndpoint::MakeCurrent() const {
  account_->With([&](OutcomeStats&, std::uint64_t) {
    if (account_->current_ != nullptr) account_->current_->Retire();
    counter().word.store(account_->on_retired_ * RequestCounter::kInFlight,
                         std::memory_order_relaxed);
    account_->current_ = this;
    // Or each version's shards would take as many leaked Leases again, until the count overflowed.
    if (account_->on_retired_ < RequestCounter::kMostInFlight) return;
    for (RequestCounter& shard : counters().subspan(1)) Close(shard);
  });
}

std::uint64_t LiveEndpoint::Close(RequestCounter& closing) const {
  // Whoever comes to the word after this sees the flags, and goes to the lock to be counted.
  const std::uint64_t last = closing.word.fetch_or(
      RequestCounter::kClosed | RequestCounter::kSettle, std::memory_order_acq_rel);
  if ((last & RequestCounter::kClosed) != 0) return 0;
  account_->history_.successes += last & RequestCounter::kSuccessMask;
  account_->TakeSums(closing);
  return RequestCounter::InFlight(last);
}

void LiveEndpoint::CloseShards() const {
  if (counter_count_ == 1) return;
  account_->With([&](OutcomeStats&, std::uint64_t) {
    for (RequestCounter& shard : counters().subspan(1)) {
      counter().word.fetch_add(Close(shard) * RequestCounter::kInFlight, std::memory_order_relaxed);
    }
  });
}

void LiveEndpoint::Retire() const {
  std::uint64_t in_flight = 0;
  for (RequestCounter& each : counters()) in_flight += Close(each);
  own_leases_ = in_flight - account_->on_retired_;
  account_->on_retired_ = in_flight;
  account_->current_ = nullptr;
}

void LiveEndpoint::Disown() const {
  const bool is_unused = account_->With([&](OutcomeStats&, std::uint64_t) {
    if (account_->current_ == this) Retire();
    is_owned_ = false;
    return own_leases_ == 0;
  });
  if (is_unused) Destroy();
}

std::uint64_t LiveEndpoint::InFlight() const {
  std::uint64_t in_flight = 0;
  for (const RequestCounter& each : counters()) {
    const std::uint64_t seen = each.Load();
    if ((seen & RequestCounter::kClosed) != 0) break;  // So are those after it.
    in_flight += RequestCounter::InFlight(seen);
  }
  return in_flight;
}

bool LiveEndpoint::IsFull(std::uint64_t ceiling) const {
  const std::uint64_t seen = counter().Load();
  if ((seen & RequestCounter::kClosed) == 0) return seen >= ceiling;
  return account_->With([&](OutcomeStats&, std::uint64_t in_flight) {
    return in_flight * RequestCounter::kInFlight >= ceiling;
  });
}

RequestCounter* LiveEndpoint::Enter(std::uint64_t ceiling, std::size_t shard_offset) const {
  if (shard_offset != 0 && counter(shard_offset).TryEnter(ceiling)) return &counter(shard_offset);
  if (counter().TryEnter(ceiling)) return &counter();
  if ((counter().Load() & RequestCounter::kClosed) == 0) return nullptr;
  // An update has overtaken the Picker.
  const bool has_entered = account_->With([&](OutcomeStats&, std::uint64_t in_flight) {
    const LiveEndpoint* current = account_->current_;
    if (current != nullptr ? !current->counter().TryEnter(ceiling)
                           : in_flight * RequestCounter::kInFlight >= ceiling) {
      return false;
    }
    ++own_leases_;
    ++account_->on_retired_;
    return true;
  });
  return has_entered ? &counter() : nullptr;
}

bool LiveEndpoint::WatchIfFull(std::uint64_t ceiling) const {
  const std::uint64_t seen = counter().word.fetch_or(RequestCounter::kWatched);
  return seen >= ceiling && (seen & RequestCounter::kClosed) == 0;
}

// False, with nothing done, if it needs the lock. All else comes before the count falls, since the
// whole Selector may be freed after that.
bool LiveEndpoint::TryCount(RequestCounter& open, bool succeeded, bool leaves) const {
  const std::uint64_t barred = succeeded ? RequestCounter::kSettle : RequestCounter::kClosed;
  const std::uint64_t change =
      (succeeded ? RequestCounter::kSuccess : 0) - (leaves ? RequestCounter::kInFlight : 0);
  for (std::uint64_t seen = open.Load(); (seen & barred) == 0;) {
    if (leaves && (seen & RequestCounter::kWatched) != 0) {
      // A request that still finds it full sets the flag again, and this comes round again.
      open.word.fetch_and(~RequestCounter::kWatched);
      account_->ledger().requests.room_log->Add(open.serial);
      seen = open.Load();
      continue;
    }
    const bool is_forgiven =
        (seen & RequestCounter::kFailing) != 0 && account_->failure_rate().is_zero();
    const std::uint64_t next = seen + change - (is_forgiven ? RequestCounter::kFailing : 0);
    if (open.word.compare_exchange_weak(seen, next, std::memory_order_acq_rel)) return true;
  }
  return false;
}

void LiveEndpoint::Count(RequestCounter& entered, bool succeeded, bool leaves) const {
  if (TryCount(entered, succeeded, leaves)) return;
  const bool is_last = account_->With([&](OutcomeStats& stats, std::uint64_t /*in_flight*/) {
    account_->TakeSums(entered);
    stats.successes += succeeded ? 1 : 0;
    if (!leaves) return false;
    // Under the lock no counter closes, and no LiveEndpoint is freed.
    const LiveEndpoint* current = account_->current_;
    if (current != nullptr && !TryCount(entered, false, true)) {
      current->TryCount(current->counter(), false, true);
    }
    if (current == this) return false;
    --account_->on_retired_;
    return --own_leases_ == 0 && !is_owned_;
  });
  if (is_last) Destroy();
}

}  // namespace nearpick::internal
