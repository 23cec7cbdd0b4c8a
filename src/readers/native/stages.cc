// A new stage needs a Describe() here.

#include <array>
#include <memory>
#include <utility>

#include "base/text.h"
#include "document/messages.h"
#include "readers/native/codec.h"

namespace nearpick::internal {

template <>
struct Codec<SpillOn> {
  static constexpr std::array<std::string_view, 4> kNames = {"unhealthy", "full", "retry",
                                                             "warming"};
  static constexpr std::array kFlags = {&SpillOn::unhealthy, &SpillOn::full, &SpillOn::retry,
                                        &SpillOn::warming};

  static SpillOn Read(Cursor at, CustomStages /*custom*/) {
    SpillOn spill_on;
    for (const auto flag : kFlags) spill_on.*flag = false;
    for (const Cursor& item : at.OneOrMore()) {
      spill_on.*kFlags[item.Required().Choice(kNames)] = true;
    }
    return spill_on;
  }
  static Value Write(const SpillOn& spill_on) {
    Value list = Value::List();
    for (std::size_t i = 0; i < kFlags.size(); ++i) {
      if (spill_on.*kFlags[i]) list.Add(Value::Text(kNames[i]));
    }
    return list;
  }
  static Value Schema(Definitions& definitions) {
    const Value cause = definitions.Define("spillCause", [] { return schema::Enum(kNames); });
    return schema::AnyOf({cause, schema::ListOf(cause)});
  }
};

template <>
struct Codec<Level> {
  static Level Read(Cursor at, CustomStages /*custom*/) { return Level(at.Texts()); }
  static Value Write(const Level& level) {
    return level.keys.size() == 1 ? Value::Text(level.keys[0]) : internal::Write(level.keys);
  }
  static Value Schema(Definitions& definitions) {
    return Codec<std::vector<std::string>>::Schema(definitions);
  }
};

// A filter's whole body is its condition.
template <typename T>
struct FilterCodec {
  static T Read(Cursor at, CustomStages custom) { return {Codec<Condition>::Read(at, custom)}; }
  static Value Write(const T& filter) { return internal::Write(filter.condition); }
  static Value Schema(Definitions& definitions) { return Codec<Condition>::Schema(definitions); }
};
template <>
struct Codec<Match> : FilterCodec<Match> {};
template <>
struct Codec<Exclude> : FilterCodec<Exclude> {};

template <typename F>
void Describe(F& f, Ref<F, TierOptions> options) {
  f.Field("overprovisioningFactor", options.overprovisioning_factor, kPositive);
  f.Field("healthByWeight", options.health_by_weight);
  f.Field("dropWhenExhausted", options.drop_when_exhausted);
  f.Field("panicThreshold", options.panic_threshold, kFraction);
  f.Field("dropOnPanic", options.drop_on_panic);
  f.Field("stagesInPanic", options.stages_in_panic);
  f.Field("skipDegraded", options.skip_degraded);
  f.Field("keysInOrder", options.keys_in_order);
  f.Field("spillOn", options.spill_on);
  f.Field("minEndpoints", options.min_endpoints);
  f.Field("failbackDelay", options.failback_delay);
}

template <typename F>
void Describe(F& f, Ref<F, Tier> tier) {
  f.About("tier", "The endpoints that match, and stages that run inside them.");
  f.Field("when", tier.when, kRequired);
  f.Field("name", tier.name);
  f.Field("stages", tier.stages);
}

// A bare condition is short for a tier with nothing else.
template <>
struct Codec<Tier> {
  static Tier Read(Cursor at, CustomStages custom) {
    if (at.is_map() && (at["when"].present() || at["name"].present() || at["stages"].present())) {
      return ReadFields<Tier>(at, custom);
    }
    return {.when = Codec<Condition>::Read(at, custom)};
  }
  static Value Write(const Tier& tier) {
    const bool bare = tier.name.empty() && tier.stages.empty();
    return bare ? internal::Write(tier.when) : WriteFields(tier);
  }
  static Value Schema(Definitions& definitions) {
    return schema::AnyOf(
        {Codec<Condition>::Schema(definitions), SchemaOfFields<Tier>(definitions)});
  }
};

template <typename F>
void Describe(F& f, Ref<F, Tiers> stage) {
  f.About("tiers", "Ordered tiers by condition.");
  f.Field("tiers", stage.tiers, kRequiredMain);
  Describe(f, stage.options);
}

template <typename F>
void Describe(F& f, Ref<F, PriorityLevel> level) {
  f.About("priorityLevel", "Stages that run inside one priority.");
  f.Field("priority", level.priority, kRequired);
  f.Field("stages", level.stages);
}

template <typename F>
void Describe(F& f, Ref<F, PriorityTiers> stage) {
  f.About("priorityTiers", "Tiers by each endpoint's priority.");
  Describe(f, stage.options);
  f.Field("levels", stage.levels);
}

template <typename F>
void Describe(F& f, Ref<F, TopologyKeys> stage) {
  f.About("topologyKeys", "A tier for each key that must equal the client's.");
  f.Field("keys", stage.keys, kRequiredMain);
  Describe(f, stage.options);
}

template <typename F>
void Describe(F& f, Ref<F, TrafficPolicy> stage) {
  f.About("trafficPolicy", "Everything, this node only, or this node first.");
  f.Enum("mode", stage.mode, {"Cluster", "Local", "PreferLocal"}, kRequiredMain);
  Describe(f, stage.options);
}

template <typename F>
void Describe(F& f, Ref<F, NodeCoverage> coverage) {
  f.About("nodeCoverage", "Prefers the node only while enough nodes have an endpoint.");
  f.Field("onAt", coverage.on_at, kFraction);
  f.Field("offBelow", coverage.off_below, kFraction);
}

// `true` is short for the default thresholds.
template <>
struct Codec<std::optional<NodeCoverage>> {
  static std::optional<NodeCoverage> Read(Cursor at, CustomStages custom) {
    if (at.is_map()) return ReadFields<NodeCoverage>(at, custom);
    // A lone threshold is the likely slip, and "true or false" would not mend it.
    if (at.is_list() || at.View().find_first_of("0123456789") != std::string_view::npos) {
      at.Expected("true, false or {onAt, offBelow}");
    }
    return at.Bool() ? std::optional(NodeCoverage()) : std::nullopt;
  }
  static Value Write(const std::optional<NodeCoverage>& coverage) {
    if (coverage && *coverage != NodeCoverage()) return WriteFields(*coverage);
    return Value::Bool(coverage.has_value());
  }
  static Value Schema(Definitions& definitions) {
    return schema::AnyOf({schema::Of("boolean"), SchemaOfFields<NodeCoverage>(definitions)});
  }
};

template <typename F>
void Describe(F& f, Ref<F, PreferSameNode> stage) {
  f.About("preferSameNode", "The node, then the zone, then everything.");
  f.Field("coverage", stage.coverage);
  f.Field("atLeastMean", stage.at_least_mean);
  Describe(f, stage.options);
}

template <typename F>
void Describe(F& f, Ref<F, PreferSameZone> stage) {
  f.About("preferSameZone", "The zone, then everything.");
  Describe(f, stage.options);
}

template <typename F>
void Describe(F& f, Ref<F, Hints> stage) {
  f.About("hints", "Node hints, then zone hints, as kube-proxy reads them.");
  f.Enum("mode", stage.mode, {"prefer", "require"}, kMain);
  f.Field("spillOn", stage.spill_on);
}

template <typename F>
void Describe(F& f, Ref<F, Branch> branch) {
  f.About("branch", "The endpoints that match, and their part of the traffic.");
  f.Field("when", branch.when, kRequired);
  f.Field("weight", branch.weight);
  f.Field("name", branch.name);
  f.Field("stages", branch.stages);
}

template <typename F>
void Describe(F& f, Ref<F, Split> stage) {
  f.About("split", "Weighted branches by condition.");
  f.Field("branches", stage.branches, kRequiredMain);
  f.Enum("whenEmpty", stage.when_empty, {"redistribute", "drop"});
  f.Field("overprovisioningFactor", stage.overprovisioning_factor, kPositive);
  f.Field("failOpen", stage.fail_open);
  f.Field("onePool", stage.one_pool);
  f.Field("bySize", stage.by_size);
}

template <typename F>
void Describe(F& f, Ref<F, ZoneAware> stage) {
  f.About("zoneAware", "Keeps as much traffic in the client's locality as it can take.");
  f.Field("keys", stage.keys);
  f.Field("minEndpoints", stage.min_endpoints);
  f.Field("fraction", stage.fraction, kFraction);
  f.Field("forceLocal", stage.force_local);
  f.Field("byWeight", stage.by_weight);
  f.Field("clientsAvailable", stage.clients_available, kFraction);
  f.Field("panicThreshold", stage.panic_threshold, kFraction);
  f.Field("dropOnPanic", stage.drop_on_panic);
  f.Enum("whenEmpty", stage.when_empty, {"redistribute", "drop"});
}

template <>
struct Codec<SubsetFallback> {
  static constexpr std::array<std::string_view, 3> kNames = {"none", "any", "default"};

