// The rules of feedback in `nearest`, on reports that the tests fix. tests/feedback closes the
// loop.

#include <map>
#include <string>

#include "core/support.h"

namespace nearpick::test {
namespace {

constexpr const char* kThreeZones = "a*3 zone=east; b*3 zone=west; c*3 zone=north";
using Utilizations = std::map<std::string, double>;  // By identity, or else by name.

Policy WithFeedback(double spill_above = 0) {
  return {.stages = {Nearest{.order = {"zone", "*"}, .spill_above = spill_above}}};
}

void Hear(Rig& rig, const Utilizations& loads, int seconds) {
  for (int second = 0; second < seconds; ++second) {
    for (const EndpointCounters& each : rig.selector.Counters()) {
      const auto load = loads.find(loads.contains(each.identity) ? each.identity : each.name);
      if (load != loads.end()) rig.selector.ReportLoad(each.identity, {load->second});
    }
    rig.Advance(1);
  }
}

double ShareNamed(const View& view, const std::string& name) {
  const Plan plan = view.Explain();
  double share = 0;
  for (const PlanEntry& entry : plan.entries())
    share += entry.endpoint->name == name ? entry.share : 0;
  return share;
}

double KeptAfter(const Utilizations& loads, int seconds, const Policy& policy = WithFeedback()) {
  Rig rig(policy, kThreeZones);
  Hear(rig, loads, seconds);
  return ShareNamed(rig.selector, "a");
}

TEST(Feedback, UnderTheCapOnlyProbesLeaveTheZone) {
  Rig rig(WithFeedback(), kThreeZones);
  EXPECT_EQ(rig.selector.Explain().warnings().size(), 1);
  Hear(rig, {{"a", 0.46}, {"b", 0.3}, {"c", 0.4}}, 30);
  EXPECT_TRUE(rig.Has({{"a", 0.985}, {"b", 0.0075}, {"c", 0.0075}}));
  const Plan plan = rig.selector.Explain();
  EXPECT_EQ(
      plan.tree().why,
      "by load reports: overload is a utilization over 0.464, as the mean is 0.387; same zone "
      "is at 0.46, and nothing spills past it; 1.5% probes other places for their reports");
  EXPECT_EQ(plan.Find("b0")->pool, "anywhere, zone west, as a probe");
  EXPECT_TRUE(plan.warnings().empty());
}

TEST(Feedback, ASlightExcessSpillsSlightlyAndToTheIdlerZone) {
  Rig rig(WithFeedback(), kThreeZones);
  Hear(rig, {{"a", 0.48}, {"b", 0.3}, {"c", 0.4}}, 10);
  EXPECT_NEAR(ShareNamed(rig.selector, "a"), 0.92, 0.03);
  EXPECT_GT(ShareNamed(rig.selector, "b"), 1.3 * ShareNamed(rig.selector, "c"));
  EXPECT_TRUE(Mentions(rig.selector.Explain().tree().why,
                       "same zone is at 0.48, and " +
                           std::to_string(100 - 100 * ShareNamed(rig.selector, "a")).substr(0, 1)));
}

TEST(Feedback, ALightlyLoadedServiceStaysWhollyAtHome) {
  Rig rig(WithFeedback(0.5), "a zone=east; b*4 zone=west");
  EXPECT_NEAR(ShareNamed(rig.selector, "a"), 0.48, 1e-9);
  Hear(rig, {{"a", 0.12}}, 15);
  EXPECT_TRUE(rig.Has({{"a", 1}}));
  EXPECT_TRUE(Mentions(rig.selector.Explain().tree().why, "over 0.5, by spillAbove"));
  Hear(rig, {{"a", 0.8}, {"b", 0.03}}, 5);
  EXPECT_LT(ShareNamed(rig.selector, "a"), 0.8);
}

TEST(Feedback, CanBeTurnedOff) {
  const Policy off = {.stages = {Nearest{.feedback = false}}};
  EXPECT_NEAR(KeptAfter({{"a", 0.9}, {"b", 0.1}, {"c", 0.1}}, 10, off), 1, 1e-9);
}

TEST(Feedback, OneZonesReportsAloneChangeNothingButTheProbes) {
  EXPECT_NEAR(KeptAfter({{"a", 0.9}}, 90), 0.985, 1e-9);
  EXPECT_NEAR(KeptAfter({{"b0", 0.9}}, 90), 0.985, 1e-9);
}

TEST(Feedback, ASilentZoneGetsItsFairShare) {
  EXPECT_NEAR(KeptAfter({{"b", 0.4}, {"c", 0.4}}, 90), 1. / 3, 1e-9);
  Rig rig(WithFeedback(), kThreeZones);
  Hear(rig, {{"a", 0.4}, {"b", 0.4}}, 90);
  EXPECT_NEAR(ShareNamed(rig.selector, "c"), 1. / 3, 0.01);
  EXPECT_TRUE(Mentions(rig.selector.Explain().tree().why, "a fair share goes to 1 place with no"));
}

TEST(Feedback, NeighboursOutvoteAWildReport) {
  for (const double wild : {0.0, 1000.0, 1e308}) {
    EXPECT_NEAR(KeptAfter({{"a0", wild}, {"a", 0.4}, {"b", 0.4}, {"c", 0.4}}, 30), 0.985, 1e-9);
  }
}

TEST(Feedback, NoReportEmptiesAZoneOrDrawsEverything) {
  EXPECT_NEAR(KeptAfter({{"a", 5}, {"b", 0.4}, {"c", 0.4}}, 60), 0.5 / 3, 0.01);
  EXPECT_NEAR(KeptAfter({{"a", 1e308}, {"b", 0.4}, {"c", 0.4}}, 60), 1. / 3, 0.01);
  EXPECT_NEAR(KeptAfter({{"a", 0}, {"b", 0.4}, {"c", 0.4}}, 60), 1. / 3, 0.01);
  EXPECT_NEAR(KeptAfter({{"a", 0}, {"b", 0}, {"c", 0}}, 10), 0.985, 1e-9);
  Rig rig(WithFeedback(), "a zone=east; b zone=west; c*18 zone=north");
  Hear(rig, {{"a", 0.9}, {"b", 0.001}, {"c", 0.4}}, 60);
  EXPECT_LT(ShareNamed(rig.selector, "b"), 4. / 20);
}

TEST(Feedback, OneReportIsActedOnOnceAndThenFadesAway) {
  Rig rig(WithFeedback(), kThreeZones);
  Hear(rig, {{"a", 0.6}, {"b", 0.3}, {"c", 0.3}}, 1);
  const double kept = ShareNamed(rig.selector, "a");
  EXPECT_LT(kept, 0.9);
  for (int second = 0; second < 15; ++second) rig.Advance(1);
  EXPECT_NEAR(ShareNamed(rig.selector, "a"), kept, 1e-9);
  rig.Advance(10);
  EXPECT_NEAR(ShareNamed(rig.selector, "a"), (kept + 1) / 2, 1e-9);
  EXPECT_TRUE(Mentions(rig.selector.Explain().tree().why, "the demand counts for 50%"));
  rig.Advance(10);
  EXPECT_TRUE(rig.Has({{"a", 1}}));
}

TEST(Feedback, AProbeEveryThirtySecondsIsEnough) {
  Rig rig(WithFeedback(), kThreeZones);
  double kept = 1;
  for (int round = 0; round < 4; ++round) {
    Hear(rig, {{"a", 0.55}, {"b", 0.35}, {"c", 0.35}}, 1);
    for (int second = 0; second < 29; ++second) rig.Advance(1);
    EXPECT_LT(ShareNamed(rig.selector, "a"), kept) << round;
    kept = ShareNamed(rig.selector, "a");
  }
  EXPECT_LT(kept, 0.75);
}

TEST(Feedback, LosingEndpointsSpillsBeforeAnyReportSaysSo) {
  Rig rig(WithFeedback(), kThreeZones);
  Hear(rig, {{"a", 0.46}, {"b", 0.3}, {"c", 0.4}}, 5);
  ASSERT_OK(rig.selector.Apply({.remove = {"a0"}, .health = {{"a1", Health::kUnhealthy}}}));
  EXPECT_LT(ShareNamed(rig.selector, "a"), 0.5);
  EXPECT_EQ(rig.selector.Explain().Find("a1")->reason, "unhealthy");
  EXPECT_EQ(rig.selector.Explain().Find("a2")->load, LoadReport{0.46});
}

TEST(Feedback, AWarmingEndpointsLowLoadIsNoRoom) {
  Policy policy = WithFeedback();
  policy.slow_start.window = absl::Seconds(1000);
  Rig rig(policy, "a zone=east ready=200; b*9 zone=west");
  const double kept = ShareNamed(rig.selector, "a");
  Hear(rig, {{"a", 0.12}, {"b", 0.4}}, 10);
  EXPECT_LT(ShareNamed(rig.selector, "a"), kept);
}

TEST(Feedback, ARampsSpillLiftsNoPlacePastTheCap) {
  Policy policy = WithFeedback();
  policy.slow_start.window = absl::Seconds(1000);
  Rig rig(policy, "a*9 zone=east; b zone=west; c*10 zone=north");
  Hear(rig, {{"a", 0.4}, {"b", 0.1}, {"c", 0.4}}, 30);
  ASSERT_LT(ShareNamed(rig.selector, "b"), 0.05);
  ASSERT_OK(rig.selector.Update(Fleet("a*9 zone=east ready=0; b zone=west; c*10 zone=north")));
  Hear(rig, {{"a", 0.1}, {"b", 0.1}, {"c", 0.4}}, 10);
  EXPECT_NEAR(ShareNamed(rig.selector, "b"), 2.0 / 20, 1e-3);
  EXPECT_LT(ShareNamed(rig.selector, "a"), 0.15);
}

TEST(Feedback, ASlightRampDoesNotKeepTrafficFromComingHome) {
  Policy policy = WithFeedback();
  policy.slow_start.window = absl::Seconds(1000);
  Rig rig(policy, "a*2 zone=east; b*17 zone=west; new zone=west ready=0");
  Hear(rig, {{"a", 0.9}, {"b", 0.3}}, 30);
  ASSERT_LT(ShareNamed(rig.selector, "a"), 0.1);
  Hear(rig, {{"a", 0.1}, {"b", 0.3}}, 60);
  EXPECT_NEAR(ShareNamed(rig.selector, "a"), 0.985, 1e-9);
}

// The client spills most of its traffic, and then most of the other zone restarts.
void SpillAndThenRamp(Rig& rig) {
  rig.Update("a*4 zone=east; b*4 zone=west; c*12 zone=west");
  Hear(rig, {{"a", 0.9}, {"b", 0.3}, {"c", 0.3}}, 30);
  ASSERT_LT(ShareNamed(rig.selector, "a"), 0.2);
  rig.Update("a*4 zone=east; b*4 zone=west; c*12 zone=west ready=0");
}

TEST(Feedback, TrafficComesHomeAfterASurgeThoughALargeRampGoesOn) {
  Policy policy = WithFeedback();
  policy.slow_start.window = absl::Seconds(10'000);
  Rig rig(policy);
  SpillAndThenRamp(rig);
  Hear(rig, {{"a", 0.05}, {"b", 0.6}, {"c", 0.1}}, 60);
  EXPECT_NEAR(ShareNamed(rig.selector, "a"), 0.985, 1e-9);
}

TEST(Feedback, HomeIsNotFloodedWhenTheCapStopsHoldingItBack) {
  Policy policy = WithFeedback();
  policy.slow_start.window = absl::Seconds(10'000);
  Rig rig(policy);
  SpillAndThenRamp(rig);
  Hear(rig, {{"a", 0.4}, {"b", 0.6}, {"c", 0.1}}, 60);
  ASSERT_NEAR(ShareNamed(rig.selector, "a"), 0.4, 1e-9);  // Twice its even share.
  rig.Update("a*4 zone=east; b*4 zone=west; c*12 zone=west ready=20000");
  EXPECT_LT(ShareNamed(rig.selector, "a"), 0.4);
}

TEST(Feedback, ReportsThatStopDuringARampGiveWayToTheDemand) {
  Policy policy = WithFeedback();
  policy.slow_start.window = absl::Seconds(10'000);
  Rig rig(policy);
  SpillAndThenRamp(rig);
  Hear(rig, {{"a", 0.9}, {"b", 0.3}, {"c", 0.05}}, 10);
  for (int second = 0; second < 40; ++second) rig.Advance(1);
  Rig deaf(policy, "a*4 zone=east; b*4 zone=west; c*12 zone=west ready=0");
  EXPECT_NEAR(ShareNamed(rig.selector, "a"), ShareNamed(deaf.selector, "a"), 1e-9);
}

TEST(Feedback, AnOverloadThatNoRampExplainsStillSpills) {
  Policy policy = WithFeedback();
  policy.slow_start.window = absl::Seconds(1000);
  Rig rig(policy, "a*4 zone=east; b zone=west weight=12; c*16 zone=north");
  ASSERT_OK(
      rig.selector.SetDemand(std::vector<Demand>{{{.zone = "east"}, 1}, {{.zone = "north"}, 9}}));
  Hear(rig, {{"a", 0.4}, {"b", 0.4}, {"c", 0.4}}, 10);
  rig.Update("a*4 zone=east; b zone=west weight=12; c*16 zone=north ready=0");
  Hear(rig, {{"a", 3}, {"b", 0.4}, {"c", 0.04}}, 20);
  EXPECT_LT(ShareNamed(rig.selector, "a"), 0.2);
  EXPECT_GT(ShareNamed(rig.selector, "b"), 0.6);
}

TEST(Feedback, LoadWeightsLiftNoStandbyPastTheCap) {
  const Policy policy = {.slow_start = {.window = absl::Seconds(1000)},
                         .load_weights = LoadWeights{.blackout = absl::ZeroDuration()}};
  Rig rig(policy, "new*18 ready=0; fast priority=1; slow priority=1");
  ASSERT_TRUE(rig.Has({{"new", 0.8}, {"fast", 0.1}, {"slow", 0.1}}));
  rig.selector.ReportLoad("fast", {0.1, 100});
  rig.selector.ReportLoad("slow", {0.3, 100});
  rig.Advance(1);
  EXPECT_TRUE(rig.Has({{"new", 0.9 - 0.1 / 3}, {"fast", 0.1}, {"slow", 0.1 / 3}}));
  EXPECT_TRUE(Mentions(rig.selector.Explain().ToString(), "33.33% goes as with no ramp"));
  Picker picker = rig.selector.NewPicker();
  EXPECT_TRUE(PicksFollowPlan(picker, 3000, 5));
}

TEST(Feedback, NeverCrossesAFilterOrTheLastLevel) {
  const char* fleet =
      "a zone=east region=eu v=1; x zone=east region=eu v=2; b zone=west region=eu v=1; "
      "far zone=south region=us v=1";
  Rig rig({.stages = {Nearest{{"zone", "region"}}, Match{Is("v", "1")}}}, fleet);
  Hear(rig, {{"a", 0.9}, {"x", 0}, {"b", 0.1}, {"far", 0}}, 60);
  EXPECT_TRUE(rig.Has({{"a", 0.25}, {"b", 0.75}}));
  EXPECT_EQ(Reasons(rig.selector.Explain()), "a=serving b=serving far=unmatched x=filtered");
}

TEST(Feedback, EachViewLearnsForItsOwnPlace) {
  Rig rig({}, kThreeZones);
  View east = rig.selector.NewView(WithFeedback(), {.zone = "east"}).value();
  const View west = rig.selector.NewView(WithFeedback(), {.zone = "west"}).value();
  Hear(rig, {{"a", 0.9}, {"b", 0.3}, {"c", 0.3}}, 10);
  EXPECT_LT(ShareNamed(east, "a"), 0.5);
  EXPECT_NEAR(ShareNamed(west, "b"), 0.985, 1e-9);
  ASSERT_OK(east.SetClient({.zone = "north"}));
  EXPECT_NEAR(ShareNamed(east, "c"), 0.985, 1e-9);
}

TEST(Feedback, RefusesANegativeSpillAbove) {
  EXPECT_TRUE(IsRefusal(Selector::Create(WithFeedback(-1)).status(), "nearest.spillAbove"));
}

}  // namespace
}  // namespace nearpick::test
