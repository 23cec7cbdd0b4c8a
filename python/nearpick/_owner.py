"""Lets Python collect a cycle that runs through the library."""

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
        self._anchor, self._predicates = _core.new_anchor(dict[int, Predicate]())
        self._parent = parent  # A subset follows its filters.

    def lend(self, predicate: Predicate) -> Predicate:
        """What to give the library. The predicate is kept for as long as the library keeps that."""
        return _Loan(self._predicates, predicate)


class _Loan:
    def __init__(
        self, predicates: Callable[[], dict[int, Predicate] | None], predicate: Predicate
    ) -> None:
        self._predicates, self._key = predicates, id(self)
        if (held := predicates()) is not None:
            held[self._key] = predicate

    def __call__(self, endpoint: Endpoint, client: Client) -> object:
        # A Selector can still replan a View that is being collected, whose predicate is torn down.
        held = self._predicates()
        return held is not None and held[self._key](endpoint, client)

    def __del__(self) -> None:
        if (held := self._predicates()) is not None:
            held.pop(self._key, None)
