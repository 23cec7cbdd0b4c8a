#include <algorithm>
#include <cmath>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "core/requests.h"

namespace nearpick::test {
namespace {

// How far any endpoint ever is from its share, in picks, over every prefix.
double WorstLag(const Rig& rig, int picks) {
  const Plan plan = rig.selector.Explain();
  struct Tally {
    double share = 0;
    double count = 0;
  };
  std::map<const Endpoint*, Tally> tallies;
  for (const PlanEntry& entry : plan.entries()) tallies[entry.endpoint].share = entry.share;
  Picker picker = rig.selector.NewPicker();
  double worst = 0;
  // An endpoint is furthest behind just before its pick, and furthest ahead just after.
  for (int done = 0; done < picks; ++done) {
    Tally& tally = tallies.at(picker.Pick());
    worst = std::max(worst, tally.share * done - tally.count);
    worst = std::max(worst, ++tally.count - tally.share * (done + 1));
  }
  for (const auto& [endpoint, tally] : tallies) {
    worst = std::max(worst, tally.share * picks - tally.count);
  }
  return worst;
}

TEST(WeightedPicker, NoEndpointStraysOverFivePicksInAMillion) {
  std::string fleet;
  for (int i = 0; i < 1000; ++i) {
    fleet += "e" + std::to_string(i) + " weight=" + std::to_string(1 + i * 37 % 100) + ";";
  }
  for (const std::uint64_t seed : {1, 2}) EXPECT_LE(WorstLag(Rig({}, fleet, seed), 1'000'000), 5);
}

TEST(WeightedPicker, SkewedWeightsStayAsClose) {
  EXPECT_LE(WorstLag(Rig({}, "a weight=5; b weight=2"), 200'000), 5);
  EXPECT_LE(WorstLag(Rig({}, "a weight=1000; b*50"), 200'000), 5);
  EXPECT_LE(WorstLag(Rig({}, "a weight=4294967295; b"), 200'000), 5);
}

TEST(WeightedPicker, OneHeavyEndpointAmongManyDifferentLightOnesStaysAsClose) {
  for (const int heavy : {500, 2000}) {
    std::string fleet = "heavy weight=" + std::to_string(heavy);
    for (int i = 1; i <= 60; ++i)
      fleet += ";e" + std::to_string(i) + " weight=" + std::to_string(i);
    EXPECT_LE(WorstLag(Rig({}, fleet), 20'000), 5) << heavy;
  }
}

TEST(WeightedPicker, EqualAndWholeRatiosStayAsClose) {
  for (const char* fleet : {"e*2", "e*10", "e*1000", "a*7 weight=3; b*5 weight=11; c weight=50"}) {
    EXPECT_LE(WorstLag(Rig({}, fleet), 100'000), 5) << fleet;
  }
}

TEST(WeightedPicker, EveryPeriodicKindOfRequestDividesByTheShares) {
  for (const char* fleet : {"e*2", "e*10", "e*64", "canary; e*3 weight=3"}) {
    for (const int period : {2, 3, 10, 64}) {
      const Rig rig({}, fleet);
      Picker picker = rig.selector.NewPicker();
      std::map<const Endpoint*, double> heavy;
      constexpr int kPicks = 128'000;
      for (int i = 0; i < kPicks; ++i) {
        heavy[i % 7 == 0 ? picker.Acquire().endpoint() : picker.Pick()] += i % period == 0 ? 1 : 0;
      }
      const Plan plan = rig.selector.Explain();
      for (const PlanEntry& entry : plan.entries()) {
        EXPECT_NEAR(heavy[entry.endpoint] * period / kPicks / entry.share, 1, .2)
            << fleet << ", " << period;
      }
    }
  }
}

TEST(WeightedPicker, AStrictOneRepeatsItsLapForEver) {
  Picker picker =
      Rig({.picker = Weighted{.strict = true}}, "a weight=5; b weight=2").selector.NewPicker();
  const std::string lap = Sequence(picker, 7);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(Sequence(picker, 7), lap);
}

TEST(Picker, ADropShutsNoCallerOutAndLeavesARotationStrict) {
  ForEachPicker([](const AnyPicker& kind) {
    Picker picker = Rig({.stages = {Drop{.1}}, .picker = kind}, "e*3").selector.NewPicker();
    std::map<int, int> lost;
    std::vector<const Endpoint*> served;
    for (int i = 0; i < 3000; ++i) {
      const Endpoint* got =
          i % 20 < 10 ? picker.Pick({.key = i % 10}) : picker.Acquire({.key = i % 10}).endpoint();
      lost[i % 10] += got == nullptr ? 1 : 0;
      if (got != nullptr) served.push_back(got);
    }
    for (const auto& [caller, count] : lost) EXPECT_NEAR(count, 30, 20) << caller;
    if (std::holds_alternative<RoundRobin>(kind)) {
      EXPECT_TRUE(std::equal(served.begin() + 3, served.end(), served.begin()));
    }
  });
}

TEST(Picker, ADropShutsOutNoneOfAnyNumberOfCallersThatTakeTurns) {
  constexpr int kRounds = 40;
  for (const int callers : {1, 2, 32, 89, 144, 377}) {
    Picker picker = Rig({.stages = {Drop{.25}}}, "e*3").selector.NewPicker();
    std::vector<int> lost(callers);
    int total = 0;
    for (int i = 0; i < callers * kRounds; ++i) {
      if (picker.Pick() != nullptr) continue;
      ++lost[i % callers];
      ++total;
    }
    EXPECT_LE(std::ranges::max(lost), 25) << callers;
    EXPECT_NEAR(total, callers * kRounds * .25, 6) << callers;
  }
}

TEST(RoundRobinPicker, VisitsEachEndpointOnceACycleWhateverItsWeight) {
  Rig rig({.picker = RoundRobin{}}, "a weight=50; b*6; z weight=0");
  Picker picker = rig.selector.NewPicker();
  for (int cycle = 0; cycle < 1000; ++cycle) {
    const std::map<std::string, int> counts = CountPicks(picker, 7);
    ASSERT_EQ(counts.size(), 7U) << "cycle " << cycle;
    ASSERT_FALSE(counts.contains("z"));
  }
}

TEST(RoundRobinPicker, StillFollowsTheSharesOfPools) {
  Rig rig({.stages = {Split{{{Zone("east"), 3}, {}}}}, .picker = RoundRobin{}},
          "a zone=east; b weight=9; c");
  EXPECT_TRUE(rig.Has({{"a", .75}, {"b", .125}, {"c", .125}}));
  EXPECT_LE(WorstLag(rig, 10'000), 5);
}

TEST(RandomPicker, FollowsTheWeightsAndTheDrop) {
  Rig rig({.stages = {Drop{.2}}, .picker = Random{}}, "a weight=5; b weight=2; c; z weight=0");
  Picker picker = rig.selector.NewPicker();
  EXPECT_TRUE(PicksFollowPlan(picker, 100'000, 800));  // Five standard deviations.
}

TEST(RandomPicker, DoesNotResonateWithAPeriodicWorkload) {
  Rig rig({.picker = Random{}}, "a; b");
  Picker picker = rig.selector.NewPicker();
  int heavy_on_a = 0;
  for (int i = 0; i < 10'000; ++i) heavy_on_a += Sequence(picker, 2)[0] == 'a' ? 1 : 0;
  EXPECT_NEAR(heavy_on_a, 5000, 250);
}

TEST(Picker, TheSeedAndTheOrdinalDecideThePicks) {
  for (const AnyPicker& kind : {AnyPicker(Weighted{}), AnyPicker(Random{})}) {
    const auto picks = [&](std::uint64_t seed, int ordinal) {
      const Rig rig({.picker = kind}, "e*500", seed);
      Picker picker = rig.selector.NewPicker();
      for (int i = 0; i < ordinal; ++i) picker = rig.selector.NewPicker();
      return Sequence(picker, 8);
    };
    EXPECT_EQ(picks(1, 1), picks(1, 1));
    EXPECT_NE(picks(1, 0), picks(1, 1));
    EXPECT_NE(picks(1, 0), picks(2, 0));
    EXPECT_NE(picks(1, 1), picks(2, 0));
  }
}

TEST(Picker, WithoutASeedEachStartsSomewhereElse) {
  std::set<std::string> first;
  for (int i = 0; i < 20; ++i) {
    Selector selector = NewSelector({}, {});
    ASSERT_OK(selector.Update(Fleet("e*50")));
    Picker picker = selector.NewPicker();
    first.insert(Sequence(picker, 1));
  }
  EXPECT_GT(first.size(), 3U);
}

TEST(Picker, KeepsItsPlaceThroughReplansReleasesAndMoves) {
  for (const AnyPicker& kind : {AnyPicker(Weighted{}), AnyPicker(Random{})}) {
    const Rig calm({.picker = kind}, "a*5; b*2 weight=3");
    Rig busy({.picker = kind}, "a*5; b*2 weight=3");
    Picker expected = calm.selector.NewPicker();
    Picker picker = busy.selector.NewPicker();
    for (int i = 0; i < 30; ++i) {
      ASSERT_EQ(Sequence(picker, 2), Sequence(expected, 2)) << "round " << i;
      if (i % 2 == 0) busy.Update("a*5; b*2 weight=3 round=" + std::to_string(i));
      if (i % 3 == 0) picker.Release();
      Picker moved = std::move(picker);
      picker = std::move(moved);
    }
  }
}

TEST(Picker, CountMakesTheSamePicksAsPick) {
  for (const Policy& policy :
       {Policy{.stages = {Drop{.1}}}, Policy{}, Policy{.picker = Random{}}}) {
    for (const char* fleet : {"a; b", "a weight=3; b", "a weight=9973; b weight=5003"}) {
      Picker counting = Rig(policy, fleet).selector.NewPicker();
      Picker picking = Rig(policy, fleet).selector.NewPicker();
      const PickCounts counted = counting.Count(1001);
      std::map<std::string, int> picked = CountPicks(picking, 1001);
      EXPECT_EQ(counted.counts.at(0), picked["a"]);
      EXPECT_EQ(counted.counts.at(1), picked["b"]);
      EXPECT_EQ(counted.missed, picked["-"]);
      EXPECT_EQ(Sequence(counting, 300), Sequence(picking, 300));
    }
  }
}

// Pick() works a turn ahead, and no other call may see that or be hidden by it.
TEST(Picker, PicksLeasesAndCountsShareOneRotation) {
  const Policy policy{.stages = {Drop{.137}}};
  const char* fleet = "a weight=9973; b weight=5003; c*40";  // The light ones share cells.
  const Rig rig(policy, fleet);
  Picker expected = Rig(policy, fleet).selector.NewPicker();
  Picker picker = rig.selector.NewPicker();
  std::mt19937 random(1);
  for (int turn = 0; turn < 20'000; ++turn) {
    const Lease want = expected.Acquire();
    const auto call = random() % 8;
    if (call == 0) {
      ASSERT_EQ(picker.Count(1).missed, want ? 0U : 1U) << "turn " << turn;
      continue;
    }
    const Endpoint* got = call == 1 ? picker.Acquire().endpoint() : picker.Pick();
    ASSERT_EQ(got != nullptr ? got->identity : "-", want ? want.endpoint()->identity : "-")
        << "turn " << turn;
  }
}

TEST(Picker, ADroppedPickSaysSoAfterAnotherKindOfMiss) {
  Picker picker = Rig({.stages = {Drop{.5}}}, "a").selector.NewPicker();
  int dropped = 0;
  for (int i = 0; i < 100; ++i) {
    if (picker.Pick() == nullptr) {
      ++dropped;
      EXPECT_EQ(picker.miss(), Miss::kDropped);
    }
    ASSERT_EQ(picker.Pick({.avoid = {"a"}}), nullptr);
  }
  EXPECT_NEAR(dropped, 50, 3);
}

TEST(Picker, SaysWhyItFoundNothing) {
  const auto why = [](const Policy& policy, const char* fleet) {
    Picker picker = Rig(policy, fleet).selector.NewPicker();
    return picker.Pick() == nullptr ? MissName(picker.miss()) : "found one";
  };
  EXPECT_EQ(why({}, ""), "no-endpoints");
  EXPECT_EQ(why({.picker = Random{}}, ""), "no-endpoints");
  EXPECT_EQ(why({}, "a unhealthy"), "none-usable");
  EXPECT_EQ(why({}, "a weight=0"), "none-usable");
  EXPECT_EQ(why({.stages = {Match{Zone("west")}}}, "a"), "none-usable");
  EXPECT_EQ(why({.stages = {Drop{1}}}, "a"), "dropped");
}

// grpc/grpc-java#4462
TEST(WeightedPicker, TheRotationDoesNotRestartAtEachUpdate) {
  for (const bool changes : {false, true}) {
    Rig rig({.picker = RoundRobin{}}, "e*10");
    Picker picker = rig.selector.NewPicker();
    std::map<std::string, int> counts;
    for (int round = 0; round < 1000; ++round) {
      for (int i = 0; i < 3; ++i) ++counts[Sequence(picker, 1)];
      rig.Update(changes ? "e*10 round=" + std::to_string(round) : "e*10");
    }
    EXPECT_EQ(counts.size(), 10U);
    for (const auto& [identity, count] : counts) EXPECT_NEAR(count, 300, 1) << identity;
  }
}

// kubernetes/ingress-nginx#4023
TEST(WeightedPicker, ProxiesDoNotWalkTheListInStep) {
  std::map<std::string, int> counts;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Picker picker = Rig({.picker = RoundRobin{}}, "e*5", seed).selector.NewPicker();
    ++counts[Sequence(picker, 1)];
  }
  for (const auto& [identity, count] : counts) EXPECT_LE(count, 24) << identity;
}

// cloudflare/pingora#195
TEST(WeightedPicker, LargeWeightsDoNotCauseBursts) {
  Picker picker = Rig({}, "a weight=100; b weight=100").selector.NewPicker();
  const std::string picks = Sequence(picker, 400);
  EXPECT_EQ(picks.find("a a a"), std::string::npos);
  EXPECT_EQ(picks.find("b b b"), std::string::npos);
  EXPECT_EQ(std::ranges::count(picks, 'a'), 200);
}

// grpc/grpc-go#9357
TEST(WeightedPicker, TheSumOfWeightsDoesNotWrap) {
  Check({"in one pool", {}, "a weight=2147483648; b weight=2147483648", {{"a", .5}, {"b", .5}}});
  Check({"in a tier's health",
         {PriorityTiers{{.overprovisioning_factor = 1.4, .health_by_weight = true}}},
         "a weight=2147483648; x weight=2147483648 unhealthy; b priority=1",
         {{"a", .7}, {"b", .3}}});
}

}  // namespace
}  // namespace nearpick::test
