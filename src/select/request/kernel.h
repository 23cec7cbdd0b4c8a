// The path of nearly every Acquire(): draw an endpoint, perhaps draw a rival, and count the
// request.

#ifndef NEARPICK_SRC_SELECT_REQUEST_KERNEL_H_
#define NEARPICK_SRC_SELECT_REQUEST_KERNEL_H_

#include <cstdint>

#include "nearpick/picker.h"
#include "select/request/snapshot.h"

namespace nearpick::internal {

// There is one, for all policies. It is compiled for each way of drawing, and a Picker is given the
// instance that its snapshot calls for. So a request tests no option, and most call nothing. One
// that meets a full or distrusted endpoint leaves for good, to an EndpointSearch.
class Kernel {
 public:
  static Picker::Acquirer For(const Snapshot& snapshot, bool has_key);

 private:
  enum class First : std::uint8_t {
    kTurn,      // The rotation's, over all pools.
    kEvenTurn,  // The same, where all shares are equal.
    kRandom,    // The same table, at random.
    kInPool,    // A pool at random, and then one of its members.
    kKey,       // The key's pool and member.
    kSlot,      // The same, where one Maglev table decides.
    kSession,   // Where affinity has the key.
  };
  enum class Rival : std::uint8_t {
    kNone,
    kLighter,  // By IsLighter(), inlined.
    kTimed,    // By IsCheaper(), inlined.
  };

  template <First first, Rival rival>
  static Grant Run(Picker& picker, std::uint64_t hash);
  template <First first, Rival rival>
  static Grant SlipAndRun(Picker& picker, std::uint64_t hash);
  // Counts the request on the endpoint that has been chosen. Its `pool` may be null.
  template <Rival rival>
  static Grant Admit(Picker& picker, const Snapshot& snapshot, const LiveEndpoint& record,
                     const LivePool* pool, std::uint64_t hash, std::int64_t now);
  // The comparison, where one of the two has failed lately or they are the same. With 2% of
  // requests failing, that is half of all draws.
  template <Rival rival>
  static Grant Doubt(Picker& picker, const LivePool& pool, Member first, Member second,
                     std::int64_t now);
  template <bool has_key>
  static Grant ShedOrRun(Picker& picker, std::uint64_t hash);
  static Picker::Acquirer ForServed(const Snapshot& snapshot, bool has_key);
  template <Rival rival>
  static Picker::Acquirer Comparing(const Snapshot& snapshot);
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_SELECT_REQUEST_KERNEL_H_
