// Leads the access logger from a try to the balancer and the host that it belongs to.

#ifndef NEARPICK_EXAMPLES_ENVOY_DIRECTORY_H_
#define NEARPICK_EXAMPLES_ENVOY_DIRECTORY_H_

#include <array>
#include <cstdint>
#include <string>

#include "envoy.h"
#include "hosts.h"

namespace balancer {

class Balancer;

struct Destination {
  Balancer* balancer = nullptr;       // Null if the try is none of ours.
  Hosts::value_type* host = nullptr;  // Null if it has left the cluster.
};

// Belongs to one thread, as do the balancers in it.
class Directory {
 public:
  static Directory& OfThisThread();

  void Add(const std::string& cluster, Balancer* balancer);
  void Remove(const std::string& cluster, const Balancer* balancer);
  // Call it whenever a host is destroyed.
  void ForgetConnections() { connections_.fill({}); }

  // A connection has one cluster and one host for life, and Envoy never uses its number again. So
  // only its first try pays for their names.
  Destination Find(envoy::LogEntry* entry) {
    const std::uint64_t id = envoy::TriedConnection(entry);
    Connection& known = connections_[id % connections_.size()];
    if (id != 0 && known.id == id) [[likely]] {
      return known.destination;
    }
    const Destination found = FindByNames(entry);
    if (id != 0 && found.host != nullptr) known = {id, found};
    return found;
  }

 private:
  struct Connection {
    std::uint64_t id = 0;
    Destination destination;
  };

  Destination FindByNames(envoy::LogEntry* entry);

  ByText<Balancer*> by_cluster_;
  std::string address_;  // Kept for its memory.
  std::array<Connection, 1024> connections_;
};

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_DIRECTORY_H_
