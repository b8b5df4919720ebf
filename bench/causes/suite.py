#!/usr/bin/env python3
"""Sets what the report says a fix will save beside what it saves. Wants an idle machine.

planted: the programs of tests/analysis/planted.py, traced whole and with room for 2% of calls.
With more ranks than cores their work is timed sleep, so that each rank acts as if it had a core.
real: LAMMPS with a slab and with dumps, and GROMACS with a rank for its mesh.
These need Debian's lammps and gromacs.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import h5py

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parents[1] / "tests/analysis")]

from jobs import SHARING, Bench, Result, Tool  # noqa: E402
from planted import FAULTS, Fault  # noqa: E402


class Scale(NamedTuple):
    steps: int
    unit_us: int
    budget: str
    slack: float  # how far a price may be off, as a share of the run


# Steps that are longer than the kernel's time slices hardly notice other processes. But windows
# need many steps, and cheap calls in each, before the smallest budget holds only 2% of the calls.
WHOLE, WINDOWS = Scale(60, 2000, "32M", 0.05), Scale(2400, 200, "64K", 0.1)
PADDING = 130
OF_THE_MACHINE = {"descheduled", "shared_core", "unbound", "numa_straddling"}

LAMMPS = """units lj
lattice fcc 0.8442
region box block 0 {length} 0 14 0 14
region filled block 0 {filled} 0 14 0 14
processors * 1 1
create_box 1 box
create_atoms 1 region filled
mass 1 1.0
velocity all create 1.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neighbor 0.3 bin
neigh_modify every 20 delay 0 check no
fix 1 all nve
thermo 200
{extra}
run 600
"""
WATER = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""
DYNAMICS = """nsteps = 300
dt = 0.002
coulombtype = PME
rcoulomb = 1.2
rvdw = 1.2
fourierspacing = 0.2
gen-vel = yes
gen-seed = 1
"""

Report = dict[str, Any]


def report(bench: Bench, result: Result) -> Report:
    (profile,) = result.directory.glob("*.h5")
    command = [str(bench.build / "bin/rankscope"), "report", "--json", str(profile)]
    found: Report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    with h5py.File(profile) as file:
        found["traced"] = len(file["trace/calls"]) / file["calls"]["count"].sum()
    return found


def run_ns(found: Report) -> float:
    return float(found["job"]["run_ns"])


def causes(found: Report) -> list[Report]:
    """What the sharing of this machine's cores adds is left out."""
    return [
        finding
        for finding in found["findings"]
        if finding["code"] not in OF_THE_MACHINE and finding["follows"] in {None, *OF_THE_MACHINE}
        if not (finding["code"] == "transfer" and finding["follows"])
    ]


def act(bench: Bench, fault: Fault, mended: bool, scale: Scale) -> Report:
    scripts = Path(tempfile.mkdtemp(dir=bench.scratch))
    for rank in range(fault.ranks):
        with (scripts / str(rank)).open("w") as script:
            for step in range(scale.steps):
                script.write(f"padding {PADDING} 0 0\n")
                for one in fault.step(rank, step, scale.steps, mended):
                    print(*one, file=script)

    crowded = fault.ranks > len(os.sched_getaffinity(0))
    program = bench.compile(str(HERE / "act.c"), "-O0", "-g", "-rdynamic")
    variables = {"RANKSCOPE_TRACE": scale.budget} | (SHARING if crowded else {})
    tool = Tool("", bench.rankscope.preload, variables=variables)
    command = [program, scripts, scale.unit_us, "sleep" if crowded else "spin"]
    return report(bench, bench.run(tool, command, fault.ranks))


def judge(fault: Fault, found: Report, saved: float, slack: float) -> tuple[float, list[str]]:
    """The price that a report gives to the planted fault, and what is wrong with it."""
    told = [f for f in causes(found)[: 1 if fault.first else None] if fault.is_told_by(f)]
    if not told:
        return math.nan, [f"finds {f['code']} {f['rank']}" for f in causes(found)[:1]] or ["none"]
    price = told[0]["stake_ns"] / run_ns(found)
    # A call that is too short for a sample has no path, but the message names it.
    placed = fault.function in ["", *told[0]["frames"]] or (
        fault.function.startswith("MPI_") and fault.function in told[0]["message"]
    )
    return price, ["place"] * (not placed) + ["price"] * (abs(price - saved) > slack)


