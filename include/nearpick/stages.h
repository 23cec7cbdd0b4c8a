// The built-in stages, as plain structs of options. kName is a stage's name in the native document.
//
// These options exist to match another proxy, whose reader sets them. A policy of your own seldom
// needs one: drop_when_exhausted, stages_in_panic, skip_degraded, keys_in_order, one_pool,
// by_size, clients_available, list_separator, allow_extra_keys and fallback_keys.

#ifndef NEARPICK_STAGES_H_
#define NEARPICK_STAGES_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "nearpick/condition.h"
#include "nearpick/endpoint.h"
#include "nearpick/extension.h"

namespace nearpick {

// Holds one stage of a Policy: a built-in one, or a shared_ptr to a Filter or Stage.
class AnyStage {
 public:
  template <typename BuiltIn>
  requires requires { BuiltIn::kName; }
  AnyStage(BuiltIn stage) : AnyStage(KindOf<BuiltIn>(), std::move(stage)) {}
  template <std::derived_from<Filter> Custom>
  AnyStage(std::shared_ptr<Custom> filter)
      : AnyStage(kFilter, std::shared_ptr<const Filter>(std::move(filter))) {}
  template <std::derived_from<Stage> Custom>
  AnyStage(std::shared_ptr<Custom> stage)
      : AnyStage(kStage, std::shared_ptr<const Stage>(std::move(stage))) {}

  // Null unless it holds a T: a built-in stage, shared_ptr<const Filter> or
  // shared_ptr<const Stage>.
  template <typename T>
  const T* As() const {
    return kind_ == KindOf<T>() ? static_cast<const T*>(stage_.get()) : nullptr;
  }

 private:
  static constexpr std::string_view kFilter = "<Filter>";
  static constexpr std::string_view kStage = "<Stage>";

  // Names tell the types apart, since the host may be built without RTTI and the library with it.
  template <typename T>
  static constexpr std::string_view KindOf() {
    if constexpr (std::same_as<T, std::shared_ptr<const Filter>>) {
      return kFilter;
    } else if constexpr (std::same_as<T, std::shared_ptr<const Stage>>) {
      return kStage;
    } else {
      return T::kName;
    }
  }

  template <typename T>
  AnyStage(std::string_view kind, T stage)
      : kind_(kind), stage_(std::make_shared<T>(std::move(stage))) {}

  std::string_view kind_;
  std::shared_ptr<const void> stage_;  // Immutable, so copies share it.
};

// Hard filter: keeps the endpoints that match.
struct Match {
  static constexpr std::string_view kName = "match";
  Condition condition = {};
};

// Hard filter: removes the endpoints that match.
struct Exclude {
  static constexpr std::string_view kName = "exclude";
  Condition condition = {};
};

// What may take traffic out of a tier. A tier with no endpoints at all is always passed over.
struct SpillOn {
  bool unhealthy = true;
  bool full = true;
  bool retry = true;
  // A tier whose endpoints are all ramping keeps only its warmest one's fraction, while a later
  // tier is warmer.
  bool warming = true;

  friend bool operator==(const SpillOn&, const SpillOn&) = default;
};

// By default tiers are strict: the first with a healthy endpoint takes everything, else the first
// with a degraded one, else the first with a draining one. Tiers are judged by what later filters
// leave in them.
struct TierOptions {
  // Spills in proportion to health: a tier can carry factor * healthy / all, in whole percents.
  // Draining endpoints are not counted. Rounded to a whole percent.
  std::optional<double> overprovisioning_factor = {};
  // With a factor: sizes tiers by the sum of their weights, not by their number of endpoints.
  bool health_by_weight = false;
  // With a factor: when no tier can carry even 1%, drops the traffic instead of turning strict.
  bool drop_when_exhausted = false;
  // When the tiers together cannot carry the traffic, one with less than this fraction available
  // panics: it spreads its share over all its endpoints, dead or alive. 0 is off.
  double panic_threshold = 0;
  bool drop_on_panic = false;    // Drops a panicking tier's share instead.
  bool stages_in_panic = false;  // Later stages still divide a panicking tier's endpoints.
  // With a factor: what a tier carries for its degraded endpoints goes to its healthy ones, and is
  // dropped if it has none. Envoy does that under a hashing picker.
  bool skip_degraded = false;
  // With a factor: the tiers take hashed keys one after another, as Envoy's priorities do. One
  // tier's health then moves keys between the later ones too.
  bool keys_in_order = false;
  SpillOn spill_on = {};
  // A tier with fewer healthy endpoints merges into the next. Of their own stages, only the hard
  // filters then still apply, each to its own tier's endpoints.
  std::uint32_t min_endpoints = 0;
  // Holds traffic on a lower tier until the higher one has been well for this long.
  absl::Duration failback_delay = absl::ZeroDuration();

