"""The statistical checks of nearpick.testing: their false alarms, their power and their rules."""

import random
from collections import Counter
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from scipy import stats

import nearpick as n
from nearpick import testing

FIVE = testing.build_fleet([5])
A0, A1, *_ = ADDRESSES = [endpoint.address for endpoint in FIVE.endpoints]
START = datetime(2026, 1, 1, tzinfo=timezone.utc)


def fails(check, *args, **options):
    try:
        check(*args, **options)
    except AssertionError:
        return True
    return False


def alarms(plan, chances, requests, trials, **options):
    """The part of the trials that fail."""
    draws = np.random.default_rng(1).multinomial(requests, chances, trials)
    counts = (dict(zip(plan.shares, row, strict=True)) for row in draws)
    return sum(fails(testing.assert_counts, plan, each, **options) for each in counts) / trials


@pytest.mark.parametrize("weights", [[1, 1], [9, 1], [999, 1], [10**9, 1]])
@pytest.mark.parametrize("requests", [1, 10, 200])
@pytest.mark.parametrize("rate", [0.2, 1e-6])
def test_the_exact_chance_of_a_false_alarm_is_within_the_rate(weights, requests, rate):
    plan = testing.build_fleet([weights]).plan()
    refused = [
        k
        for k in range(requests + 1)
        if fails(testing.assert_counts, plan, {A0: requests - k, A1: k}, false_alarm_rate=rate)
    ]
    assert stats.binom.pmf(refused, requests, plan.shares[A1]).sum() <= rate
    assert refused or requests < 200


@pytest.mark.parametrize("weights", [[1] * 60, [10**5] + [1] * 59])
def test_the_rate_covers_all_the_endpoints_together(weights):
    plan = testing.build_fleet([weights]).plan()
    assert alarms(plan, list(plan.shares.values()), 3000, 500, false_alarm_rate=0.1) <= 0.1


@pytest.mark.parametrize(("excess", "requests"), [(0.5, 1000), (0.2, 6000), (0.1, 24_000)])
def test_the_power_is_as_documented(excess, requests):
    high = 0.2 * (1 + excess)
    chances = [high] + [(1 - high) / 4] * 4
    assert alarms(FIVE.plan(), chances, requests, 300) >= 0.9
    assert alarms(FIVE.plan(), chances, requests, 300, tolerance=excess) == 0


def test_a_starved_endpoint_fails():
    plan = testing.build_fleet([[999, 1]]).plan()
    with pytest.raises(AssertionError, match="got 0 of 100,000; expected about 100\n") as failure:
        testing.assert_counts(plan, {A0: 100_000})
    assert str(plan) in str(failure.value)


@pytest.mark.parametrize("picker", ["weighted", "roundRobin", "random"])
def test_the_real_pickers_pass(picker):
    selector = testing.build_fleet([[1, 10, 1000], 3]).selector({"picker": picker}, seed=1)
    for picks in (1, 30, 100_000):
        testing.assert_counts(selector.explain(), selector.count_picks(picks))


@pytest.mark.parametrize(("stray", "words"), [(A0, "expected none"), ("x:1", "no endpoint has")])
def test_one_hit_without_a_share_fails(stray, words):
    plan = FIVE.changed("a0", health="unhealthy").plan()
    counts = dict.fromkeys(plan.shares, 10**9)
    testing.assert_counts(plan, {**counts, stray: 0})
    with pytest.raises(AssertionError, match=words):
        testing.assert_counts(plan, {**counts, stray: 1}, tolerance=1, false_alarm_rate=1e-300)


def test_drops_are_judged_only_if_counted():
    plan = FIVE.plan(n.Policy([n.Drop(0.5)]))
    counts = dict.fromkeys(ADDRESSES, 200)
    testing.assert_counts(plan, counts)
    testing.assert_counts(plan, counts, dropped=1000)
    assert fails(testing.assert_counts, plan, counts, dropped=0)
    assert fails(testing.assert_counts, FIVE.plan(), counts, dropped=1)
    nothing = FIVE.without("a").plan()
    testing.assert_counts(nothing, {}, dropped=5)
    assert fails(testing.assert_counts, nothing, {A0: 1})


ROLLOUT = [(10 * i, FIVE.changed(f"a{i}", health="draining").plan()) for i in range(5)]


