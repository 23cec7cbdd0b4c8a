"""The services by name, and who is to hear of a change to each."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

from .demand import REPORT_INTERVAL
from .service import Locality, Resolve, Service

log = logging.getLogger(__name__)

EVERY_NAME = "*"


class Watcher(Protocol):
    @property
    def locality(self) -> Locality: ...

    def mark_stale(self, name: str) -> None:
        """Must not wait, nor call the Catalog."""


class Entry(NamedTuple):
    """What a source has for one service."""

    aliases: tuple[str, ...]
    resolve: Resolve


def port_names(service: str, ports: Iterable[tuple[str, int, str]]) -> dict[str, tuple[str, ...]]:
    """What each TCP port is served as, and its alias. A port is a name, number and protocol."""
    return {
        f"{service}:{number}": (f"{service}:{name}",) if name else ()
        for name, number, protocol in ports
        if protocol == "TCP"
    }


def port_of(name: str) -> str:
    """For a Query, from a key of `port_names`."""
    return f"{name.rpartition(':')[2]}/TCP"


class Catalog:
    def __init__(self, max_claim: float) -> None:
        self.services: dict[str, Service] = {}
        self.source_problems: dict[str, str] = {}  # By file set or Kubernetes resource.
        self._max_claim = max_claim
        self._aliases: dict[str, Service] = {}
        self._watchers: dict[str, dict[Locality, set[Watcher]]] = {}

    def find(self, name: str) -> Service | None:
        return self.services.get(name) or self._aliases.get(name)

    def put(self, name: str, entry: Entry) -> None:
        if (service := self.services.get(name)) is None:
            log.info("serving %s", name)
            service = self.services[name] = Service(name, self._max_claim)
            self._tell([name])
        if entry.aliases != service.aliases:
            self._set_aliases(service, entry.aliases)
        self._tell([name, *service.aliases], service.update(entry.resolve))

    def remove(self, name: str) -> None:
        log.info("no longer serving %s", name)
        self._set_aliases(self.services.pop(name), ())
        self._tell([name])

    def note(self, source: str, problem: str) -> None:
        """Say what is wrong with a source, or with "" that nothing is. Logs only a change."""
        if problem == self.source_problems.get(source, ""):
            return
        if problem:
            log.error("%s: keeping the last good state: %s", source, problem)
            self.source_problems[source] = problem
        else:
            log.info("%s: good again", source)
            del self.source_problems[source]

    def watch(self, name: str, watcher: Watcher) -> None:
        """The name need not be served, and may be EVERY_NAME."""
        self._watchers.setdefault(name, {}).setdefault(watcher.locality, set()).add(watcher)

    def unwatch(self, name: str, watcher: Watcher) -> None:
        places = self._watchers[name]
        places[watcher.locality].remove(watcher)
        if places[watcher.locality]:
            return
        del places[watcher.locality]
        if not places:
            del self._watchers[name]
        for service in self.services.values() if name == EVERY_NAME else [self.find(name)]:
            if service:
                self._forget_if_unwatched(service, watcher.locality)

    async def follow_demand(self, regions: Callable[[], Mapping[str, str]]) -> None:
        while True:
            await asyncio.sleep(REPORT_INTERVAL)
            known = regions()
            for service in list(self.services.values()):
                self.advance(service, known)
                await asyncio.sleep(0)

    def advance(self, service: Service, regions: Mapping[str, str]) -> None:
        self._tell([service.name, *service.aliases], service.advance(time.monotonic(), regions))

    def _forget_if_unwatched(self, service: Service, place: Locality) -> None:
        names = (service.name, *service.aliases, EVERY_NAME)
        if place in service.plans and not any(place in self._watchers.get(n, ()) for n in names):
            service.forget(place)

    def _set_aliases(self, service: Service, aliases: tuple[str, ...]) -> None:
        for alias in service.aliases:
            if self._aliases.get(alias) is service:  # Else another port has taken the name.
                del self._aliases[alias]
        self._aliases |= dict.fromkeys(aliases, service)
        self._tell([*service.aliases, *aliases])
        service.aliases = aliases
        for place in list(service.plans):
            self._forget_if_unwatched(service, place)

    def _tell(self, names: Iterable[str], places: list[Locality] | None = None) -> None:
        for name in names:
            for watching in (self._watchers.get(name, {}), self._watchers.get(EVERY_NAME, {})):
                for place in watching if places is None else places:
                    for watcher in watching.get(place, ()):
                        watcher.mark_stale(name)
