// The hashing pickers, as a host sees them.

#include <algorithm>
#include <cmath>

#include "core/requests.h"
#include "nearpick/fleet.h"

namespace nearpick::test {
namespace {

std::vector<AnyPicker> Hashing() {
  return {Maglev{}, RingHash{}, RingHash{.sizing = RingHash::kEnvoy}};
}

// Where the keys user-0, user-1 and so on go.
std::vector<std::string> Homes(const Rig& rig, int keys = 3000) {
  Picker picker = rig.selector.NewPicker();
  std::vector<std::string> homes;
  homes.reserve(static_cast<std::size_t>(keys));
  for (int i = 0; i < keys; ++i) {
    homes.push_back(Who(picker.Pick({.key = "user-" + std::to_string(i)})));
  }
  return homes;
}

struct Moves {
  int with_x = 0;  // Keys that went to or from the endpoint "x".
  int others = 0;
};

Moves MovesBetween(const AnyPicker& kind, const char* before, const char* after) {
  Rig rig({.picker = kind}, before);
  const std::vector<std::string> from = Homes(rig);
  rig.Update(after);
  const std::vector<std::string> to = Homes(rig);
  Moves moves;
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (from[i] != to[i]) ++(from[i] == "x" || to[i] == "x" ? moves.with_x : moves.others);
  }
  return moves;
}

// These values were worked out from the definitions by another program. Users' caches depend on
// them: if this fails, the change is wrong.
TEST(Hashing, PlacementsAreTheSameInEveryRelease) {
  const auto homes = [](const Policy& policy, const char* fleet) {
    std::string text;
    for (const std::string& home : Homes(Rig(policy, fleet), 24)) text += home;
    return text;
  };
  EXPECT_EQ(RequestKey("user-0").hash(), 8942776895475828064U);
  const char* fleet = "a; b weight=2; c; d weight=3";
  EXPECT_EQ(homes({.picker = RingHash{}}, fleet), "abadddbbbbbcddbbddbacdcc");
  EXPECT_EQ(homes({.picker = Maglev{}}, fleet), "bbbcbdddbdbaddbadbcddbad");
  const Split split{{{Zone("east"), 1, "east"}, {{}, 3, "rest"}}};
  EXPECT_EQ(homes({.stages = {split}, .picker = Maglev{}}, "a zone=east; b"),
            "bbbbbaabbbbbabbbbabbbbab");
  const PriorityTiers tiers{{.overprovisioning_factor = 1}};
  EXPECT_EQ(homes({.stages = {tiers}, .picker = Maglev{}}, "a; x*3 unhealthy; b priority=1"),
            "bbbbbbbbbbbabbbbbabbbbab");
}

TEST(Hashing, ANumberIsTheSameKeyAsItsText) {
  EXPECT_EQ(RequestKey(-42).hash(), RequestKey("-42").hash());
  EXPECT_EQ(RequestKey(~std::uint64_t{0}).hash(), RequestKey("18446744073709551615").hash());
}

TEST(Hashing, ListOrderSeedHistoryAndSlowStartMoveNoKey) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const char* fleet = "a*3; b weight=3 created=1; c*2 weight=2";
        Rig other({.slow_start = {.window = absl::Seconds(60)}, .picker = kind}, "c*2; z", 99);
        std::vector<Endpoint> reversed = Fleet(fleet);
        std::ranges::reverse(reversed);
        ASSERT_OK(other.selector.Update(reversed));
        EXPECT_TRUE(Homes(Rig({.picker = kind}, fleet)) == Homes(other));
        EXPECT_TRUE(Mentions(other.selector.Explain().warnings().at(0), "slowStart has no effect"));
      },
      Hashing());
}

