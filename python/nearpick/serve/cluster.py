"""Services from a Kubernetes API server, through the library's watch cache.

The cache reads the objects. This reads only which Services there are, and which an event touches.
"""

import asyncio
import functools
import json
import logging
import math
import random
import re
import textwrap
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import aiohttp

from .. import _core
from .._config import compile_query, loads
from .._errors import ConfigError
from .._model import Client
from .._watch import Cache, Resource
from .api import FAILURES, Api, describe
from .catalog import Catalog, Entry, port_names, port_of
from .settings import Amounts, ClusterSettings
from .tasks import until_one_ends

log = logging.getLogger(__name__)

SERVE_LABEL = "nearpick/serve"
POLICY_ANNOTATION = "nearpick/policy"
DEFAULT_POLICY = 'stages: [nearest: {order: [zone, region, "*"]}]'

WATCH_SECONDS = 60  # A connection that died in silence is noticed half as long again after this.
NODE_PAUSE_SECONDS = 5  # A change of a Node replans every service, so such changes are gathered.
RETAIN_SECONDS = 60  # After the last client of a Service that has lost its label.
REVIEW_SECONDS = 2

Object = dict[str, Any]


class _Service(NamedTuple):
    names: dict[str, tuple[str, ...]]
    policy: str
    is_withdrawn: bool


@functools.lru_cache(maxsize=1024)
def _policy(text: str) -> Object:
    """The `policy` section of a native document, as YAML or JSON."""
    document = f"version: 1\npolicy:\n{textwrap.indent(text, '  ')}\n"
    try:
        converted = loads(document, name=POLICY_ANNOTATION).convert(syntax="json")
    except ConfigError as error:
        # The line is one of `document`, which nobody wrote.
        raise ConfigError(re.sub(r"^(\S+?)(:\d+)+: ", r"annotation \1: ", error.message)) from None
    return dict(json.loads(converted).get("policy", {}))


def _key(thing: Object) -> str:
    return f"{thing['metadata'].get('namespace')}/{thing['metadata']['name']}"


def _service(service: Object) -> _Service:
    ports = [
        (port.get("name", ""), port["port"], port.get("protocol", "TCP"))
        for port in service["spec"].get("ports") or ()
    ]
    policy = (service["metadata"].get("annotations") or {}).get(POLICY_ANNOTATION, "")
    return _Service(
        port_names(_key(service), ports),
        policy if policy.strip() else DEFAULT_POLICY,
        (service["metadata"].get("labels") or {}).get(SERVE_LABEL) == "false",
    )


def _service_of(endpoint_slice: Object) -> str:
    metadata = endpoint_slice["metadata"]
    name = (metadata.get("labels") or {}).get("kubernetes.io/service-name")
    return f"{metadata.get('namespace')}/{name}"


def _node_digest(node: Object) -> int:
    """Most events of a Node are heartbeats, which leave this as it was."""
    status = node.get("status") or {}
    ready = [each["status"] for each in status.get("conditions") or () if each["type"] == "Ready"]
    return hash(json.dumps([node["metadata"].get("labels"), status.get("allocatable"), ready]))


_MALFORMED = (AttributeError, LookupError, TypeError)


@dataclass
class _Feed:
    """One list and watch."""

    name: str
    resource: Resource
    cache: Cache
    summary: Callable[[Object], Any]
    selector: str = ""
    known: dict[str, Any] = field(default_factory=dict)  # Each object's summary, by key.

    @property
    def needs_list(self) -> bool:
        return self.cache.progress(self.resource).needs_list


