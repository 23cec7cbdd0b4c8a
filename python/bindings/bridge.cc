#include "bridge.h"

#include <stdexcept>

#include "values.h"

namespace nearpick::python {
namespace {

thread_local Call* current_call = nullptr;
thread_local int filter_depth = 0;

struct FilterScope {
  FilterScope() { ++filter_depth; }
  FilterScope(const FilterScope&) = delete;
  FilterScope& operator=(const FilterScope&) = delete;
  ~FilterScope() { --filter_depth; }
};

void DropReference(const Reference& reference) {
  if (current_call != nullptr) {
    current_call->Defer(reference);
    return;
  }
  const py::gil_scoped_acquire locked;
  if (reference.list != nullptr) reference.list->erase(reference.list->find(reference.object));
  Py_DECREF(reference.object);
}

class PythonFilter final : public Filter {
 public:
  PythonFilter(std::string name, py::handle predicate)
      : name_(std::move(name)), predicate_(Share(predicate)) {}

  std::string name() const override { return name_; }

  bool Keep(const Endpoint& endpoint, const Client& client) const override {
    const py::gil_scoped_acquire locked;
    const FilterScope scope;
    try {
      const py::handle predicate(static_cast<PyObject*>(predicate_.get()));
      return py::bool_(predicate(FromEndpoint(endpoint), ClientObject(client)));
    } catch (const py::error_already_set& error) {
      if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
      if (current_call != nullptr) current_call->set_cause(error.value());
      const py::bytes text = py::repr(error.value()).attr("encode")("utf-8", "backslashreplace");
      throw std::runtime_error(std::string(text));
    }
  }

 private:
  // A Plan asks about one client for every endpoint, so the last one is kept.
  py::object ClientObject(const Client& client) const {
    if (client_object_ != nullptr && client_ == client) {
      return py::reinterpret_borrow<py::object>(static_cast<PyObject*>(client_object_.get()));
    }
    py::object object = FromClient(client);
    client_ = client;
    client_object_ = Share(object);
    return object;
  }

  std::string name_;
  std::shared_ptr<void> predicate_;
  mutable Client client_;  // Guarded by the GIL, as is client_object_.
  mutable std::shared_ptr<void> client_object_;
};

}  // namespace

py::str Text(std::string_view text) {
  PyObject* object =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (object == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(object);
}

py::tuple Texts(const std::vector<std::string>& texts) {
  py::tuple tuple(texts.size());
  for (std::size_t i = 0; i < texts.size(); ++i) tuple[i] = Text(texts[i]);
  return tuple;
}

std::shared_ptr<void> Share(py::handle object, const std::shared_ptr<ReferenceList>& list) {
  if (list != nullptr) list->insert(object.ptr());
  const Reference reference = {object.inc_ref().ptr(), list};
  return {static_cast<void*>(reference.object), [reference](void*) { DropReference(reference); }};
}

std::shared_ptr<Filter> MakeFilter(std::string name, py::handle predicate) {
  return std::make_shared<PythonFilter>(std::move(name), predicate);
}

bool InFilter() { return filter_depth > 0; }

Call::Call() : outer_(std::exchange(current_call, this)) {}

Call::~Call() {
  current_call = outer_;
  for (const Reference& reference : dropped_) DropReference(reference);
}

void Call::Check(const absl::Status& status) const {
  if (status.ok()) return;
  // KeyboardInterrupt and SystemExit are not the filter's fault.
  if (cause_ && !py::isinstance(cause_, PyExc_Exception)) Raise(cause_);
  const py::object error = ErrorClass("ConfigError")(Text(std::string(status.message())));
  if (cause_) error.attr("__cause__") = cause_;
  Raise(error);
}

void Raise(const py::object& exception) {
  PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
  throw py::error_already_set();
}

py::object ErrorClass(const char* name) {
  return py::module_::import("nearpick._errors").attr(name);
}

}  // namespace nearpick::python