def planted(bench: Bench, names: Sequence[str]) -> bool:
    print(f"{'':28}{'traced':>8}{'twin saves':>12}{'predicted':>11}")
    right = dict.fromkeys([WHOLE, WINDOWS], 0)
    for name, scale in itertools.product(names, right):
        fault = FAULTS[name]
        found, twin = act(bench, fault, False, scale), act(bench, fault, True, scale)
        saved = 1 - run_ns(twin) / run_ns(found)
        price, wrong = judge(fault, found, saved, scale.slack)
        # A twin may keep some waiting, as long as that is said to be hidden.
        if any(
            fault.is_told_by(f) and f["stake_ns"] >= scale.slack * run_ns(twin)
            for f in causes(twin)
        ):
            wrong.append("twin")
        right[scale] += not wrong
        line = f"{name:28}{found['traced']:8.1%}{saved:12.1%}{price:11.1%}"
        print(line, *(["  MISSED:", *wrong] if wrong else []), flush=True)
    print(
        f"Of {len(names)}, {right[WHOLE]} are right traced whole, and {right[WINDOWS]} in windows"
    )
    return min(right.values()) == len(names)


def prepare_water(bench: Bench) -> Path:
    directory = Path(tempfile.mkdtemp(dir=bench.scratch))
    (directory / "topol.top").write_text(WATER)
    (directory / "grompp.mdp").write_text(DYNAMICS)
    # Three of the solvent's cells a side, so that no molecules overlap at the edges.
    for words in ["solvate -cs spc216 -box 5.58618 -o conf.gro -p topol.top", "grompp -maxwarn 2"]:
        subprocess.run(["gmx", *words.split()], cwd=directory, check=True, capture_output=True)
    return directory / "topol.tpr"


def real(bench: Bench, names: Sequence[str]) -> bool:
    def lammps(length: int, extra: str) -> tuple[list[object], dict[str, str]]:
        text = LAMMPS.format(length=length, filled=14, extra=extra)
        return ["lmp", "-in", "in", "-log", "none"], {"in": text}

    def gromacs(mesh_ranks: int) -> tuple[list[object], dict[str, str]]:
        options = f"-npme {mesh_ranks} -ntomp 1 -notunepme -noconfout -pin off".split()
        return ["gmx_mpi", "mdrun", "-s", water, *options], {}

    water = prepare_water(bench) if "gromacs" in names else None
    dump = "dump 1 all custom 2 dump.txt id type x y z vx vy vz"
    cases = {
        "slab": ("load_imbalance", lammps(28, ""), lammps(28, "balance 1.0 shift x 20 1.0")),
        "dumps": ("file_io", lammps(14, dump), lammps(14, "")),
        "gromacs": ("load_imbalance", gromacs(1), gromacs(0)),
    }
    tool = Tool("", bench.rankscope.preload, variables={"OMP_NUM_THREADS": "1"})
    print(f"{'':10}{'run':>8}{'fixed':>8}{'saves':>8}{'predicted':>11}  first finding")
    right = True
    for name in names:
        code, *variants = cases[name]
        pairs = [
            [report(bench, bench.run(tool, command, inputs=inputs)) for command, inputs in variants]
            for _ in range(bench.runs)
        ]
        run, fixed = (statistics.median(map(run_ns, runs)) for runs in zip(*pairs))
        typical = sorted((pair[0] for pair in pairs), key=run_ns)[len(pairs) // 2]
        first = causes(typical)[0]
        price, saved = first["stake_ns"] / run_ns(typical), 1 - fixed / run
        near = first["code"] == code and abs(price - saved) <= 0.1
        right &= near
        where = [frame.split("(")[0] for frame in first["frames"][-1:]]
        line = f"{name:10}{run / 1e9:7.2f}s{fixed / 1e9:7.2f}s{saved:8.0%}{price:11.0%}"
        print(line, "", first["code"], *where, "" if near else " MISSED", flush=True)
    return right


def main() -> None:
    programs = ["slab", "dumps", "gromacs"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build tree")
    parser.add_argument("names", nargs="*", help=f"planted, real, a fault, or one of {programs}")
    parser.add_argument("--runs", type=int, default=3, help="of each real program")
    arguments = parser.parse_args()
    names = set(arguments.names or ["planted", "real"])
    if unknown := names - {"planted", "real", *FAULTS, *programs}:
        parser.error(f"no such case: {', '.join(unknown)}")

    right = True
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build.resolve(), Path(scratch), [], arguments.runs)
        for part, cases in [(planted, list(FAULTS)), (real, programs)]:
            if chosen := [name for name in cases if {name, part.__name__} & names]:
                right &= part(bench, chosen)
    sys.exit(not right)


if __name__ == "__main__":
    main()
