#include "references.h"

#include <array>
#include <utility>

#include "module.h"

namespace nearpick::python {
namespace {

struct ReferencesObject {
  PyObject base;
  std::shared_ptr<ReferenceList> list;
};

PyTypeObject* references_type = nullptr;  // Never freed.

std::shared_ptr<ReferenceList>& ListIn(PyObject* self) {
  return reinterpret_cast<ReferencesObject*>(self)->list;
}

// There is no tp_clear: a cycle also runs through the host's objects, and is broken there.
int TraverseReferences(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  for (PyObject* each : *ListIn(self)) Py_VISIT(each);
  return 0;
}

void FreeReferences(PyObject* self) {
  PyObject_GC_UnTrack(self);
  std::destroy_at(&ListIn(self));
  PyObject_GC_Del(self);
  Py_DECREF(references_type);
}

py::object NewReferences() {
  auto list = std::make_shared<ReferenceList>();
  auto* object = PyObject_GC_New(ReferencesObject, references_type);
  if (object == nullptr) throw py::error_already_set();
  std::construct_at(&object->list, std::move(list));
  PyObject_GC_Track(object);
  return py::reinterpret_steal<py::object>(&object->base);
}

}  // namespace

const std::shared_ptr<ReferenceList>& ListOf(py::handle references) {
  if (Py_TYPE(references.ptr()) != references_type) throw py::type_error("expected References");
  return ListIn(references.ptr());
}

void BindReferences(py::module_& module) {
  std::array<PyType_Slot, 3> slots = {{
      {Py_tp_traverse, reinterpret_cast<void*>(TraverseReferences)},
      {Py_tp_dealloc, reinterpret_cast<void*>(FreeReferences)},
      {},
  }};
  PyType_Spec spec = {"nearpick._core.References", sizeof(ReferencesObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                      slots.data()};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw py::error_already_set();
  references_type = reinterpret_cast<PyTypeObject*>(type);
  module.attr("References") = py::handle(type);
  module.def("new_references", NewReferences);
}

}  // namespace nearpick::python