def follow(timeline, seed, most_delay, requests=500):
    """Fifty seconds of requests, each by a Plan that is up to `most_delay` out of date."""
    chance = random.Random(seed)
    observations = []
    for time in (50 * i / requests for i in range(requests)):
        known = max(0, time - chance.uniform(0, most_delay))
        shares = [plan for start, plan in timeline if start <= known][-1].shares
        observations.append((time, *chance.choices(list(shares), list(shares.values()))))
    return observations


@pytest.mark.parametrize("lag", [0, 3, 25])
def test_a_rollout_within_the_lag_keeps_the_rate(lag):
    runs = [follow(ROLLOUT, seed, lag, requests=200) for seed in range(60)]
    options = {"lag": lag, "false_alarm_rate": 0.1}
    assert sum(fails(testing.assert_timeline, ROLLOUT, run, **options) for run in runs) <= 6


def test_a_proxy_that_lags_more_is_caught():
    runs = [follow(ROLLOUT, seed, 5) for seed in range(20)]
    assert all(fails(testing.assert_timeline, ROLLOUT, run, lag=1) for run in runs)


@pytest.mark.parametrize(("time", "allowed"), [(9.9, True), (11.9, True), (12, False)])
def test_the_lag_ends_on_time(time, allowed):
    observations = [(1, A1), (time, A1), (15, A0)]
    assert fails(testing.assert_timeline, ROLLOUT[:2], observations, lag=2) != allowed


def test_no_request_may_follow_a_later_plan():
    with pytest.raises(AssertionError, match=r"under timeline\[0\] \(\+0 s\), '10.0.0.1:8080'"):
        testing.assert_timeline(ROLLOUT, [(9.9, A0)], lag=2)


def test_faults_that_cancel_over_the_run_are_caught():
    heavy = [FIVE.changed(name, weight=3).plan() for name in ("a0", "a1")]
    observations = follow([(0, heavy[1]), (25, heavy[0])], 1, 0, requests=1000)
    assert fails(testing.assert_timeline, [(0, heavy[0]), (25, heavy[1])], observations)


def test_a_missing_slow_start_is_caught_though_each_step_has_few_requests():
    clock = n.ManualClock(START)
    fleet = FIVE.changed("a0", ready_at=START)
    selector = fleet.selector(n.Policy(slow_start=n.SlowStart(60)), clock=clock, seed=1)
    unramped = fleet.selector(seed=1)
    timeline, right, wrong = [], [], []
    for _ in range(100):
        timeline.append(selector.explain())
        right += [(clock.now(), selector.pick().address) for _ in range(10)]
        wrong += [(clock.now(), unramped.pick().address) for _ in range(10)]
        clock.advance(0.5)
    testing.assert_timeline(timeline, right, lag=timedelta(seconds=1))
    assert fails(testing.assert_timeline, timeline, wrong, lag=timedelta(seconds=1))


def test_drops_in_a_timeline():
    timeline = [(0, FIVE.plan()), (10, FIVE.without("a").plan())]
    seen = [(1, A0), (11, None), (10.5, A0)]
    testing.assert_timeline(timeline, seen, lag=1, with_drops=True)
    testing.assert_timeline(timeline, [(1, A0), (10.5, A0)], lag=1)
    assert fails(testing.assert_timeline, timeline, [(9, None), (11, None)], with_drops=True)
    assert fails(testing.assert_timeline, timeline, [(1, A0), (11, A0)])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: testing.assert_counts(FIVE.plan(), {A0: 0}), "nothing was observed"),
        (lambda: testing.assert_counts(FIVE.plan(), {A0: 0.5}), "whole number"),
        (lambda: testing.assert_counts(FIVE.plan(), [A0]), "Counter"),
        (lambda: testing.assert_counts(FIVE.plan(), {A0: 1}, false_alarm_rate=0), "above 0"),
        (lambda: testing.assert_timeline(ROLLOUT, []), "nothing was observed"),
        (lambda: testing.assert_timeline([], [(1, A1)]), "at least one Plan"),
        (lambda: testing.assert_timeline(ROLLOUT[::-1], [(1, A1)]), "no earlier"),
        (lambda: testing.assert_timeline(ROLLOUT, [(-1, A1)]), "first Plan"),
        (lambda: testing.assert_timeline(ROLLOUT, [(START, A1)]), "same type"),
        (lambda: testing.assert_timeline(ROLLOUT, [(float("nan"), A1)]), "finite"),
        (lambda: testing.assert_timeline(ROLLOUT, [(1, None)]), "with_drops"),
        (lambda: testing.assert_timeline(ROLLOUT, [(1, A1)], lag=-1), "0 or more"),
    ],
)
def test_bad_input_is_an_error_and_not_a_pass(call, words):
    with pytest.raises(n.ConfigError, match=words):
        call()


