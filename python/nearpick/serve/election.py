"""One active replica, through a Kubernetes Lease.

The official client's elector stops a leader that cannot reach the API server, though in an outage
of that nobody could take its place. Nor can it give a Lease up, or hand it to a newer replica.
"""

import asyncio
import hmac
import logging
import secrets
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

import aiohttp

from .api import FAILURES, Api, describe
from .handover import Handover
from .settings import Address, LeaseSettings
from .tasks import until_one_ends

log = logging.getLogger(__name__)

# The Lease's annotations.
STATE = "nearpick/state"
REVISION = "nearpick/revision"  # The holder's.
REVISION_SINCE = "nearpick/revision-since"  # When its first holder started, as a Unix time.
SUCCESSOR = "nearpick/successor"  # Asks for the Lease, and removes this once it has it.
ADMIN = "nearpick/admin"  # Where the holder hears that it has been replaced,
TOKEN = "nearpick/token"  # from whoever could read this.

REDIAL_DURATIONS = 4
NOTICES = 20

Lease = dict[str, Any]


def _notes(lease: Lease) -> dict[str, str]:
    notes: dict[str, str] = lease["metadata"].setdefault("annotations", {})
    return notes


class Election:
    """A leader serves until it learns that another does, from the Lease or from that other. Two at
    once only divide the demand for a while, whereas none leaves new clients with no endpoints.

    No clocks are compared for expiry: a Lease has expired when it was seen here not to change for
    its duration.
    """

    def __init__(
        self, api: Api, settings: LeaseSettings, handover: Handover, note: Callable[[str], None]
    ) -> None:
        self._api, self._settings, self._handover, self._note = api, settings, handover, note
        self._leases = f"/apis/coordination.k8s.io/v1/namespaces/{settings.namespace}/leases"
        self._path = f"{self._leases}/{settings.name}"
        self._retry = settings.seconds / 10
        self._me = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._token = secrets.token_hex()
        self._started = time.time()
        self._seen: object = None
        self._seen_at = self._unchanged_for = self._confirmed_at = 0.0
        self._is_leading = self._has_handed_on = False
        self._predecessor: dict[str, str] = {}  # The annotations of a holder that fell silent.
        self._replaced = asyncio.Event()
        self._admin = ""

    async def run(self, lead: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Runs `lead` during each term, and cancels it at the end."""
        try:
            while True:
                log.info("standing by for the Lease %s, as %s", self._settings.name, self._me)
                await self._claim()
                while not self._is_leading:
                    await asyncio.sleep(self._retry)
                    await self._claim()
                log.info("leading")
                await until_one_ends(
                    self._lead(lead), self._renew(), self._tell_predecessor(), self._replaced.wait()
                )
                log.warning("lost the Lease")
                self._is_leading = self._has_handed_on = False
                self._token = secrets.token_hex()  # A late notice must not end the next term.
                self._replaced.clear()
        finally:
            with suppress(*FAILURES):
                await self._release()

    def advertise(self, scheme: str, admin: Address) -> None:
        admin = admin._replace(host=self._settings.advertise or admin.host)
        self._admin = "" if admin.is_wildcard else f"{scheme}://{admin}"

    def hear_of_successor(self, token: str) -> bool:
        """Ends the term, if `token` is this term's."""
        is_right = hmac.compare_digest(token.encode(errors="replace"), self._token.encode())
        if is_right and self._is_leading:
            self._replaced.set()
        return is_right

    async def _lead(self, lead: Callable[[], Coroutine[Any, Any, None]]) -> None:
        while True:
            await until_one_ends(lead(), self._long_unconfirmed())
            # Through the Service, they come back here or find a successor that cannot tell us.
            log.warning("the Lease is still unconfirmed; having the clients connect again")
            self._handover.restore(self._handover.save())

    async def _long_unconfirmed(self) -> None:
        began, patience = time.monotonic(), REDIAL_DURATIONS * self._settings.seconds
        while (left := max(began, self._confirmed_at) + patience - time.monotonic()) > 0:
            await asyncio.sleep(left)

    async def _renew(self) -> None:
        while self._is_leading:
            await asyncio.sleep(self._retry)
            await self._claim()
        if self._has_handed_on:  # Until the Service leads to the successor.
            await asyncio.sleep(self._settings.seconds / 3)

    async def _tell_predecessor(self) -> None:
        """It may be alive and cut off from the API server, with clients on its stale endpoints."""
        admin, token = self._predecessor.get(ADMIN), self._predecessor.get(TOKEN, "")
        timeout = aiohttp.ClientTimeout(total=self._settings.seconds / 3)
        async with aiohttp.ClientSession(timeout=timeout) as session:
            for _ in range(NOTICES if admin else 0):
                # Its certificate is for the Service's name, and the token is good for nothing else.
                with suppress(*FAILURES):
                    async with session.post(
                        f"{admin}/replaced",
                        headers={"Nearpick-Token": token},
                        ssl=False,
                        allow_redirects=False,
                    ):
                        break
                await asyncio.sleep(self._retry)
        await asyncio.Future()

    async def _claim(self) -> None:
        try:
            lease = await self._send("GET", self._path, unless=404)
            if lease is None:
                await self._take({"metadata": {"name": self._settings.name}, "spec": {}})
            elif self._is_anothers(lease["spec"]):
                await self._stand_by(lease)
            else:
                await self._take(lease)
        except FAILURES as error:
            self._note(describe(error))
        else:
            self._note("")

    def _is_anothers(self, spec: dict[str, Any]) -> bool:
        now = time.monotonic()
        # An outage does not count, as the holder could not have renewed in it.
        self._unchanged_for += min(now - self._seen_at, 2 * self._retry)
        self._seen_at = now
        if spec != self._seen:
            self._seen, self._unchanged_for = spec, 0
        if spec.get("holderIdentity") in (None, "", self._me):
            return False
        seconds: int = spec.get("leaseDurationSeconds", self._settings.seconds)
        return self._unchanged_for < seconds

    async def _stand_by(self, lease: Lease) -> None:
        notes = _notes(lease)
        if notes.get(SUCCESSOR) == lease["spec"]["holderIdentity"]:
            return  # It has not taken the Lease up yet, and may never.
        if self._is_leading:
            self._is_leading = False
        elif SUCCESSOR not in notes and self._is_newer(notes):
            notes[SUCCESSOR] = self._me
            await self._write(lease)

    def _is_newer(self, notes: dict[str, str]) -> bool:
        is_other = self._settings.revision not in ("", notes.get(REVISION))
        return is_other and self._started > float(notes.get(REVISION_SINCE, 0))

    async def _take(self, lease: Lease) -> None:
        notes, holder = _notes(lease), lease["spec"].get("holderIdentity")
        before = dict(notes)
        heir = self._me
        if self._is_leading:
            notes[STATE] = self._handover.save()
            if holder == self._me:
                heir = notes.get(SUCCESSOR) or self._me
        if heir == self._me:
            notes.pop(SUCCESSOR, None)
        if notes.get(REVISION) != self._settings.revision:
            notes |= {REVISION: self._settings.revision, REVISION_SINCE: f"{self._started:.3f}"}
        notes |= {ADMIN: self._admin, TOKEN: self._token}
        lease["spec"] = self._held_by(heir, lease["spec"])
        if holder != self._me:  # Before the write, which may succeed though its reply is lost.
            self._predecessor = before if holder else {}
        if not await self._write(lease):
            return
        self._confirmed_at, self._has_handed_on = time.monotonic(), heir != self._me
        if self._has_handed_on:
            log.info("handing the Lease to %s, which is of a newer revision", heir)
        if not self._is_leading:
            self._is_leading = True
            self._handover.restore(before.get(STATE, "{}"))

    def _held_by(self, holder: str, spec: dict[str, Any]) -> dict[str, Any]:
        now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if spec.get("holderIdentity") != holder:
            spec = {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        held = {"holderIdentity": holder, "leaseDurationSeconds": self._settings.seconds}
        return {**spec, **held, "renewTime": now}

    async def _release(self) -> None:
        """So that a standby need not wait for the Lease to expire."""
        for _ in range(3):  # A renewal that was cancelled may still arrive in between.
            lease = await self._send("GET", self._path, unless=404)
            if not lease or lease["spec"].get("holderIdentity") != self._me:
                return
            lease["spec"]["holderIdentity"] = ""
            if await self._write(lease):
                return

    async def _write(self, lease: Lease) -> bool:
        """It carries its resourceVersion, so of two rivals one gets a conflict."""
        exists = "resourceVersion" in lease["metadata"]
        method, path = ("PUT", self._path) if exists else ("POST", self._leases)
        return bool(await self._send(method, path, lease, unless=409))

    async def _send(self, method: str, path: str, body: object = None, unless: int = 0) -> Any:
        """None if the status is `unless`."""
        seconds = self._settings.seconds / 3
        async with self._api.request(method, path, body, seconds=seconds) as response:
            if response.status == unless:
                return None
            if not response.ok:
                raise ValueError(f"status {response.status}: {(await response.text())[:300]}")
            return await response.json()
