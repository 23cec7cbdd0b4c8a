// Slow start's cap under `nearest`.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "core/support.h"
#include "nearpick/fleet.h"

namespace nearpick::test {
namespace {

Policy RampedNearest(const Nearest& stage = {}) {
  return {.stages = {stage}, .slow_start = {.window = absl::Seconds(60)}};
}

Plan RampPlan(const char* fleet, const Policy& policy, const std::vector<Demand>& demand) {
  return MakePlan({Fleet(fleet), policy, demand[0].place, demand, Start()}).value();
}

TEST(NearestRamp, AQuietZoneLiftsItsOwnNewEndpoints) {
  const std::vector<Demand> demand = {{{.zone = "a"}, 1}, {{.zone = "b"}, 99}};
  const char* fleet = "old zone=a; new*9 zone=a created=0; b*90 zone=b";
  const Plan plan = RampPlan(fleet, RampedNearest(), demand);
  EXPECT_TRUE(HasShares(plan, {{"old", .195}, {"new", .805}}, .005));
  EXPECT_TRUE(Mentions(plan.ToString(), "maxWarmOverload limits"));

  Policy uncapped = RampedNearest();
  uncapped.slow_start.uncapped = true;
  EXPECT_TRUE(HasShares(RampPlan(fleet, uncapped, demand), {{"old", 1 / 1.9}, {"new", .9 / 1.9}}));
}

TEST(NearestRamp, ASpillIsSpreadWhereItWouldLandOnAFew) {
  const std::vector<Demand> demand = {{{.zone = "a"}, 10}, {{.zone = "b"}, 90}};
  const char* fleet = "new*10 zone=a created=0; b*80 zone=b; c*10 zone=c";
  const Policy policy = RampedNearest({.max_overload = 0});
  EXPECT_LE(RampPlan(fleet, policy, demand).Find("c0")->share, .02 + 1e-9);
  const FleetPlan all = PlanFleet({Fleet(fleet), policy, demand, {}, Start()}).value();
  EXPECT_LE(all.worst_load, 1 + 1e-8);
  EXPECT_GT(all.same_zone, .7);
}

TEST(NearestRamp, ASmallBranchKeepsItsRamp) {
  const std::vector<Demand> demand = {{{.zone = "a"}, 1}, {{.zone = "b"}, 1}};
  Policy policy = RampedNearest({.max_overload = 0});
  policy.stages.insert(policy.stages.begin(), Split{{{Is("v", "2"), 2}, {{}, 98}}});
  const char* fleet = "new v=2 zone=a created=0; old v=2 zone=b; a*49 zone=a; b*49 zone=b";
  EXPECT_NEAR(RampPlan(fleet, policy, demand).Find("new")->share, .02 * 2 / 11, 1e-9);
}

TEST(NearestRamp, AStandbyThatSeveralLevelsReachKeepsOneCap) {
  const std::vector<Demand> demand = {{{.node = "n", .zone = "a"}, 1},
                                      {{.node = "m", .zone = "a"}, 3}};
  const char* fleet =
      "new*4 zone=a created=0; backup zone=a node=n priority=1; "
      "down*3 zone=a priority=1 unhealthy";
  const Policy policy = RampedNearest({.max_overload = 0});
  const Plan plan = MakePlan({Fleet(fleet), policy, {.zone = "a"}, demand, Start()}).value();
  EXPECT_NEAR(plan.Find("backup")->share, 2.0 / 5, 1e-9);
}

// Three zones of four nodes, with some endpoints ramping and some down.
struct RampScene {
  RampScene(std::mt19937& random, bool has_weights, bool by_node)
      : fleet(Fleet(std::string("e*").append(std::to_string(3 + random() % 40)))) {
    const auto place = [](std::size_t node) {
      return Client{.node = std::to_string(node), .zone = std::to_string(node / 4)};
    };
    const std::size_t cold = random() % 100;
    for (Endpoint& each : fleet) {
      const Client at = place(std::min(random() % 12, random() % 16));
      each.node = at.node;
      each.zone = at.zone;
      const std::uint32_t step = random() % 3;  // Apart, so that all compilers draw alike.
      if (has_weights) each.weight = 1 + step * (random() % 5);
      if (random() % 100 < (at.zone == "1" ? 85 : cold)) {
        const bool is_new = random() % 2 == 0;
        each.ready_at = Start() - absl::Seconds(is_new ? 0 : random() % 60);
      }
      if (&each != fleet.data() && random() % 9 == 0) each.health = Health::kUnhealthy;
    }
    for (std::size_t node = 0; node < 12; node += by_node ? 1 + random() % 3 : 4) {
      const auto root = static_cast<double>(1 + random() % 9);
      demand.push_back({by_node ? place(node) : Client{.zone = place(node).zone}, root * root});
      clients.push_back(demand.back().place);
    }
    clients.insert(clients.end(), {{.zone = "0"}, place(5), {.zone = "elsewhere"}});
  }

