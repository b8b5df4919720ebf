"""Puts jobs in awkward surroundings, compares them with bare runs, and recovers the dead ones."""

import contextlib
import functools
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import BUILD, PRELOAD, RANKSCOPE, Mpi, Profile
from hosts import ENVIRONMENT, HOSTS, UNSHARE, need_hosts

HELPER = BUILD / "libexec/rankscope/rankscope-write"
WATCHER = HELPER.with_name("rankscope-watch")
QUIET = {"RANKSCOPE_QUIET": 1}


class Within(Mpi):
    """An MPI whose launcher is started by another command."""

    def __init__(self, mpi, *command, scratch=None):
        super().__init__(mpi.mpicc, scratch or mpi.scratch)
        self.launcher, *self.words = *command, mpi.launcher

    def launch(self, *arguments, **where):
        return super().launch(*self.words, *arguments, **where)


class Spread(Within):
    """An MPI that puts `each` ranks on each of two test hosts, with spools in their /dev/shm."""

    def __init__(self, mpi, each=1):
        need_hosts()
        super().__init__(mpi, *UNSHARE, HOSTS, "up", 2)
        is_hydra = b"HYDRA" in subprocess.check_output([mpi.launcher, "--version"])
        hydra = ["-launcher", "rsh", "-launcher-exec", HOSTS]
        self.words += hydra if is_hydra else ["--bind-to", "none"]
        self.words += ["-host", f"host1:{each},host2:{each}"]

    def launch(self, *arguments, env=None, **where):
        env = {**ENVIRONMENT, "RANKSCOPE_SPOOL": "", **(env or {})}
        return super().launch(*arguments, env=env, **where)


def with_mounts(mpi, script="", **options):
    """Runs in a mount namespace, after a tmpfs on each of these subdirectories and a script."""
    unshare = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    if subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", mpi.scratch]).returncode:
        pytest.skip("mount namespaces are not allowed here")
    mounts = [f"mkdir {at}; mount -t tmpfs -o {how} none {at}" for at, how in options.items()]
    return Within(mpi, *unshare, "sh", "-ec", "\n".join([*mounts, script, 'exec "$@"']), "sh")


def copy_install(prefix):
    """What a job needs of an install, to be damaged or given away. Returns its preload."""
    for file in [PRELOAD, HELPER, WATCHER, *BUILD.glob("lib/rankscope/backend-*")]:
        copy = prefix / file.relative_to(BUILD)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return prefix / PRELOAD.relative_to(BUILD)


@functools.cache
def unwatched(mpi):
    """The preload of an install without a watcher, under which a dead job's spools stay."""
    prefix = Path(tempfile.mkdtemp(dir=mpi.scratch))
    preload = copy_install(prefix)
    (prefix / WATCHER.relative_to(BUILD)).unlink()
    (prefix / WATCHER.relative_to(BUILD)).symlink_to(shutil.which("true"))
    return preload


def processes(job, name=""):
    """The ids of a job's processes whose names start so. Their environments name its directory."""
    found, mark = [], os.fsencode(f"JOB_DIRECTORY={job.directory}\0")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/comm", "rb") as comm:
            if comm.read().startswith(name.encode()) and mark in proc(pid, "environ"):
                found.append(int(pid))
    return found


def proc(pid, file):
    return Path(f"/proc/{pid}/{file}").read_bytes()


def watchers(job):
    """Without the children that they fork, which lead no session."""
    found = []
    for pid in processes(job, WATCHER.name):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == pid and b"\0watch\0" in proc(pid, "cmdline"):
                found.append(pid)
    return found


def send(number, pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def kill_everything(job):
    """As a scheduler kills a job's cgroup: the watchers get no chance to react."""
    send(signal.SIGKILL, watchers(job))
    while pids := processes(job):
        send(signal.SIGKILL, pids)
    return job.wait()


def settled(run):
    """Waits for the job's watchers to end. Until then files may still come and go."""
    wait_until(lambda: not processes(run, "rankscope-w"))
    return run


def left_behind(run):
    """The file that the watchers of a dead job have written."""
    (file,) = settled(run).directory.glob("*.h5")
    return Profile(file)


@functools.cache
def bare(mpi, *command, ranks=2):
    return mpi.run(*command, ranks=ranks, preload=None)


def assert_like(run, reference):
    assert (run.status, run.out) == (reference.status, reference.out), run.err


def unharmed(mpi, *command, ranks=2, env=None, reference=None, **how):
    """Runs a job without the closing lines, and checks that it ends as a bare one does."""
    run = mpi.run(*command, ranks=ranks, env={**QUIET, **(env or {})}, **how)
    assert_like(run, reference or bare(mpi, *command, ranks=ranks))
    return run


def launch_each(mpi, program, *settings, flags=()):
    """One rank of `program` for each list of variables, in a multi-program launch."""
    words = [word for own in settings for word in (":", "-n", 1, "env", *own, program)]
    return mpi.launch(*flags, *words[1:], env=QUIET).wait()


def assert_gave_up(run, code, words, profile=None):
    """One line and a row of diagnostics say so. Returns the ranks that have the row."""
    assert len(run.said) == 1 and words in run.said[0], run.err
    rows = (profile or run.profile)["diagnostics"]
    rows = rows[(rows["code"] == code) & rows["message"].str.contains(words, regex=False)]
    assert len(rows) > 0
    return set(rows["rank"])


def rankscope(*arguments, directory=None):
    done = subprocess.run(
        [RANKSCOPE, *map(str, arguments)], cwd=directory, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def report(path):
    return json.loads(rankscope("report", "--json", path))


def recover(directory, *arguments):
    name = rankscope("recover", *(arguments or ["spool"]), directory=directory).rstrip("\n")
    return Profile(directory / name)


def hint(directory):
    (file,) = directory.glob("*.recover.txt")
    return file.read_text().splitlines()


def follow_advice(directory, text):
    """Runs the command in a message or a hint, as a user who pastes it would."""
    (command,) = {line.split("rankscope recover")[1] for line in text if "recover -o" in line}
    return recover(directory, *shlex.split(command))


def wait_until(condition, pause=0.01):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return result
