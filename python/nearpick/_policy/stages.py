"""The stages of a Policy, as plain values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Literal

from .. import _check
from .._model import Client, Endpoint
from .conditions import Condition
from .part import Duration, Part


@dataclass(frozen=True)
class Filter:
    """A hard filter of your own: an endpoint stays if ``keep(endpoint, client)`` is true.

    It runs while a Plan is made, on any thread that uses the Selector, and must give the same
    answer to the same input. If it raises, that change fails with ConfigError and the last Plan
    stays. `name` is shown in explanations, and defaults to the function's.
    """

    keep: Callable[[Endpoint, Client], object]
    name: str = ""

    def __post_init__(self) -> None:
        if not callable(self.keep):
            raise _check.refusal("keep", self.keep, "a function of (endpoint, client)")
        name = self.name or getattr(self.keep, "__name__", "filter").strip("<>")
        object.__setattr__(self, "name", _check.text("name", name))


@dataclass(frozen=True)
class Match(Part):
    """Hard filter: keeps the endpoints that match."""

    _name, _bare = "match", True
    condition: Condition


@dataclass(frozen=True)
class Exclude(Part):
    """Hard filter: removes the endpoints that match."""

    _name, _bare = "exclude", True
    condition: Condition


@dataclass(frozen=True, kw_only=True)
class SpillOn(Part):
    """What may take traffic out of a tier."""

    unhealthy: bool = True
    full: bool = True
    retry: bool = True
    warming: bool = True

    def _spelling(self) -> object:
        return [item.name for item in fields(self) if getattr(self, item.name)]


@dataclass(frozen=True, kw_only=True)
class TierOptions(Part):
    """How traffic moves between tiers. By default the first with a healthy endpoint takes it all.

    Attributes:
        overprovisioning_factor: Spills in proportion: a tier carries factor * healthy / all.
        health_by_weight: With a factor, sizes tiers by weight instead of by count.
        drop_when_exhausted: With a factor, drops the traffic when no tier can carry 1%.
        panic_threshold: A tier with less than this fraction available uses all its endpoints.
        drop_on_panic: Drops a panicking tier's share instead.
        stages_in_panic: Later stages still divide a panicking tier's endpoints.
        skip_degraded: With a factor, what a tier carries for its degraded endpoints goes to its
            healthy ones, and is dropped if it has none.
        keys_in_order: With a factor, the tiers take hashed keys one after another, as in Envoy.
        min_endpoints: A tier with fewer healthy endpoints merges into the next.
        failback_delay: Holds traffic on a lower tier until the higher is well for this long.
    """

    overprovisioning_factor: float | None = None
    health_by_weight: bool = False
    drop_when_exhausted: bool = False
    panic_threshold: float = 0
    drop_on_panic: bool = False
    stages_in_panic: bool = False
    skip_degraded: bool = False
    keys_in_order: bool = False
    spill_on: SpillOn = SpillOn()
    min_endpoints: int = 0
    failback_delay: Duration | None = None


@dataclass(frozen=True)
class Tier(Part):
    """One of Tiers. Its `stages` run inside it, before the stages that follow."""

    when: Condition
    _: KW_ONLY
    name: str = ""
    stages: Sequence["AnyStage"] = ()


@dataclass(frozen=True)
class Tiers(Part):
    """Ordered tiers. An endpoint joins the first that it matches, or is removed."""

    _name = "tiers"
    tiers: Sequence[Tier]
    options: TierOptions = TierOptions()


@dataclass(frozen=True)
class PriorityLevel(Part):
    """Stages that run inside one priority, before the stages that follow."""

    priority: int
    stages: Sequence["AnyStage"] = ()


@dataclass(frozen=True)
class PriorityTiers(Part):
    """Tiers by `Endpoint.priority`. A policy without one gets a strict one."""

    _name = "priority"
    options: TierOptions = TierOptions()
    levels: Sequence[PriorityLevel] = ()


@dataclass(frozen=True)
class TopologyKeys(Part):
    """A tier a key, as in ``["node", ["region", "zone"], "*"]``. Without "*" it fails shut."""

    _name = "topologyKeys"
    keys: Sequence[str | Sequence[str]]
    options: TierOptions = TierOptions()


@dataclass(frozen=True)
class TrafficPolicy(Part):
    """Everything (Cluster); this node or nothing (Local); or this node first (PreferLocal)."""

    _name = "trafficPolicy"
    mode: Literal["Cluster", "Local", "PreferLocal"]
    options: TierOptions = TierOptions()


@dataclass(frozen=True)
class NodeCoverage(Part):
    """The part of the demand's nodes that must have a healthy endpoint.

    Between the two, the last verdict stands; the first Plan needs `on_at`.
    """

    on_at: float = 0.95
    off_below: float = 0.9


@dataclass(frozen=True)
class PreferSameNode(Part):
    """The node, then the zone, then everything. While a guard objects it starts at the zone.

    Attributes:
        coverage: Only while enough nodes have an endpoint.
        at_least_mean: Only on nodes with at least the mean number of healthy endpoints.
    """

    _name = "preferSameNode"
    options: TierOptions = TierOptions()
    _: KW_ONLY
    coverage: NodeCoverage | None = None
    at_least_mean: bool = False


@dataclass(frozen=True)
class PreferSameZone(Part):
    """The zone, then everything."""

    _name = "preferSameZone"
    options: TierOptions = TierOptions()


@dataclass(frozen=True)
class Hints(Part):
    """Node hints, then zone hints, as kube-proxy reads them. "require" fails shut."""

    _name = "hints"
    mode: Literal["prefer", "require"] = "prefer"
    spill_on: SpillOn = SpillOn()


@dataclass(frozen=True)
class Branch(Part):
    """One of a Split. Its `stages` run inside it, before the stages that follow."""

    when: Condition
    weight: float = 1
    _: KW_ONLY
    name: str = ""
    stages: Sequence["AnyStage"] = ()


@dataclass(frozen=True)
class Split(Part):
    """Weighted branches. An endpoint joins the first that it matches, or is removed.

    Attributes:
        when_empty: The fate of the share of a branch with nothing usable.
        overprovisioning_factor: Scales each weight by min(1, factor * healthy / all).
        fail_open: When no branch with a weight has anything usable, passes the whole pool on.
        one_pool: Makes one pool, so that a hashing picker builds one table. The branches then
            cannot have stages, a factor or "drop".
        by_size: Multiplies each weight by the sum of the weights of its branch's endpoints.
    """

    _name = "split"
    branches: Sequence[Branch]
    _: KW_ONLY
    when_empty: Literal["redistribute", "drop"] = "redistribute"
    overprovisioning_factor: float | None = None
    fail_open: bool = False
    one_pool: bool = False
    by_size: bool = False


@dataclass(frozen=True, kw_only=True)
class ZoneAware(Part):
    """Envoy's zone-aware routing: a locality keeps as much of its traffic as its endpoints allow.

    The rest goes where the part of the endpoints is greater than the part of the demand.

    Attributes:
        keys: Places are one locality if they agree on all of these.
        min_endpoints: With fewer healthy ones in all, the stage stands aside.
        fraction: Of the traffic that it routes; the rest goes anywhere.
        force_local: Keeps everything local once the locality has this many healthy endpoints.
        by_weight: Sizes a locality by its endpoints' weights, not by their number.
        clients_available: The part of the clients that is up. While it is under `panic_threshold`
            the stage stands aside, or with `drop_on_panic` drops what it would route.
        when_empty: The fate of the share of a locality with nothing usable.
    """

    _name = "zoneAware"
    keys: Sequence[str] = ("zone",)
    min_endpoints: int = 6
    fraction: float = 1
    force_local: int | None = None
    by_weight: bool = False
    clients_available: float = 1
    panic_threshold: float = 0
    drop_on_panic: bool = False
    when_empty: Literal["redistribute", "drop"] = "redistribute"


@dataclass(frozen=True)
class SubsetSelector(Part):
    """The keys that a request's labels must have to name a subset.

    Attributes:
        fallback: In place of the stage's.
        fallback_keys: In place of any fallback, matches again on only these of `keys`.
    """

    keys: Sequence[str]
    _: KW_ONLY
    fallback: Literal["none", "any", "default"] | None = None
    fallback_keys: Sequence[str] = ()


@dataclass(frozen=True)
class Subsets(Part):
    """Hard filter: keeps the endpoints whose values equal those in `Client.subset`.

    Attributes:
        selectors: With none, any labels name a subset, and a request without may go anywhere.
        fallback: Where a request goes whose labels name no subset, or an empty one: nowhere, to
            any endpoint, or to those with `default_labels`.
        fail_open: If no endpoint has the default labels, uses them all.
        allow_extra_keys: A request may carry more keys than a selector; the longest that fits wins.
        list_separator: An endpoint's value is a list with this between its items; any matches.
    """

    _name = "subsets"
    selectors: Sequence[SubsetSelector] = ()
    _: KW_ONLY
    fallback: Literal["none", "any", "default"] = "none"
    default_labels: Mapping[str, str] = field(default_factory=dict)
    fail_open: bool = False
    allow_extra_keys: bool = False
    list_separator: str = ""


@dataclass(frozen=True)
class Nearest(Part):
    """As near as possible, with no endpoint over (1 + max_overload) times its fair share.

    The cap holds when all clients share one view and `Selector.set_demand` is true. Without "*"
    in `order`, what does not fit stays at the last level, over the cap. While endpoints report
    their load, the demand is only a starting point.

    Attributes:
        spill_above: A reported utilization up to this is never an overload.
        feedback: False ignores load reports.
    """

    _name = "nearest"
    order: Sequence[str | Sequence[str]] = ("node", "zone", "region", "*")
    max_overload: float = 0.2
    spill_above: float = 0
    feedback: bool = True


@dataclass(frozen=True)
class Aperture(Part):
    """Keeps a client to about `size` endpoints, to bound its connections. The others stand by.

    With `Client.peer_index` and `peer_count` the peers together load every endpoint by its weight.
    Without them each Selector draws its endpoints by its seed.
    """

    _name = "aperture"
    size: int = 12


@dataclass(frozen=True)
class Drop(Part):
    """Sheds a fraction of the traffic that reaches it."""

    _name = "drop"
    fraction: float


AnyStage = (
    Filter
    | Match
    | Exclude
    | Tiers
    | PriorityTiers
    | TopologyKeys
    | TrafficPolicy
    | PreferSameNode
    | PreferSameZone
    | Hints
    | Split
    | ZoneAware
    | Subsets
    | Nearest
    | Aperture
    | Drop
    | str
    | Mapping[str, object]
)
