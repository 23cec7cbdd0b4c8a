"""The demand that is planned for, over simulated time."""

import pytest

from nearpick.serve.bounds import Reporter
from nearpick.serve.claim import Load
from nearpick.serve.demand import REPORT_INTERVAL, MeasuredDemand

EVEN = dict.fromkeys("abc", 1 / 3)
SKEWED = {"a": 100, "b": 100, "c": 400}


def reporter(name):
    """A name is a zone and anything after it, then optionally /NODE and /STREAM."""
    host, node, *_ = *name.split("/"), ""
    return Reporter(host[1:] if node else host, node, name)


class Fleet:
    def __init__(self, rates=SKEWED):
        self.demand, self.now = MeasuredDemand(max_claim=10), 1000
        self.run(60, rates)

    def run(self, seconds, rates, errors=()):
        """Returns the shares after each interval."""
        history = []
        for _ in range(seconds // REPORT_INTERVAL):
            self.now += REPORT_INTERVAL
            for client, rate in rates.items():
                calls = rate * REPORT_INTERVAL
                load = Load(rate, calls, round(calls * dict(errors).get(client, 0)), calls)
                self.demand.report(reporter(client), client[0], load, self.now)
            self.demand.advance(self.now)
            history.append(self.demand.shares(EVEN))
        return history

    def leave(self, *clients):
        for client in clients:
            self.demand.leave(reporter(client), self.now)


def about(a, b, c, points=1):
    total = a + b + c
    return pytest.approx({"a": a / total, "b": b / total, "c": c / total}, abs=points / 100)


def test_the_expected_demand_stands_until_reports_arrive_and_after_they_expire():
    fleet = Fleet({})
    assert fleet.run(10, dict.fromkeys("abc", 0))[-1] is None
    assert fleet.run(16, SKEWED)[-1] == about(1, 1, 4)
    assert fleet.run(70, {})[-1] is None
    assert fleet.demand.zones == {}


def test_the_first_zone_to_report_is_not_taken_for_the_whole():
    assert Fleet({}).run(4, {"c": 400})[-1]["c"] < 0.5


def test_a_moved_skew_is_followed_within_twenty_seconds():
    assert Fleet().run(20, {"a": 400, "b": 100, "c": 100})[-1] == about(4, 1, 1)


def test_a_burst_is_smoothed():
    (shares,) = Fleet().run(2, {**SKEWED, "a": 400})
    assert 1 / 6 < shares["a"] < 0.31


@pytest.mark.parametrize(("rate", "errors"), [(1200, 0.7), (20, 1)], ids=["retries", "outage"])
def test_a_rate_is_held_while_errors_are_high(rate, errors):
    fleet = Fleet()
    for shares in fleet.run(120, {**SKEWED, "c": rate}, {"c": errors}):
        assert shares == about(1, 1, 4)
    assert fleet.demand.zones["c"].held == 1
    assert fleet.run(20, {**SKEWED, "c": 100})[-1] == about(1, 1, 1)


@pytest.mark.parametrize(("rate", "errors"), [(1200, 0.7), (4000, 0.5), (20, 1)])
def test_a_hold_passes_to_the_stream_that_takes_a_clients_place(rate, errors):
    fleet, last = Fleet(), "c"
    for name in "c1", "c2", "c3", "c4", "c5":
        fleet.leave(last)
        for shares in fleet.run(6, {"a": 100, "b": 100, name: rate}, {name: errors}):
            assert shares == about(1, 1, 4)
        last = name
    assert fleet.run(20, {"a": 100, "b": 100, last: 100})[-1] == about(1, 1, 1)


def test_a_new_client_that_fails_from_the_start_counts_for_its_successes():
    assert Fleet().run(30, {**SKEWED, "a new": 1000}, {"a new": 0.9})[-1] == about(2, 1, 4, 2)


def test_a_zone_that_has_only_ever_failed_keeps_its_expected_part():
    for rate in 20, 4000:
        assert Fleet({}).run(40, {"a": 300, "b": 100, "c": rate}, {"c": 1})[-1] == about(3, 1, 2)


def test_a_service_that_always_has_errors_is_measured_as_soon_as_any():
    for shares in Fleet({}).run(400, SKEWED, dict.fromkeys("abc", 0.3))[8:]:
        assert shares == about(1, 1, 4, 2)


@pytest.mark.parametrize(
    "load",
    [Load(), Load(900, 0, 0, 1800), Load(900, 5, 0, 1800), Load(0.5, 1, 1, 1), None],
    ids=["idle", "hung", "nearly all hung", "one error", "silent"],
)
def test_only_successes_or_two_minutes_end_a_hold(load):
    fleet = Fleet()
    fleet.run(4, SKEWED, {"c": 1})
    for _ in range(50):
        if load is not None:
            fleet.demand.report(reporter("c"), "c", load, fleet.now)
        assert fleet.run(2, {"a": 100, "b": 100}) == [about(1, 1, 4)]
    fleet.run(170, {"a": 100, "b": 100, "c": 0})
    assert fleet.demand.zones.get("c") is None


def test_errors_that_last_become_usual():
    fleet = Fleet()
    assert fleet.run(300, {**SKEWED, "c": 100}, {"c": 0.3})[-1] == about(1, 1, 1)


def test_a_silent_client_is_kept_for_a_while_and_its_zone_keeps_a_floor():
    history = Fleet().run(90, {"a": 100, "b": 100})
    assert history[4] == about(1, 1, 4)
    assert history[-1]["c"] == pytest.approx(0.05 / 3, rel=0.05)


def test_a_client_that_reconnects_is_not_counted_twice():
    fleet = Fleet()
    fleet.leave("c")
    for shares in fleet.run(30, {"a": 100, "b": 100, "c again": 400}):
        assert shares == about(1, 1, 4)


@pytest.mark.parametrize(("clients", "bound"), [(1, 10 / 13), (10, 2 / 3)])
def test_one_claim_has_a_bounded_effect_which_ends_with_it(clients, bound):
    honest = {f"{zone}{i}": 100 for zone in "abc" for i in range(clients)}
    fleet = Fleet(honest)
    for shares in fleet.run(60, {**honest, "c liar": 2**64}):
        assert shares["c"] <= bound + (1 - bound) / 3 + 0.001
    fleet.leave("c liar")
    assert fleet.run(24, honest)[-1] == about(1, 1, 1)


@pytest.mark.parametrize(
    ("liars", "most"),
    [
        (["c1", "c2"], 4 / 5),
        (["c1", "c2", "c3", "c4"], 8 / 9),
        ([f"cx/n/{i}" for i in range(500)], 2 / 3),
        ([f"cx/n{i}" for i in range(500)], 2 / 3),
    ],
    ids=["two", "four", "many streams", "many names"],
)
@pytest.mark.parametrize("step", [1, 9], ids=["alike", "in steps"])
def test_each_of_a_minority_counts_for_no_more_than_twice_the_rest(liars, most, step):
    honest = {f"{zone} {i}": 100 for zone in "abc" for i in range(10)}
    lies = {name: 10**6 // step ** (i % 4) for i, name in enumerate(liars)}
    for shares in Fleet(honest).run(30, honest | lies):
        assert shares["c"] <= most + (1 - most) / 3 + 0.01


def test_clients_behind_one_address_are_told_apart():
    honest = {f"{zone}x/{zone}{i}": 100 for zone in "abc" for i in range(10)}
    lies = {f"cx/liar/{i}": 10**6 for i in range(500)}
    assert Fleet(honest).run(30, honest | lies)[-1] == about(1, 1, 7)


@pytest.mark.parametrize("gateways", [1, 2, 3])
def test_a_zone_of_a_few_busy_clients_is_measured_in_full(gateways):
    small = {f"{zone} {i}": 10 for zone in "ab" for i in range(10)}
    busy = {f"c{i}": 400 for i in range(gateways)}
    assert Fleet(small | busy).demand.shares(EVEN) == about(1, 1, 4 * gateways)


def test_a_few_gateways_among_small_clients_keep_their_proportions():
    probes = {f"{zone} probe {i}": 0.1 for zone in "abc" for i in range(5)}
    assert Fleet(SKEWED | probes).demand.shares(EVEN) == about(1, 1, 4)


def test_an_inherited_demand_stands_until_its_zones_are_back_or_overdue():
    fleet = Fleet({})
    fleet.demand.inherit({"a": 1 / 6, "b": 1 / 6, "c": 4 / 6}, fleet.now)
    for shares in fleet.run(6, {}) + fleet.run(8, {"a": 100, "b": 100}) + fleet.run(30, SKEWED):
        assert shares == about(1, 1, 4, 2)
    assert fleet.run(20, {**SKEWED, "c": 100})[-1] == about(1, 1, 1)
    fleet = Fleet({})
    fleet.demand.inherit({"c": 1}, fleet.now)
    assert fleet.run(32, {})[-2:] == [{"c": 1}, None]


def test_a_trickle_counts_for_little():
    assert Fleet({}).run(60, {"c": 0.05})[-1] == about(1, 1, 1, points=7)
