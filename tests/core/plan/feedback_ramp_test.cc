// Slow start's cap under load reports. A fleet with slow start runs beside its twin with none.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/support.h"

namespace nearpick::test {
namespace {

constexpr int kWindow = 20;
using SharesByClient = std::vector<std::vector<double>>;

// Clients, and servers whose utilization follows from the clients' shares.
class ReportingFleet {
 public:
  // `demand` is by zone. Its last entry is for callers that have no stages.
  ReportingFleet(const Policy& policy, const std::vector<double>& demand, std::uint32_t peers) {
    for (std::size_t zone = 0; zone + 1 < demand.size(); ++zone) {
      for (std::uint32_t peer = 0; peer < peers; ++peer) {
        Rig& rig = clients_.emplace_back(policy, "", zone + 1);
        EXPECT_OK(rig.selector.SetClient({.zone = std::to_string(zone),
                                          .peer_index = peer,
                                          .peer_count = peers > 1 ? peers : 0}));
        demand_.push_back(demand[zone] / peers);
      }
    }
    clients_.emplace_back(Policy{.slow_start = policy.slow_start});
    demand_.push_back(demand.back());
  }

  // The identities must be in order.
  void Update(const std::vector<Endpoint>& endpoints) {
    endpoints_ = endpoints;
    for (Rig& rig : clients_) EXPECT_OK(rig.selector.Update(endpoints));
  }

  SharesByClient Shares() const {
    SharesByClient shares;
    for (const Rig& rig : clients_) {
      const Plan plan = rig.selector.Explain();
      std::vector<double>& own = shares.emplace_back();
      for (const PlanEntry& entry : plan.entries()) own.push_back(entry.share);
    }
    return shares;
  }

  // Servers differ in speed by more than their weights say.
  void RunASecond(const SharesByClient& shares) {
    for (std::size_t i = 0; i < endpoints_.size(); ++i) {
      double rate = 0;
      for (std::size_t client = 0; client < demand_.size(); ++client) {
        rate += demand_[client] * shares[client][i];
      }
      const double speed = endpoints_[i].weight * (100.0 + static_cast<double>(i % 3) * 30);
      for (Rig& rig : clients_)
        rig.selector.ReportLoad(endpoints_[i].identity, {rate / speed, rate});
    }
    for (const Rig& rig : clients_) rig.Advance(1);
  }

 private:
  std::vector<double> demand_;
  std::vector<Endpoint> endpoints_;
  std::deque<Rig> clients_;
};

Policy PolicyOfRound(int round) {
  Policy policy = {.stages = {Nearest{{"zone", "*"}}}};
  if (round % 2 == 1) policy.load_weights = LoadWeights{.blackout = absl::Seconds(2)};
  if (round % 5 == 1) policy.stages.emplace_back(Aperture{.size = 3});
  if (round % 5 == 2) policy.stages.insert(policy.stages.begin(), Aperture{.size = 9});
  return policy;
}

std::vector<Endpoint> RandomFleet(std::mt19937& random, std::size_t zones, int round) {
  std::vector<Endpoint> fleet(10 + random() % 20);
  for (std::size_t i = 0; i < fleet.size(); ++i) {
    fleet[i].identity = fleet[i].address = absl::StrCat("e", 100 + i, ":80");
    const std::size_t zone = random() % zones;  // Apart, so that all compilers draw alike.
    fleet[i].zone = std::to_string(i < zones ? i : std::min<std::size_t>(zone, random() % 5));
    if (round % 3 == 0) fleet[i].weight = 1 + random() % 4;
    if (round % 5 == 3 && i % 3 == 2) fleet[i].priority = 1;
  }
  return fleet;
}

// Half of the fleet, most of it, or a zone and a few others. No backup ramps.
void StartRamps(std::mt19937& random, absl::Time now, std::vector<Endpoint>& fleet) {
  const std::size_t kind = random() % 4;
  for (Endpoint& each : fleet) {
    const std::size_t chance = kind == 0 ? 50 : kind == 1 ? 80 : kind == 2 ? 100 : 15;
    const bool ramps = random() % 100 < chance && (kind != 2 || each.zone != "1");
    if ((ramps || (kind == 3 && each.zone == "0")) && each.priority == 0) each.ready_at = now;
  }
}

// The most that a warm endpoint gets at any tick, over the larger of its share in the twin and its
// even share. The twin's own loop never comes quite to rest, so the most that it has given counts.
double WorstLift(const std::vector<Endpoint>& fleet, ReportingFleet& real, ReportingFleet& twin) {
  const double even = 1 / static_cast<double>(fleet.size());
  SharesByClient usual = twin.Shares();
  double worst = 0;
  for (int second = 0; second < kWindow; ++second) {
    const SharesByClient unramped = twin.Shares();
    const SharesByClient shares = real.Shares();
    for (std::size_t client = 0; client < shares.size(); ++client) {
      double total = 0;
      for (std::size_t i = 0; i < fleet.size(); ++i) {
        total += shares[client][i];
        usual[client][i] = std::max({usual[client][i], unramped[client][i], even});
        if (!fleet[i].ready_at) worst = std::max(worst, shares[client][i] / usual[client][i]);
      }
      EXPECT_NEAR(total, 1, 1e-9);
    }
    twin.RunASecond(unramped);
    real.RunASecond(shares);
  }
  return worst;
}

TEST(FeedbackRamp, NoTickLiftsAWarmEndpointPastTheCapInRandomFleets) {
  constexpr int kSettling = 40;
  constexpr double kDriftOfTwin = 0.02;
  // In three of these, added capacity makes an aperture begin. In 267 it leaves the others looking
  // overloaded.
  constexpr std::array kRareRounds = {187, 267, 307, 387};
  std::mt19937 random(13);
  int at_the_cap = 0;
  for (int round = 0; round <= kRareRounds.back(); ++round) {
    SCOPED_TRACE(round);
    std::vector<double> demand(3 + random() % 3);
    for (double& each : demand) each = static_cast<double>(20 + random() % 400);
    std::vector<Endpoint> before = RandomFleet(random, demand.size() - 1, round);
    std::vector<Endpoint> after = before;
    StartRamps(random, Start() + absl::Seconds(kSettling), after);
    // Mostly endpoints restart, but here every other one of those is added capacity.
    for (std::size_t i = 0; round % 4 == 3 && i < after.size(); i += 2) {
      if (after[i].ready_at) before[i].health = Health::kUnhealthy;
    }
    if (round >= 30 && !std::ranges::binary_search(kRareRounds, round)) continue;

    Policy policy = PolicyOfRound(round);
    // An aperture in each place loads it evenly only with peers.
    const std::uint32_t peers = round % 5 == 1 ? 3 : 1;
    ReportingFleet twin(policy, demand, peers);
    policy.slow_start.window = absl::Seconds(kWindow);
    if (round % 7 == 0) policy.slow_start.min_weight = 0;
    ReportingFleet real(policy, demand, peers);
    for (ReportingFleet* each : {&twin, &real}) {
      each->Update(before);
      for (int second = 0; second < kSettling; ++second) each->RunASecond(each->Shares());
      each->Update(after);
    }
    const double worst = WorstLift(after, real, twin);
    EXPECT_LE(worst, 2 + kDriftOfTwin) << "round " << round;
    at_the_cap += worst > 1.95 ? 1 : 0;
  }
  EXPECT_GT(at_the_cap, 3);
}

}  // namespace
}  // namespace nearpick::test
