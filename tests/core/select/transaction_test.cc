// What a change visits, and what it leaves alone.

#include <memory>

#include "core/lease_support.h"

namespace nearpick::test {
namespace {

bool IsSamePlan(const Plan& a, const Plan& b) { return &a.data() == &b.data(); }

TEST(Transaction, AnEqualClientOrDemandOrANewListenerReplansNothing) {
  Rig rig({}, "a; b");
  const std::vector<Demand> demand = {{{.zone = "east"}, 2}};
  ASSERT_OK(rig.selector.SetDemand(demand));
  const View subset = rig.selector.NewSubset({{"v", "1"}}).value();
  const Plan own = rig.selector.Explain();
  const Plan of_subset = subset.Explain();
  int heard = 0;
  ASSERT_OK(rig.selector.SetClient(own.client()));
  ASSERT_OK(rig.selector.SetDemand(demand));
  ASSERT_OK(rig.selector.SetListener([&](const TrafficStatus&) { ++heard; }));
  ASSERT_OK(rig.selector.SetPlanListener([&](const PlanChange&) { ++heard; }));
  ASSERT_OK(rig.selector.SetHealth("a", Health::kHealthy));
  ASSERT_OK(rig.selector.Apply({}));
  EXPECT_EQ(heard, 2);
  EXPECT_TRUE(IsSamePlan(rig.selector.Explain(), own));
  EXPECT_TRUE(IsSamePlan(subset.Explain(), of_subset));
}

TEST(Transaction, AChangeToOneViewReachesItsSubsetsAndNoOtherView) {
  Rig rig({}, "a zone=east v=1; b zone=west v=1; c zone=west v=2");
  View view = rig.selector.NewView({.stages = {Subsets{}, PreferSameZone{}}}, Here()).value();
  const View subset = view.NewSubset({{"v", "1"}}).value();
  const View nested = subset.NewSubset({{"v", "2"}}).value();
  const Plan own = rig.selector.Explain();
  ASSERT_OK(view.SetClient({.zone = "west"}));
  EXPECT_TRUE(HasShares(subset.Explain(), {{"b", 1}}));
  EXPECT_TRUE(HasShares(nested.Explain(), {{"c", 1}}));
  EXPECT_EQ(nested.Explain().client().zone, "west");
  EXPECT_TRUE(IsSamePlan(rig.selector.Explain(), own));
}

TEST(Transaction, APolicyComesTogetherWithItsClientAndDemandOrNotAtAll) {
  Rig rig({}, "a zone=east; b zone=west");
  View view = rig.selector.NewView({}, Here()).value();
  int plans = 0;
  ASSERT_OK(view.SetPlanListener([&](const PlanChange&) { ++plans; }));
  const Policy policy = {.stages = {PreferSameZone{}}};
  const Client west = {.zone = "west"};
  EXPECT_FALSE(view.SetPolicy(policy, Client{.peer_index = 2, .peer_count = 2}).ok());
  EXPECT_FALSE(view.SetPolicy(policy, west, std::vector<Demand>{{west, -1}}).ok());
  EXPECT_EQ(plans, 1);
  ASSERT_OK(view.SetPolicy(policy, west, std::vector<Demand>{{west, 1}}));
  EXPECT_EQ(plans, 2);
  EXPECT_TRUE(HasShares(view.Explain(), {{"b", 1}}));
}

TEST(Transaction, AChangeToOneViewKeepsTheTicksOfAnother) {
  Rig rig({}, "a; b created=0");
  const View ramped = rig.selector.NewView({.slow_start = {absl::Seconds(60)}}).value();
  const absl::Duration wait = rig.selector.TimeUntilTick();
  ASSERT_LT(wait, absl::Seconds(10));
  ASSERT_OK(rig.selector.SetClient({.zone = "west"}));
  const View other = rig.selector.NewView({}).value();
  EXPECT_EQ(rig.selector.TimeUntilTick(), wait);
}

// Records what it hears, as in "a:none>active b:active>standby".
struct RoleLog {
  explicit RoleLog(View& view) {
    EXPECT_OK(view.SetPlanListener([this](const PlanChange& change) {
      const auto name = [](Role role) {
        return role == Role::kActive ? "active" : role == Role::kStandby ? "standby" : "none";
      };
      std::string& text = calls.emplace_back();
      for (const auto& [endpoint, before, after] : change.endpoints) {
        text += (text.empty() ? "" : " ") +
                endpoint->address.substr(0, endpoint->address.find(':') + 1) + name(before) + ">" +
                name(after);
      }
      if (const auto once = std::exchange(then, nullptr)) once();
    }));
  }

