"""What the command line tells the server. Importing this does not need the extra."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .._errors import ConfigError
from .._model import Client

Amounts = list[tuple[Client, float]]


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, option: str, text: str) -> "Address":
        host, _, port = text.rpartition(":")
        bare = host.removeprefix("[").removesuffix("]")
        is_port = port.isascii() and port.isdigit() and len(port) < 6 and int(port) < 1 << 16
        if not (bare and is_port and host == (f"[{bare}]" if ":" in bare else bare)):
            raise ConfigError(
                f"{option}: got {text!r}; expected HOST:PORT, as 127.0.0.1:18000 or [::1]:18000"
            )
        return cls(bare, int(port))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def is_wildcard(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_unspecified
        except ValueError:
            return False

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class TlsFiles:
    certificate: Path
    key: Path
    client_ca: Path | None


@dataclass(frozen=True)
class FileSettings:
    paths: tuple[str, ...]
    cluster: str


@dataclass(frozen=True)
class LeaseSettings:
    namespace: str
    name: str
    seconds: int
    revision: str
    advertise: str  # The host at which other replicas reach the admin port, or "".


@dataclass(frozen=True)
class ClusterSettings:
    kubeconfig: str | None
    namespace: str
    selector: str
    nodes: bool
    lease: LeaseSettings | None


@dataclass(frozen=True, kw_only=True)
class Settings:
    source: FileSettings | ClusterSettings
    demand: Amounts | None
    listen: Address
    admin: Address | None
    tls: TlsFiles | None
    max_streams: int
    max_localities: int
    max_message_bytes: int
    max_claim: float
