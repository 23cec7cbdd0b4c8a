"""The admin port. It only reads, but for the notice of a replica that has taken the Lease."""

import asyncio
import json
import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import prometheus_client
from aiohttp import web
from aiohttp.typedefs import Handler

from .._errors import ConfigError
from . import metrics
from .catalog import Catalog
from .clients import Clients
from .demand import ZoneDemand
from .service import Locality, Service
from .settings import Address
from .tls import Certificates

if TYPE_CHECKING:
    from .election import Election

log = logging.getLogger(__name__)

_OPEN_TO_ALL = ("/live", "/ready", "/replaced")


def _describe(service: Service) -> dict[str, object]:
    planned = service.shares or service.expected
    zones = {}
    for zone in sorted({*planned, *service.demand.zones, *(each.zone for each in service.plans)}):
        measured = service.demand.zones.get(zone, ZoneDemand())
        zones[zone] = {
            "reportedRate": round(measured.reported, 2),
            "countedRate": round(measured.counted, 2),
            "clients": measured.clients,
            "heldClients": measured.held,
            "expectedShare": round(service.expected.get(zone, 0), 4),
            "share": round(planned.get(zone, 0), 4),
        }
    answers = [answer for given in service.plans.values() for answer in given.answers.values()]
    return {
        "demand": "measured" if service.shares else "expected",
        "zones": zones,
        "problems": service.problems,
        "warnings": sorted({warning for answer in answers for warning in answer.warnings}),
    }


@web.middleware
async def _require_certificate(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.path not in _OPEN_TO_ALL and not request.get_extra_info("peercert"):
        raise web.HTTPForbidden(text="this needs a client certificate\n")
    return await handler(request)


class Admin:
    def __init__(
        self,
        catalog: Catalog,
        clients: Clients,
        is_ready: Callable[[], bool],
        election: "Election | None",
    ) -> None:
        self._election = election
        self._catalog, self._clients, self._is_ready = catalog, clients, is_ready
        self._registry = metrics.registry(catalog, clients, is_ready)

    async def run(self, address: Address, certificates: Certificates | None) -> None:
        guarded = certificates and certificates.needs_client
        app = web.Application(middlewares=[_require_certificate] if guarded else [])
        for page in self.live, self.ready, self.metrics, self.status, self.explain:
            app.router.add_get(f"/{page.__name__}", page)
        app.router.add_post("/replaced", self.replaced)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            context = certificates.for_admin if certificates else None
            try:
                await web.TCPSite(runner, *address, ssl_context=context).start()
            except OSError as error:
                raise ConfigError(f"--admin: cannot listen on {address}: {error}") from error
            address = address._replace(port=runner.addresses[0][1])
            log.info("admin on %s", address)
            if self._election:
                self._election.advertise("https" if context else "http", address)
            await asyncio.Future()
        finally:
            await runner.cleanup()

    async def live(self, _: web.Request) -> web.Response:
        return web.Response(text="live\n")

    async def ready(self, _: web.Request) -> web.Response:
        if not self._is_ready():
            raise web.HTTPServiceUnavailable(text="loading, or standing by\n")
        return web.Response(text="ready\n")

    async def replaced(self, request: web.Request) -> web.Response:
        token = request.headers.get("Nearpick-Token", "")
        if not (self._election and self._election.hear_of_successor(token)):
            raise web.HTTPForbidden(text="this needs the token in the Lease\n")
        return web.Response(text="standing by\n")

    async def metrics(self, _: web.Request) -> web.Response:
        return web.Response(
            body=prometheus_client.generate_latest(self._registry),
            headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"},
        )

    async def status(self, _: web.Request) -> web.Response:
        services = sorted(self._catalog.services.items())
        status = {
            "ready": self._is_ready(),
            "problems": self._catalog.source_problems,
            "services": {name: _describe(service) for name, service in services},
            "rejections": list(self._clients.rejections),
        }
        return web.json_response(status, dumps=partial(json.dumps, indent=2))

    async def explain(self, request: web.Request) -> web.Response:
        asked = request.query
        if (service := self._catalog.find(asked.get("service", ""))) is None:
            raise web.HTTPNotFound(text="expected ?service=NAME&zone=ZONE; /status has the names\n")
        # The parts that are left out are those of a client that is connected, if one fits.
        given = {part: asked[part] for part in Locality._fields if part in asked}
        fitting = (each for each in sorted(service.plans) if each._replace(**given) == each)
        try:
            plan = service.explain(next(fitting, Locality(**given)))
        except ConfigError as error:
            raise web.HTTPBadRequest(text=f"{error.message}\n") from error
        if plan is None:
            raise web.HTTPServiceUnavailable(text="\n".join([*service.problems, ""]))
        if "json" in asked:
            return web.json_response(text=plan.to_json())
        return web.Response(text=str(plan))
