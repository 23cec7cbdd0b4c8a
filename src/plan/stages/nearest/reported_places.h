// A pool's endpoints as one client sees them under feedback: in places, each with a reported load.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_REPORTED_PLACES_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_REPORTED_PLACES_H_

#include <span>
#include <string>
#include <vector>

#include "nearpick/stages.h"
#include "plan/engine/planner.h"
#include "plan/engine/walk.h"
#include "plan/engine/weights.h"
#include "plan/stages/nearest/spill_controller.h"

namespace nearpick::internal {

struct NearestLevels {
  std::span<const Level> levels;       // Without "*".
  std::span<const std::string> names;  // One more: the last is for anywhere.
  bool reaches_anywhere;
};

struct FairShares {
  std::vector<double> by_row;
  Blend of_warmest;  // Gives, from its warmth, what an endpoint takes for its weight beside the
                     // warmest.
  double lifted;     // The factor by which others' ramps raise the warmest one's share.
  bool ramps;        // Some endpoint is below its full weight.
};

// Of the endpoints in `set` that are `served`. `own` are the pool's weights, and may be null.
FairShares FairSharesOf(const Planner& planner, const RowSet& set, Health served,
                        const Weights* own);

struct ReportedPlaces {
  struct Pool {
    std::string name;
    Rows rows;  // The endpoints that it serves.
  };

  std::vector<std::span<const Row>> RowsByPlace() const;

  std::vector<Pool> pools;
  // One for each pool, or if `by_endpoint` for each row of each pool, in the same order.
  std::vector<SpillController::Place> places;
  bool by_endpoint = false;
  std::vector<std::string> ring_names;
};

// `fair` has the shares of the pool's `served` endpoints, and `planned` each row's share without
// reports. O(endpoints).
ReportedPlaces FindReportedPlaces(const Planner& planner, const Client& client,
                                  const PendingPool& pool, Health served,
                                  const NearestLevels& levels, const FairShares& fair,
                                  std::span<const double> planned);

// The controller's measure of time.
inline double SecondsOf(absl::Time time) { return absl::ToDoubleSeconds(time - absl::UnixEpoch()); }

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_REPORTED_PLACES_H_
