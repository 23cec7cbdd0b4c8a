// The even shares that slow start's cap is measured against.

#ifndef NEARPICK_SRC_PLAN_ENGINE_EVEN_SHARES_H_
#define NEARPICK_SRC_PLAN_ENGINE_EVEN_SHARES_H_

#include <algorithm>

#include "plan/engine/base_weight.h"
#include "plan/engine/planner.h"
#include "plan/engine/walk.h"

namespace nearpick::internal {

// O(1) for lists that the Planner has counted. It borrows the Planner.
class EvenShares {
 public:
  // Of all traffic, among the usable members of `set`.
  EvenShares(Planner& planner, const RowSet& set) : planner_(planner) { Add(planner, set, 1); }
  // The same among all that are eligible, as parts of the traffic of a pool that keeps `kept`.
  EvenShares(Planner& planner, const PendingPool& pool, const RowSet& kept) : planner_(planner) {
    Add(planner, kept, pool.traffic);
    if (pool.eligible == nullptr) return;
    Add(planner, *pool.eligible, pool.traffic);
    Add(planner, pool.set, -pool.traffic);
  }

  double by_number() const { return 1 / count_; }
  double per_weight() const { return 1 / weight_; }
  double Of(Row row) const {
    return std::min(by_number(), BaseWeight(planner_, row) * per_weight());
  }

 private:
  void Add(Planner& planner, const RowSet& set, double times) {
    const Tally tally = planner.Count(set);
    const HealthMask usable = HealthMask::Usable();
    count_ += times * static_cast<double>(SumOver(usable, tally.count));
    weight_ += times * static_cast<double>(SumOver(usable, BaseWeightSums(planner, tally)));
  }

  const Planner& planner_;
  double count_ = 0;
  double weight_ = 0;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_ENGINE_EVEN_SHARES_H_
