"""The bound on what a minority of clients can claim."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from statistics import median_low
from typing import NamedTuple, TypeVar

SMALL_CLAIM = 50.0  # Up to this, a rate is believed whatever the other clients say.
# A gateway may send this many times all the ordinary clients: four times each of two other zones.
GATEWAY_FACTOR = 2

_Key = TypeVar("_Key", bound=Hashable)


class Reporter(NamedTuple):
    """One stream of load reports. Only `host`, its IP address, is not the client's own claim."""

    host: str
    node: str
    stream: Hashable


def bounded(rates: Mapping[Reporter, float], max_claim: float) -> dict[Reporter, float]:
    """Bounds hosts, then nodes, then streams, so that more streams buy a client nothing. No one
    level would do: honest clients share an address behind a proxy, and node ids may repeat."""
    counted = dict(rates)
    if sum(rates.values()) <= SMALL_CLAIM:
        return counted
    for depth in range(1, len(Reporter._fields) + 1):
        sums: defaultdict[Hashable, float] = defaultdict(float)
        for reporter, rate in counted.items():
            sums[reporter[:depth]] += rate
        if cuts := _cuts(sums, max_claim):
            counted = {each: rate * cuts.get(each[:depth], 1) for each, rate in counted.items()}
        if len(sums) == len(counted):
            break
    return counted


def _cuts(rates: Mapping[_Key, float], max_claim: float) -> dict[_Key, float]:
    """The factor for each rate over the limit. They are scaled alike rather than clipped, so that
    a few honest gateways among many small clients keep their proportions."""
    usual = max(SMALL_CLAIM, max_claim * median_low(rates.values()))
    limit = max(usual, GATEWAY_FACTOR * sum(rate for rate in rates.values() if rate <= usual))
    over = {key: rate for key, rate in rates.items() if rate > limit}
    if not over:
        return {}
    inner = _cuts(over, max_claim)  # At most half of them, so this ends.
    scale = min(1, limit * len(over) / sum(rate * inner.get(key, 1) for key, rate in over.items()))
    return {key: scale * inner.get(key, 1) for key in over}
