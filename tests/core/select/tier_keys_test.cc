// How hashed keys divide among tiers that spill.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "core/requests.h"

namespace nearpick::test {
namespace {

constexpr int kTierKeys = 2000;

// Priorities of ten endpoints, named p0, p1 and so on, of which so many are healthy.
std::string PrioritiesWith(const std::vector<int>& healthy) {
  std::string fleet;
  for (std::size_t tier = 0; tier < healthy.size(); ++tier) {
    const std::string number = std::to_string(tier);
    for (int i = 0; i < 10; ++i) {
      fleet.append("p").append(number).append("-").append(std::to_string(i));
      fleet.append(" priority=").append(number).append(i < healthy[tier] ? ";" : " unhealthy;");
    }
  }
  return fleet;
}

Policy SpillingTiers(TierOptions options = {}) {
  options.overprovisioning_factor = 1;
  return {.stages = {PriorityTiers{options}}, .picker = RingHash{.points = 4}};
}

// The priority of each key's endpoint.
std::vector<int> TiersOfKeys(const Policy& policy, const std::string& fleet) {
  const Rig rig(policy, fleet);
  Picker picker = rig.selector.NewPicker();
  std::vector<int> tiers(kTierKeys);
  for (int key = 0; key < kTierKeys; ++key) {
    tiers[key] = static_cast<int>(picker.Pick({.key = key})->priority);
  }
  return tiers;
}

// The part of the keys that move between two other tiers when one's health changes.
double NeedlessMoves(std::vector<int> healthy, int tier, int becomes,
                     const TierOptions& options = {}) {
  const std::vector<int> from = TiersOfKeys(SpillingTiers(options), PrioritiesWith(healthy));
  healthy[tier] = becomes;
  const std::vector<int> to = TiersOfKeys(SpillingTiers(options), PrioritiesWith(healthy));
  int moves = 0;
  for (int key = 0; key < kTierKeys; ++key) {
    moves += from[key] != to[key] && from[key] != tier && to[key] != tier ? 1 : 0;
  }
  return 1.0 * moves / kTierKeys;
}

TEST(TierKeys, OnlyKeysToOrFromTheTierThatChangedMove) {
  for (const int becomes : {0, 2, 7, 9, 10}) {
    EXPECT_EQ(NeedlessMoves({5, 3, 10}, 0, becomes), 0) << becomes;
    EXPECT_EQ(NeedlessMoves({3, 5, 10}, 1, becomes), 0) << becomes;
  }
  for (const int tier : {0, 1, 2}) {
    EXPECT_EQ(NeedlessMoves({3, 3, 2, 10}, tier, 1), 0) << tier;
    // The tiers cannot carry it all, and their shares are rounded to whole percents.
    EXPECT_LE(NeedlessMoves({3, 3, 3}, tier, 1), .01) << tier;
  }
  EXPECT_EQ(NeedlessMoves({3, 3, 10}, 2, 2), 0);
}

TEST(TierKeys, InOrderTheyFollowEnvoy) {
  EXPECT_NEAR(NeedlessMoves({5, 3, 10}, 0, 2, {.keys_in_order = true}), .3, .04);
  const Rig rig(SpillingTiers({.keys_in_order = true}), PrioritiesWith({5, 3, 10}));
  Picker picker = rig.selector.NewPicker();
  for (std::uint64_t hash = 1000; hash < 1200; ++hash) {
    EXPECT_EQ(picker.Pick({.key = RequestKey::Hashed(hash)})->priority,
              (hash % 100 >= 50 ? 1 : 0) + (hash % 100 >= 80 ? 1 : 0));
  }
}

TEST(TierKeys, AnOuterTiersShareMovesNoKeyAmongTheTiersInsideAnother) {
  Policy policy = SpillingTiers();
  policy.stages.emplace_back(PreferSameZone{{.overprovisioning_factor = 1}});
  const std::string backup =
      "near priority=1 zone=east; x priority=1 zone=east unhealthy; far*8 priority=1";
  const Rig before(policy, PrioritiesWith({7}) + backup);
  const Rig after(policy, PrioritiesWith({2}) + backup);
  Picker from = before.selector.NewPicker();
  Picker to = after.selector.NewPicker();
  int near = 0;
  for (int key = 0; key < kTierKeys; ++key) {
    const Endpoint* was = from.Pick({.key = key});
    near += was->name == "near" ? 1 : 0;
    ASSERT_TRUE(was->priority == 0 || was->identity == to.Pick({.key = key})->identity) << key;
  }
  EXPECT_NEAR(near, .15 * kTierKeys, 60);
}

TEST(TierKeys, EveryTierGetsItsShare) {
  std::mt19937 random(3);
  for (int round = 0; round < 24; ++round) {
    std::vector<int> healthy(2 + round % 5);
    for (int& each : healthy) each = 1 + static_cast<int>(random() % (round % 2 == 0 ? 3 : 7));
    Policy policy =
        SpillingTiers({.panic_threshold = round % 3 * .2, .keys_in_order = round % 8 == 7});
    const std::string fleet = PrioritiesWith(healthy) + "d*3 degraded";
    const std::vector<int> tiers = TiersOfKeys(policy, fleet);
    std::vector<double> shares(healthy.size());
    const Plan plan = PlanOf(fleet, policy);
    for (const PlanEntry& each : plan.entries()) shares[each.endpoint->priority] += each.share;
    for (std::size_t tier = 0; tier < shares.size(); ++tier) {
      ASSERT_NEAR(1.0 * std::ranges::count(tiers, static_cast<int>(tier)) / kTierKeys, shares[tier],
                  .035)
          << plan.ToString();
    }
  }
}

}  // namespace
}  // namespace nearpick::test
