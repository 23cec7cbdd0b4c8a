#include "balancer.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "directory.h"

namespace balancer {
namespace {

constexpr std::chrono::seconds kUpkeepInterval{1};
// `drop` gets one chance at a request. An earlier try, though of no host, says that it had it.
constexpr nearpick_lease kEarlierTry = {};

Host& HostOf(const nearpick_endpoint* endpoint) {
  return *static_cast<Host*>(nearpick_endpoint_user_data(endpoint));
}

std::uint64_t CountOf(envoy::Cluster* cluster, const Host& host, envoy::HostCounter counter) {
  return envoy::HostCount(cluster, host.priority, host.index, counter);
}

// Envoy gives these two answers for no first try, but a route with no predicate gives neither for a
// retry. It visits every host.
bool LooksLikeRetry(envoy::Cluster* cluster, envoy::Request* request, const Hosts& hosts) {
  if (request == nullptr) return false;
  return envoy::SelectionAttempts(request) > 1 || std::ranges::any_of(hosts, [&](const auto& each) {
           const Host& host = each.second;
           return host.is_listed && envoy::ShouldAvoid(cluster, request, host.priority, host.index);
         });
}

bool IsThatHost(void* host, const nearpick_endpoint* endpoint) { return &HostOf(endpoint) == host; }

std::uint64_t GrowthOf(std::uint64_t& last, std::uint64_t now) {
  return now - std::min(std::exchange(last, now), now);
}

}  // namespace

struct Balancer::Asker {
  // Envoy leaves it to the balancer to apply a route's retry_host_predicate.
  bool Accepts(const nearpick_endpoint* endpoint) {
    const Host& host = HostOf(endpoint);
    if (!host.healthy_index) return false;
    const bool is_avoided =
        request != nullptr && envoy::ShouldAvoid(cluster, request, host.priority, host.index);
    has_avoided |= is_avoided;
    return !is_avoided;
  }

