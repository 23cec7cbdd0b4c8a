"""Compares the module with Envoy's own balancers. `./dev envoy-module bench` runs this."""

import argparse
import statistics
import sys
import time
from contextlib import ExitStack

from hosted import LOGGER, balancer, nearpick_balancer, new_envoy
from speed import LEAST_RATIO, compare_speed
from zones import RATE, ZONES, Fleet

ROUND_ROBIN = "round_robin.v3.RoundRobin"
REQUESTS = 3 * RATE  # In a period.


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["zones", "speed"])
    parser.add_argument("--periods", type=int, default=30, help="for each zone policy")
    parser.add_argument("--rounds", type=int, default=28, help="of the speed comparison")
    given = parser.parse_args()
    if given.part != "speed":
        compare_zones(given.periods)
    if given.part != "zones" and not compare_speed(given.rounds):
        sys.exit(f"The module serves under {LEAST_RATIO:.0%} of round robin's requests a second.")
