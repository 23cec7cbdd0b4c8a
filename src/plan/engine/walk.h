// One client's way through a CompiledPolicy.

#ifndef NEARPICK_SRC_PLAN_ENGINE_WALK_H_
#define NEARPICK_SRC_PLAN_ENGINE_WALK_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/hash_map.h"
#include "plan/engine/compiled_policy.h"
#include "plan/engine/planner.h"
#include "plan/engine/pool_node.h"
#include "plan/engine/stage_state.h"

namespace nearpick::internal {

// A pool on its way down the tree.
struct PendingPool {
  // A sub-pool that inherits the classes and the weights. It must not outlive this one. `which`
  // tells it from the stage's other parts, in this Plan and in the next.
  PendingPool Part(RowSet members, std::string_view called = {}, std::uint64_t which = 0) const {
    return {std::move(members),
            called,
            which,
            classes,
            weights,
            this,
            sampled_from,
            eligible != nullptr ? eligible : &set,
            traffic,
            panics,
            depends_on_client || parts_depend_on_client};
  }
  // A hash of the branches from the root down. Names, which are for people, play no part.
  PoolId Id() const;

  RowSet set;
  std::string_view name = {};
  std::uint64_t branch = 0;
  HealthMask classes = HealthMask::Usable();  // Its leaves serve the best of these that they have.
  const Weights* weights = nullptr;
  const PendingPool* parent = nullptr;
  // Set if it lies in a sample of that pool, of which other clients have other samples.
  const PendingPool* sampled_from = nullptr;
  // What entered the first stage that did more than filter. Null up to that stage.
  const RowSet* eligible = nullptr;
  double traffic = 1;  // During a ramp: its part of all traffic, if the tiers on the way choose it.
  bool panics = false;                  // Its leaves serve every class at once.
  bool depends_on_client = false;       // A stage on the way here read the client.
  bool parts_depend_on_client = false;  // The stage that is dividing it does.
};

// What a Walk leaves behind. It points into its Planner.
struct WalkResult {
  PoolNode root;
  StageStates memory;
  std::vector<std::string> warnings;
  std::vector<std::string> lacking_keys;  // That stages compared, and the client does not have.
  absl::Time next_change = absl::InfiniteFuture();
  bool has_ramp = false;         // Of an endpoint, or of a tier after a hold.
  bool follows_reports = false;  // Load reports have moved some shares.
};

class Walk {
 public:
  enum class Mode : std::uint8_t {
    kPlan,
    kSurvey,  // Steps that need the demand only mark their pools; see DemandByPool.
    kBlind,   // Steps that read the client's place are left out, which gives the fair shares.
  };

  // `previous` may be null. The stages add their warnings to `warnings`.
  static absl::StatusOr<WalkResult> Run(Planner& planner, const Client& client,
                                        const StageStates* previous, Mode mode,
                                        std::span<const std::string> warnings = {});

  Mode mode() const { return mode_; }
  Planner& planner() { return planner_; }
  const Client& client() const { return client_; }
  absl::Time now() const { return planner_.cluster().now; }
  RowSet Select(const RowSet& set, const Condition& condition) {
    return planner_.Select(set, condition, client_);
  }

  // Runs the remaining steps on a pool.
  PoolNode Expand(const PendingPool& pool, const RemainingStages& next);
  // The pool as it would serve with no further steps.
  PoolNode Leaf(const PendingPool& pool);
  // The node of a step that passes `kept` on as one pool, and removes the rest for `reason`.
  PoolNode Narrow(const CompiledStage& step, const PendingPool& pool, const RowSet& kept,
                  std::string_view reason, std::string why, const RemainingStages& next);
  // The node of a step that leaves the pool as it is.
  PoolNode StandAside(const CompiledStage& step, const PendingPool& pool, std::string_view why,
                      const RemainingStages& next);

  // The T that the stage which divides this pool left in the previous Plan; may be null.
  template <typename T>
  const T* Recall(const PendingPool& pool) const {
    return previous_ != nullptr ? previous_->Find<T>(pool.Id()) : nullptr;
  }
  // Leaves a T for the next Plan. The stage may go on changing it until Apply() returns.
  template <typename T>
  T& Remember(const PendingPool& pool, T state) {
    const bool is_common = !pool.depends_on_client && !pool.parts_depend_on_client;
    return route_.memory.Set(pool.Id(), std::move(state), is_common);
  }
  const StageStates* previous() const { return previous_; }  // May be null.
  void ReplanAt(absl::Time time);
  void NoteReports() { route_.follows_reports = true; }
  // Has SpillFromWarming() treat the node's children as tiers, once the tree is complete.
  void SpillWarmingOf(PoolNode& node) { node.spills_warming = spills_warming_ = true; }

  void Warn(std::string warning);
  // Warns of each key in `condition` that cannot match because one side lacks it.
  void WarnOfMissingKeys(const CompiledStage& step, const Condition& condition);
  // Makes Run() fail. The step should still return a node, which is thrown away.
  void Fail(const absl::Status& status) { status_.Update(status); }

 private:
  Walk(Planner& planner, const Client& client, const StageStates* previous, Mode mode)
      : planner_(planner), client_(client), previous_(previous), mode_(mode) {}

  PoolNode Apply(const CompiledStage& step, const PendingPool& pool, const RemainingStages& next);

  Planner& planner_;
  const Client& client_;
  const StageStates* previous_;
  Mode mode_;
  WalkResult route_;
  absl::Status status_;
  bool spills_warming_ = false;
  std::size_t expansions_ = 0;
  std::size_t weights_before_ = planner_.weights_kept();  // Other clients' Walks made those.
  HashSet<std::string> warned_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_ENGINE_WALK_H_
