"""What one stream's reports say of its demand for one service."""

import math
from dataclasses import dataclass
from typing import NamedTuple

# Times are in seconds, and rates in requests a second.
SMOOTHING = 4.0  # The time constant of every rate.
EXPIRY = 10.0  # A client that is silent for this long has stopped sending.
ERROR_RISE = 0.05  # Over a client's usual error ratio.
ERROR_MEMORY = 120.0  # The time constant of that ratio: errors that last become usual.
CALM_REPORTS = 2  # The first may cover only a moment of the client's traffic.
LARGEST_CLAIM = 1e6


class Load(NamedTuple):
    """What one client reported for one interval."""

    rate: float = 0
    finished: int = 0
    errors: int = 0  # Of those finished.
    issued: int = 0


@dataclass(slots=True)
class Claim:
    """Retries count as requests, and calls that get no connection do not, so a client that is
    failing misreports its demand, one way or the other. Its rate is then held."""

    zone: str
    first_heard: float
    last_heard: float
    usual_errors: float
    calm_rate: float | None = None  # What a hold keeps. None if it has failed from the start.
    latest: float = 0  # What `rate` moves towards.
    rate: float = 0
    counted: float = 0
    is_held: bool = False
    is_blind: bool = False  # Held with no calm rate, and too few successes to go by.
    _calm_reports: int = 0
    _failed_at: float = 0

    def take(self, load: Load, now: float) -> None:
        rate, usual = min(load.rate, LARGEST_CLAIM), self.usual_errors
        excess = load.errors - (usual + ERROR_RISE) * load.finished
        is_failing = excess > (0 if self.is_held else 1)  # One error is chance.
        if is_failing:
            self.is_held, self._failed_at = True, now
        elif 2 * load.finished > load.issued or now - self._failed_at > ERROR_MEMORY:
            self.is_held = False  # Calls that hang have not failed yet, and show no recovery.
        if load.finished:
            ratio = load.errors / load.finished
            kept = math.exp(-min(now - self.last_heard, EXPIRY) / ERROR_MEMORY)
            self.usual_errors = ratio + (usual - ratio) * kept
        self.last_heard = now

        if not self.is_held:
            self.latest, self.is_blind = rate, False
            self._calm_reports += bool(rate)
            if self._calm_reports >= CALM_REPORTS:
                is_settled = now - self.first_heard > 3 * SMOOTHING
                self.calm_rate = self.rate if is_settled else rate  # The first is less noisy.
        elif self.calm_rate is not None:
            self.latest = self.calm_rate
        elif is_failing:
            successes = (1 - ratio) / (1 - usual)  # No retry adds to them.
            self.latest, self.is_blind = rate * successes, successes < 0.5

    def has_expired(self, now: float) -> bool:
        """A gRPC client that can connect to nothing goes silent, so a hold outlasts silence."""
        return now - self.last_heard > EXPIRY and not (
            self.is_held and now - self._failed_at <= ERROR_MEMORY
        )
