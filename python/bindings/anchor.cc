// A weak reference that lasts through the finalizers of a cycle, as Python's own does not.

#include <memory>
#include <utility>

#include "collected_type.h"
#include "module.h"

namespace nearpick::python {
namespace {

// Owns the object that is referred to. Guarded by the GIL.
struct Anchor {
  // The collector calls every finalizer, then looks through the cycle again to see whether one has
  // revived it, and only then tears it down (PEP 442). So that look is the last safe moment.
  int Traverse(visitproc visit, void* arg) {
    if (is_finalized) borrowed.reset();
    Py_VISIT(object.ptr());
    return 0;
  }

  py::object object;
  std::shared_ptr<py::handle> borrowed;  // After `object`, so that it is destroyed first.
  bool is_finalized = false;
};

using AnchorType = CollectedType<Anchor>;

void FinalizeAnchor(PyObject* self) { AnchorType::StateOf(self).is_finalized = true; }

py::tuple NewAnchor(py::object object) {
  auto borrowed = std::make_shared<py::handle>(object);
  py::cpp_function reference([weak = std::weak_ptr(borrowed)]() -> py::object {
    const std::shared_ptr<py::handle> alive = weak.lock();
    return py::reinterpret_borrow<py::object>(alive != nullptr ? *alive : py::handle(Py_None));
  });
  return py::make_tuple(AnchorType::New({std::move(object), std::move(borrowed)}), reference);
}

}  // namespace

void BindAnchor(py::module_& module) {
  AnchorType::Bind(module, "nearpick._core.Anchor",
                   {{Py_tp_finalize, reinterpret_cast<void*>(FinalizeAnchor)}});
  module.def("new_anchor", NewAnchor);
}

}  // namespace nearpick::python
