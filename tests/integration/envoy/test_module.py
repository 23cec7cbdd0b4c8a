"""The dynamic module, in a real Envoy."""

import os
import random
import re
import socket
import socketserver
import struct
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from hosted import LOGGER, PREVIOUS_HOSTS, HostedEnvoy, ask, nearpick_balancer, wait_until
from zones import ZONES, Fleet, assert_settles

import nearpick
from nearpick.testing import assert_counts

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/envoy/envoy.yaml"


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while self.rfile.readline():
                while self.rfile.readline().strip():
                    pass
                self.server.asked += 1
                if not self.answer(self.server):
                    return

    def answer(self, backend):
        """Returns whether the connection stays open."""
        if backend.manner == "hang":
            self.rfile.read()
            return False
        if backend.manner == "reset":
            self.request.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return False
        self.rfile.read(backend.body_size)
        time.sleep(backend.delay)
        if backend.trailers:
            chunks = f"{len(backend.address):x}\r\n{backend.address}\r\n0\r\n{backend.trailers}\r\n"
            self.wfile.write(
                f"HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}".encode()
            )
            return True
        head = f"HTTP/1.1 {backend.status} X\r\nContent-Length: {len(backend.address)}\r\n"
        self.wfile.write(f"{head}{backend.headers}\r\n{backend.address}".encode())
        return True


class Backend(socketserver.ThreadingTCPServer):
    """Answers with its own address, unless its manner is "hang" or "reset"."""

    daemon_threads = True
    request_queue_size = 128
    manner, status, delay, asked, body_size = "answer", 200, 0, 0, 0
    headers = trailers = ""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = "{}:{}".format(*self.server_address)


@pytest.fixture
def stack():
    with ExitStack() as made:
        yield made


@pytest.fixture
def binary():
    if not os.environ.get("NEARPICK_ENVOY") or not os.environ.get("NEARPICK_ENVOY_MODULE"):
        pytest.skip("needs Envoy and the module: run ./dev test-envoy")
    return os.environ["NEARPICK_ENVOY"]


@pytest.fixture
def start(binary, stack, tmp_path_factory):
    def make(document, endpoints, words="web", **options):
        folder, policy = tmp_path_factory.mktemp("envoy"), nearpick_balancer(document, words)
        return stack.enter_context(HostedEnvoy(binary, folder, policy, endpoints, **options))

    return make


@pytest.fixture
def backend(stack):
    def make(**traits):
        server = stack.enter_context(Backend())
        vars(server).update(traits)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        stack.callback(server.shutdown)
        return server

    return make


@pytest.fixture
def live(backend):
    return lambda count: [backend().address for _ in range(count)]


@pytest.fixture
def dead(stack):
    """An address that refuses connections."""
    bound = stack.enter_context(socket.socket())
    bound.bind(("127.0.0.1", 0))
    return "{}:{}".format(*bound.getsockname())


def settle(envoy):
    wait_until(lambda: envoy.ours("in_flight") == 0, "every lease has ended")
    return {name: envoy.ours(name) for name in ("successes", "failures", "released", "unlogged")}


def test_the_example_is_valid(binary):
    search = {"ENVOY_DYNAMIC_MODULES_SEARCH_PATH": Path(os.environ["NEARPICK_ENVOY_MODULE"]).parent}
    subprocess.run([binary, "--mode", "validate", "-c", EXAMPLE], env=search, check=True)


@pytest.mark.usefixtures("binary")
def test_the_module_is_self_contained_and_exports_only_its_hooks():
    def read(*command):
        return subprocess.check_output([*command, os.environ["NEARPICK_ENVOY_MODULE"]], text=True)

    needed = [line.split("[")[1] for line in read("readelf", "-d").splitlines() if "NEEDED" in line]
    assert [name for name in needed if not name.startswith(("libc.", "libm.", "ld-linux"))] == []
    exported = read("nm", "--dynamic", "--defined-only", "--format=just-symbols").split()
    assert exported
    assert all(name.startswith("envoy_dynamic_module_on_") for name in exported)


