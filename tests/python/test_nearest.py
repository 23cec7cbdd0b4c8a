"""nearest, against a linear program and rule by rule."""

import random
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
from scipy.optimize import linprog

import nearpick as n
from nearpick import testing

NOW = datetime(2026, 1, 1, tzinfo=timezone.utc)
KEYS = ["node", "rack", "zone", "region"]
WINDOW = 100
UNEVEN = testing.build_fleet([2, 2, 1])


def value(place, key):
    return place.labels[key] if key == "rack" else getattr(place, key)


def random_fleet(chance, place):
    endpoints = []
    for i in range(chance.randint(1, 24)):
        home = place()
        endpoints.append(
            n.Endpoint(
                f"10.0.0.{i}:80",
                node=home.node,
                zone=home.zone,
                region=home.region,
                labels=home.labels,
                weight=chance.choice([1, 1, 2, 10, 0]) if i else 1,
                health=chance.choice(["healthy"] * 5 + ["unhealthy", "degraded", "draining"])
                if i
                else "healthy",
                ready_at=NOW - timedelta(seconds=chance.choice([0, 25, 70, 500, 500, 500])),
            )
        )
    demand = {place(): chance.choice([1, 1, 3, 20, 0.01]) for _ in range(chance.randint(1, 14))}
    return testing.Fleet(tuple(endpoints), tuple(demand.items()))


def nested_place(chance):
    path = "".join(chance.choice("01") for _ in KEYS)
    return n.Client(node=path, labels={"rack": path[:3]}, zone=path[:2], region=path[:1])


def tangled_place(chance):
    node, rack, zone, region = (chance.choice("012") for _ in KEYS)
    return n.Client(node=node, labels={"rack": rack}, zone=zone, region=region)


class Case:
    """A seeded fleet, and the flows that come of each client asking its own Selector."""

    def __init__(self, seed, place, uncapped=True):
        chance = random.Random(seed)
        self.fleet = fleet = random_fleet(chance, lambda: place(chance))
        self.keys = [key for key in KEYS if chance.random() < 0.8]
        overload = chance.choice([0, 0.05, 0.2, 1])
        slow_start = n.SlowStart(WINDOW, uncapped=uncapped)
        self.policy = n.Policy([n.Nearest([*self.keys, "*"], overload)], slow_start)

        ages = np.array([(NOW - e.ready_at).total_seconds() for e in fleet.endpoints])
        weights = [e.weight * (e.health == "healthy") for e in fleet.endpoints]
        ramped = weights * np.clip(ages / WINDOW, 0.1, 1)
        full, fair = np.array(weights) / sum(weights), ramped / ramped.sum()
        self.caps = (1 + overload) * fair
        if not uncapped:
            # Slow start blends towards the full weights until nobody has over twice its share.
            if (lifted := (fair[full > 0] / full[full > 0]).max()) > 2:
                fair = full + (fair - full) / (lifted - 1)
            # To spare the warm, an endpoint can be given what it would get with no ramp.
            self.caps = np.minimum((1 + overload) * np.maximum(fair, full), 2 * full)
        amounts = np.array([amount for _, amount in fleet.demand], dtype=float)
        self.demand = amounts / amounts.sum()
        plans = [fleet.plan(self.policy, client, now=NOW) for client in fleet.clients]
        shares = [[plan.shares.get(e.address, 0) for e in fleet.endpoints] for plan in plans]
        self.flows = self.demand[:, None] * shares

    def check_the_cap(self):
        assert self.flows.sum(axis=1) == pytest.approx(self.demand, abs=1e-9)
        assert (self.flows.sum(axis=0) <= self.caps + 1e-8).all()

    def local(self, key):
        endpoints, clients = self.fleet.endpoints, self.fleet.clients
        return np.array([[value(c, key) == value(e, key) for e in endpoints] for c in clients])

    def most_local(self, key):
        """The most traffic that any plan within the caps keeps local at this level."""
        clients, endpoints = self.flows.shape
        best = linprog(
            -1.0 * self.local(key).ravel(),
            A_ub=np.tile(np.eye(endpoints), clients),
            b_ub=self.caps,
            A_eq=np.repeat(np.eye(clients), endpoints, axis=1),
            b_eq=self.demand,
        )
        assert best.success
        return -best.fun


@pytest.mark.parametrize("seed", range(100))
def test_nested_places_are_optimal_at_every_level_within_the_cap(seed):
    case = Case(seed, nested_place)
    case.check_the_cap()
    for key in case.keys:
        assert case.flows[case.local(key)].sum() == pytest.approx(case.most_local(key), abs=1e-6)
    together = case.fleet.plan_fleet(case.policy, now=NOW)
    loads = {each.endpoint.address: each.share for each in together.endpoints}
    assert [loads[e.address] for e in case.fleet.endpoints] == pytest.approx(case.flows.sum(axis=0))


@pytest.mark.parametrize("seed", range(60))
def test_keys_that_do_not_nest_keep_the_cap(seed):
    Case(seed, tangled_place).check_the_cap()


