// Converts the values of nearpick._model, which has checked their types and ranges. Needs the GIL.

#ifndef NEARPICK_PYTHON_BINDINGS_VALUES_H_
#define NEARPICK_PYTHON_BINDINGS_VALUES_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "bridge.h"
#include "nearpick/nearpick.h"

namespace nearpick::python {

absl::Time ToTime(py::handle datetime);
py::object FromTime(absl::Time time);  // Clamped to the years that datetime has.
py::object FromOptionalTime(const std::optional<absl::Time>& time);
std::optional<absl::Duration> ToDuration(std::optional<double> seconds);

Health ToHealth(py::handle name);
// A condition arrives as a policy of one `match` stage, so that one reader checks all conditions.
std::optional<Condition> ToCondition(const Policy* policy);

Client ToClient(py::handle client);
py::object FromClient(const Client& client);
std::vector<Demand> ToDemand(const py::list& pairs);  // Of a Client and an amount.

// The Python object itself becomes each Endpoint's user_data, so that a pick converts nothing.
std::vector<Endpoint> ToEndpoints(const py::list& endpoints,
                                  const std::shared_ptr<ReferenceList>& list = {});
// That object; or a new one, for an endpoint that came from a file.
py::object FromEndpoint(const Endpoint& endpoint);
// Its "address", "identity", "name" or any key; empty if it has none. Needs no GIL.
std::string GroupOf(const Endpoint& endpoint, const std::string& key);

RequestKey ToKey(py::handle key);  // Checks it too. None is no key.

}  // namespace nearpick::python

#endif  // NEARPICK_PYTHON_BINDINGS_VALUES_H_
