// The pickers that look at load: leastRequest and peakEwma.

#include <algorithm>
#include <map>
#include <utility>

#include "core/requests.h"

namespace nearpick::test {
namespace {

std::vector<AnyPicker> LoadAware() {
  return {LeastRequest{}, LeastRequest{.choices = 8}, LeastRequest{.full_scan = true}, PeakEwma{}};
}

struct Outcome {
  bool ok = true;
  int milliseconds = 100;
};

// Sends a request each millisecond, and finishes each when its time is up.
class Traffic {
 public:
  explicit Traffic(Rig& rig) : rig_(rig), picker_(rig.selector.NewPicker()) {}

  // The share that goes to the endpoint "x", which answers with `x` while the others answer well.
  double ShareOfX(int requests, Outcome x) {
    int hits = 0;
    for (int i = 0; i < requests; ++i, ++now_) {
      for (; !open_.empty() && open_.begin()->first <= now_; open_.erase(open_.begin())) {
        auto& [lease, ok] = open_.begin()->second;
        lease.Finish(ok);
      }
      Lease lease = picker_.Acquire();
      const bool is_x = Who(lease.endpoint()) == "x";
      const Outcome outcome = is_x ? x : Outcome();
      hits += is_x ? 1 : 0;
      open_.emplace(now_ + outcome.milliseconds, std::pair(std::move(lease), outcome.ok));
      rig_.Advance(.001);
    }
    return 1.0 * hits / requests;
  }

 private:
  Rig& rig_;
  Picker picker_;
  std::multimap<int, std::pair<Lease, bool>> open_;
  int now_ = 0;
};

// Of an endpoint's own, by leaving the picker no other.
void Report(Picker& picker, const char* other, bool ok, int milliseconds) {
  picker.Acquire({.avoid = {other}}).Finish(ok, absl::Milliseconds(milliseconds));
}

// Its Leases are first tries, which end by a shorter path than those that avoid an endpoint.
Picker Without(Rig& rig, const char* zone, const PeakEwma& kind = {}) {
  const Policy policy = {.stages = {Exclude{Zone(zone)}}, .picker = kind};
  return rig.selector.NewView(policy).value().NewPicker();
}

TEST(LeastRequest, ItsChoicesAreDistinctSoTheBusiestNeverWins) {
  for (const char* fleet : {"x; a", "x; a*2", "x weight=5; a*4"}) {
    Rig rig({.picker = LeastRequest{}}, "x");
    Picker picker = rig.selector.NewPicker();
    const std::vector<Lease> busy = Hold(picker, 10);
    rig.Update(fleet);
    EXPECT_EQ(OneByOne(picker, 2000)["x"], 0) << fleet;
    EXPECT_EQ(OneByOne(picker, 2000, {.key = "ignored"})["x"], 0) << fleet;
  }
}

TEST(LeastRequest, MoreChoicesFindTheOneIdleEndpointMoreOften) {
  for (const std::uint32_t choices : {2U, 5U, 10U, 64U}) {
    Rig rig({.picker = RoundRobin{}}, "a*9");
    Picker picker = rig.selector.NewPicker();
    const std::vector<Lease> busy = Hold(picker, 9);
    rig.Update("x; a*9");
    ASSERT_OK(rig.selector.SetPolicy({.picker = LeastRequest{.choices = choices}}));
    EXPECT_NEAR(OneByOne(picker, 4000)["x"], 400 * std::min(choices, 10U), choices < 10 ? 130 : 0);
  }
}

TEST(LeastRequest, AFullScanKeepsEqualEndpointsWithinOneRequest) {
  const Rig rig({.picker = LeastRequest{.full_scan = true}}, "a*20");
  Picker picker = rig.selector.NewPicker();
  std::vector<std::vector<Lease>> rounds;
  for (int round = 0; round < 10; ++round) {
    EXPECT_EQ(TallyOf(rounds.emplace_back(Hold(picker, 20))).size(), 20);
  }
}

TEST(LeastRequest, AFullScanDividesTiesEvenlyWhereverTheyAreListed) {
  Rig rig({.picker = RoundRobin{}}, "c*8");
  Picker picker = rig.selector.NewPicker();
  const std::vector<Lease> busy = Hold(picker, 8);
  rig.Update("a; b; c*8");
  ASSERT_OK(rig.selector.SetPolicy({.picker = LeastRequest{.full_scan = true}}));
  Tally tally = OneByOne(picker, 4000);
  EXPECT_EQ(tally["a"] + tally["b"], 4000);
  EXPECT_NEAR(tally["a"], 2000, 130);
}

TEST(LoadAware, RequestsInFlightFollowWeightsAndSlowStart) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const Rig rig({.slow_start = {.window = absl::Seconds(60)}, .picker = kind},
                      "a weight=10; b weight=30; c weight=10 created=6");
        Picker picker = rig.selector.NewPicker();
        Tally tally = TallyOf(Hold(picker, 4100));
        EXPECT_NEAR(tally["a"], 1000, 12);
        EXPECT_NEAR(tally["b"], 3000, 12);
        EXPECT_NEAR(tally["c"], 100, 12);
      },
      LoadAware());
}

