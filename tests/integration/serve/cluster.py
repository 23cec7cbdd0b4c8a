"""A real control plane with the manifests that we ship, and stand-ins for what needs a Node."""

import json
import os
import selectors
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from api_server import ApiServer
from running import address_of, clean_environment, connect, wait_until
from serving import MANIFESTS
from workload import GRPC_PORT, HTTP_PORT

SHIPPED = list(yaml.safe_load_all((MANIFESTS / "nearpick.yaml").read_text()))
DEPLOYMENT = SHIPPED[-1]
LEASE = "/apis/coordination.k8s.io/v1/namespaces/nearpick/leases/nearpick"
PODS = "/api/v1/namespaces/nearpick/pods"


@contextmanager
def api_server(folder):
    api = ApiServer(Path(os.environ["NEARPICK_KUBERNETES_BIN"]), folder)
    try:
        api.start()
        for thing in SHIPPED:
            api.apply(thing)
        api.token = token_of(api, "nearpick", "nearpick")
        wait_until(lambda: api.request("GET", LEASE, token=api.token)[0] == 404, "RBAC holds")
        api.environment = {"KUBECONFIG": kubeconfig(api, "server", api.token)}
        (folder / "account").mkdir()
        (folder / "account/token").write_text(api.token)
        (folder / "account/ca.crt").write_bytes(api.ca_file.read_bytes())
        yield api
    finally:
        api.close()


def token_of(api, namespace, account):
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
    return api.must("POST", path, {"spec": {}})["status"]["token"]


def kubeconfig(api, name, token, url=ApiServer.url):
    cluster = {"server": url, "certificate-authority": str(api.ca_file)}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (path := api.folder / f"{name}.kubeconfig").write_text(json.dumps(config))
    return str(path)


def as_in_a_pod(api):
    """The account's files are where a Pod has them, in a mount namespace of the server's own."""
    script = f"""
        mount -t tmpfs none /var/run
        mkdir -p /var/run/secrets/kubernetes.io
        ln -s {api.folder}/account /var/run/secrets/kubernetes.io/serviceaccount
        exec "$@"
    """
    host, port = api.url.removeprefix("https://").split(":")
    return {
        "wrapper": ["unshare", "--mount", "--propagation=private", "sh", "-ec", script, "-"],
        "environment": {
            "KUBECONFIG": "",
            "KUBERNETES_SERVICE_HOST": host,
            "KUBERNETES_SERVICE_PORT": port,
        },
    }


def service(name, *, namespace="default", policy=None, labels=(("nearpick/serve", "true"),)):
    metadata = {"name": name, "namespace": namespace, "labels": dict(labels)}
    if policy:
        metadata["annotations"] = {"nearpick/policy": policy}
    ports = [{"name": "http", "port": 80}, {"name": "grpc", "port": 90}]
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}}


def endpoint_slice(name, zones, terminating=(), namespace="default"):
    """`zones` are by IP address."""
    labels = {"kubernetes.io/service-name": name}
    return {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "addressType": "IPv4",
        "ports": [{"name": "http", "port": HTTP_PORT}, {"name": "grpc", "port": GRPC_PORT}],
        "endpoints": [
            {
                "addresses": [ip],
                "zone": zone,
                "conditions": {
                    "ready": ip not in terminating,
                    "serving": True,
                    "terminating": ip in terminating,
                },
            }
            for ip, zone in zones.items()
        ],
    }


@contextmanager
def deployment_controller(api):
    command = [api.programs / "kube-controller-manager", "--controllers=deployment,replicaset"]
    command += ["--leader-elect=false", "--secure-port=0"]
    command += [f"--kubeconfig={kubeconfig(api, 'controllers', api.admin_token)}"]
    with (
        (api.folder / "controllers.log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=clean_environment()) as process,
    ):
        try:
            yield
        finally:
            process.kill()


class Kubelet:
    """Runs the Deployment's Pods as processes, each on an address of its own, and reports their
    readiness. A Pod whose image is `broken` never starts."""

    def __init__(self, api, start):
        self._api, self._start = api, start
        self._numbers = iter(range(1, 250))
        self.servers = {}  # By the Pod's name.
        self.images = {}  # Of all Pods.
        self.ready = {}  # The xDS address of each that is.

    def sync(self):
        pods = {pod["metadata"]["name"]: pod for pod in self._api.must("GET", PODS)["items"]}
        self.images = {name: pod["spec"]["containers"][0]["image"] for name, pod in pods.items()}
        for name in self.servers.keys() - pods.keys():
            self.servers.pop(name).stop()
        for name, pod in pods.items():
            if name not in self.servers and self.images[name] != "broken":
                self.servers[name] = self._run(pod)
        ready = {name: each.address for name, each in self.servers.items() if each.is_ready()}
        changed, self.ready = ready.keys() ^ self.ready.keys(), ready
        for name in changed & pods.keys():
            condition = {"type": "Ready", "status": str(name in ready)}
            status = {"phase": "Running", "conditions": [condition]}
            path = f"{PODS}/{name}/status?fieldManager=kubelet&force=true"
            code, text = self._api.request(
                "PATCH", path, {"apiVersion": "v1", "kind": "Pod", "status": status}
            )
            assert code in (200, 404), text

    def _run(self, pod):
        (container,), ip = pod["spec"]["containers"], f"10.244.9.{next(self._numbers)}"
        fields = {f"metadata.labels['{k}']": v for k, v in pod["metadata"]["labels"].items()}
        fields["status.podIP"] = ip
        words = "\n".join(container["args"][1:]).replace("0.0.0.0", ip)
        for variable in container["env"]:
            value = fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            words = words.replace(f"$({variable['name']})", value)
        return self._start(words.split("\n"))


class Relay(socketserver.ThreadingTCPServer):
    """Passes each connection to the first of `targets()`, as a Service does. While it `is_cut`,
    nothing passes and nothing is closed."""

    daemon_threads = True

    def __init__(self, targets):
        super().__init__(("127.0.0.1", 0), None)
        self._targets, self.is_cut = targets, False
        self.address = address_of(self.socket)
        threading.Thread(target=self.serve_forever, args=[0.05]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, near, _):
        with (
            suppress(OSError, IndexError),
            connect(self._targets()[0]) as far,
            selectors.DefaultSelector() as selector,
        ):
            for source, sink in (near, far), (far, near):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(source, selectors.EVENT_READ, sink)
            while data := (key := selector.select()[0][0]).fileobj.recv(1 << 16):
                if not self.is_cut:
                    key.data.sendall(data)
