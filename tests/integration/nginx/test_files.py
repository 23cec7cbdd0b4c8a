"""The directive, and files that change under a running nginx."""

import os
import re
import signal
from pathlib import Path

import pytest
from servers import Nginx, free_address, get, replace, wait_until

CLUSTER = Path(__file__).resolve().parents[3] / "examples/cluster.yaml"
BAD = "endpoints: [127.0.0.1:1]\npolicy: {picker: wieghted}\n"


def test_a_bad_file_fails_the_configuration_test(proxy):
    nginx = proxy(BAD, start=False)
    result = nginx.check()
    assert result.returncode == 1
    assert f"nearpick: {nginx.file}:2: policy.picker" in result.stderr
    assert 'did you mean "weighted"?' in result.stderr
    replace(nginx.file, BAD.replace("wieghted", "weighted"))
    assert nginx.check().returncode == 0


@pytest.mark.parametrize(
    ("upstream", "message"),
    [
        ("nearpick missing.yaml;", "missing.yaml: cannot be read"),
        ("nearpick zone=a;", "needs a file or a folder"),
        ("nearpick app.yaml zoen=a;", '"zoen" is unknown'),
        ("nearpick app.yaml zone=a zone=b;", '"zone" is given twice'),
        ("nearpick app.yaml zone=;", '"zone" has no value'),
        ("nearpick app.yaml zone=$host;", '"zone" cannot be a variable'),
        ("nearpick app.yaml label=a=$host;", '"label" cannot be a variable'),
        ("nearpick app.yaml key=host;", '"key" needs a variable'),
        ("nearpick app.yaml label=a;", "needs KEY=VALUE"),
        ("nearpick app.yaml label=a=1 label=a=2;", 'has the key "a" twice'),
        ("nearpick app.yaml interval=soon;", "needs a time above 0"),
        ("nearpick app.yaml; nearpick app.yaml;", "is duplicate"),
        ("keepalive 2; nearpick app.yaml;", 'must come before "keepalive"'),
        ("nearpick app.yaml; server 127.0.0.1:1;", 'cannot also have "server"'),
        ("nearpick app.yaml; zone shared 1m;", 'cannot also have "zone"'),
        ("nearpick app.yaml; least_conn; server 127.0.0.1:1;", 'cannot also have "least_conn"'),
        ("nearpick app.yaml; keepalive 2; sticky cookie id;", 'cannot also have "sticky"'),
        ("server 127.0.0.1:1; nearpick app.yaml;", 'cannot also have "server"'),
        ("nearpick app.yaml; keepalive;", "invalid number of arguments"),
        ("nearpick app.yaml; keepalive_tmie 1h;", 'unknown directive "keepalive_tmie"'),
        ("zone shared 1m; nearpick app.yaml;", 'cannot also have "zone"'),
        ("least_conn; nearpick app.yaml;", 'cannot also have "least_conn"'),
        ("nearpick app.yaml peer=4/4;", "needs an index from 0"),
        ("nearpick app.yaml max_fails=-1;", "needs a number from 0"),
        ("server 127.0.0.1:1;", 'no upstream "app" uses nearpick'),
    ],
)
def test_a_bad_directive_is_refused(proxy, upstream, message):
    result = proxy({"endpoints": ["127.0.0.1:1"]}, upstream, start=False).check()
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize(
    ("block", "included"),
    [
        ("nearpick app.yaml; include more;", "keepalive 2; {}"),
        ("include more; nearpick app.yaml;", "{}"),
        ("{} include more;", "nearpick app.yaml;"),
        ("include more; {}", "nearpick app.yaml;"),
        (
            "{}" + " # Longer than the parser's buffer.\n" * 200 + "include more;",
            "nearpick app.yaml;",
        ),
    ],
    ids=range(5),
)
def test_the_whole_block_is_held_to_the_same_directives(proxy, tmp_path, block, included):
    def check(directive):
        replace(tmp_path / "more", included.format(directive))
        return proxy({"endpoints": ["127.0.0.1:1"]}, block.format(directive), start=False).check()

    assert check("keepalive_timeout 5s;").returncode == 0
    assert 'cannot also have "zone"' in check("zone shared 1m;").stderr


def test_other_upstreams_keep_their_directives(tmp_path):
    replace(tmp_path / "app.yaml", {"endpoints": ["127.0.0.1:1"]})
    other = "{ ip_hash; server 127.0.0.1:1; }"
    body = f"upstream a {other} upstream b {{nearpick app.yaml;}} upstream c {other}"
    assert Nginx(tmp_path, body).check().returncode == 0


def test_the_metrics_of_all_upstreams_are_one_page(tmp_path):
    replace(tmp_path / "app.yaml", {"endpoints": ["127.0.0.1:1"]})
    address = free_address()
    body = f"""
        upstream web {{ nearpick app.yaml; }}
        upstream db {{ nearpick app.yaml; }}
        server {{ listen {address}; location / {{ nearpick_status * metrics; }} }}"""
    nginx = Nginx(tmp_path, body).start()
    try:
        page = get(address)[1]
    finally:
        nginx.quit()
    assert page.count("# TYPE nearpick_in_flight") == 1
    assert re.findall(r'^nearpick_in_flight.upstream="(\w+)"', page, re.M) == ["web", "db"]


@pytest.mark.parametrize("victim", ["app.yaml", "policy.yaml"])
def test_one_of_two_files_is_emptied(proxy, three, tmp_path, victim):
    replace(tmp_path / "policy.yaml", "policy: {stages: [{exclude: {in: {zone: [b]}}}]}")
    endpoints = [three[0], {"address": three[1], "zone": "b"}]
    nginx = proxy({"endpoints": endpoints}, "nearpick app.yaml policy.yaml interval=20ms;")
    replace(tmp_path / victim, "")
    wait_until(lambda: f"{victim}: is now empty" in nginx.log())
    assert nginx.count(10) == {three[0]: 10}


