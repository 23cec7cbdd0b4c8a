// The thread-safe owner of a set of endpoints.

#ifndef NEARPICK_SELECTOR_H_
#define NEARPICK_SELECTOR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "nearpick/clock.h"
#include "nearpick/endpoint.h"
#include "nearpick/load_report.h"
#include "nearpick/monitor.h"
#include "nearpick/picker.h"
#include "nearpick/plan.h"
#include "nearpick/policy.h"

namespace nearpick {
namespace internal {
struct ViewState;
}  // namespace internal

// A policy and a client over a Selector's endpoints, with a Plan and Pickers of its own.
// Thread-safe. It follows the Selector for as long as it, or one of its Pickers, exists; once the
// Selector is gone it keeps its last Plan and refuses changes.
class View {
 public:
  View(View&&) noexcept = default;
  View& operator=(View&&) noexcept = default;
  ~View() = default;

  Picker NewPicker() const;
  // The Plan that the Pickers follow now. It never waits for a change, and is O(1) but for a small
  // subset, whose entries for the other endpoints are worked out here.
  Plan Explain() const;

  // A View for the requests that carry these labels, in place of Client::subset. It follows this
  // View's policy, client and demand as they change. Make one a subset and keep it: its picks cost
  // what any do.
  absl::StatusOr<View> NewSubset(Labels labels) const;

  // A client or a demand that is given takes effect in the same step.
  absl::Status SetPolicy(Policy policy, std::optional<Client> client = std::nullopt,
                         std::optional<std::vector<Demand>> demand = std::nullopt);
  absl::Status SetClient(Client client);
  absl::Status SetDemand(std::vector<Demand> demand);

  // `listener` hears the present status at once, and again whenever other pools take traffic, one
  // enters or leaves panic, or traffic starts or stops being dropped. Changes within `min_interval`
  // of the last call are merged, and delivered by a tick. It runs on the thread of the change or
  // tick, one call at a time and under no lock, so it may use the Selector. Null removes it.
  absl::Status SetListener(std::function<void(const TrafficStatus&)> listener,
                           absl::Duration min_interval = absl::Seconds(1));
  // `listener` hears of the present Plan at once and then of each new one, with the endpoints that
  // began or ceased to take traffic or stand by. It runs once Pickers have the Plan, on the thread
  // of a change or tick, one call at a time and under no lock. Plans that come during a call are
  // merged into the next, as is a call that throws std::bad_alloc. It adds O(endpoints) to each
  // change. Null removes it.
  absl::Status SetPlanListener(std::function<void(const PlanChange&)> listener);

 private:
  friend class Selector;
  View(std::shared_ptr<internal::SelectorCore> core, std::shared_ptr<internal::ViewState> state);

  std::shared_ptr<internal::SelectorCore> core_;
  std::shared_ptr<internal::ViewState> state_;
};

struct SelectorOptions {
  std::shared_ptr<Clock> clock = {};       // Null is the real one.
  std::optional<std::uint64_t> seed = {};  // Of the Pickers and Aperture; by default the OS's.
  // Ramps, holds and ejections advance by replanning. On the real clock, threads that all Selectors
  // share do that. They start on first need, and again after a fork. Event loops turn this off and
  // call Tick().
  bool background_ticks = true;
  // Hears that a tick has become due sooner than Tick() last said, with the time until it. Called
  // under no lock, on the thread that made the change or, without background ticks, on one that
  // finished a Lease or reported a load.
  std::function<void(absl::Duration)> on_earlier_tick = {};
};

struct HealthReport {
  std::string identity = {};
  Health health = Health::kHealthy;
};

// A batch that costs one replan. Applied in the order of its fields.
struct Changes {
  std::vector<std::string> remove = {};   // Identities; unknown ones are ignored.
  std::vector<Endpoint> upsert = {};      // Added, or put in place of the same identity.
  std::vector<HealthReport> health = {};  // As for Selector::SetHealth().
};

// Thread-safe, and itself its first View. Each change is validated whole and published to every
// View as one immutable snapshot; a refused change alters nothing. A change costs O(endpoints) a
// View, on the calling thread, and never holds up a Picker. The user_data of a removed endpoint is
// freed by that change, or by a tick once the last Picker has moved on. If memory runs out, a
// member that returns a Status gives ResourceExhausted, and the others throw std::bad_alloc.
class Selector : public View {
 public:
  static absl::StatusOr<Selector> Create(Policy policy = {}, Client client = {},
                                         SelectorOptions options = {});

  Selector(Selector&&) noexcept = default;
  Selector& operator=(Selector&& other) noexcept;
  // Waits for a tick in progress: no Filter, Stage or listener runs after this returns.
  ~Selector();

  // Replaces the set. Copies only what changed, and publishes nothing if nothing did.
  absl::Status Update(std::span<const Endpoint> endpoints);
  absl::Status Apply(const Changes& changes);
  // Update(), SetPolicy(), SetClient() and SetDemand() as one change, as for a file that was read
  // again: no pick sees the new policy over the old endpoints.
  absl::Status Reconfigure(std::span<const Endpoint> endpoints, Policy policy, Client client = {},
                           std::vector<Demand> demand = {});
  // The verdict of the host's own checker. It survives updates, and the worse of it and
  // Endpoint::health applies. NotFound if the identity is not in the set.
  absl::Status SetHealth(std::string_view identity, Health health);
  // A report that came apart from a response, as from a probe or a stream. It reaches the Plans
  // with a later tick. An unknown identity is ignored. O(log endpoints), and never replans.
  void ReportLoad(std::string_view identity, const LoadReport& load);

  absl::StatusOr<View> NewView(Policy policy, Client client = {});

  // In identity order. Each endpoint is read at its own instant. O(endpoints).
  std::vector<EndpointCounters> Counters() const;

  // Replans if that is due, and returns the time until it next is; InfiniteDuration() if nothing
  // is waiting. If a Filter or Stage fails, the last Plan stays and it is due again in a second.
  absl::StatusOr<absl::Duration> Tick();
  // The same time, without replanning or locking. Reads the clock only if something is waiting.
  // With neither background ticks nor on_earlier_tick, a Lease can wake nobody, so with ejection on
  // it is then 50 ms at most. A first load report shortens it too, so ask again after requests.
  absl::Duration TimeUntilTick() const;

 private:
  Selector(std::shared_ptr<internal::SelectorCore> core, std::shared_ptr<internal::ViewState> state)
      : View(std::move(core), std::move(state)) {}
};

}  // namespace nearpick

#endif  // NEARPICK_SELECTOR_H_
