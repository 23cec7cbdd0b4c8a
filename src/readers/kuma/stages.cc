#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "pickers/picker_spec.h"
#include "readers/kuma/translate.h"

namespace nearpick::internal::kuma {
namespace {

constexpr double kEnvoyFactor = 1.4;
constexpr double kLargestFactor = 4e7;  // Envoy holds the factor as a 32-bit percentage.

class Translator {
 public:
  Translator(const Service& service, Keys& keys, Setup& setup)
      : service_(service), keys_(keys), policy_(setup.policy) {
    for (const Endpoint& each : setup.endpoints) ++sizes_[each.zone];
    std::map<std::string, std::map<std::string, double>> tag_sets;
    for (const Inbound* each : service.inbounds) {
      if (each->ready) ++tag_sets[each->endpoint.zone][each->tags];
    }
    for (const auto& [zone, sets] : tag_sets) listed_[zone] = sets.begin()->second;
    zoneless_ = sizes_[""];
    sizes_.erase("");
    if (zoneless_ > 0 && !sizes_.empty()) {
      Add(policy_.warnings,
          "some of the service's Dataplanes have no kuma.io/zone tag, and are "
          "taken to be in every client's zone");
    }
  }

  Tiers Translate(const std::optional<Awareness>& awareness) {
    const bool stays = service_.options.only_mesh_services && sizes_.size() > 1;
    if (stays) {
      Add(policy_.notes,
          "under meshServices.mode: Exclusive the name stands for the client's own zone's "
          "MeshService; only a MeshMultiZoneService reaches other zones");
    }
    if (awareness && awareness->has_rules) {
      Tiers tiers = ByRules(*awareness);
      if (stays) tiers.tiers.resize(1);
      return tiers;
    }
    if (stays) return AsPriorities({{.when = Local(), .name = "local zone"}}, kEnvoyFactor);
    const bool aware =
        awareness ? !awareness->disabled.value_or(false) : service_.options.locality_aware;
    if (!aware || sizes_.empty()) {
      return AsPriorities({{.name = "all zones", .stages = ByIngress(true)}}, kEnvoyFactor);
    }
    return AsPriorities(
        {{.when = Local(), .name = "local zone"}, {.name = "other zones", .stages = ByIngress()}},
        kEnvoyFactor);
  }

 private:
  static void Add(std::vector<std::string>& remarks, std::string remark) {
    if (std::ranges::count(remarks, remark) == 0) remarks.push_back(std::move(remark));
  }

  // A zone's control plane tags its own Dataplanes, so one without a zone is local.
  Condition Local() const {
    if (sizes_.empty()) return {};
    Condition same = Condition::Same({"zone"});
    if (zoneless_ == 0) return same;
    std::vector<std::string> zones;
    zones.reserve(sizes_.size());
    for (const auto& entry : sizes_) zones.push_back(entry.first);
    return Condition::Any({same, Condition::Not(Condition::In("zone", std::move(zones)))});
  }

  Tiers ByRules(const Awareness& awareness) {
    const double threshold = awareness.threshold.value_or(50);
    const double factor = std::min(std::floor(100 / threshold), kLargestFactor);
    std::vector<Tier> tiers = {{.when = Local(), .name = "local zone"}};
    if (awareness.affinity && !awareness.affinity->empty()) {
      tiers[0].stages = {ByAffinity(*awareness.affinity, factor)};
    }
    const std::vector<Failover> rules = awareness.failover.value_or(std::vector<Failover>());
    bool after_none = false;
    for (std::size_t i = 0; i < rules.size() && !sizes_.empty(); ++i) {
      if (rules[i].type == Failover::kNone) {
        after_none = true;
        continue;
      }
      if (after_none) {
        Add(policy_.warnings,
            "a failover rule of type None does not end the list: the later rules still apply");
      }
      tiers.push_back(FailoverTier(rules[i], i));
      if (tiers[0].stages.empty() || !internal::IsHashing(policy_.picker)) continue;
      tiers.back().stages = {Drop{1}};
      Add(policy_.warnings,
          "traffic that fails over gets no endpoint: beside affinityTags Kuma gives other zones no "
          "weight, and a hashing loadBalancer then leaves them out");
    }
    if (tiers.size() == 1 && sizes_.size() > 1) {
      Add(policy_.notes, "no crossZone.failover rule admits another zone, so traffic stays local");
    }
    if (awareness.disabled.value_or(false)) {
      Add(policy_.warnings,
          "localityAwareness.disabled has no effect beside localZone or crossZone");
    }
    if (std::abs(100 / factor - threshold) > 0.5) {
      Add(policy_.warnings,
          absl::StrFormat("Kuma rounds a failoverThreshold of %g to an overprovisioning factor of "
                          "%g, so traffic spills below %s healthy",
                          threshold, factor, Percent(1 / factor)));
    }
    return AsPriorities(std::move(tiers), factor);
  }

  // Envoy's priorities. Kuma leaves the panic threshold at its default.
  Tiers AsPriorities(std::vector<Tier> tiers, double factor) const {
    return {.tiers = std::move(tiers),
            .options = {.overprovisioning_factor = factor,
                        .drop_when_exhausted = true,
                        .panic_threshold = 0.5,
                        .keys_in_order = internal::IsHashing(policy_.picker),
                        .spill_on = {.warming = false}}};
  }

  // A rule may well name a zone that is not in the files, but hardly in other capitals.
  void WarnOfMisspeltZones(const std::vector<std::string>& zones) {
    for (const std::string& zone : zones) {
      if (service_.ingresses.contains(zone)) continue;
      for (const auto& entry : service_.ingresses) {
        if (!absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(zone), entry.first)) continue;
        Add(policy_.warnings,
            absl::StrFormat("a failover rule names the unknown zone %s; did you mean %s?",
                            Quoted(zone), Quoted(entry.first)));
      }
    }
  }

