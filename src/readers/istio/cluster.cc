// One cluster's balancer, from the settings that are in force for it.

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/errors.h"
#include "base/text.h"
#include "document/messages.h"
#include "model/validate.h"
#include "readers/istio/subsets.h"
#include "readers/istio/translate.h"

namespace nearpick::internal::istio {
namespace {

using kubernetes::Service;

constexpr double kOverprovisioning = 1.4;  // Envoy's default, which Istio leaves alone.

void Repeat(const Warnings& warnings, Policy& policy) {
  policy.warnings.insert(policy.warnings.end(), warnings.begin(), warnings.end());
}

HintRule DistributionOf(const kubernetes::Store& store, const Service* service) {
  if (service == nullptr) return HintRule::kNone;
  if (service->distribution != HintRule::kNone) return service->distribution;
  if (service->istio_distribution) return *service->istio_distribution;
  const kubernetes::Namespace* space = store.FindNamespace(kubernetes::NamespaceOf(service->meta));
  return space == nullptr ? HintRule::kNone : space->istio_distribution.value_or(HintRule::kNone);
}

LocalitySetting SettingFor(HintRule distribution) {
  std::vector<std::string_view> keys = {kNetworkLabel, kubernetes::kRegionLabel,
                                        kubernetes::kZoneLabel};
  if (distribution == HintRule::kSameNode) {
    keys.insert(keys.end(), {kubernetes::kSubzoneLabel, kubernetes::kHostnameLabel});
  }
  LocalitySetting setting;
  for (const std::string_view key : keys) setting.failover_priority.push_back({std::string(key)});
  return setting;
}

// The rule's setting, else the Service's, else the mesh's. Nothing if locality decides nothing.
std::optional<LocalitySetting> ChooseLocality(const std::optional<LocalitySetting>& own,
                                              HintRule distribution, const Mesh& mesh,
                                              bool detects_outliers, Policy& policy) {
  if (!own && distribution != HintRule::kNone) return SettingFor(distribution);
  LocalitySetting setting = own.value_or(mesh.locality);
  Repeat(setting.warnings, policy);
  const auto warn = [&](const char* text) { policy.warnings.push_back(setting.place + text); };
  if (setting.zone_aware) {
    if (distribution != HintRule::kNone) {
      warn(": zoneAwareLbSetting takes the place of the Service's trafficDistribution");
    }
    return setting.enabled ? std::optional(setting) : std::nullopt;
  }
  if (distribution != HintRule::kNone) {
    warn(": localityLbSetting takes the place of the Service's trafficDistribution");
  }
  const bool lists_failover = !setting.failover.empty() || !setting.failover_priority.empty();
  if (!setting.enabled) {
    if (lists_failover || !setting.distribute.empty()) {
      warn(": localityLbSetting has no effect, as enabled is false");
    }
    return std::nullopt;
  }
  if (!setting.distribute.empty()) {
    if (lists_failover) warn(": failoverPriority has no effect beside distribute");
    setting.failover_priority.clear();
    return setting;
  }
  if (!detects_outliers) {
    if (own || lists_failover) {
      warn(
          ": locality failover has no effect without outlierDetection, so traffic ignores "
          "locality; add outlierDetection to the same trafficPolicy");
    }
    return std::nullopt;
  }
  if (setting.place.empty()) {
    policy.notes.emplace_back(
        "outlierDetection turns locality failover on, as the mesh has it enabled by default");
  }
  return setting;
}

// For what the Service says to kube-proxy.
void TranslateService(const Service& service, const kubernetes::Port& port, const Query& query,
                      Resolution& resolution) {
  Policy& policy = resolution.setup.policy;
  const auto warn = [&](const char* text) {
    policy.warnings.push_back("Service " + Shown(service.meta.key) + text);
  };
  if (service.internal_policy == TrafficPolicy::kLocal) {
    resolution.rules = policy.stages = {TrafficPolicy{.mode = TrafficPolicy::kLocal}};
  }
  if (service.internal_policy == TrafficPolicy::kPreferLocal || !service.topology_keys.empty() ||
      service.hint_rule == HintRule::kAuto) {
    warn(" has topology-mode, topologyKeys or PreferLocal, which Istio ignores");
  }
  if (service.affinity) warn(" has sessionAffinity, which Istio ignores; use consistentHash");
  if (service.headless) {
    warn(
        " is headless: a sidecar passes traffic to the address that the client chose, but here "
        "it is balanced like any other");
  }
  if (port.protocol != "TCP") {
    warn(
        " is not TCP on this port, so a sidecar leaves it to kube-proxy; set the system to "
        "\"kubernetes\"");
  }
  if (query.traffic != Traffic::kInternal) {
    resolution.warnings.emplace_back(
        "the answer is a sidecar's, for internal traffic; a node port is kube-proxy's, so set the "
        "system to \"kubernetes\"");
  }
  if (query.derive_hints) {
    resolution.warnings.emplace_back("deriving hints has no effect, as Istio does not read them");
  }
}

void WarnOfRelease(const Objects& objects, const char* difference, Policy& policy) {
  if (!objects.release || !objects.release->IsBefore(1, 31)) return;
  policy.warnings.push_back(absl::StrFormat(
      "%s: the files show Istio %d.%d, but the shares are those of 1.31; before that, %s",
      objects.release->place, objects.release->major_number, objects.release->minor_number,
      difference));
}

void PrepareZoneAware(const Objects& objects, const LoadBalancer& balancer, const Query& query,
                      LocalitySetting& setting, Policy& policy) {
  WarnOfRelease(objects, "zoneAwareLbSetting has no effect", policy);
  setting.routes_by_zone = objects.mesh.discovers_self && !balancer.hashes();
  if (!setting.routes_by_zone) {
    policy.warnings.push_back(
        setting.place + ": zoneAwareLbSetting prefers only the region: the zone needs " +
        (balancer.hashes()
             ? "a picker that does not hash"
             : "ISTIO_META_ENABLE_SELF_DISCOVERY in the mesh's defaultConfig.proxyMetadata"));
  } else if (query.client_pods.empty() && !query.demand) {
    policy.warnings.push_back(setting.place +
                              ": zoneAwareLbSetting depends on the zones of the client's own "
                              "workload in its region; name those Pods (--client-pods)");
  }
}

absl::Status Translate(const Objects& objects, const kubernetes::Store& store, const Target& target,
                       const Settings& settings, const NamedSubset* subset, const Query& query,
                       Resolution& resolution) {
  Setup& setup = resolution.setup;
  Policy& policy = setup.policy;
  const LoadBalancer balancer = settings.load_balancer.value_or(LoadBalancer());
  if (balancer.passthrough) {
    return Invalid(balancer.place,
                   "simple is PASSTHROUGH, so the sidecar chooses no endpoint and kube-proxy does; "
                   "set the system to \"kubernetes\"");
  }
  Repeat(balancer.warnings, policy);
  policy.picker = balancer.picker;
  policy.slow_start = balancer.warmup;
  policy.slow_start.uncapped = balancer.warmup.window > absl::ZeroDuration();
  if (balancer.warmup.window > absl::ZeroDuration()) {
    policy.notes.emplace_back(
        "warmup runs from when each proxy learns of an endpoint; here that is when its Pod became "
        "ready, and an endpoint with no Pod in the files is warm");
  }

  const HintRule distribution = DistributionOf(store, target.backend.service);
  const std::optional<OutlierDetection>& own = settings.outlier_detection;
  const bool sends_unready =
      distribution != HintRule::kNone || !own || own->min_health_percent == 0;
  TierOptions tiers{.overprovisioning_factor = kOverprovisioning,
                    .drop_when_exhausted = true,
                    .skip_degraded = balancer.hashes(),
                    .keys_in_order = balancer.hashes(),
                    .spill_on = {.warming = false}};
  if (const std::optional<OutlierDetection>& outliers =
          own ? own : objects.mesh.outlier_detection) {
    Repeat(outliers->warnings, policy);
    policy.ejection = outliers->ejection;
    if (distribution == HintRule::kNone) {
      tiers.panic_threshold = outliers->min_health_percent / 100.0;
    } else if (outliers->min_health_percent > 0) {
      policy.warnings.emplace_back(
          "minHealthPercent has no effect, as the Service has a trafficDistribution");
    }
  }

  // The mesh's outlierDetection turns failover on only where the endpoints come with the cluster.
  const bool is_inline =
      !target.entries.empty() && target.entries.front()->resolution != ServiceEntry::kStatic;
  const bool by_mesh = !own && objects.mesh.outlier_detection.has_value();
  std::optional<LocalitySetting> locality =
      ChooseLocality(balancer.locality, distribution, objects.mesh,
                     own.has_value() || (by_mesh && is_inline), policy);
  if (by_mesh) WarnOfRelease(objects, "the mesh's defaultTrafficPolicy has no effect", policy);
  if (by_mesh && !locality && objects.mesh.locality.enabled) {
    policy.notes.emplace_back(
        "the mesh's outlierDetection ejects endpoints, but only a DestinationRule's turns locality "
        "failover on");
  }
  if (locality && locality->zone_aware)
    PrepareZoneAware(objects, balancer, query, *locality, policy);
  EndpointOptions options{.keep_unready = sends_unready, .by_locality = locality.has_value()};
  if (locality) {
    for (const PriorityLabel& label : locality->failover_priority) options.labels.insert(label.key);
  }
  if (subset != nullptr) {
    for (const auto& label : subset->labels) options.labels.insert(label.first);
  }
  NEARPICK_RETURN_IF_ERROR(TranslateEndpoints(objects, store, target, options, resolution));
  if (locality && distribution == HintRule::kNone &&
      std::ranges::count(setup.endpoints, Health::kUnhealthy, &Endpoint::health) > 0) {
    policy.notes.emplace_back("unready endpoints count as unhealthy, as they do since Istio 1.31");
    WarnOfRelease(objects, "unready endpoints are left out, and cause no spill while one is ready",
                  policy);
  }

  const std::vector<const Endpoint*> members = AddSubset(subset, query.subset, setup);
  if (!locality) {
    policy.stages.emplace_back(PriorityTiers{.options = tiers});
    return absl::OkStatus();
  }
  if (locality->distribute.empty()) {
    AddFailover(*locality, members, store, query, tiers, setup);
  } else {
    AddDistribute(*locality, members, tiers, setup);
  }
  const auto is_moved = [](const auto& entry) { return HasOwnLocality(entry.second.meta.labels); };
  if ((!query.client_pods.empty() || !query.client_namespace.empty()) &&
      std::ranges::any_of(store.pods(), is_moved)) {
    policy.warnings.emplace_back(
        "Pods in the demand are placed by their Nodes, even those with an istio-locality label");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Resolution> TranslateCluster(const Objects& objects, const kubernetes::Store& store,
                                            const Target& target, const Query& query,
                                            const Via& via) {
  const kubernetes::Backend& backend = target.backend;
  const kubernetes::Port& port = target.port;
  Resolution resolution{
      .setup = {.client = query.client.value_or(Client()), .service = backend.key},
      .warnings = backend.warnings,
      .notes = backend.notes};
  Policy& policy = resolution.setup.policy;
  NEARPICK_RETURN_IF_ERROR(objects.mesh.meta.status());
  Repeat(objects.mesh.warnings, policy);
  const absl::StatusOr<DestinationRule> rule =
      FindRule(objects, backend.key, query, policy.warnings, via.home);
  if (!rule.ok()) return rule.status();
  absl::StatusOr<const NamedSubset*> subset = FindSubset(*rule, query.subset);
  if (!subset.ok()) return subset.status();
  if (!via.subset.empty()) {
    const auto named = std::ranges::find(rule->subsets, via.subset, &NamedSubset::name);
    if (named == rule->subsets.end()) {
      resolution.warnings.push_back(absl::StrFormat(
          "the share of the subset %s gets 503, as no DestinationRule for %s defines it",
          Quoted(via.subset), Shown(backend.key)));
      return resolution;
    }
    subset = &*named;
  }
  policy.notes.push_back(rule->meta.key.empty()
                             ? "no DestinationRule applies"
                             : "DestinationRule " + Shown(rule->meta.key) + " applies");
  if (*subset == nullptr && !rule->subsets.empty()) {
    policy.notes.push_back(
        "the answer is for requests to no subset; for one, set the subset (--subset) as in " +
        Quoted("subset=" + rule->subsets.front().name));
  }

  const PortSettings general = rule->settings.value_or(PortSettings());
  const PortSettings special = *subset != nullptr ? (*subset)->settings : PortSettings();
  const Settings settings = SettingsFor(general, special, port.number);
  if (backend.service != nullptr) {
    TranslateService(*backend.service, port, query, resolution);
  } else if (!general.by_port.empty() || !special.by_port.empty()) {
    policy.warnings.emplace_back(
        "portLevelSettings name the Service's ports, but the files have no Service, so the "
        "endpoints' port stands in");
  }
  if (!settings.outlier_detection && general.any_port.outlier_detection) {
    policy.warnings.push_back(absl::StrFormat(
        "port %d has portLevelSettings, which do not inherit the rule's outlierDetection",
        port.number));
  }
  NEARPICK_RETURN_IF_ERROR(Translate(objects, store, target, settings, *subset, query, resolution));
  return resolution;
}

}  // namespace nearpick::internal::istio
