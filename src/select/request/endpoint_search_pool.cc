// How an EndpointSearch chooses inside one pool.

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "nearpick/internal/ticket.h"
#include "select/request/endpoint_search.h"
#include "select/request/rendezvous.h"

namespace nearpick::internal {
namespace {

// Blind tries before a scan of the pool. They nearly always succeed unless few members are open.
constexpr int kTries = 12;

// The first member from `member` on that is not among `full`, which may be null.
Member NextUnmarked(const FullMarks* full, Member member) {
  return full != nullptr ? static_cast<Member>(full->NextUnmarked(member)) : member;
}

// Turns an even draw of `member` into one by weight, given independent `luck`.
bool IsHeavyEnough(const LivePool& pool, Member member, std::uint64_t luck) {
  return pool.is_even || Unit(luck) * pool.heaviest < pool.shares[member];
}

}  // namespace

const LiveEndpoint* EndpointSearch::TryPool(const LivePool& pool) {
  // A member that was open is refused only if another thread took its last place meanwhile.
  for (;;) {
    const std::int64_t marks = acquires_ && pool.full != nullptr ? pool.full->count() : 0;
    const Member member = marks >= std::ssize(pool.endpoints) ? kNoMember
                          : spec_.hashes()                    ? ByHash(pool)
                          : acquires_ && spec_.compares()     ? BestOfDraws(pool)
                                                              : Draw(pool);
    drawn_ = kNoMember;
    if (member != kNoMember && Take(pool[member])) return &pool[member];
    if (member != kNoMember) continue;
    met_full_ |= marks > 0;
    return nullptr;
  }
}

[[gnu::always_inline]] inline bool EndpointSearch::IsOpen(const LivePool& pool, Member member) {
  const LiveEndpoint& record = pool[member];
  if (!IsWanted(record)) return false;
  const std::uint64_t ceiling = snapshot_.CeilingOf(record);
  if (!acquires_ || record.counter().Load() < ceiling || !record.IsFull(ceiling)) return true;
  met_full_ = true;
  if (pool.full != nullptr && !pool.full->Has(member)) {
    // In this order, so that the RoomLog cannot tell of room before the mark is there to take off.
    pool.full->Mark(member);
    if (!record.WatchIfFull(ceiling)) pool.full->Clear(member);
  }
  return false;
}

// By weight.
Member EndpointSearch::Draw(const LivePool& pool, std::span<const Member> except) {
  const auto is_open = [&](Member member) {
    return std::ranges::find(except, member) == except.end() && IsOpen(pool, member);
  };
  if (const Member member = std::exchange(drawn_, kNoMember);
      member != kNoMember && is_open(member)) {
    return member;
  }
  const FullMarks* full = acquires_ ? pool.full.get() : nullptr;
  // Where most are full, a try goes on to the next that may not be. That favours those which follow
  // a long run of full ones, but only until they are full too.
  const bool skips = full != nullptr && 4 * full->count() > 3 * std::ssize(pool.endpoints);
  Member last = kNoMember;
  for (int i = 0; i < kTries; ++i) {
    const std::uint64_t place = Random();
    Member member = pool.table != nullptr ? pool.table->At(place)
                                          : static_cast<Member>(Below(place, pool.size()));
    if (skips) {
      // Later tries walk on, since after a long run they would only land on the same one again.
      member = NextUnmarked(full, i == 0 ? member : last + 1);
      last = member = member < pool.size() ? member : NextUnmarked(full, 0);
      if (member >= pool.size()) break;
    }
    if ((pool.table != nullptr || IsHeavyEnough(pool, member, place << 32)) && is_open(member)) {
      return member;
    }
    if (skips && i >= std::ssize(pool.endpoints) - full->count()) break;
  }
  Member chosen = kNoMember;
  double total = 0;
  for (Member member = 0; (member = NextUnmarked(full, member)) < pool.size(); ++member) {
    if (!is_open(member)) continue;
    total += pool.shares[member];
    if (Unit(Random()) * total < pool.shares[member]) chosen = member;
  }
  return chosen;
}

Member EndpointSearch::ByHash(const LivePool& pool) {
  const auto is_within_bound = [&](Member member) {
    if (!acquires_ || snapshot_.IsWithinBound(pool, member)) return true;
    flags_ |= ticket::kDetoured;
    return false;
  };
  // The key's further choices are those of other keys, so its load scatters over the whole pool. A
  // standby has no table, and a large one is sampled.
  for (int i = 0; i < kTries && (pool.keys != nullptr || pool.size() > LivePool::kSmall); ++i) {
    const std::uint64_t hash =
        i == 0 && pool.keys != nullptr ? hash_ : Mix(hash_ + i * kGoldenStep);
    const Member member =
        pool.keys != nullptr ? pool.keys->At(hash) : static_cast<Member>(Below(hash, pool.size()));
    if ((pool.keys != nullptr || IsHeavyEnough(pool, member, hash << 32)) && IsOpen(pool, member) &&
        is_within_bound(member)) {
      return member;
    }
  }
  // A hot key can put its whole pool over the bound, and then goes to the least loaded.
  const FullMarks* full = acquires_ ? pool.full.get() : nullptr;
  Member chosen = kNoMember;
  Rendezvous rendezvous(hash_);
  double least_excess = std::numeric_limits<double>::infinity();
  for (Member member = 0; (member = NextUnmarked(full, member)) < pool.size(); ++member) {
    if (!IsOpen(pool, member)) continue;
    const double share = pool.shares[member];
    const double excess =
        is_within_bound(member) ? 0 : (CandidateAt(pool, member).in_flight + 1) / share;
    if (excess > least_excess) continue;
    if (excess < least_excess) rendezvous = Rendezvous(hash_);
    least_excess = excess;
    if (rendezvous.Offer(pool[member].fingerprint(), share) || chosen == kNoMember) chosen = member;
  }
  return chosen;
}

[[gnu::always_inline]] inline Candidate EndpointSearch::CandidateAt(const LivePool& pool,
                                                                    Member member) {
  const double rate = snapshot_.latency_rate;
  const std::uint64_t word = pool[member].counter().Load();
  return rate > 0 ? CandidateOf<true>(pool[member], pool.shares[member], word, Now(), rate)
                  : CandidateOf<false>(pool[member], pool.shares[member], word, 0, 0);
}

// A search that compares many endpoints meets a failing one 1 / `scale` times as often as a single
// draw would. That is undone in full for one that fails much, and hardly at all for an odd failure.
bool EndpointSearch::IsTrusted(const LiveEndpoint& record, double scale) {
  const RequestCounter& counter = record.counter();
  if ((counter.Load() & RequestCounter::kFailing) == 0) return true;
  const double trust = counter.state->failure_rate().Trust(Now());
  return Unit(Random()) < trust * (scale + (1 - scale) * std::max(0.0, 2 * trust - 1));
}

Member EndpointSearch::BestOfDraws(const LivePool& pool) {
  Member first = Draw(pool);
  for (int i = 0; first != kNoMember && i < kTries && !IsTrusted(pool[first]); ++i) {
    first = Draw(pool);
  }
  if (first == kNoMember) return kNoMember;
  Best best = {first, CandidateAt(pool, first)};
  if (spec_.choices == PickerSpec::kWholePool) return BestOfAll(pool, best);

  std::array<Member, PickerSpec::kMostChoices> drawn;  // Filled only as far as it is read.
  drawn[0] = first;
  const std::size_t choices = std::min<std::size_t>(spec_.choices, pool.size());
  for (std::size_t count = 1; count < choices;) {
    const Member next = Draw(pool, {drawn.data(), count});
    if (next == kNoMember) break;
    drawn[count++] = next;
    const Candidate challenger = CandidateAt(pool, next);
    if (spec_.is_better(challenger, best.candidate) &&
        IsTrusted(pool[next], 1 / static_cast<double>(choices - 1))) {
      best = {next, challenger};
    }
  }
  return best.member;
}

Member EndpointSearch::BestOfAll(const LivePool& pool, Best best) {
  // From a random start, so that equally light endpoints take turns at winning.
  auto member = static_cast<Member>(Below(Random(), pool.size()));
  std::uint64_t ties = 0;
  const bool is_by_load = spec_.is_better == IsLighter;  // Inlined, as it runs for each.
  const auto word_beyond = [&](const Candidate& candidate) {
    if (!is_by_load || !pool.is_even) return ~std::uint64_t{0};
    return (static_cast<std::uint64_t>(candidate.in_flight) + 1) * RequestCounter::kInFlight;
  };
  std::uint64_t too_busy = word_beyond(best.candidate);
  for (std::size_t left = pool.size(); left > 0; --left) {
    if (++member == pool.size()) member = 0;
    // Nearly all are ruled out here, with no arithmetic.
    if (pool[member].counter().Load() >= too_busy) continue;
    const Candidate challenger = CandidateAt(pool, member);
    const bool is_better = is_by_load ? IsLighter(challenger, best.candidate)
                                      : spec_.is_better(challenger, best.candidate);
    const bool is_tie = ties > 0 && challenger.in_flight == best.candidate.in_flight &&
                        challenger.share == best.candidate.share;
    if ((!is_tie && !is_better) || !IsOpen(pool, member) ||
        !IsTrusted(pool[member], challenger.share)) {
      continue;
    }
    ties = is_tie ? ties + 1 : 1;
    if (Below(Random(), ties) == 0) best = {member, challenger};
    too_busy = word_beyond(best.candidate);
  }
  return best.member;
}

}  // namespace nearpick::internal
