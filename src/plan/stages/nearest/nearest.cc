#include "plan/stages/nearest/nearest.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/check.h"
#include "base/hash.h"
#include "base/text.h"
#include "model/key.h"
#include "plan/engine/even_shares.h"
#include "plan/stages/nearest/capacity_allocation.h"
#include "plan/stages/nearest/demand_by_pool.h"
#include "plan/stages/nearest/feedback.h"
#include "plan/stages/nearest/level_pools.h"
#include "plan/stages/rules/levels.h"

namespace nearpick::internal {
namespace {

constexpr const char* kNoGuarantee = ", so the cap on overload is not guaranteed";

// The demand, or if there is none the guess that stands in for it.
struct Sources {
  std::vector<Demand> guess;
  std::span<const Demand> demand;
  std::vector<CapacityAllocation::Source> all;
  bool is_guessed = false;
};

// Warnings about the demand, which do not apply while load reports decide.
using Doubts = std::vector<std::string>;

class NearestStage final : public CompiledStage {
 public:
  explicit NearestStage(const Nearest& stage)
      : CompiledStage(
            Nearest::kName,
            {.place = true, .place_in_detail = true, .demand = true, .loads = stage.feedback}),
        levels_(stage.order),
        reaches_anywhere_(IsAnywhere(levels_.back())),
        has_default_order_(stage.order == Nearest().order),
        max_overload_(stage.max_overload),
        spill_above_(stage.spill_above) {
    if (reaches_anywhere_) levels_.pop_back();
    for (const Level& level : levels_) conditions_.push_back(ConditionOf(level));
    for (const Condition& condition : conditions_) {
      names_.push_back(ShortenedApart(condition.ToString()));
    }
    names_.emplace_back("anywhere");
  }

  PoolNode Apply(Walk& walk, const PendingPool& pool, const RemainingStages& next) const override {
    // Capacity is that of the endpoints that later filters keep.
    PoolNode node = walk.Narrow(*this, pool, pool.set, {}, "stands aside: nothing is usable", next);
    if (walk.mode() == Walk::Mode::kSurvey) node.surveyed = this;
    if (node.surveyed != nullptr || node.grade >= BestHealth::kPanic) return node;
    Doubts doubts;
    const auto [sources, guess] = SourcesFor(walk);
    CapacityAllocation* allocation = AllotmentFor(walk, pool, *sources, guess, node, doubts);
    if (allocation != nullptr) {
      if (Divides(node)) Warn(walk, "later stages divide its pools again", kNoGuarantee);
      SalvageRemovals(node.children[0], node.removals);
      node.children.clear();
      Follow(walk, pool, *allocation, FirstLevel(*sources), next, node, doubts);
    }
    const bool has_reports = reads().loads && walk.planner().cluster().loads != nullptr;
    if (!has_reports || !ApplyFeedback(walk, pool, next, {levels_, names_, reaches_anywhere_},
                                       {max_overload_, spill_above_}, allocation, node)) {
      for (const std::string& doubt : doubts) Warn(walk, doubt);
    }
    return node;
  }

 private:
  void Warn(Walk& walk, const std::string& what, const char* so = "") const {
    walk.Warn(absl::StrCat(name(), ": ", what, so));
  }

  // Also returns what tells one guess from another.
  std::pair<const Sources*, std::string> SourcesFor(Walk& walk) const {
    Planner& planner = walk.planner();
    const auto list = [](Sources& sources) {
      for (const Demand& each : sources.demand) {
        if (each.amount > 0) sources.all.push_back({&each.place, each.amount});
        sources.is_guessed |= each.guessed;
      }
    };
    const Sources& given = planner.Shared<Sources>(this, "given", [&] {
      Sources sources{{}, *planner.cluster().demand, {}};
      list(sources);
      return sources;
    });
    if (!given.all.empty()) return {&given, ""};
    const std::string& own = walk.client().zone;
    const std::string extra = planner.endpoint_set().ByKey("zone").Find(own) == nullptr ? own : "";
    const Sources& guessed = planner.Shared<Sources>(this, "guess " + extra, [&] {
      std::set<std::string> zones = {extra};
      for (const Row row : planner.endpoint_set().weighted())
        zones.insert(planner.endpoint_set()[row].zone);
      if (zones.size() > 1) zones.erase("");
      Sources sources;
      for (const std::string& zone : zones) sources.guess.push_back({{.zone = zone}, 1, true});
      sources.demand = sources.guess;
      list(sources);
      return sources;
    });
    return {&guessed, extra};
  }

