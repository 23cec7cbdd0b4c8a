"""Measures the rows of targets.py and prints each beside its target. Exits with 1 on a miss."""

import argparse
import math
import statistics
import sys
from collections.abc import Mapping, Sequence

import measure
from figures import Figures
from rows import Row
from targets import SECTIONS


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return ""
    return f"{number(min(values))} to {number(max(values))} in {len(values)} runs"


def print_row(row: Row, values: Sequence[float]) -> bool:
    """Shows the median. Returns whether it passes."""
    if not values:
        print(f"  {row.title:<54}not measured: the threads had no core each")
        return False
    value, target = statistics.median(values), ""
    if math.isfinite(row.at_least):
        target = f">= {number(row.at_least)}"
    elif math.isfinite(row.at_most):
        target = f"<= {number(row.at_most)}"
    verdict = "" if not target else "ok" if row.is_met(value) else "MISSED"
    if row.held_to is not None and row.passes(value) and not row.is_met(value):
        verdict = f"missed; held to {number(row.held_to)} "
    print(
        f"  {row.title:<54}{number(value):>11}  {target:<14}{verdict:<7}{spread(values)}".rstrip()
    )
    return row.passes(value)


def print_times(times: Mapping[str, Sequence[float]]) -> None:
    if times:
        print("\nNanoseconds an iteration")
    for name, values in sorted(times.items()):
        print(f"  {name:<54}{number(statistics.median(values)):>11}  {spread(values)}")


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
    print_times(figures.nanoseconds())
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
