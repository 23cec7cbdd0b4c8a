#include "references.h"

#include "collected_type.h"
#include "module.h"

namespace nearpick::python {
namespace {

struct References {
  int Traverse(visitproc visit, void* arg) const {
    for (PyObject* each : *list) Py_VISIT(each);
    return 0;
  }

  std::shared_ptr<ReferenceList> list = std::make_shared<ReferenceList>();
};

using ReferencesType = CollectedType<References>;

}  // namespace

const std::shared_ptr<ReferenceList>& ListOf(py::handle references) {
  if (!ReferencesType::IsTypeOf(references)) throw py::type_error("expected References");
  return ReferencesType::StateOf(references).list;
}

void BindReferences(py::module_& module) {
  ReferencesType::Bind(module, "nearpick._core.References");
  module.def("new_references", [] { return ReferencesType::New({}); });
}

}  // namespace nearpick::python
