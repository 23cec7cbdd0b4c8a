// Seeded random histories of a Selector, checked after every step against a slow, obvious model.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "core/support.h"

namespace nearpick::test {
namespace {

constexpr int kModelWindow = 20;    // Of slow start, in seconds.
constexpr int kModelEjection = 15;  // The same.
constexpr int kModelTimeout = 12;   // Of affinity.
constexpr int kModelStreak = 2;

struct ModelPolicy {
  bool excludes_north = false;
  bool prefers_zone = false;
  bool ramps = false;
  int picker = 0;
  std::uint32_t max_in_flight = 0;
  bool sticks = false;

  bool ignores_weights() const { return picker == 1; }
  bool hashes() const { return picker >= 5; }

  Policy Real() const {
    const TierOptions strict = {.spill_on = {.warming = false}};
    const std::vector<AnyPicker> pickers = {Weighted(),
                                            RoundRobin(),
                                            Random(),
                                            LeastRequest(),
                                            PeakEwma(),
                                            Maglev{.table_size = 1009},
                                            RingHash{.points = 32}};
    Policy policy = {.picker = pickers[picker],
                     .ejection = Ejection{.consecutive_failures = kModelStreak,
                                          .base_time = absl::Seconds(kModelEjection),
                                          .max_time = absl::Seconds(kModelEjection),
                                          .max_ejected = 1,
                                          .eject_shared_failures = true,
                                          .drop_when_all_ejected = true},
                     .max_in_flight = max_in_flight};
    if (sticks) policy.affinity = Affinity{.timeout = absl::Seconds(kModelTimeout), .max_keys = 64};
    if (excludes_north) policy.stages.emplace_back(Exclude{Zone("north")});
    policy.stages.emplace_back(PriorityTiers{strict});
    if (prefers_zone) policy.stages.emplace_back(PreferSameZone{strict});
    if (ramps) policy.slow_start = {.window = absl::Seconds(kModelWindow), .uncapped = true};
    return policy;
  }
};

// What is known of one identity, from when it joins the set until it leaves.
struct ModelMember {
  Endpoint endpoint = {};
  int stay = 0;  // Tells one stay of an identity from the next.
  int warm_from = 0;
  Health reported = Health::kHealthy;
  std::optional<int> ejected_until = {};
  int streak = 0;
  std::uint64_t in_flight = 0;
  std::uint64_t successes = 0;
  std::uint64_t failures = 0;

  Health health() const {
    return ejected_until ? Health::kUnhealthy : std::max(endpoint.health, reported);
  }
};

struct ModelSession {
  std::string identity;
  int stay;
  int seen;
};

struct ModelView {
  ModelPolicy policy;
  std::string zone = "east";
  std::map<int, ModelSession> sessions;  // By key.
};

class Model {
 public:
  std::map<std::string, ModelMember> members;
  int now = 0;

  void Change(ModelMember& member, const std::function<void()>& change) const {
    const bool was_down = member.health() == Health::kUnhealthy;
    change();
    if (was_down && member.health() != Health::kUnhealthy) member.warm_from = now;
  }

  void Put(const Endpoint& endpoint) {
    const auto [at, is_new] = members.try_emplace(endpoint.identity);
    ModelMember& member = at->second;
    if (is_new) member = {endpoint, ++stays_, now};
    Change(member, [&] { member.endpoint = endpoint; });
  }

  void PassASecond() {
    ++now;
    for (auto& entry : members) {
      ModelMember& member = entry.second;
      if (member.ejected_until == now) {
        Change(member, [&] { member.ejected_until.reset(); });
        member.streak = 0;
      } else if (!member.ejected_until && member.streak >= kModelStreak) {
        member.ejected_until = now + kModelEjection;
      }
    }
  }

  static bool MayServe(const ModelPolicy& policy, const ModelMember& member) {
    return member.endpoint.weight > 0 && member.health() != Health::kUnhealthy &&
           !(policy.excludes_north && member.endpoint.zone == "north");
  }

