// peakEwma: the lower of two draws by latency times requests in flight, as in Finagle.

#ifndef NEARPICK_SRC_PICKERS_PEAK_EWMA_H_
#define NEARPICK_SRC_PICKERS_PEAK_EWMA_H_

#include <algorithm>

#include "pickers/picker_spec.h"

namespace nearpick::internal {

inline bool IsCheaper(const Candidate& challenger, const Candidate& holder) {
  // A peak fades only as far as the better of the two was measured at. Silence then wins a slow
  // endpoint its share back, and never more than that.
  const double floor = std::min(challenger.measured, holder.measured);
  const double theirs = std::max(challenger.latency, floor);
  const double ours = std::max(holder.latency, floor);
  if (theirs == ours) return IsLighter(challenger, holder);
  // Latency times queue, with the lighter endpoint's queue scaled up to the heavier one's weight.
  const double heavier = std::max(challenger.share, holder.share);
  return theirs * (challenger.in_flight + 1) * heavier * holder.share <
         ours * (holder.in_flight * heavier + holder.share) * challenger.share;
}

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PICKERS_PEAK_EWMA_H_
