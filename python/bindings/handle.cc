#include "handle.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <unordered_map>

#include "load_report.h"
#include "references.h"
#include "values.h"

namespace nearpick::python {
namespace {

// CountKeys() runs Python's signal handlers this often, so that Ctrl-C can stop it.
constexpr std::uint64_t kKeyedPicksPerBatch = 1U << 20;

// Destroying a Selector or a View can wait for the writer lock, and for listeners. A Cache that
// is changing a Selector, without the GIL, may turn out to be its last owner.
template <typename T>
std::shared_ptr<T> Own(T value) {
  return std::shared_ptr<T>(new T(std::move(value)), [](T* owned) {
    // As Python exits, a daemon thread that was stopped inside a Filter holds that lock for ever.
    if (Py_IsInitialized() == 0) return;
    const py::gil_scoped_acquire locked;
    Unlocked([owned] { delete owned; });
  });
}

// The change has been made by now, so what a listener raises cannot be raised to its maker.
template <typename News>
std::function<void(const News&)> ToListener(const py::object& listener,
                                            py::list (*rows_of)(const News&)) {
  if (listener.is_none()) return nullptr;
  return [shared = Share(listener), rows_of](const News& news) {
    const py::gil_scoped_acquire locked;
    try {
      py::handle(static_cast<PyObject*>(shared.get()))(Plan(news.plan), rows_of(news));
    } catch (py::error_already_set& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) {
        PyErr_SetInterrupt();  // It comes again once the call has returned.
      } else {
        error.discard_as_unraisable("a nearpick listener");
      }
    }
  };
}

py::list PoolRows(const TrafficStatus& status) {
  py::list rows;
  for (const ActivePool& pool : status.pools) {
    rows.append(py::make_tuple(Text(pool.path), pool.share, Text(pool.why), pool.panic));
  }
  return rows;
}

py::list RoleRows(const PlanChange& change) {
  const auto name = [](Role role) {
    return role == Role::kActive ? "active" : role == Role::kStandby ? "standby" : "none";
  };
  py::list rows;
  for (const auto& [endpoint, before, after] : change.endpoints) {
    const py::handle object(static_cast<PyObject*>(endpoint->user_data.get()));
    rows.append(py::make_tuple(object, name(before), name(after)));
  }
  return rows;
}

}  // namespace

void RefuseInFilter() {
  if (InFilter()) Raise(ErrorClass("ConfigError")("a Filter must not change a Selector or clock"));
}

Handle::Handle(Selector selector)
    : selector_(Own(std::move(selector))),
      view_(selector_),
      picking_(std::make_shared<std::vector<std::weak_ptr<Handle>>>()) {}

Handle::Handle(const Handle& parent, View view)
    : selector_(parent.selector_), view_(Own(std::move(view))), picking_(parent.picking_) {}

template <typename Function>
auto Handle::WithPickerUnlocked(const Function& function) {
  return WithOwnPicker([&](Picker& picker) { return Unlocked([&] { return function(picker); }); });
}

std::pair<Plan, std::vector<std::uint64_t>> Handle::Count(std::uint64_t picks) {
  PickCounts counted = WithPickerUnlocked([&](Picker& picker) { return picker.Count(picks); });
  return {std::move(counted.plan), std::move(counted.counts)};
}

std::pair<py::tuple, std::vector<std::uint64_t>> Handle::CountKeys(std::uint64_t picks,
                                                                   const py::list& keys,
                                                                   const std::string& by) {
  std::vector<RequestKey> hashed;
  hashed.reserve(keys.size());
  for (const py::handle key : keys) hashed.push_back(ToKey(key));

  // By the Python object, which this keeps alive: an update may reuse an Endpoint's address.
  std::unordered_map<std::shared_ptr<void>, std::size_t> rows;
  std::vector<std::string> groups;
  std::vector<std::uint64_t> counts;
  for (std::uint64_t done = 0; done < picks && !hashed.empty();) {
    done += WithPickerUnlocked([&](Picker& picker) {
      const std::uint64_t batch = std::min(picks - done, kKeyedPicksPerBatch);
      for (std::uint64_t i = done; i < done + batch; ++i) {
        const Endpoint* endpoint = picker.Pick({.key = hashed[i % hashed.size()]});
        if (endpoint == nullptr) continue;
        const auto [row, is_new] = rows.try_emplace(endpoint->user_data, counts.size());
        if (is_new) {
          groups.push_back(GroupOf(*endpoint, by));
          counts.push_back(0);
        }
        ++counts[row->second];
      }
      return batch;
    });
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }
  return {Texts(groups), std::move(counts)};
}

Plan Handle::Explain() {
  TickIfDue();
  return view_->Explain();
}