TEST(Hashing, AcquireAndRetriesAgreeAmongClients) {
  const Split split{{{Is("v", "1"), 1}, {Is("v", "2"), 1}, {Is("v", "3"), 1}}};
  ForEachPicker(
      [&](const AnyPicker& kind) {
        const Policy policy{.stages = {split}, .picker = kind};
        const char* fleet = "a*2 v=1; b*2 v=2; c*2 v=3; d*2 v=1 priority=1";
        const Rig one(policy, fleet, 1);
        const Rig two(policy, fleet, 2);
        Picker picks = one.selector.NewPicker();
        Picker acquires = two.selector.NewPicker();
        for (int key = 0; key < 50; ++key) {
          for (std::vector<std::string> tried; tried.size() < 8;) {
            const std::string next = Who(picks.Pick({.key = key, .avoid = tried}));
            ASSERT_EQ(Who(acquires.Acquire({.key = key, .avoid = tried}).endpoint()), next);
            tried.push_back(next);
          }
        }
      },
      Hashing());
}

TEST(Hashing, AHashKeyKeepsAnEndpointsKeysWhenItsAddressChanges) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind}, "a*3; x");
        const std::vector<std::string> before = Homes(rig);
        std::vector<Endpoint> fleet = Fleet("a*3; x address=moved:80");
        fleet.back().hash_key = "x:80";
        ASSERT_OK(rig.selector.Update(fleet));
        EXPECT_TRUE(Homes(rig) == before);
      },
      Hashing());
}

TEST(RingHash, KeysDoNotMoveBetweenUntouchedHosts) {
  const char* before = "a; b weight=2; x";
  for (const char* after : {"a; b weight=2", "a; b weight=2; x unhealthy",
                            "a; b weight=2; x weight=7", "a; b weight=2; x address=moved:80"}) {
    const Moves moves = MovesBetween(RingHash{}, before, after);
    EXPECT_GT(moves.with_x, 500) << after;
    EXPECT_EQ(moves.others, 0) << after;
  }
  EXPECT_EQ(MovesBetween(RingHash{}, "a; b; x", "a; b").others, 0);
  EXPECT_GT(MovesBetween(RingHash{.sizing = RingHash::kEnvoy}, "a; b; x", "a; b").others, 100);
}

TEST(Maglev, MovesFewKeysBetweenUntouchedHosts) {
  const Moves moves = MovesBetween(Maglev{}, "a*9; x", "a*9");
  EXPECT_NEAR(moves.with_x, 300, 60);
  EXPECT_LT(moves.others, 30);
}

