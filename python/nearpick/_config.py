"""Reading other systems' files and the native document."""

import json
import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, TypedDict, get_args

from . import _check, _core
from ._arguments import DemandLike, demand_list, moment_or_now
from ._clock import ManualClock
from ._errors import ConfigError
from ._limits import Limits, compile_limits
from ._model import Client, checked_labels
from ._owner import Owner
from ._plan import Plan
from ._policy import PolicyLike, compile_policy
from ._policy.part import Duration
from ._selector import Selector
from ._simulate.advice import (
    ChangeReport,
    ClusterAdvice,
    ZoneWeightsExport,
    advice_of,
    compile_flows,
    export_of,
    report_of,
)
from ._simulate.simulation import (
    Candidate,
    PolicyName,
    ServiceRanking,
    Simulation,
    compile_candidates,
    ranking_of,
    simulation_of,
)
from ._simulate.timeline import (
    Progress,
    Scenario,
    compile_scenario,
    listener,
    naming_file,
    optional_seconds,
    seconds,
)
from ._simulate.workload import Workload
from ._simulate.workload_run import PickerLike, RequestSimulation, play
from ._text import printable
from ._traffic import Flows

if TYPE_CHECKING:
    from typing_extensions import Unpack


Traffic = Literal["internal", "external", "pod-to-node-port"]
TRAFFIC: tuple[Traffic, ...] = get_args(Traffic)


class Query(TypedDict, total=False):
    """The keywords, besides the service, that say which question to ask of a Config."""

    port: str | int | None
    client: Client | None
    traffic: Traffic | None
    family: Literal["IPv4", "IPv6"] | None
    system: str | None
    policy: PolicyLike | None
    override_local: bool
    derive_hints: bool
    client_pods: str | None
    client_namespace: str | None
    demand: DemandLike | None
    subset: Mapping[str, str] | None
    rule: str | int | None
    unhealthy: Iterable[str] | None


def compile_query(
    service: str | None, query: Query, limits: Limits | None = None, owner: Owner | None = None
) -> _core.Query:
    if unknown := sorted(query.keys() - Query.__annotations__.keys()):
        known = ", ".join(Query.__annotations__)
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}; expected one of {known}")

    def given(name: str, default: object) -> object:
        return default if (value := query.get(name)) is None else value

    def name_or_number(name: str, bits: int) -> str:
        value = given(name, "")
        if isinstance(value, str):
            return _check.text(name, value)
        return str(_check.whole(name, value, bits))

    client = query.get("client")
    family, policy = query.get("family"), query.get("policy")
    traffic = _check.choice("traffic", given("traffic", "internal"), TRAFFIC)
    return _core.Query(
        "" if service is None else _check.text("service", service),
        name_or_number("port", 16),
        None if client is None else _check.instance("client", client, Client),
        traffic,
        None if family is None else _check.choice("family", family, ("IPv4", "IPv6")) == "IPv6",
        _check.text("system", given("system", "")),
        None if policy is None else compile_policy(policy, limits, owner),
        bool(query.get("override_local")),
        bool(query.get("derive_hints")),
        _check.text("client_pods", given("client_pods", "")),
        _check.text("client_namespace", given("client_namespace", "")),
        None if (demand := query.get("demand")) is None else demand_list("demand", demand),
        checked_labels(given("subset", {}), "subset"),
        name_or_number("rule", 32),
        _check.texts("unhealthy", given("unhealthy", ())),
    )