  friend bool operator==(const TierOptions&, const TierOptions&) = default;
};

struct Tier {
  Condition when = {};
  std::string name = {};              // Defaults to the text of the condition.
  std::vector<AnyStage> stages = {};  // Run inside this tier, before the stages that follow.
};

// An endpoint joins the first tier that it matches; one that matches none is removed.
struct Tiers {
  static constexpr std::string_view kName = "tiers";
  std::vector<Tier> tiers = {};
  TierOptions options = {};
};

struct PriorityLevel {
  std::uint32_t priority = 0;
  std::vector<AnyStage> stages = {};  // Run inside this priority, before the stages that follow.
};

// Tiers by Endpoint::priority. A policy without one gets a strict one after its leading hard
// filters.
struct PriorityTiers {
  static constexpr std::string_view kName = "priority";
  TierOptions options = {};
  std::vector<PriorityLevel> levels = {};  // Only for those that have stages of their own.
};

// A degree of nearness: one key, several that must all equal the client's, or "*" for anywhere.
struct Level {
  Level(const char* key) : keys{key} {}
  Level(std::string key) : keys{std::move(key)} {}
  Level(std::initializer_list<std::string> all) : keys(all) {}
  explicit Level(std::vector<std::string> all) : keys(std::move(all)) {}

  std::vector<std::string> keys = {};

  friend bool operator==(const Level&, const Level&) = default;
};

// A tier a level, as in {"node", "rack", {"region", "zone"}, "*"}. Without "*" it fails shut.
struct TopologyKeys {
  static constexpr std::string_view kName = "topologyKeys";
  std::vector<Level> keys = {};
  TierOptions options = {};
};

struct TrafficPolicy {
  static constexpr std::string_view kName = "trafficPolicy";
  enum Mode : std::uint8_t {
    kCluster,      // Everything.
    kLocal,        // This node or nothing: a hard filter.
    kPreferLocal,  // This node, else everything.
  };
  Mode mode = kCluster;
  TierOptions options = {};
};

// The part of the demand's nodes that must have a healthy endpoint. Between the two, the last
// verdict stands; the first Plan needs `on_at`.
struct NodeCoverage {
  double on_at = 0.95;
  double off_below = 0.9;

