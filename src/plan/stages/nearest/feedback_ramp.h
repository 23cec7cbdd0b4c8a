// Slow start's cap on what load reports decide under `nearest`.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_FEEDBACK_RAMP_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_FEEDBACK_RAMP_H_

#include <span>
#include <vector>

#include "plan/engine/walk.h"
#include "plan/stages/nearest/reported_places.h"
#include "plan/stages/nearest/spill_controller.h"
#include "plan/stages/nearest/unramped_shares.h"

namespace nearpick::internal {

// Takes what others' ramps add to a warm endpoint out of the margin, as the plan without reports
// does.
double MarginDuringRamp(const Planner& planner, const FairShares& fair, double max_overload);

// For one Plan of a pool in which some endpoints ramp. It borrows its arguments. O(endpoints).
class FeedbackRamp {
 public:
  // The pool as the controller sees it, or as it would with no ramp.
  struct Survey {
    FairShares fair;
    ReportedPlaces found;
  };

  struct Limits {
    bool has_moved = false;  // Some place's traffic went to another.
    // By place: the part of its traffic that must divide among its endpoints as with no ramp.
    std::vector<double> way_back;
  };

  FeedbackRamp(Walk& walk, const PendingPool& pool, const RemainingStages& next,
               const Survey& ramped, const Survey& unramped)
      : walk_(walk), pool_(pool), next_(next), ramped_(ramped), unramped_(unramped) {}

  // Advances `usual`, and changes the `decision` so that no endpoint gets more than `cap` times the
  // larger of its share there and its even share. `kept` is what the pool keeps.
  Limits Limit(double cap, double max_overload, const RowSet& kept, UnrampedShares& usual,
               SpillController::Decision& decision) const;

 private:
  // By row, from shares by place.
  static std::vector<double> Spread(const Survey& survey, std::span<const double> shares);
  UnrampedShares::Ramped Observe(std::span<const double> decided,
                                 std::span<const double> usual) const;
  // By row: its part of its own place's traffic, after the later stages.
  std::vector<double> PartsWithin(const Weights* weights) const;

  Walk& walk_;
  const PendingPool& pool_;
  const RemainingStages& next_;
  const Survey& ramped_;
  const Survey& unramped_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_FEEDBACK_RAMP_H_
