import os
from contextlib import ExitStack

import pytest

# They need the extra, whose packages are kept out of the environment of the other suites.
if not os.environ.get("NEARPICK_SERVE_TESTS"):
    collect_ignore_glob = ["test_*.py"]

pytest.register_assert_rewrite("cluster", "serving", "xds_client", "workload")


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(cleanup, tmp_path_factory):
    """Starts `nearpick serve`, on ports of the kernel's choice unless the arguments give some."""
    from serving import Server

    def start(*arguments, **options):
        server = Server(tmp_path_factory.mktemp("server"), *arguments, **options)
        cleanup.callback(server.kill)
        return server

    return start


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    from serving import make_certificates

    return make_certificates(tmp_path_factory.mktemp("pki"))


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    from cluster import api_server

    with api_server(tmp_path_factory.mktemp("cluster")) as server:
        yield server
