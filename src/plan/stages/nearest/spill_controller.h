// The feedback loop of `nearest`, on numbers alone.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_SPILL_CONTROLLER_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_SPILL_CONTROLLER_H_

#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace nearpick::internal {

// One client's division of its traffic among places. The places lie in rings around the client:
// its node, the rest of its zone, the other zones of its region, and so on.
//
// Each ring keeps a part of the traffic that the nearer rings leave. That part shrinks while the
// ring is overloaded, and grows while it is not. Inside a ring, each place has a weight, which
// moves towards the places with less load. Both move by ratios, so the fleet's response to an
// error is the same whether one client sends the traffic or a thousand do. Both move only when a
// report arrives, so a client that hears seldom does not act again and again on old news.
//
// A value, which each Plan copies from the last. Times are in seconds.
class SpillController {
 public:
  static constexpr double kNever = -std::numeric_limits<double>::infinity();
  // The part of an error that is corrected in a second. Reports lag by a few seconds, and a loop
  // rings once its gain times that lag nears 1.
  static constexpr double kKeepGain = 0.15;
  static constexpr double kLongestStep = 2;  // The most seconds that one report stands for.

  struct Options {
    double max_overload = 0;
    double spill_above = 0;
  };

  struct Place {
    std::string key;       // Identifies it from one Plan to the next.
    std::size_t ring = 0;  // Ascending. A ring may have no place.
    double capacity = 0;   // Its fair share, above 0. They sum to 1.
    double in_mean = 0;    // Its weight in the mean load. It differs if the places are a sample.
    double planned = 0;    // Its share in the plan without reports. They sum to 1.
    double load = 0;       // Its endpoints' utilization,
    double heard_at = kNever;  // and when the latest of them reported.
  };

  struct Verdict {
    double share = 0;            // Of the client's traffic, with `probe`. They sum to 1.
    double probe = 0;            // What it gets only so that its reports keep coming.
    std::optional<double> load;  // Smoothed. None if it is not heard from.
    bool is_silent = false;      // It is given its fair share for want of credible reports.
  };

  struct Decision {
    std::vector<Verdict> places;
    std::optional<double> mean;  // None if too few places report to compare them.
    double limit = 0;            // The utilization over which a place is overloaded.
    double presence = 1;         // Falls to 0 once reports stop, and the planned shares return.
    bool is_decided = false;     // By the reports. Otherwise it tends to the planned shares.
    double stands_for = 0;       // Until it changes, though no report comes.
  };

  // Nothing if there is no choice to make, or no report is recent enough to go by.
  std::optional<Decision> Advance(std::span<const Place> places, const Options& options,
                                  double now);
  // Tells it that a limit turned its `wanted` decision into the `applied` one. Otherwise it would
  // go on growing what a ring keeps, to no effect, and flood that ring once the limit went.
  void HoldBack(std::span<const Place> places, const Decision& wanted, const Decision& applied);

 private:
  struct PlaceState {
    double weight = 1;  // Multiplies its capacity.
    double load = 0;
    double heard_at = kNever;
    double known_since = 0;
    double share = 0;
    double zero_for = 0;  // How long it has reported 0 under traffic.
    double silence = 0;   // From 0 to 1: how far it has gone over to its fair share.
  };
  struct RingState {
    double keep = 1;  // Of the traffic that the nearer rings leave.
    double capacity = 0;
    double stepped_at = kNever;
    double trend = 0;        // Its error, smoothed,
    double persistence = 0;  // and how long that has kept its sign.
    double experience = 0;   // Seconds of reports, counted only while it is a newcomer.
  };
  // Of what the nearest ring keeps.
  struct Swings {
    double size = 0;  // Of the present one, as a signed logarithm.
    int count = 0;    // Of large ones in a row.
    double counted_at = kNever;
  };
  class Step;

  double Hold() const;  // How long a decision stands once reports stop.

  std::map<std::string, PlaceState> places_;
  std::map<std::size_t, RingState> rings_;
  double time_ = kNever;
  double heard_at_ = kNever;
  double usual_gap_ = 0;  // Between reports.
  double presence_ = 1;
  double damping_ = 1;  // Divides the gain.
  Swings swings_;
};

// What a ring keeps once its part of the capacity has changed by the factor `growth`. One that is
// under the `limit` uses up that room first.
double KeepAfterGrowth(double keep, double growth, std::optional<double> load, double limit);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_SPILL_CONTROLLER_H_