  std::map<std::string, double> Shares(const ModelView& view) const {
    const ModelPolicy& policy = view.policy;
    const auto rank = [&](const ModelMember& each) {
      return std::tuple(each.health(), each.endpoint.priority,
                        policy.prefers_zone && each.endpoint.zone != view.zone);
    };
    std::vector<const ModelMember*> best;
    for (const auto& [identity, member] : members) {
      if (!MayServe(policy, member)) continue;
      if (!best.empty() && rank(member) < rank(*best[0])) best.clear();
      if (best.empty() || rank(member) == rank(*best[0])) best.push_back(&member);
    }
    std::map<std::string, double> shares;
    double total = 0;
    for (const ModelMember* each : best) {
      const double age = 1.0 * (now - each->warm_from) / kModelWindow;
      total += shares[each->endpoint.identity] =
          (policy.ignores_weights() ? 1 : each->endpoint.weight) *
          (policy.ramps && !policy.hashes() ? std::clamp(age, 0.1, 1.0) : 1);
    }
    for (auto& [identity, share] : shares) share /= total;
    return shares;
  }

  // The endpoint that affinity has for the key, or "".
  std::string Session(const ModelView& view, int key) const {
    const auto session = view.sessions.find(key);
    if (session == view.sessions.end() || now - session->second.seen >= kModelTimeout) return "";
    const auto member = members.find(session->second.identity);
    if (member == members.end() || member->second.stay != session->second.stay) return "";
    const bool drains =
        member->second.health() == Health::kDraining && MayServe(view.policy, member->second);
    return drains || Shares(view).contains(member->first) ? member->first : "";
  }

  // Where a hashing picker places the key: by a Selector that has no history, no stages and no
  // other endpoints.
  std::string Placement(const ModelView& view, int key) const {
    std::vector<Endpoint> pool;
    for (const auto& [identity, share] : Shares(view)) {
      const Endpoint& each = members.at(identity).endpoint;
      pool.push_back({.address = each.address,
                      .identity = identity,
                      .weight = each.weight,
                      .hash_key = each.hash_key});
    }
    Rig fresh({.picker = view.policy.Real().picker});
    EXPECT_OK(fresh.selector.Update(pool));
    return fresh.selector.NewPicker().Pick({.key = key})->identity;
  }

 private:
  int stays_ = 0;
};

class ModelRun {
 public:
  explicit ModelRun(std::uint64_t seed)
      : random_(seed),
        rig_(ModelPolicy().Real(), "", seed),
        second_(rig_.selector.NewView(ModelPolicy().Real(), Here()).value()) {
    for (View* view : {static_cast<View*>(&rig_.selector), &second_}) {
      sides_.push_back({view, view->NewPicker()});
    }
    // The endpoints of the first update are warm.
    EXPECT_OK(rig_.selector.Update(std::vector{AnyEndpoint()}));
    model_.Put(*rig_.selector.Explain().entries()[0].endpoint);
    model_.members.begin()->second.warm_from = -kModelWindow;
  }

  void Step() {
    const int kind = Below(20);
    Side& side = sides_[Below(2)];
    if (kind < 1) return Replace();
    if (kind < 3) return ApplyBatch();
    if (kind < 5) return Report();
    if (kind < 6) return Reconfigure(side);
    if (kind < 7) return RefuseAnUpdate();
    if (kind < 9) return Wait(1 + Below(6));
    if (kind < 11) return Pick(side);
    if (kind < 16) return Acquire(side);
    EndALease();
  }

  void Compare() {
    for (const Side& side : sides_) ASSERT_NO_FATAL_FAILURE(Compare(*side.view, side.model));
  }

