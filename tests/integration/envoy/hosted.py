"""Runs a real Envoy with clusters that the nearpick module balances, over backends on loopback."""

import http.client
import ipaddress
import json
import os
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from proxy import ASSIGNMENT, MANAGER, PATIENCE, ROUTER, TYPE, RefusedError, socket_address

MODULE = {"name": "nearpick"}
POLICIES = "extensions.load_balancing_policies."
LOGGER = {
    "name": "nearpick",
    "typed_config": {
        "@type": TYPE + "extensions.access_loggers.dynamic_modules.v3.DynamicModuleAccessLog",
        "dynamic_module_config": MODULE,
        "logger_name": "nearpick",
    },
}
PREVIOUS_HOSTS = {
    "name": "previous_hosts",
    "typed_config": {
        "@type": TYPE + "extensions.retry.host.previous_hosts.v3.PreviousHostsPredicate"
    },
}


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return result


def balancer(kind, **fields):
    """A cluster's load_balancing_policy."""
    config = {"@type": TYPE + POLICIES + kind, **fields}
    return {"policies": [{"typed_extension_config": {"name": "policy", "typed_config": config}}]}


def nearpick_balancer(document, words="web"):
    """The document goes as a StringValue if it is text, and otherwise as a Struct."""
    kind = "StringValue" if isinstance(document, str) else "Struct"
    return balancer(
        "dynamic_modules.v3.DynamicModulesLoadBalancerConfig",
        dynamic_module_config=MODULE,
        lb_policy_name=words,
        lb_policy_config={
            "@type": f"type.googleapis.com/google.protobuf.{kind}",
            "value": document,
        },
    )


def assignment(name, endpoints):
    """From the endpoints of a native document. Labels go in the metadata namespace envoy.lb."""
    groups = {}
    for each in endpoints:
        endpoint = {"address": each} if isinstance(each, str) else each
        ip, port = endpoint["address"].rsplit(":", 1)
        assert ipaddress.ip_address(ip).is_loopback
        host = {
            "endpoint": {"address": socket_address(ip, int(port))},
            "load_balancing_weight": endpoint.get("weight", 1),
            "health_status": endpoint.get("health", "healthy").upper(),
            "metadata": {"filter_metadata": {"envoy.lb": endpoint.get("labels", {})}},
        }
        place = endpoint.get("zone", ""), endpoint.get("priority", 0)
        groups.setdefault(place, []).append(host)
    return {
        "cluster_name": name,
        "endpoints": [
            {"locality": {"zone": zone}, "priority": priority, "lb_endpoints": hosts}
            for (zone, priority), hosts in groups.items()
        ],
    }


