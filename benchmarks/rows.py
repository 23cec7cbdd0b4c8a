"""The kinds of row in the report."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Instructions:
    """Instructions an iteration, counted by callgrind, or their ratio to another benchmark's."""

    benchmark: str
    over: str | None = None


@dataclass(frozen=True)
class Locks:
    """The most mutexes that any of these benchmarks takes an iteration, counted by callgrind."""

    benchmarks: tuple[str, ...]


@dataclass(frozen=True)
class Counter:
    """A counter that the benchmark sets, or its ratio to another.

    "python" is python_costs.py, and "advise" is advise_growth.py.
    """

    benchmark: str
    name: str
    over: str | None = None
    is_timed: bool = True


@dataclass(frozen=True)
class Ratio:
    """One benchmark's time over another's, within a run."""

    benchmark: str
    over: str


@dataclass(frozen=True)
class Spread:
    """The longest of these benchmarks' times over the shortest, within a run."""

    benchmarks: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    """A figure and its target. With neither bound, the figure is only shown.

    A target that is not met yet stays, and is shown as missed. `held_to` then keeps the figure from
    getting worse, and only that fails the run.
    """

    title: str
    figure: Instructions | Locks | Counter | Ratio | Spread
    at_least: float = -math.inf
    at_most: float = math.inf
    held_to: float | None = None

    def is_met(self, value: float) -> bool:
        return self.at_least <= value <= self.at_most

    def passes(self, value: float) -> bool:
        if self.held_to is None:
            return self.is_met(value)
        return min(self.at_least, self.held_to) <= value <= max(self.at_most, self.held_to)