EVEN = [{"zone": zone, "amount": 1} for zone in "abc"]
SPLIT = [
    {"weight": 9, "when": {"in": {"track": ["1"]}}},
    {"weight": 1, "when": {"in": {"track": ["true"]}}},
]


@pytest.mark.parametrize(
    "policy",
    [
        {"stages": ["nearest"]},
        {"stages": ["preferSameZone"]},
        {"stages": [{"split": {"branches": SPLIT}}]},
        {"stages": [{"exclude": {"in": {"track": ["old"]}}}], "picker": "roundRobin"},
    ],
    ids=["nearest", "zone", "split", "exclude"],
)
def test_shares_match_explain(start, live, document, policy):
    traits = [
        {"zone": "a", "health": "unhealthy", "labels": {"track": 1}},
        {"zone": "a", "labels": {"track": 1}},
        {"zone": "a", "labels": {"track": "old"}, "weight": 2},
        {"zone": "b", "labels": {"track": True}},
        {"zone": "b", "labels": {"track": 1}, "weight": 3},
        {"zone": "c", "labels": {"track": 1}},
    ]
    endpoints = [{"address": a, **more} for a, more in zip(live(6), traits, strict=True)]
    sections = {"client": {"zone": "c"}, "demand": EVEN, "policy": policy}
    envoy = start(sections, endpoints, words="web track", zone="b")
    counts = envoy.send(500)
    plan = nearpick.load(document(endpoints=endpoints, **sections)).explain()
    assert_counts(plan, counts)
    for address, share in plan.shares.items():
        assert counts[address] == pytest.approx(500 * share, abs=6)
    assert envoy.ours("picks") == 500
    assert settle(envoy) == {"successes": 500, "failures": 0, "released": 0, "unlogged": 0}


def test_the_zone_comes_from_the_environment_and_priorities_from_the_cluster(start, live):
    near, far, spare = live(3)
    others = [{"address": far, "zone": "b"}, {"address": spare, "zone": "a", "priority": 1}]
    text = "policy: {stages: [priority, preferSameZone], warnings: [mind this]}"
    envoy = start(text, [{"address": near, "zone": "a"}, *others], zone="a")
    assert envoy.send(5) == {near: 5}
    assert "nearpick: web: mind this" in envoy.log
    envoy.set_endpoints([{"address": far, "zone": "b", "health": "draining"}, others[1]])
    wait_until(lambda: envoy.send(5) == {spare: 5}, "the next priority serves")

    envoy.set_endpoints([{"address": far, "health": "degraded"}])
    wait_until(lambda: envoy.send(1) == {503: 1}, "none is left")
    assert envoy.ours("misses") == 1


def test_a_hash_key_goes_where_the_library_puts_it(start, live, document):
    sections = {"policy": {"picker": "maglev"}}
    endpoints = live(4)
    envoy = start(sections, endpoints, route={"hash_policy": [{"header": {"header_name": "key"}}]})
    selector = nearpick.load(document(endpoints=endpoints, **sections)).selector()
    for key in map(str, range(40)):
        assert envoy.send(2, key=key) == {selector.pick(key).address: 2}


def test_affinity_follows_the_routes_hash_key(start, live):
    route = {"hash_policy": [{"header": {"header_name": "key"}}]}
    envoy = start({"policy": {"affinity": {}}}, live(3), route=route)
    homes = [set(envoy.send(4, key=str(key))) for key in range(9)]
    assert {len(each) for each in homes} == {1}
    assert len(set.union(*homes)) == 3


