"""The server's certificate, which is read again when its files change."""

import asyncio
import ssl
from typing import Any

import grpc

from .._errors import ConfigError
from .catalog import Catalog
from .files import stamps
from .settings import TlsFiles

POLL_SECONDS = 1


class Certificates:
    """Raises ConfigError unless the files are good at the start.

    Attributes:
        for_admin: Asks for a client certificate without requiring it, as the kubelet has none.
    """

    def __init__(self, files: TlsFiles) -> None:
        self._files = files
        self._paths = [each for each in (files.certificate, files.key, files.client_ca) if each]
        self._read = stamps(self._paths)
        self._load()
        self.for_admin = self._context()
        self.for_admin.sni_callback = self._use_latest
        self.needs_client = files.client_ca is not None

    def for_xds(self) -> grpc.ServerCredentials:
        given = self._latest_for_xds

        def if_changed() -> Any:  # The stubs do not know that None means no change.
            # gRPC calls this from its own threads, for each new connection. Given a configuration,
            # it frees the last one under any handshake that is just starting, and can crash.
            nonlocal given
            before, given = given, self._latest_for_xds
            return None if given is before else given

        return grpc.dynamic_ssl_server_credentials(given, if_changed, self.needs_client)

    async def follow(self, catalog: Catalog) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if (seen := stamps(self._paths)) != self._read:
                self._read = seen
                try:
                    self._load()
                    catalog.note("tls", "")
                except ConfigError as error:
                    catalog.note("tls", error.message)

    def _load(self) -> None:
        files = self._files
        try:
            context = self._context()  # gRPC would not say what is wrong with them.
            pair = files.key.read_bytes(), files.certificate.read_bytes()
            roots = files.client_ca.read_bytes() if files.client_ca else None
        except OSError as error:
            raise ConfigError(
                f"{', '.join(map(str, self._paths))}: expected certificates and their "
                f"unencrypted key, in PEM: {error}"
            ) from error
        self._latest_for_admin = context
        self._latest_for_xds = grpc.ssl_server_certificate_configuration([pair], roots)

    def _context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._files.certificate, self._files.key, password="")
        if self._files.client_ca:
            context.load_verify_locations(self._files.client_ca)
            context.verify_mode = ssl.CERT_OPTIONAL
        return context

    def _use_latest(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = self._latest_for_admin