@pytest.mark.parametrize("place", [nested_place, tangled_place])
@pytest.mark.parametrize("seed", range(40))
def test_a_capped_ramp_holds_for_each_client_and_for_all(seed, place):
    case = Case(seed, place, uncapped=False)
    case.check_the_cap()
    fleet, policy = case.fleet, n.Policy(case.policy.stages)
    plans = [fleet.plan(policy, client, now=NOW) for client in fleet.clients]
    usual = np.array([[plan.shares.get(e.address, 0) for e in fleet.endpoints] for plan in plans])
    even = 1 / sum(e.health != "unhealthy" and e.weight > 0 for e in fleet.endpoints)
    assert (case.flows / case.demand[:, None] <= 2 * np.maximum(usual, even) + 1e-8).all()
    assert (case.flows.sum(axis=0) <= 2 * np.maximum(case.demand @ usual, even) + 1e-8).all()


def nearest(*order, overload=0.2, before=()):
    return n.Policy([*before, n.Nearest(order, overload)])


def check(plan, shares, warning=None, by="zone"):
    testing.assert_shares(plan, shares, by=by)
    assert [warning in text for text in plan.warnings] == ([True] if warning else [])


def test_a_domain_divides_by_unserved_demand_and_by_remaining_capacity():
    # The nodes can take 1/4 each and send 1/2, 3/8, 1/8 and 0.
    fleet = testing.build_fleet([4], nodes=4)
    fleet = replace(fleet, demand=tuple(zip(fleet.clients, [4, 3, 1, 0], strict=True)))
    policy = nearest("node", "zone", "*", overload=0)
    check(fleet.plan(policy, "a-n0"), {"a0": 1 / 2, "a2": 1 / 6, "a3": 1 / 3}, by="name")
    check(fleet.plan(policy, "a-n1"), {"a1": 2 / 3, "a2": 1 / 9, "a3": 2 / 9}, by="name")


def test_there_is_no_minimum_size_and_no_cliff():
    for size in range(3, 16):
        sizes = [(size + i) // 3 for i in range(3)]
        plan = testing.build_fleet(sizes).plan_fleet(nearest("zone", "*"))
        assert plan.same_zone == pytest.approx(sum(min(1 / 3, 1.2 * s / size) for s in sizes))
        testing.assert_overload(plan, at_most=0.2)


def test_the_cap_holds_only_if_the_demand_is_true():
    actual = [(UNEVEN.client("c"), 1)]
    plan = n.plan_fleet(UNEVEN.endpoints, nearest("zone", "*"), demand=UNEVEN.demand, actual=actual)
    assert plan.worst_load == pytest.approx(0.72 / 0.2)


def test_a_level_finer_than_the_demand_is_skipped():
    fleet = testing.build_fleet([2, 2], nodes=2)
    by_zone = replace(fleet, demand=testing.build_fleet([2, 2]).demand)
    plan = by_zone.plan(nearest("node", "zone", "*"), fleet.client("a-n0"))
    check(plan, {"a0": 0.5, "a1": 0.5}, '"node" is skipped', by="name")


@pytest.mark.parametrize(
    "stage",
    [n.Match(n.Same("region")), n.Filter(lambda e, client: e.region == client.region)],
    ids=["match", "filter"],
)
def test_only_demand_that_reaches_the_pool_counts(stage):
    fleet = testing.build_fleet([1, 1, 1], regions=["eu", "eu", "us"], demand=[3, 1, 96])
    policy = nearest("zone", "*", overload=0, before=[stage])
    check(fleet.plan(policy, "a"), {"a": 2 / 3, "b": 1 / 3})
    vague = replace(fleet, demand=UNEVEN.demand).plan(policy, fleet.client("a"))
    assert any("not guaranteed" in text for text in vague.warnings)


def test_an_unlisted_client_is_vanishingly_small():
    fleet = replace(UNEVEN, demand=UNEVEN.demand[:2])
    check(fleet.plan(nearest("zone", "*", overload=1), n.Client(zone="c")), {"c": 1})
    # a and b have 0.3 of their 0.8 left, and c all its 0.4.
    stranger = n.Client(zone="d")
    check(fleet.plan(nearest("zone", "*", overload=1), stranger), {"a": 0.3, "b": 0.3, "c": 0.4})
    full = testing.build_fleet([2, 2, 1], demand=[2, 2, 1])
    check(full.plan(nearest("zone", "*", overload=0), stranger), {"a": 0.4, "b": 0.4, "c": 0.2})


@pytest.mark.parametrize(("excess", "zones"), [(1e-10, {"a"}), (1e-7, {"a", "b"})])
def test_a_remainder_under_a_billionth_is_zero(excess, zones):
    fleet = testing.build_fleet([1, 1], demand=[1 + excess, 1 - excess])
    assert set(fleet.plan(nearest("zone", "*", overload=0), "a").shares_by("zone")) == zones


@pytest.mark.parametrize("demand", [(), ((n.Client(zone="a"), 0),)], ids=["none", "zero"])
def test_without_demand_it_is_even_over_the_zones_of_the_endpoints_and_the_client(demand):
    fleet, policy = replace(UNEVEN, demand=demand), nearest("zone", "*")
    check(fleet.plan(policy, n.Client(zone="c")), {"a": 0.14, "b": 0.14, "c": 0.72}, "no demand")
    check(fleet.plan(policy, n.Client(zone="d")), {"a": 0.5, "b": 0.5}, "no demand")


def test_without_anywhere_the_rest_stays_in_the_last_domain_that_has_an_endpoint():
    fleet = testing.build_fleet([1, 1, 2, 0], regions=["eu", "eu", "us", "ap"], demand=[1, 0, 0, 0])
    policy = nearest("zone", "region", overload=0)
    check(fleet.plan(policy, "a"), {"a": 0.5, "b": 0.5}, "over the cap")
    assert fleet.plan(policy, "d").dropped == 1