def test_a_retry_avoids_the_hosts_that_were_tried(start, backend, live, dead):
    (good,), bad = live(1), backend(status=503)
    retry = {"retry_on": "5xx", "num_retries": 2, "retry_host_predicate": [PREVIOUS_HOSTS]}
    retry["retry_back_off"] = {"base_interval": "0.001s"}
    endpoints = [dead, bad.address, {"address": good, "priority": 1}]
    envoy = start({"policy": {"stages": ["priority"]}}, endpoints, route={"retry_policy": retry})
    assert envoy.send(10) == {good: 10}
    assert bad.asked == 10
    assert settle(envoy) == {"successes": 10, "failures": 20, "released": 0, "unlogged": 0}

    envoy.set_endpoints([bad.address])
    wait_until(lambda: envoy.send(1) == {503: 1}, "only that host is left")
    assert envoy.ours("misses") == 0, "with no other host, it is tried again"


@pytest.mark.parametrize("logs", [[LOGGER], []], ids=["logger", "no logger"])
@pytest.mark.parametrize(
    ("marks", "hosts"),
    [
        ({"retry_host_predicate": [PREVIOUS_HOSTS]}, 3),
        ({"retry_host_predicate": [PREVIOUS_HOSTS]}, 1),
        ({}, 3),
    ],
    ids=["previous hosts", "the only host", "no predicate"],
)
def test_drop_sheds_first_tries_and_no_retry(start, backend, marks, hosts, logs):
    bad = [backend(status=500) for _ in range(hosts)]
    retry = {"retry_on": "5xx", "num_retries": 1, **marks}
    retry["retry_back_off"] = {"base_interval": "0.001s"}
    policy = {"policy": {"stages": [{"drop": 0.5}]}}
    envoy = start(policy, [each.address for each in bad], route={"retry_policy": retry}, logs=logs)
    answers = envoy.send(200)
    assert sum(each.asked for each in bad) == 2 * answers[500]
    assert answers[503] == pytest.approx(100, abs=5)


def test_drop_knows_a_retry_by_its_predicate_where_no_mark_can_be_left(
    start, backend, tmp_path, monkeypatch
):
    module = Path(os.environ["NEARPICK_ENVOY_MODULE"])
    copy = tmp_path / module.name  # It asks for a function that Envoy does not have.
    assert b"set_filter_state_bytes" in module.read_bytes()
    copy.write_bytes(module.read_bytes().replace(b"set_filter_state", b"xxx_filter_state"))
    monkeypatch.setenv("NEARPICK_ENVOY_MODULE", str(copy))
    bad = [backend(status=500) for _ in range(3)]
    retry = {"retry_on": "5xx", "num_retries": 1, "retry_host_predicate": [PREVIOUS_HOSTS]}
    retry["retry_back_off"] = {"base_interval": "0.001s"}
    policy = {"policy": {"stages": [{"drop": 0.5}]}}
    envoy = start(policy, [each.address for each in bad], route={"retry_policy": retry})
    answers = envoy.send(200)
    assert sum(each.asked for each in bad) == 2 * answers[500]
    assert 50 < answers[503] < 150


@pytest.mark.parametrize(("stages", "mark"), [([], ""), ([{"drop": 0.01}], "true")])
def test_only_a_policy_that_sheds_marks_requests_even_after_an_outage(start, live, stages, mark):
    (host,) = live(1)
    header = {"key": "mark", "value": "<%FILTER_STATE(nearpick.tried:PLAIN)%>"}
    endpoints = [{"address": host, "health": "unhealthy"}]
    envoy = start({"policy": {"stages": stages}}, endpoints, response_headers=[{"header": header}])
    assert envoy.send(1) == {503: 1}
    envoy.set_endpoints([host])
    wait_until(lambda: host in envoy.send(1), "it is back")
    with envoy.connect() as connection:
        connection.request("GET", "/")
        assert connection.getresponse().headers["mark"] == f"<{mark}>"


def test_no_header_gets_a_first_try_past_drop(start, live):
    envoy = start({"policy": {"stages": [{"drop": 0.5}]}}, live(1))
    as_a_retry = {"x-request-id": "same", "x-envoy-attempt-count": "2"}
    assert envoy.send(100, **as_a_retry)[503] == pytest.approx(50, abs=5)


