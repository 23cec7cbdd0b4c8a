// Adds up many clients' leaves without visiting their endpoints.

#ifndef NEARPICK_SRC_FLEET_FLOWS_H_
#define NEARPICK_SRC_FLEET_FLOWS_H_

#include <cstddef>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "plan/engine/hash_tables.h"
#include "plan/engine/planner.h"
#include "plan/engine/weights.h"

namespace nearpick::internal {

// Traffic is booked against the shared lists that a leaf's RowSet is a signed sum of, and spread
// over the endpoints once, at the end. It borrows the Planner.
class Flows {
 public:
  explicit Flows(const Planner& planner) : planner_(planner), sums_(planner) {}

  // Books `traffic` into a leaf, and returns the blend for Part().
  Blend Send(const PoolNode& leaf, double traffic);
  // How much of that traffic reaches `subset`, a subset of the leaf's set.
  double Part(const PoolNode& leaf, const RowSet& subset, Blend blend);
  // Calls visit(row, traffic) for each endpoint that has any, and clears the books. O(the lists).
  template <typename Visit>
  void Drain(Visit visit) {
    for (const auto& [row, traffic] : Spread()) visit(row, traffic);
  }

 private:
  using Account = std::tuple<const Rows*, unsigned, const Weights*>;
  struct Booking {
    const Rows* rows;
    LeafWeights weights;
    Blend net = {};
    Blend gross = {};  // Without signs; tells what is left by rounding from what is real.
  };

  std::vector<std::pair<Row, double>> Spread();

  const Planner& planner_;
  LeafSums sums_;
  HashMap<Account, std::size_t> booked_;
  std::vector<Booking> bookings_;  // In a fixed order, so that the sums round alike on every run.
  std::vector<double> net_;
  std::vector<double> gross_;
};

// The same under a hashing picker, where a leaf's shares are its table's and so are no sum over
// lists. Each distinct table is built once, whichever clients reach it. It borrows the Planner.
class HashedFlows {
 public:
  explicit HashedFlows(const Planner& planner) : planner_(planner) {}

  // Books `traffic` into a leaf, and returns the leaf's number for Fraction().
  std::size_t Send(const PoolNode& leaf, double traffic);
  // The part of that leaf's traffic that reaches `subset`, a subset of its set.
  double Fraction(std::size_t leaf, const RowSet& subset);
  // As for Flows, but an endpoint is visited once for each leaf that it is in.
  template <typename Visit>
  void Drain(Visit visit) {
    for (const std::size_t leaf : booked_) {
      const double traffic = std::exchange(leaves_[leaf].traffic, 0);
      for (const Part& part : leaves_[leaf].parts) {
        if (traffic * part.share > 0) visit(part.row, traffic * part.share);
      }
    }
    booked_.clear();
  }
  // Empty unless some table has been too small.
  const std::string& warning() const { return shares_.warning.text; }

 private:
  struct Leaf {
    std::vector<Part> parts;  // By ascending row.
    double traffic = 0;
  };

  const Planner& planner_;
  KeyShares shares_;
  std::vector<Leaf> leaves_;
  HashMap<std::tuple<std::string, unsigned, const Weights*>, std::size_t> numbers_;
  HashMap<std::pair<std::size_t, const Rows*>, double> fractions_;
  std::vector<std::size_t> booked_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_FLEET_FLOWS_H_
