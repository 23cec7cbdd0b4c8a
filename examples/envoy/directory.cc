#include "directory.h"

#include <charconv>
#include <memory>
#include <string_view>

#include "balancer.h"

namespace balancer {
namespace {

// As Envoy names the host to a balancer. False if it has no IP address.
bool ReadAddress(envoy::LogEntry* entry, std::string& address) {
  envoy::Text ip;
  std::uint32_t port = 0;
  if (!envoy::TriedAddress(entry, &ip, &port)) return false;
  const bool is_v6 = ip.view().find(':') != std::string_view::npos;
  std::array<char, 10> digits{};
  address.assign(is_v6 ? "[" : "").append(ip.view()).append(is_v6 ? "]:" : ":");
  address.append(digits.data(),
                 std::to_chars(digits.data(), digits.data() + digits.size(), port).ptr);
  return true;
}

}  // namespace

Directory& Directory::OfThisThread() {
  // On the heap, or each of Envoy's threads would have room for one.
  thread_local const auto directory = std::make_unique<Directory>();
  return *directory;
}

void Directory::Add(const std::string& cluster, Balancer* balancer) {
  by_cluster_[cluster] = balancer;
}

void Directory::Remove(const std::string& cluster, const Balancer* balancer) {
  ForgetConnections();
  // A cluster's replacement is made before the old one goes.
  const auto found = by_cluster_.find(cluster);
  if (found != by_cluster_.end() && found->second == balancer) by_cluster_.erase(found);
}

Destination Directory::FindByNames(envoy::LogEntry* entry) {
  envoy::Text cluster;
  if (!envoy::TriedCluster(entry, &cluster)) return {};
  const auto found = by_cluster_.find(cluster.view());
  if (found == by_cluster_.end() || !ReadAddress(entry, address_)) return {};
  return {found->second, found->second->FindHost(address_)};
}

}  // namespace balancer
