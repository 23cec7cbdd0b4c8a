"""Stock Envoy and grpcio clients follow `nearest`, from a demand that nobody stated."""

import itertools
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

import grpc
import pytest
from running import wait_until
from serving import ZONES, endpoints, write_document
from workload import GRPC_PORT, HTTP_PORT, Backend, Envoy, GrpcClient

ZONE_OF = {each["address"].split(":")[0]: each["zone"] for each in endpoints()}
RATE = 600  # Calls a second, or fewer on a slow machine, in the same proportions.
SETTLE_SECONDS, END_SECONDS = 20, 30
SAMPLE = 6000  # Half are drawn at random, so that the noise in a load is about 0.02.


@pytest.fixture
def backends(cleanup):
    for ip in ZONE_OF:
        cleanup.callback(Backend(ip).stop)


@pytest.fixture
def new_envoy(cleanup, tmp_path_factory):
    def start(*arguments, **options):
        envoy = Envoy(tmp_path_factory.mktemp("envoy"), *arguments, **options)
        cleanup.callback(envoy.kill)
        return envoy

    return start


def send(clients, demand, server):
    """Counts the calls from SETTLE_SECONDS on, by the client's zone and the endpoint. A slow
    machine needs longer for its sample, so the server is frozen at END_SECONDS: no plan counts
    that the clients did not have in time."""
    turn = [(zone, client) for zone in demand for client in clients[zone] * demand[zone]]
    counts, start = Counter(), time.monotonic()
    freeze = threading.Timer(END_SECONDS, server.process.send_signal, [signal.SIGSTOP])
    freeze.start()
    try:
        for number in itertools.count(1):
            elapsed = time.monotonic() - start
            if elapsed > END_SECONDS and counts.total() >= SAMPLE:
                return counts
            calls = [(zone, client.start_call()) for zone, client in turn]
            answers = [(zone, call.result().decode()) for zone, call in calls]
            if elapsed >= SETTLE_SECONDS:
                counts.update(answers)
            time.sleep(max(0, start + number * len(turn) / RATE - time.monotonic()))
    finally:
        freeze.cancel()
        freeze.join()
        server.process.send_signal(signal.SIGCONT)


def check(counts, demand):
    loads = Counter()
    for (_, ip), count in counts.items():
        loads[ip] += count / counts.total() * len(ZONES)
    at_home = sum(n for (zone, ip), n in counts.items() if ZONE_OF[ip] == zone) / counts.total()
    best = sum(min(n / 6, 1.2 * ZONES.count(zone) / len(ZONES)) for zone, n in demand.items())
    print(f"{demand}: {max(loads.values()):.3f}x, {at_home:.1%} in zone, optimum {best:.1%}")
    assert max(loads.values()) <= 1.3
    assert at_home >= best - 0.04


@pytest.mark.usefixtures("backends")
def test_the_cap_holds_under_a_skew_and_after_it_moves(serve, new_envoy, cleanup, tmp_path):
    path = write_document(tmp_path / "web.json", endpoints=endpoints(GRPC_PORT))
    server = serve(path, "--cluster=web")
    envoys = {zone: new_envoy("web", server.address, zone, own_cluster=True) for zone in "abc"}
    clients = {
        zone: [GrpcClient(envoy.wait().address), GrpcClient.of_xds("web", server.address, zone)]
        for zone, envoy in envoys.items()
    }
    for client in itertools.chain(*clients.values()):
        cleanup.callback(client.close)

    # The plan for an even demand would give 2.4x and then 1.67x.
    for demand in {"a": 1, "b": 1, "c": 4}, {"a": 4, "b": 1, "c": 1}:
        check(send(clients, demand, server), demand)
    assert server.status()["rejections"] == []
    for envoy in envoys.values():
        assert envoy.stat("cluster.own.upstream_cx_total") <= len(ZONES)


@pytest.mark.usefixtures("backends")
@pytest.mark.parametrize("kind", ["envoy", "grpc"])
def test_weights_drops_and_pickers_change_under_a_client(serve, new_envoy, cleanup, tmp_path, kind):
    def write(policy):
        pair = endpoints(HTTP_PORT if kind == "envoy" else GRPC_PORT)[:2]
        pair[0]["weight"] = 3
        return write_document(tmp_path / "web.json", endpoints=pair, policy=policy)

    def outcome():
        try:
            return client.call()
        except (ConnectionError, grpc.RpcError):
            return "dropped"

    def shares():
        return {key: n / 400 for key, n in Counter(outcome() for _ in range(400)).items()}

    server = serve(write({}), "--cluster=web")
    if kind == "envoy":
        client = new_envoy("web", server.address, "a").wait()
    else:
        client = GrpcClient.of_xds("web", server.address, "a")
        cleanup.callback(client.close)
    for drop, picker in (0, "weighted"), (0.6, "weighted"), (0, "leastRequest"):
        write({"stages": [{"drop": drop}], "picker": picker})
        wanted = {"10.244.1.1": 0.75 * (1 - drop), "10.244.1.2": 0.25 * (1 - drop)}
        wanted = pytest.approx(wanted | ({"dropped": drop} if drop else {}), abs=0.06)
        wait_until(lambda wanted=wanted: shares() == wanted, f"the shares are {wanted}")
    assert server.status()["rejections"] == []
    if kind == "envoy":
        assert client.stat("cluster_manager.cluster_modified") == 1
        assert client.stat("init_fetch_timeout") == 0


@pytest.mark.usefixtures("backends")
def test_a_grpc_client_may_start_before_the_server(serve, cleanup, tmp_path):
    def is_served():
        with suppress(grpc.RpcError):
            return client.call() in ZONE_OF

    client = GrpcClient.of_xds("nearpick", "127.0.0.1:18000", "a")
    cleanup.callback(client.close)
    assert not is_served()
    path = write_document(tmp_path / "web.json", endpoints=endpoints(GRPC_PORT))
    serve(path, "--listen=127.0.0.1:18000")
    wait_until(is_served, "the client has found the server")
