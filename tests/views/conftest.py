"""Constructed profiles for the views, and the build tree's command and Python package."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from build_profile import SEND_DONE, Job

BUILD = Path(os.environ["RANKSCOPE_BUILD"])
sys.path[:0] = [str(path) for path in BUILD.glob("lib/python*/site-packages")]
os.environ["MPLBACKEND"] = "agg"

AWKWARD = b'=1+1,"q" </script><!--<img src=x onerror="document.title=7"> $\\x$ \xc3\xa9\n\xff'


@pytest.fixture(scope="session")
def command():
    def run(*arguments, status=0, **options):
        argv = [BUILD / "bin/rankscope", *arguments]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=120, **options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def otf2_print():
    def run(anchor, *options):
        argv = ["otf2-print", "--warnings-as-errors", *options, anchor]
        done = subprocess.run(argv, capture_output=True, encoding="utf-8", timeout=120)
        assert (done.returncode, done.stderr) == (0, "")
        assert "INVALID" not in done.stdout
        return done.stdout

    return run


@pytest.fixture
def ring():
    """Four ranks on two nodes, in ten steps of 1 ms. Each passes 1000 * (rank + 1) bytes to the
    next, without blocking, and joins an MPI_Allreduce. Rank 2 computes three times as long."""
    job = Job(ranks=4, wall_ns=10_000_000, nodes=2)
    irecv, isend = job.site("MPI_Irecv", "post", 10), job.site("MPI_Isend", "post", 11)
    wait, reduce = job.site("MPI_Waitall", "wait", 12), job.site("MPI_Allreduce", "all-to-all", 88)
    faults = job.event("perf::PAGE-FAULTS")
    for rank in range(4):
        left, right = (rank - 1) % 4, (rank + 1) % 4
        for step in range(10):
            at = step * 1_000_000
            posted = job.call(rank, irecv, at, 1000)
            sent = job.sent(job.call(rank, isend, at + 1000, 1000), right, 1000 * (rank + 1), tag=5)
            done = job.call(rank, wait, at + 2000, 8000)
            job.received(done, left, 1000 * (left + 1), tag=5, post=posted)
            job.message(SEND_DONE, done, right, tag=5, bytes=1000 * (rank + 1), post=sent)
            busy = 900_000 if rank == 2 else 300_000
            job.call(rank, reduce, at + 10_000 + busy, 990_000 - busy, bytes=8)
        for step in range(11):
            sample = {"time_ns": step * 1_000_000, "value": step * (rank + 1)}
            job.add("trace/counters", rank=rank, thread=0, event=faults, **sample)
        job.count(rank, faults, 10 * (rank + 1))
    return job


@pytest.fixture
def awkward(ring):
    """The ring, with a name that is markup, a formula and not UTF-8 wherever a name can be."""
    ring.attributes.update(command=AWKWARD, program=AWKWARD, mpi_library=AWKWARD)
    ring.communicator(77, [0, 1], AWKWARD)
    ring.add("regions", rank=0, thread=0, name=AWKWARD, count=1, total_ns=5_000_000)
    ring.add("diagnostics", rank=-1, code="note", message=AWKWARD)
    for table, column in [("nodes", "host"), ("threads", "name"), ("events", "name")]:
        for row in ring.tables[table]:
            row[column] = AWKWARD
    for row in ring.tables["sites"]:
        row.update(symbol=AWKWARD, file=AWKWARD)
    return ring


@pytest.fixture
def awkward_text():
    return AWKWARD.replace(b"\xff", b"?").decode()
