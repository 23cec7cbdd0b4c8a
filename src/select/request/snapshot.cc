#include "select/request/snapshot.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

namespace nearpick::internal {
namespace {

constexpr std::array kNoChoice = {1.0};  // Stands in for the shares, where nothing is served.

std::shared_ptr<const Directory> DirectoryOf(const EndpointSet& endpoints, RequestShared& shared) {
  std::shared_ptr<const Directory> directory = shared.directory.lock();
  if (directory == nullptr || directory->set != &endpoints) {
    shared.directory = directory = std::make_shared<const Directory>(endpoints);
  }
  return directory;
}

// Does on the writer's thread what its requests would otherwise have to.
void Ready(const Snapshot& next, const Snapshot* last) {
  RequestShared& shared = next.parts.ledger->requests;
  if ((next.has_limits() || next.picker.compares() || next.picker.load_bound > 0) &&
      !shared.reads_load) {
    shared.is_sharded = false;
    shared.reads_load = true;
    for (const Endpoint* each : next.endpoint_set().members())
      LiveEndpoint::Of(*each).CloseShards();
  }
  if (next.parts.affinity != nullptr) next.directory->by_serial.Fill();
  if (last == nullptr) return;
  if (last->directory->by_serial.is_filled()) next.directory->by_serial.Fill();
  if (last->directory->by_fingerprint.is_filled()) next.directory->by_fingerprint.Fill();
  if (last->user_data_once.is_filled()) next.UserData();
  if (last->pool_of_row_once.is_filled()) next.PoolOf(0);
}

std::int64_t InFlightOn(std::span<const Endpoint* const> endpoints) {
  std::uint64_t total = 0;
  for (const Endpoint* each : endpoints) total += LiveEndpoint::Of(*each).InFlight();
  return static_cast<std::int64_t>(total);
}

}  // namespace

Snapshot::Snapshot(Plan made, ViewParts lent)
    : plan(std::move(made)),
      parts(std::move(lent)),
      picker(plan.data().planner().compiled().picker),
      max_in_flight(plan.policy().max_in_flight),
      has_own_limits(endpoint_set().has_limits()),
      ceiling(has_own_limits ? 0 : RequestCounter::Ceiling(max_in_flight)),
      latency_rate(picker.latency_decay > absl::ZeroDuration()
                       ? LatencyEstimate::RateOf(picker.latency_decay)
                       : 0),
      affinity_timeout(
          absl::ToInt64Nanoseconds(plan.policy().affinity.value_or(Affinity()).timeout)),
      share_of_row(plan.data().shares().data()),
      choices(ChoicesOf(plan.data())),
      table(choices.size() > 0 ? std::span<const double>(choices.shares) : kNoChoice),
      pools(plan.data(), choices, table, has_limits()),
      directory(DirectoryOf(endpoint_set(), parts.ledger->requests)),
      miss(endpoint_set().size() == 0           ? Miss::kNoEndpoints
           : !plan.data().route().root.usable() ? Miss::kNoneUsable
                                                : Miss::kDropped),
      drop_below(plan.dropped() < 1 ? static_cast<std::uint64_t>(plan.dropped() * 0x1p64)
                                    : ~std::uint64_t{0}),
      sheds(drop_below > 0 || choices.size() == 0),
      user_data(std::make_unique_for_overwrite<void*[]>(choices.size())) {
  if (!pools.marked().empty()) {
    std::unique_ptr<RoomLog>& log = parts.ledger->requests.room_log;
    if (log == nullptr) log = std::make_unique<RoomLog>();
    room_log_read = log->end();
  }
  const LivePool* only = pools.only();
  if (only == nullptr) {
    pool_of_row = std::make_unique_for_overwrite<const LivePool*[]>(endpoint_set().size());
  }
  if (picker.hashes() && !sheds && parts.affinity == nullptr && only != nullptr &&
      only->size() == choices.size()) {
    by_maglev = only->keys->maglev();
    by_ring = only->keys->ring();
  }
}

bool Snapshot::MayServe(Row row) const {
  return plan.data().planner().health(row) != Health::kUnhealthy &&
         (share_of_row[row] > 0 || plan.data().route().root.kept.Contains(row));
}

bool Snapshot::KeepsSessions(Row row) const {
  return share_of_row[row] > 0 ||
         (plan.data().planner().health(row) == Health::kDraining && MayServe(row));
}

bool Snapshot::IsWithinBound(const LivePool& pool, Member member) const {
  if (picker.load_bound == 0 || pool.share == 0) return true;
  const auto held = static_cast<double>(RequestCounter::InFlight(pool[member].counter().Load()));
  const double served = sheds ? 1 - plan.dropped() : 1;  // Shares are of dropped requests too.
  const auto fits_among = [&](std::int64_t total) {
    const double due = static_cast<double>(total + 1) * pool.share * pool.shares[member];
    return held * served < due * picker.load_bound * (1 - 1e-12);
  };
  const std::int64_t bounded = parts.ledger->bounded_in_flight.load(std::memory_order_relaxed);
  if (recount.has_others.load(std::memory_order_relaxed)) {
    // Requests that end pay for a count too, or the total of a past burst would loosen the bound.
    constexpr std::int64_t kEndpointsPerRequest = 8;
    const std::int64_t lag = std::ssize(choices.endpoints) / kEndpointsPerRequest;
    if (--recount.asks_left <= 0 || bounded < recount.bounded - lag) {
      const std::int64_t total = InFlightOn(choices.endpoints);
      recount.total = total;
      recount.bounded = bounded;
      const bool has_others = choices.size() < endpoint_set().size() || total < bounded;
      recount.asks_left = has_others ? lag : 0;
      if (!has_others) recount.has_others = false;
    }
    return fits_among(recount.total);
  }
  if (fits_among(bounded)) return true;
  if (--recount.asks_left <= 0) {
    recount.asks_left = std::ssize(choices.endpoints);
    recount.unbounded = std::max<std::int64_t>(InFlightOn(choices.endpoints) - bounded, 0);
  }
  return fits_among(bounded + recount.unbounded);
}

const LivePool* Snapshot::PoolOf(Row row) const {
  const std::size_t rows = endpoint_set().size();
  if (row >= rows) return nullptr;
  const auto fill = [&] {
    std::fill_n(pool_of_row.get(), rows, nullptr);
    // Backwards, so that the first pool to hold a row has the last word.
    for (auto pool = pools.all().rbegin(); pool != pools.all().rend(); ++pool) {
      if (pool->share == 0) continue;
      for (const Row member : std::span(pool->rows, pool->size())) pool_of_row[member] = &*pool;
    }
  };
  return pool_of_row != nullptr && pool_of_row_once.Ensure(fill) ? pool_of_row[row]
                                                                 : pools.Holding(row);
}

void* const* Snapshot::UserData() const {
  const bool is_filled = user_data_once.Ensure([this] {
    std::ranges::transform(choices.endpoints, user_data.get(),
                           [](const Endpoint* each) { return each->user_data.get(); });
  });
  return is_filled ? user_data.get() : nullptr;
}

// Threads that race all do the work, so that none goes on with a mark that another is yet to clear.
void Snapshot::CatchUpWithRoom() const {
  if (pools.marked().empty()) return;
  const RoomLog& log = *parts.ledger->requests.room_log;
  std::uint64_t first = room_log_read;
  const std::uint64_t end = log.end();
  if (first == end) return;
  for (std::uint64_t at = first; at != end; ++at) {
    const std::optional<std::uint32_t> serial = log.At(at);
    const Row row = serial ? directory->by_serial.Find(*serial) : kNotFound;
    for (const LivePool* pool : pools.marked()) {
      if (!serial) {
        pool->full->ClearAll();
      } else if (const Member member = pool->Find(row); member != kNoMember) {
        pool->full->Clear(member);
      }
    }
    if (!serial) break;
  }
  room_log_read.compare_exchange_strong(first, end);
}

std::shared_ptr<const Snapshot> SnapshotSlot::Publish(std::shared_ptr<const Snapshot> snapshot) {
  Ready(*snapshot, current_.get());  // Only this thread changes the pointer.
  const std::lock_guard lock(mutex_);
  version_.fetch_add(1, std::memory_order_release);
  return std::exchange(current_, std::move(snapshot));
}

}  // namespace nearpick::internal
