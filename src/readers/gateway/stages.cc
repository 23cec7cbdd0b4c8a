#include "readers/gateway/stages.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace nearpick::internal::gateway {
namespace {

constexpr double kOverprovisioning = 1.4;
constexpr const char* kOwnCluster = "its cluster";

bool HasWeight(const Target* target) { return target->ref->weight > 0; }

Condition MemberOf(const Group& group) {
  std::vector<std::string> names;
  for (const Target* target : group) names.push_back(target->name);
  return Condition::In(kBackendLabel, std::move(names));
}

// With the reason why it cannot serve, so that a Plan gives it for a dropped share.
std::string Title(const Target& target) {
  if (!target.invalid.empty()) return target.name + " (" + target.invalid + ")";
  if (target.is_shadowed) return target.name;
  return target.endpoints.empty() ? target.name + " (no endpoints)" : target.name;
}

std::string Titles(const Group& group) {
  std::vector<std::string> titles;
  for (const Target* target : group) titles.push_back(Title(*target));
  return absl::StrJoin(titles, ", ");
}

Branch BranchOf(const Target& target) {
  return {.when = MemberOf({&target}), .weight = 1.0 * target.ref->weight, .name = Title(target)};
}

// Envoy's weighted localities.
Split Localities(std::vector<Branch> branches, const Settings& settings) {
  if (settings.hashes()) return {.branches = std::move(branches), .one_pool = true};
  return {.branches = std::move(branches),
          .overprovisioning_factor = kOverprovisioning,
          .fail_open = true};
}

// The priorities of one Envoy cluster.
Tiers Cluster(std::vector<Tier> tiers, const Settings& settings) {
  const std::uint32_t panic = settings.panic_percent.value_or(50);
  const bool divided = std::ranges::any_of(tiers, [](const Tier& t) { return !t.stages.empty(); });
  return {.tiers = std::move(tiers),
          .options = {
              .overprovisioning_factor = kOverprovisioning,
              .drop_when_exhausted = true,
              .panic_threshold = panic / 100.0,
              .drop_on_panic = settings.fail_on_panic && settings.weighs_backends() && panic > 0,
              .stages_in_panic = settings.hashes() && divided && panic > 0,
              .keys_in_order = settings.hashes(),
              .spill_on = {.warming = false}}};
}

std::vector<AnyStage> ZoneStages(const Target& target, const Dialect& dialect) {
  const Settings& settings = dialect.settings;
  if (PrefersLocalZone(target, settings)) {
    ZoneAware stage{.when_empty = dialect.envoy ? Split::kDrop : Split::kRedistribute};
    // Such a balancer is given no locality settings, so Envoy's own defaults hold.
    if (!settings.weighs_backends()) return {stage};
    if (settings.prefer_local) {
      stage.min_endpoints = settings.min_endpoints.value_or(stage.min_endpoints);
      stage.fraction = settings.percent_enabled.value_or(100) / 100.0;
      stage.force_local = settings.force_local;
    } else {
      stage.force_local = stage.min_endpoints = *target.prefer_local;
    }
    return {stage};
  }
  if (!WeighsZones(target, settings)) return {};
  std::set<std::string> zones;
  for (const Endpoint& endpoint : target.endpoints) zones.insert(endpoint.zone);
  const bool some_have_none = zones.erase("") > 0;
  std::vector<Branch> branches;
  for (const std::string& zone : zones) {
    const auto listed = settings.zone_weights.find(zone);
    branches.push_back({.when = Condition::In("zone", {zone}),
                        .weight = listed == settings.zone_weights.end() ? 1.0 : listed->second,
                        .name = "zone " + zone});
  }
  if (some_have_none) branches.push_back({.name = "no zone"});
  return {Localities(std::move(branches), settings)};
}

Split FixedShares(const Group& group, const Dialect& dialect) {
  Split split{.when_empty = Split::kDrop};
  for (const Target* target : group) {
    Branch& branch = split.branches.emplace_back(BranchOf(*target));
    if (target->endpoints.empty()) continue;
    branch.stages = ZoneStages(*target, dialect);
    if (!dialect.envoy) continue;
    branch.stages = {
        Cluster({{.name = kOwnCluster, .stages = std::move(branch.stages)}}, dialect.settings)};
  }
  return split;
}

Tiers SharedCluster(const Group& group, const Settings& settings) {
  std::vector<Tier> tiers;
  std::map<std::uint32_t, Group> by_tier;
  for (const Target* target : group) {
    if (HasWeight(target)) by_tier[target->tier].push_back(target);
  }
  for (const auto& [number, members] : by_tier) {
    Tier& tier = tiers.emplace_back(Tier{
        .when = MemberOf(members), .name = (number > 0 ? "the fallback " : "") + Titles(members)});
    if (members.size() == 1) continue;
    tier.name = number == 0   ? "the primary tier"
                : number == 1 ? "the fallback tier"
                              : absl::StrCat("the fallback tier ", number);
    if (!settings.weighs_backends()) continue;
    std::vector<Branch> branches;
    for (const Target* target : members) branches.push_back(BranchOf(*target));
    tier.stages = {Localities(std::move(branches), settings)};
  }
  return Cluster(std::move(tiers), settings);
}

AnyStage StageOf(const Group& group, const Dialect& dialect) {
  if (dialect.envoy && std::ranges::any_of(group, HasWeight) &&
      WhySeparate(group, dialect).empty()) {
    return SharedCluster(group, dialect.settings);
  }
  return FixedShares(group, dialect);
}

}  // namespace

