"""Limits, TLS, and what the command refuses."""

import shutil
import ssl
from contextlib import ExitStack

import grpc
import pytest
from running import PATIENCE, connect, wait_until
from serving import http_get, make_certificates, write_document
from xds_client import CDS, EDS, Ads, Lrs, hosts, zone_shares

from nearpick.serve.settings import TlsFiles
from nearpick.serve.tls import Certificates


@pytest.fixture
def path(tmp_path):
    return write_document(tmp_path / "web.json")


def refusal(stream):
    with pytest.raises(grpc.RpcError) as raised:
        stream.receive()
    return raised.value.code().name


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("FILE --listen 0.0.0.0:18000", "--listen: 0.0.0.0:18000 is not loopback"),
        ("FILE --admin [::]:18001", "--admin: [::]:18001 is not loopback"),
        ("FILE --listen 18000", "expected HOST:PORT"),
        ("FILE --client-ca FILE", "needs both --tls-cert and --tls-key"),
        ("FILE --tls-cert FILE --tls-key FILE", "in PEM"),
        ("FILE --kubernetes", "either FILE... or --kubernetes"),
        ("FILE --lease a/b", "--lease: has no effect without --kubernetes"),
        ("--kubernetes --lease b", "expected NAMESPACE/NAME"),
        ("--kubernetes --revision 1", "--revision: has no effect without --lease"),
        ("--kubernetes --lease a/b --advertise here", "expected an IP address"),
        ("--kubernetes --kubeconfig FILE", "no usable credentials"),
        ("FILE missing.yaml", "missing.yaml: cannot be read"),
    ],
)
def test_what_the_command_refuses(serve, path, words, message):
    server = serve(*words.replace("FILE", str(path)).split())
    assert server.process.wait(PATIENCE) == 2
    assert message in server.log()


def test_a_port_has_one_server(serve, path):
    first = serve(path, "--listen=0.0.0.0:0", "--plaintext")
    second = serve(path, f"--listen={first.address}")
    assert second.process.wait(PATIENCE) == 2
    assert "--listen: cannot listen" in second.log()
    first.stop()


def test_tls_with_client_certificates_that_are_renewed(serve, path, tmp_path_factory):
    old, new, live = (make_certificates(tmp_path_factory.mktemp("pki")) for _ in range(3))
    shutil.copytree(old, live, dirs_exist_ok=True)
    server = serve(
        *(path, "--listen=0.0.0.0:0", "--admin=0.0.0.0:0", f"--client-ca={live}/ca.crt"),
        *(f"--tls-cert={live}/tls.crt", f"--tls-key={live}/tls.key"),
    )

    def is_served(*files):
        given = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
        with Ads(server.address, "a", credentials=given if files else None) as ads:
            try:
                return bool(ads.fetch(CDS))
            except grpc.RpcError:
                return False

    def admin(page, pki, *, identified):
        context = ssl.create_default_context(cafile=pki / "ca.crt")
        if identified:
            context.load_cert_chain(pki / "tls.crt", pki / "tls.key")
        return http_get(server.admin, page, context)[0]

    assert not is_served()
    assert not is_served(old / "ca.crt")
    assert not is_served(old / "ca.crt", new / "tls.key", new / "tls.crt")
    assert is_served(old / "ca.crt", old / "tls.key", old / "tls.crt")
    shutil.copy(new / "tls.crt", live)
    server.wait_for_log("tls: keeping the last good state")
    assert is_served(old / "ca.crt", old / "tls.key", old / "tls.crt")
    shutil.copytree(new, live, dirs_exist_ok=True)
    wait_until(lambda: is_served(new / "ca.crt", new / "tls.key", new / "tls.crt"), "it is renewed")
    assert admin("/ready", new, identified=False) == 200
    assert admin("/status", new, identified=False) == 403
    assert admin("/status", new, identified=True) == 200


def test_streams_and_messages_are_limited(serve, path):
    server = serve(path, "--max-streams=2", "--max-message-bytes=100000")
    with Ads(server.address, "a") as kept:
        kept.fetch(CDS)
        with Lrs(server.address, "a") as second:
            second.send()
            second.receive()
            with Ads(server.address, "a") as third:
                assert refusal(third) == "RESOURCE_EXHAUSTED"
        assert server.metric("limited_total", limit="streams") == 1
        too_much = [
            lambda ads: ads.ask(EDS, "x" * 100_000),
            lambda ads: ads.ask(EDS, *map(str, range(10_001))),
            lambda ads: ads.send_bytes(b"\xff"),
        ]
        for send in too_much:
            wait_until(lambda: server.metric("streams") == 1, "the streams are given back")
            with Ads(server.address, "a") as ads:
                ads.fetch(CDS)
                send(ads)
                assert refusal(ads) in ("RESOURCE_EXHAUSTED", "INVALID_ARGUMENT")
        wait_until(lambda: server.metric("streams") == 1, "the streams are given back")
        with Lrs(server.address, "a") as lrs:
            lrs.send_bytes(b"\xff")
            assert refusal(lrs) == "INVALID_ARGUMENT"
        assert kept.fetch(EDS, "nearpick")
    wait_until(lambda: server.metric("streams") == 0, "the streams are given back")


def test_a_locality_past_the_limit_loses_detail_but_is_served(serve, path, cleanup):
    server = serve(path, "--max-localities=2")

    def home(zone, subzone=""):
        ads = cleanup.enter_context(Ads(server.address, zone, subzone=subzone))
        return zone_shares(*ads.fetch(EDS, "nearpick"))[zone]

    assert [home("a", f"rack {i}") for i in range(3)] == [1, 1, 1]
    assert home("b") <= 0.5
    assert server.metric("limited_total", limit="localities") == 3


def test_a_client_that_does_not_read_holds_up_nobody_and_skips_to_the_present(serve, tmp_path):
    def write(port):
        many = [{"address": f"10.244.{i // 250}.{i % 250}:{port}"} for i in range(1000)]
        return write_document(tmp_path / "web.json", endpoints=many, policy={})

    def port_in(ads):
        return int(next(hosts(*ads.next(EDS)))[0].rpartition(":")[2])

    server = serve(write(1))
    small_window = [("grpc.http2.bdp_probe", 0), ("grpc.http2.lookahead_bytes", 1024)]
    with Ads(server.address, "a", options=small_window) as slow, Ads(server.address, "a") as quick:
        for ads in slow, quick:
            ads.fetch(EDS, "nearpick")
        for port in range(2, 9):
            write(port)
            assert port_in(quick) == port
        assert len(list(iter(lambda: port_in(slow), 8))) < 6


def test_a_whole_fleet_may_connect_at_once_over_tls(serve, path, pki):
    server = serve(path, "--cluster=web", f"--tls-cert={pki}/tls.crt", f"--tls-key={pki}/tls.key")
    for _ in range(10):
        with ExitStack() as connections:
            for _ in range(500):
                connections.enter_context(connect(server.address))
    credentials = grpc.ssl_channel_credentials((pki / "ca.crt").read_bytes())
    with Ads(server.address, "a", credentials=credentials) as ads:
        assert ads.fetch(EDS, "web")


def test_grpc_is_given_a_certificate_only_when_it_is_new(pki, monkeypatch):
    """The crash that the test above is for comes only by chance."""
    monkeypatch.setattr(grpc, "dynamic_ssl_server_credentials", lambda _, fetch, __: fetch)
    assert Certificates(TlsFiles(pki / "tls.crt", pki / "tls.key", None)).for_xds()() is None
