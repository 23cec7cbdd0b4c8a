"""Lets Python collect a cycle that runs through the library."""

import weakref
from collections.abc import Callable

from . import _core
from ._model import Client, Endpoint

Predicate = Callable[[Endpoint, Client], object]


class Owner:
    """To the collector, it holds what the library holds for one View.

    The View and each of its Plans keep it alive. `references` are the Selector's endpoints.
    """

    def __init__(self, parent: "Owner | None" = None) -> None:
        self.references: _core.References = parent.references if parent else _core.new_references()
        self.predicates = weakref.WeakKeyDictionary[_Loan, Predicate]()
        self._parent = parent  # A subset follows its filters.

    def lend(self, predicate: Predicate) -> Predicate:
        """What to give the library. The predicate is kept for as long as the library keeps that."""
        loan = _Loan(self)
        self.predicates[loan] = predicate
        return loan


class _Loan:
    def __init__(self, owner: Owner) -> None:
        self._owner = weakref.ref(owner)

    def __call__(self, endpoint: Endpoint, client: Client) -> object:
        # A Selector can still replan a View that is being collected, whose predicate is torn down.
        owner = self._owner()
        return owner is not None and owner.predicates[self](endpoint, client)
