"""What the report shows, by section, and the target for each figure.

Unless a row says otherwise there are 1,000 endpoints with weights from 1 to 100.
"""

import math

from rows import Counter, Instructions, Locks, Ratio, Row, Spread

PICK = "weighted/1000"
CALLED = "weighted-called/1000"


def baseline(title: str, benchmark: str, original: float) -> Row:
    """A baseline may be cheaper than the original, but not much dearer: that would flatter us."""
    return Row(
        f"{title} (original: {original:,})", Instructions(benchmark), at_most=original * 1.05
    )


def deviation(title: str, benchmark: str, at_most: float = 5) -> Row:
    return Row(
        title, Counter(f"fairness-{benchmark}", "deviation", is_timed=False), at_most=at_most
    )


def event(title: str, benchmark: str, at_most: float = 1.5) -> Row:
    return Row(title, Ratio(f"watch-{benchmark}/5000", f"watch-{benchmark}/50"), at_most=at_most)


def health_change(title: str, name: str, at_most: float = math.inf) -> Row:
    return Row(title, Counter("health-change", name, over="heap"), at_most=at_most)


def tenfold(title: str, name: str, at_most: float = 15) -> Row:
    return Row(title, Counter("growth", f"{name}-10x", over=name), at_most=at_most)


def faster(
    title: str, theirs: str, ours: str, at_least: float = -math.inf, size: int = 1000
) -> Row:
    return Row(title, Ratio(f"{theirs}/{size}", f"{ours}/{size}"), at_least=at_least)


def request(title: str, name: str, at_most: float = math.inf) -> Row:
    return Row(title, Instructions(f"request-{name}/1000"), at_most=at_most)


def two_threads(title: str, name: str, at_most: float) -> Row:
    return Row(title, Ratio(f"request-{name}-shared/16", f"request-{name}/16"), at_most=at_most)


def among_services(title: str, weights: str, visits: str, at_least: float = -math.inf) -> Row:
    return Row(
        title, Counter(f"services-{weights}", f"stride-{visits}", over=visits), at_least=at_least
    )


BURSTS = {"equal": "equal weights", "varied": "weights 1 to 100", "maglev": "keys, under Maglev"}
FLEETS = {
    "cluster-wide": "fleet-cluster",
    "hints by zone": "fleet-zone-hints",
    "hints by node": "fleet-node-hints",
    "preferSameZone": "fleet-same-zone",
    "preferSameNode": "fleet-same-node",
    "preferSameNode with both guards": "fleet-guarded",
    "Local": "fleet-local",
    "topologyKeys": "fleet-keys",
    "nearest": "fleet-nearest",
    "Local, then nearest": "fleet-local-nearest",
    "preferSameNode, during a ramp": "fleet-ramp-same-node",
    "nearest, during a ramp": "fleet-ramp-nearest",
    "nearest, for one client": "plan-nearest",
}
# For ten times the size, where only the smaller fits in a cache that other machines share.
PAST_THE_CACHE = 20
LOCK_FREE = (
    "rotation",
    "latency",
    "load",
    "least",
    "zonal",
    "ewma",
    "maglev",
    "affinity",
    "zone-full",
)

