"""Watching a Selector: counters, and where its traffic goes."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from . import _check, _core
from ._load_report import LoadReport
from ._model import Endpoint
from ._owner import Owner
from ._plan import Plan
from ._rows import from_row


@dataclass(frozen=True, slots=True, kw_only=True)
class EndpointCounters:
    """Of the Leases on one identity, through any View, since it joined the set.

    Attributes:
        released: Ended with no verdict.
        latency_count: Outcomes that came with a latency; under PeakEwma, all of them.
        latency_sum: Of those, in seconds.
        load: The latest report, until it expires.
        load_age: Seconds since a tick collected that.
        ignored_load_reports: Malformed, oversized, negative or not finite.
    """

    identity: str
    address: str
    name: str
    in_flight: int
    successes: int
    failures: int
    released: int
    ejections: int
    is_ejected: bool
    latency_count: int
    latency_sum: float
    load: LoadReport | None = None
    load_age: float | None = None
    ignored_load_reports: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class ActivePool:
    """A pool that takes traffic.

    Attributes:
        path: The tiers and branches on the way, as in "priority 0 / same zone".
        why: What the stages on the way decided.
    """

    path: str
    share: float
    why: str
    panic: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class TrafficStatus:
    """What a listener hears."""

    plan: Plan
    pools: tuple[ActivePool, ...]


Listener = Callable[[TrafficStatus], object]
_PoolRows = list[tuple[str, float, str, bool]]


def compile_listener(listener: Listener, owner: Owner) -> Callable[[_core.Plan, _PoolRows], None]:
    if not callable(listener):
        raise _check.refusal("listener", listener, "a function of a TrafficStatus, or None")

    def tell(plan: _core.Plan, pools: _PoolRows) -> None:
        active = tuple(from_row(ActivePool, row) for row in pools)
        listener(TrafficStatus(plan=Plan(plan, owner=owner), pools=active))

    return tell


Role = Literal["active", "standby", "none"]


@dataclass(frozen=True, slots=True, kw_only=True)
class RoleChange:
    """An endpoint that began or ceased to take traffic ("active") or to stand by."""

    endpoint: Endpoint
    before: Role
    after: Role


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanChange:
    """What a plan listener hears.

    Attributes:
        endpoints: Those whose role differs from that in the last call, in identity order. An
            identity with another address or `user_data` is there twice: the old endpoint ceases,
            and then the new one begins.
    """

    plan: Plan
    endpoints: tuple[RoleChange, ...]


PlanListener = Callable[[PlanChange], object]
_RoleRows = list[tuple[Endpoint, Role, Role]]


def _is_same_object(old: object, new: object) -> bool:
    """Equal values, such as names, are the same. Two lists or dicts that are equal now are not."""
    try:
        return old is new or (hash(old) == hash(new) and old == new)
    except TypeError:
        return False


def _merged(rows: _RoleRows) -> _RoleRows:
    """The library's user_data is the whole Endpoint, so to it any new field is a new user_data."""
    merged: _RoleRows = []
    for endpoint, before, after in rows:
        was = before
        if merged:
            old = merged[-1][0]
            if (
                old.identity == endpoint.identity
                and old.address == endpoint.address
                and _is_same_object(old.user_data, endpoint.user_data)
            ):
                was = merged.pop()[1]
        if was != after:
            merged.append((endpoint, was, after))
    return merged


def compile_plan_listener(
    listener: PlanListener, owner: Owner
) -> Callable[[_core.Plan, _RoleRows], None]:
    if not callable(listener):
        raise _check.refusal("listener", listener, "a function of a PlanChange, or None")

    def tell(plan: _core.Plan, rows: _RoleRows) -> None:
        endpoints = tuple(from_row(RoleChange, row) for row in _merged(rows))
        listener(PlanChange(plan=Plan(plan, owner=owner), endpoints=endpoints))

    return tell


class ListenerSlot:
    """Owns a listener, and gives the library only a weak reference.

    The collector cannot see the library's references, so a listener that refers to its own
    Selector would otherwise never be freed.
    """

    def __init__(self) -> None:
        self._function: Callable[..., None] | None = None

    def replace(
        self,
        function: Callable[..., None] | None,
        install: Callable[[Callable[..., None] | None], None],
    ) -> None:
        """`install` hands its argument to the library. If it raises, the old listener stays."""
        slot = weakref.ref(self)

        def call(*arguments: object) -> None:
            if (alive := slot()) and (current := alive._function):
                current(*arguments)

        before, self._function = self._function, function
        try:
            install(function and call)
        except BaseException:
            self._function = before
            raise
