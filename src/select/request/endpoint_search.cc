#include "select/request/endpoint_search.h"

#include <algorithm>

#include "nearpick/internal/ticket.h"

namespace nearpick::internal {

EndpointSearch::EndpointSearch(Picker& picker, const PickOptions& options, bool acquires)
    : picker_(picker),
      snapshot_(*picker.snapshot_),
      spec_(snapshot_.picker),
      options_(options),
      acquires_(acquires),
      is_choosy_(!options.avoid.empty() || options.accept),
      random_(options.avoid.empty() ? &picker.random_ : &picker.spare_random_) {
  if (spec_.hashes()) hash_ = options.key ? options.key.hash() : Random();
  if (acquires) snapshot_.CatchUpWithRoom();
}

Grant EndpointSearch::Run(Picker& picker, const PickOptions& options, bool acquires) {
  EndpointSearch search(picker, options, acquires);
  if (const LiveEndpoint* record = search.Preferred()) return search.Conclude(record);
  // A retry has been admitted once already.
  const bool is_admitted = !options.avoid.empty() && search.snapshot_.choices.size() > 0;
  if (!is_admitted && picker.Sheds()) return {};
  return search.Conclude(search.Search());
}

[[gnu::noinline]] Grant EndpointSearch::WithKey(Picker& picker, std::uint64_t hash) {
  const PickOptions options = {.key = RequestKey::Hashed(hash)};
  EndpointSearch search(picker, options, true);
  return search.Conclude(search.Search());
}

Grant EndpointSearch::WithoutKey(Picker& picker, std::uint64_t /*hash*/) {
  const PickOptions none;
  EndpointSearch search(picker, none, true);
  return search.Conclude(search.Search());
}

[[gnu::noinline]] Grant EndpointSearch::AfterDraw(Picker& picker, const LivePool& pool,
                                                  Member first) {
  const PickOptions none;
  EndpointSearch search(picker, none, true);
  search.drawn_ = first;
  return search.Conclude(search.FallBack(pool));
}

[[gnu::noinline]] Grant EndpointSearch::AfterRefusal(Picker& picker, std::uint64_t hash,
                                                     const LiveEndpoint& chosen,
                                                     const LivePool* pool) {
  const PickOptions options = {.key = hash != 0 ? RequestKey::Hashed(hash) : RequestKey()};
  EndpointSearch search(picker, options, true);
  const Snapshot& snapshot = search.snapshot_;
  // Another View may have had the shards closed.
  if (!snapshot.parts.ledger->requests.is_sharded) picker.shard_offset_ = 0;
  // Or the endpoint has a limit of its own, or has just been updated.
  if (search.Take(chosen)) return search.Conclude(&chosen);
  search.random_ = &picker.spare_random_;
  if (pool == nullptr) pool = snapshot.pools.only();
  if (pool == nullptr) {
    pool = snapshot.PoolOf(snapshot.directory->by_serial.Find(chosen.counter().serial));
  }
  return search.Conclude(search.FallBack(*pool));
}

const LiveEndpoint* EndpointSearch::TakeSpare() {
  for (const Rows& spares : snapshot_.spares) {
    const std::size_t first = Random() % spares.size();
    for (std::size_t i = 0; i < spares.size(); ++i) {
      const LiveEndpoint& record =
          LiveEndpoint::Of(snapshot_.endpoint_set()[spares[(first + i) % spares.size()]]);
      if (IsWanted(record) && Take(record)) return &record;
    }
  }
  return nullptr;
}

Grant EndpointSearch::Conclude(const LiveEndpoint* record) {
  if (record == nullptr && met_full_) record = TakeSpare();
  if (record == nullptr) {
    picker_.miss_ = met_full_ ? Miss::kAllFull : Miss::kAllAvoided;
    return {};
  }
  if (!acquires_) return {record};
  if (met_full_ || !options_.avoid.empty()) flags_ |= ticket::kDetoured;
  if (snapshot_.latency_rate > 0) {
    flags_ |= ticket::kTimed;
    counter_->state->latency().Start(picker_.origin_.acquired_at = Now(), snapshot_.latency_rate);
  }
  if (spec_.load_bound > 0) {
    flags_ |= ticket::kInTotal;
    snapshot_.parts.ledger->bounded_in_flight.fetch_add(1, std::memory_order_relaxed);
  }
  return {record, ticket::For(*counter_, flags_)};
}

const LiveEndpoint* EndpointSearch::Preferred() {
  if (options_.prefer.empty()) return nullptr;
  const auto& rows = snapshot_.directory->by_fingerprint;
  const Row row = rows.Find(XxHash64(options_.prefer));
  if (row == kNotFound || rows[row].identity != options_.prefer || !snapshot_.MayServe(row)) {
    return nullptr;
  }
  const bool is_taken = IsWanted(rows[row]) && Take(rows[row]);
  // If not, the request starts afresh.
  met_full_ = false;
  flags_ = is_taken ? ticket::kPreferred : 0;
  return is_taken ? &rows[row] : nullptr;
}

const LiveEndpoint* EndpointSearch::Search() {
  return options_.key && snapshot_.parts.affinity != nullptr ? WithAffinity() : ByPicker();
}

const LiveEndpoint* EndpointSearch::WithAffinity() {
  AffinityTable& table = *snapshot_.parts.affinity;
  const auto& rows = snapshot_.directory->by_serial;
  const std::uint64_t key = options_.key.hash();
  for (;;) {
    const AffinityTable::Found found = table.Find(key);
    const bool is_fresh = found && table.Renew(found, Now(), snapshot_.affinity_timeout);
    const Row row = is_fresh ? rows.Find(found.serial()) : kNotFound;
    // A detour round an endpoint that is avoided or full leaves the key where it is.
    if (row != kNotFound && snapshot_.KeepsSessions(row)) return TakeOrDetour(rows[row], row);
    const LiveEndpoint* record = ByPicker();
    if (record == nullptr) return nullptr;
    // Overflow and retries can reach an endpoint with no share, which may be draining. It serves
    // this request, and gains no session.
    const std::uint32_t serial = record->counter().serial;
    if (snapshot_.share_of_row[rows.Find(serial)] <= 0) return record;
    if (table.Bind(key, found, serial, Now())) return record;
    // Two first requests with one key must agree, so this one follows the other.
    if (acquires_) record->Count(*counter_, /*succeeded=*/false, /*leaves=*/true);
  }
}

const LiveEndpoint* EndpointSearch::ByPicker() {
  if (!options_.avoid.empty()) {
    const LivePool* pool = spec_.hashes() && options_.key ? nullptr : PoolOfFirstTry();
    return FallBack(pool != nullptr ? *pool : AnyPool());
  }
  if (spec_.hashes() || (acquires_ && spec_.compares())) return FallBack(AnyPool());
  const std::uint32_t choice = picker_.NextChoice();
  return TakeOrDetour(LiveEndpoint::Of(*snapshot_.choices.endpoints[choice]),
                      snapshot_.choices.rows[choice]);
}

const LiveEndpoint* EndpointSearch::TakeOrDetour(const LiveEndpoint& record, Row row) {
  if (IsWanted(record) && Take(record)) return &record;
  random_ = &picker_.spare_random_;
  const LivePool* pool = snapshot_.PoolOf(row);
  return FallBack(pool != nullptr ? *pool : AnyPool());
}

const LivePool& EndpointSearch::AnyPool() {
  return spec_.hashes() ? snapshot_.pools.OfKey(hash_) : snapshot_.pools.At(Random());
}

// A retry belongs where its first try went, as long as that pool still takes traffic.
const LivePool* EndpointSearch::PoolOfFirstTry() const {
  if (const LivePool* only = snapshot_.pools.only()) return only;
  const Avoid& avoid = options_.avoid;
  return snapshot_.PoolOf(snapshot_.directory->by_fingerprint.Find(
      avoid.leases_.empty() ? XxHash64(avoid.identities_[0]) : FingerprintOf(avoid.leases_[0])));
}

const LiveEndpoint* EndpointSearch::FallBack(const LivePool& from) {
  if (const LiveEndpoint* record = TryPool(from)) return record;
  if (snapshot_.pools.all().size() == 1) return nullptr;
  const std::vector<FallbackNode>& forks = snapshot_.pools.forks();
  // A healthy endpoint anywhere comes before a degraded or draining one nearby.
  for (const BestHealth grade :
       {BestHealth::kHealthy, BestHealth::kDegraded, BestHealth::kDraining, BestHealth::kPanic}) {
    for (std::uint32_t at = from.fork; forks[at].parent != FallbackNode::kNone;
         at = forks[at].parent) {
      const FallbackNode& parent = forks[forks[at].parent];
      if (parent.children.size() == 1 || !MaySpill(parent)) continue;
      if (const LiveEndpoint* record = TryChildren(parent, at, grade)) return record;
    }
  }
  return nullptr;
}

const LiveEndpoint* EndpointSearch::TryChildren(const FallbackNode& fork, std::uint32_t except,
                                                BestHealth grade) {
  const std::size_t turn = fork.is_ordered ? 0 : DrawBranch(fork, except);
  for (std::size_t i = 0; i < fork.children.size(); ++i) {
    if (i >= fork.active && !MaySpill(fork)) break;
    const std::uint32_t index = fork.children[i < fork.active ? (i + turn) % fork.active : i];
    if (index == except) continue;
    const FallbackNode& child = snapshot_.pools.forks()[index];
    const LiveEndpoint* record = nullptr;
    if (child.pool == FallbackNode::kNone) {
      record = TryChildren(child, FallbackNode::kNone, grade);
    } else if (const LivePool& pool = snapshot_.pools.all()[child.pool]; pool.grade == grade) {
      record = TryPool(pool);
    }
    if (record != nullptr) return record;
  }
  return nullptr;
}

// By share, so that a small branch does not get as much of another's overflow as a large one.
std::size_t EndpointSearch::DrawBranch(const FallbackNode& fork, std::uint32_t except) {
  const auto share = [&](std::size_t i) {
    return fork.children[i] == except ? 0 : snapshot_.pools.forks()[fork.children[i]].share;
  };
  double total = 0;
  for (std::size_t i = 0; i < fork.active; ++i) total += share(i);
  double left = total * Unit(spec_.hashes() ? Mix(Mix(hash_) + fork.children[0]) : Random());
  std::size_t branch = 0;
  for (; branch + 1 < fork.active && left >= share(branch); ++branch) left -= share(branch);
  return branch;
}

bool EndpointSearch::MaySpill(const FallbackNode& fork) const {
  return met_full_ ? fork.spill_on.full : fork.spill_on.retry;
}

std::uint64_t EndpointSearch::FingerprintOf(const Lease& lease) {
  return lease ? ticket::CounterOf(lease.ticket_).fingerprint : lease.ticket_;
}

bool EndpointSearch::PassesOptions(const LiveEndpoint& record) {
  const Avoid& avoid = options_.avoid;
  for (const Lease& lease : avoid.leases_) {
    if (FingerprintOf(lease) == record.fingerprint()) return false;
  }
  for (const std::string& identity : avoid.identities_) {
    if (identity == record.identity) return false;
  }
  if (!options_.accept || (*options_.accept.function_)(record)) return true;
  flags_ |= ticket::kDetoured;
  return false;
}

bool EndpointSearch::Take(const LiveEndpoint& record) {
  if (!acquires_) return true;
  counter_ = record.Enter(snapshot_.CeilingOf(record), picker_.shard_offset_);
  met_full_ |= counter_ == nullptr;
  return counter_ != nullptr;
}

std::int64_t EndpointSearch::Now() {
  if (!now_) now_ = snapshot_.parts.ledger->Nanos();
  return *now_;
}

}  // namespace nearpick::internal
