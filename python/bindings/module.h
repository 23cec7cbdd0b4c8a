// The parts of nearpick._core. python/nearpick/_core.pyi describes what they define.

#ifndef NEARPICK_PYTHON_BINDINGS_MODULE_H_
#define NEARPICK_PYTHON_BINDINGS_MODULE_H_

#include "bridge.h"

namespace nearpick::python {

void BindPlan(py::module_& module);
void BindAdvise(py::module_& module);
void BindAnchor(py::module_& module);
void BindConfig(py::module_& module);
void BindExport(py::module_& module);
void BindFleet(py::module_& module);
void BindTimeline(py::module_& module);
void BindTimes(py::module_& module);
void BindSimulate(py::module_& module);
void BindSkipper(py::module_& module);
void BindSelector(py::module_& module);
void BindLease(py::module_& module);
void BindLoadReport(py::module_& module);
void BindPicking(py::module_& module);
void BindReferences(py::module_& module);
void BindServe(py::module_& module);
void BindWatch(py::module_& module);
void BindWorkload(py::module_& module);

}  // namespace nearpick::python

#endif  // NEARPICK_PYTHON_BINDINGS_MODULE_H_
