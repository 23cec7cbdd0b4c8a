// Lease::Advise().

#include <algorithm>
#include <cmath>
#include <memory>

#include "nearpick/internal/ticket.h"
#include "nearpick/lease.h"
#include "select/request/snapshot.h"

namespace nearpick {
namespace internal {

// Lives on the stack for one call.
class Adviser {
 public:
  Adviser(Lease& lease, const Snapshot& snapshot)
      : lease_(lease),
        advising_(lease.advising_),
        record_(LiveEndpoint::Of(*lease.endpoint_)),
        state_(*record_.account()),
        snapshot_(snapshot),
        rows_(snapshot.directory->by_fingerprint),
        row_(rows_.Find(record_.fingerprint())),
        now_(state_.ledger().Nanos()) {
    // An endpoint that left and came back is as good a place as ever.
    if (row_ != kNotFound && rows_[row_].address != record_.address) row_ = kNotFound;
  }

  Advice Advise() {
    const Advice reason = Reason();
    if (reason == Advice::kKeep) {
      advising_.pace = Lease::kSettled;
      return Give(Balances() && IsOverShare() ? Advice::kOverShare : Advice::kKeep);
    }
    const bool was_advised = advising_.advice != Advice::kKeep;
    if (!HasSomewhereBetter(reason, was_advised)) {
      // The Plan's time will say nothing of when that changes.
      advising_.pace = Lease::kBlocked;
      return Give(Advice::kKeep);
    }
    if (advising_.pace != Lease::kWaiting) {
      const bool is_news =
          advising_.pace == Lease::kBlocked || (lease_.ticket_ & ticket::kDetoured) != 0;
      advising_.pace = Lease::kWaiting;
      advising_.waits_since =
          is_news ? now_
                  : absl::ToInt64Nanoseconds(snapshot_.plan.time() - state_.ledger().origin());
    }
    if (!was_advised && !HasWaitedSince(advising_.waits_since)) return Advice::kKeep;
    if (!was_advised && reason == Advice::kNearerTier) --snapshot_.census.room;
    return Give(reason);
  }

 private:
  static constexpr std::int64_t kBoundless = std::int64_t{1} << 32;  // The room under no limit.

  // The reason that the Plan and the key give to move.
  Advice Reason() {
    if (row_ == kNotFound) return Advice::kEndpointLeft;
    // Its next request would only come back here.
    if ((lease_.ticket_ & ticket::kPreferred) != 0 && snapshot_.MayServe(row_))
      return Advice::kKeep;
    if (snapshot_.KeepsSessions(row_)) home_ = HomeOfKey();
    if (home_ == row_) return Advice::kKeep;
    if (snapshot_.share_of_row[row_] > 0) {
      // A request that was sent past its key's endpoint would be again.
      const bool has_moved = home_ != kNotFound && (lease_.ticket_ & ticket::kDetoured) == 0;
      return has_moved ? Advice::kKeyMoved : Advice::kKeep;
    }
    const auto holds_it = [&](const LivePool& pool) { return pool.Find(row_) != kNoMember; };
    return std::ranges::any_of(snapshot_.pools.all(), holds_it) ? Advice::kNearerTier
                                                                : Advice::kEndpointLeft;
  }

  // Where a request with the Lease's key would go, if the key decides that.
  Row HomeOfKey() {
    if (lease_.key_ == 0 || snapshot_.choices.size() == 0) return kNotFound;
    if (const AffinityTable* table = snapshot_.parts.affinity.get()) {
      const AffinityTable::Found found = table->Find(lease_.key_);
      if (!found || AffinityTable::AgeOf(found, now_) >= snapshot_.affinity_timeout)
        return kNotFound;
      const Row row = snapshot_.directory->by_serial.Find(found.serial());
      return row != kNotFound && snapshot_.KeepsSessions(row) ? row : kNotFound;
    }
    if (!snapshot_.picker.hashes()) return kNotFound;
    const LivePool& pool = snapshot_.pools.OfKey(lease_.key_);
    const Member member = pool.keys->At(lease_.key_);
    return snapshot_.IsWithinBound(pool, member) ? pool.rows[member] : kNotFound;
  }

  bool HasSomewhereBetter(Advice reason, bool was_advised) const {
    if (snapshot_.choices.size() == 0) return false;
    if (!snapshot_.has_limits()) return true;
    if (reason == Advice::kKeyMoved) return RoomAt(rows_[home_]) > 0;
    const Census& census = TakeCensus();
    if (reason == Advice::kEndpointLeft) return census.room > 0 || census.standby_room > 0;
    return census.room + (was_advised ? 1 : 0) > 0;  // Its own place is among those set aside.
  }

  // A key would only bring the connection back to the same endpoint.
  bool Balances() const {
    return snapshot_.share_of_row[row_] > 0 && rows_[row_].account() == record_.account() &&
           !snapshot_.picker.hashes() && snapshot_.parts.affinity == nullptr &&
           (lease_.ticket_ & ticket::kPreferred) == 0;
  }

