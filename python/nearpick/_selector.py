"""The thread-safe owner of a set of endpoints."""

from collections.abc import Iterable, Mapping

from . import _check, _core
from ._arguments import DemandLike, demand_list, endpoint_list, identity_of
from ._clock import ManualClock
from ._load_report import LoadReport
from ._model import HEALTHS, Client, Endpoint, Health, checked_labels
from ._monitor import (
    EndpointCounters,
    Listener,
    ListenerSlot,
    PlanListener,
    compile_listener,
    compile_plan_listener,
)
from ._owner import Owner
from ._plan import Plan, add_up
from ._policy import PolicyLike, compile_policy
from ._policy.part import Duration
from ._request import Key, key_bytes
from ._rows import from_row
from ._simulate.timeline import seconds

# count_picks comes back to Python this often, so that Ctrl-C can stop it.
_PICKS_PER_CALL = 1 << 26


def _client(client: object) -> Client:
    return Client() if client is None else _check.instance("client", client, Client)


def _options(clock: object, seed: object) -> tuple[_core.ManualClock | None, int | None]:
    return (
        None if clock is None else _check.instance("clock", clock, ManualClock)._clock,
        None if seed is None else _check.whole("seed", seed, 64),
    )


class View(_core.Picking):
    """A policy and a client over a Selector's endpoints, with a Plan and a rotation of its own.

    Made by `Selector.new_view` or `new_subset`, and keeps its Selector alive. Thread-safe.
    """

    def __init__(self, handle: _core.Handle, owner: Owner, parent: "View | None" = None) -> None:
        _core.Picking.__init__(self, handle)
        self._handle = handle
        self._owner = owner
        self._parent = parent  # Which goes on changing, and so needs its listener.
        self._listener = ListenerSlot()
        self._plan_listener = ListenerSlot()

    def count_picks(
        self, picks: int | None = None, *, by: str = "address", keys: Iterable[Key] | None = None
    ) -> dict[str, int]:
        """Make that many picks in C++, from the rotation that `pick` uses, and count them.

        `by` is as for `Plan.shares_by`. Picks that give no endpoint are in no count. With `keys`,
        the picks go round them in order, and there is by default one pick a key.
        """
        _check.text("by", by)
        totals: dict[str, int] = {}
        if keys is not None:
            given = [key_bytes(it, f"keys[{i}]") for i, it in enumerate(_check.items("keys", keys))]
            left = len(given) if picks is None else _check.whole("picks", picks, 64)
            if left and not given:
                raise _check.refusal("keys", given, "at least one key")
            add_up(totals, *self._handle.count_keys(left, given, by))
            return totals
        left = _check.whole("picks", picks, 64)
        while left:
            batch = min(left, _PICKS_PER_CALL)
            plan, counts = self._handle.count(batch)
            add_up(totals, plan.groups(by), counts)
            left -= batch
        return totals

    def explain(self) -> Plan:
        """The Plan that picks follow now."""
        return Plan(self._handle.explain(), owner=self._owner)

    def new_subset(self, labels: Mapping[str, str]) -> "View":
        """A View for the requests that carry these labels, in place of `Client.subset`.

        It follows this View's policy, client and demand as they change. Make one a subset and
        keep it: its picks cost what any do.
        """
        return View(self._handle.new_subset(checked_labels(labels)), Owner(self._owner), self)

    def set_policy(self, policy: PolicyLike) -> None:
        """Replace the policy. Endpoints keep their warm-up and health."""
        self._handle.set_policy(compile_policy(policy, owner=self._owner))

    def set_client(self, client: Client) -> None:
        """Replace the caller's place."""
        self._handle.set_client(_client(client))

    def set_demand(self, demand: DemandLike) -> None:
        """Say how much traffic each place sends, in any unit that all places share."""
        self._handle.set_demand(demand_list("demand", demand))

    def set_listener(self, listener: Listener | None, min_interval: Duration = 1) -> None:
        """Have `listener` hear where traffic goes: now, and on each change. None removes it.

        A change is that other pools take traffic, that one enters or leaves panic, or that drops
        start or stop. Changes within `min_interval` of the last call are merged, and told by a
        later call into the Selector. The listener runs inside that call and may use the Selector.
        What it raises goes to `sys.unraisablehook`.
        """
        tell = None if listener is None else compile_listener(listener, self._owner)
        interval = seconds("min_interval", min_interval)
        self._listener.replace(tell, lambda weak: self._handle.set_listener(weak, interval))

    def set_plan_listener(self, listener: PlanListener | None) -> None:
        """Have `listener` hear of the Plan now, and of each new one. None removes it.

        It is told which endpoints began or ceased to take traffic or stand by, so that it can open
        and drain connections. It runs inside the call that made the Plan, and may use the
        Selector. What it raises goes to `sys.unraisablehook`.
        """
        tell = None if listener is None else compile_plan_listener(listener, self._owner)
        self._plan_listener.replace(tell, self._handle.set_plan_listener)

    def __repr__(self) -> str:
        plan = self.explain()
        return f"<{type(self).__name__} for {plan.client!r}: {plan!r}>"


