"""The aggregated discovery service, in its state-of-the-world form."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import grpc
from envoy.service.discovery.v3.discovery_pb2 import DiscoveryRequest
from google.protobuf.message import DecodeError

from . import resources
from .catalog import EVERY_NAME, Catalog
from .clients import LONGEST_NAME, Clients, Context, Peer
from .resources import Kind, Resource

MOST_NAMES = 10_000  # Of one type, on one stream.
BATCH_BYTES = 32 << 10  # Bounds what waits in memory for a client that does not read.
TURN_SECONDS = 0.02  # For which one stream may plan and encode before the others get a turn.

_KINDS = {kind.value: kind for kind in Kind}


@dataclass(slots=True)
class _Subscription:
    """What a client wants of one type, and what it was sent."""

    names: frozenset[str] = frozenset()
    has_named: bool = False  # Until then, an empty list of names means all.
    sent: dict[str, Resource] = field(default_factory=dict)
    stale: set[str] = field(default_factory=set)
    is_owed: bool = False  # A response is due even if nothing has changed.
    version: int = 0  # The exclusive or of the digests in `sent`.

    def record(self, name: str, resource: Resource | None) -> bool:
        """Returns whether that is a change."""
        before = self.sent.get(name)
        if before is resource:
            return False
        for each in before, resource:
            self.version ^= each.digest if each else 0
        if resource:
            self.sent[name] = resource
        else:
            del self.sent[name]
        return True


class _Stream:
    """Changes only mark names as stale, so a slow client skips states and holds up nobody."""

    def __init__(self, catalog: Catalog, clients: Clients, peer: Peer) -> None:
        self._catalog, self._clients, self._peer = catalog, clients, peer
        self.locality = peer.locality
        self._subscriptions: dict[Kind, _Subscription] = {}
        self._watched: frozenset[str] = frozenset()
        self._woken = asyncio.Event()
        self._nonce = 0
        self._unanswered: deque[tuple[str, str]] = deque(maxlen=64)  # Nonces and versions.
        self._refusal = ""

    def mark_stale(self, name: str) -> None:
        for wanted in self._subscriptions.values():
            if name in wanted.names or EVERY_NAME in wanted.names:
                wanted.stale.add(name)
        self._woken.set()

    def take(self, request: Any) -> None:
        if (kind := _KINDS.get(request.type_url)) is None:
            return
        if request.HasField("error_detail"):
            self._note_rejection(kind, request)
        if (wanted := self._subscriptions.get(kind)) is None:
            wanted = self._subscriptions[kind] = _Subscription(is_owed=kind.is_whole_state)
        names = frozenset(request.resource_names)
        wanted.has_named |= bool(names)
        if not kind.is_whole_state:
            names -= {EVERY_NAME}
        elif not wanted.has_named:
            names = frozenset([EVERY_NAME])
        if names == wanted.names:
            return
        if len(names) > MOST_NAMES or any(len(name) > LONGEST_NAME for name in names):
            self._refusal = f"a stream may ask for {MOST_NAMES} names of {LONGEST_NAME} characters"
        else:
            self._subscribe(kind, wanted, names)
        self._woken.set()

    async def read(self, context: Context) -> None:
        try:
            while (request := await context.read()) is not grpc.aio.EOF:
                self.take(request)
        except DecodeError:
            self._refusal = "a request is not a DiscoveryRequest"
            self._woken.set()

    async def write(self, context: Context) -> None:
        while True:
            await self._woken.wait()
            self._woken.clear()
            if self._refusal:
                why = f"ending a stream of node {self._peer.node!r}: {self._refusal}"
                self._clients.note_limit("requests", why)
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, self._refusal)
            for kind in _KINDS.values():
                if (wanted := self._subscriptions.get(kind)) and (wanted.stale or wanted.is_owed):
                    for response in self._responses(kind, wanted):
                        await (context.write(response) if response else asyncio.sleep(0))

    def close(self) -> None:
        self._subscriptions.clear()
        self._rewatch()

    def _subscribe(self, kind: Kind, wanted: _Subscription, names: frozenset[str]) -> None:
        added, wanted.names = names - wanted.names, names
        if EVERY_NAME in added:
            wanted.stale.update(self._catalog.services)
        elif EVERY_NAME not in names:
            wanted.stale &= names
            for name in wanted.sent.keys() - names:
                wanted.record(name, None)
        wanted.stale |= added - {EVERY_NAME}
        wanted.is_owed |= kind.is_whole_state and bool(added)
        self._rewatch()

    def _rewatch(self) -> None:
        names = frozenset[str]().union(*(each.names for each in self._subscriptions.values()))
        for name in names - self._watched:
            self._catalog.watch(name, self)
        for name in self._watched - names:
            self._catalog.unwatch(name, self)
        self._watched = names

    def _responses(self, kind: Kind, wanted: _Subscription) -> Iterator[bytes | None]:
        """None asks for a pause. Requests and changes may arrive at any yield."""
        batch: list[Resource] = []
        size, turn_ends = 0, time.monotonic() + TURN_SECONDS
        # Only those that are stale now, or a busy service could keep the response from ever going.
        for name in sorted(wanted.stale):
            if name not in wanted.stale:
                continue
            wanted.stale.remove(name)
            resource = self._look_up(kind, name, wanted)
            if wanted.record(name, resource):
                wanted.is_owed |= kind.is_whole_state
                if kind is Kind.CLUSTER:
                    self._repeat_endpoints(name)
                elif resource and not kind.is_whole_state:
                    batch.append(resource)
                    size += len(resource.field)
            if size >= BATCH_BYTES:
                yield self._response(kind, wanted, batch)
                batch, size = [], 0
            if time.monotonic() > turn_ends:
                yield None
                turn_ends = time.monotonic() + TURN_SECONDS
        if batch:
            yield self._response(kind, wanted, batch)
        # A name that was added meanwhile must not be left out, which would say that it is deleted.
        if wanted.is_owed and all(name in wanted.sent for name in wanted.stale):
            wanted.is_owed = False
            yield self._response(kind, wanted, [each for _, each in sorted(wanted.sent.items())])

    def _look_up(self, kind: Kind, name: str, wanted: _Subscription) -> Resource | None:
        is_named = name in wanted.names
        service = self._catalog.find(name) if is_named else self._catalog.services.get(name)
        if service is None:
            # Leaving an assignment out does not withdraw it, and its addresses will be reused.
            was_sent = kind is Kind.ENDPOINTS and name in wanted.sent
            return resources.no_endpoints(name) if was_sent else None
        if kind is Kind.LISTENER:
            # Envoy has no use for an API listener.
            return resources.listener(name) if is_named or self._peer.target != "envoy" else None
        if kind is Kind.ROUTE:
            return resources.route(name)
        answer = service.answer(name, self.locality, self._peer.target)
        return answer.cluster if kind is Kind.CLUSTER else answer.assignment

    def _repeat_endpoints(self, name: str) -> None:
        """Envoy does not use a changed Cluster until it hears its endpoints again."""
        if (wanted := self._subscriptions.get(Kind.ENDPOINTS)) and name in wanted.sent:
            if self._catalog.find(name):
                wanted.record(name, None)
            wanted.stale.add(name)

    def _response(self, kind: Kind, wanted: _Subscription, batch: list[Resource]) -> bytes:
        self._nonce += 1
        nonce, version = str(self._nonce), f"{wanted.version:016x}"
        self._unanswered.append((nonce, version))
        self._clients.responses[kind.name.lower()] += 1
        return resources.response(kind, version, nonce, batch)

    def _note_rejection(self, kind: Kind, request: Any) -> None:
        """Once for each response, so that a client cannot fill the log."""
        for nonce, version in self._unanswered:
            if nonce == request.response_nonce:
                self._unanswered.remove((nonce, version))
                message = request.error_detail.message
                self._clients.note_rejection(self._peer, kind.name.lower(), version, message)
                return


def handler(catalog: Catalog, clients: Clients) -> grpc.GenericRpcHandler:
    async def serve(_: object, context: Context) -> None:
        async with clients.admit("ads", context) as (peer, first):
            stream = _Stream(catalog, clients, peer)
            reading = asyncio.create_task(stream.read(context))
            try:
                stream.take(first.pop())
                await stream.write(context)
            finally:
                reading.cancel()
                stream.close()

    return grpc.method_handlers_generic_handler(
        "envoy.service.discovery.v3.AggregatedDiscoveryService",
        {
            "StreamAggregatedResources": grpc.stream_stream_rpc_method_handler(
                serve, DiscoveryRequest.FromString
            )
        },
    )
