"""The C++ library, from python/bindings/. Arguments must already fit their C++ types."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar, final

from ._load_report import LoadReport
from ._model import Client, Endpoint, Health
from ._policy.part import Duration
from ._request import Advice, Key

_Held = TypeVar("_Held")

version: str

class Plan:
    def entries(
        self,
    ) -> list[
        tuple[
            Endpoint,
            float,
            Health,
            float,
            str,
            str,
            str,
            datetime | None,
            LoadReport | None,
            float | None,
        ]
    ]: ...
    def shares(self) -> list[float]: ...
    def groups(self, key: str, /) -> list[str]: ...
    def dropped(self) -> float: ...
    def why_dropped(self) -> str: ...
    def verdict(self) -> Literal["forward", "drop", "reject"]: ...
    def picker(self) -> str: ...
    def reads_keys(self) -> bool: ...
    def tree(self) -> tuple[Any, ...]: ...
    def standby(self) -> list[tuple[Any, ...]]: ...
    def warnings(self) -> tuple[str, ...]: ...
    def notes(self) -> tuple[str, ...]: ...
    def client(self) -> Client: ...
    def time(self) -> datetime: ...
    def text(self) -> str: ...
    def json(self, setup: Setup | None, /) -> str: ...

class Limits:
    max_input_bytes: int
    max_depth: int
    max_alias_values: int
    max_endpoints: int
    max_stages: int
    max_branches: int
    max_pools: int
    max_table_entries: int

class Policy:
    def __init__(
        self, text: str, filters: Mapping[str, tuple[str, object]], limits: Limits, /
    ) -> None: ...

class Query:
    def __init__(
        self,
        service: str,
        port: str,
        client: Client | None,
        traffic: str,
        ipv6: bool | None,
        system: str,
        policy: Policy | None,
        override_local: bool,
        derive_hints: bool,
        client_pods: str,
        client_namespace: str,
        demand: list[tuple[Client, float]] | None,
        subset: dict[str, str],
        rule: str,
        unhealthy: tuple[str, ...],
        /,
    ) -> None: ...

class Setup:
    def system(self) -> str: ...
    def service(self) -> str: ...
    def port(self) -> str: ...
    def has_verdict(self) -> bool: ...
    def doubt_zone(self, config: Config, /) -> None: ...
    def plan(self, now: datetime, /) -> Plan: ...
    def write(self, json: bool, /) -> str: ...

class Config:
    def services(self) -> tuple[str, ...]: ...
    def client_of_pod(self, pod: str, /) -> Client: ...
    def with_zones(self, zones: tuple[str, ...], /) -> Config: ...
    def node_health_check(self, query: Query, /) -> tuple[int, int, int]: ...
    def resolve(self, query: Query, /) -> Setup: ...

class Resource:
    __members__: ClassVar[dict[str, Resource]]

class Cache:
    def __init__(self, max_event_bytes: int, limits: Limits, /) -> None: ...
    def keep_current(self, query: Query, handle: Handle, /) -> None: ...
    def unfollow(self, handle: Handle, /) -> None: ...
    def resolve(self, query: Query, /) -> Setup: ...
    def progress(self, resource: Resource, /) -> tuple[bool, bool, str, str]: ...
    def next_request(
        self,
        resource: Resource,
        space: str,
        labels: str,
        fields: str,
        page_size: int,
        watch_seconds: int,
        /,
    ) -> str: ...
    def feed_list(self, resource: Resource, reply: bytes, /) -> None: ...
    def feed_watch(self, resource: Resource, data: bytes, /) -> None: ...
    def end_watch(self, resource: Resource, /) -> bool: ...
    def relist(self, resource: Resource, /) -> None: ...

class Export:
    def cluster(self) -> str: ...
    def assignment(self) -> str: ...
    def write(self, file: str, json: bool, /) -> str: ...
    def rounding_error(self) -> float: ...
    def warnings(self) -> tuple[str, ...]: ...

class LivePlan:
    def __init__(self, clock: ManualClock | None, /) -> None: ...
    def update(self, setup: Setup, /) -> Plan: ...
    def is_due(self) -> bool: ...

class FleetExport:
    def answers(self) -> list[tuple[Export, list[Client]]]: ...
    def write(self, file: str, json: bool, /) -> str: ...
    def rounding_error(self) -> float: ...
    def warnings(self) -> tuple[str, ...]: ...

class FleetPlan:
    def totals(self) -> tuple[Any, ...]: ...
    def size(self) -> int: ...
    def loads(self) -> list[float]: ...
    def row(self, index: int, /) -> tuple[Endpoint, float, float, float, float]: ...

class Event:
    def __init__(
        self,
        at: float,
        name: str,
        remove: Sequence[object],
        upsert: list[object],
        identities: Sequence[object],
        where: Policy | None,
        health: Health,
        lose_clients: Policy | None,
        actual: list[tuple[Client, float]] | None,
        restore_clients: Policy | None,
        /,
    ) -> None: ...

class Rollout:
    def __init__(self, batch: int, surge: bool, startup: float, /) -> None: ...

class Lose:
    def __init__(self, key: str, value: str, back_after: float, /) -> None: ...

class ScaleUp:
    def __init__(self, count: int, /) -> None: ...

class TimelineStep:
    plan: FleetPlan
    def at(self) -> float: ...
    def events(self) -> tuple[str, ...]: ...

class SimulateOptions:
    def __init__(
        self,
        query: Query,
        candidates: list[tuple[str, Policy | None]],
        actual: list[tuple[Client, float]],
        volume: float,
        price: float,
        max_overload: float,
        now: datetime,
        /,
    ) -> None: ...

class Outcome:
    plan: FleetPlan
    monthly_cost: float | None
    timeline: list[TimelineStep]
    def texts(self) -> tuple[str, str, str]: ...

class Simulation:
    actual_differs: bool
    max_overload: float
    volume: float
    price: float
    outcomes: list[Outcome]
    def texts(self) -> tuple[str, str, str, str, str, str]: ...
    def warnings(self) -> tuple[str, ...]: ...
    def json(self) -> str: ...

class ServiceSummary:
    endpoints: int
    is_alias: bool
    current: FleetPlan
    monthly_cost: float | None
    def texts(self) -> tuple[str, str, str]: ...

class ServiceRanking:
    services: list[ServiceSummary]
    volume: float
    price: float
    def demand_source(self) -> str: ...
    def json(self) -> str: ...

class MeasuredTraffic:
    def __init__(self, flows: list[tuple[str, Client, float]], in_gigabytes: bool, /) -> None: ...

class ClusterAdvice:
    def row(self) -> tuple[Any, ...]: ...
    def json(self) -> str: ...

class ChangeReport:
    def row(self) -> tuple[Any, ...]: ...
    def json(self) -> str: ...

class ManualClock:
    def __init__(self, start: datetime, /) -> None: ...
    def now(self) -> datetime: ...
    def advance(self, seconds: float, /) -> None: ...

class References: ...

def new_references() -> References: ...

class Anchor: ...

def new_anchor(held: _Held, /) -> tuple[Anchor, Callable[[], _Held | None]]: ...

class Handle:
    def count(self, picks: int, /) -> tuple[Plan, list[int]]: ...
    def count_keys(
        self, picks: int, keys: list[bytes], by: str, /
    ) -> tuple[tuple[str, ...], list[int]]: ...
    def counters(self) -> list[tuple[Any, ...]]: ...
    def set_plan_listener(self, listener: Callable[..., None] | None, /) -> None: ...
    def set_listener(
        self, listener: Callable[[Plan, list[Any]], None] | None, min_interval: float, /
    ) -> None: ...
    def explain(self) -> Plan: ...
    def update(self, endpoints: list[object], references: References, /) -> None: ...
    def apply(
        self,
        remove: list[str],
        upsert: list[object],
        health: dict[str, Health],
        references: References,
        /,
    ) -> None: ...
    def set_health(self, identity: str, health: Health, /) -> None: ...
    def report_load(self, identity: str, load: LoadReport, /) -> None: ...
    def set_policy(self, policy: Policy, /) -> None: ...
    def set_client(self, client: Client, /) -> None: ...
    def set_demand(self, demand: list[tuple[Client, float]], /) -> None: ...
    def new_view(self, policy: Policy, client: Client, /) -> Handle: ...
    def new_subset(self, labels: dict[str, str], /) -> Handle: ...

@final
class Lease:
    """A request in flight, made by `acquire`.

    As a context manager it reports a success, or a failure if an exception leaves the block.
    One that is collected unfinished is released.
    """

    @property
    def endpoint(self) -> Endpoint:
        """Where the request goes. It outlasts the end."""
    @property
    def active(self) -> bool:
        """True until it is finished or released."""
    def finish(
        self, ok: bool = True, latency: Duration | None = None, load: LoadReport | None = None
    ) -> None:
        """Report the outcome and end the Lease, unless it has ended."""
    def report(self, ok: bool = True, latency: Duration | None = None) -> None:
        """Report the outcome now, and keep the Lease in flight."""
    def release(self, latency: Duration | None = None) -> None:
        """End the Lease with no verdict, as for a cancelled request."""
    def advise(self) -> Advice:
        """Whether a long-lived connection should be made again, and why."""
    def __enter__(self) -> Lease: ...
    def __exit__(self, *details: object) -> None: ...

_Tried: TypeAlias = Endpoint | str | Lease

class Picking:
    def __init__(self, handle: Handle, /) -> None: ...
    def pick(
        self,
        key: Key | None = None,
        avoid: _Tried | Iterable[_Tried] = (),
        prefer: _Tried | None = None,
        accept: Callable[[Endpoint], object] | None = None,
    ) -> Endpoint:
        """Return the Endpoint for one request, or raise NoEndpointError."""
    def acquire(
        self,
        key: Key | None = None,
        avoid: _Tried | Iterable[_Tried] = (),
        prefer: _Tried | None = None,
        accept: Callable[[Endpoint], object] | None = None,
    ) -> Lease:
        """Pick by load and within the limits, and return a Lease."""

def load(paths: list[bytes], limits: Limits, /) -> Config: ...
def parse(name: str, text: bytes, limits: Limits, /) -> Config: ...
def decode(name: str, text: bytes, limits: Limits, /) -> bytes: ...
def schema() -> str: ...
def create_selector(
    policy: Policy, client: Client, clock: ManualClock | None, seed: int | None, /
) -> Handle: ...
def metrics(handles: Sequence[tuple[Handle, Mapping[str, str]]], /) -> str: ...
def selector_of(setup: Setup, clock: ManualClock | None, seed: int | None, /) -> Handle: ...
def export_plan(plan: Plan, cluster: str, target: str, /) -> Export: ...
def export_fleet(
    plan: Plan, cluster: str, target: str, clients: list[Client], /
) -> FleetExport: ...
def is_same_setup(a: Setup, b: Setup, /) -> bool: ...
def expected_demand(setup: Setup, /) -> list[tuple[str, str, float]]: ...
def has_native_endpoints(config: Config, /) -> bool: ...
def check_replaces(config: Config, last_good: Config, /) -> None: ...
def service_ports(config: Config, service: str, /) -> list[tuple[str, int, str]]: ...
def plan_fleet(
    endpoints: list[object],
    policy: Policy,
    demand: list[tuple[Client, float]],
    actual: list[tuple[Client, float]],
    now: datetime,
    previous: FleetPlan | None,
    /,
) -> FleetPlan: ...
def parse_seconds(text: str, /) -> float | None: ...
def parse_time(text: str, /) -> datetime | None: ...
def parse_events(name: str, text: bytes, limits: Limits, /) -> list[Event]: ...
def parse_demand(name: str, text: bytes, limits: Limits, /) -> list[tuple[Client, float]]: ...
def plan_timeline(
    endpoints: list[object],
    policy: Policy,
    demand: list[tuple[Client, float]],
    actual: list[tuple[Client, float]],
    now: datetime,
    scenario: object,
    step: float | None,
    duration: float | None,
    listener: Callable[[float], object] | None,
    /,
) -> list[TimelineStep]: ...
def resolve_candidate(config: Config, options: SimulateOptions, /) -> Setup: ...
def advise(
    config: Config,
    options: SimulateOptions,
    traffic: MeasuredTraffic,
    listener: Callable[[float], object] | None,
    /,
) -> ClusterAdvice: ...
def check_change(
    config: Config,
    options: SimulateOptions,
    traffic: MeasuredTraffic,
    paths: list[bytes],
    namespace: str,
    bounds: tuple[float, float, float | None],
    limits: Limits,
    listener: Callable[[float], object] | None,
    /,
) -> ChangeReport: ...
def export_zone_weights(
    config: Config, system: str, options: SimulateOptions, /
) -> tuple[Any, ...]: ...
def simulate(
    config: Config,
    options: SimulateOptions,
    slow_start: float,
    scenario: object,
    step: float | None,
    duration: float | None,
    listener: Callable[[float], object] | None,
    /,
) -> Simulation: ...
def rank_services(
    config: Config, options: SimulateOptions, listener: Callable[[float], object] | None, /
) -> ServiceRanking: ...

class Fault:
    def __init__(
        self,
        endpoint: str,
        where: Policy | None,
        start: float,
        end: float,
        latency: float | None,
        slowdown: float,
        fail: float,
        /,
    ) -> None: ...

class Workload:
    def __init__(
        self,
        rate: float,
        duration: float,
        arrivals: int,
        median: float,
        shape: int,
        spread: float,
        faults: list[Fault],
        timeout: float,
        retries: int,
        workers: int,
        key_count: int,
        clients: int,
        seed: int,
        load_reports: bool,
        demand_changes: list[tuple[float, list[tuple[Client, float]]]],
        round_trips: list[float],
        /,
    ) -> None: ...

def make_setup(
    endpoints: list[object], policy: Policy, demand: list[tuple[Client, float]], /
) -> Setup: ...
def parse_skipper_endpoint(url: str, /) -> Endpoint: ...
def parse_load_report(value: bytes, /) -> tuple[float | None, float | None, float | None, str]: ...
def write_load_report(report: LoadReport, /) -> str: ...
def with_policy(setup: Setup, policy: Policy, only_stages: bool, /) -> Setup: ...
def picker_name(of: Policy | Setup, /) -> str: ...
def request_origin(setup: Setup, /) -> str: ...
def simulate_requests(
    setup: Setup,
    picker: Policy | None,
    actual: list[tuple[Client, float]],
    now: datetime,
    workload: Workload,
    envoy_load_aware: bool,
    listener: Callable[[float], object] | None,
    /,
) -> tuple[
    int,
    int,
    int,
    int,
    dict[str, int],
    int,
    list[float] | None,
    list[tuple[str, str, str, int, int, int, int, int]],
    tuple[str, ...],
    float,
    float,
    list[tuple[float, float, float]],
]: ...
