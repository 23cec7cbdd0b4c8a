// The rules for crossing between Python and the library: the GIL, ownership and errors.

#ifndef NEARPICK_PYTHON_BINDINGS_BRIDGE_H_
#define NEARPICK_PYTHON_BINDINGS_BRIDGE_H_

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "nearpick/nearpick.h"

namespace nearpick::python {

namespace py = pybind11;

// Bytes that are not UTF-8, as a file's name may hold, become escapes.
py::str Text(std::string_view text);
py::tuple Texts(const std::vector<std::string>& texts);

using ReferenceList = std::unordered_multiset<PyObject*>;  // Guarded by the GIL.

struct Reference {
  PyObject* object;
  std::shared_ptr<ReferenceList> list;  // May be null.
};

// A reference that the library may copy and drop on any thread, with or without the GIL. It is on
// `list` until then.
std::shared_ptr<void> Share(py::handle object, const std::shared_ptr<ReferenceList>& list = {});

// Wraps a Python predicate of (Endpoint, Client).
std::shared_ptr<Filter> MakeFilter(std::string name, py::handle predicate);
// Whether this thread is in such a predicate, and so may hold a Selector's writer lock.
bool InFilter();

// One call into the library, made without the GIL. A thread that holds a writer lock may need the
// GIL for a filter, so anything that can wait for that lock has to go through here.
//
// References that the library drops meanwhile are let go when the Call ends, so that finalizers
// run under none of its locks, and the GIL is taken once rather than once an endpoint.
class Call {
 public:
  Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  template <typename Function>
  auto Run(const Function& function) {
    const py::gil_scoped_release unlocked;
    return function();
  }

  // Raises ConfigError unless the status is OK, chained to what a filter raised.
  void Check(const absl::Status& status) const;

  void Defer(const Reference& reference) { dropped_.push_back(reference); }
  void set_cause(py::object exception) { cause_ = std::move(exception); }

 private:
  Call* outer_;
  std::vector<Reference> dropped_;
  py::object cause_;
};

template <typename Function>
auto Unlocked(const Function& function) {
  return Call().Run(function);
}

// Runs a function that returns a StatusOr, and returns its value or raises.
template <typename Function>
auto ValueOf(const Function& function) {
  Call call;
  auto result = call.Run(function);
  call.Check(result.status());
  return *std::move(result);
}

// Raises an instance of an exception class.
[[noreturn]] void Raise(const py::object& exception);
// A class of nearpick._errors.
py::object ErrorClass(const char* name);

}  // namespace nearpick::python

#endif  // NEARPICK_PYTHON_BINDINGS_BRIDGE_H_
