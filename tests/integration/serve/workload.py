"""Real clients from the bootstraps that we ship, and the backends that they call."""

import http.server
import json
import os
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import yaml
from running import PATIENCE, wait_until
from serving import MANIFESTS, Process, http_get

GRPC_PORT, HTTP_PORT = 9090, 8080
NO_PROXY = ("grpc.enable_http_proxy", 0)
# Otherwise a process has one bootstrap, and so one zone.
BOOTSTRAP_OPTION = "grpc.TEST_ONLY_DO_NOT_USE_IN_PROD.xds_bootstrap_config"


class Backend:
    """Answers with its IP address, over gRPC and over HTTP/1.1."""

    def __init__(self, ip):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(ip.encode())

            def log_message(self, *_):
                pass

        methods = {"Name": grpc.unary_unary_rpc_method_handler(lambda *_: ip.encode())}
        handlers = [grpc.method_handlers_generic_handler("demo.Web", methods)]
        self._grpc = grpc.server(ThreadPoolExecutor(2), handlers)
        self._grpc.add_insecure_port(f"{ip}:{GRPC_PORT}")
        self._grpc.start()
        self._http = http.server.ThreadingHTTPServer((ip, HTTP_PORT), Handler)
        threading.Thread(target=self._http.serve_forever, args=[0.1]).start()

    def stop(self):
        self._grpc.stop(None).wait()
        self._http.shutdown()
        self._http.server_close()


class GrpcClient:
    def __init__(self, target, *options):
        self._channel = grpc.insecure_channel(target, [NO_PROXY, *options])
        self._method = self._channel.unary_unary("/demo.Web/Name")

    @classmethod
    def of_xds(cls, name, server, zone, pki=None):
        text = (MANIFESTS / "grpc-bootstrap.json").read_text().replace("POD_ZONE", zone)
        bootstrap = json.loads(text.replace("/etc/nearpick", str(pki)))
        bootstrap["xds_servers"][0]["server_uri"] = server
        if not pki:
            bootstrap["xds_servers"][0]["channel_creds"] = [{"type": "insecure"}]
        return cls(f"xds:///{name}", (BOOTSTRAP_OPTION, json.dumps(bootstrap)))

    def call(self):
        return self._method(b"", timeout=PATIENCE).decode()

    def start_call(self):
        return self._method.future(b"", timeout=PATIENCE)

    def close(self):
        self._channel.close()


class Envoy(Process):
    """Routes to `name`. With `own_cluster`, through a static HTTP/2 cluster and not that of CDS."""

    def __init__(self, folder, name, server, zone, pki=None, *, own_cluster=False):
        text = (MANIFESTS / "envoy-bootstrap.yaml").read_text().replace("/etc/nearpick", str(pki))
        text = text.replace("default/web:80", "own" if own_cluster else name)
        bootstrap = yaml.safe_load(text)
        (xds,), (listener,) = bootstrap["static_resources"].values()
        host, port = server.split(":")
        endpoint = xds["load_assignment"]["endpoints"][0]["lb_endpoints"][0]["endpoint"]
        endpoint["address"]["socket_address"] = {"address": host, "port_value": int(port)}
        xds["type"] = "STATIC"
        if not pki:
            del xds["transport_socket"]
        if own_cluster:
            bootstrap["static_resources"]["clusters"].append(_own_cluster(name))
        listener["address"]["socket_address"]["port_value"] = 0
        bootstrap["admin"] = {"address": listener["address"]}
        config, admin = folder / "bootstrap.json", folder / "admin"
        config.write_text(json.dumps(bootstrap))
        command = [os.environ["NEARPICK_ENVOY"], "-c", config, "--admin-address-path", admin]
        command += ["--service-node", "envoy", "--service-cluster", "app", "--service-zone", zone]
        super().__init__(folder, [*command, "--concurrency", "1", "--disable-hot-restart"])

    def wait(self):
        self.wait_for_log("all dependencies initialized")
        self._admin = self._log.with_name("admin").read_text().strip()
        wait_until(lambda: self.stat("listener_manager.workers_started"), "Envoy listens")
        self.address = http_get(self._admin, "/listeners")[1].strip().removeprefix("outbound::")
        return self

    def stat(self, ending):
        lines = http_get(self._admin, f"/stats?filter={ending}$")[1].splitlines()
        return sum(int(line.rpartition(" ")[2]) for line in lines)

    def call(self):
        status, text = http_get(self.address, "/")
        if status != 200:
            raise ConnectionError(f"{status}: {text}")
        return text


def _own_cluster(name):
    options = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"
    http2 = {"explicit_http_config": {"http2_protocol_options": {}}}
    return {
        "name": "own",
        "type": "EDS",
        "eds_cluster_config": {"service_name": name, "eds_config": {"ads": {}}},
        "lrs_server": {"self": {}},
        "typed_extension_protocol_options": {
            options: {"@type": f"type.googleapis.com/{options}", **http2}
        },
    }


class Traffic(threading.Thread):
    """Calls through each client in turn, with no retry."""

    def __init__(self, clients):
        super().__init__()
        self._clients, self._ended = clients, threading.Event()
        self.answers, self.failures = [], []
        self.start()

    def run(self):
        while not self._ended.wait(0.02):
            for client in self._clients:
                try:
                    self.answers.append((client, client.call()))
                except Exception as error:
                    self.failures.append(error)

    def wait_for(self, ip, *, without):
        """Until every client reaches the one, and has left the other."""

        def has_moved():
            assert not self.failures
            recent = Counter(self.answers[-30 * len(self._clients) :])
            return all(recent[each, ip] and not recent[each, without] for each in self._clients)

        wait_until(has_moved, f"calls go to {ip} and not to {without}")

    def stop(self):
        self._ended.set()
        self.join()
