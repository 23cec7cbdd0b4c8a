// One thread's balancer for one cluster.

#ifndef NEARPICK_EXAMPLES_ENVOY_BALANCER_H_
#define NEARPICK_EXAMPLES_ENVOY_BALANCER_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "envoy.h"
#include "hosts.h"
#include "owned.h"
#include "settings.h"
#include "tally.h"

namespace balancer {

// What the access logger saw of a try.
struct Outcome {
  std::optional<bool> ok;          // None if it says nothing of the host, as when the client left.
  std::chrono::nanoseconds age{};  // Since it began.
  // Until the first byte of the response, or else the end, less the time of the upload.
  std::chrono::nanoseconds latency{};
  bool was_answered = false;
  std::string_view load;  // ORCA's header, if it had one.
};

// Belongs to the thread that made it. Envoy tells each thread of a change at its own time, and
// takes a pick as an index into that thread's list, so each has its own selector.
//
// A balancer has no timer. Ticks and upkeep are done by the request that finds them due.
class Balancer {
 public:
  Balancer(const Settings& settings, envoy::Cluster* cluster);
  ~Balancer();
  Balancer(const Balancer&) = delete;
  Balancer& operator=(const Balancer&) = delete;

  void OnHostsChanged();
  // Null on a miss. Otherwise the host has a healthy index.
  const Host* Pick(envoy::Request* request);
  Hosts::value_type* FindHost(std::string_view address);  // Or null.
  // The host is null if it has left.
  void OnOutcome(Hosts::value_type* host, const Outcome& outcome);

 private:
  struct Asker;

  bool Start();
  void Tick();
  Time CatchUp(Time now);
  void SetDue(std::int64_t time_until_tick);
  bool Mark(Asker& asker);
  const nearpick_endpoint* AcquireUnsteered(Asker& asker, nearpick_lease& lease);
  const nearpick_endpoint* Choose(Asker& asker, const nearpick_lease* earlier_try,
                                  nearpick_lease& lease);
  const nearpick_endpoint* ChooseAfterMiss(Asker& asker, Time now, nearpick_lease& lease);
  void EndTry(Hosts::value_type& host, const Outcome& outcome, Time now);
  nearpick_lease AcquireLate(std::string_view address, Host& host);
  void Release(Host& host, std::size_t oldest);
  bool ReleaseUnlogged(Time now, bool is_full);
  Time::duration SweepInterval() const;
  void Publish();

  // What every try touches comes first, to share cache lines.
  envoy::Cluster* const cluster_;
  // Null until the first pick. Envoy also makes balancers that never pick.
  Owned<nearpick_selector> selector_;
  Owned<nearpick_picker> picker_;
  Time tick_at_ = Time::max();
  Time upkeep_at_;
  // Tries that were released as unlogged, less the logs that then found no lease. Above 0, the
  // cluster has tries of both kinds. At 0, a guess that one is over could only be wrong.
  std::uint64_t unlogged_ = 0;
  Time logged_at_;
  // Only the access logger can end a lease, so none is taken until it is seen to cover this
  // cluster.
  bool is_logged_ = false;
  bool wants_sweep_ = false;  // Before the next upkeep, which always makes one.
  // What the policy has a use for. A question to Envoy costs more than a pick, so no other is put.
  bool reads_keys_ = true;
  bool has_limits_ = true;
  bool sheds_ = false;  // A Plan has had a `drop`.
  bool can_mark_ = envoy::ReadState != nullptr && envoy::WriteState != nullptr;
  Tally tally_;

  const Settings& settings_;
  std::string cluster_name_;
  Hosts hosts_;
  Time sweep_at_;
  Time full_sweep_at_;
};

}  // namespace balancer

#endif  // NEARPICK_EXAMPLES_ENVOY_BALANCER_H_
