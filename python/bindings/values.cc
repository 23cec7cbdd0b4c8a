#include "values.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "method.h"

namespace nearpick::python {
namespace {

py::module_ Model() { return py::module_::import("nearpick._model"); }

// Names are interned once: making a string for each look-up would double the cost of an update.
class Field {
 public:
  explicit Field(const char* name) : name_(PyUnicode_InternFromString(name)) {}

  py::object operator()(py::handle owner) const { return owner.attr(name_); }
  std::string String(py::handle owner) const { return (*this)(owner).cast<std::string>(); }

 private:
  py::handle name_;  // Never freed.
};

struct Fields {
  Field address{"address"}, identity{"identity"}, name{"name"};
  Field created_at{"created_at"}, ready_at{"ready_at"};
  Field node{"node"}, zone{"zone"}, region{"region"}, subzone{"subzone"};
  Field weight{"weight"}, priority{"priority"}, health{"health"}, labels{"labels"};
  Field zone_hints{"zone_hints"}, node_hints{"node_hints"}, hash_key{"hash_key"};
  Field max_in_flight{"max_in_flight"}, subset{"subset"};
  Field peer_index{"peer_index"}, peer_count{"peer_count"};
};

const Fields& TheFields() {
  static const Fields fields;
  return fields;
}

std::optional<absl::Time> ToOptionalTime(py::handle datetime) {
  if (datetime.is_none()) return std::nullopt;
  return ToTime(datetime);
}

py::dict FromLabels(const Labels& labels) {
  py::dict dict;
  for (const auto& [key, value] : labels) dict[Text(key)] = Text(value);
  return dict;
}

Endpoint ToEndpoint(py::handle object, const std::shared_ptr<ReferenceList>& list) {
  const Fields& field = TheFields();
  return {
      .address = field.address.String(object),
      .identity = field.identity.String(object),
      .name = field.name.String(object),
      .created_at = ToOptionalTime(field.created_at(object)),
      .ready_at = ToOptionalTime(field.ready_at(object)),
      .node = field.node.String(object),
      .zone = field.zone.String(object),
      .region = field.region.String(object),
      .subzone = field.subzone.String(object),
      .weight = field.weight(object).cast<std::uint32_t>(),
      .priority = field.priority(object).cast<std::uint32_t>(),
      .health = ToHealth(field.health(object)),
      .labels = field.labels(object).cast<Labels>(),
      .zone_hints = field.zone_hints(object).cast<std::vector<std::string>>(),
      .node_hints = field.node_hints(object).cast<std::vector<std::string>>(),
      .hash_key = field.hash_key.String(object),
      .max_in_flight = field.max_in_flight(object).cast<std::uint32_t>(),
      .user_data = Share(object, list),
  };
}

}  // namespace

absl::Time ToTime(py::handle datetime) {
  return absl::FromUnixMicros(Model().attr("to_microseconds")(datetime).cast<std::int64_t>());
}

py::object FromTime(absl::Time time) {
  return Model().attr("from_microseconds")(absl::ToUnixMicros(time));
}

py::object FromOptionalTime(const std::optional<absl::Time>& time) {
  if (!time) return py::none();
  return FromTime(*time);
}

std::optional<absl::Duration> ToDuration(std::optional<double> seconds) {
  if (!seconds) return std::nullopt;
  return absl::Seconds(*seconds);
}

Health ToHealth(py::handle name) {
  const auto text = name.cast<std::string>();
  for (const Health health :
       {Health::kHealthy, Health::kDegraded, Health::kDraining, Health::kUnhealthy}) {
    if (HealthName(health) == text) return health;
  }
  throw py::value_error("unknown health: " + text);
}

std::optional<Condition> ToCondition(const Policy* policy) {
  if (policy == nullptr) return std::nullopt;
  return policy->stages.at(0).As<Match>()->condition;
}

Client ToClient(py::handle client) {
  const Fields& field = TheFields();
  return {
      .node = field.node.String(client),
      .zone = field.zone.String(client),
      .region = field.region.String(client),
      .subzone = field.subzone.String(client),
      .labels = field.labels(client).cast<Labels>(),
      .subset = field.subset(client).cast<Labels>(),
      .peer_index = field.peer_index(client).cast<std::uint32_t>(),
      .peer_count = field.peer_count(client).cast<std::uint32_t>(),
  };
}

py::object FromClient(const Client& client) {
  return Model().attr("Client")(
      py::arg("node") = Text(client.node), py::arg("zone") = Text(client.zone),
      py::arg("region") = Text(client.region), py::arg("subzone") = Text(client.subzone),
      py::arg("labels") = FromLabels(client.labels), py::arg("subset") = FromLabels(client.subset),
      py::arg("peer_index") = client.peer_index, py::arg("peer_count") = client.peer_count);
}

std::vector<Demand> ToDemand(const py::list& pairs) {
  std::vector<Demand> demand;
  demand.reserve(pairs.size());
  for (const py::handle pair : pairs) {
    const auto [place, amount] = pair.cast<std::pair<py::object, double>>();
    demand.push_back({.place = ToClient(place), .amount = amount});
  }
  return demand;
}

std::vector<Endpoint> ToEndpoints(const py::list& endpoints,
                                  const std::shared_ptr<ReferenceList>& list) {
  std::vector<Endpoint> result;
  result.reserve(endpoints.size());
  for (const py::handle endpoint : endpoints) result.push_back(ToEndpoint(endpoint, list));
  return result;
}

py::object FromEndpoint(const Endpoint& endpoint) {
  if (endpoint.user_data != nullptr) {
    return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(endpoint.user_data.get()));
  }
  py::dict fields;
  fields["address"] = Text(endpoint.address);
  fields["identity"] = Text(endpoint.identity);
  fields["name"] = Text(endpoint.name);
  fields["created_at"] = FromOptionalTime(endpoint.created_at);
  fields["ready_at"] = FromOptionalTime(endpoint.ready_at);
  fields["node"] = Text(endpoint.node);
  fields["zone"] = Text(endpoint.zone);
  fields["region"] = Text(endpoint.region);
  fields["subzone"] = Text(endpoint.subzone);
  fields["weight"] = endpoint.weight;
  fields["priority"] = endpoint.priority;
  fields["health"] = Text(HealthName(endpoint.health));
  fields["labels"] = FromLabels(endpoint.labels);
  fields["zone_hints"] = Texts(endpoint.zone_hints);
  fields["node_hints"] = Texts(endpoint.node_hints);
  fields["hash_key"] = Text(endpoint.hash_key);
  fields["max_in_flight"] = endpoint.max_in_flight;
  return Model().attr("Endpoint")(**fields);
}

std::string GroupOf(const Endpoint& endpoint, const std::string& key) {
  if (key == "address") return endpoint.address;
  if (key == "identity") return endpoint.identity;
  if (key == "name") return endpoint.name;
  return KeyValue(endpoint, key).value_or("");
}

RequestKey ToKey(py::handle key) {
  PyObject* object = key.ptr();
  if (key.is_none()) return {};
  if (PyUnicode_Check(object)) {
    Py_ssize_t size = 0;
    if (const char* text = PyUnicode_AsUTF8AndSize(object, &size)) {
      return std::string_view(text, static_cast<std::size_t>(size));
    }
    PyErr_Clear();
  } else if (PyBytes_Check(object)) {
    return std::string_view(py::reinterpret_borrow<py::bytes>(key));
  } else if (PyLong_CheckExact(object)) {
    int overflow = 0;
    const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return number;
  }
  return RequestCheck("key_bytes")(key).cast<std::string>();
}

}  // namespace nearpick::python