std::vector<Group> GroupByPriority(const std::vector<Target>& targets) {
  std::map<std::uint32_t, Group> by_priority;
  for (const Target& target : targets) {
    by_priority[target.ref->priority.value_or(0)].push_back(&target);
  }
  std::vector<Group> groups;
  groups.reserve(by_priority.size());
  for (auto& [priority, group] : by_priority) groups.push_back(std::move(group));
  return groups;
}

std::string WhySeparate(const Group& group, const Dialect& dialect) {
  const Settings& settings = dialect.settings;
  if (dialect.merges_backends) return "its EnvoyProxy has mergeBackends";
  if (settings.prefer_local || !settings.zone_weights.empty()) return "the policy routes by zone";
  std::set<bool> address_kinds;
  std::set<bool> sni_kinds;
  bool http2 = false;
  bool http1 = false;
  for (const Target* target : group) {
    if (!HasWeight(target)) continue;
    const std::string name = Shown(target->name);
    if (!target->invalid.empty()) return name + " is invalid";
    if (target->endpoints.empty() && !target->is_shadowed) return name + " has no endpoints at all";
    if (target->has_filters) return name + " has filters";
    if (target->prefer_local) return name + " prefers the local zone";
    address_kinds.insert(target->has_names);
    sni_kinds.insert(target->sni_from_endpoint);
    http2 |= target->speaks_http2;
    http1 |= target->needs_http1;
  }
  if (http2 && http1) return "the backends mix HTTP/2 and WebSocket";
  if (sni_kinds.size() > 1) return "only some backends have autoSNIFromEndpointHostname";
  return address_kinds.size() > 1 ? "the backends mix host names and addresses" : "";
}

bool WeighsZones(const Target& target, const Settings& settings) {
  // Only a balancer that cannot prefer a zone lets the weights beat the Service's own preference.
  return !settings.zone_weights.empty() && !settings.overrides_endpoint &&
         !(target.prefer_local && settings.weighs_backends());
}

bool PrefersLocalZone(const Target& target, const Settings& settings) {
  const bool lists_zones =
      settings.prefer_local || target.prefer_local || !settings.zone_weights.empty();
  // Envoy routes by zone only in priority 0.
  return lists_zones && !WeighsZones(target, settings) && !settings.hashes() && target.tier == 0;
}

std::vector<AnyStage> MakeStages(const std::vector<Group>& groups, const Dialect& dialect) {
  if (groups.empty()) return {};
  if (groups.size() == 1) return {StageOf(groups.front(), dialect)};
  Tiers tiers{.options = {.spill_on = {.warming = false}}};
  for (const Group& group : groups) {
    tiers.tiers.push_back({.when = MemberOf(group),
                           .name = absl::StrCat("priority ", group[0]->ref->priority.value_or(0),
                                                " [", Titles(group), "]"),
                           .stages = {StageOf(group, dialect)}});
  }
  return {std::move(tiers)};
}

std::vector<AnyStage> BackendStages(const std::vector<AnyStage>& stages) {
  std::vector<AnyStage> kept;
  for (const AnyStage& stage : stages) {
    if (stage.As<Drop>() != nullptr) {
      kept.push_back(stage);
    } else if (const auto* tiers = stage.As<Tiers>()) {
      const Tier& first = tiers->tiers.front();
      if (first.name != kOwnCluster && !first.when.values().contains(kBackendLabel)) continue;
      Tiers copy = *tiers;
      for (Tier& tier : copy.tiers) tier.stages = BackendStages(tier.stages);
      kept.emplace_back(std::move(copy));
    } else if (const auto* split = stage.As<Split>()) {
      if (!split->branches.front().when.values().contains(kBackendLabel)) continue;
      Split copy = *split;
      for (Branch& branch : copy.branches) branch.stages = BackendStages(branch.stages);
      kept.emplace_back(std::move(copy));
    }
  }
  return kept;
}

}  // namespace nearpick::internal::gateway
