"""Several servers and their Lease, against a real API server."""

import copy
import json
import ssl
import time
from contextlib import closing
from http.client import HTTPSConnection

import grpc
import pytest
from cluster import (
    DEPLOYMENT,
    LEASE,
    Kubelet,
    Relay,
    as_in_a_pod,
    deployment_controller,
    endpoint_slice,
    kubeconfig,
    service,
)
from running import PATIENCE, wait_until
from workload import Backend, Envoy, GrpcClient, Traffic
from xds_client import EDS, Ads, Lrs, zone_shares

PODS = {f"10.244.2.{i}": zone for i, zone in enumerate("aabbc", 1)}


@pytest.fixture(autouse=True)
def no_lease(api):
    api.request("DELETE", LEASE)


@pytest.fixture
def replica(api, serve):
    api.apply(service("shop", labels={"tier": "shop"}))
    api.apply(endpoint_slice("shop", PODS))

    def start(*arguments, seconds=4, **options):
        lease = "--lease=nearpick/nearpick", f"--lease-seconds={seconds}"
        options.setdefault("environment", api.environment)
        server = serve("--kubernetes", "--selector=tier=shop", *lease, *arguments, **options)
        server.wait_for_log("standing by")
        return server

    return start


@pytest.fixture
def context(pki):
    context = ssl.create_default_context(cafile=pki / "ca.crt")
    context.load_cert_chain(pki / "tls.crt", pki / "tls.key")
    context.check_hostname = False
    return context


def shares_from(server):
    with Ads(server.address, "c") as ads:
        return zone_shares(*ads.fetch(EDS, "default/shop:80"))


def spec(api):
    return api.must("GET", LEASE)["spec"]


def test_an_outage_of_the_api_server_stops_nothing_and_moves_no_lease(api, replica, cleanup):
    leader = replica()
    ads = cleanup.enter_context(Ads(leader.address, "c"))
    ads.fetch(EDS, "default/shop:80")
    standby, holder = replica(), spec(api)["holderIdentity"]
    api.kill()
    try:
        # After four times the Lease's duration, clients are made to look for another leader.
        with pytest.raises(grpc.RpcError):
            ads.receive()
        leader.wait_for_log("still unconfirmed.*\n(.*\n)*.*xDS on")
        assert shares_from(leader)["c"] == pytest.approx(0.72)
        assert {"lease", "endpointslices"} <= leader.status()["problems"].keys()
    finally:
        api.start()
    api.apply(endpoint_slice("shop", {"10.244.2.9": "a"}))
    for server in leader, standby:
        wait_until(lambda s=server: not s.status()["problems"], "the watches are back")
    wait_until(lambda: shares_from(leader) == {"a": 1}, "changes are followed again")
    assert spec(api)["holderIdentity"] == holder
    assert "lost the Lease" not in leader.log()
    assert "leading" not in standby.log()


def test_a_leader_that_alone_is_cut_off_hears_from_its_successor(
    api, replica, cleanup, pki, context
):
    relay = cleanup.enter_context(Relay(lambda: [api.url.removeprefix("https://")]))
    config = kubeconfig(api, "relayed", api.token, f"https://{relay.address}")
    leader = replica(
        "--admin=0.0.0.0:0",
        f"--tls-cert={pki}/tls.crt",
        f"--tls-key={pki}/tls.key",
        f"--client-ca={pki}/ca.crt",
        "--advertise=10.244.9.250",
        environment={"KUBECONFIG": config},
        context=context,
    )
    pems = [(pki / name).read_bytes() for name in ("ca.crt", "tls.key", "tls.crt")]
    credentials = grpc.ssl_channel_credentials(*pems)
    ads = cleanup.enter_context(Ads(leader.address, "c", credentials=credentials))
    ads.fetch(EDS, "default/shop:80")
    standby = replica(f"--listen={leader.address}")
    with closing(HTTPSConnection(leader.admin, timeout=PATIENCE, context=context)) as stranger:
        stranger.request("POST", "/replaced", headers={"Nearpick-Token": "a guess"})
        assert stranger.getresponse().status == 403
    assert (leader.is_ready(), standby.is_ready()) == (True, False)

    relay.is_cut = True
    api.apply(endpoint_slice("shop", {"10.244.2.9": "a"}))
    leader.wait_for_log("lost the Lease")
    with pytest.raises(grpc.RpcError):
        ads.receive()
    assert shares_from(standby) == {"a": 1}
    relay.is_cut = False
    wait_until(lambda: "lease" not in leader.status()["problems"], "it reads the Lease again")
    assert (leader.is_ready(), standby.is_ready()) == (False, True)


