// Planning for a whole cluster at two sizes, and for one of its clients under `nearest`.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "harness.h"
#include "nearpick/nearpick.h"
#include "workloads.h"

namespace nearpick::bench {
namespace {

constexpr std::size_t kNodesInRack = 20;

struct Cluster {
  std::vector<Demand> demand;
  std::vector<Endpoint> endpoints;
};

// Two endpoints a node on average, placed at random, in three zones. One in 20 is unhealthy.
Cluster MakeCluster(std::size_t nodes, bool node_hints) {
  std::mt19937_64 random(nodes);
  Cluster cluster;
  for (std::size_t i = 0; i < nodes; ++i) {
    const std::size_t rack = i / kNodesInRack;
    cluster.demand.push_back({{.node = absl::StrCat("node-", i),
                               .zone = absl::StrCat("zone-", rack % 3),
                               .region = "eu",
                               .labels = {{"rack", absl::StrCat("rack-", rack)}}},
                              static_cast<double>(1 + random() % 8)});
  }
  for (std::size_t i = 0; i < 2 * nodes; ++i) {
    const Client& place = cluster.demand[random() % nodes].place;
    cluster.endpoints.push_back({.address = absl::StrCat("10.0.", i / 256, ".", i % 256, ":8080"),
                                 .node = place.node,
                                 .zone = place.zone,
                                 .region = place.region,
                                 .health = i % 20 == 0 ? Health::kUnhealthy : Health::kHealthy,
                                 .labels = place.labels,
                                 .zone_hints = {place.zone}});
    if (node_hints) cluster.endpoints.back().node_hints = {place.node};
  }
  return cluster;
}

template <typename Call>
void MeasureCall(benchmark::State& state, Call call) {
  Check(call().status());  // Warm, though a repetition may be only one call.
  nearpick_count_begin();
  for ([[maybe_unused]] auto iteration : state) Check(call().status());
  nearpick_count_end();
}

void RegisterFleet(const char* name, const std::vector<AnyStage>& stages, bool node_hints = false) {
  for (const std::size_t nodes : {500, 5'000}) {
    RegisterSlow(absl::StrCat("fleet-", name, "/", nodes), [=](benchmark::State& state) {
      const Cluster cluster = MakeCluster(nodes, node_hints);
      const FleetInput input = {cluster.endpoints, {.stages = stages}, cluster.demand};
      MeasureCall(state, [&] { return PlanFleet(input); });
    });
  }
}

// The primaries are all new, so they pass traffic on to the backups, which are half of the fleet.
void RegisterRamp(const char* name, const std::vector<AnyStage>& stages) {
  for (const std::size_t nodes : {500, 5'000}) {
    RegisterSlow(absl::StrCat("fleet-", name, "/", nodes), [=](benchmark::State& state) {
      const absl::Time now = absl::FromUnixSeconds(1'800'000'000);
      Cluster cluster = MakeCluster(nodes, /*node_hints=*/false);
      for (std::size_t i = 0; i < cluster.endpoints.size(); ++i) {
        cluster.endpoints[i].priority = i % 2;
        if (i % 2 == 0) cluster.endpoints[i].ready_at = now - absl::Milliseconds(i * 7919 % 30'000);
      }
      const Policy policy = {.stages = stages, .slow_start = {.window = absl::Seconds(60)}};
      const FleetInput input = {cluster.endpoints, policy, cluster.demand, {}, now};
      MeasureCall(state, [&] { return PlanFleet(input); });
    });
  }
}

// The client's zone has a tenth of the endpoints and half the demand, so it uses all of them.
Selector NearestSelector(const Weights& weights) {
  std::vector<Endpoint> endpoints(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    endpoints[i] = {.address = absl::StrCat("10.0.", i / 256, ".", i % 256, ":8080"),
                    .zone = i % 10 == 0 ? "near" : "far",
                    .weight = weights[i]};
  }
  absl::StatusOr<Selector> selector =
      Selector::Create({.stages = {Nearest{{"zone", "*"}}}}, {.zone = "near"},
                       {.clock = std::make_shared<ManualClock>(), .seed = 1});
  Check(selector.status());
  Check(selector->SetDemand(std::vector<Demand>{{{.zone = "near"}, 1}, {{.zone = "far"}, 1}}));
  Check(selector->Update(endpoints));
  const Plan plan = selector->Explain();
  if (!std::ranges::all_of(plan.entries(), [](const PlanEntry& each) { return each.share > 0; })) {
    Check(absl::InternalError("expected every endpoint to serve:\n" + plan.ToString()));
  }
  return *std::move(selector);
}

[[maybe_unused]] const bool kFleetsRegistered = [] {
  const Nearest nearest = {{"node", "rack", "zone", "region", "*"}};
  const TrafficPolicy local = {TrafficPolicy::kLocal};
  RegisterFleet("cluster", {});
  RegisterFleet("zone-hints", {Hints()});
  RegisterFleet("node-hints", {Hints()}, /*node_hints=*/true);
  RegisterFleet("same-zone", {PreferSameZone()});
  RegisterFleet("same-node", {PreferSameNode()});
  RegisterFleet("guarded", {PreferSameNode{{}, NodeCoverage{.7, .6}, /*at_least_mean=*/true}});
  RegisterFleet("local", {local});
  RegisterFleet("keys", {TopologyKeys{nearest.order}});
  RegisterFleet("nearest", {nearest});
  RegisterFleet("local-nearest", {local, nearest});
  RegisterRamp("ramp-same-node", {PreferSameNode()});
  RegisterRamp("ramp-nearest", {nearest});
  for (const std::size_t nodes : {500, 5'000}) {
    RegisterSlow(absl::StrCat("plan-nearest/", nodes), [=](benchmark::State& state) {
      const Cluster cluster = MakeCluster(nodes, /*node_hints=*/false);
      const PlanInput input = {
          cluster.endpoints, {.stages = {nearest}}, cluster.demand[0].place, cluster.demand};
      MeasureCall(state, [&] { return MakePlan(input); });
    });
  }
  Register(absl::StrCat("nearest/", kUsualSize), [](benchmark::State& state) {
    Picker picker = NearestSelector(UniformWeights(kUsualSize)).NewPicker();
    Measure(state, picker);
  });
  return true;
}();

}  // namespace
}  // namespace nearpick::bench
