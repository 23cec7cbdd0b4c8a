#include "nearpick/selector.h"

#include <utility>

#include "base/check.h"
#include "base/guard.h"
#include "model/validate.h"
#include "select/core.h"

namespace nearpick {
namespace {

using internal::CompiledPolicy;
using internal::Guarded;
using internal::ViewState;

// Ejection is of the endpoints, which all Views share, so only the Selector's own policy has a say.
absl::StatusOr<std::shared_ptr<const CompiledPolicy>> CompileFor(std::uint32_t view,
                                                                 Policy policy) {
  if (view != internal::SelectorShared::kFirstView && policy.ejection) {
    policy.warnings.emplace_back("ejection has no effect in a View; set it on the Selector");
  }
  return CompiledPolicy::Compile(std::move(policy));
}

// One that has yet to join the Selector.
std::shared_ptr<ViewState> MakeView(internal::SelectorCore& core) {
  auto view = std::make_shared<ViewState>();
  view->number =
      core.shared()->AddView(std::shared_ptr<const internal::SnapshotSlot>(view, &view->channel));
  return view;
}

absl::StatusOr<std::shared_ptr<ViewState>> AddView(internal::SelectorCore& core, Policy policy,
                                                   Client client) {
  std::shared_ptr<ViewState> view = MakeView(core);
  auto compiled = CompileFor(view->number, std::move(policy));
  if (!compiled.ok()) return compiled.status();
  NEARPICK_RETURN_IF_ERROR(core.Commit({.view = view,
                                        .policy = *std::move(compiled),
                                        .client = std::move(client),
                                        .demand = std::make_shared<std::vector<Demand>>()}));
  return view;
}

}  // namespace

View::View(std::shared_ptr<internal::SelectorCore> core, std::shared_ptr<ViewState> state)
    : core_(std::move(core)), state_(std::move(state)) {}

Picker View::NewPicker() const {
  return {std::shared_ptr<internal::SnapshotSlot>(state_, &state_->channel),
          core_->NextPickerSeed()};
}

Plan View::Explain() const {
  if (state_->publication != nullptr) return state_->publication->Explain(state_->channel);
  return state_->channel.Read()->plan;
}

absl::StatusOr<View> View::NewSubset(Labels labels) const {
  return Guarded("Selector", [&]() -> absl::StatusOr<View> {
    std::shared_ptr<ViewState> view = MakeView(*core_);
    view->leader = state_;
    NEARPICK_RETURN_IF_ERROR(core_->Commit({.view = view, .subset = std::move(labels)}));
    return View(core_, std::move(view));
  });
}

absl::Status View::SetPolicy(Policy policy, std::optional<Client> client,
                             std::optional<std::vector<Demand>> demand) {
  return Guarded("Selector", [&] {
    auto compiled = CompileFor(state_->number, std::move(policy));
    if (!compiled.ok()) return compiled.status();
    if (demand) NEARPICK_RETURN_IF_ERROR(internal::ValidateDemand(*demand));
    return core_->Commit(
        {.view = state_,
         .policy = *std::move(compiled),
         .client = std::move(client),
         .demand = demand ? std::make_shared<std::vector<Demand>>(*std::move(demand)) : nullptr});
  });
}

absl::Status View::SetClient(Client client) {
  return core_->Commit({.view = state_, .client = std::move(client)});
}

absl::Status View::SetDemand(std::vector<Demand> demand) {
  return Guarded("Selector", [&] {
    NEARPICK_RETURN_IF_ERROR(internal::ValidateDemand(demand));
    return core_->Commit(
        {.view = state_, .demand = std::make_shared<std::vector<Demand>>(std::move(demand))});
  });
}

absl::Status View::SetListener(std::function<void(const TrafficStatus&)> listener,
                               absl::Duration min_interval) {
  return Guarded("Selector", [&] {
    NEARPICK_RETURN_IF_ERROR(internal::CheckDuration("min_interval", min_interval));
    std::shared_ptr<internal::Listener> made;
    if (listener) made = std::make_shared<internal::Listener>(std::move(listener), min_interval);
    return core_->Commit({.view = state_, .listener = std::move(made)});
  });
}

absl::Status View::SetPlanListener(std::function<void(const PlanChange&)> listener) {
  return Guarded("Selector", [&] {
    std::shared_ptr<internal::PlanListener> made;
    if (listener) made = std::make_shared<internal::PlanListener>(std::move(listener));
    return core_->Commit({.view = state_, .plan_listener = std::move(made)});
  });
}

absl::StatusOr<Selector> Selector::Create(Policy policy, Client client, SelectorOptions options) {
  return Guarded("Selector", [&]() -> absl::StatusOr<Selector> {
    auto core = internal::SelectorCore::Create(std::move(options));
    auto view = AddView(*core, std::move(policy), std::move(client));
    if (!view.ok()) return view.status();
    return Selector(std::move(core), *std::move(view));
  });
}

Selector& Selector::operator=(Selector&& other) noexcept {
  if (this != &other) {
    if (core_ != nullptr) core_->Close();
    View::operator=(std::move(other));
  }
  return *this;
}

Selector::~Selector() {
  if (core_ != nullptr) core_->Close();
}

absl::Status Selector::Update(std::span<const Endpoint> endpoints) {
  return core_->Commit({.endpoints = endpoints});
}

absl::Status Selector::Apply(const Changes& changes) { return core_->Commit({.batch = &changes}); }

absl::Status Selector::Reconfigure(std::span<const Endpoint> endpoints, Policy policy,
                                   Client client, std::vector<Demand> demand) {
  return Guarded("Selector", [&] {
    auto compiled = CompiledPolicy::Compile(std::move(policy));
    if (!compiled.ok()) return compiled.status();
    NEARPICK_RETURN_IF_ERROR(internal::ValidateDemand(demand));
    return core_->Commit({.endpoints = endpoints,
                          .view = state_,
                          .policy = *std::move(compiled),
                          .client = std::move(client),
                          .demand = std::make_shared<std::vector<Demand>>(std::move(demand))});
  });
}

absl::Status Selector::SetHealth(std::string_view identity, Health health) {
  return Guarded("Selector", [&] { return Apply({.health = {{std::string(identity), health}}}); });
}

void Selector::ReportLoad(std::string_view identity, const LoadReport& load) {
  const Plan plan = Explain();
  const internal::EndpointSet& endpoints = plan.data().planner().endpoint_set();
  if (const std::optional<internal::Row> row = endpoints.Find(identity)) {
    internal::LiveEndpoint::Of(endpoints[*row]).account()->StoreLoad(load);
  }
}

absl::StatusOr<View> Selector::NewView(Policy policy, Client client) {
  return Guarded("Selector", [&]() -> absl::StatusOr<View> {
    auto view = AddView(*core_, std::move(policy), std::move(client));
    if (!view.ok()) return view.status();
    return View(core_, *std::move(view));
  });
}

std::vector<EndpointCounters> Selector::Counters() const {
  const Plan plan = Explain();
  const internal::ClusterState& cluster = plan.data().planner().cluster();
  std::vector<EndpointCounters> all;
  const std::int64_t now = core_->shared()->Nanos();
  all.reserve(cluster.endpoint_set->size());
  for (const Endpoint* endpoint : cluster.endpoint_set->members()) {
    EndpointCounters& counters =
        all.emplace_back(EndpointCounters{endpoint->identity, endpoint->address, endpoint->name});
    internal::EndpointState& account = *internal::LiveEndpoint::Of(*endpoint).account();
    account.With([&](const internal::OutcomeStats& history, std::uint64_t in_flight) {
      counters.in_flight = in_flight;
      counters.successes = history.successes;
      counters.failures = history.failures;
      counters.released = history.released;
      counters.ejections = history.ejections;
      counters.latency_count = history.latency_count;
      counters.latency_sum = history.latency_sum;
    });
    const internal::LoadSlot& slot = account.load_slot();
    counters.ignored_load_reports = slot.ignored();
    if (const auto age = slot.Age(now); age && absl::Nanoseconds(*age) < LoadReport::kLifetime) {
      counters.load = slot.latest();
      counters.load_age = absl::Nanoseconds(*age);
    }
  }
  for (const auto& [row, until] : cluster.ejected) all[row].is_ejected = true;
  return all;
}

absl::StatusOr<absl::Duration> Selector::Tick() {
  NEARPICK_RETURN_IF_ERROR(core_->Tick(false));
  return TimeUntilTick();
}

absl::Duration Selector::TimeUntilTick() const { return core_->TimeUntilTick(); }

}  // namespace nearpick