def test_the_next_leader_starts_from_the_measured_demand(api, replica, cleanup):
    def measured():
        for zone, lrs in reporters.items():
            lrs.report("default/shop:80", issued=400 if zone == "c" else 100)
        time.sleep(0.2)
        state = api.must("GET", LEASE)["metadata"]["annotations"].get("nearpick/state", "{}")
        return json.loads(state).get("demand")

    leader = replica()
    reporters = {zone: cleanup.enter_context(Lrs(leader.address, zone)) for zone in "abc"}
    measured()
    standby = replica()
    wait_until(measured, "the demand is in the Lease")
    leader.kill()
    assert shares_from(standby)["c"] == pytest.approx(0.24 / (4 / 6), abs=0.03)


def test_a_leader_outlasts_a_dead_successor_and_a_garbled_state_but_not_a_rival(api, replica):
    def write(spec, **notes):
        metadata = {"name": "nearpick", "namespace": "nearpick"}
        metadata["annotations"] = {f"nearpick/{key}": text for key, text in notes.items()}
        kind = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease"}
        api.apply({**kind, "metadata": metadata, "spec": spec})

    write({}, state='{"demand": {"default/shop:80": {"a": "much"}}}')
    leader = replica()
    assert shares_from(leader)["c"] == pytest.approx(0.72)
    holder = spec(api)["holderIdentity"]
    write({}, successor="gone")
    leader.wait_for_log("handing the Lease to gone")
    wait_until(lambda: spec(api)["holderIdentity"] == holder, "it takes the Lease back")
    assert "lost the Lease" not in leader.log()
    write({"holderIdentity": "another", "leaseDurationSeconds": 3600})
    leader.wait_for_log("lost the Lease")
    assert not leader.is_ready()


def test_rolling_updates_a_restart_and_a_new_leader_fail_no_call(
    api, serve, cleanup, pki, context, tmp_path
):
    """With the shipped Deployment under the real controller, and the shipped bootstraps."""
    backends, numbers = {}, iter(range(1, 250))

    def start(words):
        words = [each.replace("/etc/nearpick", str(pki)) for each in words]
        return serve(*words, "--lease-seconds=8", context=context, **as_in_a_pod(api))

    def sync_until(condition, what, *, always_ready=False):
        def holds():
            kubelet.sync()
            assert kubelet.ready or not always_ready
            time.sleep(0.1)
            return condition()

        wait_until(holds, what, 2 * PATIENCE)

    def leader():
        sync_until(lambda: len(kubelet.ready) == 1, "one replica leads")
        return next(iter(kubelet.ready))

    def roll_out(image):
        deployment = copy.deepcopy(DEPLOYMENT)
        deployment["spec"]["template"]["spec"]["containers"][0]["image"] = image
        api.apply(deployment)

    def publish(*terminating):
        api.apply(endpoint_slice("web", dict.fromkeys(backends, "a"), terminating))

    def add_pod():
        ip = f"10.244.3.{next(numbers)}"
        backends[ip] = Backend(ip)
        cleanup.callback(backends[ip].stop)
        return ip

    def replace_a_pod():
        old, new = next(iter(backends)), add_pod()
        publish()
        publish(old)
        traffic.wait_for(new, without=old)
        backends.pop(old).stop()
        publish()

    add_pod(), add_pod(), publish()
    api.apply(service("web"))
    cleanup.enter_context(deployment_controller(api))
    kubelet = Kubelet(api, start)
    address = cleanup.enter_context(Relay(lambda: list(kubelet.ready.values()))).address
    first = leader()
    envoy = Envoy(tmp_path, "default/web:80", address, "a", pki)
    cleanup.callback(envoy.kill)
    client = GrpcClient.of_xds("default/web:90", address, "b", pki)
    cleanup.callback(client.close)
    traffic = Traffic([envoy.wait(), client])
    cleanup.callback(traffic.stop)
    replace_a_pod(), replace_a_pod()

    # A release that does not start takes only the standby's place, and the next one both.
    roll_out("broken")
    sync_until(lambda: list(kubelet.images.values()).count("broken") == 2, "the rollout stalls")
    replace_a_pod()
    assert leader() == first
    roll_out("mended")
    sync_until(
        lambda: list(kubelet.images.values()) == ["mended"] * 2,
        "the rollout ends",
        always_ready=True,
    )
    replace_a_pod()

    # The kubelet starts a container again when it ends.
    for end in "stop", "kill":
        server = kubelet.servers.pop(leader())
        getattr(server, end)()
        if end == "stop":
            assert server.wait_for_log(r"as (\S+)\n")[1] != spec(api).get("holderIdentity")
        server = kubelet.servers[leader()]
        replace_a_pod()
    wait_until(lambda: server.metric("streams", protocol="lrs") == 2, "both clients report again")
    assert server.status()["rejections"] == traffic.failures == []
