"""Whether counts are too far from their expectations to be chance.

For n independent draws whose chances average p, Chernoff's bound (Hoeffding 1963, theorem 1) puts
the chance of k hits or more, for k above np, at no more than exp(-n D(k/n || p)); likewise below.
It is no approximation, so it holds for any n and p, and the draws' chances need not be equal.

Counts that are each near enough can still be far off together. The counts of such draws are
negatively associated (Dubhashi and Ranjan 1998), so the bound also holds for a sum of functions
of them that all rise, or all fall. The number of counts that are 0 is the best evidence that some
outcomes are never drawn, so that test gets half of the rate, and its exact chance where it has one.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ._occupancy import log_chance_of_sum, surprise_of_unused

Outcome = str | None  # None is a drop.


@dataclass(frozen=True)
class Sample:
    """Counts, with the least and the most that each outcome's expected count can be."""

    counts: Mapping[Outcome, int]
    least: Mapping[Outcome, float]
    most: Mapping[Outcome, float]
    first: int = 0  # The span of Plans that it was drawn under.
    last: int = 0

    @property
    def size(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True)
class Outlier:
    """One count, or several taken together. For "unused", `expected` is a number of outcomes."""

    sample: Sample
    outcomes: tuple[Outcome, ...]
    expected: float
    surprise: float  # Infinite for what cannot happen.
    kind: Literal["one", "unused", "several"] = "one"


def _surprise(hits: int, draws: int, expected: float) -> float:
    """n D(k/n || p): minus the logarithm of the bound."""
    total = 0.0
    for seen, mean in ((hits, expected), (draws - hits, draws - expected)):
        if seen:
            total += seen * (math.log(seen) - math.log(mean)) if mean > 0 else math.inf
    return total


def _sum(a: Mapping[Outcome, float], b: Mapping[Outcome, float]) -> dict[Outcome, float]:
    return {outcome: a.get(outcome, 0) + b.get(outcome, 0) for outcome in {**a, **b}}


def with_runs(samples: Sequence[Sample]) -> Iterator[Sample]:
    """The samples, then neighbours joined in twos, fours and so on up to the whole.

    A brief fault shows in a short run, and a slight but lasting one in a long run.
    """
    yield from samples
    while len(samples) > 1:
        joined = [
            Sample(
                Counter(a.counts) + Counter(b.counts),
                _sum(a.least, b.least),
                _sum(a.most, b.most),
                a.first,
                b.last,
            )
            for a, b in zip(samples[::2], samples[1::2], strict=False)
        ]
        yield from joined
        samples = [*joined, *samples[2 * len(joined) :]]


def _each(sample: Sample) -> Iterator[Outlier]:
    draws = sample.size
    for outcome in {**sample.counts, **sample.most}:
        hits = sample.counts.get(outcome, 0)
        expected = min(max(hits, sample.least.get(outcome, 0)), sample.most.get(outcome, 0))
        yield Outlier(sample, (outcome,), expected, _surprise(hits, draws, expected))


def _expected_unused(sample: Sample) -> float:
    # Never 0, which would call a rounding of the tiny chance impossible.
    return max(math.fsum(math.exp(-mean) for mean in sample.least.values()), 1e-300)


def _tests_for_unused(sample: Sample) -> int:
    """Its part of the rate. If no count is likely to be 0, the tests of each count do its work."""
    return 2 * len(sample.most) if _expected_unused(sample) > 1e-3 else 1


def _surprise_of_too_few_ones(sample: Sample) -> float:
    """A rotation over some of the outcomes leaves fewer unused than draws among them would.

    It shows in how few occur just once.
    """
    size = len(sample.most)
    ones = sum(sample.counts.get(outcome) == 1 for outcome in sample.most)
    expected = math.fsum(
        min(mean * math.exp(-mean) for mean in (sample.least[outcome], most))
        for outcome, most in sample.most.items()
    )
    if ones >= expected:
        return 0
    return _surprise(ones, size, expected) + log_chance_of_sum(sample.size)


def _unused(sample: Sample, limit: float) -> Iterator[Outlier]:
    """Too many outcomes that never occur."""
    unused = tuple(outcome for outcome in sample.most if not sample.counts.get(outcome))
    expected = _expected_unused(sample)
    if len(unused) <= expected:
        return
    credit = math.log(_tests_for_unused(sample))
    surprise = _surprise(len(unused), len(sample.most), expected) + credit
    if surprise <= limit and sample.first == sample.last:
        surprise = _surprise_of_too_few_ones(sample)
        # The exact chance is dear, so the normal approximation says whether it could matter.
        means = sample.least.values()
        variance = expected - math.fsum(math.exp(-2 * mean) for mean in means)
        variance -= math.fsum(mean * math.exp(-mean) for mean in means) ** 2 / sample.size
        if surprise <= limit and (len(unused) - expected + 1) ** 2 > variance * (limit - credit):
            surprise = surprise_of_unused(means, sample.size, len(unused)) + credit
    yield Outlier(sample, unused, expected, surprise, "unused")


def _together(sample: Sample, each: Sequence[Outlier], limit: float) -> Iterator[Outlier]:
    """The outcomes that never occur; all the deficits together; and all the excesses."""
    size = len(sample.most)
    yield from _unused(sample, limit)
    for sign in -1, 1:
        off = [it for it in each if sign * (sample.counts.get(it.outcomes[0], 0) - it.expected) > 0]
        # Each surprise is at most an exponential variable, and so their sum a gamma variable.
        if (total := math.fsum(it.surprise for it in off)) > size:
            off.sort(key=lambda it: -it.surprise)
            outcomes = tuple(it.outcomes[0] for it in off)
            surprise = total - size - size * math.log(total / size)
            yield Outlier(sample, outcomes, sum(it.expected for it in off), surprise, "several")


def outliers(samples: Sequence[Sample], false_alarm_rate: float) -> list[Outlier]:
    """Worst first. If the expectations are true, there is any with at most that chance."""
    # The rate is divided among both tails of every count that can be above 0, and the tests of
    # each sample's counts together.
    tests = sum(2 * len(sample.most) + 3 + _tests_for_unused(sample) for sample in samples)
    limit = math.log(tests) - math.log(false_alarm_rate)
    found = []
    for sample in samples:
        each = list(_each(sample))
        alone = [it for it in each if it.surprise > limit]
        found += alone or [it for it in _together(sample, each, limit) if it.surprise > limit]
    return sorted(found, key=lambda it: (it.expected > 0, -it.surprise))