  // A demand that names no subset says where the requests for each of them come from.
  DemandByPool& SurveyFor(Walk& walk, const Sources& sources, std::string key) const {
    Planner& planner = walk.planner();
    std::span<const Demand> demand = sources.demand;
    const Labels& subset = walk.client().subset;
    const auto is_plain = [](const Demand& each) { return each.place.subset.empty(); };
    if (!subset.empty() && std::ranges::all_of(demand, is_plain)) {
      for (const auto& [name, value] : subset) {
        absl::StrAppend(&key, " ", name.size(), ":", name, value.size(), ":", value);
      }
      demand = planner.Shared<std::vector<Demand>>(this, "subset demand " + key, [&] {
        std::vector<Demand> labelled(demand.begin(), demand.end());
        for (Demand& each : labelled) each.place.subset = subset;
        return labelled;
      });
    }
    // It belongs to no one pool, so its state is kept under a root of its own.
    const PendingPool root = {.set = {}, .branch = XxHash64(key)};
    auto& survey = planner.Shared<DemandByPool>(this, "survey " + key, [&] {
      return DemandByPool(walk, *this, demand, walk.Recall<DemandByPool::Memory>(root));
    });
    if (survey.memory() != nullptr) walk.Remember(root, survey.memory());
    walk.ReplanAt(survey.next_change());
    return survey;
  }

  // Callers may be on only a few of the nodes that a guess spreads them over, and would then keep
  // to those nodes' endpoints.
  std::size_t FirstLevel(const Sources& sources) const {
    return has_default_order_ && sources.is_guessed ? 1 : 0;
  }

  // Null if the step stands aside, and then `whole` says why.
  CapacityAllocation* AllotmentFor(Walk& walk, const PendingPool& pool, const Sources& sources,
                                   const std::string& guess, PoolNode& whole,
                                   Doubts& doubts) const {
    Planner& planner = walk.planner();
    if (!sources.guess.empty())
      doubts.emplace_back("no demand is given; taking it as even over the zones");
    std::span<const CapacityAllocation::Source> reaching = sources.all;
    std::string members = whole.kept.Signature();
    if (pool.depends_on_client) {
      DemandByPool& survey = SurveyFor(walk, sources, guess);
      const bool is_surveyed = !survey.IsTooCoarseFor(walk.client());
      if (is_surveyed) reaching = survey.Reaching(whole);
      if (!is_surveyed) {
        doubts.push_back(
            absl::StrCat("earlier stages read a key that the demand does not give", kNoGuarantee));
      } else if (survey.has_overlap()) {
        doubts.push_back(
            absl::StrCat("earlier stages send clients to pools that overlap", kNoGuarantee));
      } else if (reaching.empty() && survey.Misses(walk)) {
        doubts.push_back(absl::StrCat(
            "earlier stages send this client where none of the demand goes", kNoGuarantee));
      }
      if (reaching.empty()) {
        whole.why = "stands aside: none of the demand reaches this pool";
        return nullptr;
      }
      members = absl::StrCat(is_surveyed, "#", survey.Fingerprint(whole));
      // An allotment costs O(all endpoints), too much to spend on each node of a fleet.
      if (reaches_anywhere_ && planner.Shared<bool>(this, "one place " + members,
                                                    [&] { return IsOnePlace(planner, whole); })) {
        whole.why = "stands aside: the endpoints are all equally near";
        return nullptr;
      }
    }
    PoolNode fair;
    fair.set = whole.kept;
    fair.serves = HealthMask::Only(static_cast<Health>(whole.grade));
    fair.weights = pool.weights;
    const double even =
        planner.ramp().active() ? EvenShares(planner, pool, whole.kept).by_number() : 0;
    const std::string key =
        absl::StrCat("pool ", fair.serves.bits(), " ", std::bit_cast<std::uint64_t>(even), " ",
                     reinterpret_cast<std::uintptr_t>(pool.weights), " ", members, " ", guess);
    return &planner.Shared<CapacityAllocation>(this, key, [&] {
      return CapacityAllocation(
          planner, fair, reaching,
          {levels_, FirstLevel(sources), reaches_anywhere_, max_overload_, even});
    });
  }