TEST(Hashing, ThePlansSharesAreThoseOfTheRealTable) {
  // Tables this small are far from the weights. An even sweep of the hashes measures them.
  constexpr std::uint64_t kSweep = std::uint64_t{13} * 512;
  ForEachPicker(
      [](const AnyPicker& kind) {
        const Rig rig({.picker = kind}, "a; b weight=2; c weight=4");
        Picker picker = rig.selector.NewPicker();
        const std::uint64_t step = std::holds_alternative<Maglev>(kind) ? 1 : ~0ULL / kSweep;
        Tally tally;
        for (std::uint64_t i = 0; i < kSweep; ++i) {
          ++tally[Who(picker.Pick({.key = RequestKey::Hashed(i * step)}))];
        }
        const auto part = [&](const char* name) { return Share{name, 1.0 * tally[name] / kSweep}; };
        EXPECT_TRUE(rig.Has({part("a"), part("b"), part("c")}, 1e-3));
        EXPECT_FALSE(rig.Has({{"a", 1. / 7}, {"b", 2. / 7}, {"c", 4. / 7}}, 1e-2));
        // No key acts as a random one.
        EXPECT_TRUE(PicksFollowPlan(picker, 40'000, 400));
        EXPECT_NEAR(OneByOne(picker, kSweep)["a"], tally["a"], 150);
      },
      {Maglev{.table_size = 13}, RingHash{.points = 3},
       RingHash{.sizing = RingHash::kEnvoy, .min_size = 7}});
}

TEST(Hashing, ATableWithNoRoomForAnEndpointWarns) {
  const Policy policy{.picker = Maglev{.table_size = 3}};
  EXPECT_TRUE(Mentions(PlanOf("a*4", policy).warnings().at(0), "no place in the hash table"));
  const std::vector<Demand> demand = {{Here(), 1}};
  const FleetPlan fleet = PlanFleet({Fleet("a*4"), policy, demand}).value();
  EXPECT_TRUE(Mentions(fleet.warnings.at(0), "no place in the hash table"));
  EXPECT_NEAR(fleet.worst_load, 4. / 3, 1e-9);
}

// Whether some endpoint's share is over 10% from what its weight asks for.
bool HasAStrayShare(const Plan& plan) {
  double total = 0;
  for (const PlanEntry& each : plan.entries()) total += each.endpoint->weight;
  return std::ranges::any_of(plan.entries(), [&](const PlanEntry& each) {
    return std::abs(each.share * total / each.endpoint->weight - 1) > .1;
  });
}

// The picker as the warning says to set it.
AnyPicker AsAdvised(AnyPicker picker, const std::string& warning) {
  const auto set = [&](const std::string& words, std::uint32_t& option) {
    const std::size_t at = warning.find(words);
    if (at != std::string::npos) option = std::stoul(warning.substr(at + words.size()));
  };
  if (Mentions(warning, "use maglev")) picker = Maglev();
  if (auto* maglev = std::get_if<Maglev>(&picker)) {
    set("tableSize to ", maglev->table_size);
    set("tableSize of ", maglev->table_size);
  } else {
    auto& ring = std::get<RingHash>(picker);
    set("points to ", ring.points);
    set("minSize, to ", ring.min_size);
    set("maxSize to ", ring.max_size);
  }
  return picker;
}

TEST(Hashing, ATableWarnsJustIfAShareStraysAndTheCureWorks) {
  int warned = 0;
  for (const AnyPicker& kind :
       std::vector<AnyPicker>{Maglev{.table_size = 53}, Maglev{.table_size = 401}, RingHash{},
                              RingHash{.max_size = 64}, RingHash{.sizing = RingHash::kEnvoy}}) {
    for (const char* fleet : {"a*2", "a*25", "a*6; b weight=9"}) {
      const Plan plan = PlanOf(fleet, {.picker = kind});
      ASSERT_EQ(plan.warnings().size(), HasAStrayShare(plan) ? 1 : 0) << plan.ToString();
      if (plan.warnings().empty()) continue;
      ++warned;
      EXPECT_TRUE(Mentions(plan.warnings()[0], "within 10%"));
      const Plan cured = PlanOf(fleet, {.picker = AsAdvised(kind, plan.warnings()[0])});
      EXPECT_TRUE(!HasAStrayShare(cured) && cured.warnings().empty()) << plan.warnings()[0];
    }
  }
  EXPECT_GE(warned, 6);
}

TEST(Hashing, TheWarningNamesWhatCanBeDone) {
  const auto row = [](const AnyPicker& kind, const char* fleet, const char* part) {
    const Plan plan = PlanOf(fleet, {.stages = {Split{{{Zone("east")}, {}}}}, .picker = kind});
    ASSERT_EQ(plan.warnings().size(), 1) << part;
    EXPECT_TRUE(Mentions(plan.warnings()[0], part));
  };
  row(RingHash{}, "a*20 zone=east; b*100", "set ringHash's points to 2500");
  row(RingHash{.points = 1}, "a*3000; z zone=east", "use maglev with a tableSize of 524309");
  row(Maglev{.table_size = 7}, "a weight=4000000000; b; z zone=east", "weights more alike");
  row(RingHash{}, "a address=x:1; b address=x:1; z zone=east", "a hashKey of its own");
  RingHash skippers = {.sizing = RingHash::kSkipper, .points = 100};
  row(skippers, "a*40; z zone=east", "consistentHashBalanceFactor");
  skippers.max_overload = .25;
  EXPECT_TRUE(PlanOf("a*40", {.picker = skippers}).warnings().empty());
}

TEST(Hashing, AKeyChoosesThePoolTooAndFewMoveWhenSharesDo) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const auto homes = [&](double canary, std::uint64_t seed) {
          const Split split{{{Is("v", "2"), canary}, {{}, 100 - canary}}};
          return Homes(Rig({.stages = {split}, .picker = kind}, "x v=2; a*3", seed));
        };
        const std::vector<std::string> before = homes(10, 1);
        const std::vector<std::string> after = homes(20, 2);
        EXPECT_NEAR(static_cast<double>(std::ranges::count(before, "x")), 300, 60);
        EXPECT_NEAR(static_cast<double>(std::ranges::count(after, "x")), 600, 80);
        for (std::size_t i = 0; i < before.size(); ++i) {
          ASSERT_TRUE(after[i] == before[i] || after[i] == "x") << i;
        }
        // The choice of pool must not use up the bits that choose inside it.
        EXPECT_NEAR(static_cast<double>(std::ranges::count(after, "a0")), 800, 160);
      },
      Hashing());
}