  void Compare(const View& view, const ModelView& model) {
    const Plan plan = view.Explain();
    std::map<std::string, double> shares = model_.Shares(model);
    ASSERT_EQ(plan.dropped(), shares.empty() ? 1 : 0);
    ASSERT_EQ(plan.entries().size(), model_.members.size());
    for (const EndpointCounters& counters : rig_.selector.Counters()) {
      const ModelMember& member = model_.members.at(counters.identity);
      const PlanEntry& entry = *plan.Find(counters.identity);
      ASSERT_EQ(*entry.endpoint, member.endpoint);
      ASSERT_EQ(entry.health, member.health()) << counters.identity;
      ASSERT_EQ(entry.share > 0, shares[counters.identity] > 0) << plan.ToString();
      // A hash table only comes near the weights.
      ASSERT_NEAR(entry.share, shares[counters.identity], model.policy.hashes() ? .25 : 1e-9)
          << plan.ToString();
      ASSERT_EQ(std::tuple(counters.in_flight, counters.successes, counters.failures),
                std::tuple(member.in_flight, member.successes, member.failures));
      ejections_seen += counters.is_ejected ? 1 : 0;
    }
  }

  int ejections_seen = 0;
  int spills_seen = 0;
  int sessions_seen = 0;
  int placements_seen = 0;

 private:
  struct Side {
    View* view;
    Picker picker;
    ModelView model = {};
  };
  struct Held {
    Lease lease;
    std::string identity;
    int stay;
    bool is_reported = false;
  };

  int Below(int bound) { return static_cast<int>(random_() % bound); }
  std::string AnyZone() { return std::vector{"east", "west", "north"}[Below(3)]; }
  std::string AnyIdentity() { return "e" + std::to_string(Below(10)); }
  Health AnyHealth() { return Below(3) > 0 ? Health::kHealthy : static_cast<Health>(Below(4)); }

  // The cap on ejections leaves out a weight of 0, and the model has no cap. So that weight goes
  // only to those that are not ejected and have no request that could fail.
  std::uint32_t AnyWeight(const std::string& identity) {
    const auto known = model_.members.find(identity);
    const bool is_quiet = known == model_.members.end() ||
                          (!known->second.ejected_until && known->second.in_flight == 0);
    return static_cast<std::uint32_t>(is_quiet ? Below(6) : 1 + Below(5));
  }

  Endpoint AnyEndpoint() {
    const std::string identity = AnyIdentity();
    // Few addresses, so that identities share and reuse them.
    return {.address = "10.0.0." + std::to_string(Below(6)) + ":80",
            .identity = identity,
            .zone = AnyZone(),
            .weight = AnyWeight(identity),
            .priority = Below(4) == 0 ? 1U : 0U,
            .health = AnyHealth(),
            .hash_key = identity,
            .max_in_flight = Below(8) == 0 ? 2U : 0U};
  }

  void Replace() {
    std::map<std::string, Endpoint> next;
    for (const auto& [identity, member] : model_.members) {
      if (Below(4) > 0) next[identity] = member.endpoint;
    }
    for (int i = Below(5); i > 0; --i) {
      const Endpoint endpoint = AnyEndpoint();
      next[endpoint.identity] = endpoint;
    }
    std::erase_if(model_.members, [&](const auto& entry) { return !next.contains(entry.first); });
    std::vector<Endpoint> list;
    for (const auto& [identity, endpoint] : next) {
      model_.Put(endpoint);
      list.insert(list.begin() + Below(static_cast<int>(list.size()) + 1), endpoint);
    }
    ASSERT_OK(rig_.selector.Update(list));
  }

  void ApplyBatch() {
    Changes changes = {.upsert = {AnyEndpoint()}};
    if (const std::string gone = AnyIdentity(); gone != changes.upsert[0].identity) {
      changes.remove = {gone};
      model_.members.erase(gone);
    }
    model_.Put(changes.upsert[0]);
    ASSERT_OK(rig_.selector.Apply(changes));
  }

  void Report() {
    const std::string identity = AnyIdentity();
    const Health health = AnyHealth();
    const auto known = model_.members.find(identity);
    ASSERT_EQ(rig_.selector.SetHealth(identity, health).ok(), known != model_.members.end());
    if (known == model_.members.end()) return;
    model_.Change(known->second, [&] { known->second.reported = health; });
  }