  envoy::Cluster* cluster;
  envoy::Request* request;  // Null to take any healthy host.
  std::uint64_t hash = 0;
  bool has_hash = false;
  bool has_avoided = false;
  bool is_marked = false;
};

Balancer::Balancer(const Settings& settings, envoy::Cluster* cluster)
    : cluster_(cluster), tally_(settings), settings_(settings) {
  envoy::Text name;
  envoy::ClusterName(cluster, &name);
  cluster_name_ = name.view();
}

Balancer::~Balancer() {
  for (auto& [address, host] : hosts_) Release(host, host.tries.size());
  if (selector_ == nullptr) return;
  settings_.AddWorkers(-1);
  Directory::OfThisThread().Remove(cluster_name_, this);
}

Hosts::value_type* Balancer::FindHost(std::string_view address) {
  const auto found = hosts_.find(address);
  return found != hosts_.end() ? &*found : nullptr;
}

[[gnu::cold]] bool Balancer::Start() {
  nearpick_options options = {};
  options.size = sizeof options;
  options.context = this;
  options.flags = NEARPICK_MANUAL_TICKS;  // Or each balancer would have a thread.
  options.on_earlier_tick = [](void* self, std::int64_t time) {
    static_cast<Balancer*>(self)->SetDue(time);
  };
  Owned<nearpick_selector> selector = settings_.NewSelector(options);
  if (selector == nullptr) return false;
  picker_ = Make<nearpick_picker>(settings_.name(), nearpick_picker_new, selector.get());
  if (picker_ == nullptr) return false;
  selector_ = std::move(selector);
  settings_.AddWorkers(1);
  Directory::OfThisThread().Add(cluster_name_, this);
  OnHostsChanged();
  return true;
}

void Balancer::OnHostsChanged() {
  if (selector_ == nullptr || !ReadHosts(cluster_, settings_, hosts_, selector_.get())) return;
  const std::size_t before = hosts_.size();
  for (auto host = hosts_.begin(); host != hosts_.end();) {
    if (host->second.is_listed) {
      ++host;
    } else {
      Release(host->second, host->second.tries.size());
      host = hosts_.erase(host);
    }
  }
  tally_.Send(Now());
  if (hosts_.size() < before) Directory::OfThisThread().ForgetConnections();
  SetDue(nearpick_selector_time_until_tick(selector_.get()));
  if (const auto plan =
          Make<nearpick_plan>(settings_.name(), nearpick_selector_plan, selector_.get())) {
    reads_keys_ = nearpick_plan_reads_keys(plan.get());
    has_limits_ = nearpick_plan_has_limits(plan.get());
    // It is 1 whenever no host is healthy, and then a retry has nowhere to go either.
    const double dropped = nearpick_plan_dropped(plan.get());
    sheds_ |= dropped > 0 && dropped < 1;
  }
  if (const auto lines =
          Make<char>(settings_.name(), nearpick_selector_warnings, selector_.get())) {
    settings_.Warn(lines.get());
  }
}

void Balancer::SetDue(std::int64_t time_until_tick) {
  const std::chrono::nanoseconds wait(time_until_tick);
  tick_at_ = Now() + std::min<std::chrono::nanoseconds>(wait, std::chrono::hours(1));
}

void Balancer::Tick() {
  Succeeded(nearpick_selector_tick(selector_.get()), settings_.name());
  SetDue(nearpick_selector_time_until_tick(selector_.get()));
}

// Returns the time after it.
[[gnu::noinline]] Time Balancer::CatchUp(Time now) {
  if (now >= sweep_at_) {
    sweep_at_ = now + SweepInterval();
    ReleaseUnlogged(now, /*is_full=*/false);
    wants_sweep_ = unlogged_ > 0;
  }
  if (now < tick_at_ && now < upkeep_at_) return now;
  Tick();
  if (now >= upkeep_at_) {
    upkeep_at_ = now + kUpkeepInterval;
    Publish();
  }
  return Now();
}

// Envoy does not tell a retry from a first try, so the first leaves a mark. Returns whether the
// request had one.
[[gnu::cold]] bool Balancer::Mark(Asker& asker) {
  if (asker.request == nullptr || !can_mark_) return false;
  const envoy::Text key = envoy::TextOf("nearpick.tried");
  envoy::Text value;
  const bool had_one = envoy::ReadState(asker.request, key, &value);
  can_mark_ = had_one || envoy::WriteState(asker.request, key, envoy::TextOf("true"));
  asker.is_marked = can_mark_;
  return had_one;
}

// Nearly every try takes the first host that it is offered, so this asks afterwards, and spares
// it the library's search. One that refuses goes on as a retry from there.
[[gnu::hot]] const nearpick_endpoint* Balancer::AcquireUnsteered(Asker& asker,
                                                                 nearpick_lease& lease) {
  const nearpick_endpoint* endpoint = nearpick_acquire(picker_.get(), nullptr, 0, &lease);
  if (endpoint == nullptr || asker.Accepts(endpoint)) [[likely]] {
    return endpoint;
  }
  nearpick_lease refused = lease;
  nearpick_lease_release_timed(&refused, 0);
  return Choose(asker, &refused, lease);
}

[[gnu::noinline]] const nearpick_endpoint* Balancer::Choose(Asker& asker,
                                                            const nearpick_lease* earlier_try,
                                                            nearpick_lease& lease) {
  nearpick_request request = {};
  request.size = sizeof request;
  request.hash = asker.hash;
  request.flags = asker.has_hash ? NEARPICK_HASHED : 0;
  request.tries = earlier_try;
  request.try_count = earlier_try != nullptr ? 1 : 0;
  request.accept = [](void* context, const nearpick_endpoint* endpoint) {
    return static_cast<Asker*>(context)->Accepts(endpoint);
  };
  request.context = &asker;
  return is_logged_ ? nearpick_acquire_for(picker_.get(), &request, &lease)
                    : nearpick_pick_for(picker_.get(), &request);
}

[[gnu::cold]] const nearpick_endpoint* Balancer::ChooseAfterMiss(Asker& asker, Time now,
                                                                 nearpick_lease& lease) {
  int miss = nearpick_picker_miss(picker_.get());
  sheds_ |= miss == NEARPICK_MISS_DROPPED;
  const nearpick_endpoint* endpoint = nullptr;
  if (miss == NEARPICK_MISS_DROPPED && !asker.is_marked &&
      LooksLikeRetry(cluster_, asker.request, hosts_)) {
    endpoint = Choose(asker, &kEarlierTry, lease);
    miss = nearpick_picker_miss(picker_.get());
  }
  if (endpoint == nullptr && miss == NEARPICK_MISS_ALL_FULL && now >= full_sweep_at_) {
    if (ReleaseUnlogged(now, /*is_full=*/true)) {
      endpoint = Choose(asker, &kEarlierTry, lease);
    } else {
      full_sweep_at_ = now + SweepInterval();
    }
  }
  if (endpoint == nullptr && asker.has_avoided) {
    // As in Envoy's own balancers, a host tried before is better than none.
    asker.request = nullptr;
    endpoint = Choose(asker, &kEarlierTry, lease);
  }
  return endpoint;
}

[[gnu::hot]] const Host* Balancer::Pick(envoy::Request* request) {
  if (selector_ == nullptr && !Start()) return nullptr;
  Time now = Now();
  if (now >= std::min(tick_at_, upkeep_at_) || (wants_sweep_ && now >= sweep_at_)) [[unlikely]] {
    now = CatchUp(now);
  }
  Asker asker = {cluster_, request};
  asker.has_hash = reads_keys_ && request != nullptr && envoy::HashKey(request, &asker.hash);
  nearpick_lease lease;
  const nearpick_endpoint* endpoint = nullptr;
  // A key would stay bound to a host that is then refused.
  if (is_logged_ && !asker.has_hash && !sheds_) {
    endpoint = AcquireUnsteered(asker, lease);
  } else {
    endpoint = Choose(asker, sheds_ && Mark(asker) ? &kEarlierTry : nullptr, lease);
  }
  if (endpoint == nullptr) endpoint = ChooseAfterMiss(asker, now, lease);
  if (endpoint == nullptr) {
    tally_.Count(Counter::kMisses);
    tally_.SendIfDue(now);
    return nullptr;
  }
  tally_.Count(Counter::kPicks);
  Host& host = HostOf(endpoint);
  if (is_logged_) {
    const bool may_guess = has_limits_ || unlogged_ > 0;  // At whether it is over.
    host.tries.Add(
        lease, now,
        may_guess ? CountOf(cluster_, host, envoy::HostCounter::kRequests) : Tries::kNotRead);
    tally_.BeginFlight();
  }
  tally_.SendIfDue(now);
  return &host;
}

// For a try that has no lease: it was taken for unlogged, it began before the logger was heard, or
// a session's override chose its host.
[[gnu::cold]] nearpick_lease Balancer::AcquireLate(std::string_view address, Host& host) {
  if (unlogged_ > 0) --unlogged_;
  nearpick_request request = {};
  request.size = sizeof request;
  request.prefer = address.data();
  request.prefer_size = address.size();
  request.accept = IsThatHost;
  request.context = &host;
  nearpick_lease lease;
  nearpick_acquire_for(picker_.get(), &request, &lease);
  return lease;
}

[[gnu::hot]] void Balancer::OnOutcome(Hosts::value_type* host, const Outcome& outcome) {
  const Time now = Now();
  is_logged_ = true;
  logged_at_ = now;
  tally_.Count(!outcome.ok ? Counter::kReleased
                           : (*outcome.ok ? Counter::kSuccesses : Counter::kFailures));
  if (host != nullptr) EndTry(*host, outcome, now);
  tally_.SendIfDue(now);
  // A sweep is left to a pick, since Envoy may still count this try as active.
  if (now >= tick_at_) Tick();
}

[[gnu::hot]] void Balancer::EndTry(Hosts::value_type& host, const Outcome& outcome, Time now) {
  Tries& tries = host.second.tries;
  if (!tries.empty()) tally_.EndFlights(1);
  nearpick_lease lease =
      tries.empty() ? AcquireLate(host.first, host.second) : tries.Take(now - outcome.age);
  if (outcome.was_answered) tries.NoteAnswer(now - outcome.age, now);
  wants_sweep_ |= tries.HasOvertaken();
  if (!outcome.ok) {
    nearpick_lease_release_timed(&lease, outcome.latency.count());
  } else if (outcome.load.empty()) {
    nearpick_lease_finish_timed(&lease, *outcome.ok, outcome.latency.count());
  } else {
    nearpick_load load = {};
    load.size = sizeof load;
    load.header = outcome.load.data();
    load.header_size = outcome.load.size();
    nearpick_lease_finish_with_load(&lease, *outcome.ok, outcome.latency.count(), &load);
    tally_.Count(Counter::kLoadReports);
  }
}

void Balancer::Release(Host& host, std::size_t oldest) {
  host.tries.ReleaseOldest(oldest);
  tally_.EndFlights(oldest);
  tally_.Count(Counter::kUnlogged, oldest);
}

// Until it is released, such a try looks like a host that has not answered, and takes up room.
// Returns whether it found any.
bool Balancer::ReleaseUnlogged(Time now, bool is_full) {
  const std::uint64_t before = unlogged_;
  for (auto& [address, host] : hosts_) {
    if (host.tries.empty() || !host.is_listed) continue;
    std::size_t connected = host.tries.CountSurelyConnected(now);
    if (connected == 0 && unlogged_ == 0 && !is_full) continue;
    const Activity activity = {CountOf(cluster_, host, envoy::HostCounter::kRequests),
                               CountOf(cluster_, host, envoy::HostCounter::kActiveRequests)};
    host.tries.FillIn(activity.begun);
    if (unlogged_ > 0 || (is_full && activity.active == 0)) {
      connected = std::max(connected, host.tries.CountLikelyConnected(activity));
    }
    std::size_t over = connected - std::min<std::uint64_t>(connected, activity.active);
    if (unlogged_ > 0 && !settings_.has_one_worker()) {
      over = std::max(over, host.tries.CountOverdue(activity, now));
    }
    if (over == 0) continue;
    Release(host, over);
    unlogged_ += over;
    wants_sweep_ = true;
    if (logged_at_ < now - kConnectTime) is_logged_ = false;
  }
  return unlogged_ > before;
}

// A sweep visits every host, so a large cluster has fewer.
Time::duration Balancer::SweepInterval() const {
  return std::chrono::microseconds(10) * std::max<std::int64_t>(std::ssize(hosts_), 100);
}

void Balancer::Publish() {
  const std::string& name = settings_.name();
  if (envoy::IsLogged(envoy::Level::kDebug)) {
    if (const auto json = Make<char>(name, nearpick_selector_explain, selector_.get())) {
      envoy::Say(envoy::Level::kDebug, name + ": " + json.get());
    }
  }
  if (!is_logged_) return;
  const auto counters = Make<nearpick_counters>(name, nearpick_selector_counters, selector_.get());
  if (counters == nullptr) return;
  for (std::size_t i = 0; const auto* each = nearpick_counters_at(counters.get(), i); ++i) {
    Host& host = hosts_.find(std::string_view(each->identity))->second;
    tally_.Count(Counter::kEjections, GrowthOf(host.ejections, each->ejections));
    tally_.Count(Counter::kIgnoredLoadReports,
                 GrowthOf(host.ignored_load_reports, each->ignored_load_reports));
  }
}

}  // namespace balancer
