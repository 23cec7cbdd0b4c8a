"""What a service sends, and when, on a clock of the test's."""

import json

import pytest
from google.protobuf import json_format
from serving import NEAREST, endpoints
from xds_client import EDS, DiscoveryResponse, hosts, zone_shares

import nearpick.envoy
from nearpick._config import compile_query
from nearpick.serve.bounds import Reporter
from nearpick.serve.claim import Load
from nearpick.serve.service import Locality, Service

C = Locality(zone="c")


class Harness:
    def __init__(self, **sections):
        self.clock, self.now = nearpick.ManualClock(), 0
        self.service = Service("web", 10, self.clock)
        self.update(**sections)
        self.assignment()

    def update(self, **sections):
        document = {"version": 1, "endpoints": endpoints(), "policy": NEAREST, **sections}
        config = nearpick.loads(json.dumps(document))._config
        return self.service.update(
            lambda client, demand: config.resolve(
                compile_query(None, {"client": client, "demand": demand})
            )
        )

    def run(self, seconds, **rates):
        """Returns how many updates zone c was sent."""
        sent = 0
        for _ in range(seconds // 2):
            self.now += 2
            self.clock.advance(2)
            for zone, rate in rates.items():
                self.service.demand.report(Reporter(zone, "", 0), zone, Load(rate), self.now)
            sent += C in self.service.advance(self.now, {})
        return sent

    def assignment(self, target="grpc"):
        field = self.service.answer("web", C, target).assignment.field
        return EDS.FromString(DiscoveryResponse.FromString(field).resources[0].value)

    def home(self):
        return zone_shares(self.assignment()).get("c", 0)


def test_the_configured_demand_gives_way_to_the_measured_one_and_returns():
    web = Harness(demand=[{"zone": zone, "amount": 1 + (zone == "c")} for zone in "abc"])
    assert web.home() == pytest.approx(0.24 / (2 / 4))
    web.run(30, a=100, b=100, c=400)
    assert web.home() == pytest.approx(0.24 / (4 / 6), rel=0.03)
    web.run(80)
    assert web.home() == pytest.approx(0.24 / (2 / 4), rel=0.03)


def test_noise_and_changes_that_are_none_send_nothing_but_a_drift_adds_up():
    web = Harness()
    web.run(60, a=100, b=100, c=400)
    web.run(60, a=100, b=100, c=400)
    assert sum(web.run(2, a=100 + jitter, b=100, c=400) for jitter in [3, -3] * 20) == 0
    assert web.update() == []
    assert 1 <= sum(web.run(2, a=100, b=100, c=400 - step) for step in range(100)) <= 15
    assert web.home() == pytest.approx(0.24 / (3 / 5), rel=0.04)


def test_the_smallest_edit_is_sent():
    heavy = [{**each, "weight": 1000} for each in endpoints()]
    web = Harness(endpoints=heavy)
    heavy[0]["weight"] += 1
    assert web.update(endpoints=heavy) == [C]


@pytest.mark.parametrize("target", ["envoy", "grpc"])
def test_slow_start_moves_weights_and_renames_no_locality(target):
    policy = {"slowStart": {"window": "60s"}}
    web = Harness(endpoints=endpoints()[1:], policy=policy)
    web.run(100)
    web.update(policy=policy)
    names, shares = set(), []
    for _ in range(7):
        listed = list(hosts(web.assignment(target)))
        names |= {(address, str(group.locality)) for address, group, _ in listed}
        weights = {address: weight for address, _, weight in listed}
        shares.append(weights["10.244.1.1:80"] / sum(weights.values()))
        web.run(10)
    assert len(names) == 5
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == pytest.approx((0.1 / 4.1, 0.2), abs=0.005)


def test_a_hold_lasts_through_changes_of_demand():
    policy = {"stages": [{"preferSameZone": {"failbackDelay": "30s"}}]}
    down = [*endpoints()[:4], {**endpoints()[4], "health": "unhealthy"}]
    web = Harness(endpoints=down, policy=policy)
    web.update(policy=policy)
    web.run(28, a=100, c=900)
    assert web.home() == 0
    web.run(4, a=100, c=900)
    assert web.home() == 1


def test_equal_answers_are_one_encoding():
    service = Harness(policy={}).service
    first, second = (service.answer("web", Locality(zone=zone), "envoy") for zone in "ab")
    assert first.assignment is second.assignment
    assert first.cluster is second.cluster


def test_what_grpc_would_reject_is_kept_from_it_alone():
    web = Harness()
    before = web.assignment()
    web.update(endpoints=[{"address": "web.example:80", "zone": "c"}])
    assert web.assignment() == before
    assert [address for address, *_ in hosts(web.assignment("envoy"))] == ["web.example:80"]
    assert "gRPC rejects" in web.service.problems[0]
    web.update()
    assert web.service.problems == []


def test_a_change_is_planned_for_the_present_demand_though_that_had_changed_nothing():
    mirrored = [{**each, "zone": zone} for each, zone in zip(endpoints(), "ccccb", strict=True)]
    web = Harness(endpoints=mirrored)
    assert web.run(60, b=100, c=400) == 0
    web.update()
    assert web.home() == pytest.approx(0.24 / 0.8, rel=0.03)


@pytest.mark.parametrize("target", ["envoy", "grpc"])
def test_an_assignment_is_the_export(target):
    spill = {"priority": {"overprovisioningFactor": 1.4, "healthByWeight": True}}
    web = Harness(policy={"stages": [spill, "preferSameZone", {"drop": 0.1}], "picker": "maglev"})
    exported = nearpick.envoy.export_plan(web.service.explain(C), "web", target=target)
    assert web.assignment(target) == json_format.ParseDict(exported.assignment, EDS())


def test_an_aperture_does_not_send_a_whole_zone_to_a_few_endpoints():
    web = Harness(policy={"stages": [{"aperture": {"size": 2}}]})
    assert zone_shares(web.assignment()) == pytest.approx({"a": 0.4, "b": 0.4, "c": 0.2})
