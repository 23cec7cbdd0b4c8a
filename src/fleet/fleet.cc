#include "nearpick/fleet.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/guard.h"
#include "fleet/clients.h"
#include "fleet/fleet_walk.h"
#include "fleet/flows.h"
#include "model/validate.h"
#include "plan/engine/base_weight.h"
#include "plan/engine/walk.h"

namespace nearpick {
namespace internal {
namespace {

constexpr std::size_t kMostWarnings = 20;

double Total(std::span<const Demand> demand) {
  double total = 0;
  for (const Demand& each : demand) total += each.amount;
  return total;
}

class Fleet {
 public:
  Fleet(Planner& planner, const FleetPlan* previous, FleetPlan& out)
      : planner_(planner),
        walks_(planner, previous != nullptr ? previous->memory : nullptr),
        out_(out),
        flows_(planner),
        hashed_(planner) {}

  absl::Status Run(std::span<const Demand> clients) {
    const EndpointSet& endpoint_set = planner_.endpoint_set();
    for (Row row = 0; row < endpoint_set.size(); ++row) {
      out_.endpoints.push_back(
          {.endpoint = endpoint_set.Share(row), .warmth = planner_.ramp().warmth(row)});
    }
    std::map<std::string_view, std::vector<const Demand*>> by_zone;
    for (const Demand& each : clients) {
      if (each.amount > 0) by_zone[each.place.zone].push_back(&each);
    }
    const double total = Total(clients);
    for (const auto& [zone, members] : by_zone) {
      for (const Demand* each : members) {
        NEARPICK_RETURN_IF_ERROR(Send(each->place, each->amount / total));
      }
      CloseZone(std::string(zone));
    }
    if (!hashed_.warning().empty()) out_.warnings.push_back(hashed_.warning());
    out_.memory = walks_.memory();
    return MeasureLoads();
  }

 private:
  absl::Status Send(const Client& client, double traffic) {
    absl::StatusOr<WalkResult> route = walks_.Next(client);
    if (!route.ok()) return route.status();
    out_.dropped +=
        ForEachActiveLeaf(route->root, traffic,
                          [&](const PoolNode& leaf, double share) { Book(client, leaf, share); });
    by_subset_[client.subset] += traffic;
    out_.next_change = std::min(out_.next_change, route->next_change);
    for (std::string& warning : route->warnings) {
      if (out_.warnings.size() >= kMostWarnings) break;
      if (std::ranges::find(out_.warnings, warning) != out_.warnings.end()) continue;
      out_.warnings.push_back(std::move(warning));
    }
    return absl::OkStatus();
  }

  void Book(const Client& client, const PoolNode& leaf, double traffic) {
    const RowSet on_node = planner_.Select(leaf.set, same_node_, client);
    const RowSet in_region = planner_.Select(leaf.set, same_region_, client);
    if (planner_.compiled().picker.hashes()) {
      const std::size_t number = hashed_.Send(leaf, traffic);
      out_.same_node += traffic * hashed_.Fraction(number, on_node);
      out_.same_region += traffic * hashed_.Fraction(number, in_region);
    } else {
      const Blend blend = flows_.Send(leaf, traffic);
      out_.same_node += flows_.Part(leaf, on_node, blend);
      out_.same_region += flows_.Part(leaf, in_region, blend);
    }
  }

  void CloseZone(const std::string& from) {
    std::map<std::string, double> to;
    const auto add = [&](Row row, double traffic) {
      out_.endpoints[row].share += traffic;
      to[planner_.endpoint_set()[row].zone] += traffic;
    };
    flows_.Drain(add);
    hashed_.Drain(add);
    for (const auto& [zone, traffic] : to) {
      if (from.empty() || zone.empty()) continue;
      (zone == from ? out_.same_zone : out_.cross_zone) += traffic;
    }
    if (!to.empty()) out_.zone_matrix[from] = std::move(to);
  }

  // Fair shares are by weight under every picker, so an uneven hash table shows as load.
  absl::Status MeasureLoads() {
    if (by_subset_.size() == 1) by_subset_.begin()->second = 1;  // Exactly.
    for (const auto& [subset, traffic] : by_subset_) {
      const absl::StatusOr<WalkResult> blind =
          Walk::Run(planner_, {.subset = subset}, nullptr, Walk::Mode::kBlind);
      if (!blind.ok()) return blind.status();
      ForEachActiveLeaf(blind->root, traffic,
                        [&](const PoolNode& leaf, double share) { flows_.Send(leaf, share); });
    }
    double fair_weight = 0;
    double any_weight = 0;
    flows_.Drain([&](Row row, double share) { out_.endpoints[row].fair_share = share; });
    for (Row row = 0; row < out_.endpoints.size(); ++row) {
      if (out_.endpoints[row].fair_share > 0) fair_weight += BaseWeight(planner_, row);
      if (out_.endpoints[row].share > 0) any_weight += BaseWeight(planner_, row);
    }
    for (Row row = 0; row < out_.endpoints.size(); ++row) {
      EndpointLoad& each = out_.endpoints[row];
      if (each.share == 0) continue;
      const double by_weight =
          BaseWeight(planner_, row) / (fair_weight > 0 ? fair_weight : any_weight);
      each.load = each.share / (each.fair_share > 0 ? each.fair_share : by_weight);
      out_.worst_load = std::max(out_.worst_load, each.load);
    }
    return absl::OkStatus();
  }

  Planner& planner_;
  FleetWalk walks_;
  FleetPlan& out_;
  Flows flows_;
  HashedFlows hashed_;
  std::map<Labels, double> by_subset_;  // The traffic of the requests that carry each.
  const Condition same_node_ = Condition::Same({"node"});
  const Condition same_region_ = Condition::Same({"region"});
};

absl::StatusOr<FleetPlan> PlanFleetOrThrow(const FleetInput& input) {
  auto compiled = CompiledPolicy::Compile(input.policy);
  if (!compiled.ok()) return compiled.status();
  NEARPICK_RETURN_IF_ERROR(Within("actual", ValidateDemand(input.actual)));
  auto cluster = MakeClusterState(input.endpoints, input.demand, input.now);
  if (!cluster.ok()) return cluster.status();
  Planner planner(*std::move(cluster), *std::move(compiled));

  FleetPlan plan;
  std::span<const Demand> clients = Total(input.actual) > 0 ? input.actual : input.demand;
  std::vector<Demand> guess;
  if (Total(clients) == 0) {
    clients = guess = AssumedClients(input.endpoints);
    plan.warnings.emplace_back("no demand is given; taking it as even over the endpoints' zones");
  }
  NEARPICK_RETURN_IF_ERROR(Fleet(planner, input.previous, plan).Run(clients));
  return plan;
}

}  // namespace
}  // namespace internal

absl::StatusOr<FleetPlan> PlanFleet(const FleetInput& input) {
  return internal::Guarded("PlanFleet", [&] { return internal::PlanFleetOrThrow(input); });
}

}  // namespace nearpick
