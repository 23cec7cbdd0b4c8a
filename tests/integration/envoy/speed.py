"""Compares the module's requests a second with those of Envoy's own round robin.

A shared machine's speed can change by a fifth from one 25 ms to the next, so runs that follow each
other cannot show a few percent. Each Envoy is therefore paired with a round robin, and the two are
loaded at the same time on one core, where the kernel gives them equal turns of a few milliseconds.
Two processes of one configuration differ too, so each round starts new ones, in alternating order.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from hosted import LOGGER, balancer, nearpick_balancer, new_envoy
from servers import backend, free_address

LEAST_RATIO = 0.95
LEAST_BUSY = 0.9  # Of the core, for a pair. Below it, the rates are not the Envoys' own.
WARMING, MEASURING = 0.25, 1  # Seconds, for each pair.
WRK = ["wrk", "--threads=1", "--connections=32", "--duration=60s"]

BASELINE = "Envoy's round robin"
ROUND_ROBIN = balancer("round_robin.v3.RoundRobin")
EXAMPLE = {  # That of examples/envoy/envoy.yaml.
    "client": {"zone": "a"},
    "policy": {
        "stages": ["nearest"],
        "picker": "peakEwma",
        "slowStart": {"window": "30s"},
        "ejection": {},
    },
}
SETUPS = {
    BASELINE: (ROUND_ROBIN, []),
    "a second round robin": (ROUND_ROBIN, []),
    "that, with an idle logger": (ROUND_ROBIN, [LOGGER]),
    "nearpick": (nearpick_balancer({}), []),
    "nearpick and its logger": (nearpick_balancer({}), [LOGGER]),
    "nearpick as in envoy.yaml": (nearpick_balancer(EXAMPLE), [LOGGER]),
}


class Reading(NamedTuple):
    answers: int
    seconds: float
    cpu_seconds: float


class Speed(NamedTuple):
    rate: float  # Requests a second.
    busy: float  # Its part of the core. Unless a pair's sum is 1, something else sets the rates.


def read(envoy):
    answers = envoy.stat("^http.front.downstream_rq_2xx")
    threads = Path(f"/proc/{envoy.process.pid}/task").glob("*/schedstat")
    cpu = sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
    return Reading(answers, time.monotonic(), cpu)


def speed_between(first, last):
    seconds = last.seconds - first.seconds
    return Speed(
        (last.answers - first.answers) / seconds, (last.cpu_seconds - first.cpu_seconds) / seconds
    )


def run_pair(names, endpoints, core, other_cores):
    """Starts an Envoy for each, and gives its Speed by name."""
    with ExitStack() as stack:
        os.sched_setaffinity(0, [core])  # Each process inherits it.
        envoys = {}
        for name in names:
            policy, logs = SETUPS[name]
            envoys[name] = new_envoy(stack, policy, endpoints, logs=logs)
        os.sched_setaffinity(0, other_cores)
        for envoy in envoys.values():
            command = [*WRK, f"http://{envoy.address}/"]
            wrk = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(wrk.kill)
        time.sleep(WARMING)
        first = {name: read(envoy) for name, envoy in envoys.items()}
        time.sleep(MEASURING)
        speeds = {name: speed_between(first[name], read(envoy)) for name, envoy in envoys.items()}
        for name, envoy in envoys.items():
            assert envoy.stat("^http.front.downstream_rq_5xx") == 0, envoy.log
            if name.startswith("nearpick") and SETUPS[name][1]:
                assert envoy.ours("successes") >= first[name].answers, "the logger did no work"
    return speeds


def compare_speed(count):
    """Returns whether the module keeps within its target."""
    core, *other_cores = os.sched_getaffinity(0)
    if not other_cores:
        sys.exit("The speed comparison needs two cores.")
    os.sched_setaffinity(0, other_cores)
    hosts = [free_address(f"127.0.0.{number}") for number in range(2, 12)]
    endpoints = [{"address": host, "zone": "a"} for host in hosts]
    rounds = {name: [] for name in SETUPS if name != BASELINE}
    with ExitStack() as stack:
        servers = backend(stack.enter_context(tempfile.TemporaryDirectory()), hosts)
        stack.callback(servers.quit)
        servers.start()
        for number in range(count):
            for name, pairs in rounds.items():
                names = (name, BASELINE) if number % 2 else (BASELINE, name)
                pairs.append(run_pair(names, endpoints, core, other_cores))
    print(f"One worker each, 10 hosts. Medians of {count} rounds, and the ratio's quartiles:")
    print(f"{'':26}{'requests/s':>12}{'busy':>7}{'ratio':>8}")
    ratios = {}
    for name, pairs in rounds.items():
        rate, busy = map(statistics.median, zip(*(pair[name] for pair in pairs), strict=True))
        low, ratios[name], high = statistics.quantiles(
            pair[name].rate / pair[BASELINE].rate for pair in pairs
        )
        print(f"{name:26}{rate:12.0f}{busy:7.1%}{ratios[name]:8.3f}   {low:.3f} to {high:.3f}")
    for name, pairs in rounds.items():
        busy = statistics.median(pair[name].busy + pair[BASELINE].busy for pair in pairs)
        if busy < LEAST_BUSY:
            sys.exit(f"These ratios show nothing: a pair had only {busy:.0%} of its core.")
    return all(ratios[name] >= LEAST_RATIO for name in SETUPS if name.startswith("nearpick"))