@pytest.mark.parametrize(
    "traits", [{"status": 503}, {"manner": "reset"}, {"headers": "grpc-status: 14\r\n"}]
)
def test_failures_eject_a_host(start, backend, live, traits):
    good, bad = live(2), backend(**traits)
    envoy = start({"policy": {"ejection": {"baseTime": "5m"}}}, [*good, bad.address])
    wait_until(lambda: envoy.send(3) and envoy.ours("ejections") == 1, "it is ejected")
    assert set(envoy.send(20)) == set(good)
    assert settle(envoy)["failures"] == bad.asked


@pytest.mark.parametrize(("status", "end"), [(0, "successes"), (14, "failures")])
def test_the_status_and_the_load_are_read_from_trailers(start, backend, status, end):
    host = backend(trailers=f"grpc-status: {status}\r\nendpoint-load-metrics-bin: CQAAAAAAAOA/\r\n")
    options = {"http_protocol_options": {"enable_trailers": True}}
    envoy = start({"policy": {"loadWeights": {}}}, [host.address], cluster=options)
    envoy.admin("/logging?paths=dynamic_modules:debug", "POST")
    shown = re.compile(r'"utilization":\s*0.5\b')
    wait_until(lambda: envoy.send(1) and shown.search(envoy.log), "the plan has it")
    assert settle(envoy)[end] == envoy.ours("load_reports") == host.asked


def test_the_routes_timeout_ejects_a_host_that_hangs(start, backend, live):
    good, bad = live(2), backend(manner="hang")
    policy = {"ejection": {"consecutiveFailures": 2, "baseTime": "5m"}}
    envoy = start({"policy": policy}, [*good, bad.address], route={"timeout": "1s"})
    wait_until(lambda: envoy.send(3) and envoy.ours("ejections") >= 1, "it is ejected")
    assert set(envoy.send(20)) == set(good)


def test_a_client_that_stalls_in_its_upload_gives_no_verdict(start, backend):
    host = backend(manner="hang")
    envoy = start({}, [host.address], route={"timeout": "0.1s"})
    with envoy.connect() as connection:
        connection.request("POST", "/", headers={"Content-Length": "10"})
        wait_until(lambda: host.asked == 1, "it is in flight")
        time.sleep(0.2)
    wait_until(lambda: envoy.ours("released") + envoy.ours("failures"), "it is logged")
    assert envoy.ours("failures") == 0


def test_a_host_with_no_port_does_not_stop_the_others(start, live):
    (host,) = live(1)
    envoy = start({}, [host, {"address": "127.0.0.1:0", "health": "unhealthy"}])
    assert envoy.send(3) == {host: 3}


def test_peak_ewma_leaves_a_slow_host(start, backend, live):
    slow = backend(delay=1)
    envoy = start({"policy": {"picker": "peakEwma"}}, [*live(2), slow.address])
    assert envoy.send(150)[slow.address] <= 10


def test_a_new_host_starts_slowly(start, live):
    old, new = live(2)
    envoy = start({"policy": {"slowStart": {"window": "1h"}}}, [old])
    assert envoy.send(1) == {old: 1}
    envoy.set_endpoints([old, new])
    wait_until(lambda: new in envoy.send(1), "the worker has it")
    assert envoy.send(220)[new] == pytest.approx(20, abs=5)


def test_load_reports_are_counted_and_the_plan_is_logged(start, backend):
    values = ("TEXT cpu_utilization=0.375", "TEXT cpu_utilization=much")
    hosts = [backend(headers=f"endpoint-load-metrics: {value}\r\n").address for value in values]
    envoy = start({"policy": {"loadWeights": {}}}, hosts)
    envoy.admin("/logging?paths=dynamic_modules:debug", "POST")
    shown = re.compile(r'"utilization":\s*0.375')
    wait_until(lambda: envoy.send(2) and shown.search(envoy.log), "the plan has it")
    wait_until(lambda: envoy.send(2) and envoy.ours("ignored_load_reports"), "one is ignored")
    settle(envoy)
    assert envoy.ours("load_reports") == envoy.ours("picks")


