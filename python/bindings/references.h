// Shows Python's cycle collector the references that the library holds.

#ifndef NEARPICK_PYTHON_BINDINGS_REFERENCES_H_
#define NEARPICK_PYTHON_BINDINGS_REFERENCES_H_

#include <memory>

#include "bridge.h"

namespace nearpick::python {

// The list of a _core.References, which reports what is on it as its own. Whatever can hand those
// objects back to Python must keep it alive, or the collector may clear them.
const std::shared_ptr<ReferenceList>& ListOf(py::handle references);

}  // namespace nearpick::python

#endif  // NEARPICK_PYTHON_BINDINGS_REFERENCES_H_
