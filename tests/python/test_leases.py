"""acquire(), keys, retries and limits."""

import gc
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest

import nearpick as n

ADDRESSES = ["a:1", "b:1", "c:1", "d:1"]


def selector_of(*stages, clock=None, seed=1, **options):
    selector = n.Selector(n.Policy(stages, **options), n.Client(zone="a"), clock=clock, seed=seed)
    selector.update(n.Endpoint(address, zone=address[0]) for address in ADDRESSES)
    return selector


def totals(selector):
    """In flight, successes, failures and released."""
    rows = [
        (c.in_flight, c.successes, c.failures, c.released) for c in selector.counters().values()
    ]
    return tuple(map(sum, zip(*rows, strict=True)))


def reason(call, *arguments, **keywords):
    with pytest.raises(n.NoEndpointError) as caught:
        call(*arguments, **keywords)
    assert caught.value.detail
    return caught.value.reason


@pytest.mark.parametrize(
    ("end", "want"),
    [
        (lambda lease: lease.finish(), (0, 1, 0, 0)),
        (lambda lease: lease.finish(ok=False), (0, 0, 1, 0)),
        (lambda lease: lease.finish(np.False_, None), (0, 0, 1, 0)),
        (lambda lease: lease.release(), (0, 0, 0, 1)),
        (lambda lease: lease.release(latency="5ms"), (0, 0, 0, 1)),
    ],
)
def test_only_the_first_end_counts(end, want):
    selector = selector_of()
    with selector.acquire() as lease:
        endpoint = lease.endpoint
        assert (lease.active, totals(selector)) == (True, (1, 0, 0, 0))
        end(lease)
        lease.finish(False)
    assert (lease.active, totals(selector)) == (False, want)
    assert lease.endpoint is endpoint
    assert repr(lease) == f"<Lease on {endpoint!r}, ended>"


def test_a_block_reports_how_it_ended_and_collection_reports_nothing():
    selector = selector_of()
    with selector.acquire():
        pass
    with pytest.raises(OSError, match="reset"), selector.acquire():
        raise OSError("reset")
    selector.acquire()
    assert totals(selector) == (0, 1, 1, 1)


@pytest.mark.parametrize("latency", [2, 2.0, np.float32(2), timedelta(seconds=2), "2000ms"])
def test_latency(latency):
    selector = selector_of()
    lease = selector.acquire()
    lease.finish(latency=latency)
    counters = selector.counters()[lease.endpoint.identity]
    assert (counters.latency_count, counters.latency_sum) == (1, 2)


@pytest.mark.parametrize(
    "bad", [{"ok": 503}, {"ok": 1.0}, {"ok": None}, {"latency": -1.0}, {"latency": float("nan")}]
)
def test_a_refused_outcome_leaves_the_lease_in_flight(bad):
    lease = selector_of().acquire()
    with pytest.raises(n.ConfigError) as caught:
        lease.finish(**bad)
    assert ([caught.value.place], lease.active) == (list(bad), True)


@pytest.mark.parametrize("method", ["pick", "acquire"])
def test_bad_arguments(method):
    call = getattr(selector_of(), method)
    for key in (1.5, True, "\ud800", ["k"]):
        with pytest.raises(n.ConfigError, match=r"^key: "):
            call(key)
    for avoid in ([1], b"a:1", 5):
        with pytest.raises(n.ConfigError, match=r"^avoid"):
            call(avoid=avoid)
    for words, keywords in [((1, (), None, None, 5), {}), ((), {"keys": 1}), ((1,), {"key": 1})]:
        with pytest.raises(TypeError, match=method):
            call(*words, **keywords)


def test_only_acquire_makes_a_lease():
    with pytest.raises(TypeError):
        n.Lease()


def test_a_lease_outlives_its_selector_and_is_collected_in_a_cycle():
    class Connection:
        pass

    selector, connection = n.Selector(), Connection()
    selector.update([n.Endpoint("a:1", user_data=connection)])
    lease, alive = selector.acquire(), weakref.ref(connection)
    del selector, connection
    assert lease.endpoint.user_data is alive()
    assert lease.advise() == "keep"
    lease.finish()
    lease.endpoint.user_data.lease = lease
    del lease
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("picker", [n.Maglev(251), n.RingHash()])
def test_a_key_is_its_text_on_every_selector(picker):
    one, other = selector_of(picker=picker), selector_of(picker=picker, seed=2)
    numbers = [*range(-50, 50), 2**63, 2**64 - 1, -(2**100)]
    want = [one.pick(str(number)) for number in numbers]
    assert len(set(want)) == 4
    assert [other.pick(key=number) for number in numbers] == want
    assert [other.acquire(b"%d" % number).endpoint for number in numbers] == want
    assert [other.pick(number) for number in np.arange(-50, 50)] == want[:100]
    assert all(one.pick(f"é{i}") == other.pick(f"é{i}".encode()) for i in range(20))
    assert other.count_picks(keys=numbers) == Counter(it.address for it in want)
    assert other.count_picks(7, keys=numbers[:1], by="zone") == {want[0].zone: 7}