TEST(Hashing, WhenOneBranchChangesOnlyKeysToOrFromItMove) {
  const auto homes = [](int changed, double weight, const std::string& health) {
    Split split;
    std::string fleet;
    for (int i = 0; i < 6; ++i) {
      const std::string zone = "z" + std::to_string(i);
      split.branches.push_back({Zone(zone.c_str()), i == changed ? weight : 1});
      fleet.append(zone).append("-*2 zone=").append(zone).append(i == changed ? health : "") += ";";
    }
    return Homes(Rig({.stages = {split}, .picker = RingHash{}}, fleet), 1200);
  };
  const std::vector<std::string> before = homes(0, 1, "");
  for (const int changed : {0, 3, 5}) {
    for (const auto& after : {homes(changed, 1, " unhealthy"), homes(changed, 2.5, "")}) {
      int moved = 0;
      for (std::size_t i = 0; i < before.size(); ++i) {
        if (before[i] == after[i]) continue;
        ++moved;
        ASSERT_TRUE(before[i][1] - '0' == changed || after[i][1] - '0' == changed) << i;
      }
      EXPECT_NEAR(moved, 200, 50);
    }
  }
}

std::vector<AnyPicker> Bounded() {
  return {Maglev{.table_size = 1009, .max_overload = .25}, RingHash{.max_overload = .25}};
}

TEST(BoundedLoad, AHotKeyNeverPutsAnEndpointOverItsBound) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const Rig rig({.picker = kind}, "a*6; b weight=4");
        Picker picker = rig.selector.NewPicker();
        const std::string home = Who(picker.Pick({.key = "hot"}));
        std::vector<Lease> leases;
        Tally tally;
        for (int total = 1; total <= 400; ++total) {
          const Endpoint* got = leases.emplace_back(picker.Acquire({.key = "hot"})).endpoint();
          ASSERT_LE(++tally[Who(got)], std::ceil(1.25 * total * got->weight / 10));
        }
        EXPECT_EQ(tally[home], home == "b" ? 200 : 50);
        EXPECT_EQ(Who(picker.Pick({.key = "hot"})), home);
        for (std::size_t i = 0; i < leases.size(); i += 2) leases[i].Finish();
        leases.clear();
        EXPECT_EQ(OneByOne(picker, 20, {.key = "hot"}), (Tally{{home, 20}}));
        EXPECT_EQ(TallyOf(Hold(picker, 8, {.key = "hot"}))[home], home == "b" ? 4 : 1);
      },
      Bounded());
}

TEST(BoundedLoad, AHotKeyThatOverloadsItsWholePoolIsSpreadOverIt) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const Rig rig({.stages = {Split{{{Zone("east"), 1}, {{}, 1}}}}, .picker = kind},
                      "a*4 zone=east; b*4");
        Picker picker = rig.selector.NewPicker();
        const Tally tally = TallyOf(Hold(picker, 400, {.key = "hot"}));
        EXPECT_EQ(tally.size(), 4);
        for (const auto& [identity, count] : tally) EXPECT_NEAR(count, 100, 1) << identity;
      },
      Bounded());
}

