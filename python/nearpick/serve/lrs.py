"""The load reporting service: each stream is one client, in the zone of its first message."""

import time
from typing import Any

import grpc
from envoy.service.load_stats.v3.lrs_pb2 import LoadStatsRequest, LoadStatsResponse

from .bounds import Reporter
from .catalog import Catalog
from .claim import Load
from .clients import Clients, Context
from .demand import REPORT_INTERVAL
from .service import Service

_START = LoadStatsResponse(
    send_all_clusters=True, load_reporting_interval={"seconds": REPORT_INTERVAL}
).SerializeToString()


def _loads(catalog: Catalog, request: Any) -> dict[Service, Load]:
    """Several of a client's clusters may be one service."""
    loads: dict[Service, Load] = {}
    for cluster in request.cluster_stats:
        service = catalog.find(cluster.cluster_service_name or cluster.cluster_name)
        interval = cluster.load_report_interval.seconds + cluster.load_report_interval.nanos / 1e9
        if service is None or interval <= 0:
            continue
        rate, finished, errors, issued = loads.get(service, Load())
        requests = cluster.total_dropped_requests
        for destination in cluster.upstream_locality_stats:
            requests += destination.total_issued_requests
            issued += destination.total_issued_requests
            finished += destination.total_successful_requests + destination.total_error_requests
            errors += destination.total_error_requests
        loads[service] = Load(rate + requests / interval, finished, errors, issued)
    return loads


def handler(catalog: Catalog, clients: Clients) -> grpc.GenericRpcHandler:
    async def serve(_: object, context: Context) -> None:
        async with clients.admit("lrs", context) as (peer, first):
            me = Reporter(context.peer().rpartition(":")[0], peer.node, object())
            claimed: set[Service] = set()

            def take(request: Any) -> bool:
                if request is grpc.aio.EOF:
                    return False
                clients.reports += 1
                loads, now = _loads(catalog, request), time.monotonic()
                claimed.update(loads)
                for service in list(claimed):
                    # A report leaves out what is idle.
                    service.demand.report(me, peer.locality.zone, loads.get(service, Load()), now)
                    if catalog.services.get(service.name) is not service:
                        claimed.remove(service)
                return True

            try:
                take(first.pop())
                await context.write(_START)
                while take(await context.read()):
                    pass
            finally:
                for service in claimed:
                    service.demand.leave(me, time.monotonic())

    return grpc.method_handlers_generic_handler(
        "envoy.service.load_stats.v3.LoadReportingService",
        {
            "StreamLoadStats": grpc.stream_stream_rpc_method_handler(
                serve, LoadStatsRequest.FromString
            )
        },
    )
