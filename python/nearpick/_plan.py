"""A Plan: where one client's traffic goes, and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from . import _check, _core
from ._load_report import LoadReport
from ._model import Client, Endpoint, Health
from ._owner import Owner
from ._rows import from_row

Amount = TypeVar("Amount", int, float)


def add_up(totals: dict[str, Amount], groups: Iterable[str], amounts: Iterable[Amount]) -> None:
    """Adds each amount above 0 to its group's total."""
    for group, amount in zip(groups, amounts, strict=True):
        if amount > 0:
            totals[group] = totals.get(group, 0) + amount


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanEntry:
    """One endpoint's part in a Plan.

    Attributes:
        share: Of all the client's traffic.
        health: The worse of the endpoint's own and what `Selector.set_health` said.
        warmth: The slow-start fraction of its weight.
        reason: A code such as ``serving``, ``standby``, ``unhealthy`` or ``filtered``.
        stage: The stage that decided.
        pool: The innermost named pool that it reached.
        ejected_until: When it returns, if it is ejected.
        load: Its latest report, until that expires.
        load_age: How many seconds old that was at the Plan's time.
    """

    endpoint: Endpoint
    share: float
    health: Health
    warmth: float
    reason: str
    stage: str
    pool: str
    ejected_until: datetime | None = None
    load: LoadReport | None = None
    load_age: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanPool:
    """A pool in the tree of stages.

    Attributes:
        name: Such as "same zone". Empty where a stage only narrowed its pool.
        share: Of all the client's traffic, including what is dropped further down.
        dropped: The part of all traffic that ends here without an endpoint.
        standby: It has no share, but traffic may fall back to it.
        size: Its endpoints, of any health.
        stage: The stage that made `pools` out of this one; empty in a leaf.
        why: What that stage did, or why it stood aside.
        members: What a leaf serves.
    """

    name: str
    share: float
    dropped: float
    standby: bool
    size: int
    healthy: int
    stage: str
    why: str
    pools: tuple["PlanPool", ...] = field(repr=False)
    members: tuple[PlanEntry, ...] = field(repr=False)


class Plan:
    """Each endpoint's exact share, and the stages that decided it. Made by `explain`.

    A Plan never changes. ``str(plan)`` is the explanation as plain text.
    """

    def __init__(
        self, plan: _core.Plan, setup: _core.Setup | None = None, owner: Owner | None = None
    ) -> None:
        self._plan = plan
        self._owner = owner
        self._setup = setup

    @cached_property
    def shares(self) -> dict[str, float]:
        """The share of each address that has one. With `dropped`, they sum to 1."""
        return self.shares_by("address")

    def shares_by(self, key: str) -> dict[str, float]:
        """The shares above 0, summed by ``address``, ``identity``, ``name`` or any key.

        Endpoints that lack the key are summed under the empty string.
        """
        totals: dict[str, float] = {}
        add_up(totals, self._plan.groups(_check.text("key", key)), self._plan.shares())
        return totals

    @cached_property
    def entries(self) -> tuple[PlanEntry, ...]:
        """Every endpoint with its share and reason, in identity order."""
        return tuple(from_row(PlanEntry, row) for row in self._plan.entries())

    def find(self, identity: str) -> PlanEntry | None:
        """The entry of that identity, if there is one."""
        return self._by_identity.get(identity)

    @property
    def dropped(self) -> float:
        """The part of the traffic that gets no endpoint."""
        return self._plan.dropped()

    @property
    def why_dropped(self) -> str:
        """Why traffic is dropped, as a sentence. Empty if none is."""
        return self._plan.why_dropped()

    @cached_property
    def tree(self) -> PlanPool:
        """The pool of all endpoints, with what each stage made of it."""
        return self._pool(self._plan.tree())

    @cached_property
    def standby(self) -> tuple[PlanPool, ...]:
        """The standby pools, in the order that traffic falls back to them."""
        return tuple(map(self._pool, self._plan.standby()))

    @property
    def warnings(self) -> list[str]:
        """Settings without effect, and other things that the operator should put right."""
        return list(self._plan.warnings())

    @property
    def notes(self) -> list[str]:
        """Things worth knowing that need no action."""
        return list(self._plan.notes())

    @property
    def client(self) -> Client:
        """The client, with whatever the files added to it."""
        return self._plan.client()

    @property
    def picker(self) -> str:
        """The name of the policy's picker, as the native document has it."""
        return self._plan.picker()

    @property
    def time(self) -> datetime:
        """The moment that slow start and holds were measured against."""
        return self._plan.time()

    @property
    def system(self) -> str:
        """Whose rules applied. Like `service` and `port`, empty unless from `Config.explain`."""
        return self._setup.system() if self._setup else ""

    @property
    def service(self) -> str:
        """The service that was asked for or chosen."""
        return self._setup.service() if self._setup else ""

    @property
    def port(self) -> str:
        """The port that was asked for or chosen."""
        return self._setup.port() if self._setup else ""

    def to_json(self) -> str:
        """What ``nearpick explain --json`` prints."""
        return self._plan.json(self._setup)

    def __str__(self) -> str:
        return self._plan.text()

    def __repr__(self) -> str:
        shares = self._plan.shares()
        serving = sum(share > 0 for share in shares)
        return (
            f"<Plan: {serving} of {len(shares)} endpoints serve, "
            f"dropped={self.dropped:.4g}, warnings={len(self.warnings)}>"
        )

    @cached_property
    def _by_identity(self) -> dict[str, PlanEntry]:
        return {entry.endpoint.identity: entry for entry in self.entries}

    def _pool(self, row: tuple[Any, ...]) -> PlanPool:
        *plain, rows, indices = row
        pools = tuple(map(self._pool, rows))
        members = tuple(self.entries[index] for index in indices)
        return from_row(PlanPool, (*plain, pools, members))
