// The fleet-wide answer of `nearest` for one pool.

#ifndef NEARPICK_SRC_PLAN_STAGES_NEAREST_CAPACITY_ALLOCATION_H_
#define NEARPICK_SRC_PLAN_STAGES_NEAREST_CAPACITY_ALLOCATION_H_

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/hash_map.h"
#include "plan/engine/planner.h"
#include "plan/stages/nearest/level_fill.h"
#include "plan/stages/nearest/places.h"
#include "plan/stages/nearest/warm_bound.h"

namespace nearpick::internal {

// FillLevels() for a pool and its demand, and what each client finds in the result.
class CapacityAllocation {
 public:
  struct Source {
    const Client* place;
    double amount;
  };

  // What one client finds at one level.
  struct Offer {
    bool is_skipped = false;  // The demand does not say where it is at this level.
    bool is_mixed = false;    // The client stands for several places that differ at this level.
    RowSet domain;            // The pool's endpoints that are that near, if any.
    RowSet open;              // Those that had capacity left when the level's turn came.
    const Weights* capacity = nullptr;
    double fraction = 0;  // Of the client's unserved traffic that they take.
  };

  struct Options {
    std::span<const Level> levels;  // Without "*".
    std::size_t first_level;        // Those before it are skipped.
    bool reaches_anywhere;
    double max_overload;
    double even_share;  // As in WarmBound. Read only during a ramp.
  };

  // `fair` is the pool as a leaf. `demand` has a total above 0, and its places must outlive this.
  CapacityAllocation(Planner& planner, const PoolNode& fair, std::span<const Source> demand,
                     const Options& options);

  // One for each level, then one for anywhere. `pool` serves the same endpoints as `fair` did. A
  // client that is coarser than the demand gets the mix of the places within it, by their amounts.
  std::vector<Offer> OffersTo(const Client& client, const RowSet& pool);

  // Set while some of the endpoints ramp under a cap. The rest is for that case; see BoundedFill.
  const std::optional<WarmBound>& warm_bound() const { return warm_bound_; }
  // The bound is known to hold for such a client.
  bool Lists(const Client& client) const { return places_.Listed(client) != nullptr; }
  // The part of the client's traffic that OffersTo() is not for.
  double SetAsideBy(const Client& client);
  // Where that part goes, unless it is null and the part follows UnrampedOffersTo().
  const Weights* spread() const { return spread_; }
  const Rows* spread_over() const { return spread_over_; }
  std::vector<Offer> UnrampedOffersTo(const Client& client, const RowSet& pool);
  const Weights* UnrampedCapacity() { return Unramped().rounds[0].capacity; }

 private:
  struct Round {
    const Weights* capacity = nullptr;
    const Rows* open = nullptr;
    HashMap<const Rows*, double> fractions;  // By domain, where there was demand.
  };

  // A fill, in the form that pools are made from.
  struct Outcome {
    std::vector<double> amounts;  // By source.
    std::vector<Round> rounds = {};
    HashMap<std::string, std::vector<std::optional<Offer>>> mixes = {};  // By client.
  };

  const Rows* Members(const std::vector<const Rows*>& keys);
  std::vector<LevelFill> FillUnderRamp(const PoolNode& fair, const Options& options);
  const Rows* AboveZero(const std::vector<double>& by_row);
  Outcome& Unramped();
  void Open(std::vector<LevelFill> levels, Outcome& outcome);
  std::vector<Offer> OffersIn(Outcome& outcome, const Client& client, const RowSet& pool);
  // By level: what the places within the client do together, where `own` does not locate it.
  std::vector<std::optional<Offer>> MixFor(const Outcome& outcome, const Client& client,
                                           const Domains& own);
  Offer Mixed(const Round& round, const std::map<Row, std::pair<const Rows*, double>>& wanted,
              double unserved);

  Planner& planner_;
  Places places_;
  Rows served_;
  std::vector<const Client*> sources_;
  DomainTable domains_;
  std::vector<bool> is_used_;  // By level: whether the demand says where some source is.
  Outcome actual_;

  std::optional<WarmBound> warm_bound_;
  std::vector<LevelFill> unramped_levels_;  // Until a client needs them in `unramped_`.
  Outcome unramped_;
  HashMap<const Client*, double> set_aside_;  // By source, where it is above 0.
  const Weights* spread_ = nullptr;
  const Rows* spread_over_ = nullptr;
};

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_STAGES_NEAREST_CAPACITY_ALLOCATION_H_
