// The search for an endpoint, for a request that the Kernel cannot serve.

#ifndef NEARPICK_SRC_SELECT_REQUEST_ENDPOINT_SEARCH_H_
#define NEARPICK_SRC_SELECT_REQUEST_ENDPOINT_SEARCH_H_

#include <cstdint>
#include <optional>
#include <span>

#include "nearpick/picker.h"
#include "select/request/snapshot.h"

namespace nearpick::internal {

// `word` is its main counter's. `now` and `rate` matter only if it is timed.
template <bool is_timed>
[[gnu::always_inline]] inline Candidate CandidateOf(const LiveEndpoint& record, double share,
                                                    std::uint64_t word, std::int64_t now,
                                                    double rate) {
  // A closed counter's flag makes it look busy, which does no harm.
  const auto in_flight =
      static_cast<double>(static_cast<std::int64_t>(word / RequestCounter::kInFlight));
  if (!is_timed) return {share, in_flight, 0, 0};
  const LatencyEstimate::Reading latency = record.counter().state->latency().Read(now, rate);
  return {share, in_flight, latency.expected, latency.measured};
}

// Lives on the stack for one call, and allocates nothing. endpoint_search.cc decides which pools
// are tried, and endpoint_search_pool.cc which member of a pool. It goes by the Picker's present
// snapshot, and sets the Picker's miss if it finds nothing.
class EndpointSearch {
 public:
  // With `acquires` it sees load and limits, and counts the request on what it returns.
  static Grant Run(Picker& picker, const PickOptions& options, bool acquires);

  // Where the Kernel leaves off, for an Acquire() that has not been shed.
  static Grant WithKey(Picker& picker, std::uint64_t hash);
  static Grant WithoutKey(Picker& picker, std::uint64_t hash);
  // `first` is the candidate that it drew, or kNoMember if that is to be drawn again.
  static Grant AfterDraw(Picker& picker, const LivePool& pool, Member first);
  // `chosen` did not let it in at once. Its `pool` may be null.
  static Grant AfterRefusal(Picker& picker, std::uint64_t hash, const LiveEndpoint& chosen,
                            const LivePool* pool);

 private:
  struct Best {
    Member member;
    Candidate candidate;
  };

  EndpointSearch(Picker& picker, const PickOptions& options, bool acquires);

  // These give the endpoint that has been taken, or null.
  const LiveEndpoint* Preferred();
  const LiveEndpoint* Search();
  const LiveEndpoint* WithAffinity();
  const LiveEndpoint* ByPicker();
  const LiveEndpoint* TakeOrDetour(const LiveEndpoint& record, Row row);
  const LiveEndpoint* FallBack(const LivePool& from);
  const LiveEndpoint* TryChildren(const FallbackNode& fork, std::uint32_t except, BestHealth grade);
  const LiveEndpoint* TryPool(const LivePool& pool);
  const LiveEndpoint* TakeSpare();  // For when all others are full.
  Grant Conclude(const LiveEndpoint* record);

  const LivePool& AnyPool();
  const LivePool* PoolOfFirstTry() const;
  std::size_t DrawBranch(const FallbackNode& fork, std::uint32_t except);
  bool MaySpill(const FallbackNode& fork) const;

  // These give an open member, or kNoMember.
  Member ByHash(const LivePool& pool);
  Member BestOfDraws(const LivePool& pool);
  Member BestOfAll(const LivePool& pool, Best best);
  Member Draw(const LivePool& pool, std::span<const Member> except = {});

  Candidate CandidateAt(const LivePool& pool, Member member);
  bool IsTrusted(const LiveEndpoint& record, double scale = 1);
  // Neither avoided nor refused by `accept`.
  bool IsWanted(const LiveEndpoint& record) { return !is_choosy_ || PassesOptions(record); }
  bool PassesOptions(const LiveEndpoint& record);
  bool IsOpen(const LivePool& pool, Member member);  // Wanted and, at a glance, not full.
  bool Take(const LiveEndpoint& record);
  std::int64_t Now();
  std::uint64_t Random() { return NextRandom(*random_); }
  static std::uint64_t FingerprintOf(const Lease& lease);

  Picker& picker_;
  const Snapshot& snapshot_;
  const PickerSpec& spec_;
  const PickOptions& options_;
  const bool acquires_;
  const bool is_choosy_;
  std::uint64_t* random_;
  std::uint64_t hash_ = 0;
  std::optional<std::int64_t> now_;
  Member drawn_ = kNoMember;           // By the Kernel, in the first pool. Draw() gives it first.
  RequestCounter* counter_ = nullptr;  // That the request has entered.
  std::uintptr_t flags_ = 0;           // Of its ticket.
  bool met_full_ = false;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_REQUEST_ENDPOINT_SEARCH_H_