SECTIONS = {
    "Instructions a request, with 2,048 in flight and equal weights": [
        request("roundRobin", "rotation", 90),
        request("roundRobin with a latency", "latency", 105),
        request("roundRobin with a load report", "load"),
        request("leastRequest", "least", 140),
        request("leastRequest, weights 1 to 100", "least-varied", 175),
        request("leastRequest, where 2% fail", "least-failing", 300),
        request("leastRequest with three choices", "least-of-three"),
        request("leastRequest with fullScan", "least-of-all"),
        request("zone, leastRequest, ejection, slow start, a latency", "zonal", 190),
        request("nearest with leastRequest", "nearest", 190),
        request("nearest with weighted", "nearest-weighted"),
        # It reads the real clock, so a slower machine takes more steps of decay.
        Row("peakEwma with a latency", Instructions("request-ewma/1000"), at_most=250, held_to=290),
        request("the same, where every request decays the estimates", "ewma-quiet"),
        request("peakEwma that times the request itself", "ewma-plain"),
        request("Maglev", "maglev", 115),
        request("Maglev behind tiers", "maglev-tiers", 115),
        request("a hit under affinity", "affinity", 160),
        Row("our Envoy-style leastRequest", Instructions("own-request-least/1000")),
        Row("our Envoy-style Maglev", Instructions("own-request-maglev/1000")),
        Row(
            "mutexes that any of ours takes",
            Locks(tuple(f"request-{name}/1000" for name in LOCK_FREE)),
            at_most=0.01,
        ),
    ],
    "Instructions a request under overload": [
        request("all endpoints full", "all-full", 1_000),
        request("99% full", "nearly-full", 2_000),
        request("the zone full", "zone-full", 2_000),
        request("the same under Maglev", "maglev-zone-full", 2_000),
    ],
    "Instructions at 10,000 endpoints, over those at 100": [
        Row("Advise()", Instructions("advise/10000", "advise/100"), at_most=3),
        Row(
            "a try and a retry", Instructions("request-retry/10000", "request-retry/100"), at_most=3
        ),
    ],
    "Instructions a change, at 10,000 endpoints": [
        Row("add one", Instructions("change-add"), at_most=1_300_000),
        Row("add one under zone preference", Instructions("change-add-zonal"), at_most=2_000_000),
        Row("health, under affinity", Instructions("change-affinity"), at_most=700_000),
        Row("health, under ringHash", Instructions("change-ring"), at_most=50_000_000),
        Row("the same, weights 1 to 100", Instructions("change-varied-ring")),
        Row("add one under ringHash", Instructions("change-add-ring"), at_most=50_000_000),
    ],
    "Instructions a change to one subset, at 2,000 endpoints": [
        Row(
            "with 1,000 subsets, over that with 100",
            Instructions("change-subsets/1000", "change-subsets/100"),
            at_most=3,
        ),
    ],
    "Instructions a pick": [
        Row("weighted", Instructions(PICK), at_most=30),
        Row(
            "weighted, with filters, tiers and slow start", Instructions("layered/1000"), at_most=30
        ),
        Row(
            "weighted, and a read of user_data", Instructions("weighted-user-data/1000"), at_most=32
        ),
        Row("weighted, 16 endpoints", Instructions("weighted/16"), at_most=30),
        Row("weighted, 10,000 endpoints", Instructions("weighted/10000"), at_most=30),
        Row("weighted, under nearest", Instructions("nearest/1000"), at_most=30),
        Row("roundRobin", Instructions("round-robin/1000"), at_most=30),
        Row("random", Instructions("random/1000")),
        Row("a key, under Maglev", Instructions("key-maglev/1000"), at_most=35),
        Row("a key, in a ring of 2,000 points", Instructions("key-ring/1000"), at_most=35),
    ],
    "Instructions in the baselines": [
        Row("bare table walk", Instructions("table-walk/1000")),
        Row("absl::discrete_distribution", Instructions("abseil/1000")),
        baseline("our gRPC-style stride", "own-stride/1000", 76),
        baseline("our Envoy-style deadline heap", "own-heap/1000", 627),
        baseline("our nginx-style smooth round robin", "own-smooth/1000", 31_055),
        baseline("our Envoy-style Maglev look-up", "own-maglev/1000", 62),
    ],
    "Times faster, both inlined": [
        Row(
            "than absl::discrete_distribution", Ratio("abseil/1000", PICK), at_least=4, held_to=3.5
        ),
        Row("than our gRPC-style stride", Ratio("own-stride/1000", PICK), at_least=8, held_to=5),
        Row(
            "than our Envoy-style deadline heap",
            Ratio("own-heap/1000", PICK),
            at_least=40,
            held_to=28,
        ),
        Row("than our nginx-style smooth round robin", Ratio("own-smooth/1000", PICK)),
        Row("than the stride, 16 endpoints", Ratio("own-stride/16", "weighted/16")),
        Row("than the stride, 10,000 endpoints", Ratio("own-stride/10000", "weighted/10000")),
        Row(
            "than a shared stride, two threads", Ratio("own-stride-shared/1000", "publishing/1000")
        ),
    ],
    "Times faster, both behind a call": [
        Row(
            "than absl::discrete_distribution",
            Ratio("abseil-called/1000", CALLED),
            at_least=4,
            held_to=2.4,
        ),
        Row(
            "than our gRPC-style stride",
            Ratio("own-stride-called/1000", CALLED),
            at_least=8,
            held_to=3.5,
        ),
        Row(
            "than our Envoy-style deadline heap",
            Ratio("own-heap-called/1000", CALLED),
            at_least=40,
            held_to=20,
        ),
        Row(
            "a bare table walk, than the stride",
            Ratio("own-stride-called/1000", "table-walk-called/1000"),
        ),
    ],
    "Relative cost": [
        Row("with filters, tiers and slow start", Ratio("layered/1000", PICK), at_most=1.1),
        Row(
            "from 16 to 10,000 endpoints",
            Spread(("weighted/16", PICK, "weighted/10000")),
            at_most=2,
        ),
        Row(
            "on two threads while a writer publishes",
            Ratio("publishing/1000", PICK),
            at_most=1.2,
            held_to=1.5,
        ),
        Row("with one weight of 100 among ones", Ratio("skewed/1000", PICK)),
        Row("roundRobin over weighted", Ratio("round-robin/1000", PICK)),
        Row("random over weighted", Ratio("random/1000", PICK)),
        Row("weighted over a bare table walk", Ratio(PICK, "table-walk/1000")),
    ],
    "Requests: times faster than our Envoy-style methods, equal weights": [
        faster("leastRequest, acquire and finish", "own-two-choices", "lease-least", 1.5),
        faster("the same on two threads", "own-two-choices-shared", "lease-least-shared", 1.3),
        faster("with 2,048 in flight, 16 endpoints", "own-request-least", "request-least", 1.5, 16),
        faster("the same, 1,000 endpoints", "own-request-least", "request-least"),
        faster("the same, 10,000 endpoints", "own-request-least", "request-least", size=10_000),
        faster("a Maglev lease, 16 endpoints", "own-request-maglev", "request-maglev", 1.3, 16),
        faster("the same, 1,000 endpoints", "own-request-maglev", "request-maglev", 1.3),
        faster("the same, 10,000 endpoints", "own-request-maglev", "request-maglev", size=10_000),
        Row("Maglev look-up", Ratio("own-maglev/1000", "key-maglev/1000"), at_least=6, held_to=4),
        Row(
            "ring look-up, 2,000 points",
            Ratio("own-ring/1000", "key-ring/1000"),
            at_least=15,
            held_to=10,
        ),
        faster("ring look-up, the default 256,000 points", "own-large-ring", "key-stable-ring"),
        faster("Maglev build", "own-build-maglev", "build-maglev", 1.3),
        faster(
            "Maglev build, weights 1 to 100",
            "own-build-weighted-maglev",
            "build-weighted-maglev",
            1.3,
        ),
    ],
    "Requests: time on each of two threads over that on one, 16 endpoints": [
        two_threads("roundRobin", "rotation", 1.3),
        two_threads("a hit under affinity", "affinity", 1.5),
    ],
    "Requests: time over that of roundRobin at 1,000 endpoints": [
        Row(title, Ratio(f"request-{name}", "request-rotation/1000"))
        for title, name in {
            "roundRobin, 16 endpoints": "rotation/16",
            "roundRobin, 10,000 endpoints": "rotation/10000",
            "leastRequest, weights 1 to 100, 16 endpoints": "least-varied/16",
            "the same, 1,000 endpoints": "least-varied/1000",
            "the same, 10,000 endpoints": "least-varied/10000",
            "nearest with leastRequest": "nearest/1000",
            "peakEwma with a latency": "ewma/1000",
            "a hit under affinity": "affinity/1000",
        }.items()
    ],
    "Requests: time at 10,000 endpoints, over that at 100": [
        Row("Advise()", Ratio("advise/10000", "advise/100"), at_most=3),
        Row("a try and a retry", Ratio("request-retry/10000", "request-retry/100"), at_most=3),
    ],
    "A batch of 256, times faster than single picks": [
        Row(title, Ratio(f"singles-{name}", f"batch-{name}"), at_least=3)
        for name, title in BURSTS.items()
    ],
    "A batch of 256, times faster than single calls of PickUserData()": [
        Row(BURSTS[name], Ratio(f"pointers-{name}", f"batch-{name}"))
        for name in ("equal", "varied")
    ],
    "Scale: a health change at 10,000 endpoints, over a rebuild of the deadline heap": [
        health_change("weighted", "weighted", 0.25),
        health_change("equal weights", "equal", 0.25),
        health_change("leastRequest", "least", 0.25),
        health_change("three priorities", "priorities", 0.25),
        health_change("preferSameZone, three zones", "zones"),
        Row("the weighted change, in microseconds", Counter("health-change", "weighted")),
        Row("the rebuild, in microseconds", Counter("health-change", "heap")),
    ],
    "Scale: a whole update of 10,000 endpoints with 1% changed, over a deep copy": [
        Row("weighted", Counter("whole-update", "update", over="copy"), at_most=0.5),
        Row("preferSameZone, three zones", Counter("whole-update", "zones", over="copy")),
        Row("the weighted update, in microseconds", Counter("whole-update", "update")),
    ],
    "Scale: 100,000 endpoints in three priorities, over 10,000": [
        tenfold("the first update", "first"),
        tenfold("its peak memory", "memory", 12),
        Row(
            "a whole update with 1% changed",
            Counter("growth", "update-10x", over="update"),
            at_most=15,
            held_to=PAST_THE_CACHE,
        ),
        tenfold("100 health changes in one batch", "batch"),
        Row("peak megabytes at 100,000", Counter("growth", "memory-10x")),
    ],
    "Scale: many services": [
        Row(
            "megabytes for 3,000 Selectors with 32 Pickers each",
            Counter("small-selectors", "megabytes"),
            at_most=64,
            held_to=88,
        ),
        among_services("among 1,024, over the stride's speed, chained", "equal", "chained", 1),
        among_services("the same, with visits that overlap", "equal", "free"),
        among_services("chained, weights 1 to 100", "varied", "chained", 0.7),
        among_services("the same, with visits that overlap", "varied", "free"),
        Row(
            "a chained pick with equal weights, in nanoseconds",
            Counter("services-equal", "chained"),
        ),
        Row("the same, weights 1 to 100", Counter("services-varied", "chained")),
    ],
    "Scale: nanoseconds a pick and clock reading, while a writer replaces 10,000 endpoints": [
        Row("median", Counter("tail", "median")),
        Row("99.9th percentile", Counter("tail", "99.9")),
        Row("99.99th percentile", Counter("tail", "99.99")),
        Row("median with no writer", Counter("tail", "quiet-median")),
        Row("99.9th percentile with no writer", Counter("tail", "quiet-99.9")),
    ],
    "Scale: loading a 100 MB dump for one Service": [
        Row("over nlohmann::json::parse", Counter("dump", "load", over="parse"), at_most=1.5),
        Row("over our own parse", Counter("dump", "load", over="tree"), at_most=1.5),
        Row("over a syntax check that keeps nothing", Counter("dump", "load", over="accept")),
        Row("over a 10 MB dump", Counter("dump", "load", over="load-tenth"), at_most=15),
        Row("the same in peak memory", Counter("dump", "memory", over="memory-tenth"), at_most=12),
        Row("in milliseconds", Counter("dump", "load")),
        Row("peak megabytes, the text included", Counter("dump", "memory")),
    ],
    "Python": [
        Row(
            "pick(), times faster than random.choices",
            Counter("python", "choices", over="pick"),
            at_least=2,
        ),
        Row(
            "count_picks, times faster than Generator.choice",
            Counter("python", "numpy", over="count_picks"),
            at_least=10,
        ),
        Row("pick(), in nanoseconds", Counter("python", "pick")),
    ],
    "Planning a fleet: callgrind's count at 5,000 nodes, over that at 500": [
        Row(title, Instructions(f"{name}/5000", f"{name}/500"), at_most=15)
        for title, name in FLEETS.items()
    ],
    "Planning a fleet: the same in time": [
        Row(title, Ratio(f"{name}/5000", f"{name}/500"), at_most=15, held_to=PAST_THE_CACHE)
        for title, name in FLEETS.items()
    ],
    "Advice: 5,000 Services on 500 nodes over 500 on 50": [
        Row(
            f"under {system}", Counter("advise", f"{system}/5000", over=f"{system}/500"), at_most=15
        )
        for system in ("kube-proxy", "istio")
    ],
    "A watch event: 5,000 Nodes and 1,000 followed Services over 50 and 10": [
        event("an endpoint changes", "slice"),
        event("the same, for a client on an unknown node", "slice-unknown-node"),
        event("the same under nearest, which plans for every Node", "slice-nearest", math.inf),
        event("a Service changes its traffic policy", "service"),
        event("a Node changes a label", "node-label"),
        event("a Node's heartbeat, under nearest", "node-heartbeat"),
        event("a Pod changes its readiness", "pod-ready"),
        event("a Pod changes nothing that is read, with client Pods", "pod-status"),
    ],
    "Fairness: worst deviation in a million picks, over 100 seeds": [
        deviation("weighted", "weighted/1000"),
        deviation("weighted, 16 endpoints", "weighted/16"),
        deviation("weighted, 10,000 endpoints", "weighted/10000"),
        deviation("one weight of 100 among ones", "skewed/1000"),
        deviation("with filters, tiers and slow start", "layered/1000"),
    ],
    "Fairness of the baselines, over 3 seeds": [
        deviation("our gRPC-style stride", "own-stride/1000"),
        deviation("our Envoy-style deadline heap", "own-heap/1000"),
        deviation("our nginx-style smooth round robin", "own-smooth/1000"),
    ],
}
