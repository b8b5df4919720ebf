"""Kills jobs with SIGKILL at seeded random moments, and checks that none loses a call.

    RANKSCOPE_BUILD=build python3 tests/mpi/kills.py [COUNT [SEED]]

A third of the moments lie in the application's work, and the rest in MPI_Finalize.
"""

import collections
import contextlib
import os
import random
import shutil
import signal
import struct
import sys
import tempfile
import time
from pathlib import Path

from harness import Mpi, Profile, installed_mpis
from trials import follow_advice, hint, wait_until

CALLS = 400_000
RANKS = 2
Progress = collections.namedtuple("Progress", "pid calls reductions finalizing")


def progress(directory):
    """What each rank has reported, or None until all have started."""
    files = [directory / f"progress-{rank}" for rank in range(RANKS)]
    contents = [file.read_bytes() if file.exists() else b"" for file in files]
    ranks = [Progress(*struct.unpack("4q", content.ljust(32, b"\0"))) for content in contents]
    return ranks if all(rank.pid for rank in ranks) else None


def await_stage(job, finalizing):
    wait_until(lambda: progress(job.directory), pause=0.0005)
    if finalizing:
        wait_until(lambda: progress(job.directory)[0].finalizing, pause=0.0005)
    return time.monotonic()


def measure(mpi):
    """How long the work and the finalisation of an undisturbed job take."""
    job = mpi.start(mpi.build("chatter.c"), CALLS, ranks=RANKS)
    started, finalizing = await_stage(job, False), await_stage(job, True)
    wait_until(lambda: any(job.directory.glob("*.h5")), pause=0.0005)
    spans = finalizing - started, time.monotonic() - finalizing
    assert job.wait().status == 0
    return spans


def kill(pid, directory):
    """Kills a rank and its helper. A process id that has been reused is in another directory."""
    with contextlib.suppress(OSError):
        process = os.pidfd_open(pid)
        try:
            if Path(f"/proc/{pid}/cwd").samefile(directory):
                children = Path(f"/proc/{pid}/task/{pid}/children")
                helpers = children.read_text().split() if children.exists() else []
                signal.pidfd_send_signal(process, signal.SIGKILL)
                for helper in helpers:
                    os.kill(int(helper), signal.SIGKILL)
        finally:
            os.close(process)


def salvage(run):
    """What a killed job left, and the profile that its last words or its hint lead to."""
    directory = run.directory
    files = list(directory.glob("*.h5"))
    if files:
        return "file", Profile(files[0])
    left = "pack" if any(directory.glob("*.pack")) else "spools"
    return left, follow_advice(directory, run.said or hint(directory))


def check(profile, reported):
    trace = profile["trace/calls"].groupby(["rank", "function"])["repeats"].sum()
    for rank, own in enumerate(reported):
        counts = profile.calls(rank=rank)
        for function, least in ("MPI_Comm_size", own.calls), ("MPI_Allreduce", own.reductions):
            # A call may have finished that the application had yet to report.
            assert least <= counts.get(function, 0) <= least + 1
            assert least <= trace.get((rank, function), 0) <= least + 1
    assert profile.attrs["complete"] == 0 or all(own.finalizing for own in reported)
    assert "spool-damaged" not in profile.codes


def kill_one(mpi, spans, chance):
    finalizing = chance.random() > 1 / 3
    delay = chance.uniform(0, 1.1 * spans[finalizing])
    victims = chance.choice([[0], [1], [0, 1], [0, 1]])
    job = mpi.start(mpi.build("chatter.c"), CALLS, ranks=RANKS)
    await_stage(job, finalizing)
    time.sleep(delay)
    for victim in victims:
        kill(progress(job.directory)[victim].pid, job.directory)
    run = job.wait()
    for rank in progress(job.directory):
        kill(rank.pid, job.directory)
    left, profile = salvage(run)
    check(profile, progress(job.directory))
    shutil.rmtree(job.directory)
    return left


def kill_many(mpi, count, seed):
    """Returns how many jobs left spools, a pack or their file."""
    spans, chance = measure(mpi), random.Random(seed)
    return collections.Counter(kill_one(mpi, spans, chance) for _ in range(count))


def main(count=200, seed=1):
    scratch = Path(tempfile.mkdtemp(prefix="rankscope-kills-"))
    print(f"a job that fails stays in {scratch}")
    mpis = installed_mpis()
    for index, (name, mpicc) in enumerate(mpis.items()):
        left = kill_many(Mpi(mpicc, scratch), len(range(index, count, len(mpis))), seed + index)
        print(f"{name}: recovered {sum(left.values())} jobs, which left {dict(left)}")
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