def test_count_picks_needs_a_count_or_keys():
    selector = selector_of()
    assert selector.count_picks(keys=[]) == {}
    for bad in ({}, {"keys": "abc"}, {"keys": [None]}, {"picks": 1, "keys": []}):
        with pytest.raises(n.ConfigError):
            selector.count_picks(**bad)


def test_affinity_holds_until_its_timeout():
    clock = n.ManualClock()
    selector = selector_of(affinity=n.Affinity(timeout=60), clock=clock)
    assert list(selector.count_picks(100, keys=["k"]).values()) == [100]
    seen = set()
    for _ in range(20):
        clock.advance(61)
        seen.add(selector.pick("k").address)
    assert seen == set(ADDRESSES)


def test_avoid_takes_endpoints_identities_and_leases():
    selector = selector_of(n.PreferSameZone())
    lease = selector.acquire()
    lease.finish(False)
    for avoid in (lease, lease.endpoint, "a:1", [lease], {"a:1"}, iter(["a:1"])):
        assert selector.pick(avoid=avoid).address != "a:1"
    mixed = [lease, n.Endpoint("b:1"), "c:1"]
    assert {selector.acquire(None, mixed).endpoint.address for _ in range(20)} == {"d:1"}
    assert reason(selector.pick, avoid=ADDRESSES) == "all-avoided"


def test_the_near_tier_fills_before_traffic_spills():
    selector = selector_of(n.PreferSameZone(), max_in_flight=1)
    selector.upsert(n.Endpoint("a:1", zone="a", max_in_flight=3))
    leases = [selector.acquire() for _ in range(6)]
    assert [lease.endpoint.zone == "a" for lease in leases] == [True] * 3 + [False] * 3
    assert reason(selector.acquire) == "all-full"
    assert selector.pick().zone == "a"


def test_a_view_sees_the_selectors_load():
    selector = selector_of(n.PreferSameZone())
    leases = [selector.acquire() for _ in range(3)]
    view = selector.new_view(n.Policy(picker=n.LeastRequest(full_scan=True)))
    leases += [view.acquire() for _ in range(9)]
    assert [it.in_flight for it in selector.counters().values()] == [3] * 4


def test_peak_ewma_shuns_the_slow():
    selector = selector_of(picker=n.PeakEwma(), clock=n.ManualClock())
    for _ in range(400):
        lease = selector.acquire()
        lease.finish(latency=1.0 if lease.endpoint.address == "a:1" else 0.01)
    assert selector.counters()["a:1"].successes < 10


def test_advice():
    selector = selector_of(n.PreferSameZone(), reconnect=n.Reconnect(spread=0))
    near, far = selector.acquire(), selector.acquire(avoid="a:1")
    assert (near.advise(), far.advise()) == ("keep", "nearer-tier")
    selector.remove("a:1")
    assert near.advise() == "endpoint-left"


def test_prefer_is_counted_and_falls_back():
    selector = selector_of(n.PreferSameZone(), max_in_flight=1)
    lease = selector.acquire(prefer="c:1")
    assert lease.endpoint.address == "c:1"
    assert selector.pick(prefer=lease).address == selector.pick(prefer=lease.endpoint).address
    assert selector.acquire(prefer="c:1").endpoint.address == "a:1"
    assert [selector.pick(prefer=it).address for it in ("gone", "", None)] == ["a:1"] * 3
    with pytest.raises(n.ConfigError, match="prefer"):
        selector.pick(prefer=7)


def test_accept_leaves_no_trace_and_may_use_the_selector():
    selector = selector_of(n.PreferSameZone())

    def accept(endpoint):
        selector.upsert(n.Endpoint("e:1", weight=1 + len(selector.pick().address)))
        return endpoint.zone == "c"

    lease = selector.acquire(accept=accept)
    assert lease.endpoint.address == selector.pick(accept=accept).address == "c:1"
    with pytest.raises(n.NoEndpointError, match="avoid"):
        selector.acquire(accept=lambda endpoint: False)
    with pytest.raises(ZeroDivisionError):
        selector.acquire(accept=lambda endpoint: 1 / 0)
    with pytest.raises(n.ConfigError, match="accept"):
        selector.pick(accept="c:1")
    assert totals(selector) == (1, 0, 0, 0)


def test_an_early_report_is_the_only_outcome():
    selector = selector_of()
    with selector.acquire() as lease:
        lease.report(False, latency=0.25)
        assert totals(selector) == (1, 0, 1, 0)
    assert totals(selector) == (0, 0, 1, 0)


def test_threads_end_with_nothing_in_flight():
    selector = selector_of(
        picker="leastRequest", ejection=n.Ejection(consecutive_failures=1, base_time=0.001)
    )
    selector.set_listener(lambda status: status.plan.shares, 0)

    def work(turn):
        selector.upsert(n.Endpoint("a:1", weight=1 + turn % 3))
        selector.count_picks(keys=range(50))
        return [selector.acquire() for _ in range(50)]

    def finish(leases):
        for i, lease in enumerate(leases):
            lease.advise()
            lease.finish(i % 10 != 0)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(finish, pool.map(work, range(40))))
    assert totals(selector) == (0, 1800, 200, 0)