HEDGED = {
    "hedge_policy": {"hedge_on_per_try_timeout": True},
    "retry_policy": {
        "retry_on": "5xx",
        "num_retries": 2,
        "per_try_timeout": "0.1s",
        "retry_host_predicate": [PREVIOUS_HOSTS],
    },
}


@pytest.mark.parametrize(
    ("manner", "route"),
    [
        ("reset", {}),
        ("hang", {"timeout": "0.2s"}),
        ("hang", {"retry_policy": {"retry_on": "5xx", "per_try_timeout": "0.2s"}}),
        ("hang", HEDGED),
    ],
    ids=["reset", "timeout", "per-try timeout", "hedging"],
)
def test_every_try_ends_its_lease(start, backend, live, manner, route):
    (good,), bad = live(1), backend(manner=manner)
    envoy = start({"policy": {"picker": "roundRobin"}}, [good, bad.address], route=route)
    with ThreadPoolExecutor(2) as pool:  # Envoy allows only three retries at once.
        list(pool.map(envoy.send, [8] * 2))
    ends = settle(envoy)
    assert ends["unlogged"] == 0
    assert sum(ends.values()) == envoy.ours("picks") >= 16
    assert ends["failures"] >= bad.asked > 0


def test_a_client_that_leaves_gives_no_verdict_and_frees_its_place(start, backend):
    host = backend()
    envoy = start({"policy": {"maxInFlight": 1}}, [host.address])
    envoy.send(1)
    host.manner = "hang"
    with envoy.connect() as connection:
        connection.request("GET", "/")
        wait_until(lambda: host.asked == 2, "it is in flight")
        assert envoy.ours("in_flight") == 1
        assert envoy.send(1) == {503: 1}
    assert settle(envoy) == {"successes": 1, "failures": 0, "released": 1, "unlogged": 0}
    host.manner = "answer"
    assert envoy.send(1) == {host.address: 1}


def test_without_the_logger_no_lease_is_taken(start, live):
    (host,) = live(1)
    envoy = start({"policy": {"maxInFlight": 1}}, [host], logs=[])
    assert envoy.send(5) == {host: 5}
    assert envoy.ours("in_flight") == 0


LOGGER_BY_HEADER = {
    **LOGGER,
    "filter": {"header_filter": {"header": {"name": "logged", "present_match": True}}},
}


def test_tries_that_are_never_logged_are_released_but_a_long_one_is_not(start, backend):
    host = backend()
    envoy = start({}, [host.address], logs=[LOGGER_BY_HEADER])
    envoy.send(1, logged="yes")
    with envoy.connect() as waiting:
        host.manner = "hang"
        waiting.request("GET", "/", headers={"logged": "yes"})
        wait_until(lambda: host.asked == 2, "it is in flight")
        host.manner = "answer"
        envoy.send(5)

        def is_alone():
            envoy.send(1, logged="yes")
            time.sleep(0.25)
            return envoy.ours("in_flight") <= 1

        wait_until(is_alone, "the others are released")
        assert envoy.ours("in_flight") == 1
    assert settle(envoy)["unlogged"] == 5


def test_a_mirrored_try_is_logged_like_any_other(start, live):
    envoy = start({}, live(2), route={"request_mirror_policies": [{"cluster": "web"}]})
    envoy.send(10)
    assert settle(envoy) == {"successes": 20, "failures": 0, "released": 0, "unlogged": 0}


@pytest.mark.parametrize("workers", [1, 2])
def test_tries_that_are_never_logged_do_not_look_slow(start, backend, workers):
    fast, slow = [backend(delay=0.002) for _ in range(2)], backend(delay=0.5)
    hosts = [each.address for each in (*fast, slow)]
    policy = {"policy": {"picker": "peakEwma"}}
    envoy = start(policy, hosts, logs=[LOGGER_BY_HEADER], workers=workers)

    def send_both_kinds(_):
        with envoy.connect() as connection:
            return Counter(ask(connection, **each) for each in [{"logged": "yes"}, {}] * 75)

    with ThreadPoolExecutor(4) as pool:
        counts = sum(pool.map(send_both_kinds, range(4)), Counter())
    assert counts[slow.address] <= 60
    assert min(counts[each.address] for each in fast) >= 60
    assert envoy.ours("in_flight") <= 30


