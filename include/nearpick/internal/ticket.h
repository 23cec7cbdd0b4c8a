// A Lease's ticket: the address of its RequestCounter, with flags in the bits that alignment leaves
// free. Most Leases have none, so one test tells that the count is all there is to end. No part of
// the interface.

#ifndef NEARPICK_INTERNAL_TICKET_H_
#define NEARPICK_INTERNAL_TICKET_H_

#include <cstdint>

#include "nearpick/internal/request_counter.h"

namespace nearpick::internal::ticket {

inline constexpr std::uintptr_t kTimed = 1;      // It waits in its endpoint's LatencyEstimate.
inline constexpr std::uintptr_t kInTotal = 2;    // Of SelectorShared::bounded_in_flight.
inline constexpr std::uintptr_t kReported = 4;   // Its outcome has been counted.
inline constexpr std::uintptr_t kAdvised = 8;    // In EndpointState::advised_to_move.
inline constexpr std::uintptr_t kDetoured = 16;  // It could not go where the Plan would send it.
inline constexpr std::uintptr_t kPreferred = 32;
inline constexpr std::uintptr_t kFlags = alignof(RequestCounter) - 1;

inline std::uintptr_t For(RequestCounter& counter, std::uintptr_t flags) {
  return reinterpret_cast<std::uintptr_t>(&counter) + flags;
}

// Of a ticket whose flags have been taken off.
inline RequestCounter& CounterAt(std::uintptr_t address) {
  return *reinterpret_cast<RequestCounter*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline RequestCounter& CounterOf(std::uintptr_t ticket) { return CounterAt(ticket & ~kFlags); }

}  // namespace nearpick::internal::ticket

#endif  // NEARPICK_INTERNAL_TICKET_H_
