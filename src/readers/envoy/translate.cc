#include "readers/envoy/translate.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace nearpick::internal::envoy {
namespace {

// A condition cannot match an empty region or zone, so a split tells localities by this label.
constexpr const char* kLocalityLabel = "envoy/locality";
constexpr const char* kPositionLabel = "envoy/position";

// Returns whether Envoy uses the locality weights.
bool CheckLocalityWeights(const Upstream& upstream, Policy& policy) {
  const Balancer& balancer = upstream.balancer;
  const Assignment& assignment = upstream.assignment;
  const auto warn = [&](std::string_view text) {
    policy.warnings.push_back(absl::StrFormat("cluster %s %s", Quoted(upstream.name), text));
  };
  std::map<std::uint32_t, std::set<Locality>> levels;
  std::set<Locality> bare;
  for (const Host& host : assignment.hosts) {
    levels[host.endpoint.priority].insert(host.locality());
    if (!assignment.locality_weights.contains({host.endpoint.priority, host.locality()})) {
      bare.insert(host.locality());
    }
  }
  // The weight of a locality that is alone at its priority would change nothing.
  const bool weights_matter =
      std::ranges::any_of(assignment.locality_weights,
                          [&](const auto& entry) { return levels[entry.first.first].size() > 1; });
  if (!balancer.locality_weighted) {
    if (weights_matter)
      warn("has locality weights, which are unused without locality_weighted_lb_config");
    return false;
  }
  if (balancer.subsets && !balancer.subsets->locality_weight_aware) {
    warn("has locality weights, which are unused in subsets without locality_weight_aware");
    return false;
  }
  if (bare.empty()) return true;
  if (assignment.locality_weights.empty() && !balancer.hashes()) {
    warn("has locality_weighted_lb_config, which has no effect since no locality has a weight");
    return false;
  }
  warn(absl::StrFormat("weights its localities, but gives no load_balancing_weight to %s%s",
                       Quoted(bare.begin()->Name()),
                       bare.size() > 1 ? absl::StrFormat(" and %d more", bare.size() - 1) : ""));
  return true;
}

// Labels the hosts, and returns a split for each priority.
std::map<std::uint32_t, Split> SplitByLocality(Upstream& upstream) {
  Assignment& assignment = upstream.assignment;
  std::set<std::pair<std::uint32_t, Locality>> groups;
  for (Host& host : assignment.hosts) {
    host.endpoint.labels[kLocalityLabel] = host.locality().Key();
    groups.emplace(host.endpoint.priority, host.locality());
  }
  std::map<std::uint32_t, Split> splits;
  for (const auto& group : groups) {
    const auto weight = assignment.locality_weights.find(group);
    Split& split = splits[group.first];
    split.branches.push_back(
        {.when = Condition::In(kLocalityLabel, {group.second.Key()}),
         .weight = weight == assignment.locality_weights.end() ? 0.0 : weight->second,
         .name = group.second.Name()});
    if (upstream.balancer.hashes()) {
      split.one_pool = true;
    } else {
      split.overprovisioning_factor = assignment.overprovisioning_percent / 100.0;
      split.fail_open = true;
    }
  }
  return splits;
}

// Envoy fills a ring in listed order, or locality by locality, starting with its own.
void NumberHosts(bool by_locality, const Locality& own, std::vector<Host>& hosts) {
  std::vector<Host*> order;
  order.reserve(hosts.size());
  for (Host& host : hosts) order.push_back(&host);
  if (by_locality) {
    std::ranges::stable_sort(order, {}, [&](const Host* host) {
      return std::pair(host->locality() != own, host->locality());
    });
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    order[i]->endpoint.labels[kPositionLabel] = std::to_string(i);
  }
}

void SetHashKeys(Upstream& upstream, Policy& policy) {
  const bool by_name = upstream.balancer.hash_hostnames;
  std::size_t nameless = 0;
  for (Host& host : upstream.assignment.hosts) {
    std::string& key = host.endpoint.hash_key;
    if (key.empty()) key = by_name ? host.endpoint.name : host.printed_address;
    if (key.empty() && by_name) ++nameless;
  }
  if (nameless == 0) return;
  policy.warnings.push_back(absl::StrFormat(
      "use_hostname_for_hashing finds no hostname for %s; they are placed by address here, while "
      "Envoy gives them all the same empty key",
      Counted(nameless, "host")));
}

// Rewrites the lists among the labels with a separator that no value holds, and returns it.
std::string JoinLists(std::vector<Host>& hosts) {
  const auto in_use = [&](const std::string& separator) {
    const auto holds = [&](const std::string& text) { return text.find(separator) != text.npos; };
    return std::ranges::any_of(hosts, [&](const Host& host) {
      return std::ranges::any_of(host.endpoint.labels,
                                 [&](const auto& label) { return holds(label.second); });
    });
  };
  std::string separator = "|";
  for (int i = 0; in_use(separator); ++i) separator = absl::StrFormat("<%d>", i);
  for (Host& host : hosts) {
    for (const auto& [key, items] : host.lists) {
      host.endpoint.labels[key] = absl::StrJoin(items, separator);
    }
  }
  return separator;
}

PriorityTiers Priorities(Upstream& upstream, bool by_locality,
                         const std::optional<ZoneAware>& zones) {
  const Balancer& balancer = upstream.balancer;
  const bool hashes = balancer.hashes();
  PriorityTiers tiers{
      .options = {
          .overprovisioning_factor = upstream.assignment.overprovisioning_percent / 100.0,
          .health_by_weight = upstream.assignment.weighted_priority_health,
          .drop_when_exhausted = true,
          .panic_threshold = balancer.panic_percent / 100.0,
          .drop_on_panic = balancer.zones.fail_on_panic && !hashes && balancer.panic_percent > 0,
          .stages_in_panic = hashes && by_locality && balancer.panic_percent > 0,
          .skip_degraded = hashes,
          .keys_in_order = hashes,
          .spill_on = {.warming = false}}};
  std::map<std::uint32_t, std::vector<AnyStage>> levels;
  if (by_locality) {
    for (auto& [priority, split] : SplitByLocality(upstream)) {
      levels[priority].emplace_back(std::move(split));
    }
  }
  if (zones) levels[0].emplace_back(*zones);
  for (auto& [priority, stages] : levels) tiers.levels.push_back({priority, std::move(stages)});
  return tiers;
}

void RemarkOnPicker(const Upstream& upstream, Policy& policy) {
  const std::vector<Host>& hosts = upstream.assignment.hosts;
  if (policy.slow_start.window > absl::ZeroDuration()) {
    policy.notes.emplace_back(
        "slow start runs from when each Envoy first saw a host, which no file tells; the hosts in "
        "the files are taken to be warm");
  }
  if (policy.load_weights) {
    policy.notes.emplace_back(
        "the weights come from load reports, which no file holds; the hosts weigh the same until "
        "a Selector has heard some");
  }
  if (!std::holds_alternative<Random>(policy.picker)) return;
  const auto weight = [](const Host& host) { return host.endpoint.weight; };
  if (std::ranges::adjacent_find(hosts, std::not_equal_to(), weight) != hosts.end()) {
    policy.warnings.emplace_back("the hosts' weights are unused: Envoy's RANDOM ignores them");
  }
  const auto is_sick = [](const Host& host) { return host.endpoint.health != Health::kHealthy; };
  const auto takes_spill = [](const Host& host) {
    return host.endpoint.priority > 0 || host.endpoint.health == Health::kDegraded;
  };
  if (std::ranges::any_of(hosts, is_sick) && std::ranges::any_of(hosts, takes_spill)) {
    policy.notes.emplace_back(
        "Envoy's RANDOM can draw the priority and the host from one number, and then serves a "
        "priority with part of the load less evenly than shown");
  }
}

}  // namespace

