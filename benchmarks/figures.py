"""Runs the benchmarks that some rows need, as often as it takes to judge each."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence

import measure
from rows import Counter, Instructions, Locks, Ratio, Row, Spread

FEWEST_RUNS = 5
MOST_RUNS = 19
# A benchmark that is slow to run is not run again once it has had these and three runs.
MOST_SECONDS = 40

# What one process measures: a benchmark that sets counters, or several that are timed side by side.
Trial = str | tuple[str, ...]


def trial_of(row: Row) -> Trial | None:
    match row.figure:
        case Counter(benchmark):
            return benchmark
        case Ratio(benchmark, over):
            return (benchmark, over)
        case Spread(benchmarks):
            return benchmarks
    return None


def counted_benchmarks(row: Row) -> Sequence[str]:
    match row.figure:
        case Instructions(benchmark, over):
            return (benchmark, over) if over else (benchmark,)
        case Locks(benchmarks):
            return benchmarks
    return ()


class Figures:
    """A trial's runs are spread over the whole measurement, since a shared machine's speed drifts.

    One whose runs disagree on a verdict gets more, whichever side most of them are on.
    """

    def __init__(self, program: str, rows: Sequence[Row]) -> None:
        self.counts = measure.counts(program, {n for row in rows for n in counted_benchmarks(row)})
        self.runs: dict[Trial, list[measure.Result]] = defaultdict(list)
        seconds: dict[Trial, float] = defaultdict(float)
        for done in range(MOST_RUNS):
            for trial in dict.fromkeys(trial_of(row) for row in rows if self.is_open(row, done)):
                if trial is None or (done >= 3 and seconds[trial] > MOST_SECONDS):
                    continue
                start = time.monotonic()
                self.runs[trial].append(
                    measure.counters(program, trial)
                    if isinstance(trial, str)
                    else measure.nanoseconds(program, trial)
                )
                seconds[trial] += time.monotonic() - start

    def is_open(self, row: Row, done: int) -> bool:
        if isinstance(row.figure, Counter) and not row.figure.is_timed:
            return done == 0
        values = self.of(row)
        verdicts = {(row.is_met(value), row.passes(value)) for value in values}
        return len(values) < FEWEST_RUNS or len(verdicts) > 1

    def of(self, row: Row) -> list[float]:
        """One value a run, but for those in which the threads had no core each."""
        runs = self.runs[trial] if (trial := trial_of(row)) else []
        match row.figure:
            case Instructions(benchmark, base):
                unit = self.counts[base].instructions if base else 1
                values = [self.counts[benchmark].instructions / unit]
            case Locks(benchmarks):
                values = [max(self.counts[name].locks for name in benchmarks)]
            case Counter(_, name, divisor):
                values = [run[name] / (run[divisor] if divisor else 1) for run in runs]
            case Ratio(benchmark, over):
                values = [run[benchmark] / run[over] for run in runs]
            case Spread():
                values = [max(run.values()) / min(run.values()) for run in runs]
        return [value for value in values if not math.isnan(value)]

    def nanoseconds(self) -> dict[str, list[float]]:
        """Of an iteration of each timed benchmark, in each of its runs."""
        times: dict[str, list[float]] = defaultdict(list)
        for trial, runs in self.runs.items():
            for name in trial if isinstance(trial, tuple) else ():
                times[name] += [run[name] for run in runs if not math.isnan(run[name])]
        return {name: values for name, values in times.items() if values}
