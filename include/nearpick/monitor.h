// Watching a Selector: counters, and where its traffic goes.

#ifndef NEARPICK_MONITOR_H_
#define NEARPICK_MONITOR_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "nearpick/endpoint.h"
#include "nearpick/load_report.h"
#include "nearpick/plan.h"

namespace nearpick {

// Of the Leases on one identity, through any View, since it joined the set.
struct EndpointCounters {
  std::string identity = {};
  std::string address = {};
  std::string name = {};
  std::uint64_t in_flight = 0;
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;
  std::uint64_t released = 0;  // Ended with no verdict.
  std::uint64_t ejections = 0;
  bool is_ejected = false;
  std::uint64_t latency_count = 0;         // Outcomes that came with a latency,
  absl::Duration latency_sum = {};         // and their sum.
  std::optional<LoadReport> load = {};     // The latest, until it expires,
  absl::Duration load_age = {};            // and the time since a tick collected it.
  std::uint64_t ignored_load_reports = 0;  // Malformed, oversized, negative or not finite.
};

// In the Prometheus text format, with `labels` on every series. Fails on a name that is not a valid
// label's, or is one of ours: identity, address, name and outcome.
absl::StatusOr<std::string> ToPrometheus(std::span<const EndpointCounters> counters,
                                         const Labels& labels = {});

struct LabelledCounters {
  std::vector<EndpointCounters> counters = {};
  Labels labels = {};
};

// One page for several Selectors. Their own pages cannot be joined, since the format allows each
// metric only once. Also fails if two have the same labels.
absl::StatusOr<std::string> ToPrometheus(std::span<const LabelledCounters> selectors);

struct ActivePool {
  std::string path = {};  // The tiers and branches on the way, as in "priority 0 / same zone".
  double share = 0;
  std::string why = {};  // What the stages on the way decided.
  bool panic = false;
};

struct TrafficStatus {
  Plan plan;
  std::vector<ActivePool> pools = {};  // The leaves that take traffic.
};

// What a listener would hear of this Plan. O(pools).
TrafficStatus StatusOf(const Plan& plan);

// What a host needs to know of an endpoint to keep the right connections.
enum class Role : std::uint8_t {
  kNone,     // It is not in the set, or is neither of these.
  kStandby,  // It has no share, but retries and failover go to it.
  kActive,   // It takes traffic.
};

Role RoleOf(const PlanEntry& entry);

struct RoleChange {
  const Endpoint* endpoint = nullptr;  // Lasts until the listener returns, even if it was removed.
  Role before = Role::kNone;
  Role after = Role::kNone;
};

struct PlanChange {
  Plan plan;
  // Those whose role differs from that in the last call, in identity order. An identity with
  // another address or user_data is there twice: the old endpoint ceases, and then the new one
  // begins.
  std::vector<RoleChange> endpoints = {};
};

}  // namespace nearpick

#endif  // NEARPICK_MONITOR_H_
