#include "select/request/kernel.h"

#include <algorithm>
#include <bit>

#include "base/random.h"
#include "nearpick/internal/ticket.h"
#include "pickers/peak_ewma.h"
#include "select/request/endpoint_search.h"

namespace nearpick::internal {
namespace {

[[gnu::always_inline]] inline Member DrawMember(const LivePool& pool, std::uint64_t& random) {
  const std::uint64_t place = NextCoarseRandom(random);
  return pool.is_even ? static_cast<Member>(Below(place, pool.size())) : pool.table->At(place);
}

// It is `holder` again only in a pool of one, or if `holder` has most of the weight.
[[gnu::always_inline]] inline Member DrawRival(const LivePool& pool, bool is_even, Member holder,
                                               std::uint64_t& random) {
  if (is_even) {
    const auto size = static_cast<Member>(pool.size());
    const auto after = static_cast<Member>(holder + 1 + Below(NextCoarseRandom(random), size - 1));
    return std::min(after, after - size);
  }
  const Member rival = pool.table->At(NextCoarseRandom(random));
  return rival != holder ? rival : pool.table->At(NextCoarseRandom(random));
}

// With no branch, since the choice is a toss-up. Compilers make one of `?:` wherever they can see
// how the flag was set or the result is used.
[[gnu::always_inline]] inline const LiveEndpoint* Either(bool is_first, const LiveEndpoint* first,
                                                         const LiveEndpoint* second) {
  __asm__("" : "+r"(is_first), "+r"(first), "+r"(second));
  const LiveEndpoint* chosen = is_first ? first : second;
  __asm__("" : "+r"(chosen));
  return chosen;
}

struct Drawn {
  const LiveEndpoint& record;
  double share;
  std::uint64_t word;  // Of its main counter.
};

template <bool is_timed>
[[gnu::always_inline]] inline bool Beats(const Drawn& challenger, const Drawn& holder,
                                         std::int64_t now, double rate) {
  const Candidate ours = CandidateOf<is_timed>(holder.record, holder.share, holder.word, now, rate);
  const Candidate theirs =
      CandidateOf<is_timed>(challenger.record, challenger.share, challenger.word, now, rate);
  return is_timed ? IsCheaper(theirs, ours) : IsLighter(theirs, ours);
}

}  // namespace

template <Kernel::First first, Kernel::Rival rival>
[[gnu::flatten]] Grant Kernel::Run(Picker& picker, std::uint64_t hash) {
  const Snapshot& snapshot = *picker.snapshot_;
  constexpr bool kIsTimed = rival == Rival::kTimed;
  constexpr bool kTakesTurns = first == First::kTurn || first == First::kEvenTurn;
  if (kTakesTurns && --picker.turns_to_slip_ < 0) [[unlikely]] {
    return SlipAndRun<first, rival>(picker, hash);
  }
  const std::int64_t now = kIsTimed || first == First::kSession
                               ? snapshot.parts.ledger->Nanos(/*is_coarse=*/!kIsTimed)
                               : 0;

  const LivePool* pool = nullptr;  // Left null by the draws that need none.
  Member member = 0;
  const LiveEndpoint* record = nullptr;
  if constexpr (first == First::kSession) {
    const AffinityTable& table = *snapshot.parts.affinity;
    const auto& rows = snapshot.directory->by_serial;
    const AffinityTable::Found found = table.Find(hash);
    const Row row = found.binding != 0 && table.Renew(found, now, snapshot.affinity_timeout)
                        ? rows.FindFilled(found.serial())
                        : kNotFound;
    if (row == kNotFound || std::bit_cast<std::int64_t>(snapshot.share_of_row[row]) <= 0)
        [[unlikely]] {
      return EndpointSearch::WithKey(picker, hash);
    }
    record = &rows[row];
  } else if constexpr (first == First::kKey) {
    pool = &snapshot.pools.OfKey(hash);
    record = &(*pool)[pool->keys->At(hash)];
  } else if constexpr (first == First::kSlot) {
    record = &LiveEndpoint::Of(*snapshot.choices.endpoints[snapshot.by_maglev->At(hash)]);
  } else if constexpr (first == First::kInPool) {
    pool = &snapshot.pools.At(NextCoarseRandom(picker.random_));
    record = &(*pool)[member = DrawMember(*pool, picker.random_)];
  } else {
    if constexpr (first == First::kEvenTurn) {
      member = static_cast<Member>(Below(picker.cursor_, picker.cell_count_));  // Its own cell.
      picker.Advance();
    } else {
      member = kTakesTurns ? snapshot.table.ChoiceOf(picker.Advance())
                           : snapshot.table.At(NextRandom(picker.random_));
    }
    if (rival != Rival::kNone) pool = snapshot.pools.only();  // Whose members are the choices.
    record = &LiveEndpoint::Of(*snapshot.choices.endpoints[member]);
  }

  if constexpr (rival != Rival::kNone) {
    const std::uint64_t ours = record->counter().Load();
    // By load alone, nothing beats an endpoint that is idle and sound.
    if (rival == Rival::kTimed || ours >= RequestCounter::kFailing) {
      const bool is_even = first == First::kEvenTurn || pool->is_even;
      const Member other = DrawRival(*pool, is_even, member, picker.spare_random_);
      const LiveEndpoint* challenger = &(*pool)[other];
      const std::uint64_t theirs = challenger->counter().Load();
      if (((ours | theirs) & RequestCounter::kFailing) != 0 || (!is_even && other == member))
          [[unlikely]] {
        return Doubt<rival>(picker, *pool, member, other, now);
      }
      const auto share = [&](Member of) {
        return first == First::kEvenTurn ? 1 : pool->shares[of];
      };
      const bool wins =
          rival == Rival::kLighter && is_even
              ? theirs < ours / RequestCounter::kInFlight * RequestCounter::kInFlight
              : Beats<kIsTimed>({*challenger, share(other), theirs}, {*record, share(member), ours},
                                now, snapshot.latency_rate);
      record = Either(wins, challenger, record);
    }
  }

  constexpr bool kHasKey =
      first == First::kKey || first == First::kSlot || first == First::kSession;
  return Admit<rival>(picker, snapshot, *record, pool, kHasKey ? hash : 0, now);
}

template <Kernel::Rival rival>
[[gnu::always_inline]] inline Grant Kernel::Admit(Picker& picker, const Snapshot& snapshot,
                                                  const LiveEndpoint& record, const LivePool* pool,
                                                  std::uint64_t hash, std::int64_t now) {
  // A policy that reads the counts has no shards.
  RequestCounter& counter = record.counter(rival == Rival::kNone ? picker.shard_offset_ : 0);
  if (!counter.TryEnter(snapshot.ceiling)) [[unlikely]] {
    return EndpointSearch::AfterRefusal(picker, hash, record, pool);
  }
  if (rival != Rival::kTimed) return {&record, ticket::For(counter, 0)};
  counter.state->latency().Start(picker.origin_.acquired_at = now, snapshot.latency_rate);
  return {&record, ticket::For(counter, ticket::kTimed)};
}

template <Kernel::Rival rival>
[[gnu::noinline, gnu::flatten]] Grant Kernel::Doubt(Picker& picker, const LivePool& pool,
                                                    Member first, Member second, std::int64_t now) {
  if (first == second) return EndpointSearch::AfterDraw(picker, pool, first);
  const Snapshot& snapshot = *picker.snapshot_;
  const auto drawn = [&](Member member) {
    return Drawn{pool[member], pool.shares[member], pool[member].counter().Load()};
  };
  const auto is_trusted = [&](const Drawn& each) {
    return (each.word & RequestCounter::kFailing) == 0 ||
           each.record.counter().state->failure_rate().Passes(
               Unit(NextCoarseRandom(picker.spare_random_)), *snapshot.parts.ledger);
  };
  const Drawn holder = drawn(first);
  if (!is_trusted(holder)) return EndpointSearch::AfterDraw(picker, pool, kNoMember);
  const Drawn challenger = drawn(second);
  const bool wins = Beats<rival == Rival::kTimed>(challenger, holder, now, snapshot.latency_rate) &&
                    is_trusted(challenger);
  return Admit<rival>(picker, snapshot, wins ? challenger.record : holder.record, &pool, 0, now);
}

template <Kernel::First first, Kernel::Rival rival>
[[gnu::noinline]] Grant Kernel::SlipAndRun(Picker& picker, std::uint64_t hash) {
  picker.Slip();
  return Run<first, rival>(picker, hash);
}

template <bool has_key>
Grant Kernel::ShedOrRun(Picker& picker, std::uint64_t hash) {
  return picker.Sheds() ? Grant() : ForServed(*picker.snapshot_, has_key)(picker, hash);
}

Picker::Acquirer Kernel::For(const Snapshot& snapshot, bool has_key) {
  if (!snapshot.sheds) return ForServed(snapshot, has_key);
  return has_key ? ShedOrRun<true> : ShedOrRun<false>;
}

Picker::Acquirer Kernel::ForServed(const Snapshot& snapshot, bool has_key) {
  using enum PickerSpec::Draw;
  const PickerSpec& picker = snapshot.picker;
  const Picker::Acquirer in_full = has_key ? EndpointSearch::WithKey : EndpointSearch::WithoutKey;
  if (picker.load_bound > 0) return in_full;
  const bool is_timed = snapshot.latency_rate > 0;
  if (has_key && snapshot.parts.affinity != nullptr) {
    // The index is filled before the snapshot is published, unless a request was then at it.
    if (is_timed || !snapshot.directory->by_serial.is_filled()) return in_full;
    return Run<First::kSession, Rival::kNone>;
  }
  if (picker.draw == kByKey) {
    if (!has_key) return Run<First::kRandom, Rival::kNone>;
    return snapshot.by_maglev != nullptr ? Run<First::kSlot, Rival::kNone>
                                         : Run<First::kKey, Rival::kNone>;
  }
  if (!picker.compares()) {
    if (picker.draw == kRandom) return Run<First::kRandom, Rival::kNone>;
    return snapshot.table.is_even() ? Run<First::kEvenTurn, Rival::kNone>
                                    : Run<First::kTurn, Rival::kNone>;
  }
  if (picker.choices > 2 || picker.is_better != (is_timed ? IsCheaper : IsLighter)) return in_full;
  return is_timed ? Comparing<Rival::kTimed>(snapshot) : Comparing<Rival::kLighter>(snapshot);
}

template <Kernel::Rival rival>
Picker::Acquirer Kernel::Comparing(const Snapshot& snapshot) {
  const LivePool* only = snapshot.pools.only();
  if (snapshot.picker.draw == PickerSpec::Draw::kRandom || only == nullptr) {
    return Run<First::kInPool, rival>;
  }
  return snapshot.table.is_even() ? Run<First::kEvenTurn, rival> : Run<First::kTurn, rival>;
}

}  // namespace nearpick::internal