  void Reconfigure(Side& side) {
    ModelView& model = side.model;
    model.policy = {
        Below(3) == 0, Below(2) == 0, Below(2) == 0, Below(7), static_cast<std::uint32_t>(Below(3)),
        Below(2) == 0};
    if (!model.policy.sticks) model.sessions.clear();
    ASSERT_OK(side.view->SetPolicy(model.policy.Real()));
    model.zone = AnyZone();
    ASSERT_OK(side.view->SetClient({.zone = model.zone}));
  }

  void RefuseAnUpdate() {
    const Endpoint twice = AnyEndpoint();
    ASSERT_FALSE(rig_.selector.Update(std::vector{twice, twice}).ok());
    ASSERT_FALSE(rig_.selector.Apply({.remove = {AnyIdentity()}, .upsert = {Endpoint()}}).ok());
  }

  void Wait(int seconds) {
    for (; seconds > 0; --seconds) {
      rig_.Advance(1);
      model_.PassASecond();
    }
  }

  void Pick(Side& side) {
    constexpr int kPicks = 400;
    std::map<std::string, double> shares = model_.Shares(side.model);
    std::map<std::string, int> counts;
    for (int i = 0; i < kPicks; ++i) {
      const Endpoint* picked = side.picker.Pick();
      ASSERT_EQ(picked == nullptr, shares.empty());
      if (picked == nullptr) return;
      ASSERT_TRUE(shares.contains(picked->identity));
      ++counts[picked->identity];
    }
    // A rotation is within a few picks; chance within six standard deviations.
    const double slack = side.model.policy.picker < 2 ? 5 : 3 * std::sqrt(kPicks);
    const Plan plan = side.view->Explain();
    for (const auto& [identity, share] : shares) {
      ASSERT_NEAR(counts[identity], plan.Find(identity)->share * kPicks, slack) << identity;
    }
  }

  void Acquire(Side& side) {
    ModelView& view = side.model;
    const int key = Below(5);  // 0 is none.
    const std::string prefer = Below(5) == 0 ? AnyIdentity() : "";
    std::vector<std::string> avoid;
    if (Below(3) == 0) avoid = {AnyIdentity(), AnyIdentity()};
    const auto is_open = [&](const std::string& identity) {
      const std::uint32_t own = model_.members.at(identity).endpoint.max_in_flight;
      const std::uint32_t limit = own != 0 ? own : view.policy.max_in_flight;
      return std::ranges::find(avoid, identity) == avoid.end() &&
             (limit == 0 || model_.members.at(identity).in_flight < limit);
    };
    const std::map<std::string, double> shares = model_.Shares(view);
    const bool pool_has_room =
        std::ranges::any_of(shares, [&](const auto& entry) { return is_open(entry.first); });
    const bool is_preferred = model_.members.contains(prefer) && is_open(prefer) &&
                              Model::MayServe(view.policy, model_.members.at(prefer));
    const bool has_session = key != 0 && view.policy.sticks && !is_preferred && !shares.empty();
    const std::string session = has_session ? model_.Session(view, key) : "";
    std::string expected = is_preferred ? prefer : session;
    if (expected.empty() && key != 0 && view.policy.hashes() && !shares.empty()) {
      expected = model_.Placement(view, key);
      ++placements_seen;
    }
    sessions_seen += session.empty() ? 0 : 1;
    if (!expected.empty() && !is_open(expected)) expected.clear();

    Lease lease = side.picker.Acquire(
        {.key = key != 0 ? RequestKey(key) : RequestKey(), .avoid = avoid, .prefer = prefer});
    ASSERT_TRUE(expected.empty() || (lease && lease.endpoint()->identity == expected)) << expected;
    if (has_session && session.empty() && lease && shares.contains(lease.endpoint()->identity)) {
      const std::string& placed = lease.endpoint()->identity;
      view.sessions[key] = {placed, model_.members.at(placed).stay, model_.now};
    } else if (const auto known = view.sessions.find(key);
               has_session && known != view.sessions.end() &&
               model_.now - known->second.seen < kModelTimeout) {
      known->second.seen = model_.now;
    }
    if (!lease) {
      // Whatever else a request may fall back to, a healthy endpoint with room is enough.
      ASSERT_FALSE(pool_has_room);
      for (const auto& [identity, member] : model_.members) {
        ASSERT_FALSE(Model::MayServe(view.policy, member) && member.health() == Health::kHealthy &&
                     is_open(identity));
      }
      return;
    }
    const std::string identity = lease.endpoint()->identity;
    ModelMember& member = model_.members.at(identity);
    ASSERT_TRUE(Model::MayServe(view.policy, member) && is_open(identity));
    ASSERT_TRUE(!expected.empty() || shares.contains(identity) == pool_has_room);
    spills_seen += pool_has_room ? 0 : 1;
    ++member.in_flight;
    held_.push_back({std::move(lease), identity, member.stay});
  }