TEST(LoadAware, IdleEndpointsGetThePlansShares) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        for (const double dropped : {0., .2}) {
          const Rig rig({.stages = {Drop{dropped}},
                         .slow_start = {.window = absl::Seconds(60)},
                         .picker = kind},
                        "a; b weight=3; c weight=2 created=30");
          const double unit = (1 - dropped) / 5;
          EXPECT_TRUE(rig.Has({{"a", unit}, {"b", 3 * unit}, {"c", unit}}));
          Picker picker = rig.selector.NewPicker();
          Tally tally = OneByOne(picker, 5000);
          EXPECT_NEAR(tally["a"], 5000 * unit, 120);
          EXPECT_NEAR(tally["c"], 5000 * unit, 120);
          EXPECT_NEAR(tally["-"], 5000 * dropped, 600 * dropped);
        }
      },
      LoadAware());
}

TEST(LoadAware, LoadMovesNeitherPickNorTrafficBetweenPools) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.stages = {Split{{{Zone("east"), 1}, {Zone("west"), 3}}}}, .picker = kind},
                "x zone=east");
        Picker picker = rig.selector.NewPicker();
        const std::vector<Lease> busy = Hold(picker, 100);
        rig.Update("x zone=east; w*2 zone=west");
        EXPECT_TRUE(PicksFollowPlan(picker, 4000, 3));
        EXPECT_NEAR(OneByOne(picker, 4000)["x"], 1000, 110);
      },
      LoadAware());
}

TEST(LoadAware, AHostThatFailsFastDoesNotLookBestAndWinsItsShareBack) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind}, "x; a*9");
        Traffic traffic(rig);
        EXPECT_NEAR(traffic.ShareOfX(2000, {}), .1, .02);
        const auto failures = [&] { return rig.selector.Counters().back().failures; };
        for (int i = 0; i < 60 && failures() < 100; ++i) traffic.ShareOfX(1000, {false, 1});
        ASSERT_GE(failures(), 100);
        const double share = traffic.ShareOfX(5000, {false, 1});
        EXPECT_GT(share, 0);
        EXPECT_LE(share, .02);
        traffic.ShareOfX(3000, {});
        EXPECT_NEAR(traffic.ShareOfX(2000, {}), .1, .02);
      },
      LoadAware());
}

TEST(LoadAware, ComparingManyDoesNotFavourAFailingHostInALargePool) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind}, "x");
        Picker picker = rig.selector.NewPicker();
        for (int i = 0; i < 50; ++i) picker.Acquire().Finish(false);
        rig.Update("a*199; x");
        const std::vector<Lease> busy = Hold(picker, 1500, {.avoid = {"x"}});
        EXPECT_LE(OneByOne(picker, 6000)["x"], 9);  // Its fair share is 30.
      },
      {LeastRequest{.choices = 32}, LeastRequest{.full_scan = true}});
}

TEST(LoadAware, OneFailureCostsLittleAndManyLeaveATrickleEvenInALargePool) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        for (const int failures : {1, 50}) {
          Rig rig({.picker = kind}, "x");
          Picker picker = rig.selector.NewPicker();
          for (int i = 0; i < failures; ++i) picker.Acquire().Finish(false);
          rig.Update("a*49; x");
          const int got = OneByOne(picker, 20'000)["x"];  // Its fair share is 400.
          EXPECT_NEAR(got, failures == 1 ? 306 : 20, failures == 1 ? 60 : 14);
        }
      },
      {LeastRequest{}, PeakEwma{}});
}

TEST(LoadAware, WhenAllAreFailingAllStillServe) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const Rig rig({.picker = kind}, "a; b");
        Picker picker = rig.selector.NewPicker();
        for (int i = 0; i < 200; ++i) picker.Acquire().Finish(false);
        Tally tally = OneByOne(picker, 1000);
        EXPECT_EQ(tally["a"] + tally["b"], 1000);
        EXPECT_NEAR(tally["a"], 500, 70);
      },
      LoadAware());
}

TEST(PeakEwma, CostIsLatencyTimesRequestsInFlight) {
  const Rig rig({.picker = PeakEwma{}}, "a; b");
  Picker picker = rig.selector.NewPicker();
  Report(picker, "b", true, 10);
  Report(picker, "a", true, 45);
  const std::vector<Lease> first = Hold(picker, 4);
  EXPECT_EQ(TallyOf(first), (Tally{{"a", 4}}));
  EXPECT_EQ(Who(picker.Acquire().endpoint()), "b");
}