def test_tries_that_are_never_logged_leave_room_for_the_others(start, live):
    (host,) = live(1)
    envoy = start({"policy": {"maxInFlight": 1}}, [host], logs=[LOGGER_BY_HEADER])
    for _ in range(10):
        assert envoy.send(1, logged="yes") + envoy.send(2) == {host: 3}


def test_tries_that_wait_for_a_connection_keep_their_leases(start, backend):
    host = backend(delay=0.02)
    limit = {"circuit_breakers": {"thresholds": [{"max_connections": 1}]}}
    envoy = start({}, [host.address], cluster=limit, workers=2)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(envoy.send, [10] * 8))
    assert settle(envoy) == {"successes": 80, "failures": 0, "released": 0, "unlogged": 0}


@pytest.mark.parametrize("finishes", [True, False])
def test_a_slow_upload_does_not_make_its_host_look_slow(start, backend, finishes):
    fast, slow = backend(), backend(delay=0.3)
    envoy = start({"policy": {"picker": "peakEwma"}}, [fast.address])
    envoy.send(1)
    fast.body_size = 2
    with envoy.connect() as connection:
        connection.request("POST", "/", body="a", headers={"Content-Length": "2"})
        time.sleep(1.5)
        if finishes:
            connection.send(b"b")
            assert connection.getresponse().read().decode() == fast.address
    settle(envoy)
    fast.body_size = 0
    envoy.set_endpoints([fast.address, slow.address])
    assert envoy.send(20)[slow.address] <= 3


def test_the_logger_finds_a_cluster_whose_statistics_have_another_name(start, live):
    envoy = start({}, live(1), cluster={"alt_stat_name": "other"})
    envoy.send(3)
    assert settle(envoy)["successes"] == 3


def test_an_outcome_finds_a_host_that_came_back_while_its_connection_stayed(start, backend, live):
    host, (other,) = backend(), live(1)
    envoy = start({}, [host.address])
    envoy.send(2)
    host.delay = 1
    with envoy.connect() as waiting:
        waiting.request("GET", "/")
        wait_until(lambda: host.asked == 3, "it is in flight")
        envoy.set_endpoints([other])
        wait_until(lambda: envoy.ours("unlogged") == 1, "the worker has let it go")
        envoy.set_endpoints([host.address])
        assert waiting.getresponse().read().decode() == host.address
    host.delay = 0
    assert envoy.send(2) == {host.address: 2}
    assert settle(envoy) == {"successes": 5, "failures": 0, "released": 0, "unlogged": 1}


def flood(envoy):
    """Sends 3,200 requests in haste. The host must refuse them, which is the quickest answer."""
    request = b"GET / HTTP/1.1\r\nhost: a\r\n\r\n"
    ip, port = envoy.address.split(":")
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection((ip, port), 60)) for _ in range(32)]
        for _ in range(100):
            for client in clients:
                client.sendall(request)
            for client in clients:
                assert client.recv(4096).startswith(b"HTTP/1.1 503")


def test_the_counts_of_a_busy_worker_add_up(start, dead):
    envoy = start({}, [dead])
    envoy.send(1)
    flood(envoy)
    assert settle(envoy) == {"successes": 0, "failures": 3201, "released": 0, "unlogged": 0}
    assert envoy.ours("picks") == 3201


