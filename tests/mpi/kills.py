"""Kills, stops or delays a rank, a watcher or a writer at a seeded random moment.

    RANKSCOPE_BUILD=build PYTHONPATH=tests python3 tests/mpi/kills.py [COUNT [FIRST_SEED [AT_ONCE]]]

Whatever is hit, the job must end, leave no process, and lose no call. A seed decides the whole
trial: the MPI, one node or two, the options, the victim, its fate and the moment.
"""

import collections
import concurrent.futures
import os
import random
import shutil
import signal
import struct
import sys
import tempfile
import time
import traceback
from pathlib import Path

from harness import Mpi, Profile, installed_mpis
from trials import (
    HELPER,
    Spread,
    kill_everything,
    proc,
    processes,
    recover,
    send,
    settled,
    wait_until,
    watchers,
)

CALLS = 100_000
DEADLINE = 2
Progress = collections.namedtuple("Progress", "pid calls reductions finalizing")


class Trial:
    def __init__(self, mpi, seed):
        chance = self.chance = random.Random(seed)
        self.victim = chance.choice(["rank", "watcher", "writer"])
        self.fate = chance.choice(["kill", "stop", "delay"])
        # A watcher or a writer also has work to do after a rank's death.
        self.follows_death = self.victim != "rank" and chance.random() < 0.3
        self.nodes = chance.choice([1, 2])
        self.ranks = chance.choice([2, 2, 4]) if self.nodes > 1 else 2
        options = {
            "RANKSCOPE_DEADLINE": DEADLINE,
            "RANKSCOPE_CHECKPOINT": chance.choice(["on", "on", 0.2]),
            "RANKSCOPE_MERGE": chance.choice(["auto", "auto", "offline"]),
        }
        self.options = dict(options)
        directory = Path(tempfile.mkdtemp(prefix=f"{seed}-", dir=mpi.scratch))
        # A test host's /dev/shm goes with its last process, which only a watcher can make up for.
        if self.follows_death and self.victim == "watcher":
            options["RANKSCOPE_SPOOL"] = directory / "spool"
        launcher = Spread(mpi, self.ranks // 2) if self.nodes > 1 else mpi
        program = mpi.build("chatter.c")
        self.job = launcher.start(
            program, CALLS, ranks=self.ranks, directory=directory, env=options
        )
        self.has_death, self.outcome = False, None

    def __str__(self):
        after = " after a death" * self.follows_death
        return f"{self.fate} a {self.victim}{after}, {self.ranks} ranks on {self.nodes} nodes"

    def progress(self):
        """What each rank has reported, or None until all have started."""
        files = [self.job.directory / f"progress-{rank}" for rank in range(self.ranks)]
        contents = [file.read_bytes() if file.exists() else b"" for file in files]
        ranks = [Progress(*struct.unpack("4q", content.ljust(32, b"\0"))) for content in contents]
        return ranks if all(rank.pid for rank in ranks) else None

    def await_moment(self):
        """A third of the moments lie in the application's work, and the rest in MPI_Finalize."""
        calls = self.chance.randrange(3 * CALLS)
        wait_until(self.progress, pause=0.002)
        wait_until(lambda: self.progress()[0].calls >= min(calls, CALLS), pause=0.001)
        if calls > CALLS:
            time.sleep(0.3 * self.chance.random() ** 3)

    def candidates(self, kind):
        if kind != "writer":
            return processes(self.job, "chatter") if kind == "rank" else watchers(self.job)
        while not (writers := processes(self.job, HELPER.name)):
            if self.job.process.poll() is not None and not watchers(self.job):
                break
            time.sleep(0.002)
        time.sleep(0.02 * self.chance.random() ** 2)
        return writers

    def hit(self, kind, number):
        """Returns the process as a list, which is empty if there was none left to hit."""
        found = self.candidates(kind)
        victims = found and [found[int(self.chance.random() * len(found))]]
        victims = [pid for pid in victims if os.path.exists(f"/proc/{pid}")]
        send(number, victims)
        self.has_death |= kind == "rank" and number == signal.SIGKILL
        return victims

    def disturb(self):
        self.await_moment()
        if self.follows_death:
            self.hit("rank", signal.SIGKILL)
            time.sleep(0.1 * self.chance.random() * (self.victim == "watcher"))
        victims = self.hit(self.victim, signal.SIGKILL if self.fate == "kill" else signal.SIGSTOP)
        self.outcome = f"{self.fate} a {self.victim}" if victims else "missed"
        if victims and self.fate == "delay":
            time.sleep(2 * DEADLINE * self.chance.random() ** 2)
            send(signal.SIGCONT, victims)
        if victims and self.fate == "stop" and self.victim == "rank":
            time.sleep(1.5 * DEADLINE)  # it would hang a bare job too, until somebody kills it
            send(signal.SIGKILL, victims)
            self.has_death = True
        return self.job.wait(timeout=30 + 6 * DEADLINE)

    def profiles(self, run):
        """Only the death of both a rank and a watcher may leave work for `rankscope recover`."""
        files = sorted(run.directory.glob("*.h5"))
        if self.follows_death and (self.victim, self.fate) == ("watcher", "kill"):
            if run.spools or any(run.directory.glob("*.parts/*.part")):
                files.append(recover(run.directory, "-o", "recovered.hdf", "spool", ".").path)
            return [Profile(file) for file in files]
        # A launcher that kills a writer may also kill the child that was to remove its stage.
        expected = "progress-", "spool", *[".rankscope-"] * self.has_death
        left = [path for path in run.directory.iterdir() if not path.name.startswith(expected)]
        assert left == files and len(files) == 1 and not run.spools, left
        return [Profile(files[0])]

    def check(self, run):
        wait_until(lambda: not processes(settled(run)))
        profiles, reported = self.profiles(run), self.progress()
        for rank, own in enumerate(reported):
            *_, profile = (each for each in profiles if rank in each["ranks"]["rank"].values)
            counts, trace = profile.calls(rank=rank), profile["trace/calls"]
            cuts = profile.raw("trace/index").query("cut_ns >= 0")
            traced = trace[trace["rank"] == rank].groupby("function")["repeats"].sum()
            # A rank that is killed as it takes a new block loses the call before, and is marked.
            lost = self.has_death and rank in cuts["rank"].values
            for function, least in ("MPI_Comm_size", own.calls), ("MPI_Allreduce", own.reductions):
                # A call may have finished that the application had yet to report.
                assert least <= counts.get(function, 0) <= least + 1
                assert least - lost <= traced.get(function, 0) <= least + 1
        assert profile.attrs["complete"] == 0 or all(own.finalizing for own in reported)
        assert "spool-damaged" not in profile.codes
        if not self.has_death:
            assert (run.status, run.out) == (0, f"total {self.ranks * CALLS}\n"), run
            assert profile.attrs["complete"] == 1


def run_trial(mpi, seed):
    """Returns what was done to whom, or "missed". A job that fails keeps its directory."""
    trial = Trial(mpi, seed)
    try:
        run = trial.disturb()
        (run.directory.parent / f"{seed}.stderr").write_text(run.err)
        trial.check(run)
    except Exception as error:
        strays = [proc(pid, "cmdline") for pid in processes(trial.job)]
        kill_everything(trial.job)
        raise AssertionError(f"seed {seed}: {trial}, {trial.options}; alive: {strays}") from error
    shutil.rmtree(run.directory)
    return trial.outcome


def run_numbered(scratch, seed):
    compilers = sorted(installed_mpis().values())
    try:
        return run_trial(Mpi(compilers[seed % len(compilers)], scratch), seed)
    except AssertionError:
        traceback.print_exc()
        return "FAILED"


def main(count=500, first=1, at_once=4):
    scratch = Path(tempfile.mkdtemp(prefix="rankscope-kills-"))
    print(f"a job that fails stays in {scratch}", flush=True)
    with concurrent.futures.ProcessPoolExecutor(at_once) as pool:
        seeds = range(first, first + count)
        outcomes = collections.Counter(pool.map(run_numbered, [scratch] * count, seeds))
    for outcome, times in sorted(outcomes.items()):
        print(f"{times:5} {outcome}")
    if outcomes["FAILED"]:
        sys.exit(1)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