void Translate(Upstream upstream, const std::optional<ZoneAware>& zones, Resolution& resolution) {
  Policy& policy = resolution.setup.policy;
  Balancer& balancer = upstream.balancer;
  std::vector<Host>& hosts = upstream.assignment.hosts;
  const bool by_locality = CheckLocalityWeights(upstream, policy);

  if (upstream.assignment.drop > 0) policy.stages.emplace_back(Drop{upstream.assignment.drop});
  if (balancer.subsets) {
    if (balancer.subsets->list_as_any) balancer.subsets->stage.list_separator = JoinLists(hosts);
    policy.stages.emplace_back(balancer.subsets->stage);
  }
  policy.stages.emplace_back(Priorities(upstream, by_locality, zones));

  policy.picker = balancer.picker;
  if (balancer.hashes()) SetHashKeys(upstream, policy);
  if (auto* ring = std::get_if<RingHash>(&policy.picker)) {
    ring->order_by = kPositionLabel;
    NumberHosts(by_locality, LocalityOf(resolution.setup.client), hosts);
  }
  policy.slow_start = balancer.slow_start;
  policy.load_weights = balancer.load_weights;
  policy.ejection = upstream.ejection;
  RemarkOnPicker(upstream, policy);

  resolution.setup.endpoints.reserve(hosts.size());
  for (Host& host : hosts) resolution.setup.endpoints.push_back(std::move(host.endpoint));
}

}  // namespace nearpick::internal::envoy