def hundred():
    fleet = testing.build_fleet([100])
    return fleet.plan(n.Policy(), "a"), [each.address for each in fleet.endpoints]


@pytest.mark.parametrize("requests", [95, 100, 105, 110, 125, 150, 200, 1000])
def test_a_proxy_that_never_uses_half_of_its_backends_fails(requests):
    plan, addresses = hundred()
    with pytest.raises(AssertionError, match=r"50 of 100, such as .* got nothing"):
        testing.assert_counts(plan, Counter(addresses[i % 50] for i in range(requests)))


def chance_of_unused(outcomes, requests, unused):
    """That at least so many of equal outcomes are never drawn."""
    used = np.arange(outcomes + 1)
    chances = (used == 0) * 1.0
    for _ in range(requests):
        chances = chances * used / outcomes + np.roll(chances * (1 - used / outcomes), 1)
    return chances[: outcomes - unused + 1].sum()


@pytest.mark.parametrize(("size", "requests"), [(100, 60), (100, 100), (100, 400), (20, 60)])
@pytest.mark.parametrize("rate", [1e-2, 1e-6])
def test_the_unused_are_judged_by_their_exact_chance(size, requests, rate):
    plan = testing.build_fleet([size]).plan()
    draws = random.Random(1)

    def fails_with(unused):
        used = list(plan.shares)[unused:]
        counts = Counter(used + draws.choices(used, k=requests - len(used)))
        return fails(testing.assert_counts, plan, counts, false_alarm_rate=rate)

    least = next(u for u in range(size) if chance_of_unused(size, requests, u) < rate / 2.2)
    assert fails_with(least)
    assert not fails_with(
        next(u for u in range(size) if chance_of_unused(size, requests, u) < rate) - 1
    )


def test_random_draws_among_half_of_100_backends_fail_at_100_requests():
    plan, _ = hundred()
    assert alarms(plan, [0.02] * 50 + [0] * 50, 100, 100) >= 0.9


@pytest.mark.parametrize("weights", [[1] * 100, [1, 2, 7] * 30, [500] + [1] * 99])
def test_few_requests_to_many_backends_keep_the_rate(weights):
    fleet = testing.build_fleet([weights])
    plan = fleet.plan()
    assert alarms(plan, list(plan.shares.values()), 100, 300, false_alarm_rate=0.1) <= 0.1
    for requests in range(10, 400, 13):
        testing.assert_counts(plan, fleet.selector(seed=requests).count_picks(requests))


def test_many_small_deficits_fail_together():
    plan, addresses = hundred()
    counts = {address: 20 if i < 50 else 60 for i, address in enumerate(addresses)}
    with pytest.raises(AssertionError, match=r"50 of 100, .* together got 1,000 of 4,000"):
        testing.assert_counts(plan, counts)


@pytest.mark.parametrize("requests", [1, 30, 300, 3000])
def test_the_counts_together_keep_to_the_false_alarm_rate(requests):
    plan, addresses = hundred()
    draws, alarms = random.Random(1), 0
    for _ in range(200):
        try:
            counts = Counter(draws.choices(addresses, k=requests))
            testing.assert_counts(plan, counts, false_alarm_rate=0.1)
        except AssertionError:
            alarms += 1
    assert alarms <= 20


@pytest.mark.parametrize(("times", "period"), [((1, 11), 2), ((1, 21), 1), ((11, 21), 0)])
def test_a_period_with_no_observation_fails(times, period):
    plan, addresses = hundred()
    seen = [(time, addresses[0]) for time in times]
    with pytest.raises(AssertionError, match=rf"timeline\[{period}\] .* nothing was observed"):
        testing.assert_timeline([(0, plan), (10, plan), (20, plan)], seen, lag=2)


def test_a_period_that_can_show_nothing_needs_no_observation():
    plan, addresses = hundred()
    nothing = testing.build_fleet([1]).changed("a0", health="unhealthy").plan(n.Policy(), "a")
    testing.assert_timeline([(0, plan), (0, plan), (5, nothing)], [(1, addresses[0])])