TEST(PeakEwma, APeakCountsAtOnceAndDecaysPickedOrNot) {
  for (const bool is_picked : {false, true}) {
    const Rig rig({.picker = PeakEwma{.decay = absl::Seconds(2)}}, "a; x");
    Picker picker = rig.selector.NewPicker();
    Report(picker, "a", true, 1);
    Report(picker, "a", true, 1000);
    // 1,000 ms falls to the other's 100 after 2 s * ln(10), which is 4.6 s.
    for (int tenths = 0; tenths < 60; ++tenths) {
      Report(picker, "x", true, 100);
      if (is_picked) Report(picker, "a", true, 1);
      // With no news of it, it gets no more than its share back.
      const int got = OneByOne(picker, 10)["x"];
      if (tenths < 45 || tenths > 48) {
        EXPECT_EQ(got, tenths < 45 ? 0 : is_picked ? 10 : 5) << tenths;
      }
      rig.Advance(.1);
    }
  }
}

// Its estimate then moves in steps, which must add up to the same decay.
TEST(PeakEwma, APeakDecaysOnTimeUnderManyBriefRequests) {
  const PeakEwma kind = {.decay = absl::Seconds(2)};
  Rig rig({.picker = kind}, "a zone=west; x");
  Picker picker = rig.selector.NewPicker();
  Picker of_x = Without(rig, "west", kind);
  of_x.Acquire().Finish(true, absl::Milliseconds(1));
  of_x.Acquire().Finish(true, absl::Milliseconds(21));
  // What is over 1 ms falls from 20 to 2 after 2 s * ln(10), which is 4.6 s.
  for (int milliseconds = 0; milliseconds < 5000; ++milliseconds) {
    Report(picker, "x", true, 3);
    of_x.Acquire().Finish(true, absl::Milliseconds(1));
    if (milliseconds < 4500 || milliseconds > 4750) {
      ASSERT_EQ(Who(picker.Acquire().endpoint()), milliseconds < 4500 ? "a" : "x") << milliseconds;
    }
    rig.Advance(.001);
  }
}

TEST(PeakEwma, ABriefSuccessEndsTheSilenceOfOlderRequestsButNotOfAHang) {
  Rig rig({.picker = PeakEwma{}}, "a zone=west; x");
  Picker picker = rig.selector.NewPicker();
  Picker of_x = Without(rig, "west");
  Report(picker, "x", true, 10);
  Report(picker, "a", true, 1);
  Lease old = of_x.Acquire();
  rig.Advance(.05);
  EXPECT_EQ(OneByOne(picker, 10)["x"], 0);
  of_x.Acquire().Finish(true, absl::Milliseconds(1));
  EXPECT_EQ(OneByOne(picker, 10)["x"], 10);
  rig.Advance(.05);
  EXPECT_EQ(OneByOne(picker, 10)["x"], 0);
  old.Finish(true, absl::Milliseconds(1));
  rig.Advance(.05);
  EXPECT_EQ(OneByOne(picker, 10)["x"], 10);
}

// As when a proxy gives the time to the first byte of a long download.
TEST(PeakEwma, ASuccessThatIsReportedLateStillEndsTheSilence) {
  Rig rig({.picker = PeakEwma{}}, "a zone=west; x");
  Picker picker = rig.selector.NewPicker();
  Picker of_x = Without(rig, "west");
  Report(picker, "x", true, 50);
  Report(picker, "a", true, 1);
  for (Lease& download : Hold(of_x, 4)) {
    rig.Advance(1);
    EXPECT_EQ(Who(picker.Acquire().endpoint()), "a");
    download.Finish(true, absl::Milliseconds(1));
    EXPECT_EQ(Who(picker.Acquire().endpoint()), "x");
  }
}

TEST(PeakEwma, WithoutALatencyItTakesTheTimeSinceAcquire) {
  const Rig rig({.picker = PeakEwma{}}, "a; x");
  Picker picker = rig.selector.NewPicker();
  Lease slow = picker.Acquire({.avoid = {"a"}});
  rig.Advance(.5);
  slow.Finish();
  Report(picker, "x", true, 400);
  EXPECT_EQ(OneByOne(picker, 50), (Tally{{"a", 50}}));
  Report(picker, "x", true, 600);
  EXPECT_EQ(OneByOne(picker, 50), (Tally{{"x", 50}}));
}