class HostedEnvoy:
    """A context manager. It sends every request to the cluster `web`, which comes by CDS and EDS.

    Args:
        policy: That cluster's load_balancing_policy.
        route: More fields of the route's action.
        response_headers: The route's response_headers_to_add.
        cluster: More fields of the cluster.
        logs: The router's upstream_log.
        callers: The endpoints of a local cluster, which Envoy's own zone policies need.
    """

    def __init__(
        self,
        binary,
        folder,
        policy,
        endpoints,
        *,
        route=None,
        response_headers=(),
        cluster=None,
        logs=(LOGGER,),
        zone="",
        callers=None,
        workers=1,
    ):
        self._binary, self._folder, self._workers, self._zone = binary, folder, workers, zone
        self._cluster = cluster or {}
        (folder / "xds").mkdir()  # Envoy hears of every write there, so its log goes elsewhere.
        self._set_file("endpoints", ASSIGNMENT, [assignment("web", endpoints)])
        self._set_cluster(policy)
        action = {"cluster": "web", "timeout": f"{PATIENCE}s", **(route or {})}
        routes = [{"match": {"prefix": "/"}, "route": action}]
        routes[0]["response_headers_to_add"] = list(response_headers)
        router = {"@type": TYPE + ROUTER, "upstream_log": list(logs)}
        manager = {
            "@type": TYPE + MANAGER,
            "stat_prefix": "front",
            "route_config": {
                "validate_clusters": False,
                "virtual_hosts": [{"name": "a", "domains": ["*"], "routes": routes}],
            },
            "http_filters": [{"name": "router", "typed_config": router}],
        }
        listener = {
            "name": "front",
            "address": socket_address("127.0.0.1", 0),
            "connection_balance_config": {"exact_balance": {}},
            "filter_chains": [{"filters": [{"name": "http", "typed_config": manager}]}],
        }
        self._bootstrap = {
            "node": {"id": "test", "cluster": "test", "locality": {"zone": zone}},
            "admin": {"address": socket_address("127.0.0.1", 0)},
            "stats_config": {"use_all_default_tags": False},
            "dynamic_resources": {"cds_config": self._source("clusters")},
            "static_resources": {"listeners": [listener]},
        }
        if callers:
            local = {"name": "callers", "load_assignment": assignment("callers", callers)}
            self._bootstrap["static_resources"]["clusters"] = [local]
            self._bootstrap["cluster_manager"] = {"local_cluster_name": "callers"}

    def __enter__(self):
        config, admin = self._folder / "bootstrap.json", self._folder / "admin"
        config.write_text(json.dumps(self._bootstrap))
        command = [self._binary, "--config-path", config, "--admin-address-path", admin]
        command += ["--concurrency", str(self._workers), "--disable-hot-restart"]
        search = os.path.dirname(os.environ["NEARPICK_ENVOY_MODULE"])
        variables = {"ENVOY_DYNAMIC_MODULES_SEARCH_PATH": search, "ENVOY_SERVICE_ZONE": self._zone}
        with (self._folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | variables,
            )
        try:
            wait_until(lambda: self._is_running() and "main dispatch loop" in self.log, "it starts")
            self._admin = admin.read_text().strip()
            wait_until(lambda: self.admin("/ready").strip() == "LIVE", "it is ready")
            self.address = self.admin("/listeners").strip().split("::")[1]
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise
        return self

    def __exit__(self, *_):
        """It must shut down cleanly, which destroys every balancer."""
        self.process.terminate()
        try:
            assert self.process.wait(PATIENCE) == 0, self.log
        finally:
            self.process.kill()
            self.process.wait()

    @property
    def log(self):
        """Without the list of extensions."""
        text = (self._folder / "log").read_text(errors="replace")
        return text[max(text.find("admin address"), 0) :]

    def admin(self, path, method="GET"):
        with closing(http.client.HTTPConnection(self._admin, timeout=PATIENCE)) as connection:
            connection.request(method, path)
            return connection.getresponse().read().decode()

    def connect(self):
        return closing(http.client.HTTPConnection(self.address, timeout=PATIENCE))

    def send(self, count, path="/", **headers):
        """Counts the answers: each the address of a backend, or else a status."""
        with self.connect() as connection:
            return Counter(ask(connection, path, **headers) for _ in range(count))

    def stat(self, name):
        values = [line.split(": ")[1] for line in self.admin(f"/stats?filter={name}$").splitlines()]
        assert len(values) == 1, f"there is no statistic {name}"
        return int(values[0])

    def ours(self, name):
        return self.stat(f"nearpick.web.{name}")

    def set_endpoints(self, endpoints):
        """Returns once the main thread has them. The workers have them a moment later."""
        before = self.stat("cluster.web.update_success")
        self._set_file("endpoints", ASSIGNMENT, [assignment("web", endpoints)])
        wait_until(lambda: self.stat("cluster.web.update_success") > before, "EDS is read")

    def set_policy(self, policy):
        """None removes the cluster. Returns whether Envoy accepted it."""

        def counts():
            ends = ("success", "rejected")
            return [self.stat(f"cluster_manager.cds.update_{end}") for end in ends]

        before = counts()
        self._set_cluster(policy)
        wait_until(lambda: counts() != before, "CDS is read")
        wait_until(lambda: self.stat("cluster_manager.warming_clusters") == 0, "it is warm")
        return counts()[0] > before[0]

    def _is_running(self):
        if self.process.poll() is not None:
            raise RefusedError(self.log)
        return True

    def _source(self, name):
        return {"path_config_source": {"path": str(self._folder / f"xds/{name}.json")}}

    def _set_cluster(self, policy):
        cluster = {
            "name": "web",
            "type": "EDS",
            "eds_cluster_config": {"eds_config": self._source("endpoints")},
            "connect_timeout": f"{PATIENCE}s",
            "common_lb_config": {"update_merge_window": "0s"},
            "load_balancing_policy": policy,
            **self._cluster,
        }
        self._set_file("clusters", "config.cluster.v3.Cluster", [cluster] if policy else [])

    def _set_file(self, name, kind, resources):
        draft = self._folder / "xds/draft"
        typed = [{"@type": TYPE + kind, **each} for each in resources]
        draft.write_text(json.dumps({"resources": typed}))
        draft.replace(self._folder / f"xds/{name}.json")


def new_envoy(stack, policy, endpoints, **options):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    envoy = HostedEnvoy(os.environ["NEARPICK_ENVOY"], folder, policy, endpoints, **options)
    return stack.enter_context(envoy)


def ask(connection, path="/", **headers):
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    body = b""
    with suppress(http.client.IncompleteRead):
        body = response.read()
    return body.decode().strip("<>") if response.status == 200 else response.status