def test_the_last_counts_arrive_though_a_try_stays_in_flight(start, backend, dead):
    host = backend()
    envoy = start({}, [host.address], route={"timeout": "0s"})
    for rounds in (1, 2):  # The second is of a new cluster, whose statistics go on.
        envoy.send(1)
        host.manner = "hang"
        with envoy.connect() as waiting:
            waiting.request("GET", "/")
            wait_until(lambda n=2 * rounds: host.asked == n, "it is in flight")
            envoy.set_endpoints([{"address": host.address, "health": "draining"}, dead])
            flood(envoy)
            counts = {"picks": 3202 * rounds, "failures": 3200 * rounds, "in_flight": 1}
            wait_until(lambda c=counts: c == {name: envoy.ours(name) for name in c}, "they are in")
        host.manner = "answer"
        envoy.set_endpoints([host.address])
        assert envoy.set_policy(nearpick_balancer({"client": {"zone": str(rounds)}}))


def test_300_changes_under_load_fail_no_request(start, live):
    hosts, chance = live(6), random.Random(1)
    policy = {"stages": ["priority"], "picker": "leastRequest", "slowStart": {"window": "2s"}}
    envoy = start({"policy": policy}, hosts, workers=2)
    done = threading.Event()

    def load():
        answers = Counter()
        with envoy.connect() as connection:
            while answers.total() < 50_000 and not done.wait(0.005):
                answers[ask(connection)] += 1
        return answers

    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(load) for _ in range(4)]
        try:
            for _ in range(300):
                chosen = [{"address": a} for a in chance.sample(hosts, chance.randint(1, 5))]
                for endpoint in chosen[1:]:
                    endpoint["health"] = chance.choice(["healthy", "healthy", "unhealthy"])
                    endpoint["weight"] = chance.randint(1, 3)
                    endpoint["priority"] = chance.randint(0, 1)
                chance.shuffle(chosen)
                envoy.set_endpoints(chosen)
        finally:
            done.set()
    answers = sum((sender.result() for sender in senders), Counter())
    assert set(answers) == set(hosts)
    assert answers.total() > 300
    assert settle(envoy)["successes"] == answers.total()
    assert "nearpick:" not in envoy.log


def test_it_survives_the_removal_and_replacement_of_its_cluster(start, backend):
    host = backend()
    document = {"policy": {"slowStart": {"window": "1m"}, "ejection": {}}}
    for logs in ([], [LOGGER]):  # Without the logger, nothing else keeps the module loaded.
        envoy = start(document, [host.address], logs=logs, workers=2)
        for _ in range(3):
            assert envoy.send(2) == {host.address: 2}
            with envoy.connect() as waiting:
                host.manner, asked = "hang", host.asked
                waiting.request("GET", "/")
                wait_until(lambda n=asked: host.asked > n, "a request is in flight")
                host.manner = "answer"
                assert envoy.set_policy(nearpick_balancer({}))
                assert envoy.set_policy(None)
                wait_until(lambda e=envoy: e.send(1) == {503: 1}, "the cluster is gone")
            assert envoy.set_policy(nearpick_balancer(document))
            wait_until(lambda e=envoy: e.send(1) == {host.address: 1}, "it is back")
        assert settle(envoy)["failures"] == 0


def test_a_bad_configuration_is_refused_with_our_message(start, live):
    (host,) = live(1)
    envoy = start({}, [host])
    for text, words, message in [
        ("policy: {picker: wieghted}", "web", 'did you mean "weighted"?'),
        ("endpoints: ['a.invalid:1']", "web", "web: lb_policy_config has endpoints"),
        ("policy: {}", "web a b:a", 'has the key "a" twice'),
        ("policy: {}", "web istio:", "write KEY or NAMESPACE:KEY"),
    ]:
        assert not envoy.set_policy(nearpick_balancer(text, words))
        assert message in envoy.log
        assert envoy.send(1) == {host: 1}


def test_three_zones_settle_when_one_sends_four_times_the_others(start, stack):
    fleet = stack.enter_context(Fleet())
    endpoints = [{"address": address, "zone": zone} for address, zone in fleet.zone_of.items()]
    document = {"policy": {"stages": ["nearest"]}}
    assert_settles(fleet, {zone: start(document, endpoints, zone=zone).address for zone in ZONES})