def test_a_change_in_a_subfolder_is_taken_up(proxy, three, tmp_path):
    (tmp_path / "all/web").mkdir(parents=True)
    file = tmp_path / "all/web/app.yaml"
    replace(file, {"endpoints": three[:1]})
    nginx = proxy(None, "nearpick all interval=20ms;")
    file.write_text(f"endpoints: ['{three[1]}']")
    wait_until(lambda: nginx.get() == (200, three[1]))


def test_an_upstream_may_come_after_its_use(tmp_path):
    replace(tmp_path / "app.yaml", {"endpoints": ["127.0.0.1:1"]})
    body = f"""
        server {{
          listen {free_address()};
          location / {{ proxy_pass http://app/prefix/; }}
          location = /explain {{ nearpick_status app explain; }}
        }}
        upstream app {{ nearpick app.yaml; }}"""
    result = Nginx(tmp_path, body).check()
    assert result.returncode == 0, result.stderr


def test_a_cluster_dump_with_a_service_and_a_client(proxy):
    # Only the plan is asked for: the dump's addresses are never dialled.
    plan = proxy(None, f'nearpick "{CLUSTER}" service=web node=b1;').explain()
    assert {address: entry["share"] for address, entry in plan.items() if entry["share"]} == {
        f"10.244.{pod}:8080": 0.25 for pod in ("3.1", "3.2", "4.1", "4.2")
    }


def test_every_worker_takes_up_a_change_with_no_reload(proxy, three):
    nginx = proxy({"endpoints": three[:1]}, workers=3)
    nginx.update({"endpoints": three[1:2], "policy": {"warnings": ["mind this"]}})
    assert nginx.count(40) == {three[1]: 40}
    assert len(nginx.workers()) == 3
    assert 'nearpick: upstream "app": mind this' in nginx.log()


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (BAD, "app.yaml:2: policy.picker"),
        ("", "no recognised document"),
        ("endpoints:\n", 'no longer has "endpoints"'),
        (None, "app.yaml: cannot be read"),
        ({"endpoints": ["unix:/" + "x" * 200]}, "too long path"),
    ],
    ids=["misspelt", "empty", "cut", "removed", "undialable"],
)
def test_a_file_that_turns_bad_is_logged_and_changes_nothing(proxy, three, document, message):
    nginx = proxy({"endpoints": three[:1]})
    if document is None:
        nginx.file.unlink()
    else:
        replace(nginx.file, document)
    wait_until(lambda: message in nginx.log())
    assert nginx.count(10) == {three[0]: 10}
    nginx.update({"endpoints": three[1:2]})
    assert nginx.count(10) == {three[1]: 10}
    assert nginx.log().count("keeps its last good state") == 1


@pytest.mark.parametrize("path", ["mount", "mount/app.yaml"])
def test_a_config_map_swaps_its_link(proxy, three, tmp_path, path):
    mount = tmp_path / "mount"

    def publish(version):
        (mount / f"..{version}").mkdir(parents=True)
        file = mount / f"..{version}/app.yaml"
        replace(file, {"endpoints": [three[version]]})
        os.utime(file, (0, 0))
        (mount / "..next").symlink_to(f"..{version}")
        (mount / "..next").replace(mount / "..data")

    publish(0)
    (mount / "app.yaml").symlink_to("..data/app.yaml")
    nginx = proxy(None, f"nearpick {path} interval=20ms;")
    assert nginx.get() == (200, three[0])
    publish(1)
    wait_until(lambda: nginx.get() == (200, three[1]))


def test_a_new_backend_ramps_up_on_the_timer_alone(proxy, three):
    old, new, _ = three
    policy = {"picker": "weighted", "slowStart": {"window": "1h"}}
    nginx = proxy({"endpoints": [old], "policy": policy})
    nginx.update({"endpoints": [old, new], "policy": policy})
    assert nginx.count(220)[new] == pytest.approx(20, abs=3)

    nginx.update({"endpoints": [old], "policy": policy})
    nginx.update({"endpoints": [old, new], "policy": {**policy, "slowStart": {"window": "3s"}}})
    wait_until(lambda: nginx.explain()[new]["share"] == 0.5)
    assert nginx.count(200)[new] == pytest.approx(100, abs=2)


def test_reloads_lose_no_request(proxy, three):
    nginx = proxy({"endpoints": three[:1]}, "nearpick app.yaml interval=1h; keepalive 4;")
    for number, address in enumerate(three[1:], 1):
        replace(nginx.file, {"endpoints": [address]})
        nginx.process.send_signal(signal.SIGHUP)
        wait_until(lambda n=number: nginx.count(1) and nginx.log().count("exited with code 0") == n)
        assert nginx.count(5) == {address: 5}
    replace(nginx.file, BAD)
    nginx.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "policy.picker" in nginx.log())
    assert nginx.count(5) == {three[2]: 5}


def test_a_replacement_worker_reads_the_present_file(proxy, three):
    nginx = proxy({"endpoints": three[:1]})
    nginx.update({"endpoints": three[1:2]})
    os.kill(nginx.workers()[0], signal.SIGKILL)
    wait_until(lambda: len(nginx.workers()) == 2)
    assert nginx.count(5) == {three[1]: 5}
    assert os.listdir(f"/proc/{nginx.workers()[1]}/task") == [str(nginx.workers()[1])]
