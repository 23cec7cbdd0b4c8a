// What a Plan holds.

#ifndef NEARPICK_SRC_PLAN_PLAN_DATA_H_
#define NEARPICK_SRC_PLAN_PLAN_DATA_H_

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/hash_map.h"
#include "nearpick/plan.h"
#include "plan/engine/hash_tables.h"
#include "plan/engine/planner.h"
#include "plan/engine/walk.h"
#include "plan/explanation.h"

namespace nearpick::internal {

// Immutable once made, and thread-safe.
class PlanData {
 public:
  // `previous` may be null.
  static absl::StatusOr<Plan> Make(ClusterState cluster,
                                   std::shared_ptr<const CompiledPolicy> compiled, Client client,
                                   const Plan* previous);

  PlanData(ClusterState cluster, std::shared_ptr<const CompiledPolicy> compiled, Client client)
      : planner_(std::move(cluster), std::move(compiled)), client_(std::move(client)) {}

  const Planner& planner() const { return planner_; }
  const Client& client() const { return client_; }
  const WalkResult& route() const { return route_; }
  const std::vector<double>& shares() const { return shares_; }  // By row.
  double dropped() const { return dropped_; }
  // Over PartsOf() the leaf. Null unless the picker hashes and the leaf takes traffic.
  const KeyTable* TableOf(const PoolNode& leaf) const;
  // Built on first use: most Plans are replaced without anyone having asked.
  const Explanation& explanation() const;

 private:
  const TableWarning& AddHashedShares(const PoolNode& leaf, double share,
                                      const KeyTables& previous);

  Planner planner_;
  Client client_;
  WalkResult route_;
  std::vector<double> shares_;
  double dropped_ = 0;
  KeyTables tables_;
  HashMap<const PoolNode*, const KeyTable*> tables_by_leaf_;
  mutable std::once_flag explained_;
  mutable std::unique_ptr<const Explanation> explanation_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_PLAN_DATA_H_
