#!/usr/bin/env python3
"""Drives the merge, the writer and the report with synthetic ranks, and prints what they cost."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
STAGES = ("merge", "writer", "report")


@dataclass(order=True)
class Cost:
    seconds: float
    peak_bytes: int


def run(*command: object) -> tuple[Cost, str]:
    """CPU time, which other work on the machine disturbs less than it does wall time."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024), output


def measure(build: Path, ranks: int, steps: int) -> tuple[list[Cost], int]:
    with tempfile.TemporaryDirectory(dir=build) as directory:
        pack, profile = Path(directory, "job.pack"), Path(directory, "job.h5")
        merge, seconds = run(build / "bench/scale/scale-merge", ranks, steps, pack)
        merge.seconds = float(seconds)
        writer, _ = run(build / "libexec/rankscope/rankscope-write", "deliver", pack, profile)
        report, _ = run(build / "bin/rankscope", "report", profile)
        return [merge, writer, report], profile.stat().st_size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build tree")
    parser.add_argument("ranks", type=int, nargs="*", default=[1_000, 10_000, 100_000])
    parser.add_argument("--steps", type=int, default=1, help="of 200 traced calls, on each rank")
    parser.add_argument("--runs", type=int, default=3, help="of which the fastest counts")
    arguments = parser.parse_args()

    headings = "".join(f"{stage + ' s':>12}{'growth':>8}{'MiB':>6}" for stage in STAGES)
    print(f"{'ranks':>8}{headings}{'file MiB':>10}")
    previous: list[Cost] = []
    for ranks in arguments.ranks:
        build = arguments.build.resolve()
        runs, sizes = zip(*(measure(build, ranks, arguments.steps) for _ in range(arguments.runs)))
        costs = [min(stage) for stage in zip(*runs)]
        line = f"{ranks:>8}"
        for stage, cost in enumerate(costs):
            growth = f"{cost.seconds / previous[stage].seconds:.1f}x" if previous else ""
            line += f"{cost.seconds:>12.2f}{growth:>8}{cost.peak_bytes / MIB:>6.0f}"
        print(f"{line}{sizes[0] / MIB:>10.1f}", flush=True)
        previous = costs


if __name__ == "__main__":
    main()