  static SubsetFallback Read(Cursor at, CustomStages /*custom*/) {
    return static_cast<SubsetFallback>(at.Choice(kNames));
  }
  static Value Write(SubsetFallback fallback) {
    const auto index = static_cast<std::size_t>(fallback);
    return index < kNames.size() ? Value::Text(kNames[index])
                                 : Value::Unwritable("an enum is out of range");
  }
  static Value Schema(Definitions& definitions) {
    return definitions.Define("subsetFallback", [] { return schema::Enum(kNames); });
  }
};

template <typename F>
void Describe(F& f, Ref<F, SubsetSelector> selector) {
  f.About("subsetSelector", "The keys that a request's labels must have to name a subset.");
  f.Field("keys", selector.keys, kRequiredMain);
  f.Field("fallback", selector.fallback);
  f.Field("fallbackKeys", selector.fallback_keys);
}

template <typename F>
void Describe(F& f, Ref<F, Subsets> stage) {
  f.About("subsets", "Keeps the endpoints that have the request's labels.");
  f.Field("selectors", stage.selectors);
  f.Field("fallback", stage.fallback);
  f.Field("defaultLabels", stage.default_labels);
  f.Field("failOpen", stage.fail_open);
  f.Field("allowExtraKeys", stage.allow_extra_keys);
  f.Field("listSeparator", stage.list_separator);
}

template <typename F>
void Describe(F& f, Ref<F, Nearest> stage) {
  f.About("nearest", "As near as possible, within a cap on each endpoint's overload.");
  f.Field("order", stage.order);
  f.Field("maxOverload", stage.max_overload);
  f.Field("spillAbove", stage.spill_above);
  f.Field("feedback", stage.feedback);
}

template <typename F>
void Describe(F& f, Ref<F, Aperture> stage) {
  f.About("aperture", "Keeps each client to a few endpoints, to bound its connections.");
  f.Field("size", stage.size, kMain | kPositive);
}

template <typename F>
void Describe(F& f, Ref<F, Drop> stage) {
  f.About("drop", "Sheds a fraction of the traffic.");
  f.Field("fraction", stage.fraction, kRequiredMain | kFraction);
}

namespace {

template <typename... Stages>
struct StageTable {
  static constexpr std::array<std::string_view, sizeof...(Stages)> kNames = {Stages::kName...};

