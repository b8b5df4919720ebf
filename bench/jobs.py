"""Runs a program under each of several tools, for bench/run.py."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "overhead"
# For jobs with more ranks than the machine has cores.
SHARING = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_hwloc_base_binding_policy": "none"}
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "RANKSCOPE_QUIET": "1",
}


@dataclass
class Tool:
    name: str
    preload: Path | None = None
    prefix: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)


@dataclass
class Result:
    directory: Path
    out: str
    seconds: float
    written: int  # bytes of the tool's output


class Bench:
    def __init__(self, build: Path, scratch: Path, peers: list[Tool], runs: int) -> None:
        self.build, self.scratch, self.peers, self.runs = build, scratch, peers, runs
        library = build / "lib/librankscope.so"
        self.bare = Tool("bare")
        self.rankscope = Tool("Rankscope", library)
        self.untraced = Tool("Rankscope, trace off", library, variables={"RANKSCOPE_TRACE": "off"})

    def compile(self, source: str, *flags: str) -> Path:
        output = self.scratch / Path(source).stem
        if not output.exists():
            subprocess.run(
                ["mpicc", "-O2", "-D_GNU_SOURCE", *flags, SOURCES / source, "-o", output],
                check=True,
            )
        return output

    def run(
        self, tool: Tool, command: Sequence[object], ranks: int = 2, inputs: Mapping[str, str] = {}
    ) -> Result:
        """With 0 ranks there is no launcher."""
        directory = Path(tempfile.mkdtemp(dir=self.scratch))
        for name, text in inputs.items():
            (directory / name).write_text(text)
        preload = {"LD_PRELOAD": str(tool.preload)} if tool.preload else {}
        exports = [word for name in preload for word in ("-x", f"{name}={preload[name]}")]
        launcher = ["mpirun", "-np", str(ranks), *exports] if ranks else []
        environment = {**os.environ, **ENVIRONMENT, **tool.variables, **({} if ranks else preload)}
        words = [*launcher, *tool.prefix, *map(str, command)]

        start = time.perf_counter()
        done = subprocess.run(words, cwd=directory, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
        outputs = [path for path in directory.rglob("*") if path.is_file()]
        ours = [path for path in outputs if path.name not in (*inputs, "hpccoutf.txt")]
        return Result(directory, done.stdout, seconds, sum(path.stat().st_size for path in ours))

    def interleave(
        self,
        tools: list[Tool],
        command: Sequence[object],
        ranks: int = 2,
        factor: int = 1,
        inputs: Mapping[str, str] = {},
    ) -> dict[str, list[Result]]:
        """The tools take turns, each round starting with the next one."""
        results: dict[str, list[Result]] = {tool.name: [] for tool in tools}
        for turn in range(self.runs * factor):
            first = turn % len(tools)
            for tool in tools[first:] + tools[:first]:
                results[tool.name].append(self.run(tool, command, ranks, inputs))
        return results