class ClusterSource:
    """A Service that loses its label is retained while clients use it, or their calls would fail.
    A watch by label cannot tell that from deletion, so all Services are watched too."""

    def __init__(
        self, catalog: Catalog, api: Api, settings: ClusterSettings, demand: Amounts | None
    ) -> None:
        self._catalog, self._api, self._settings, self._demand = catalog, api, settings, demand
        self._cache = cache = Cache()
        self._services = _Feed("services", "services", cache, _service)
        self._selected = _Feed("selected services", "services", Cache(), _key, settings.selector)
        # All slices, as their labels lag behind those of their Service.
        slices = _Feed("endpointslices", "endpointslices", cache, _service_of)
        self._feeds = [self._services, self._selected, slices]
        if settings.nodes:
            self._feeds.append(_Feed("nodes", "nodes", cache, _node_digest))
        self._served: dict[str, set[str]] = {}  # By Service, its names in the catalog.
        self._used_at: dict[str, float] = {}  # When a Service last had a client.
        self._stale: set[str] = set()
        self._changed, self._nodes_changed = asyncio.Event(), asyncio.Event()
        self.loaded = asyncio.Event()

    async def run(self) -> None:
        parts = self._publish(), self._gather_nodes(), self._review_retained()
        await until_one_ends(*parts, *map(self._follow, self._feeds))

    def retained(self) -> list[str]:
        return sorted(self._served.keys() - self._selected.known.keys())

    def retain(self, keys: Iterable[str]) -> None:
        """Those of another server, whose clients are about to come here."""
        for key in keys:
            self._used_at[key] = time.monotonic()
            self._publish_service(key)

    async def _publish(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            if not all(each.cache.progress(each.resource).listed for each in self._feeds):
                continue
            for key in sorted(self._stale):
                self._stale.remove(key)
                self._publish_service(key)
                await asyncio.sleep(0)
            self.loaded.set()

    def _publish_service(self, key: str) -> None:
        names, policy, is_withdrawn = self._services.known.get(key, _Service({}, "", False))
        if key not in self._selected.known and (is_withdrawn or not self._is_in_use(key)):
            names = {}
        for name, aliases in names.items():
            resolve = functools.partial(self._resolve, key, port_of(name), policy)
            self._catalog.put(name, Entry(aliases, resolve))
        for name in self._served.pop(key, set()) - names.keys():
            self._catalog.remove(name)
        if names:
            self._served[key] = set(names)
        else:
            self._used_at.pop(key, None)
        if not names or key in self._selected.known:
            self._catalog.note(key, "")

    def _is_in_use(self, key: str) -> bool:
        if any(self._catalog.services[name].plans for name in self._served.get(key, ())):
            self._used_at[key] = time.monotonic()
        return time.monotonic() - self._used_at.get(key, -math.inf) < RETAIN_SECONDS

    async def _review_retained(self) -> None:
        while True:
            await asyncio.sleep(REVIEW_SECONDS)
            for key in self._served:
                is_in_use = self._is_in_use(key)
                if key in self._selected.known:
                    continue
                if is_in_use:
                    self._catalog.note(
                        key,
                        f"it no longer matches {self._settings.selector}, but has clients; restore "
                        f"the label, or set {SERVE_LABEL}=false to withdraw it from them",
                    )
                else:
                    self._mark(key)

    def _resolve(
        self, key: str, port: str, policy: str, client: Client | None, demand: Amounts | None
    ) -> _core.Setup:
        query = compile_query(
            key,
            {
                "port": port,
                "policy": _policy(policy),
                "client": client,
                "demand": demand or self._demand,
            },
        )
        return self._cache._cache.resolve(query)

    async def _gather_nodes(self) -> None:
        while True:
            await self._nodes_changed.wait()
            self._nodes_changed.clear()
            self._mark(*self._served)
            await asyncio.sleep(NODE_PAUSE_SECONDS)

    def _mark(self, *keys: str) -> None:
        self._stale.update(k for k in keys if k in self._selected.known or k in self._served)
        self._changed.set()

    async def _follow(self, feed: _Feed) -> None:
        failures = 0
        while True:
            try:
                if feed.needs_list:
                    await self._list(feed)
                else:
                    await self._watch(feed)
                    failures = 0
            except FAILURES as error:
                self._catalog.note(feed.name, describe(error))
                failures = min(failures + 1, 6)
            # Even after a success, as a proxy may end every watch at once.
            await asyncio.sleep(0.1 * 2**failures * random.uniform(0.5, 1))

    def _path(self, feed: _Feed) -> str:
        return feed.cache.next_request(
            feed.resource,
            namespace=self._settings.namespace,
            label_selector=feed.selector,
            watch_seconds=WATCH_SECONDS,
        )

    async def _list(self, feed: _Feed) -> None:
        feed.cache.relist(feed.resource)
        found = {}
        while feed.needs_list:
            async with self._api.request("GET", self._path(feed), seconds=60) as response:
                body = await response.read()
            _check_status(response, body)
            for thing in json.loads(body).get("items") or ():
                with suppress(*_MALFORMED):  # The cache says why, and keeps the last version.
                    if (key := _key(thing)) in feed.known:
                        found[key] = feed.known[key]
                    found[key] = feed.summary(thing)
            try:
                feed.cache.feed_list(feed.resource, body)
            except ConfigError as error:
                if feed.needs_list:
                    raise
                log.error("passing over an object: %s", error.message)
        feed.known = found
        self._mark(*self._selected.known, *self._served)

    async def _watch(self, feed: _Feed) -> None:
        path = self._path(feed)
        async with self._api.request("GET", path, seconds=1.5 * WATCH_SECONDS) as response:
            try:
                if response.status != 200:
                    body = await response.read()
                    feed.cache.feed_watch(feed.resource, body)  # It may ask for a new list.
                    _check_status(response, body)
                self._catalog.note(feed.name, "")
                rest = b""
                async for chunk in response.content.iter_any():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for line in filter(None, lines):
                        self._take_event(feed, line)
                        if feed.needs_list:
                            return
            finally:
                feed.cache.end_watch(feed.resource)

    def _take_event(self, feed: _Feed, line: bytes) -> None:
        try:
            feed.cache.feed_watch(feed.resource, line + b"\n")
        except ConfigError as error:
            log.error("passing over an event: %s", error.message)
            return
        with suppress(*_MALFORMED):
            self._note_event(feed, json.loads(line))

    def _note_event(self, feed: _Feed, event: Object) -> None:
        if event["type"] not in ("ADDED", "MODIFIED", "DELETED"):
            return
        key, known = _key(event["object"]), feed.known
        before, after = known.get(key), None
        if event["type"] == "DELETED":
            known.pop(key, None)
        else:
            after = known[key] = feed.summary(event["object"])
        if feed.resource == "services":
            self._mark(key)
        elif feed.resource == "endpointslices":
            self._mark(*(each for each in (before, after) if each))
        elif before != after:
            self._nodes_changed.set()


def _check_status(response: aiohttp.ClientResponse, body: bytes) -> None:
    if response.status != 200:
        raise ConfigError(f"status {response.status}: {body[:300].decode(errors='replace')}")
