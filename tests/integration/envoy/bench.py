"""Compares the module with Envoy's own balancers. `./dev envoy-module bench` runs this."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from hosted import LOGGER, HostedEnvoy, balancer, nearpick_balancer
from servers import backend, free_address
from zones import RATE, ZONES, Fleet

ROUND_ROBIN = "round_robin.v3.RoundRobin"
LEAST_RATIO = 0.95
REQUESTS = 3 * RATE  # In a period.


def new_envoy(stack, policy, endpoints, **options):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    envoy = HostedEnvoy(os.environ["NEARPICK_ENVOY"], folder, policy, endpoints, **options)
    return stack.enter_context(envoy)


def compare_zones(periods):
    policies = {
        "nearpick's nearest": nearpick_balancer({"policy": {"stages": ["nearest"]}}),
        "load_aware_locality": balancer(
            "load_aware_locality.v3.LoadAwareLocality",
            endpoint_picking_policy=balancer(ROUND_ROBIN),
        ),
        "zone-aware routing": balancer(
            ROUND_ROBIN, locality_lb_config={"zone_aware_lb_config": {}}
        ),
    }
    # One Envoy in each zone. These only tell Envoy where its peers are, and are never called.
    callers = [{"address": f"127.0.0.1:{n}", "zone": zone} for n, zone in enumerate(ZONES, 1)]
    print(f"Zone a sends 4 times as much as b or c. The last half of {periods} periods of 3 s:")
    print(f"{'':22}{'worst load':>12}{'at most':>10}{'in zone':>10}{'swing':>12}{'sent/s':>8}")
    for name, policy in policies.items():
        with ExitStack() as stack:
            fleet = stack.enter_context(Fleet())
            endpoints = [{"address": a, "zone": zone} for a, zone in fleet.zone_of.items()]
            logs = [LOGGER] if name.startswith("nearpick") else []
            proxies = {
                zone: new_envoy(stack, policy, endpoints, zone=zone, callers=callers, logs=logs)
                for zone in ZONES
            }
            addresses = {zone: envoy.address for zone, envoy in proxies.items()}
            start = time.monotonic()
            late = list(fleet.periods(addresses, periods, REQUESTS))[periods // 2 :]
            rate = periods * REQUESTS / (time.monotonic() - start)
        worst, kept = [each.worst for each in late], [each.kept_in_a for each in late]
        in_zone = statistics.mean(each.in_zone for each in late)
        print(
            f"{name:22}{statistics.median(worst):11.2f}x{max(worst):9.2f}x{in_zone:10.0%}"
            f"{100 * (max(kept) - min(kept)):5.0f} points{rate:8.0f}"
        )


def cpu_seconds(process):
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def measure(envoy):
    """Requests a second, and Envoy's CPU time for each in microseconds."""
    before = cpu_seconds(envoy.process)
    command = ["wrk", "--threads=1", "--connections=32", "--duration=2s"]
    output = subprocess.check_output([*command, f"http://{envoy.address}/"], text=True)
    assert not re.search("Non-2xx|Socket errors", output), output
    requests = int(re.search(r"(\d+) requests in", output)[1])
    rate = float(re.search(r"Requests/sec:\s+(\S+)", output)[1])
    return rate, (cpu_seconds(envoy.process) - before) / requests * 1e6


def measure_together(setups, core, other_cores):
    """Starts an Envoy for each, and gives three turns of `measure` by name."""
    with ExitStack() as stack:
        hosts = [free_address(f"127.0.0.{number}") for number in range(2, 12)]
        os.sched_setaffinity(0, other_cores)  # Each process inherits it.
        servers = backend(stack.enter_context(tempfile.TemporaryDirectory()), hosts)
        stack.callback(servers.quit)
        servers.start()
        os.sched_setaffinity(0, [core])
        envoys = [new_envoy(stack, policy, hosts, logs=logs) for policy, logs in setups.values()]
        os.sched_setaffinity(0, other_cores)
        pool = stack.enter_context(ThreadPoolExecutor(len(envoys)))
        turns = [dict(zip(setups, pool.map(measure, envoys), strict=True)) for _ in range(4)]
    return turns[1:]  # The first opens the connections.


def compare_speed(rounds):
    """Returns whether the module keeps within its target.

    A machine's speed drifts by more than the differences here. So the Envoys are loaded at the same
    time on one core, which the kernel divides evenly. The second round robin shows what noise is
    left, and the third what Envoy spends on any upstream_log.
    """
    theirs, ours = balancer(ROUND_ROBIN), nearpick_balancer({})
    setups = {
        "Envoy's round robin": (theirs, []),
        "the same again": (theirs, []),
        "the same, an idle logger": (theirs, [LOGGER]),
        "nearpick": (ours, []),
        "nearpick and its logger": (ours, [LOGGER]),
    }
    core, *other_cores = os.sched_getaffinity(0)
    if not other_cores:
        sys.exit("The speed comparison needs two cores.")
    names, turns = deque(setups), []
    for _ in range(rounds):  # Two processes of one configuration differ too, so each round has new.
        names.rotate()
        turns += measure_together({name: setups[name] for name in names}, core, other_cores)
    print(f"One worker each, 10 hosts. Medians of {len(turns)} turns, and the ratio's quartiles:")
    print(f"{'':26}{'requests/s':>12}{'CPU us':>9}{'ratio':>8}")
    ratios = {}
    for name in setups:
        rate, cpu = (statistics.median(turn[name][column] for turn in turns) for column in (0, 1))
        low, ratios[name], high = statistics.quantiles(
            turn[name][0] / turn["Envoy's round robin"][0] for turn in turns
        )
        print(f"{name:26}{rate:12.0f}{cpu:9.1f}{ratios[name]:8.3f}   {low:.3f} to {high:.3f}")
    return min(ratios["nearpick"], ratios["nearpick and its logger"]) >= LEAST_RATIO


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["zones", "speed"])
    parser.add_argument("--periods", type=int, default=30, help="for each zone policy")
    parser.add_argument("--rounds", type=int, default=10, help="of the speed comparison")
    given = parser.parse_args()
    if given.part != "speed":
        compare_zones(given.periods)
    if given.part != "zones" and not compare_speed(given.rounds):
        sys.exit(f"The module serves under {LEAST_RATIO:.0%} of round robin's requests a second.")
