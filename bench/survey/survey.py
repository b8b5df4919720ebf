#!/usr/bin/env python3
"""Holds `rankscope survey` and `rankscope scaling` to real jobs.

planted: 50 jobs with faults, against what mending them would save.
scaling: a program with a serial part on 1 to 8 ranks, against its run on 16.
many: the time and memory of a survey of 1,000 to 10,000 files.

Work is timed sleep, so that each rank acts as if it had a core.
"""

from __future__ import annotations

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py

HERE = Path(__file__).resolve().parent
sys.path += [
    str(HERE.parents[1] / name) for name in ("bench", "bench/scale", "tests", "tests/analysis")
]

from jobs import SHARING, Bench, Tool  # noqa: E402
from planted import FAULTS, Act, Fault  # noqa: E402
from scale import run as measure  # noqa: E402
from simulate import UNIT_NS, Run  # noqa: E402

UNIT_US, HOUR_NS, AT_ONCE = 100_000, 3.6e12, 5
# Those whose only loss is the fault.
PLANTED = [
    "one_slow_rank",
    "two_slow_ranks",
    "growing_with_the_rank",
    "extra_before_common_work",
    "root_works_alone",
]


def act(bench: Bench, ranks: int, script: Callable[[int], Iterable[Act]]) -> Path:
    scripts = Path(tempfile.mkdtemp(dir=bench.scratch))
    for rank in range(ranks):
        lines = (" ".join(map(str, one)) + "\n" for one in script(rank))
        (scripts / str(rank)).write_text("".join(lines))
    program = bench.scratch / "act"
    tool = Tool("", bench.rankscope.preload, variables=SHARING)
    (profile,) = bench.run(tool, [program, scripts, UNIT_US, "sleep"], ranks).directory.glob("*.h5")
    return profile


def act_fault(bench: Bench, fault: Fault, steps: int) -> Path:
    return act(bench, fault.ranks, lambda rank: list(fault.acts(rank, steps, False)))


def ask(bench: Bench, command: str, *paths: Path) -> Any:
    words = [str(bench.build / "bin/rankscope"), command, "--json", *map(str, paths)]
    return json.loads(subprocess.check_output(words))


def run_ns(profile: Path) -> int:
    with h5py.File(profile) as file:
        return int(file["ranks"]["wall_ns"].max())


def saved_ns(fault: Fault, steps: int) -> float:
    """What the mended twin saves, with exact times."""
    faulty, mended = (
        Run([fault.acts(rank, steps, twin) for rank in range(fault.ranks)]).ns
        for twin in (False, True)
    )
    return float((faulty - mended) / UNIT_NS * UNIT_US * 1000)


def planted(bench: Bench) -> bool:
    """A loss must be right to 5% of the job's core-hours, and so must the order."""
    tree = Path(tempfile.mkdtemp(dir=bench.scratch))
    cases = itertools.product(PLANTED, range(3, 13))
    truth = {str(tree / f"{name}-{steps}.h5"): (FAULTS[name], steps) for name, steps in cases}
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda path: act_fault(bench, *truth[path]).rename(path), truth))

    jobs = ask(bench, "survey", tree)["jobs"]
    for job in jobs:
        fault, steps = truth[job["path"]]
        job["saved"] = fault.ranks * saved_ns(fault, steps) / HOUR_NS
        job["error"] = abs(job["lost_core_hours"] - job["saved"]) / job["core_hours"]
        job["right"] = job["error"] <= 0.05 and job["finding"] == fault.code
        if not job["right"]:
            print("MISSED:", job)
    swapped = sum(
        later["saved"] - first["saved"] > 0.05 * later["core_hours"]
        for first, later in itertools.combinations(jobs, 2)
    )
    right = sum(job["right"] for job in jobs)
    print(f"{right} of {len(truth)} jobs are right, and {swapped} pairs are out of order")
    print(f"The largest error is {max(job['error'] for job in jobs):.1%} of a job's core-hours")
    return bool(right == len(truth) and not swapped)


def scaling(bench: Bench) -> bool:
    def run(ranks: int) -> Path:
        def script(rank: int) -> list[Act]:
            serial = [Act("refine", 10 * (rank == 0)), Act("MPI_Bcast", peer=0)]
            return [*serial, Act("solve", 160 / ranks), Act("MPI_Allreduce")] * 3

        return act(bench, ranks, script)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        *known, largest = pool.map(run, [4, 1, 8, 2, 16])
    found = ask(bench, "scaling", *known)
    limit, guess, true_ns = found["limits"][0], found["extrapolation"], run_ns(largest)
    error = guess["run_ns"] / true_ns - 1
    print(found["verdict"])
    print(f"On 16 ranks: {guess['run_ns'] / 1e9:.3f} s for {true_ns / 1e9:.3f} s, {error:+.1%}")
    return bool(limit["frames"][-1] == "refine" and guess["ranks"] == 16 and abs(error) <= 0.1)


def copy_as_another_job(profile: Path, copy: Path) -> None:
    copy.parent.mkdir(exist_ok=True)
    with h5py.File(shutil.copy(profile, copy), "r+") as file:
        for name, text in [("job", copy.stem), ("user", copy.parent.name)]:
            file.attrs.modify(name, text)
            file.attrs.modify(f"{name}.crc32", zlib.crc32(text.encode() + b"\0"))


def many(bench: Bench) -> bool:
    profiles = [act_fault(bench, FAULTS[name], 1) for name in PLANTED]
    tree, made = Path(tempfile.mkdtemp(dir=bench.scratch)), 0
    print(f"{'files':>6}{'wall':>9}{'CPU':>9}{'memory':>10}")
    for count in 1000, 2500, 5000, 10000:
        for number in range(made, made := count):
            copy = tree / f"u{number % 100}/{number}.h5"
            copy_as_another_job(profiles[number % len(profiles)], copy)
        start = time.perf_counter()
        cost, output = measure(bench.build / "bin/rankscope", "survey", "--json", tree)
        wall, mib = time.perf_counter() - start, cost.peak_bytes / 2**20
        print(f"{count:6}{wall:7.2f} s{cost.seconds:7.2f} s{mib:6.0f} MiB", flush=True)
    return len(json.loads(output)["jobs"]) == made and wall < 10 and mib < 256


def main() -> None:
    parts = {part.__name__: part for part in (planted, scaling, many)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build tree")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build.resolve(), Path(scratch), [], 1)
        bench.compile(str(HERE.parent / "causes/act.c"), "-O0", "-g", "-rdynamic", "-DNAP_US=3000")
        results = [parts[name](bench) for name in arguments.only]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