py::list Handle::Counters() {
  TickIfDue();
  py::list rows;
  for (const EndpointCounters& each : Unlocked([&] { return selector_->Counters(); })) {
    rows.append(py::make_tuple(
        Text(each.identity), Text(each.address), Text(each.name), each.in_flight, each.successes,
        each.failures, each.released, each.ejections, each.is_ejected, each.latency_count,
        absl::ToDoubleSeconds(each.latency_sum), FromLoadReport(each.load),
        each.load ? py::cast(absl::ToDoubleSeconds(each.load_age)) : py::none(),
        each.ignored_load_reports));
  }
  return rows;
}

py::str Handle::Prometheus(const std::vector<std::pair<Handle*, Labels>>& handles) {
  std::vector<LabelledCounters> all;
  for (const auto& each : handles) {
    each.first->TickIfDue();
    all.push_back({Unlocked([&] { return each.first->selector_->Counters(); }), each.second});
  }
  return Text(ValueOf([&] { return ToPrometheus(all); }));
}

void Handle::Update(const py::list& objects, const py::object& references) {
  const std::vector<Endpoint> endpoints = ToEndpoints(objects, ListOf(references));
  Unpin();
  Change([&] { return selector_->Update(endpoints); });
}

void Handle::Apply(std::vector<std::string> remove, const py::list& upsert, const py::dict& health,
                   const py::object& references) {
  Changes changes{.remove = std::move(remove), .upsert = ToEndpoints(upsert, ListOf(references))};
  for (const auto& [identity, name] : health) {
    changes.health.push_back({identity.cast<std::string>(), ToHealth(name)});
  }
  Unpin();
  Change([&] { return selector_->Apply(changes); });
}

void Handle::SetHealth(const std::string& identity, const py::str& name) {
  const Health health = ToHealth(name);
  Change([&] { return selector_->SetHealth(identity, health); });
}

void Handle::ReportLoad(const std::string& identity, const py::object& load) {
  const LoadReport report = ToLoadReport(load);
  Unlocked([&] { selector_->ReportLoad(identity, report); });
}

void Handle::SetPolicy(const Policy& policy) {
  Change([&] { return view_->SetPolicy(policy); });
}

void Handle::SetClient(const py::object& object) {
  const Client client = ToClient(object);
  Change([&] { return view_->SetClient(client); });
}

void Handle::SetDemand(const py::list& pairs) {
  const std::vector<Demand> demand = ToDemand(pairs);
  Change([&] { return view_->SetDemand(demand); });
}

void Handle::SetListener(const py::object& listener, double min_interval) {
  const auto call = ToListener(listener, PoolRows);
  TickIfDue();
  Change([&] { return view_->SetListener(call, absl::Seconds(min_interval)); });
}

void Handle::SetPlanListener(const py::object& listener) {
  const auto call = ToListener(listener, RoleRows);
  TickIfDue();
  Change([&] { return view_->SetPlanListener(call); });
}

Handle Handle::NewView(const Policy& policy, const py::object& object) const {
  RefuseInFilter();
  const Client client = ToClient(object);
  return {*this, ValueOf([&] { return selector_->NewView(policy, client); })};
}

Handle Handle::NewSubset(const Labels& labels) const {
  RefuseInFilter();
  return {*this, ValueOf([&] { return view_->NewSubset(labels); })};
}

void Handle::RenewPicker() {
  auto fresh = Unlocked([&] { return std::make_unique<Picker>(view_->NewPicker()); });
  if (picker_ == nullptr || picker_forks_ != forks_) picker_.swap(fresh);
  picker_forks_ = forks_;
  if (has_picked_) return;
  if (picking_->size() == picking_->capacity()) {
    std::erase_if(*picking_, [](const auto& each) { return each.expired(); });
    picking_->reserve(2 * picking_->size() + 1);
  }
  picking_->push_back(weak_from_this());
  has_picked_ = true;
}

// Lets the change that follows free the endpoints that it removes.
void Handle::Unpin() {
  const Call defers_finalizers;
  for (const std::weak_ptr<Handle>& each : *picking_) {
    const std::shared_ptr<Handle> handle = each.lock();
    if (handle != nullptr && handle->picker_ != nullptr) handle->picker_->Release();
  }
}

// The last Plan still serves, so a filter that fails here costs a warning, not the pick.
void Handle::Tick() {
  try {
    (void)ValueOf([&] { return selector_->Tick(); });
  } catch (const py::error_already_set& error) {
    if (!error.matches(ErrorClass("ConfigError"))) throw;
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "nearpick keeps the last Plan: %S",
                         error.value().ptr()) != 0) {
      throw py::error_already_set();
    }
  }
}

void Handle::RaiseMiss(Miss miss) const {
  std::string why;
  if (miss == Miss::kAllAvoided) {
    why = "every endpoint that the request may go to is avoided";
  } else if (miss == Miss::kAllFull) {
    why = "every endpoint that the request may go to is at its limit of requests in flight";
  } else {
    why = Unlocked([&] { return view_->Explain().why_dropped(); });
  }
  Raise(ErrorClass("NoEndpointError")(Text(MissName(miss)), Text(why)));
}

}  // namespace nearpick::python
