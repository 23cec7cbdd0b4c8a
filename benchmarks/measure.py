"""Runs the benchmark program and returns its figures, by benchmark name."""

import importlib
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

REPETITIONS = 5
SECONDS_A_REPETITION = 0.01
COUNTED_ITERATIONS = 20_000
LEAST_RUNNING = 0.75  # Threads that share one core reach 0.5.
NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}

Result = dict[str, Any]


class Counts(NamedTuple):
    """Of one iteration, the loop's own included."""

    instructions: float
    locks: float


class MeasureError(Exception):
    """The program failed, or lacks a benchmark that was asked for."""


def run_once(
    command: Sequence[str], names: Collection[str], environment: Mapping[str, str] = os.environ
) -> list[tuple[str, Result]]:
    """Each repetition's name and result, in the order that they were reported."""
    if not names:
        return []
    pattern = f"^({'|'.join(names)})(/|$)"
    process = subprocess.run(
        [*command, f"--benchmark_filter={pattern}", "--benchmark_format=json"],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if process.returncode != 0:
        raise MeasureError(f"{command[0]} failed:\n{process.stderr}")
    results = [
        (re.sub(r"/\w+:\d+", "", result["run_name"]), result)  # Drops "/threads:2" and its kin.
        for result in json.loads(process.stdout)["benchmarks"]
        if result["run_type"] == "iteration"
    ]
    if missing := set(names) - {name for name, _ in results}:
        raise MeasureError(f"there is no benchmark named {', '.join(sorted(missing))}")
    return results


def counters(program: str, name: str) -> Result:
    """From a process of its own, whose heap no other benchmark has left its mark on."""
    if module := {"python": "python_costs", "advise": "advise_growth"}.get(name):
        return dict(importlib.import_module(module).figures())
    ((_, result),) = run_once([program], [name])
    return result


def nanoseconds(program: str, names: Collection[str]) -> dict[str, float]:
    """Median thread CPU time an iteration, over shuffled and interleaved repetitions.

    A shared core's speed changes by half within seconds, so give it only the benchmarks that are
    to be compared. NaN for a benchmark whose threads never ran side by side.
    """
    command = [
        program,
        f"--benchmark_repetitions={REPETITIONS}",
        f"--benchmark_min_time={SECONDS_A_REPETITION}",
        "--benchmark_enable_random_interleaving=true",
    ]
    samples = defaultdict(list)
    for name, result in run_once(command, names):
        if result.get("running", 1) >= LEAST_RUNNING:
            samples[name].append(result["cpu_time"] * NANOSECONDS[result["time_unit"]])
    return {name: statistics.median(samples[name] or [math.nan]) for name in names}


def counts(program: str, names: Collection[str]) -> dict[str, Counts]:
    """For benchmarks on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "valgrind",
            "--tool=callgrind",
            "--compress-strings=no",
            "--zero-before=nearpick_count_begin",
            "--dump-before=nearpick_count_end",
            f"--callgrind-out-file={folder}/dump",
            program,
        ]
        environment = {**os.environ, "NEARPICK_BENCH_ITERATIONS": str(COUNTED_ITERATIONS)}
        counted = {}
        for number, (name, result) in enumerate(run_once(command, names, environment), start=1):
            dump = Path(folder, f"dump.{number}").read_text()
            (total,) = re.findall(r"^summary: (\d+)", dump, re.MULTILINE)
            calls = re.findall(r"^cfn=\w*pthread_mutex_lock.*\ncalls=(\d+)", dump, re.MULTILINE)
            iterations = result["iterations"]
            counted[name] = Counts(int(total) / iterations, sum(map(int, calls)) / iterations)
        return counted
