#include "balancer.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace balancer {
namespace {

constexpr std::chrono::seconds kUpkeepInterval{1};

ByText<Balancer*>& BalancersOfThisThread() {
  thread_local ByText<Balancer*> by_cluster;
  return by_cluster;
}

Host& HostOf(const nearpick_endpoint* endpoint) {
  return *static_cast<Host*>(nearpick_endpoint_user_data(endpoint));
}

std::uint64_t CountOf(envoy::Cluster* cluster, const Host& host, envoy::HostCounter counter) {
  return envoy::HostCount(cluster, host.priority, host.index, counter);
}

struct Asker {
  envoy::Cluster* cluster;
  envoy::Request* request;  // Null to take any healthy host.
  bool has_avoided = false;
};

// Envoy leaves it to the balancer to apply a route's retry_host_predicate.
bool Accepts(void* context, const nearpick_endpoint* endpoint) {
  Asker& asker = *static_cast<Asker*>(context);
  const Host& host = HostOf(endpoint);
  if (!host.healthy_index) return false;
  const bool is_avoided =
      asker.request != nullptr &&
      envoy::ShouldAvoid(asker.cluster, asker.request, host.priority, host.index);
  asker.has_avoided |= is_avoided;
  return !is_avoided;
}

// Envoy does not say so, but it gives these two answers for no first try. It visits every host.
bool IsRetry(envoy::Cluster* cluster, envoy::Request* request, const Hosts& hosts) {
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

Balancer::Balancer(const Settings& settings, envoy::Cluster* cluster)
    : settings_(settings), cluster_(cluster) {
  envoy::Text name;
  envoy::ClusterName(cluster, &name);
  cluster_name_ = name.view();
}

Balancer::~Balancer() {
  for (auto& [address, host] : hosts_) Release(host, host.tries.size());
  if (selector_ == nullptr) return;
  settings_.AddWorkers(-1);
  // A cluster's replacement is made before the old one goes.
  if (Of(cluster_name_) == this) BalancersOfThisThread().erase(cluster_name_);
}

Balancer* Balancer::Of(std::string_view cluster) {
  const ByText<Balancer*>& all = BalancersOfThisThread();
  const auto found = all.find(cluster);
  return found != all.end() ? found->second : nullptr;
}

bool Balancer::Start() {
  nearpick_options options = {};
  options.size = sizeof options;
  options.context = this;
  options.flags = NEARPICK_MANUAL_TICKS;  // So that no thread of ours outlives the module.
  options.on_earlier_tick = [](void* self, std::int64_t time) {
    static_cast<Balancer*>(self)->SetDue(time);
  };
  Owned<nearpick_selector> selector = settings_.NewSelector(options);
  if (selector == nullptr) return false;
  picker_ = Make<nearpick_picker>(settings_.name(), nearpick_picker_new, selector.get());
  if (picker_ == nullptr) return false;
  selector_ = std::move(selector);
  settings_.AddWorkers(1);
  BalancersOfThisThread()[cluster_name_] = this;
  OnHostsChanged();
  return true;
}

void Balancer::OnHostsChanged() {
  if (selector_ == nullptr || !ReadHosts(cluster_, settings_, hosts_, selector_.get())) return;
  for (auto host = hosts_.begin(); host != hosts_.end();) {
    if (host->second.is_listed) {
      ++host;
    } else {
      Release(host->second, host->second.tries.size());
      host = hosts_.erase(host);
    }
  }
  SetDue(nearpick_selector_time_until_tick(selector_.get()));
  if (const auto lines =
          Make<char>(settings_.name(), nearpick_selector_warnings, selector_.get())) {
    settings_.Warn(lines.get());
  }
}

void Balancer::SetDue(std::int64_t time_until_tick) {
  const std::chrono::nanoseconds wait(time_until_tick);
  tick_at_ = Time::clock::now() + std::min<std::chrono::nanoseconds>(wait, std::chrono::hours(1));
}

void Balancer::Tick() {
  Succeeded(nearpick_selector_tick(selector_.get()), settings_.name());
  SetDue(nearpick_selector_time_until_tick(selector_.get()));
}

// Returns the time.
Time Balancer::CatchUp() {
  const Time now = Time::clock::now();
  if (now >= sweep_at_) {
    sweep_at_ = now + SweepInterval();
    ReleaseUnlogged(now, /*is_full=*/false);
  }
  if (now < tick_at_ && now < upkeep_at_) return now;
  Tick();
  if (now >= upkeep_at_) {
    upkeep_at_ = now + kUpkeepInterval;
    Publish();
  }
  return Time::clock::now();
}

const nearpick_endpoint* Balancer::Choose(const nearpick_request& request, nearpick_lease& lease) {
  return is_logged_ ? nearpick_acquire_for(picker_.get(), &request, &lease)
                    : nearpick_pick_for(picker_.get(), &request);
}

const Host* Balancer::Pick(envoy::Request* request) {
  if (selector_ == nullptr && !Start()) return nullptr;
  const Time now = CatchUp();
  Asker asker = {cluster_, request};
  nearpick_request question = {};
  question.size = sizeof question;
  question.accept = Accepts;
  question.context = &asker;
  if (request != nullptr && envoy::HashKey(request, &question.hash)) {
    question.flags = NEARPICK_HASHED;
  }
  nearpick_lease lease;
  const nearpick_endpoint* endpoint = Choose(question, lease);
  // `drop` gets one chance at a request. An earlier try, though of no host, says that it had it.
  static constexpr nearpick_lease kEarlierTry = {};
  question.tries = &kEarlierTry;
  question.try_count = 1;
  if (endpoint == nullptr && nearpick_picker_miss(picker_.get()) == NEARPICK_MISS_DROPPED &&
      IsRetry(cluster_, request, hosts_)) {
    endpoint = Choose(question, lease);
  }
  if (endpoint == nullptr && now >= full_sweep_at_ &&
      nearpick_picker_miss(picker_.get()) == NEARPICK_MISS_ALL_FULL) {
    if (ReleaseUnlogged(now, /*is_full=*/true)) {
      endpoint = Choose(question, lease);
    } else {
      full_sweep_at_ = now + SweepInterval();
    }
  }
  if (endpoint == nullptr && asker.has_avoided) {
    // As in Envoy's own balancers, a host tried before is better than none.
    asker.request = nullptr;
    endpoint = Choose(question, lease);
  }
  if (endpoint == nullptr) {
    settings_.Count(Counter::kMisses);
    return nullptr;
  }
  settings_.Count(Counter::kPicks);
  Host& host = HostOf(endpoint);
  if (is_logged_) {
    host.tries.Add(lease, now, CountOf(cluster_, host, envoy::HostCounter::kRequests));
    settings_.BeginFlight();
  }
  return &host;
}

nearpick_lease Balancer::TakeLease(std::string_view address, Host& host, Time began) {
  if (!host.tries.empty()) {
    settings_.EndFlights(1);
    return host.tries.Take(began);
  }
  // It was taken for unlogged, it began before the logger was heard, or a session's override chose
  // its host.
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

void Balancer::OnOutcome(std::string_view address, const Outcome& outcome) {
  const Time now = Time::clock::now();
  is_logged_ = true;
  logged_at_ = now;
  settings_.Count(!outcome.ok ? Counter::kReleased
                              : (*outcome.ok ? Counter::kSuccesses : Counter::kFailures));
  const auto host = hosts_.find(address);
  if (host == hosts_.end()) return;
  nearpick_lease lease = TakeLease(address, host->second, now - outcome.age);
  if (outcome.was_answered) host->second.tries.NoteAnswer(now - outcome.age, now);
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
    settings_.Count(Counter::kLoadReports);
  }
  // A sweep is left to a pick, since Envoy may still count this try as active.
  if (now >= tick_at_) Tick();
}

void Balancer::Release(Host& host, std::size_t oldest) {
  host.tries.ReleaseOldest(oldest);
  settings_.EndFlights(oldest);
  settings_.Count(Counter::kUnlogged, oldest);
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
    settings_.Count(Counter::kEjections, GrowthOf(host.ejections, each->ejections));
    settings_.Count(Counter::kIgnoredLoadReports,
                    GrowthOf(host.ignored_load_reports, each->ignored_load_reports));
  }
}

}  // namespace balancer
