// The tree of pools, as planning builds it.

#ifndef NEARPICK_SRC_PLAN_ENGINE_POOL_NODE_H_
#define NEARPICK_SRC_PLAN_ENGINE_POOL_NODE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nearpick/endpoint.h"
#include "nearpick/stages.h"
#include "plan/engine/row_set.h"

namespace nearpick::internal {

inline constexpr std::array kUsableHealth = {Health::kHealthy, Health::kDegraded,
                                             Health::kDraining};

// A value for each health class.
template <typename T>
struct ByHealth {
  T& operator[](Health health) { return values[static_cast<std::size_t>(health)]; }
  const T& operator[](Health health) const { return values[static_cast<std::size_t>(health)]; }

  std::array<T, 4> values = {};
};

// A set of health classes.
class HealthMask {
 public:
  static HealthMask None() { return HealthMask(0); }
  static HealthMask Only(Health health) { return HealthMask(1U << static_cast<unsigned>(health)); }
  static HealthMask Usable() { return HealthMask(0b0111); }
  static HealthMask All() { return HealthMask(0b1111); }

  bool Has(Health health) const { return (bits_ >> static_cast<unsigned>(health) & 1U) != 0; }
  unsigned bits() const { return bits_; }

 private:
  explicit HealthMask(unsigned bits) : bits_(bits) {}
  unsigned bits_;
};

inline std::int64_t SumOver(HealthMask classes, const ByHealth<std::int64_t>& sizes) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < sizes.values.size(); ++i) {
    if (classes.Has(static_cast<Health>(i))) sum += sizes.values[i];
  }
  return sum;
}

// Draining endpoints are on their way out, so they do not count against a pool.
inline std::int64_t Staying(const ByHealth<std::int64_t>& sizes) {
  return sizes[Health::kHealthy] + sizes[Health::kDegraded] + sizes[Health::kUnhealthy];
}

// The best that a pool's traffic can reach, best first. The first three equal their Health.
enum class BestHealth : std::uint8_t { kHealthy, kDegraded, kDraining, kPanic, kNone };

// A pool's own endpoint weights, in place of Endpoint::weight.
struct Weights {
  std::vector<double> by_row;
  bool ramped = false;      // Slow start is already in them.
  bool are_shares = false;  // Hash tables take them as they are, though they may sum to under 1.
};

// Endpoints that a stage took out of a pool for good.
struct Removal {
  RowSet set;
  std::string_view reason;  // A literal.
  std::string stage;
};

// How hashed keys divide among a node's children.
enum class KeyDivision : std::uint8_t {
  kByName,   // They compete for each key.
  kStrict,   // Tiers, of which one takes everything unless it is warming up.
  kByScore,  // Tiers that spill.
  kInOrder,  // The same, laid end to end as Envoy's priorities are.
};

class CompiledStage;

struct PoolNode {
  std::string name;
  RowSet set;   // What entered the pool.
  RowSet kept;  // What no stage here or below removed.
  BestHealth grade = BestHealth::kNone;

  double share = 1;      // Of the parent's traffic.
  bool standby = false;  // With no share: whether traffic may fall back to it.
  bool is_shut = false;  // It would get nothing even if it were usable, as with a weight of 0.
  // Of a tier: the most that it takes for its own health, in percent, and its turn at taking.
  std::uint8_t score = 100;
  std::uint32_t rank = 0;
  double warmth = 1;  // Of the pool as a whole, after a failback hold.

  // An inner node. What its children's shares leave of 1 is `dropped`.
  std::string stage;
  std::string why;
  double dropped = 0;
  SpillOn spill_on;             // What may move a request from one child to the next.
  bool is_ordered = true;       // Otherwise the children that have a share are equally near.
  bool spills_warming = false;  // Its children are tiers, for SpillFromWarming().
  KeyDivision keys = KeyDivision::kByName;
  std::vector<PoolNode> children;
  std::vector<Removal> removals;
  const CompiledStage* surveyed = nullptr;  // The step that a DemandByPool left out here.

  // A leaf.
  HealthMask serves = HealthMask::None();
  const Weights* weights = nullptr;
  bool panic = false;

  bool is_leaf() const { return stage.empty(); }
  bool usable() const { return grade != BestHealth::kNone; }
};

// Moves every Removal in a subtree that is about to be discarded to `into`.
void SalvageRemovals(PoolNode& discarded, std::vector<Removal>& into);

// Sets `grade` and `dropped` from the children and their shares.
void Settle(PoolNode& node);

}  // namespace nearpick::internal

#endif  // NEARPICK_SRC_PLAN_ENGINE_POOL_NODE_H_
