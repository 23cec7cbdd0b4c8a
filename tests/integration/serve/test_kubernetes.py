"""Services from a real API server, with the account of the manifests that we ship."""

import pytest
from cluster import SHIPPED, endpoint_slice, kubeconfig, service, token_of
from running import wait_until
from workload import HTTP_PORT
from xds_client import CDS, EDS, Ads, hosts, zone_shares

PODS = {f"10.244.2.{i}": zone for i, zone in enumerate("aabbc", 1)}


def node(zone, cpu):
    labels = {"topology.kubernetes.io/zone": zone, "topology.kubernetes.io/region": "r"}
    status = {"allocatable": {"cpu": str(cpu)}, "conditions": [{"type": "Ready", "status": "True"}]}
    metadata = {"name": f"node-{zone}", "labels": labels}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


def test_a_service_opts_in_and_names_its_policy(api, serve, cleanup):
    def next_shares():
        return pytest.approx(zone_shares(*ads.next(EDS)))

    pods = dict(PODS)
    api.apply(service("db", labels={}))
    api.apply(endpoint_slice("db", pods))
    server = serve("--kubernetes", "--selector=tier=db", environment=api.environment)
    ads = cleanup.enter_context(Ads(server.address, "c"))
    ads.ask(EDS, "default/db:http")
    assert server.status()["services"] == {}

    api.apply(service("db", labels={"tier": "db"}))
    assert next_shares() == {"a": 0.14, "b": 0.14, "c": 0.72}
    api.apply(service("db", labels={"tier": "db"}, policy="stages:\n- match: {in: {zone: [b]}}"))
    assert next_shares() == {"b": 1}

    # The last good policy goes on, over the present endpoints.
    api.apply(service("db", labels={"tier": "db"}, policy="stages: [naerest]"))
    server.wait_for_log('annotation nearpick/policy: .*did you mean "nearest"')
    del pods["10.244.2.3"]
    api.apply(endpoint_slice("db", pods))
    assert [address for address, *_ in hosts(*ads.next(EDS))] == [f"10.244.2.4:{HTTP_PORT}"]
    assert server.metric("service_problems", service="default/db:80") == 1

    # A server that never saw a good policy deletes nothing, and guesses nothing.
    other = serve("--kubernetes", "--selector=tier=db", environment=api.environment)
    with Ads(other.address, "c") as newcomer:
        newcomer.ask(EDS, "default/db:80")
        assert len(newcomer.fetch(CDS)) == 2
    other.stop()

    api.delete(service("db"))
    assert ads.next(EDS) == [EDS(cluster_name="default/db:http")]


def test_a_service_that_loses_its_label_keeps_its_clients_until_it_is_withdrawn(api, serve):
    for name in "used", "unused":
        api.apply(service(name, labels={"tier": "slip"}))
        api.apply(endpoint_slice(name, PODS))
    arguments = "--kubernetes", "--selector=tier=slip", "--lease=nearpick/nearpick"
    leader = serve(*arguments, environment=api.environment)
    with Ads(leader.address, "c") as ads:
        ads.fetch(EDS, "default/used:80")
        for name in "used", "unused":
            api.apply(service(name, labels={}))
        leader.wait_for_log("default/used: .* no longer matches tier=slip")
        assert set(leader.status()["services"]) == {"default/used:80", "default/used:90"}
        api.apply(endpoint_slice("used", {"10.244.2.9": "a"}))
        assert zone_shares(*ads.next(EDS)) == {"a": 1}

    # One that never saw the label takes the Service over with the Lease.
    successor = serve(*arguments, environment=api.environment)
    successor.wait_for_log("standing by")
    leader.stop()
    with Ads(successor.address, "c") as ads:
        assert zone_shares(*ads.fetch(EDS, "default/used:80")) == {"a": 1}
        api.apply(service("used", labels={"nearpick/serve": "false"}))
        assert ads.next(EDS) == [EDS(cluster_name="default/used:80")]
    assert successor.status()["problems"] == {}
    successor.stop()


def test_the_guessed_demand_follows_the_nodes(api, serve, cleanup):
    def wait_for_home(share):
        while zone_shares(*ads.next(EDS))["c"] != pytest.approx(share):
            pass

    for zone in "abc":
        api.apply(node(zone, 8 if zone == "c" else 4))
    for zone in "ab":
        cleanup.callback(api.delete, node(zone, 4))
    api.apply(service("cpu", labels={"tier": "cpu"}))
    api.apply(endpoint_slice("cpu", PODS))
    server = serve("--kubernetes", "--selector=tier=cpu", environment=api.environment)
    ads = cleanup.enter_context(Ads(server.address, "c"))
    ads.ask(EDS, "default/cpu:80")
    wait_for_home(0.24 / (8 / 16))
    api.must("PATCH", "/api/v1/nodes/node-c/status?fieldManager=test&force=true", node("c", 32))
    wait_for_home(0.24 / (32 / 40))
    api.delete(node("c", 32))
    wait_until(
        lambda: server.metric("demand_share", service="default/cpu:80", zone="a") == 0.5,
        "the Node is gone",
    )


def test_one_namespace_without_nodes_needs_only_a_role(api, serve):
    rbac, here = "rbac.authorization.k8s.io", {"name": "team", "namespace": "team"}
    (cluster_role,) = (each for each in SHIPPED if each["kind"] == "ClusterRole")
    api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}})
    api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": here})
    api.apply(
        {**cluster_role, "kind": "Role", "metadata": here, "rules": cluster_role["rules"][:2]}
    )
    binding = {"apiVersion": f"{rbac}/v1", "kind": "RoleBinding", "metadata": here}
    binding["roleRef"] = {"apiGroup": rbac, "kind": "Role", "name": "team"}
    api.apply({**binding, "subjects": [{"kind": "ServiceAccount", **here}]})
    for namespace in "team", "default":
        api.apply(service("mine", namespace=namespace, labels={"tier": "team"}))
        api.apply(endpoint_slice("mine", PODS, namespace=namespace))
    config = kubeconfig(api, "team", token_of(api, "team", "team"))
    arguments = "--kubernetes", f"--kubeconfig={config}", "--namespace=team", "--selector=tier=team"
    server, greedy = serve(*arguments, "--no-nodes"), serve(*arguments)
    with Ads(server.address, "c") as ads:
        assert [cluster.name for cluster in ads.fetch(CDS)] == ["team/mine:80", "team/mine:90"]
        assert zone_shares(*ads.fetch(EDS, "team/mine:80"))["c"] == pytest.approx(0.72)
    wait_until(lambda: not server.status()["problems"], "every watch is allowed")
    greedy.wait_for_log("nodes: .*status 403")
    assert not greedy.is_ready()
