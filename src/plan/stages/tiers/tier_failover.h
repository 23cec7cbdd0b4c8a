// The working state of DivideAmongTiers(), for one pool.

#ifndef NEARPICK_SRC_PLAN_STAGES_TIERS_TIER_FAILOVER_H_
#define NEARPICK_SRC_PLAN_STAGES_TIERS_TIER_FAILOVER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/stages/tiers/failover.h"
#include "plan/stages/tiers/hold.h"
#include "plan/stages/tiers/spill.h"

namespace nearpick::internal {

class TierFailover {
 public:
  TierFailover(Walk& walk, const PendingPool& pool, const TierOptions& options,
               const RemainingStages& next, PoolNode& node)
      : walk_(walk),
        pool_(pool),
        options_(options),
        next_(next),
        node_(node),
        holds_(walk, pool, options.failback_delay) {}

  void Build(std::vector<TierInput> rungs);

 private:
  struct Expanded {
    TierInput rung;
    std::string title;  // The rung's name, with those that were merged into it.
    PoolNode node;
    Tally tally;            // Of what later stages keep.
    std::size_t child = 0;  // The first of the stage's sub-pools that is made of it.

    bool IsBelow(double threshold) const {
      return internal::IsBelow(threshold, tally.count[Health::kHealthy],
                               tally.count[Health::kDegraded], Staying(tally.count));
    }
  };

  PoolNode Expand(const TierInput& rung, std::string_view title, HealthMask classes,
                  bool panics = false);
  void Remark(std::string_view subject, std::string_view predicate);
  void ExpandAndMerge(std::vector<TierInput> rungs);
  void MarkWarming();
  void Explain();

  // In strict.cc.

  // The tier that takes everything, if any can.
  std::optional<std::size_t> ChooseStrictly();
  void ShareStrictly();

  // In by_health.cc.

  int Score(const Expanded& tier, Health health) const;
  // Every tier's score for its healthy endpoints, then every tier's for its degraded ones.
  std::vector<int> HeldScores();
  // False if the choice is left to the strict rule.
  bool ShareByHealth();
  // Gives each sub-pool its place in HeldScores(), and its score there.
  void RankChildren(const std::vector<int>& scores);
  // A key's hash walks every healthy load before any degraded one, as Envoy's does. Each tier has
  // one child here.
  void PutDegradedLoadsLast(const std::vector<int>& loads);
  void AddByClass(Expanded& tier, double healthy_share, double degraded_share);

  // In panic.cc.

  // Names the preferences that a panic switches off.
  std::string Skipped(const Expanded& tier) const;
  // By default the pool skips the later stages, yet holds only what their filters keep.
  void AddInPanic(Expanded& tier, double share);

  Walk& walk_;
  const PendingPool& pool_;
  const TierOptions& options_;
  const RemainingStages& next_;
  PoolNode& node_;
  Holds holds_;
  std::vector<Expanded> tiers_;
  std::vector<std::string> remarks_;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_TIERS_TIER_FAILOVER_H_