  static AnyStage Read(const Named& named, CustomStages custom) {
    constexpr std::array kReaders = {&ReadOne<Stages>...};
    return kReaders[named.index](named.body, custom);
  }
  static std::optional<Value> Write(const AnyStage& stage) {
    std::optional<Value> value;
    (WriteOne<Stages>(stage, value), ...);
    return value;
  }
  static Value Schema(Definitions& definitions) { return SchemaOfNamed<Stages...>(definitions); }

  template <typename T>
  static AnyStage ReadOne(Cursor body, CustomStages custom) {
    return Codec<T>::Read(body, custom);
  }
  template <typename T>
  static void WriteOne(const AnyStage& stage, std::optional<Value>& value) {
    if (const T* held = stage.As<T>()) value = WriteNamed(T::kName, internal::Write(*held));
  }
};

using AllStages = BuiltInStages<StageTable>;

AnyStage ReadCustom(Cursor name, CustomStages custom) {
  if (custom == nullptr) {
    name.Fail("a file cannot name a custom stage; add it to the policy in C++ or Python");
    return Match();
  }
  if (const auto found = custom->find(name.Text()); found != custom->end()) return found->second;
  std::vector<std::string_view> known;
  for (const auto& entry : *custom) known.push_back(entry.first);
  name.Fail("unknown custom stage " + Quoted(name.View()) + "; " + Suggest(name.View(), known));
  return Match();
}

}  // namespace

AnyStage Codec<AnyStage>::Read(Cursor at, CustomStages custom) {
  if (at.is_map() && at.Entries().size() == 1 && at["custom"].present()) {
    return ReadCustom(at["custom"], custom);
  }
  const std::optional<Named> named = ReadNamed(at, "stage", AllStages::kNames);
  return named ? AllStages::Read(*named, custom) : Match();
}

Value Codec<AnyStage>::Write(const AnyStage& value) {
  if (std::optional<Value> written = AllStages::Write(value)) return *std::move(written);
  return Value::Unwritable("the policy has a custom Filter or Stage, which is code; remove it");
}

Value Codec<AnyStage>::Schema(Definitions& definitions) {
  return definitions.Define("stage", [&] { return AllStages::Schema(definitions); });
}

}  // namespace nearpick::internal
