// One thread's record of a cluster's hosts.

#ifndef NEARPICK_EXAMPLES_ENVOY_HOSTS_H_
#define NEARPICK_EXAMPLES_ENVOY_HOSTS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "envoy.h"
#include "nearpick/c.h"
#include "settings.h"
#include "tries.h"

namespace balancer {

// Keyed by text, and searched with no allocation.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
template <typename Value>
using ByText = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

// An endpoint's user data. Its indexes hold until the next change of the cluster.
struct Host {
  bool is_listed = false;
  std::uint32_t priority = 0;
  std::size_t index = 0;
  std::optional<std::uint32_t> healthy_index;  // Envoy takes no other host from a module.

  Tries tries;
  // The endpoint's counters, when they were last added to Envoy's.
  std::uint64_t ejections = 0;
  std::uint64_t ignored_load_reports = 0;
};

using Hosts = ByText<Host>;  // By Envoy's address, which is the endpoint's identity.

// Brings `hosts` and the selector's endpoints in line with the cluster. Hosts that have gone are
// only marked as not listed: if this fails, the selector still points to them.
bool ReadHosts(envoy::Cluster* cluster, const Settings& settings, Hosts& hosts,
               nearpick_selector* selector);

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_HOSTS_H_
