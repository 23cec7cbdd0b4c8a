// A plain Acquire() takes the request kernel's short cuts. They must choose as the long way does.

#include <random>
#include <string>
#include <vector>

#include "core/lease_support.h"

namespace nearpick::test {
namespace {

// Any `accept` sends a request through the general search.
constexpr auto kAcceptsAll = [](const Endpoint& /*endpoint*/) { return true; };

Split ByVersion() { return {{{Is("v", "1"), 3}, {Is("v", "2"), 1}}}; }

TEST(Kernel, DoubtsFailingEndpointsAsTheSearchDoes) {
  constexpr int kRequests = 10'000;
  const auto check = [](const Policy& policy, const char* fleet) {
    const Rig rig(policy, fleet);
    Report(rig.selector, "bad", 6);
    Report(rig.selector, "odd", 2);
    rig.Advance(20);  // Part of each penalty has faded.
    const std::vector<Lease> on_odd = LeasesOn(rig.selector, "odd", 2);
    const std::vector<Lease> on_busy = LeasesOn(rig.selector, "busy", 20);
    Picker picker = rig.selector.NewPicker();
    Tally by_kernel = OneByOne(picker, kRequests);
    Tally by_search = OneByOne(picker, kRequests, {.accept = kAcceptsAll});
    for (const char* identity : {"bad", "odd", "busy", "idle", "other"}) {
      // Four standard deviations of the difference, at most.
      EXPECT_NEAR(by_kernel[identity], by_search[identity], .028 * kRequests)
          << identity << " of " << fleet;
    }
  };
  ForEachPicker(
      [&](const AnyPicker& kind) {
        for (const char* fleet : {"bad v=1; odd v=1; busy v=1; idle v=1; other v=2",
                                  "bad v=1 weight=9; odd v=1 weight=2; busy v=1; idle v=1"}) {
          check({.picker = kind}, fleet);
        }
        check({.stages = {ByVersion()}, .picker = kind},
              "bad v=1; odd v=1 weight=3; busy v=1; idle v=1; other v=2");
      },
      {LeastRequest{}, PeakEwma{}});
}

TEST(Kernel, AKeyOverflowsAsInTheSearch) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        const Policy policy = {.picker = kind, .max_in_flight = 2};
        const char* fleet = "a*2 unhealthy; b*20; c*2 priority=1";
        Picker by_kernel = Rig(policy, fleet, 1).selector.NewPicker();
        Picker by_search = Rig(policy, fleet, 2).selector.NewPicker();
        std::vector<Lease> held;
        for (int key = 0; key < 45; ++key) {
          const std::string got =
              Who(held.emplace_back(by_kernel.Acquire({.key = key})).endpoint());
          held.push_back(by_search.Acquire({.key = key, .accept = kAcceptsAll}));
          ASSERT_EQ(got, Who(held.back().endpoint())) << key;
        }
        EXPECT_EQ(TallyOf(held)["-"], 2);
      },
      {Maglev{}, Maglev{.table_size = 251}});
}

TEST(Kernel, AnEvenTurnIsTheRotationsAsTheSetChanges) {
  ForEachPicker(
      [](const AnyPicker& kind) {
        Rig rig({.picker = kind});
        Rig twin({.picker = kind});
        Picker picker = rig.selector.NewPicker();
        Picker expected = twin.selector.NewPicker();
        std::mt19937 random(1);
        for (const char* fleet : {"a*7", "a*300", "a", "a weight=9973; b*3 weight=1009", "a*3"}) {
          rig.Update(fleet);
          twin.Update(fleet);
          for (int turn = 0; turn < 500; ++turn) {
            const Endpoint* got = random() % 2 == 0 ? picker.Acquire().endpoint() : picker.Pick();
            ASSERT_EQ(Who(got), Who(expected.Pick())) << fleet << ", turn " << turn;
          }
        }
      },
      {Weighted{}, RoundRobin{}, LeastRequest{}});
}

TEST(Kernel, OverflowAndRetriesFindTheirPoolAfterEachUpdate) {
  Rig rig({.stages = {ByVersion()}, .max_in_flight = 1});
  Picker picker = rig.selector.NewPicker();
  struct Step {
    const char* fleet;
    const char* neighbour;  // Of x.
    int turns;              // Of its pool, in 40.
  };
  for (const auto& [fleet, neighbour, turns] :
       {Step{"x v=1; y v=1; z v=2", "y", 30},
        {"x v=2; y v=1; z v=2", "z", 10},
        {"a*3 v=2 unhealthy; b v=1; x v=1; z v=2", "b", 30}}) {
    rig.Update(fleet);
    EXPECT_EQ(OneByOne(picker, 40, {.avoid = {"x"}}), (Tally{{neighbour, 40}})) << fleet;
    const Lease full = LeaseOn(rig.selector, "x");
    EXPECT_EQ(OneByOne(picker, 40)[neighbour], turns) << fleet;
  }
}

}  // namespace
}  // namespace nearpick::test