TEST(BoundedLoad, RequestsThatWereAcquiredWithNoBoundCountInTheTotal) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind}, "a*20");
        Picker plain = rig.selector.NewView({.picker = RoundRobin{}}).value().NewPicker();
        Picker picker = rig.selector.NewPicker();
        std::vector<Lease> others = Hold(plain, 400);
        for (int key = 0; key < 50; ++key) {
          const std::string home = Who(picker.Pick({.key = key}));
          ASSERT_EQ(Who(picker.Acquire({.key = key}).endpoint()), home) << key;
        }
        const std::string home = Who(picker.Pick({.key = "hot"}));
        // It has 20 already, and may have 1.25 * 480 / 20.
        EXPECT_NEAR(TallyOf(Hold(picker, 80, {.key = "hot"}))[home], 10, 1);
        others.clear();
        Hold(picker, 30, {.key = "hot"});  // By when their end has been noticed.
        EXPECT_EQ(TallyOf(Hold(picker, 80, {.key = "hot"}))[home], 5);
      },
      Bounded());
}

TEST(BoundedLoad, RequestsToOtherEndpointsDoNotLoosenAViewsBound) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        for (const int size : {4, 40}) {
          const Policy policy = {.stages = {Subsets{}}, .picker = kind};
          Rig rig(policy, "a*" + std::to_string(size) + " v=1; b*20 v=2");
          const auto picker_of = [&](const char* version) {
            return rig.selector.NewView(policy, {.subset = {{"v", version}}}).value().NewPicker();
          };
          Picker quiet = picker_of("1");
          Picker busy = picker_of("2");
          const std::vector<Lease> others = Hold(busy, 4000);
          const std::string home = Who(quiet.Pick({.key = "hot"}));
          const std::vector<Lease> hot = Hold(quiet, 200, {.key = "hot"});
          Tally tally = TallyOf(hot);
          for (const auto& [identity, count] : tally) EXPECT_LE(count, std::ceil(250.0 / size));
          EXPECT_EQ(tally[home], std::ceil(250.0 / size));
        }
      },
      Bounded());
}

TEST(BoundedLoad, RequestsOnRemovedEndpointsDoNotLoosenTheBound) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind}, "old*4");
        Picker picker = rig.selector.NewPicker();
        std::vector<Lease> lingering = Hold(picker, 4000);
        rig.Update("new*4");
        const std::string home = Who(picker.Pick({.key = "hot"}));
        EXPECT_EQ(TallyOf(Hold(picker, 200, {.key = "hot"}))[home], 63);
        lingering.clear();
        EXPECT_EQ(TallyOf(Hold(picker, 200, {.key = "hot"}))[home], 63);
      },
      Bounded());
}

TEST(BoundedLoad, ABurstThatHasEndedDoesNotLoosenTheBound) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind}, "a*160; down unhealthy");
        Picker picker = rig.selector.NewPicker();
        const std::string home = Who(picker.Pick({.key = "hot"}));
        // Bursts of several sizes end at different points between two counts.
        for (int burst = 2000; burst < 2004; ++burst) {
          Hold(picker, burst).clear();
          EXPECT_EQ(TallyOf(Hold(picker, 20, {.key = "hot"}))[home], 1);
        }
      },
      Bounded());
}

TEST(BoundedLoad, DroppedRequestsDoNotTightenTheBound) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.stages = {Drop{.5}}, .picker = kind}, "a*4");
        Picker picker = rig.selector.NewPicker();
        std::vector<Lease> hot = Hold(picker, 600, {.key = "hot"});
        std::erase_if(hot, [](const Lease& lease) { return !lease; });
        double most = 0;
        for (const auto& [identity, count] : TallyOf(hot)) most = std::max<double>(most, count);
        EXPECT_GT(hot.size(), 200U);
        EXPECT_EQ(most, std::ceil(1.25 * static_cast<double>(hot.size()) / 4));
      },
      Bounded());
}