  void EndALease() {
    if (held_.empty()) return;
    std::swap(held_[Below(static_cast<int>(held_.size()))], held_.back());
    Held held = std::move(held_.back());
    held_.pop_back();
    ASSERT_EQ(held.lease.endpoint()->identity, held.identity);
    const int verdict = Below(5);
    const int way = Below(5);
    const bool ends = verdict == 0 || way > 0;
    if (verdict == 0) {
      held.lease.Release();
    } else if (!ends) {
      held.lease.Report(verdict < 3);
    } else if (way < 3) {
      held.lease.Finish(verdict < 3);
    } else {
      held.lease.Finish(verdict < 3, absl::Milliseconds(way == 3 ? 5 : 5000));
    }
    ASSERT_EQ(!held.lease, ends);
    if (!ends) held_.push_back({std::move(held.lease), held.identity, held.stay, true});
    const auto known = model_.members.find(held.identity);
    if (known == model_.members.end() || known->second.stay != held.stay) return;
    ModelMember& member = known->second;
    member.in_flight -= ends ? 1 : 0;
    if (verdict == 0 || held.is_reported) return;
    ++(verdict < 3 ? member.successes : member.failures);
    member.streak = verdict < 3 ? 0 : member.streak + 1;
    // An ejection is only due until the next tick.
    if (member.streak >= kModelStreak) Wait(1);
  }

  std::mt19937_64 random_;
  Model model_;
  Rig rig_;
  View second_;
  std::vector<Side> sides_;
  std::vector<Held> held_;
};

#ifdef __SANITIZE_THREAD__
constexpr int kModelSeeds = 3;  // On each thread. TSan makes a step far slower.
#else
constexpr int kModelSeeds = 15;
#endif

void FollowHistories(int first_seed) {
  int ejections = 0;
  int spills = 0;
  int sessions = 0;
  int placements = 0;
  for (int seed = first_seed; seed < first_seed + kModelSeeds; ++seed) {
    ModelRun run(seed);
    for (int step = 0; step < 400; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      ASSERT_NO_FATAL_FAILURE(run.Step());
      ASSERT_NO_FATAL_FAILURE(run.Compare());
    }
    ejections += run.ejections_seen;
    spills += run.spills_seen;
    sessions += run.sessions_seen;
    placements += run.placements_seen;
  }
  EXPECT_GT(ejections, 4 * kModelSeeds);
  EXPECT_GT(spills, 4 * kModelSeeds);
  EXPECT_GT(sessions, 4 * kModelSeeds);
  EXPECT_GT(placements, 4 * kModelSeeds);
}

// On two threads, so that TSan sees any state that separate Selectors share.
TEST(Model, ASelectorFollowsItThroughRandomHistories) {
  std::thread other(FollowHistories, 1 + kModelSeeds);
  FollowHistories(1);
  other.join();
}

}  // namespace
}  // namespace nearpick::test