  // Keeps OutcomeStats::shedding_since. It sheds right down to its share, or it would hover at the
  // edge.
  bool IsOverShare() {
    const Census& census = TakeCensus();
    if (census.room <= RoomAt(rows_[row_])) return false;
    const double due = static_cast<double>(census.in_flight) * snapshot_.share_of_row[row_] /
                       (1 - snapshot_.plan.dropped());
    const double most = due * (1 + snapshot_.plan.policy().reconnect.max_overload);
    const double enough = std::ceil(due - 1e-9);
    return state_.With([&](OutcomeStats& stats, std::uint64_t in_flight) {
      if (advising_.advice == Advice::kOverShare) return static_cast<double>(in_flight) > enough;
      const double staying = static_cast<double>(in_flight) - state_.advised_to_move;
      if (stats.shedding_since < 0 && staying > most) stats.shedding_since = now_;
      const bool goes =
          staying > enough && stats.shedding_since >= 0 && HasWaitedSince(stats.shedding_since);
      if (staying - (goes ? 1 : 0) <= enough) stats.shedding_since = -1;
      return goes;
    });
  }

  std::int64_t RoomAt(const LiveEndpoint& record) const {
    const std::int64_t limit = snapshot_.LimitOf(record);
    if (limit == 0) return kBoundless;
    return std::max<std::int64_t>(limit - static_cast<std::int64_t>(record.InFlight()), 0);
  }

  // It is taken again once there have been enough calls to pay for it, or it has grown old.
  const Census& TakeCensus() const {
    constexpr std::int64_t kLongestAge = 250'000'000;
    constexpr std::int64_t kEndpointsPerAsk = 4;
    Census& census = snapshot_.census;
    if (--census.asks_left > 0 && now_ - census.taken_at < kLongestAge) return census;
    std::int64_t in_flight = 0;
    std::int64_t room = 0;
    for (const Endpoint* each : snapshot_.choices.endpoints) {
      in_flight += static_cast<std::int64_t>(LiveEndpoint::Of(*each).InFlight());
      room += RoomAt(LiveEndpoint::Of(*each));
    }
    std::size_t counted = snapshot_.choices.size();
    std::int64_t standby_room = 0;
    for (const LivePool& pool : snapshot_.pools.all()) {
      if (pool.share > 0 || !snapshot_.has_limits()) continue;
      counted += pool.size();
      for (Member member = 0; member < pool.size(); ++member) {
        if (snapshot_.share_of_row[pool.rows[member]] > 0) continue;
        standby_room += RoomAt(pool[member]);
        room -= pool[member].account()->advised_to_move;
      }
    }
    census.in_flight = in_flight;
    census.room = room;
    census.standby_room = standby_room;
    census.taken_at = now_;
    census.asks_left = static_cast<std::int64_t>(counted) / kEndpointsPerAsk;
    return census;
  }

  bool HasWaitedSince(std::int64_t since) {
    if (advising_.luck == 0) {
      // The seed makes clients differ, and the golden step spreads one client's Leases evenly.
      RequestShared& shared = state_.ledger().requests;
      advising_.luck = static_cast<std::uint32_t>((shared.advice_luck += kGoldenStep) >> 32 | 1);
    }
    const absl::Duration spread = snapshot_.plan.policy().reconnect.spread;
    return absl::Nanoseconds(now_ - since) >= spread * (advising_.luck * 0x1p-32);
  }

  Advice Give(Advice advice) {
    const bool moves = advice != Advice::kKeep;
    if (moves != (advising_.advice != Advice::kKeep)) {
      lease_.ticket_ ^= ticket::kAdvised;
      moves ? ++state_.advised_to_move : --state_.advised_to_move;
    }
    return advising_.advice = advice;
  }

  Lease& lease_;
  Lease::Advising& advising_;
  const LiveEndpoint& record_;
  EndpointState& state_;
  const Snapshot& snapshot_;
  const decltype(Directory::by_fingerprint)& rows_;
  Row row_;  // Of the endpoint that now has its identity and address.
  Row home_ = kNotFound;
  const std::int64_t now_;
};

}  // namespace internal

std::string_view AdviceName(Advice advice) {
  switch (advice) {
    case Advice::kKeep:
      break;
    case Advice::kEndpointLeft:
      return "endpoint-left";
    case Advice::kNearerTier:
      return "nearer-tier";
    case Advice::kOverShare:
      return "over-share";
    case Advice::kKeyMoved:
      return "key-moved";
  }
  return "keep";
}

Advice Lease::Advise() {
  if (endpoint_ == nullptr) return Advice::kKeep;
  const auto slot =
      internal::LiveEndpoint::Of(*endpoint_).account()->ledger().FindView(origin_.view);
  if (slot == nullptr) return advising_.advice;
  const std::shared_ptr<const internal::Snapshot> snapshot = slot->Read();
  return internal::Adviser(*this, *snapshot).Advise();
}

}  // namespace nearpick
