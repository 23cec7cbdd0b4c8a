// What load reports would decide if no endpoint were ramping, on numbers alone.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_UNRAMPED_SHARES_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_UNRAMPED_SHARES_H_

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "plan/stages/nearest/spill_controller.h"

namespace nearpick::internal {

// Reports show the effects of a ramp, so a client cannot learn from them what it would do with
// none. It keeps to what it had decided before the ramp, follows changes of capacity as the
// controller does, and takes from later decisions only what the ramp cannot explain.
//
// A value, which each Plan copies from the last. `places` are always as they would be with no ramp:
// at their full capacity, and with their loads as reported. Each call is O(places * log(places)).
class UnrampedShares {
 public:
  using Places = std::span<const SpillController::Place>;

  // What the controller makes of the places during a ramp.
  struct Ramped {
    std::vector<double> shares;  // By place. They sum to 1.
    std::vector<double> warmth;  // By place: the part of its capacity that it has.
    double missing = 0;          // The part of all capacity that is still to come.
    double cap = 1;              // WarmCap().
    double usual_limit = 0;      // The Decision's limit, with the ramp taken out of the mean.
    double displaced = 0;        // The most of the client's traffic that the ramp can have moved.
    double ends_by = 0;          // The time by which every present ramp is over.
  };

  // For a `decision` in which no ramp had a part.
  void Follow(Places places, const SpillController::Decision& decision, double now);
  void Advance(Places places, const SpillController::Decision& decision, const Ramped& ramped,
               double now);
  // By place. They sum to 1.
  std::vector<double> Of(Places places) const;

 private:
  struct RingState {
    double keep = 1;  // As in the controller.
    double capacity = 0;
  };

  std::vector<double> Learned(Places places) const;
  void Learn(Places places, std::span<const double> shares);

  std::map<std::size_t, RingState> rings_;
  std::map<std::string, double> weights_;  // By key. Each multiplies a place's capacity.
  double time_ = SpillController::kNever;
  double limit_ = 0;
  double presence_ = 1;
  // The largest displacement of the present ramps. The controller is slow to come back from it.
  double displaced_ = 0;
  double displaced_until_ = SpillController::kNever;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_UNRAMPED_SHARES_H_
