"""The CPU time and memory that `nearpick serve` takes. Exits with 1 on a missed target, or for
a time, on one missed by more than NOISE.

The server is a process of its own, and is read through /proc. Each stream has its own connection.
"""

import asyncio
import gc
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import grpc
from envoy.service.discovery.v3.discovery_pb2 import DiscoveryRequest, DiscoveryResponse
from envoy.service.load_stats.v3.lrs_pb2 import LoadStatsRequest

SERVICES, ENDPOINTS, STREAMS = 100, 100, 1_000
CHANGES, CHURN_ROUNDS = 5, 12
NOISE = 1.5  # Between the CPU times of like changes on a shared machine.
NAMES = [f"default/s{number}:80" for number in range(SERVICES)]
POLICY = {"version": 1, "policy": {"stages": [{"nearest": {"order": ["zone", "*"]}}]}}

EDS = "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment"
ADS = "/envoy.service.discovery.v3.AggregatedDiscoveryService/StreamAggregatedResources"
LRS = "/envoy.service.load_stats.v3.LoadReportingService/StreamLoadStats"
OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


def objects(number: int, generation: int) -> str:
    """A Service and its slice. Each generation moves one endpoint to a new address."""
    name = f"s{number}"
    addresses = [f"10.{number}.{0 if i else generation}.{i + 1}" for i in range(ENDPOINTS)]
    service = {"kind": "Service", "metadata": {"name": name}, "spec": {"ports": [{"port": 80}]}}
    endpoints = {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
        "addressType": "IPv4",
        "ports": [{"port": 8080}],
        "endpoints": [
            {"addresses": [ip], "zone": "aabbc"[i % 5]} for i, ip in enumerate(addresses)
        ],
    }
    return json.dumps({"kind": "List", "items": [{"apiVersion": "v1", **service}, endpoints]})


class Server:
    def __init__(self, folder: Path) -> None:
        self._folder, self._generation = folder, 0
        (folder / "policy.json").write_text(json.dumps(POLICY))
        for number in range(SERVICES):
            (folder / f"s{number}.json").write_text(objects(number, 0))
        command = [sys.executable, "-m", "nearpick", "serve", str(folder), "--listen=127.0.0.1:0"]
        with (folder / ".log").open("w") as log:
            self.process = subprocess.Popen(command, stderr=log)

    async def address(self) -> str:
        while not (
            found := re.search(r"xDS on (\S+)\n", log := (self._folder / ".log").read_text())
        ):
            if self.process.poll() is not None:
                sys.exit(log)
            await asyncio.sleep(0.1)
        return found[1]

    def change(self) -> None:
        self._generation += 1
        (self._folder / ".draft").write_text(objects(0, self._generation))
        (self._folder / ".draft").replace(self._folder / "s0.json")

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    async def settle(self) -> None:
        """Until it has taken the acknowledgements too."""
        before = -1.0
        while (now := self.cpu_seconds()) > before + 0.015:
            before = now
            await asyncio.sleep(0.3)


@asynccontextmanager
async def running() -> AsyncIterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            yield server
        finally:
            server.process.kill()
            server.process.wait()


