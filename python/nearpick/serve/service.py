"""One service: a plan for each locality that asks for it, and the answers made from those."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import NamedTuple

from .. import _core
from .._clock import ManualClock
from .._errors import ConfigError
from .._model import Client
from .._plan import Plan
from ..envoy import Target
from . import resources
from .demand import MeasuredDemand
from .resources import Resource
from .settings import Amounts

log = logging.getLogger(__name__)

# With the default cap of 1.2, these two let the worst load drift to about 1.24.
DEMAND_STEP = 0.01  # A smaller change in every zone's part is not planned for.
SHARE_STEP = 0.02  # A smaller change in every endpoint's share is not sent.


class Locality(NamedTuple):
    region: str = ""
    zone: str = ""
    subzone: str = ""

    def client(self) -> Client:
        # Its clients share one plan, so they count as one peer. Otherwise `aperture` would give
        # them all the same few endpoints.
        return Client(region=self.region, zone=self.zone, subzone=self.subzone, peer_count=1)


Resolve = Callable[[Client | None, Amounts | None], _core.Setup]
"""A source's answer for a client and a demand, or for its own. Raises ConfigError."""


class Answer(NamedTuple):
    cluster: Resource
    assignment: Resource | None  # None leaves the client with whatever it has.
    warnings: tuple[str, ...] = ()


@dataclass
class LocalityPlan:
    """What the clients of one locality were last given."""

    live: _core.LivePlan
    answers: dict[tuple[str, Target], Answer]  # By the name that was asked for.
    plan: Plan | None = None
    demand: Amounts | None = None  # That `plan` was made for.


def has_moved(before: Mapping[str, float], after: Mapping[str, float], step: float) -> bool:
    """Whether a share changed by `step` of itself or, if it is small, of an even share."""
    keys = before.keys() | after.keys()
    return any(
        abs(after.get(key, 0) - before.get(key, 0)) > step * max(before.get(key, 0), 1 / len(keys))
        for key in keys
    )