  // Whether no level tells apart the endpoints that the pool serves.
  bool IsOnePlace(Planner& planner, const PoolNode& whole) const {
    const auto served = static_cast<Health>(whole.grade);
    Rows listed;
    const Rows& rows = whole.kept.List(listed);
    const Row first = *std::ranges::find(rows, served, [&](Row r) { return planner.health(r); });
    const std::int64_t all = planner.Count(whole.kept).count[served];
    std::string scratch;
    for (const Level& level : levels_) {
      for (const std::string& key : level.keys) {
        const Index& index = planner.endpoint_set().ByKey(key);
        const std::string* value = Key(key).Of(planner.endpoint_set()[first], scratch);
        const Rows* like = value != nullptr ? index.Find(*value) : &index.present();
        const Tally tally = planner.Count(planner.sets().Intersect(whole.kept, like));
        if (tally.count[served] != (value != nullptr ? all : 0)) return false;
      }
    }
    return true;
  }

  // Makes this client's row of the allotment the children of `node`.
  void Follow(Walk& walk, const PendingPool& pool, CapacityAllocation& allocation,
              std::size_t first_level, const RemainingStages& next, PoolNode& node,
              Doubts& doubts) const {
    const std::vector<CapacityAllocation::Offer> offers =
        allocation.OffersTo(walk.client(), node.kept);
    for (std::size_t i = first_level; i < levels_.size(); ++i) {
      if (offers[i].is_skipped) WarnOfSkipping(walk, i, doubts);
    }
    const LevelPools made = MakeLevelPools(walk, pool, next, {levels_, names_, reaches_anywhere_},
                                           allocation, offers, node);
    if (made.overflows && !reaches_anywhere_) {
      Warn(walk, "without \"*\" in the order, some traffic stays over the cap on overload");
    }
    std::vector<std::string> remarks;
    for (const PoolNode& child : node.children) {
      if (child.share > 0) {
        remarks.push_back(absl::StrCat(child.name, " takes ", Percent(child.share)));
      }
    }
    node.why = remarks.empty() ? "nothing usable is near enough"
                               : absl::StrCat("overload capped at ", Percent(max_overload_), ": ",
                                              absl::StrJoin(remarks, "; "));
    if (made.is_bounded) node.why += "; maxWarmOverload limits what the ramp moves";
    if (first_level > 0 && !offers[0].domain.empty()) {
      node.why += "; the node is not preferred, since the demand is a guess";
    }
  }

  void WarnOfSkipping(Walk& walk, std::size_t level, Doubts& doubts) const {
    const auto has = [&](const std::string& key) {
      return !walk.planner().endpoint_set().ByKey(key).present().empty();
    };
    const std::vector<std::string>& keys = levels_[level].keys;
    if (std::ranges::all_of(keys, has)) {
      doubts.push_back(absl::StrCat("the level ", Quoted(absl::StrJoin(keys, ", ")),
                                    " is skipped, since the demand is not given that finely"));
    } else if (keys != Level("node").keys && keys != Level("region").keys) {
      // The default order names those two, and many fleets have no use for them.
      walk.WarnOfMissingKeys(*this, conditions_[level]);
    }
  }

  std::vector<Level> levels_;  // Without "*".
  std::vector<Condition> conditions_;
  std::vector<std::string> names_;
  bool reaches_anywhere_;
  bool has_default_order_;
  double max_overload_;
  double spill_above_;
};

}  // namespace

CompiledStageOr CompileStage(const Nearest& stage, Compiler& /*compiler*/) {
  NEARPICK_RETURN_IF_ERROR(Within(Nearest::kName, ValidateLevels("order", stage.order)));
  NEARPICK_RETURN_IF_ERROR(
      Within(Nearest::kName, CheckNotNegative("maxOverload", stage.max_overload)));
  NEARPICK_RETURN_IF_ERROR(
      Within(Nearest::kName, CheckNotNegative("spillAbove", stage.spill_above)));
  return std::make_unique<NearestStage>(stage);
}

}  // namespace nearpick::internal
