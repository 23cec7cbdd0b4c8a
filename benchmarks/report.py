"""Measures the rows of targets.py and prints each beside its target. Exits with 1 on a miss."""

import argparse
import math
import statistics
import sys
from collections.abc import Mapping, Sequence

import measure
from rows import Counter, Instructions, Locks, Ratio, Row, Spread
from targets import SECTIONS

RUNS = 3


def timed_benchmarks(row: Row) -> Sequence[str]:
    match row.figure:
        case Ratio(benchmark, over):
            return (benchmark, over)
        case Spread(benchmarks):
            return benchmarks
    return ()


def counted_benchmarks(row: Row) -> Sequence[str]:
    match row.figure:
        case Instructions(benchmark, over):
            return (benchmark, over) if over else (benchmark,)
        case Locks(benchmarks):
            return benchmarks
    return ()


class Figures:
    """Runs the benchmarks that these rows need, and no others."""

    def __init__(self, program: str, rows: Sequence[Row]) -> None:
        counted = {name for row in rows for name in counted_benchmarks(row)}
        counters = {row.figure.benchmark for row in rows if isinstance(row.figure, Counter)}
        timed = {name for row in rows for name in timed_benchmarks(row)}
        self.counts = measure.counts(program, counted)
        self.results = {name: measure.counters(program, name) for name in sorted(counters)}
        self.runs = [measure.nanoseconds(program, timed) for _ in range(RUNS)]

    def of(self, row: Row) -> list[float]:
        """One value, or one a run if the row is timed."""
        match row.figure:
            case Instructions(benchmark, base):
                unit = self.counts[base].instructions if base else 1
                return [self.counts[benchmark].instructions / unit]
            case Locks(benchmarks):
                return [max(self.counts[name].locks for name in benchmarks)]
            case Counter(benchmark, name, divisor):
                result = self.results[benchmark]
                return [result[name] / (result[divisor] if divisor else 1)]
            case Ratio(benchmark, over):
                return [run[benchmark] / run[over] for run in self.runs]
            case Spread(benchmarks):
                times = [[run[name] for name in benchmarks] for run in self.runs]
                return [max(each) / min(each) for each in times]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def print_row(row: Row, values: Sequence[float]) -> bool:
    """Shows the median. Returns whether it was met."""
    values = [value for value in values if not math.isnan(value)]
    if not values:
        print(f"  {row.title:<54}not measured: the threads had no core each")
        return False
    value, target = statistics.median(values), ""
    if math.isfinite(row.at_least):
        target = f">= {number(row.at_least)}"
    elif math.isfinite(row.at_most):
        target = f"<= {number(row.at_most)}"
    met = row.at_least <= value <= row.at_most
    verdict = "" if not target else "ok" if met else "MISSED"
    held = row.held_to
    if not met and held is not None and min(row.at_least, held) <= value <= max(row.at_most, held):
        met, verdict = True, f"missed; held to {number(held)} "
    runs = f"runs: {', '.join(map(number, values))}" if len(values) > 1 else ""
    print(f"  {row.title:<54}{number(value):>11}  {target:<14}{verdict:<7}{runs}".rstrip())
    return met


def print_times(runs: Sequence[Mapping[str, float]]) -> None:
    if runs[0]:
        print("\nNanoseconds an iteration, in each run")
    for name in sorted(runs[0]):
        print(f"  {name:<54}" + "".join(f" {number(run[name]):>11}" for run in runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the nearpick_benchmarks executable")
    parser.add_argument("words", nargs="*", help="keep rows whose section or title has them all")
    arguments = parser.parse_args()

    def wanted(section: str, row: Row) -> bool:
        return all(word.lower() in f"{section} {row.title}".lower() for word in arguments.words)

    sections = {
        section: kept
        for section, rows in SECTIONS.items()
        if (kept := [row for row in rows if wanted(section, row)])
    }
    if not sections:
        choices = "\n  ".join(SECTIONS)
        parser.error(f"no row has {' '.join(arguments.words)!r}. The sections are:\n  {choices}")

    try:
        figures = Figures(arguments.program, [row for rows in sections.values() for row in rows])
    except (measure.MeasureError, OSError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")

    met = []
    for section, rows in sections.items():
        print(f"\n{section}")
        met += [print_row(row, figures.of(row)) for row in rows]
    print_times(figures.runs)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
