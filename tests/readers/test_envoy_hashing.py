"""Where Envoy's hashing meets its priorities, drops and panic."""

import pytest

import nearpick
from envoy_files import bootstrap, cluster, group, host, load, shares

MAGLEV = {"lb_policy": "MAGLEV", "maglev_lb_config": {"table_size": 251}}
NO_PANIC = {"healthy_panic_threshold": {"value": 0}}
KEYS = [f"user-{i}" for i in range(300)]
DOWN = {"health_status": "UNHEALTHY"}
DEGRADED = {"health_status": "DEGRADED"}


def reached(document):
    """The addresses that 40 requests with each key go to, and the part of all that is served."""
    selector = load(document).selector(seed=1)
    counts = [selector.count_picks(40, keys=[key]) for key in KEYS]
    served = sum(sum(each.values()) for each in counts) / (40 * len(KEYS))
    return [set(each) for each in counts], served


def test_a_drop_takes_its_part_of_every_key_and_moves_none():
    groups = [group(host(1), host(2, **DOWN)), group(host(3), host(4), priority=1)]
    drop = {"drop_overloads": [{"category": "c", "drop_percentage": {"numerator": 25}}]}
    homes, served = reached(cluster(*groups, policy=drop, **MAGLEV))
    assert homes == reached(cluster(*groups, **MAGLEV))[0]
    assert served == pytest.approx(0.75, abs=0.02)


def test_keys_walk_every_healthy_load_before_a_degraded_one():
    def homes(*groups):
        policy = {"overprovisioning_factor": 100}
        return reached(cluster(*groups, policy=policy, common_lb_config=NO_PANIC, **MAGLEV))[0]

    second = group(host(5), *(host(i, **DOWN) for i in (6, 7, 8)), priority=1)
    # Loads of 25 and 25, and then 50 for the degraded hosts of priority 0.
    mixed = homes(group(host(1), host(2, **DEGRADED), host(3, **DEGRADED), host(4, **DOWN)), second)
    # The same two loads, with the last 50 at a third priority.
    plain = homes(
        group(host(1), *(host(i, **DOWN) for i in (2, 3, 4))), second, group(host(9), priority=2)
    )
    assert [each == {"10.0.0.5:80"} for each in mixed] == [
        each == {"10.0.0.5:80"} for each in plain
    ]


def test_a_converted_cluster_keeps_the_keys_of_three_priorities_in_order():
    down = [host(i, **DOWN) for i in range(4, 8)]
    groups = [
        group(host(1), *down[:2]),
        group(host(2), *down[2:], priority=1),
        group(host(3), priority=2),
    ]
    config = load(cluster(*groups, **MAGLEV))
    converted = config.convert()

    def homes(config):
        selector = config.selector()
        return [selector.pick(key=key).address for key in KEYS]

    assert homes(nearpick.loads(converted)) == homes(config)
    assert homes(nearpick.loads(converted.replace("keysInOrder: true", ""))) != homes(config)


def test_a_priority_without_a_weighted_locality_loses_its_load():
    document = cluster(
        group(host(1), host(2, **DOWN), zone="a"),
        group(host(3), zone="b", priority=1, load_balancing_weight=1),
        common_lb_config={"locality_weighted_lb_config": {}},
        **MAGLEV,
    )
    assert shares(document) == pytest.approx({3: 0.3})
    assert "no branch with a weight" in load(document).explain().why_dropped


def test_degraded_hosts_are_not_called_unhealthy():
    plan = load(cluster(group(host(1, **DEGRADED)), **MAGLEV)).explain()
    assert plan.why_dropped == 'no endpoint in "priority 0" is healthy'


def test_a_panic_names_the_dead_and_the_routing_that_it_switches_off():
    document = bootstrap(
        cluster(group(host(1), zone="a"), group(host(2, **DOWN), host(3, **DOWN), zone="b")),
        cluster(group(host(8), zone="a"), group(host(9), zone="b"), name="local"),
        node={"locality": {"zone": "a"}},
        cluster_manager={"local_cluster_name": "local"},
    )
    text = str(load(document).explain())
    assert "2 of them dead, and skips zoneAware" in text
    assert text.count("panic, unhealthy") == 2
