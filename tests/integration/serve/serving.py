"""The server and Envoy as processes, and the files that they read."""

import http.client
import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families
from running import PATIENCE, clean_environment, replace_file, wait_until

ROOT = Path(__file__).resolve().parents[3]
MANIFESTS = ROOT / "examples/serve/kubernetes"
NEAREST = {"stages": [{"nearest": {"order": ["zone", "*"]}}]}
ZONES = "aabbc"


def endpoints(port=80):
    return [{"address": f"10.244.1.{i}:{port}", "zone": zone} for i, zone in enumerate(ZONES, 1)]


def write_document(path, **sections):
    document = {"version": 1, "endpoints": endpoints(), "policy": NEAREST, **sections}
    replace_file(path, json.dumps(document))
    return path


def make_certificates(folder):
    """One certificate is the authority, the server's and the client's."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    command += " -subj /CN=nearpick -keyout tls.key -out tls.crt"
    command += " -addext subjectAltName=DNS:nearpick.nearpick.svc,IP:127.0.0.1,IP:10.244.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    (folder / "ca.crt").write_bytes((folder / "tls.crt").read_bytes())
    return folder


def http_get(address, path, context=None):
    connection = (
        http.client.HTTPSConnection(address, timeout=PATIENCE, context=context)
        if context
        else http.client.HTTPConnection(address, timeout=PATIENCE)
    )
    with closing(connection):
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Process:
    def __init__(self, folder, command, environment=()):
        self._log = folder / "log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=clean_environment() | dict(environment),
            )

    def log(self):
        return self._log.read_text(errors="replace")

    def wait_for_log(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log())
            assert match or not ended, self.log()
            return match

        return wait_until(found, f"{self._log} has {pattern!r}")

    def kill(self):
        self.process.kill()
        self.process.wait()
        assert "Traceback" not in self.log(), self.log()


class Server(Process):
    def __init__(self, folder, *arguments, environment=(), context=None, wrapper=()):
        ports = ["--listen=127.0.0.1:0", "--admin=127.0.0.1:0"]
        command = [*wrapper, sys.executable, "-m", "nearpick", "serve", *ports, *arguments]
        super().__init__(folder, command, environment)
        self._context = context

    @property
    def address(self):
        return self._logged("xDS")

    @property
    def admin(self):
        return self._logged("admin")

    def _logged(self, port):
        return self.wait_for_log(rf"{port} on (\S+)\n")[1].replace("0.0.0.0", "127.0.0.1")

    def get(self, path):
        return http_get(self.admin, path, self._context)

    def is_ready(self):
        return self.get("/ready")[0] == 200

    def status(self):
        return json.loads(self.get("/status")[1])

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"nearpick_serve_{name}" and labels.items() <= sample.labels.items()
        )

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0, self.log()
