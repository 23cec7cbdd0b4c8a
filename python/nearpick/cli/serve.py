"""``nearpick serve``."""

import gc
import ipaddress
import logging
import re
import resource
import signal
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from .. import ConfigError, Limits
from .._text import printable
from ..serve.settings import (
    Address,
    ClusterSettings,
    FileSettings,
    LeaseSettings,
    Settings,
    TlsFiles,
)
from .output import BadInput
from .values import demand

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OF_CLUSTER = ("kubeconfig", "namespace", "selector", "nodes")
_OF_LEASE = ("lease_seconds", "revision", "advertise")
_OBJECT_NAME = r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?"


class _OneLine(logging.Formatter):
    """Messages quote what clients and files say."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def _source(values: dict[str, Any]) -> FileSettings | ClusterSettings:
    files = values["files"]
    if bool(files) == values["kubernetes"]:
        raise BadInput("give either FILE... or --kubernetes")
    if files:
        for name in filter(_is_given, (*_OF_CLUSTER, "lease", *_OF_LEASE)):
            raise BadInput(f"--{name.replace('_', '-')}: has no effect without --kubernetes")
        if "-" in files:
            raise BadInput("FILE: standard input cannot be followed; give a file or a folder")
        if not values["cluster"]:
            raise BadInput("--cluster: is empty; give the name that clients ask for")
        return FileSettings(files, values["cluster"])
    if _is_given("cluster"):
        raise BadInput("--cluster: names a native document's endpoints, so it needs FILE...")
    return ClusterSettings(**{name: values[name] for name in _OF_CLUSTER}, lease=_lease(values))


def _lease(values: dict[str, Any]) -> LeaseSettings | None:
    if (lease := values["lease"]) is None:
        for name in filter(_is_given, ("revision", "advertise")):
            raise BadInput(f"--{name}: has no effect without --lease")
        return None
    if not re.fullmatch(f"{_OBJECT_NAME}/{_OBJECT_NAME}", lease):
        raise BadInput(f"--lease: got {lease!r}; expected NAMESPACE/NAME")
    if _is_given("advertise"):
        if not _is_given("admin"):
            raise BadInput("--advertise: has no effect without --admin")
        try:
            ipaddress.ip_address(values["advertise"])
        except ValueError:
            raise BadInput(
                f"--advertise: got {values['advertise']!r}; expected an IP address"
            ) from None
    namespace, name = lease.split("/")
    return LeaseSettings(namespace, name, *(values[each] for each in _OF_LEASE))


def _tls(values: dict[str, Any]) -> TlsFiles | None:
    certificate, key, client_ca = values["tls_cert"], values["tls_key"], values["client_ca"]
    if not (certificate or key or client_ca):
        return None
    if not (certificate and key):
        raise BadInput("TLS needs both --tls-cert and --tls-key")
    if values["plaintext"]:
        raise BadInput("--plaintext: cannot be given with --tls-cert")
    return TlsFiles(certificate, key, client_ca)


def _address(option: str, text: str, may_be_public: bool) -> Address:
    address = Address.parse(option, text)
    if not address.is_loopback and not may_be_public:
        raise BadInput(
            f"{option}: {address} is not loopback, so anyone who reaches it could read the "
            "endpoints and skew the demand; give --tls-cert and --tls-key, or --plaintext"
        )
    return address


def _settings(values: dict[str, Any]) -> Settings:
    tls = _tls(values)
    may_be_public = bool(tls or values["plaintext"])
    if not values["max_claim"] >= 1:
        raise BadInput(f"--max-claim: got {values['max_claim']}; expected 1 or more")
    return Settings(
        source=_source(values),
        demand=demand("--demand", values["demand"], Limits()),
        listen=_address("--listen", values["listen"], may_be_public),
        admin=_address("--admin", values["admin"], may_be_public) if _is_given("admin") else None,
        tls=tls,
        max_streams=values["max_streams"],
        max_localities=values["max_localities"],
        max_message_bytes=values["max_message_bytes"],
        max_claim=values["max_claim"],
    )


def _prepare_process() -> None:
    # The other commands are filters, and end when their reader does. A server must not.
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    # Each client is a connection, and the usual soft limit is 1,024.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most != resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    gc.freeze()  # So that collections do not walk the modules.
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("nearpick").setLevel(logging.INFO)


@click.command("serve", context_settings={"show_default": True})
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--cluster", metavar="NAME", default="nearpick", help="Of a native document's endpoints."
)
@click.option("--kubernetes", is_flag=True, help="Follow an API server instead of files.")
@click.option(
    "--kubeconfig",
    metavar="FILE",
    help="By default $KUBECONFIG, the Pod's account, or ~/.kube/config.",
)
@click.option("--namespace", metavar="NS", default="", show_default="all", help="Of the Services.")
@click.option(
    "--selector", metavar="LABELS", default="nearpick/serve=true", help="Of the Services to serve."
)
@click.option(
    "--nodes/--no-nodes",
    default=True,
    help="Read Nodes, for regions, labels and the guessed demand.",
)
@click.option("--lease", metavar="NAMESPACE/NAME", help="Serve only while holding this Lease.")
@click.option(
    "--lease-seconds",
    metavar="N",
    type=click.IntRange(1, 3600),
    default=15,
    help="After which a silent leader is replaced.",
)
@click.option(
    "--revision",
    metavar="TEXT",
    default="",
    show_default=False,
    help="Of this replica. A leader of an earlier one hands it the Lease.",
)
@click.option(
    "--advertise",
    metavar="IP",
    default="",
    show_default="that of --admin",
    help="Where a replica that takes the Lease can tell this one to stop.",
)
@click.option("--demand", metavar="DEMAND", help="Until reports arrive: a file, or ZONE=AMOUNT,...")
@click.option("--listen", metavar="HOST:PORT", default="127.0.0.1:18000", help="For ADS and LRS.")
@click.option(
    "--admin", metavar="HOST:PORT", help="For readiness, metrics, status and explanations."
)
@click.option("--tls-cert", metavar="FILE", type=_FILE, help="The server's certificate chain.")
@click.option("--tls-key", metavar="FILE", type=_FILE, help="Its private key.")
@click.option(
    "--client-ca", metavar="FILE", type=_FILE, help="Require client certificates signed by these."
)
@click.option("--plaintext", is_flag=True, help="Allow addresses other than loopback without TLS.")
@click.option(
    "--max-streams",
    metavar="N",
    type=click.IntRange(1),
    default=20_000,
    help="ADS and LRS together.",
)
@click.option(
    "--max-localities",
    metavar="N",
    type=click.IntRange(1),
    default=64,
    help="Distinct ones among the clients.",
)
@click.option(
    "--max-message-bytes",
    metavar="N",
    type=click.IntRange(1, 2**31 - 1),
    default=4 << 20,
    help="Of a request or a load report.",
)
@click.option(
    "--max-claim",
    metavar="F",
    type=float,
    default=10.0,
    help="A client counts for at most this many times the median one, or twice all ordinary ones.",
)
def serve_command(**values: Any) -> None:
    """Serve plans to Envoy and gRPC clients over xDS, from the demand that they report.

    A Service is NAMESPACE/NAME:PORT, and a gRPC client dials xds:///NAME. Files are read again
    when they change. It runs until it is interrupted, and logs to standard error.
    """
    try:
        settings = _settings(values)
        from ..serve.server import run

        _prepare_process()
        run(settings)
    except ImportError as error:
        raise BadInput(
            f"serve needs the extra nearpick[serve] ({error}); in nearpick's source folder, run: "
            'pip install ".[serve]"'
        ) from error
    except ConfigError as error:
        raise BadInput(error.message) from error