class Service:
    """Its methods that plan return the localities whose answers changed.

    Attributes:
        expected: Each zone's part of the configured or guessed demand.
        shares: The parts that plans are made for, or None while those are the expected ones.
        problems: What is being refused, by where it arose.
    """

    def __init__(self, name: str, max_claim: float, clock: ManualClock | None = None) -> None:
        self.name = name
        self.aliases: tuple[str, ...] = ()
        self.demand = MeasuredDemand(max_claim)
        self.expected: dict[str, float] = {}
        self.shares: dict[str, float] | None = None
        self.plans: dict[Locality, LocalityPlan] = {}
        self._refusal = ""
        self._problems: dict[Locality, dict[str, str]] = {}
        self._clock = clock._clock if clock else None
        self._resolve: Resolve | None = None
        self._setup: _core.Setup | None = None  # The source's last, unless that was refused.
        self._regions: dict[str, str] = {}
        self._amounts: Amounts | None = None
        self._needs_review = False  # Whether an older demand may now give another plan.

    @property
    def has_state(self) -> bool:
        return self._resolve is not None

    @property
    def problems(self) -> list[str]:
        found = {text for each in self._problems.values() for text in each.values()}
        return sorted({self._refusal, *found} - {""})

    def update(self, resolve: Resolve) -> list[Locality]:
        """Take the source's new state. If that is refused, the last good `resolve` goes on."""
        try:
            setup = resolve(None, None)
            if self._setup and _gives_the_same(self._setup, setup):
                self._resolve = resolve
                return []
            setup.plan(datetime.now(timezone.utc))
        except ConfigError as error:
            if error.message != self._refusal:
                log.error("%s keeps its last good state: %s", self.name, error.message)
            self._refusal, self._setup = error.message, None
        else:
            self._resolve, self._refusal, self._setup = resolve, "", setup
            self._expect(_core.expected_demand(setup))
        self._needs_review = True
        changed = []
        for place, given in self.plans.items():
            # First with the demand that it had, so that a change which is none sends nothing.
            if self._publish(place, self._replan(place, given.demand), given.demand):
                changed.append(place)
                if given.demand is not self._amounts:
                    self._publish(place, self._replan(place, self._amounts), self._amounts)
        return changed

    def advance(self, now: float, regions: Mapping[str, str]) -> list[Locality]:
        """Follow the demand, slow start and holds. `regions` are those of the clients' zones."""
        self.demand.advance(now)
        shares = self.demand.shares(self.expected)
        if has_moved(self.shares or {}, shares or {}, DEMAND_STEP):
            self.shares, self._needs_review = shares, True
            self._amounts = [
                (Client(zone=zone, region=self._regions.get(zone) or regions.get(zone, "")), share)
                for zone, share in (shares or {}).items()
            ] or None
        changed = []
        for place, given in self.plans.items():
            is_behind = self._needs_review and given.demand is not self._amounts
            if not is_behind and not given.live.is_due():
                continue
            plan = self._replan(place, self._amounts)
            if plan and _matters(given.plan, plan) and self._publish(place, plan, self._amounts):
                changed.append(place)
        self._needs_review = False
        return changed

    def answer(self, name: str, place: Locality, target: Target) -> Answer:
        """Plans and encodes on first need. Call `forget` when the locality has no more need."""
        if (given := self.plans.get(place)) is None:
            given = self.plans[place] = LocalityPlan(_core.LivePlan(self._clock), {})
            self._publish(place, self._replan(place, self._amounts), self._amounts)
        if (answer := given.answers.get((name, target))) is None:
            # Leaving the Cluster out would delete it, from clients that another server supplied.
            answer = given.answers[name, target] = self._export(name, place, target) or Answer(
                resources.cluster(json.dumps({"name": name})), None
            )
        return answer

    def forget(self, place: Locality) -> None:
        del self.plans[place]
        self._problems.pop(place, None)

    def explain(self, place: Locality) -> Plan | None:
        """The Plan that the locality's clients have, or that a first one would get."""
        if given := self.plans.get(place):
            return given.plan
        if self._resolve is None:
            return None
        return Plan(
            _core.LivePlan(self._clock).update(self._resolve(place.client(), self._amounts))
        )

    def _expect(self, places: list[tuple[str, str, float]]) -> None:
        total = sum(amount for _, _, amount in places)
        expected: defaultdict[str, float] = defaultdict(float)
        for _, zone, amount in places:
            expected[zone] += amount / total
        self.expected = dict(expected)
        self._regions = {zone: region for region, zone, _ in places if zone and region}

    def _replan(self, place: Locality, demand: Amounts | None) -> Plan | None:
        if self._resolve is None:
            return None
        try:
            plan = Plan(self.plans[place].live.update(self._resolve(place.client(), demand)))
        except ConfigError as error:
            self._note(place, "plan", error.message)
            return None
        self._note(place, "plan", "")
        return plan

    def _publish(self, place: Locality, plan: Plan | None, demand: Amounts | None) -> bool:
        if plan is None:
            return False
        given = self.plans[place]
        given.plan, given.demand = plan, demand
        before = given.answers
        given.answers = {
            (name, target): self._export(name, place, target) or answer
            for (name, target), answer in before.items()
        }
        return any(given.answers[key][:2] != answer[:2] for key, answer in before.items())

    def _export(self, name: str, place: Locality, target: Target) -> Answer | None:
        if (plan := self.plans[place].plan) is None:
            return None
        try:
            exported = _core.export_plan(plan._plan, name, target)
        except ConfigError as error:
            self._note(place, target, error.message)
            return None
        self._note(place, target, "")
        text = exported.assignment()
        cluster = resources.cluster(exported.cluster(), text)
        return Answer(cluster, resources.assignment(text), exported.warnings())

    def _note(self, place: Locality, step: str, problem: str) -> None:
        if problem and problem not in self.problems:
            log.error("%s has no new answer for zone %r: %s", self.name, place.zone, problem)
        self._problems.setdefault(place, {})[step] = problem


def _gives_the_same(before: _core.Setup, after: _core.Setup) -> bool:
    """To every locality, which spares most services when files are read again. It cannot be known
    under a mesh's rules, which can give each locality a policy of its own."""
    is_plain = {before.system(), after.system()} <= {"native", "kubernetes"}
    return is_plain and _core.is_same_setup(before, after)


def _matters(sent: Plan | None, plan: Plan) -> bool:
    """A standby pool has shares of 0, so this also damps moves between priorities."""
    return sent is None or has_moved(sent.shares, plan.shares, SHARE_STEP)