TEST(Hashing, WeightsWhoseSumWrapsStillDivideEvenly) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const Plan plan = PlanOf("a*2 weight=2147483648", {.picker = kind});
        EXPECT_TRUE(HasShares(plan, {{"a", 1}}, .05));
        const Plan uneven = PlanOf("a*200; x weight=4294967295", {.picker = kind});
        EXPECT_GT(uneven.Find("x")->share, .99);
      },
      {Maglev{}, RingHash{.max_size = 4096},
       RingHash{.sizing = RingHash::kEnvoy, .max_size = 4096}});
}

TEST(EveryPicker, ZeroWeightsDoNotFreezeMembership) {
  ForEachPicker([](const AnyPicker& kind) {
    Rig rig({.picker = kind}, "a*2; c weight=0");
    Picker picker = rig.selector.NewPicker();
    EXPECT_TRUE(rig.Has({{"a", 1}}, .05));
    EXPECT_EQ(OneByOne(picker, 100).size(), 2);
    rig.Update("a*2 weight=0; c weight=0");
    EXPECT_EQ(picker.Pick({.key = 1}), nullptr);
    EXPECT_FALSE(picker.Acquire());
    EXPECT_EQ(MissName(picker.miss()), "none-usable");
    rig.Update("a*2; c");
    EXPECT_TRUE(rig.Has({{"a", 2. / 3}, {"c", 1. / 3}}, .05));
    EXPECT_EQ(OneByOne(picker, 100).size(), 3);
  });
}

TEST(EveryPicker, ALocalitysWeightMeansTheSame) {
  ForEachPicker([](const AnyPicker& kind) {
    const Rig rig({.stages = {Split{{{Zone("east"), 1}, {Zone("west"), 1}}}}, .picker = kind},
                  "a*100 zone=east; b*50 zone=west");
    const auto* ring = std::get_if<RingHash>(&kind);
    const bool is_coarse = ring != nullptr && ring->sizing == RingHash::kEnvoy;
    const bool hashes = ring != nullptr || std::holds_alternative<Maglev>(kind);
    EXPECT_TRUE(rig.Has({{"a", .5}, {"b", .5}}, is_coarse ? .007 : hashes ? .002 : 1e-9));
    Picker picker = rig.selector.NewPicker();
    int east = 0;
    for (int key = 0; key < 2000; ++key) {
      east += picker.Acquire({.key = key}).endpoint()->zone == "east" ? 1 : 0;
    }
    EXPECT_NEAR(east, 1000, 90);
  });
}

TEST(EveryPicker, BadOptionsAreRefusedByName) {
  const std::vector<std::pair<AnyPicker, const char*>> cases = {
      {LeastRequest{.choices = 1}, "picker.leastRequest.choices: is 1"},
      {LeastRequest{.choices = 65}, "picker.leastRequest.choices: is 65"},
      {PeakEwma{absl::ZeroDuration()}, "picker.peakEwma.decay"},
      {Maglev{.table_size = 49}, "picker.maglev.tableSize: is 49; give a prime"},
      {Maglev{.table_size = 1}, "picker.maglev.tableSize: is 1"},
      {Maglev{.max_overload = NAN}, "picker.maglev.maxOverload"},
      {RingHash{.points = 0}, "picker.ringHash.points: is 0"},
      {RingHash{.max_overload = -1}, "picker.ringHash.maxOverload"},
      {RingHash{.sizing = RingHash::kEnvoy, .max_size = 10}, "picker.ringHash.minSize: is 1024"},
  };
  for (const auto& [kind, part] : cases) EXPECT_TRUE(IsRefusal(Validate({.picker = kind}), part));
}

}  // namespace
}  // namespace nearpick::test
