// What `nearpick serve` needs beyond the public package.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "config/config_data.h"
#include "fleet/clients.h"
#include "module.h"
#include "nearpick/formats.h"
#include "nearpick/selector.h"
#include "values.h"

namespace nearpick::python {
namespace {

// A Selector that is only ever asked for its Plan, and so has no Python object for each endpoint.
// Ramps and holds last from one Setup to the next.
class LivePlan {
 public:
  explicit LivePlan(std::shared_ptr<ManualClock> clock)
      : selector_(ValueOf([&] {
          return Selector::Create({}, {}, {.clock = std::move(clock), .background_ticks = false});
        })) {}

  Plan Update(const Setup& setup) {
    return ValueOf([&]() -> absl::StatusOr<Plan> {
      const absl::Status status =
          selector_.Reconfigure(setup.endpoints, setup.policy, setup.client, setup.demand);
      if (!status.ok()) return status;
      if (const auto due = selector_.Tick(); !due.ok()) return due.status();
      Plan plan = selector_.Explain();
      planned_at_ = plan.time();
      return plan;
    });
  }

  // Whether time alone has outdated the last Plan. A ManualClock ticks its Selectors itself.
  bool IsDue() const {
    return selector_.TimeUntilTick() <= absl::ZeroDuration() ||
           selector_.Explain().time() != planned_at_;
  }

 private:
  Selector selector_;
  absl::Time planned_at_;
};

// The Setup's demand or, if it has none, the library's guess.
py::list ExpectedDemand(Setup setup) {
  if (!internal::SendsAnything(setup.demand)) {
    std::erase_if(setup.endpoints, [](const Endpoint& each) { return each.weight == 0; });
    setup.demand = internal::AssumedClients(setup.endpoints);
  }
  py::list places;
  for (const Demand& each : setup.demand) {
    if (each.amount <= 0) continue;
    places.append(py::make_tuple(Text(each.place.region), Text(each.place.zone), each.amount));
  }
  return places;
}

// Policies have no ==, so they are compared as documents. Writing the endpoints too would cost more
// than reading them did.
bool IsSameSetup(const Setup& a, const Setup& b) {
  if (a.endpoints != b.endpoints || a.client != b.client || a.demand != b.demand) return false;
  const auto first = WriteDocument({.policy = a.policy}, Syntax::kJson);
  return first.ok() && first == WriteDocument({.policy = b.policy}, Syntax::kJson);
}

// The name, number and protocol of each port; none unless the files hold such a Service.
py::list ServicePorts(const Config& config, const std::string& key) {
  py::list ports;
  if (const auto* service = config.data().cluster.FindService(key)) {
    for (const auto& port : service->ports) {
      ports.append(py::make_tuple(Text(port.name), port.number, Text(port.protocol)));
    }
  }
  return ports;
}

}  // namespace

void BindServe(py::module_& module) {
  py::class_<LivePlan>(module, "LivePlan")
      .def(py::init<std::shared_ptr<ManualClock>>())
      .def("update", &LivePlan::Update)
      .def("is_due", &LivePlan::IsDue);
  module.def("expected_demand", ExpectedDemand);
  module.def("is_same_setup", IsSameSetup);
  module.def("has_native_endpoints",
             [](const Config& config) { return config.data().native.CanResolve(); });
  module.def("check_replaces", [](const Config& config, const Config& last_good) {
    Call().Check(config.CheckReplaces(last_good.outline()));
  });
  module.def("service_ports", ServicePorts);
}

}  // namespace nearpick::python