  Tier FailoverTier(const Failover& rule, std::size_t position) {
    WarnOfMisspeltZones(rule.from);
    WarnOfMisspeltZones(rule.zones);
    Condition when;
    std::string what = "any zone";
    if (rule.type != Failover::kAny) {
      const bool only = rule.type == Failover::kOnly;
      const Condition listed = Condition::In("zone", rule.zones);
      when = only ? listed : Condition::Not(listed);
      what = (only ? "only " : "any zone except ") + absl::StrJoin(rule.zones, ", ");
    }
    if (!rule.from.empty()) {
      const Condition from = Condition::OfClient(Condition::In("zone", rule.from));
      when = rule.type == Failover::kAny ? from : Condition::All({from, when});
      what += ", from " + absl::StrJoin(rule.from, ", ");
    }
    return {.when = std::move(when),
            .name = absl::StrFormat("failover %d (%s)", position + 1, what),
            .stages = ByIngress()};
  }

  Split ByAffinity(const std::vector<AffinityTag>& tags, double factor) {
    Split split;
    for (const AffinityTag& tag : tags) {
      split.branches.push_back({.when = Condition::Same({keys_.ForAffinity(tag.key)}),
                                .weight = tag.weight,
                                .name = "same " + tag.key});
    }
    split.branches.push_back({.name = "the rest of the zone"});
    // A hashing picker has one table for a priority, and the groups' weights go into it.
    split.one_pool = internal::IsHashing(policy_.picker);
    if (!split.one_pool) split.overprovisioning_factor = factor;
    return split;
  }

  // Each ingress address weighs as much as the instances behind it, and a local endpoint as much as
  // there are remote addresses. Endpoint::weight cannot say that, as it depends on the client. No
  // stage is needed where that makes all instances equal.
  std::vector<AnyStage> ByIngress(bool with_local = false) {
    const bool unweighted = std::holds_alternative<Random>(policy_.picker);
    const bool is_partial = std::ranges::any_of(
        sizes_, [&](const auto& entry) { return listed_.at(entry.first) < entry.second; });
    double all = 0;
    for (const auto& entry : service_.ingresses) all += entry.second;
    std::set<double> counts;
    for (const auto& entry : sizes_) counts.insert(service_.ingresses.at(entry.first));
    const bool is_even = !unweighted && !is_partial && counts.size() == 1 &&
                         (!with_local || all == 2 * *counts.begin());
    if (sizes_.size() < 2 || is_even) {
      return {};
    }
    // A factor of 1 takes an unhealthy instance's weight out of its zone's.
    Split split{.overprovisioning_factor = 1};
    for (const auto& [zone, size] : sizes_) {
      const double own = service_.ingresses.at(zone);
      const Condition there = Condition::In("zone", {zone});
      if (with_local) {
        split.branches.push_back({.when = Condition::All({there, Condition::Same({"zone"})}),
                                  .weight = unweighted ? size : size * (all - own),
                                  .name = zone + " as the local zone"});
      }
      split.branches.push_back({.when = there,
                                .weight = unweighted ? own : listed_.at(zone) * own,
                                .name = zone + " by ingress"});
    }
    if (with_local && zoneless_ > 0) {
      split.branches.push_back(
          {.weight = unweighted ? zoneless_ : zoneless_ * (all - 1), .name = "no zone"});
    }
    // With two zones and the local one apart, the weights divide nothing.
    if (!with_local && service_.ingresses.size() < 3 && counts.size() == 1)
      return {std::move(split)};
    if (unweighted || is_partial) {
      Add(policy_.warnings,
          unweighted ? "Envoy's Random ignores weights, so it counts another zone's ingress as one "
                       "endpoint"
                     : "another zone weighs less than its instances: Kuma lists its ingress once "
                       "for each set "
                       "of tags, such as each node's name, and Envoy keeps only the first listing");
    }
    Add(policy_.warnings,
        "Kuma weighs a local endpoint by the number of other zones' ingresses, and a remote one by "
        "its own zone's; a zone with no ZoneIngress in the files is taken to have one, and the "
        "zones' weights do not follow later changes to the endpoints");
    return {std::move(split)};
  }

  const Service& service_;
  Keys& keys_;
  Policy& policy_;
  std::map<std::string, double> sizes_;  // The endpoints in each zone.
  // Those that a zone's ingress is taken to have. Kuma lists it once for each set of tags, and
  // Envoy keeps the first listing of an address.
  std::map<std::string, double> listed_;
  double zoneless_ = 0;
};

}  // namespace

void TranslateStages(const Service& service, const std::vector<Audience>& audiences, Keys& keys,
                     Setup& setup) {
  Translator translator(service, keys, setup);
  if (audiences.size() == 1) {
    setup.policy.stages = {translator.Translate(audiences[0].awareness)};
    return;
  }
  // A condition on the client gives one tier all the endpoints, and leaves the others empty.
  Tiers by_client{.options = {.spill_on = {.warming = false}}};
  for (const Audience& audience : audiences) {
    const std::string tags = absl::StrJoin(audience.tags, " and ", absl::PairFormatter("="));
    by_client.tiers.push_back(
        {.when = keys.ForClients(audience.tags),
         .name = tags.empty() ? "for other clients" : "for clients with " + tags,
         .stages = {translator.Translate(audience.awareness)}});
  }
  setup.policy.stages = {std::move(by_client)};
}

}  // namespace nearpick::internal::kuma
