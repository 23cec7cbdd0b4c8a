// Plain CPython types whose objects the cycle collector can look into.

#ifndef NEARPICK_PYTHON_BINDINGS_COLLECTED_TYPE_H_
#define NEARPICK_PYTHON_BINDINGS_COLLECTED_TYPE_H_

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "bridge.h"

namespace nearpick::python {

// The one Python type whose objects each hold a State. Only C++ makes them. The State shows the
// collector its references in `int Traverse(visitproc, void*)`. There is no tp_clear: a cycle also
// runs through the host's objects, and is broken there.
template <typename State>
class CollectedType {
 public:
  // `name` is a literal, with the package's.
  static void Bind(py::module_& module, const char* name, std::vector<PyType_Slot> slots = {}) {
    slots.push_back({Py_tp_traverse, reinterpret_cast<void*>(Traverse)});
    slots.push_back({Py_tp_dealloc, reinterpret_cast<void*>(Free)});
    slots.push_back({});
    PyType_Spec spec = {name, sizeof(Object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                        slots.data()};
    PyObject* type = PyType_FromSpec(&spec);
    if (type == nullptr) throw py::error_already_set();
    type_ = reinterpret_cast<PyTypeObject*>(type);
    module.attr(std::strrchr(name, '.') + 1) = py::handle(type);
  }

  static py::object New(State&& state) {
    auto* object = PyObject_GC_New(Object, type_);
    if (object == nullptr) throw py::error_already_set();
    std::construct_at(&object->state, std::move(state));
    PyObject_GC_Track(object);
    return py::reinterpret_steal<py::object>(&object->base);
  }

  static bool IsTypeOf(py::handle object) { return Py_TYPE(object.ptr()) == type_; }
  static State& StateOf(py::handle self) { return reinterpret_cast<Object*>(self.ptr())->state; }

 private:
  struct Object {
    PyObject base;
    State state;
  };

  static int Traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    return StateOf(self).Traverse(visit, arg);
  }

  static void Free(PyObject* self) {
    PyObject_GC_UnTrack(self);
    std::destroy_at(&StateOf(self));
    PyObject_GC_Del(self);
    Py_DECREF(type_);
  }

  static inline PyTypeObject* type_ = nullptr;  // Never freed.
};

}  // namespace nearpick::python

#endif  // NEARPICK_PYTHON_BINDINGS_COLLECTED_TYPE_H_