TEST(PeakEwma, ASlowHostIsShunnedAndThenWinsItsShareBack) {
  Rig rig({.picker = PeakEwma{.decay = absl::Seconds(2)}}, "x; a*9");
  Traffic traffic(rig);
  traffic.ShareOfX(4000, {true, 2000});
  EXPECT_LT(traffic.ShareOfX(4000, {true, 2000}), .005);
  traffic.ShareOfX(10'000, {});
  EXPECT_NEAR(traffic.ShareOfX(2000, {}), .1, .02);
}

TEST(PeakEwma, AHungHostGetsNoMoreOnceItsRequestsHaveWaited) {
  Rig rig({.picker = PeakEwma{.decay = absl::Milliseconds(200)}}, "x; a*9");
  Traffic traffic(rig);
  traffic.ShareOfX(1000, {});
  traffic.ShareOfX(500, {true, 1'000'000});
  EXPECT_EQ(traffic.ShareOfX(5000, {true, 1'000'000}), 0);
}

TEST(PeakEwma, ACancelledRequestShowsThatTheHostIsSlowButNeverThatItIsFast) {
  for (const bool is_known : {false, true}) {
    const Rig rig({.picker = PeakEwma{}}, "a; x");
    Picker picker = rig.selector.NewPicker();
    Report(picker, "x", true, 5);
    if (is_known) Report(picker, "a", true, 5);
    for (const double waited : {.001, .025}) {
      rig.Advance(100);
      Lease hedged = picker.Acquire({.avoid = {"a"}});
      rig.Advance(waited);
      hedged.Release();
      EXPECT_EQ(OneByOne(picker, 50)["x"], waited < .005 ? 25 : 0);
    }
  }
}

TEST(PeakEwma, OnlyTheEndpointsPartOfACancelledWaitCounts) {
  const Rig rig({.picker = PeakEwma{}}, "a; x");
  Picker picker = rig.selector.NewPicker();
  Report(picker, "x", true, 5);
  Report(picker, "a", true, 5);
  for (const int milliseconds : {0, 25}) {
    Lease stalled = picker.Acquire({.avoid = {"a"}});
    rig.Advance(100);
    stalled.Release(absl::Milliseconds(milliseconds));
    EXPECT_FALSE(stalled);
    EXPECT_EQ(OneByOne(picker, 50)["x"], milliseconds == 0 ? 25 : 0);
  }
  EXPECT_EQ(CountersOf(rig.selector, "x").released, 2U + 25);  // With those of OneByOne().
}

TEST(PeakEwma, AConnectionThatHasBeenReportedIsNotWaiting) {
  const Rig rig({.picker = PeakEwma{}}, "a; x");
  Picker picker = rig.selector.NewPicker();
  Report(picker, "x", true, 50);
  Lease connection = picker.Acquire({.avoid = {"a"}});
  connection.Report(true, absl::Milliseconds(5));
  rig.Advance(60);
  Report(picker, "x", true, 50);
  EXPECT_EQ(Who(picker.Acquire().endpoint()), "x");
  connection.Release();
  EXPECT_EQ(OneByOne(picker, 50)["x"], 50);
}

TEST(PeakEwma, WeightsHoldAtLowRates) {
  const Rig rig({.picker = PeakEwma{}}, "x; a weight=99");
  Picker picker = rig.selector.NewPicker();
  int light = 0;
  for (int i = 0; i < 2000; ++i) {
    Lease lease = picker.Acquire();
    light += Who(lease.endpoint()) == "x" ? 1 : 0;
    lease.Finish(true, absl::Milliseconds(40 + i * 7 % 20));
    rig.Advance(5);
  }
  EXPECT_GT(light, 5);
  EXPECT_LE(light, 25);
}

TEST(PeakEwma, AHostThatReturnsKeepsToItsRamp) {
  Rig rig({.slow_start = {.window = absl::Seconds(60)}, .picker = PeakEwma{}}, "x; a");
  Traffic traffic(rig);
  traffic.ShareOfX(500, {});
  rig.Update("x unhealthy; a");
  rig.Advance(120);
  traffic.ShareOfX(500, {});
  rig.Update("x; a");
  EXPECT_LE(traffic.ShareOfX(2000, {true, 2000}), .1 / 1.1);
}

TEST(LoadAware, ThePenaltyForFailuresFadesWithTime) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind}, "x");
        Picker picker = rig.selector.NewPicker();
        for (int i = 0; i < 50; ++i) picker.Acquire().Finish(false);
        rig.Update("a*9; x");
        EXPECT_LT(OneByOne(picker, 2000)["x"], 30);
        rig.Advance(600);
        EXPECT_NEAR(OneByOne(picker, 2000)["x"], 200, 45);
      },
      LoadAware());
}

TEST(PeakEwma, EquallyFastEndpointsFollowTheirWeights) {
  Rig rig({.picker = PeakEwma{}}, "x weight=3; a*7");
  EXPECT_NEAR(Traffic(rig).ShareOfX(5000, {}), .3, .03);
  rig.Update("x; a*3 weight=3");
  EXPECT_NEAR(Traffic(rig).ShareOfX(5000, {}), .1, .02);
}

}  // namespace
}  // namespace nearpick::test