class Client:
    def __init__(self, address: str, number: int, names: list[str], zone: str) -> None:
        self.names = names
        agent = ("envoy", "gRPC C-core")[number // 300 % 2 if len(names) < SERVICES else 0]
        self._node = {
            "id": f"{time.monotonic()}",
            "user_agent_name": agent,
            "locality": {"zone": zone},
        }
        self.channel = grpc.aio.insecure_channel(address, OPTIONS)

    async def subscribe(self) -> None:
        self._ads: Any = self.channel.stream_stream(ADS)(wait_for_ready=True)
        await self._ask(node=self._node)
        await self.receive(len(self.names))

    async def report(self) -> None:
        self._lrs: Any = self.channel.stream_stream(LRS)()
        stats = {
            "cluster_name": self.names[0],
            "total_dropped_requests": 100,
            "load_report_interval": {"seconds": 1},
        }
        await self._lrs.write(
            LoadStatsRequest(node=self._node, cluster_stats=[stats]).SerializeToString()
        )
        await self._lrs.read()

    async def receive(self, count: int) -> None:
        while count > 0:
            response = DiscoveryResponse.FromString(await self._ads.read())
            count -= len(response.resources)
            await self._ask(version_info=response.version_info, response_nonce=response.nonce)

    async def _ask(self, **fields: object) -> None:
        request = DiscoveryRequest(type_url=EDS, resource_names=self.names, **fields)
        await self._ads.write(request.SerializeToString())


async def close(clients: Iterable[Client]) -> None:
    await asyncio.gather(*(client.channel.close(None) for client in clients))


async def one_change(streams: int, *, of_all: bool) -> tuple[float, float]:
    """The median CPU seconds of a change that reaches every stream, and the peak megabytes."""
    async with running() as server:
        address = await server.address()
        clients: list[Client] = []
        for first in range(0, streams, STREAMS):
            clients += [
                Client(
                    address,
                    i,
                    NAMES if of_all else [NAMES[0], NAMES[1 + i % (SERVICES - 1)]],
                    "abc"[i % 3],
                )
                for i in range(first, first + STREAMS)
            ]
            await asyncio.gather(*(client.subscribe() for client in clients[first:]))
        costs = []
        await server.settle()
        for _ in range(CHANGES):
            before = server.cpu_seconds()
            server.change()
            await asyncio.gather(*(each.receive(1) for each in clients))
            await server.settle()
            costs.append(server.cpu_seconds() - before)
        peak = server.megabytes("VmHWM")
        print(f"{streams:,} streams:", *(f"{cost:.2f} s" for cost in costs), f"{peak:.0f} MB")
        await close(clients)
        return statistics.median(costs), peak


async def churn() -> float:
    """The median memory of the last third of the rounds, over that of the middle third. The heap
    grows to its working size in the first. Each round's clients are new, and some are in zones
    never seen before."""
    async with running() as server:
        address = await server.address()
        sizes = []
        for round_ in range(CHURN_ROUNDS):
            zones = ["a", "b", f"new {round_}"]
            clients = [
                Client(address, i, [NAMES[i % SERVICES]], zones[i % 3]) for i in range(STREAMS)
            ]
            await asyncio.gather(*(client.subscribe() for client in clients))
            await asyncio.gather(*(client.report() for client in clients))
            sizes.append(server.megabytes("VmRSS"))
            await close(clients)
        print("MB in each round:", *map(round, sizes))
        third = CHURN_ROUNDS // 3
        return statistics.median(sizes[-third:]) / statistics.median(sizes[third:-third])


async def main() -> int:
    cost, peak = await one_change(STREAMS, of_all=False)
    more_cost, more_peak = await one_change(10 * STREAMS, of_all=False)
    wide_cost, wide_peak = await one_change(STREAMS, of_all=True)
    rows = [
        ("1,000 streams of two services each: CPU seconds a change", cost, 0.5),
        ("  peak MB", peak, 300),
        ("10,000 such streams: times the CPU", more_cost / cost, 12),
        ("  times the memory", more_peak / peak, 12),
        ("1,000 streams of all 100 services: CPU seconds a change", wide_cost, 0.5),
        ("  peak MB", wide_peak, 300),
        ("Clients come and go: later memory over earlier", await churn(), 1.1),
    ]
    for name, value, target in rows:
        print(f"{name:58}{value:8.2f}  target {target}{', MISSED' if value > target else ''}")
    return any(value > target * (NOISE if "CPU" in name else 1) for name, value, target in rows)


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gc.disable()  # Of the clients' process, where collections only make the run longer.
    sys.exit(asyncio.run(asyncio.wait_for(main(), 900)))
