// The work that all the clients of one scene and one policy share.

#ifndef NEARPICK_SRC_PLAN_ENGINE_PLANNER_H_
#define NEARPICK_SRC_PLAN_ENGINE_PLANNER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "nearpick/condition.h"
#include "plan/engine/cluster_state.h"
#include "plan/engine/compiled_policy.h"
#include "plan/engine/pool_node.h"
#include "plan/engine/ramp.h"
#include "plan/engine/row_set.h"

namespace nearpick::internal {

struct Tally {
  ByHealth<std::int64_t> count;
  ByHealth<std::int64_t> weight;
  ByHealth<std::int64_t> ramping;
};

// Answers questions about sets, and remembers each answer for each shared list. After the first
// client a question costs about O(1), which is what makes a fleet one pass. It owns what the nodes
// of its trees point to. Thread-compatible.
class Planner {
 public:
  Planner(ClusterState cluster, std::shared_ptr<const CompiledPolicy> compiled);

  const ClusterState& cluster() const { return cluster_; }
  const EndpointSet& endpoint_set() const { return *cluster_.endpoint_set; }
  const CompiledPolicy& compiled() const { return *compiled_; }
  const std::shared_ptr<const CompiledPolicy>& shared_compiled() const { return compiled_; }
  const Ramp& ramp() const { return ramp_; }
  Health health(Row row) const { return (*cluster_.health)[row]; }
  SetStore& sets() { return sets_; }
  // Whether it plans for a whole fleet, whose clients share no seed and may each stand for many.
  bool is_for_fleet() const { return is_for_fleet_; }
  void PlanForFleet() { is_for_fleet_ = true; }
  // One for the same scene with every endpoint warm. This one makes it on first use, and owns it.
  Planner& Unramped();
  bool is_unramped() const { return is_unramped_; }

  // The members of `set` that match. `condition` must live as long as the Planner.
  RowSet Select(const RowSet& set, const Condition& condition, const Client& client);
  Tally Count(const RowSet& set);
  const Tally* Counted(const Rows& rows) const;  // Null unless that very list has been counted.
  // The warmth of the warmest member in a class; 0 if there is none.
  double Warmest(const RowSet& set, Health wanted);

  Weights* Keep(Weights weights) { return &weights_.emplace_back(std::move(weights)); }
  std::size_t weights_kept() const { return weights_.size(); }
  // What a step works out once for all clients. `make` returns a T, and may itself call this.
  template <typename T, typename Make>
  T& Shared(const CompiledStage* step, const std::string& key, Make make) {
    auto found = shared_.find({step, key});
    if (found == shared_.end()) {
      std::shared_ptr<void> made = std::make_shared<T>(make());
      found = shared_.try_emplace({step, key}, std::move(made)).first;
    }
    return *static_cast<T*>(found->second.get());
  }
  // Drops what only further planning needs. Trees stay valid.
  void Forget();

 private:
  const Tally& Count(const Rows* rows);
  Row WarmestRow(const Rows& rows, Health wanted) const;
  // The rows with any of `values`; remembered under the address of that list.
  const Rows* WithAny(const std::string& key, const std::vector<std::string>& values);
  RowSet SelectEither(const RowSet& set, const std::string& key, const Condition::Groups& groups,
                      const Client& client);

  ClusterState cluster_;
  std::shared_ptr<const CompiledPolicy> compiled_;
  Ramp ramp_;
  SetStore sets_;
  bool is_for_fleet_ = false;
  bool is_unramped_ = false;
  std::unique_ptr<Planner> unramped_;
  std::deque<Weights> weights_;
  HashMap<const Rows*, Tally> tallies_;
  HashMap<std::pair<const Rows*, Health>, Row> warmest_;
  HashMap<const void*, const Rows*> unions_;
  HashMap<std::pair<const CompiledStage*, std::string>, std::shared_ptr<void>> shared_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_ENGINE_PLANNER_H_
