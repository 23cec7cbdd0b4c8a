#include "hosts.h"

#include <array>
#include <charconv>
#include <deque>
#include <vector>

namespace balancer {
namespace {

// Finds each host in both of Envoy's lists. A host's own health flag will not do for the second:
// all threads share it, so it can be newer than this thread's list.
void Locate(envoy::Cluster* cluster, Hosts& hosts) {
  for (auto& [address, host] : hosts) {
    host.is_listed = false;
    host.healthy_index.reset();
  }
  envoy::Text address;
  for (std::uint32_t priority = 0; priority < envoy::CountPriorities(cluster); ++priority) {
    for (std::size_t index = 0; index < envoy::CountHosts(cluster, priority); ++index) {
      if (!envoy::HostAddress(cluster, priority, index, &address)) continue;
      Host& host = hosts[std::string(address.view())];
      if (host.healthy_index) continue;  // It is also in a higher priority, and healthy there.
      host.is_listed = true;
      host.priority = priority;
      host.index = index;
    }
    for (std::uint32_t index = 0; index < envoy::CountHealthy(cluster, priority); ++index) {
      if (!envoy::HealthyAddress(cluster, priority, index, &address)) continue;
      const auto host = hosts.find(address.view());
      if (host != hosts.end() && !host->second.healthy_index) host->second.healthy_index = index;
    }
  }
}

std::optional<std::string> ReadMetadata(envoy::Cluster* cluster, const Host& host,
                                        const MetadataKey& name) {
  const envoy::Text space = envoy::TextOf(name.space);
  const envoy::Text key = envoy::TextOf(name.key);
  if (envoy::Text text; envoy::HostString(cluster, host.priority, host.index, space, key, &text)) {
    return std::string(text.view());
  }
  if (double number = 0;
      envoy::HostNumber(cluster, host.priority, host.index, space, key, &number)) {
    std::array<char, 512> digits{};  // Room for any double, written out.
    return std::string(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(),
                                                    number, std::chars_format::fixed)
                                          .ptr);
  }
  if (bool flag = false; envoy::HostBool(cluster, host.priority, host.index, space, key, &flag)) {
    return flag ? "true" : "false";
  }
  return std::nullopt;
}

// Endpoints for the selector, with all that they point to.
class Specs {
 public:
  void Add(envoy::Cluster* cluster, const Settings& settings, const std::string& address,
           Host& host) {
    nearpick_endpoint_spec& spec = specs_.emplace_back();
    spec.size = sizeof spec;
    spec.identity = spec.hash_key = address.c_str();
    // A pipe, an internal listener or a host with no port, which would have the whole cluster
    // refused. The library never dials, so any valid form will do.
    const bool is_odd = address.find_first_of("/@") != std::string::npos || address.ends_with(":0");
    spec.address = is_odd ? Keep("unix:" + address) : address.c_str();
    spec.user_data = &host;
    spec.weight = envoy::HostWeight(cluster, host.priority, host.index);
    spec.priority = host.priority;
    spec.health = host.healthy_index ? NEARPICK_HEALTHY : NEARPICK_UNHEALTHY;

    envoy::Text region;
    envoy::Text zone;
    envoy::Text subzone;
    envoy::HostLocality(cluster, host.priority, host.index, &region, &zone, &subzone);
    spec.region = Keep(region.view());
    spec.zone = Keep(zone.view());
    spec.subzone = Keep(subzone.view());

    std::vector<nearpick_label>& labels = labels_.emplace_back();
    for (const MetadataKey& name : settings.keys()) {
      const std::optional<std::string> value = ReadMetadata(cluster, host, name);
      if (!value) continue;
      if (name.key == "node") {
        spec.node = Keep(*value);
      } else if (name.key == "hash_key") {
        spec.hash_key = Keep(*value);
      } else {
        labels.push_back({name.key.c_str(), Keep(*value)});
      }
    }
    spec.labels = labels.data();
    spec.label_count = labels.size();
  }

  const std::vector<nearpick_endpoint_spec>& specs() const { return specs_; }

 private:
  const char* Keep(std::string_view text) { return texts_.emplace_back(text).c_str(); }

  std::vector<nearpick_endpoint_spec> specs_;
  std::deque<std::vector<nearpick_label>> labels_;
  std::deque<std::string> texts_;
};

}  // namespace

bool ReadHosts(envoy::Cluster* cluster, const Settings& settings, Hosts& hosts,
               nearpick_selector* selector) {
  Locate(cluster, hosts);
  Specs all;
  for (auto& [address, host] : hosts) {
    if (host.is_listed) all.Add(cluster, settings, address, host);
  }
  return Succeeded(
      nearpick_selector_set_endpoints(selector, all.specs().data(), all.specs().size()),
      settings.name());
}

}  // namespace balancer