class Selector(View):
    """Owns a set of endpoints and picks from it. Thread-safe.

    Each change is checked whole; one that is refused raises ConfigError and alters nothing.
    No thread is started: ramps, holds and ejections advance inside the calls that pick or report.

    Args:
        policy: A Policy, or a dict shaped like the native document's. By default, by weight.
        client: The caller's place.
        clock: By default, the real one.
        seed: Makes the picks repeatable.
    """

    def __init__(
        self,
        policy: PolicyLike | None = None,
        client: Client | None = None,
        *,
        clock: ManualClock | None = None,
        seed: int | None = None,
    ) -> None:
        options = _options(clock, seed)
        owner = Owner()
        compiled = compile_policy(policy, owner=owner)
        super().__init__(_core.create_selector(compiled, _client(client), *options), owner)

    @classmethod
    def _of(
        cls, setup: _core.Setup, owner: Owner, clock: ManualClock | None, seed: int | None
    ) -> "Selector":
        handle = _core.selector_of(setup, *_options(clock, seed))
        selector = cls.__new__(cls)
        View.__init__(selector, handle, owner)
        return selector

    def update(self, endpoints: Iterable[Endpoint]) -> None:
        """Replace the set. State follows identity, and the order does not matter."""
        self._handle.update(endpoint_list("endpoints", endpoints), self._owner.references)

    def upsert(self, *endpoints: Endpoint) -> None:
        """Add endpoints, each in place of any that has its identity."""
        self.apply(upsert=endpoints)

    def remove(self, *endpoints: Endpoint | str) -> None:
        """Remove endpoints, given as such or by identity. Unknown ones are ignored."""
        self.apply(remove=endpoints)

    def apply(
        self,
        *,
        remove: Iterable[Endpoint | str] = (),
        upsert: Iterable[Endpoint] = (),
        health: Mapping[str, Health] | None = None,
    ) -> None:
        """Remove, upsert and set health, in that order, as one change with one replan."""
        if health is not None and not isinstance(health, Mapping):
            raise _check.refusal("health", health, "a mapping of identities to health")
        self._handle.apply(
            [identity_of("remove", item) for item in _check.items("remove", remove)],
            endpoint_list("upsert", upsert),
            {
                identity_of("health", identity): _check.choice("health", verdict, HEALTHS)
                for identity, verdict in (health or {}).items()
            },
            self._owner.references,
        )

    def set_health(self, identity: Endpoint | str, health: Health) -> None:
        """Report your own checker's verdict.

        It survives updates, and the worse of it and `Endpoint.health` applies.
        """
        verdict = _check.choice("health", health, HEALTHS)
        self._handle.set_health(identity_of("identity", identity), verdict)

    def report_load(self, identity: Endpoint | str, load: LoadReport) -> None:
        """Take a report that came apart from a response. An unknown identity is ignored."""
        self._handle.report_load(identity_of("identity", identity), load)

    def counters(self) -> dict[str, EndpointCounters]:
        """Each endpoint's counts of Leases, by identity and in that order."""
        return {row[0]: from_row(EndpointCounters, row) for row in self._handle.counters()}

    def metrics(self, labels: Mapping[str, str] | None = None) -> str:
        """The counters in the Prometheus text format, with `labels` on every series."""
        return metrics([(self, {} if labels is None else labels)])

    def new_view(self, policy: PolicyLike | None = None, client: Client | None = None) -> View:
        """Another policy and client over the same endpoints and state."""
        owner = Owner(self._owner)
        handle = self._handle.new_view(compile_policy(policy, owner=owner), _client(client))
        return View(handle, owner, self)


def metrics(selectors: Iterable[tuple[Selector, Mapping[str, str]]]) -> str:
    """One Prometheus page for several Selectors, each with labels that no other has."""
    handles = []
    for index, pair in enumerate(selectors):
        place = f"selectors[{index}]"
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise _check.refusal(place, pair, "a pair of a Selector and its labels")
        handles.append((_check.instance(place, pair[0], Selector)._handle, checked_labels(pair[1])))
    return _core.metrics(handles)