  double Bound(double unramped) const {
    const auto usable = std::ranges::count(fleet, Health::kHealthy, &Endpoint::health);
    return 2 * std::max(unramped, 1 / static_cast<double>(usable)) + 1e-8;
  }

  std::vector<Endpoint> fleet;
  std::vector<Demand> demand;
  std::vector<Client> clients;
};

TEST(NearestRamp, NoClientLiftsAnEndpointPastTheCapInRandomFleets) {
  std::mt19937 random(11);
  for (int round = 0; round < 200; ++round) {
    RampScene scene(random, round % 2 == 0, round % 3 == 0);
    Nearest stage = {.max_overload = round % 4 * .2 + (round % 7 == 0 ? 9 : 0)};
    if (round % 5 == 0) stage.order = {"node", "zone"};
    Policy policy = RampedNearest(stage);
    if (round % 5 == 1) {
      for (std::size_t i = 1; i < scene.fleet.size(); i += 3) scene.fleet[i].priority = 1;
    } else if (round % 5 == 2) {
      policy.stages.insert(policy.stages.begin(), Split{{{Zone("2"), 3}, {}}});
    } else if (round % 5 == 3) {
      policy.stages.emplace_back(Split{{{Zone("2"), 3}, {}}});
    }
    for (const Client& client : scene.clients) {
      const Plan warm = MakePlan({scene.fleet, policy, client, scene.demand}).value();
      const Plan plan = MakePlan({scene.fleet, policy, client, scene.demand, Start()}).value();
      ASSERT_NEAR(plan.dropped(), warm.dropped(), 1e-9);
      double total = plan.dropped();
      for (std::size_t i = 0; i < scene.fleet.size(); ++i) {
        total += plan.entries()[i].share;
        ASSERT_LE(plan.entries()[i].share, scene.Bound(warm.entries()[i].share))
            << round << plan.ToString();
      }
      ASSERT_NEAR(total, 1, 1e-9);
    }
  }
}

TEST(NearestRamp, BothCapsHoldForTheWholeFleet) {
  std::mt19937 random(12);
  for (int round = 0; round < 200; ++round) {
    const bool has_weights = round % 2 == 0;
    const RampScene scene(random, has_weights, round % 3 == 0);
    const double overload = round % 5 * .1 + (round % 7 == 0 ? 9 : 0);
    const Policy policy = RampedNearest({.max_overload = overload});
    const FleetPlan warm = PlanFleet({scene.fleet, policy, scene.demand}).value();
    const FleetPlan plan = PlanFleet({scene.fleet, policy, scene.demand, {}, Start()}).value();
    for (std::size_t i = 0; i < scene.fleet.size(); ++i) {
      const EndpointLoad& each = plan.endpoints[i];
      ASSERT_LE(each.share, scene.Bound(warm.endpoints[i].share)) << round;
      // Heavy endpoints may be unable to take their fair share within the bound.
      if (has_weights && each.warmth < 1) continue;
      ASSERT_LE(each.load, 1 + overload + 1e-7) << round;
    }
  }
}

}  // namespace
}  // namespace nearpick::test
