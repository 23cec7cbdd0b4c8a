#include "lease.h"

#include <array>
#include <cmath>
#include <memory>
#include <utility>

#include "collected_type.h"
#include "load_report.h"
#include "method.h"
#include "module.h"
#include "values.h"

namespace nearpick::python {
namespace {

// Guarded by the GIL. The Lease ends before `endpoint` is let go, so ending it never drops the last
// reference to a user's object, and no finalizer runs inside the library.
struct LeaseState {
  int Traverse(visitproc visit, void* arg) const {
    Py_VISIT(endpoint.ptr());
    return 0;
  }

  py::object endpoint;
  Lease lease;
  std::weak_ptr<Handle> handle;
};

using LeaseType = CollectedType<LeaseState>;

LeaseState& StateOf(py::handle self) { return LeaseType::StateOf(self); }

bool ToOutcome(py::handle ok) {
  if (!ok || ok.ptr() == Py_True) return true;
  return ok.ptr() != Py_False && RequestCheck("outcome")(ok).cast<bool>();
}

absl::Duration ToLatency(py::handle latency) {
  if (PyFloat_CheckExact(latency.ptr())) {
    const double seconds = PyFloat_AS_DOUBLE(latency.ptr());
    if (seconds >= 0 && std::isfinite(seconds)) return absl::Seconds(seconds);
  }
  return absl::Seconds(RequestCheck("latency_seconds")(latency).cast<double>());
}

py::object FinishLease(py::handle self, const Arguments& arguments) {
  const auto [ok, latency, load] = arguments.Match<3>("finish", {"ok", "latency", "load"});
  const bool succeeded = ToOutcome(ok);
  const LoadReport report = load && !load.is_none() ? ToLoadReport(load) : LoadReport();
  if (latency && !latency.is_none()) {
    StateOf(self).lease.Finish(succeeded, ToLatency(latency), report);
  } else {
    StateOf(self).lease.Finish(succeeded, report);
  }
  return py::none();
}

py::object ReportLease(py::handle self, const Arguments& arguments) {
  const auto [ok, latency] = arguments.Match<2>("report", {"ok", "latency"});
  const bool succeeded = ToOutcome(ok);
  if (latency && !latency.is_none()) {
    StateOf(self).lease.Report(succeeded, ToLatency(latency));
  } else {
    StateOf(self).lease.Report(succeeded);
  }
  return py::none();
}

py::object ReleaseLease(py::handle self, const Arguments& arguments) {
  const auto [latency] = arguments.Match<1>("release", {"latency"});
  if (latency && !latency.is_none()) {
    StateOf(self).lease.Release(ToLatency(latency));
  } else {
    StateOf(self).lease.Release();
  }
  return py::none();
}

py::object ExitLease(py::handle self, const Arguments& arguments) {
  const py::handle kind = arguments.Match<3>("__exit__", {"kind", "error", "traceback"})[0];
  Lease& lease = StateOf(self).lease;
  if (!kind || kind.is_none()) {
    lease.Finish(true);
  } else if (PyErr_GivenExceptionMatches(kind.ptr(), PyExc_Exception) != 0) {
    lease.Finish(false);
  } else {
    lease.Release();  // A cancellation, an interrupt or an exit is not the endpoint's fault.
  }
  return py::none();
}

PyObject* EnterLease(PyObject* self, PyObject* /*no arguments*/) { return Py_NewRef(self); }

PyObject* AdviseLease(PyObject* self, PyObject* /*no arguments*/) {
  return ToCPython([&] {
    // A program that only holds connections makes no other call that could tick.
    const std::shared_ptr<Handle> handle = StateOf(self).handle.lock();
    if (handle != nullptr) handle->TickIfDue();
    const Call defers_finalizers;
    return Text(AdviceName(StateOf(self).lease.Advise()));
  });
}

PyObject* LeaseEndpoint(PyObject* self, void* /*closure*/) {
  return Py_NewRef(StateOf(self).endpoint.ptr());
}

PyObject* LeaseIsActive(PyObject* self, void* /*closure*/) {
  return PyBool_FromLong(StateOf(self).lease ? 1 : 0);
}

PyObject* LeaseRepr(PyObject* self) {
  const LeaseState& state = StateOf(self);
  return PyUnicode_FromFormat("<Lease on %R, %s>", state.endpoint.ptr(),
                              state.lease ? "in flight" : "ended");
}

std::array<PyMethodDef, 7> lease_methods = {{
    FastMethod<FinishLease>("finish",
                            "finish($self, /, ok=True, latency=None, load=None)\n--\n\n"
                            "Report the outcome and end the Lease, unless it has ended."),
    FastMethod<ReportLease>("report",
                            "report($self, /, ok=True, latency=None)\n--\n\n"
                            "Report the outcome now, and keep the Lease in flight."),
    FastMethod<ReleaseLease>("release",
                             "release($self, /, latency=None)\n--\n\n"
                             "End the Lease with no verdict, as for a cancelled request."),
    {"advise", AdviseLease, METH_NOARGS,
     "advise($self, /)\n--\n\nWhether a long-lived connection should be made again, and why."},
    {"__enter__", EnterLease, METH_NOARGS, nullptr},
    FastMethod<ExitLease>("__exit__", nullptr),
    {},
}};

std::array<PyGetSetDef, 3> lease_properties = {{
    {"endpoint", LeaseEndpoint, nullptr, "Where the request goes. It outlasts the end.", nullptr},
    {"active", LeaseIsActive, nullptr, "True until it is finished or released.", nullptr},
    {},
}};

}  // namespace

py::object FromLease(Lease lease, const std::shared_ptr<Handle>& handle) {
  LeaseState state{FromEndpoint(*lease.endpoint()), {}, handle};
  state.lease = std::move(lease);
  return LeaseType::New(std::move(state));
}

void BindLease(py::module_& module) {
  std::string doc =
      "A request in flight, made by `acquire`.\n\n"
      "As a context manager it reports a success, or a failure if an Exception leaves the block.\n"
      "One that is cancelled, or collected unfinished, is released.";
  LeaseType::Bind(module, "nearpick.Lease",
                  {{Py_tp_doc, doc.data()},
                   {Py_tp_methods, lease_methods.data()},
                   {Py_tp_getset, lease_properties.data()},
                   {Py_tp_repr, reinterpret_cast<void*>(LeaseRepr)}});
}

}  // namespace nearpick::python
