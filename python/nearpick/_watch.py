"""Following a Kubernetes cluster through its list and watch API."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal, get_args

from . import _check, _core
from ._arguments import moment_or_now
from ._clock import ManualClock
from ._config import Query, compile_query
from ._limits import Limits, compile_limits
from ._plan import Plan
from ._rows import from_row
from ._selector import Selector

if TYPE_CHECKING:
    from typing_extensions import Unpack

Resource = Literal["services", "endpointslices", "nodes", "pods"]
RESOURCES: tuple[Resource, ...] = get_args(Resource)
Data = bytes | bytearray | memoryview | str


def _resource(name: object) -> _core.Resource:
    return _core.Resource.__members__[_check.choice("resource", name, RESOURCES)]


def _bytes(place: str, data: object) -> bytes:
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    if isinstance(data, str):
        return _check.text(place, data).encode()
    raise _check.refusal(place, data, "bytes or text, as it came")


@dataclass(frozen=True, slots=True, kw_only=True)
class Progress:
    """Where one resource's stream stands.

    Attributes:
        listed: A whole list has been taken, now or earlier.
        needs_list: The next request is a list. If not, it is a watch.
        continue_token: Of the next page, while a list is incomplete.
        resource_version: From which a watch resumes.
    """

    listed: bool
    needs_list: bool
    continue_token: str
    resource_version: str


class Cache:
    """A copy of a cluster's objects that keeps Selectors current. It does no I/O.

    Each resource has a stream of its own. Request `next_request`, and give the body to `feed_list`
    if `progress` says that a list is needed, or else to `feed_watch`. A ConfigError from those is
    for the log: `progress` alone says what to do next, and the last good state keeps serving.

    Thread-safe. Selectors change on the thread that feeds, before the call returns. Their listeners
    and filters must not call the Cache.

    Args:
        max_event_bytes: A longer event breaks its stream.
        limits: As for `nearpick.load`.
    """

    def __init__(self, *, max_event_bytes: int = 16 << 20, limits: Limits | None = None) -> None:
        self._cache = _core.Cache(
            _check.whole("max_event_bytes", max_event_bytes, 32), compile_limits(limits)
        )
        self._limits = limits

    def follow(
        self,
        service: str,
        *,
        clock: ManualClock | None = None,
        seed: int | None = None,
        **query: "Unpack[Query]",
    ) -> Selector:
        """A Selector that follows the Service "namespace/name" for as long as you hold it.

        The keywords are those of `Config`. While the Service is missing or lacks the port, it has
        no endpoints, and its Plan has a warning that says why.
        """
        selector = Selector(clock=clock, seed=seed)
        self.keep_current(selector, service, **query)
        return selector

    def keep_current(self, selector: Selector, service: str, **query: "Unpack[Query]") -> None:
        """As `follow`, for a Selector that exists, in place of whatever it followed here."""
        owner = _check.instance("selector", selector, Selector)._owner
        compiled = compile_query(service, query, self._limits, owner)
        self._cache.keep_current(compiled, selector._handle)

    def unfollow(self, selector: Selector) -> None:
        """Leave the Selector as it is."""
        self._cache.unfollow(_check.instance("selector", selector, Selector)._handle)

    def explain(
        self, service: str | None = None, *, now: datetime | None = None, **query: "Unpack[Query]"
    ) -> Plan:
        """As `Config.explain`, for the present objects."""
        moment = moment_or_now(now)
        setup = self._cache.resolve(compile_query(service, query, self._limits))
        return Plan(setup.plan(moment), setup)

    def progress(self, resource: Resource) -> Progress:
        """Where the resource's stream stands."""
        return from_row(Progress, self._cache.progress(_resource(resource)))

    def next_request(
        self,
        resource: Resource,
        *,
        namespace: str = "",
        label_selector: str = "",
        field_selector: str = "",
        page_size: int = 500,
        watch_seconds: int = 300,
    ) -> str:
        """The path and query of the next GET. Keep the keywords the same for one resource.

        An empty `namespace` is all of them. A `page_size` or `watch_seconds` of 0 is no limit.
        """
        return self._cache.next_request(
            _resource(resource),
            _check.text("namespace", namespace),
            _check.text("label_selector", label_selector),
            _check.text("field_selector", field_selector),
            _check.whole("page_size", page_size, 32),
            _check.whole("watch_seconds", watch_seconds, 32),
        )

    def feed_list(self, resource: Resource, reply: Data) -> None:
        """Take one whole reply to a list request, or the output of `kubectl get -o json`.

        Pages are set aside until the last, which replaces all the resource's objects in one step.
        A malformed object keeps its last good version, and raises once the others are in.
        """
        self._cache.feed_list(_resource(resource), _bytes("reply", reply))

    def feed_watch(self, resource: Resource, data: Data) -> None:
        """Take the next bytes of a watch, cut anywhere, from the API or from kubectl.

        A malformed object is passed over, and raises once the other events are in. Give up the
        watch when `progress` says that a list is needed: the rest of it is ignored.
        """
        self._cache.feed_watch(_resource(resource), _bytes("data", data))

    def end_watch(self, resource: Resource) -> bool:
        """The connection has ended. Drops an unfinished event, which the next watch repeats.

        Returns whether there was one, which in a saved watch means that the file is truncated.
        """
        return self._cache.end_watch(_resource(resource))

    def relist(self, resource: Resource) -> None:
        """Ask for a new list, as for a 410 whose body did not arrive."""
        self._cache.relist(_resource(resource))
