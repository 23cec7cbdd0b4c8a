#include "module.h"

PYBIND11_MODULE(_core, module) {
  module.doc() = "The C++ library. Private: use the names in nearpick.";
  module.attr("version") = NEARPICK_VERSION;
  nearpick::python::BindPlan(module);
  nearpick::python::BindConfig(module);
  nearpick::python::BindExport(module);
  nearpick::python::BindFleet(module);
  nearpick::python::BindTimeline(module);
  nearpick::python::BindTimes(module);
  nearpick::python::BindSimulate(module);
  nearpick::python::BindAdvise(module);
  nearpick::python::BindWorkload(module);
  nearpick::python::BindSkipper(module);
  nearpick::python::BindSelector(module);
  nearpick::python::BindWatch(module);
  nearpick::python::BindServe(module);
  nearpick::python::BindLease(module);
  nearpick::python::BindLoadReport(module);
  nearpick::python::BindPicking(module);
  nearpick::python::BindReferences(module);
  nearpick::python::BindAnchor(module);
}