  friend bool operator==(const NodeCoverage&, const NodeCoverage&) = default;
};

// The node, then the zone, then everything. While a guard objects it starts at the zone.
struct PreferSameNode {
  static constexpr std::string_view kName = "preferSameNode";
  TierOptions options = {};
  std::optional<NodeCoverage> coverage = {};
  // Only on nodes with at least the mean number of healthy endpoints, over the nodes that have one
  // or that the demand names.
  bool at_least_mean = false;
};

// The zone, then everything.
struct PreferSameZone {
  static constexpr std::string_view kName = "preferSameZone";
  TierOptions options = {};
};

// Node hints, then zone hints, as kube-proxy reads them: a kind of hint counts only if every ready
// endpoint has one and one of them names the client.
struct Hints {
  static constexpr std::string_view kName = "hints";
  enum Mode : std::uint8_t {
    kPrefer,   // Otherwise uses everything.
    kRequire,  // Otherwise there is no endpoint.
  };
  Mode mode = kPrefer;
  SpillOn spill_on = {};
};

struct Branch {
  Condition when = {};
  double weight = 1;                  // 0 gets nothing.
  std::string name = {};              // Defaults to the text of the condition.
  std::vector<AnyStage> stages = {};  // Run inside this branch, before the stages that follow.
};

// Weighted branches. An endpoint joins the first that it matches; one that matches none is removed.
struct Split {
  static constexpr std::string_view kName = "split";
  enum WhenEmpty : std::uint8_t { kRedistribute, kDrop };
  std::vector<Branch> branches = {};
  WhenEmpty when_empty = kRedistribute;  // The fate of the share of a branch with nothing usable.
  // Scales each weight by min(1, factor * healthy / all) of its branch.
  std::optional<double> overprovisioning_factor = {};
  // When no branch with a weight has anything usable, passes the whole pool on undivided.
  bool fail_open = false;
  // Makes one pool, whose endpoints' weights carry their branches', so that a hashing picker builds
  // one table. The branches cannot have stages, a factor or kDrop.
  bool one_pool = false;
  // Multiplies each weight by the sum of the weights of its branch's endpoints, of any health.
  // Istio weighs localities so.
  bool by_size = false;
};

// Envoy's zone-aware routing. A locality keeps as much of its own traffic as its part of the
// endpoints allows, and sends the rest where the endpoints' part is greater than the demand's.
// Unless `force_local` is set, it stands aside while the demand lists fewer than two localities.
struct ZoneAware {
  static constexpr std::string_view kName = "zoneAware";
  // Places are one locality if they agree on all of these. Here two missing values agree.
  std::vector<std::string> keys = {"zone"};
  std::uint32_t min_endpoints = 6;  // Healthy ones, in all. With fewer it stands aside.
  double fraction = 1;              // Of the traffic that it routes; the rest goes anywhere.
  // Keeps everything local once the client's locality has this many healthy endpoints.
  std::optional<std::uint32_t> force_local = {};
  bool by_weight = false;  // Sizes a locality by its endpoints' weights, not by their number.
  // The demand is not trusted while the part of the clients that is up, `clients_available`, is
  // under `panic_threshold`. The stage then stands aside, or drops the traffic that it would route.
  double clients_available = 1;
  double panic_threshold = 0;
  bool drop_on_panic = false;
  // The fate of the share of a locality with nothing usable. Envoy drops it.
  Split::WhenEmpty when_empty = Split::kRedistribute;
};

// Where a request goes whose labels name no subset, or one with no endpoint of any health.
enum class SubsetFallback : std::uint8_t {
  kNone,     // Nowhere.
  kAny,      // To all the endpoints.
  kDefault,  // To those that have the default labels.
};

struct SubsetSelector {
  std::vector<std::string> keys = {};           // A request must carry exactly these.
  std::optional<SubsetFallback> fallback = {};  // In place of the stage's.
  // In place of any fallback, matches again on only these, which are some of `keys`.
  std::vector<std::string> fallback_keys = {};
};

// Hard filter: keeps the endpoints whose values equal those in Client::subset.
struct Subsets {
  static constexpr std::string_view kName = "subsets";
  // With none, any labels name a subset, and a request without labels may go anywhere.
  std::vector<SubsetSelector> selectors = {};
  SubsetFallback fallback = SubsetFallback::kNone;
  Labels default_labels = {};
  bool fail_open = false;  // If no endpoint has the default labels, uses them all.
  // A request may carry more keys than a selector. The longest that fits is used, or the first.
  bool allow_extra_keys = false;
  // If set, an endpoint's value is a list with this between its items, and any of them matches.
  std::string list_separator = {};
};

// Keeps traffic as near as it can without loading any endpoint over (1 + max_overload) times its
// fair share. Every client works out the same answer for the whole demand and takes its own part,
// so the cap holds when they share one view and the demand is true. While endpoints report their
// load, the demand is only a starting point: each client spills what their utilization calls for.
struct Nearest {
  static constexpr std::string_view kName = "nearest";
  // Nearest first. Without "*", what does not fit stays at the last level, over the cap.
  std::vector<Level> order = {"node", "zone", "region", "*"};
  double max_overload = 0.2;
  double spill_above = 0;  // A reported utilization up to this is never an overload.
  bool feedback = true;    // False ignores load reports.
};

// Keeps a client to a few of the endpoints that can serve, to bound its connections. The others
// stand by. With Client::peer_index and peer_count, the peers together load all by their weights,
// as under Finagle's deterministic aperture. Without, each Selector draws by its seed, as in gRPC.
struct Aperture {
  static constexpr std::string_view kName = "aperture";
  // A peer may get one more, or as many as it takes for the peers to cover the endpoints.
  std::uint32_t size = 12;
};

// Sheds a fraction of the traffic that reaches it.
struct Drop {
  static constexpr std::string_view kName = "drop";
  double fraction = 0;
};

namespace internal {

// The one list of the built-in stages, from which the planner and the document make their tables.
template <template <typename...> typename Table>
using BuiltInStages =
    Table<Match, Exclude, Tiers, PriorityTiers, TopologyKeys, TrafficPolicy, PreferSameNode,
          PreferSameZone, Hints, Split, ZoneAware, Subsets, Nearest, Aperture, Drop>;

}  // namespace internal
}  // namespace nearpick

#endif  // NEARPICK_STAGES_H_