class Config:
    """Parsed input, made by `load` or `loads`. Immutable and thread-safe.

    Its methods take the same question, and every part of it is optional. A lone service or port
    is chosen for you; an ambiguous one is an error that lists the choices.

    - ``service``: "namespace/name", a name that is unique, or a DNS name.
    - ``port``: the Service port's name or number.
    - ``client``: replaces a document's. Its node supplies the zone and labels that it lacks.
    - ``traffic``: "internal" (the default), "external" or "pod-to-node-port".
    - ``family``: "IPv4" or "IPv6"; by default the Service's first.
    - ``system``: whose rules apply; by default told from the content.
    - ``policy``: replaces the files' policy, to ask "what if".
    - ``override_local``: lets that policy override a Service's Local traffic policy too.
    - ``derive_hints``: replaces the slices' hints by those that the controller would write.
    - ``client_pods``: a label selector; the running Pods that it names are the demand.
    - ``client_namespace``: of those Pods; by default all.
    - ``demand``: as in `Selector.set_demand`; replaces any other.
    - ``subset``: the labels that the request carries; the rest of the client stays.
    - ``rule``: of a Gateway API route with several: its name, or its position from 0.
    - ``unhealthy``: endpoints to mark as failed, by name, identity or address.
    """

    def __init__(self, config: _core.Config, limits: Limits | None) -> None:
        self._config = config
        self._limits = limits

    @property
    def services(self) -> list[str]:
        """The services in the input, sorted."""
        return list(self._config.services())

    def with_zones(self, zones: Iterable[str]) -> "Config":
        """For manifests without Nodes: the same, with the workloads' pods placed in these zones.

        Each is "zone" or "region/zone". Files that have Nodes stay as they are.
        """
        return Config(self._config.with_zones(_check.texts("zones", zones)), self._limits)

    def _options(
        self,
        service: str | None,
        query: Query,
        now: datetime | None,
        *,
        candidates: object = (),
        actual: object = (),
        volume: object = 0,
        price: object = 0,
        max_overload: object = 0.2,
    ) -> _core.SimulateOptions:
        return _core.SimulateOptions(
            compile_query(service, query, self._limits),
            compile_candidates(candidates, self._limits),
            demand_list("actual", actual),
            _check.real("volume", volume),
            _check.real("price", price),
            _check.real("max_overload", max_overload),
            moment_or_now(now),
        )

    def _setup(
        self,
        service: str | None,
        query: Query,
        candidate: PolicyName | Candidate | None,
        max_overload: float,
    ) -> _core.Setup:
        if candidate is None:
            return self._config.resolve(compile_query(service, query, self._limits))
        options = self._options(
            service, query, None, candidates=[candidate], max_overload=max_overload
        )
        return _core.resolve_candidate(self._config, options)

    def explain(
        self,
        service: str | None = None,
        *,
        candidate: PolicyName | Candidate | None = None,
        max_overload: float = 0.2,
        now: datetime | None = None,
        **query: "Unpack[Query]",
    ) -> Plan:
        """Where the client's traffic goes at `now`, by default the present, and why.

        With a `candidate`, it is under that policy of `simulate`, whose `max_overload` this is too.
        """
        moment = moment_or_now(now)
        setup = self._setup(service, query, candidate, max_overload)
        return Plan(setup.plan(moment), setup)

    def selector(
        self,
        service: str | None = None,
        *,
        clock: ManualClock | None = None,
        seed: int | None = None,
        **query: "Unpack[Query]",
    ) -> Selector:
        """A Selector that holds the service's endpoints, policy and client."""
        owner = Owner()
        setup = self._config.resolve(compile_query(service, query, self._limits, owner))
        return Selector._of(setup, owner, clock, seed)

    def convert(
        self,
        service: str | None = None,
        *,
        syntax: Literal["yaml", "json"] = "yaml",
        **query: "Unpack[Query]",
    ) -> str:
        """A native document that gives the same shares."""
        as_json = _check.choice("syntax", syntax, ("yaml", "json")) == "json"
        return self._config.resolve(compile_query(service, query, self._limits)).write(as_json)

    def simulate(
        self,
        service: str | None = None,
        *,
        candidates: Iterable[PolicyName | Candidate] = (),
        actual: DemandLike = (),
        volume: float = 0,
        price: float = 0.02,
        max_overload: float = 0.2,
        slow_start: Duration = 0,
        scenario: Scenario | None = None,
        step: Duration | None = None,
        duration: Duration | None = None,
        now: datetime | None = None,
        on_progress: Progress | None = None,
        **query: "Unpack[Query]",
    ) -> Simulation:
        """Policies side by side, for all clients at once. The query's client is not used.

        The query's policy, or that of a document without endpoints, is the candidate "what-if".

        Args:
            candidates: By default all the named policies that apply.
            actual: What clients really send, if not the demand that is planned for.
            volume: The service's gigabytes a month; 0 leaves the cost out.
            price: Of a gigabyte between zones, both directions together.
            max_overload: The cap: of the "nearest" candidate, and of `Simulation.best`.
            slow_start: The window of the "nearest" candidate.
            scenario: What happens over time. It, `step` and `duration` are as for `plan_timeline`.
        """
        options = self._options(
            service,
            query,
            now,
            candidates=candidates,
            actual=actual,
            volume=volume,
            price=price,
            max_overload=max_overload,
        )
        with naming_file(scenario):
            result = _core.simulate(
                self._config,
                options,
                seconds("slow_start", slow_start),
                None if scenario is None else compile_scenario(scenario, self._limits),
                optional_seconds("step", step),
                optional_seconds("duration", duration),
                listener(on_progress),
            )
        return simulation_of(result)

    def simulate_requests(
        self,
        service: str | None = None,
        *,
        workload: Workload,
        pickers: Iterable[PickerLike] = (),
        policies: Iterable[str | Candidate] = (),
        actual: DemandLike = (),
        now: datetime | None = None,
        on_progress: Progress | None = None,
        **query: "Unpack[Query]",
    ) -> RequestSimulation:
        """Pickers or policies side by side, as in `nearpick.simulate_requests`.

        The requests come from `actual`, or else the client's place, or else the demand.
        """
        setup = self._config.resolve(compile_query(service, query, self._limits))
        return play(setup, workload, pickers, policies, actual, now, on_progress)

    def rank_services(
        self,
        *,
        actual: DemandLike = (),
        volume: float = 0,
        price: float = 0.02,
        now: datetime | None = None,
        on_progress: Progress | None = None,
        **query: "Unpack[Query]",
    ) -> ServiceRanking:
        """Every service under its current policy. The arguments are as for `simulate`."""
        options = self._options(None, query, now, actual=actual, volume=volume, price=price)
        return ranking_of(_core.rank_services(self._config, options, listener(on_progress)))

    def advise(
        self,
        service: str | None = None,
        *,
        flows: Flows | None = None,
        volume: float = 0,
        price: float = 0.02,
        max_overload: float = 0.2,
        now: datetime | None = None,
        on_progress: Progress | None = None,
        **query: "Unpack[Query]",
    ) -> ClusterAdvice:
        """For each service, the setting that keeps most traffic in its zone within the cap.

        Only settings that the service's own data plane can follow are advised.

        Args:
            flows: Measured traffic, which replaces the demand of each service that it names.
            volume: Each service's gigabytes a month. With flows that are not in gigabytes, it is
                their total.
            price: Of a gigabyte between zones, both directions together.
        """
        options = self._options(
            service, query, now, volume=volume, price=price, max_overload=max_overload
        )
        traffic = compile_flows(flows, volume)
        return advice_of(_core.advise(self._config, options, traffic, listener(on_progress)))

    def check(
        self,
        *change: str | os.PathLike[str],
        namespace: str | None = None,
        max_load: float = 1.2,
        min_in_zone: float = 0,
        max_dropped: float | None = None,
        flows: Flows | None = None,
        volume: float = 0,
        price: float = 0.02,
        now: datetime | None = None,
        on_progress: Progress | None = None,
        **query: "Unpack[Query]",
    ) -> ChangeReport:
        """Apply manifests or patches as the cluster would, and compare every service.

        A change that matches nothing raises ConfigError. The rest is as for `advise`.

        Args:
            change: Files or folders.
            namespace: Of objects that name none; by default that of the only Service of that name.
            max_dropped: By default, what was dropped before.
        """
        if not change:
            raise ConfigError("check: got no path; give at least one file or folder")
        bounds = (
            _check.real("max_load", max_load),
            _check.real("min_in_zone", min_in_zone),
            None if max_dropped is None else _check.real("max_dropped", max_dropped),
        )
        result = _core.check_change(
            self._config,
            self._options(None, query, now, volume=volume, price=price),
            compile_flows(flows, volume),
            [_path(path) for path in change],
            "" if namespace is None else _check.text("namespace", namespace),
            bounds,
            compile_limits(self._limits),
            listener(on_progress),
        )
        return report_of(result)

    def export_zone_weights(
        self,
        service: str | None = None,
        *,
        format: Literal["istio"] = "istio",
        candidate: PolicyName | Candidate | None = None,
        max_overload: float = 0.2,
        now: datetime | None = None,
        **query: "Unpack[Query]",
    ) -> ZoneWeightsExport:
        """A DestinationRule whose ``distribute`` follows the fleet's plan, in whole percents.

        The plan is that of the `candidate`, or else of the query's or the files' policy.
        """
        candidates = [] if candidate is None else [candidate]
        options = self._options(
            service, query, now, candidates=candidates, max_overload=max_overload
        )
        return export_of(
            _core.export_zone_weights(self._config, _check.text("format", format), options)
        )

    def __repr__(self) -> str:
        services = self.services
        more = f" and {len(services) - 3} more" if len(services) > 3 else ""
        return f"<Config of {printable(', '.join(services[:3]))}{more}>" if services else "<Config>"


def _path(path: str | os.PathLike[str]) -> bytes:
    try:
        encoded = os.fsencode(path)
    except (TypeError, UnicodeEncodeError):
        raise _check.refusal("load", path, "a path; give several as separate arguments") from None
    if b"\0" in encoded:
        raise _check.refusal("load", path, "a path with no NUL in it")
    return encoded


def load(*paths: str | os.PathLike[str], limits: Limits | None = None) -> Config:
    """Read files together. A folder is searched in depth, and "-" is standard input.

    `limits` bound the reading and all that is planned from the files, unless a policy has its own.
    """
    if not paths:
        raise ConfigError("load: got no path; give at least one file or folder")
    return Config(_core.load([_path(path) for path in paths], compile_limits(limits)), limits)


def loads(text: str | bytes, *, name: str = "<string>", limits: Limits | None = None) -> Config:
    """Read the content of one file. `name` stands for it in error messages."""
    data = text if isinstance(text, bytes) else _check.text("text", text).encode()
    return Config(_core.parse(_check.text("name", name), data, compile_limits(limits)), limits)


def schema() -> dict[str, Any]:
    """The JSON Schema of the native document."""
    return dict(json.loads(_core.schema()))
