"""What one leader leaves in the Lease for the next."""

import json
import logging
import time

from .catalog import Catalog
from .cluster import ClusterSource

log = logging.getLogger(__name__)

MOST_DEMAND_BYTES = 64 << 10  # It is written at each renewal, and annotations may have 256 kB.
MOST_RETAINED = 500


class Handover:
    def __init__(self, catalog: Catalog, source: ClusterSource) -> None:
        self._catalog, self._source = catalog, source

    def save(self) -> str:
        """The retained Services, and the measured demand of as many of the busiest as fit."""
        demand, size = {}, 0
        for service in sorted(
            self._catalog.services.values(),
            key=lambda each: -sum(zone.counted for zone in each.demand.zones.values()),
        ):
            if service.shares and service.demand.is_known:
                shares = {zone: round(share, 4) for zone, share in service.shares.items()}
                if (needed := size + len(json.dumps([service.name, shares]))) <= MOST_DEMAND_BYTES:
                    demand[service.name], size = shares, needed
        state = {"demand": demand, "retained": self._source.retained()[:MOST_RETAINED]}
        return json.dumps(state, separators=(",", ":"), sort_keys=True)

    def restore(self, text: str) -> None:
        try:
            state = json.loads(text)
            retained = list(map(str, state.get("retained", ())))
            demand = {
                name: {zone: share for zone, share in shares.items() if 0 < share <= 1}
                for name, shares in state.get("demand", {}).items()
            }
        except (AttributeError, RecursionError, TypeError, ValueError) as error:
            log.error("passing over the state in the Lease: %s", error)
            return
        self._source.retain(retained)
        for name, shares in demand.items():
            if shares and (service := self._catalog.services.get(name)):
                service.demand.inherit(shares, time.monotonic())
                self._catalog.advance(service, {})
