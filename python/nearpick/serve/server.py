"""Puts the parts together, and runs them until a signal."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Protocol

import grpc

from .._errors import ConfigError
from . import ads, lrs
from .admin import Admin
from .catalog import Catalog
from .clients import Clients
from .files import FileSource
from .settings import FileSettings, Settings
from .tasks import until_one_ends
from .tls import Certificates

log = logging.getLogger(__name__)

_GRPC_OPTIONS = {
    "grpc.so_reuseport": 0,  # Two servers on one port would each see a part of the demand.
    "grpc.keepalive_time_ms": 30_000,  # So that a client that vanishes gives its streams back.
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,  # Which gRPC goes by instead, and is otherwise a minute.
    "grpc.http2.max_pings_without_data": 0,
    "grpc.http2.min_ping_interval_without_data_ms": 5_000,
    "grpc.max_connection_idle_ms": 60_000,
    "grpc.http2.bdp_probe": 0,  # It would answer each acknowledgement with a ping.
    "grpc.enable_channelz": 0,
    # A whole fleet connects at once to a new server. gRPC would cancel all but 1,000 streams of it,
    # and those that wait for 30 s.
    "grpc.server_max_unrequested_time_in_server": 600,
    "grpc.server.max_pending_requests": 100_000,
    "grpc.server.max_pending_requests_hard_limit": 100_000,
}


class _Source(Protocol):
    loaded: asyncio.Event

    async def run(self) -> None: ...


class _Server:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._catalog = Catalog(settings.max_claim)
        self._clients = Clients(settings.max_streams, settings.max_localities)
        self._certificates = Certificates(settings.tls) if settings.tls else None
        self._address = settings.listen
        self._is_ready = False

    async def run(self) -> None:
        settings, catalog = self._settings, self._catalog
        stopped = asyncio.Event()
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with AsyncExitStack() as stack:
            source: _Source
            election = None
            serve: Callable[[], Coroutine[Any, Any, None]] = self._serve
            if isinstance(given := settings.source, FileSettings):
                source = FileSource(catalog, given, settings.demand)
            else:
                # Only here, as the Kubernetes client takes a second to import.
                from . import api, cluster, handover
                from .election import Election

                client = await stack.enter_async_context(api.Api(given.kubeconfig))
                source = cluster.ClusterSource(catalog, client, given, settings.demand)
                if given.lease:
                    state = handover.Handover(catalog, source)
                    election = Election(client, given.lease, state, partial(catalog.note, "lease"))
                    # On one machine, the last leader may have the port for a moment more.
                    serve = partial(election.run, partial(self._serve, given.lease.seconds))

            async def serve_once_loaded() -> None:
                # Answering sooner would tell clients that the services not yet read are deleted.
                await source.loaded.wait()
                await serve()

            parts: list[Coroutine[Any, Any, object]] = [
                stopped.wait(),
                source.run(),
                catalog.follow_demand(self._clients.regions),
                serve_once_loaded(),
                self._pace_collections(),
            ]
            if self._certificates:
                parts.append(self._certificates.follow(catalog))
            if settings.admin:
                admin = Admin(catalog, self._clients, lambda: self._is_ready, election)
                certificates = None if settings.admin.is_loopback else self._certificates
                parts.append(admin.run(settings.admin, certificates))
            await until_one_ends(*parts)

    async def _pace_collections(self) -> None:
        """A push has about a dozen objects in flight for each stream. A collection that they set
        off would find no garbage, and walk every stream."""
        while True:
            gc.set_threshold(20_000 + 20 * self._clients.streams["ads"], 1, 1)
            await asyncio.sleep(1)

    async def _serve(self, patience: float = 0) -> None:
        """Only the active replica listens: a client would stay on a connection that is open."""
        limit = {"grpc.max_receive_message_length": self._settings.max_message_bytes}
        server = grpc.aio.server(
            handlers=[each.handler(self._catalog, self._clients) for each in (ads, lrs)],
            options=list((_GRPC_OPTIONS | limit).items()),
        )
        deadline = time.monotonic() + patience
        while not self._listen(server):
            if time.monotonic() >= deadline:
                raise ConfigError(
                    f"--listen: cannot listen on {self._address}; it is in use, or is not this "
                    "machine's"
                )
            await asyncio.sleep(0.5)
        try:
            await server.start()
            log.info("xDS on %s", self._address)
            self._is_ready = True
            await asyncio.Future()
        finally:
            self._is_ready = False
            await server.stop(None)

    def _listen(self, server: grpc.aio.Server) -> bool:
        try:
            if self._certificates:
                port = server.add_secure_port(str(self._address), self._certificates.for_xds())
            else:
                port = server.add_insecure_port(str(self._address))
        except RuntimeError:
            return False
        self._address = self._address._replace(port=port)  # Port 0 is chosen once.
        return True


def run(settings: Settings) -> None:
    """Until SIGINT or SIGTERM. Raises ConfigError if it cannot start."""
    asyncio.run(_Server(settings).run())
