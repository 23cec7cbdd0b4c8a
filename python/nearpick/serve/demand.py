"""One service's demand, from its clients' load reports. The caller supplies the time."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from .bounds import Reporter, bounded
from .claim import SMOOTHING, Claim, Load

# Times are in seconds, and rates in requests a second.
REPORT_INTERVAL = 2
WARM_UP = 10.0  # Clients find a new server one by one, so the first reports are not the whole.
RETURN_SECONDS = 30.0  # For which clients that have lost their stream are expected back.
FLOOR = 0.05  # Of a zone's expected share.
LOW_RATE = 0.5  # At this total, reports count as much as the expected demand does.
IDLE_RATE = 0.01
MOST_FADING_ZONES = 1024
MOST_DEPARTED = 4096


@dataclass(slots=True)
class ZoneDemand:
    reported: float = 0  # Smoothed.
    counted: float = 0  # The same, with the largest claims bounded.
    clients: int = 0
    held: int = 0  # Clients whose reports are set aside while their errors are high.
    blind: int = 0  # Of those, the ones whose demand is not known at all.

    @property
    def is_blind(self) -> bool:
        return 2 * self.blind > self.clients


class _Departed:
    """The claims of streams that have just ended, for those that take their place."""

    def __init__(self) -> None:
        self._left_at: dict[Reporter, tuple[float, Claim]] = {}  # Oldest first.
        self._by_zone: dict[str, dict[tuple[str, str], list[Reporter]]] = {}

    def add(self, client: Reporter, claim: Claim, now: float) -> None:
        if len(self._left_at) < MOST_DEPARTED and client not in self._left_at:
            self._left_at[client] = now, claim
            self._by_zone.setdefault(claim.zone, {}).setdefault(client[:2], []).append(client)

    def take(self, client: Reporter, zone: str) -> Claim | None:
        """The client's own or, as a Pod that is replaced has another name, any of its zone."""
        if (senders := self._by_zone.get(zone)) is None:
            return None
        return self._remove((senders.get(client[:2]) or senders[next(reversed(senders))])[-1])

    def expire(self, now: float) -> None:
        for client in [c for c, (at, _) in self._left_at.items() if now - at > RETURN_SECONDS]:
            self._remove(client)

    def _remove(self, client: Reporter) -> Claim:
        _, claim = self._left_at.pop(client)
        senders = self._by_zone[claim.zone]
        senders[client[:2]].remove(client)
        if not senders[client[:2]]:
            del senders[client[:2]]
        if not senders:
            del self._by_zone[claim.zone]
        return claim


class MeasuredDemand:
    """Every rate starts at 0 and ends at 0, at one pace, so a client that reconnects leaves its
    zone's sum as it was.

    Args:
        max_claim: See `bounded`.
    """

    def __init__(self, max_claim: float) -> None:
        self._max_claim = max_claim
        self._claims: dict[Reporter, Claim] = {}
        self._fading: dict[str, float] = {}  # By zone, the rate of the clients that have left.
        self._departed = _Departed()
        self._usual_errors = 0.0  # Over all clients, for a new one to start from.
        self._inherited: dict[str, float] = {}
        self._started = self._newest_zone_at = self._inherited_at = self._now = 0.0
        self._is_warm = False
        self.zones: dict[str, ZoneDemand] = {}  # As of the last `advance`.

    @property
    def is_known(self) -> bool:
        """Whether `shares` owes nothing to the want of early reports."""
        return self._is_warm or bool(self._inherited)

    def inherit(self, shares: Mapping[str, float], now: float) -> None:
        """An earlier measurement, which stands until the clients are back and measured again."""
        self._inherited, self._inherited_at, self._is_warm = dict(shares), now, False
        self._fading, self.zones = {}, {}

    def report(self, client: Reporter, zone: str, load: Load, now: float) -> None:
        if (claim := self._claims.get(client)) is None:
            if not load.rate and not load.errors:
                return
            if not self._claims and not self._fading:
                self._started = self._now = now
            if zone not in self.zones:
                self._newest_zone_at = now
            claim = self._claims[client] = Claim(zone, now, now, self._usual_errors)
            if before := self._departed.take(client, zone):
                claim.usual_errors, claim.calm_rate = before.usual_errors, before.calm_rate
        claim.take(load, now)

    def leave(self, client: Reporter, now: float) -> None:
        if (claim := self._claims.pop(client, None)) is None:
            return
        self._departed.add(client, claim, now)
        if claim.zone in self._fading or len(self._fading) < MOST_FADING_ZONES:
            self._fading[claim.zone] = self._fading.get(claim.zone, 0) + claim.counted

    def advance(self, now: float) -> None:
        """O(clients log clients)."""
        kept = math.exp((self._now - now) / SMOOTHING)
        self._now = now
        self._departed.expire(now)
        for client, claim in list(self._claims.items()):
            claim.rate = claim.latest + (claim.rate - claim.latest) * kept
            if claim.has_expired(now):
                self.leave(client, now)
            elif max(claim.latest, claim.rate) < IDLE_RATE and not claim.is_held:
                del self._claims[client]
        self._fading = {
            zone: rate * kept for zone, rate in self._fading.items() if rate * kept >= IDLE_RATE
        }
        self._count()
        self._review_warm_up()

    def shares(self, expected: Mapping[str, float]) -> dict[str, float] | None:
        """Each zone's part of the demand, or None if the expected parts stand as they are."""
        rates = {name: zone.counted for name, zone in self.zones.items() if not zone.is_blind}
        total = sum(rates.values())
        if not total or (self._inherited and not self._is_warm):
            return self._inherited or None
        prior = self._inherited or expected
        # A zone that has only ever failed keeps the part that it had, and the rest divide the rest.
        measured = {name: prior.get(name, 0) for name in self.zones.keys() - rates.keys()}
        rest = max(1 - sum(measured.values()), FLOOR)
        measured |= {name: rest * rate / total for name, rate in rates.items()}
        trust = min(1, (self._now - self._started) / WARM_UP) * total / (total + LOW_RATE)
        shares = {
            name: max(
                trust * measured.get(name, 0) + (1 - trust) * prior.get(name, 0),
                FLOOR * expected.get(name, 0),
            )
            for name in sorted({*expected, *prior, *measured})
        }
        whole = sum(shares.values())
        return {name: share / whole for name, share in shares.items() if share} or None

    def _count(self) -> None:
        counted = bounded({each: c.rate for each, c in self._claims.items()}, self._max_claim)
        zones = defaultdict(ZoneDemand, {z: ZoneDemand(r, r) for z, r in self._fading.items()})
        errors = 0.0
        for claim, rate in zip(self._claims.values(), counted.values(), strict=True):
            claim.counted = rate
            errors += rate * claim.usual_errors
            zone = zones[claim.zone]
            zone.reported += claim.rate
            zone.counted += rate
            zone.clients += 1
            zone.held += claim.is_held
            zone.blind += claim.is_blind
        self.zones = dict(zones)
        if total := sum(counted.values()):
            self._usual_errors = errors / total

    def _review_warm_up(self) -> None:
        if not self.zones:
            self._is_warm = False
            if self._now - self._inherited_at > RETURN_SECONDS:
                self._inherited = {}
            return
        are_back = all(zone in self.zones for zone, part in self._inherited.items() if part > FLOOR)
        self._is_warm |= self._now - self._started >= 2 * WARM_UP or (
            are_back and self._now - self._newest_zone_at >= WARM_UP
        )
        if self._is_warm and not any(zone.is_blind for zone in self.zones.values()):
            self._inherited = {}