  std::vector<std::string> calls;
  std::function<void()> then;
};

using Calls = std::vector<std::string>;

TEST(PlanListener, TellsWhoBeganOrCeasedToTakeTrafficOrStandBy) {
  Rig rig({.stages = {PreferSameZone{}}},
          "a address=a:80 zone=east; b address=b:80 zone=west; c address=c:80 unhealthy");
  RoleLog log(rig.selector);
  ASSERT_OK(rig.selector.SetHealth("a", Health::kUnhealthy));
  rig.Update("a address=a:80 zone=east; b address=b:80 zone=west weight=2");
  rig.Update("b address=moved:80 zone=west; d address=d:80 zone=east");
  rig.Update("");
  EXPECT_EQ(log.calls, (Calls{"a:none>active b:none>standby", "a:active>none b:standby>active", "",
                              "b:active>none moved:none>standby d:none>active",
                              "moved:standby>none d:active>none"}));
}

TEST(PlanListener, HearsOfEjectionsAndReturnsButNotOfARefusedChange) {
  Rig rig({.ejection = Ejection{}}, "a address=a:80; b address=b:80");
  RoleLog log(rig.selector);
  EXPECT_FALSE(rig.selector.Apply({.remove = {"a"}, .health = {{"unknown"}}}).ok());
  Report(rig.selector, "a", 5);
  rig.Advance(0);
  rig.Advance(30);
  ASSERT_OK(rig.selector.SetPlanListener(nullptr));
  rig.Update("");
  EXPECT_EQ(log.calls, (Calls{"a:none>active b:none>active", "a:active>none", "a:none>active"}));
}

TEST(PlanListener, ChangesDuringACallAreMergedIntoTheNext) {
  Rig rig({}, "a address=a:80");
  RoleLog log(rig.selector);
  log.then = [&] {
    rig.Update("c address=c:80");
    rig.Update("d address=d:80");
    EXPECT_EQ(log.calls.size(), 2U);
  };
  rig.Update("b address=b:80");
  EXPECT_EQ(log.calls,
            (Calls{"a:none>active", "a:active>none b:none>active", "b:active>none d:none>active"}));
}

TEST(PlanListener, AnotherUserDataEndsTheOldEndpointAndBeginsTheNew) {
  Rig rig;
  std::vector<Endpoint> fleet = Fleet("a");
  fleet[0].user_data = std::make_shared<int>(1);
  ASSERT_OK(rig.selector.Update(fleet));
  std::vector<int> heard;  // Negative for one that ceases.
  ASSERT_OK(rig.selector.SetPlanListener([&](const PlanChange& change) {
    for (const auto& [endpoint, before, after] : change.endpoints) {
      const int object = *static_cast<int*>(endpoint->user_data.get());
      heard.push_back(after == Role::kNone ? -object : object);
    }
  }));
  fleet[0].weight = 2;
  ASSERT_OK(rig.selector.Update(fleet));
  fleet[0].user_data = std::make_shared<int>(2);
  ASSERT_OK(rig.selector.Update(fleet));
  EXPECT_EQ(heard, (std::vector{1, -1, 2}));
}

TEST(PlanListener, ACallThatRunsOutOfMemoryIsMadeAgain) {
  Rig rig({}, "a address=a:80");
  RoleLog log(rig.selector);
  log.then = [] { throw std::bad_alloc(); };
  rig.Update("b address=b:80");
  rig.Advance(1);
  EXPECT_EQ(log.calls,
            (Calls{"a:none>active", "a:active>none b:none>active", "a:active>none b:none>active"}));
}

TEST(PlanListener, KeepsARemovedEndpointsUserDataOnlyUntilItHasHeard) {
  Rig rig;
  std::vector<Endpoint> fleet = Fleet("a");
  fleet[0].user_data = std::make_shared<int>(7);
  const std::weak_ptr<void> data = fleet[0].user_data;
  ASSERT_OK(rig.selector.Update(std::exchange(fleet, {})));
  int seen = 0;
  ASSERT_OK(rig.selector.SetPlanListener([&](const PlanChange& change) {
    seen += *static_cast<int*>(change.endpoints.at(0).endpoint->user_data.get());
  }));
  rig.Update("");
  EXPECT_EQ(seen, 14);
  EXPECT_TRUE(data.expired());
}

}  // namespace
}  // namespace nearpick::test
