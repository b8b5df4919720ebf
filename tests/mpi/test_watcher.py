"""The watcher: unseen by the job, ending with it, and saving what its ranks cannot."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import BUILD, PRELOAD, Profile
from test_deaths import assert_died_with_rank_1_waiting, assert_has_the_work, start
from trials import (
    HELPER,
    WATCHER,
    Spread,
    Within,
    copy_install,
    follow_advice,
    hint,
    kill_everything,
    left_behind,
    proc,
    processes,
    recover,
    send,
    settled,
    unwatched,
    wait_until,
    watchers,
    with_mounts,
)

RELEASES_SPOOLS = Path(__file__).parents[1] / "format/fixtures/v1/died"


@pytest.fixture(params=["one node", "two nodes"])
def nodes(request, mpi):
    """Each MPI on one node and on two, and how many watchers that makes."""
    return (mpi, 1) if request.param == "one node" else (Spread(mpi), 2)


STARTED = []


@pytest.fixture(autouse=True)
def no_job_outlives_its_test():
    """A deadlock that a failing test left would spin for ever."""
    yield
    while STARTED:
        send(signal.SIGKILL, processes(STARTED.pop()))


def start_watched(mpi, how, count=1, **where):
    """Returns once the ranks have done their work, and each watcher has its lock on the job."""
    job = start(mpi, how, **where)
    STARTED.append(job)
    wait_until((job.directory / "ready").exists)
    wait_until(lambda: sum(b".spool" in proc(pid, "maps") for pid in watchers(job)) == count)
    return job


def release(job):
    (job.directory / "go").touch()
    return job.wait()


def checkpoints(job):
    return list(job.directory.glob("*.parts/[!.]*"))


def await_fresh_checkpoints(job, count):
    """The next one of each node may have been begun before now, but not the one after it."""
    for _ in range(2):
        since = time.time()
        paths = wait_until(lambda: len(checkpoints(job)) == count and checkpoints(job))
        wait_until(lambda: all(path.stat().st_mtime > since for path in paths))  # noqa: B023


def leftovers(run):
    names = {path.name for path in run.directory.rglob("*")}
    return names - {"spool", "ready", "go"}


def holds_only(pid, prefixes):
    with contextlib.suppress(FileNotFoundError):
        return all(os.readlink(fd).startswith(prefixes) for fd in Path(f"/proc/{pid}/fd").iterdir())


def test_it_has_nothing_of_the_ranks(any_mpi):
    job = start_watched(any_mpi, "pause")
    try:
        (watcher,), ranks = watchers(job), processes(job, "dies")
        own = "/dev/null", "anon_inode:", f"{job.directory}/spool/", *map("/proc/{}/".format, ranks)
        wait_until(lambda: holds_only(watcher, own))  # it opens other files for a moment
        parent = int(proc(watcher, "stat").split()[3])
        environment, libraries = proc(watcher, "environ"), proc(watcher, "maps")
        cpus = os.sched_getaffinity(watcher)
    finally:
        release(job)
    assert len(ranks) == 2 and parent not in ranks
    assert b"\0LD_PRELOAD=" not in environment
    assert not re.search(rb" r-xp .*libmpi", libraries)  # it maps them only to read, for unwinding
    assert cpus >= os.sched_getaffinity(0)


def start_childless(mpi, *arguments, prefix=()):
    command = "env", f"LD_PRELOAD={PRELOAD}", mpi.build("childless.c"), *arguments
    job = mpi.launch("-n", 1, *prefix, *command, env={"RANKSCOPE_CHECKPOINT": 0.05})
    STARTED.append(job)
    wait_until(lambda: checkpoints(job))
    return job


@pytest.mark.parametrize("role", [[], ["subreaper"]])
def test_the_program_can_neither_wait_for_it_nor_hear_of_its_death(mpi, role):
    job = start_childless(mpi, *role)
    send(signal.SIGKILL, watchers(job))
    settled(job)
    assert release(job).out == f"children 0, signals 0, subreaper {len(role)}\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="a PID namespace needs root")
def test_nor_can_the_first_process_of_a_pid_namespace(any_mpi):
    run = release(start_childless(any_mpi, prefix=["unshare", "--pid", "--fork", "--mount-proc"]))
    assert run.out.startswith("children 0")
    assert run.profile.attrs["complete"] == 1 and "watcher" not in run.profile.codes


@pytest.mark.skipif(os.geteuid() != 0, reason="a PID namespace needs root")
def test_it_sees_the_death_of_a_rank_in_another_pid_namespace(openmpi):
    """Rank 0 has to start the watcher, which would die with the other's namespace."""
    late = openmpi.build("latecomer.c", '-DAWAITED="spool/*/.watcher"', "-shared", "-fPIC")
    rank = "env", f"LD_PRELOAD={PRELOAD}:{late}", openmpi.build("dies.c", "-rdynamic"), "deadlock"
    apart = "unshare", "--pid", "--kill-child", "--mount-proc", *rank
    job = openmpi.launch("--mca", "btl", "self,tcp", "-n", 1, *rank, ":", "-n", 1, *apart)
    STARTED.append(job)
    wait_until((job.directory / "ready").exists)
    (watcher,) = wait_until(lambda: watchers(job))
    assert os.path.samefile(f"/proc/{watcher}/ns/pid", "/proc/self/ns/pid")
    send(signal.SIGKILL, processes(job, "dies"))
    assert_has_the_work(left_behind(job.wait()))


def test_a_job_that_ends_well_leaves_its_file_alone_and_no_process(nodes):
    job = start_watched(nodes[0], "pause", nodes[1], env={"RANKSCOPE_CHECKPOINT": 0.02})
    wait_until(lambda: len(checkpoints(job)) == nodes[1])
    run = settled(release(job))
    assert leftovers(run) == {run.profile.path.name}
    assert run.profile.attrs["complete"] == 1 and "watcher" not in run.profile.codes


def test_so_does_one_whose_output_only_rank_0_was_told(mpi):
    rank = f"LD_PRELOAD={PRELOAD}", mpi.build("dies.c", "-rdynamic"), "pause"
    ranks = "-n", 1, "env", "RANKSCOPE_OUTPUT=a/b.h5", *rank, ":", "-n", 1, "env", *rank
    job = Spread(mpi).launch(*ranks, env={"RANKSCOPE_CHECKPOINT": 0.02})
    wait_until(lambda: checkpoints(job))
    assert leftovers(settled(release(job))) == {"a", "b.h5"}


def test_a_killed_job_gets_its_file_and_a_hang_shows_its_length(nodes):
    job = start_watched(nodes[0], "deadlock", nodes[1])
    time.sleep(1.5)
    send(signal.SIGKILL, processes(job, "dies"))
    profile = left_behind(job.wait())
    assert_died_with_rank_1_waiting(profile)
    assert (profile["ranks"]["wall_ns"] > 1.4e9).all() and (profile["ranks"]["mpi_ns"] > 1e9).all()
    assert leftovers(job) == {profile.path.name}


def test_a_stopped_watcher_still_writes_the_file_of_a_dead_job(any_mpi):
    job = start_watched(any_mpi, "deadlock", env={"RANKSCOPE_DEADLINE": 1})
    send(signal.SIGSTOP, watchers(job))
    send(signal.SIGKILL, processes(job, "dies"))
    assert_died_with_rank_1_waiting(left_behind(job.wait()))


def test_each_rank_ends_at_its_own_death(openmpi):
    rank = "env", f"LD_PRELOAD={PRELOAD}", openmpi.build("dies.c", "-rdynamic"), "deadlock"
    job = openmpi.launch("-n", 2, "sh", "-c", '"$@"; sleep 60', "sh", *rank)
    STARTED.append(job)
    wait_until((job.directory / "ready").exists)
    first, second = processes(job, "dies")
    send(signal.SIGKILL, [first])
    wait_until(lambda: checkpoints(job))
    time.sleep(1)
    send(signal.SIGKILL, [second])
    ranks = left_behind(job)["ranks"].set_index("pid")
    kill_everything(job)
    ends = ranks["start_ns"] + ranks["wall_ns"]
    assert ends[second] - ends[first] > 0.9e9


def test_a_lost_node_counts_as_of_its_checkpoint(mpi):
    options = {"RANKSCOPE_CHECKPOINT": 0.05, "RANKSCOPE_DEADLINE": 2}
    job = start_watched(Spread(mpi), "deadlock", 2, env=options)
    await_fresh_checkpoints(job, 2)
    send(signal.SIGKILL, watchers(job)[:1])
    send(signal.SIGKILL, processes(job, "dies"))
    profile = left_behind(job.wait())
    assert_has_the_work(profile)
    assert profile.attrs["complete"] == 0


def test_checkpoints_outlast_every_process_and_the_spools(nodes):
    job = start_watched(nodes[0], "deadlock", nodes[1], env={"RANKSCOPE_CHECKPOINT": 0.05})
    await_fresh_checkpoints(job, nodes[1])
    kill_everything(job)
    shutil.rmtree(job.directory / "spool", ignore_errors=True)
    assert_died_with_rank_1_waiting(recover(job.directory, "-o", "died.h5", "."))
    assert_died_with_rank_1_waiting(follow_advice(job.directory, hint(job.directory)))


@pytest.mark.parametrize("warning", [signal.SIGTERM, signal.SIGURG])
def test_a_warning_brings_a_checkpoint_and_the_watcher_stays(any_mpi, warning):
    job = start_watched(any_mpi, "deadlock")
    assert not checkpoints(job)
    send(warning, watchers(job))
    wait_until(lambda: checkpoints(job))
    assert_has_the_work(recover(job.directory, "-o", "early.hdf", *job.directory.glob("*.parts")))
    send(signal.SIGTERM, processes(job, "dies") + watchers(job))
    assert_died_with_rank_1_waiting(left_behind(job.wait()))


def test_a_checkpoint_comes_before_the_time_limit(any_mpi):
    limit = int(time.time()) + 8
    job = start_watched(any_mpi, "deadlock", env={"SLURM_JOB_END_TIME": limit})
    (checkpoint,) = wait_until(lambda: checkpoints(job))
    kill_everything(job)
    assert limit - 5 < checkpoint.stat().st_mtime < limit


def test_checkpoints_can_be_turned_off(any_mpi):
    options = {"RANKSCOPE_CHECKPOINT": "off", "SLURM_JOB_END_TIME": int(time.time()) + 2}
    job = start_watched(any_mpi, "deadlock", env=options)
    send(signal.SIGTERM, watchers(job))
    time.sleep(1.5)
    assert not any(job.directory.glob("*.parts"))
    send(signal.SIGKILL, processes(job, "dies"))
    assert_died_with_rank_1_waiting(left_behind(job.wait()))


@pytest.mark.parametrize(("fate", "words"), [("KILL", "died"), ("STOP", "was not running")])
def test_a_job_is_whole_without_it_and_says_so(nodes, fate, words):
    job = start_watched(nodes[0], "pause", nodes[1])
    time.sleep(0.3)
    victims = watchers(job)
    send(signal.Signals[f"SIG{fate}"], victims)
    if fate == "STOP":
        time.sleep(5.1)  # ranks allow it a second and four ticks
    else:
        settled(job)
    run = release(job)
    send(signal.SIGCONT, victims)
    assert_has_the_work(run.profile)
    assert run.profile.attrs["complete"] == 1
    assert (
        run.profile["diagnostics"].query("code == 'watcher'")["message"].str.contains(words).any()
    )
    assert leftovers(settled(run)) == {run.profile.path.name}


def test_so_is_one_whose_watcher_cannot_start(any_mpi, tmp_path):
    preload = copy_install(tmp_path)
    (tmp_path / WATCHER.relative_to(BUILD)).unlink()
    run = start(any_mpi, "well", preload=preload, env={"RANKSCOPE_QUIET": 1}).wait()
    assert run.profile.attrs["complete"] == 1 and "watcher" in run.profile.codes
    assert len(run.said) == 1 and "cannot run" in run.said[0]


@pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK) or os.geteuid(), reason="needs FUSE")
@pytest.mark.parametrize("how", ["well", "sigkill"])
def test_a_file_system_that_never_answers_holds_no_watcher_and_costs_no_profile(any_mpi, how):
    script = """mkdir hung; exec 9<>/dev/fuse
        mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 none hung
        sleep 100 >/dev/null 2>&1 &"""
    options = {"RANKSCOPE_OUTPUT": "hung/a.h5", "RANKSCOPE_DEADLINE": 0.5}
    job = start(with_mounts(any_mpi, script), how, env=options)
    try:
        profile = left_behind(job.wait())
    finally:
        send(signal.SIGKILL, processes(job))
    assert_has_the_work(profile)
    assert leftovers(job) == {"a.h5", "hung"}


def test_it_works_for_an_ordinary_user(any_mpi):
    with tempfile.TemporaryDirectory() as name:
        home, mpi = Path(name), any_mpi
        preload = copy_install(home)
        program = shutil.copy(mpi.build("dies.c", "-rdynamic"), home)
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", "65534:65534", home], check=True)
            mpi = Within(mpi, "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
        places = {"HOME": home, "TMPDIR": home}
        run = mpi.run(program, "sigkill", preload=preload, directory=home, env=places)
        assert_died_with_rank_1_waiting(left_behind(run))


def leave_spools(mpi):
    """A job that died with no watcher. Returns it, and the options of one that comes after it."""
    dead = start(mpi, "sigkill", preload=unwatched(mpi), env={"RANKSCOPE_OUTPUT": "a/b.h5"}).wait()
    assert len(dead.spools) == 2
    return dead, {"RANKSCOPE_SPOOL": dead.directory / "spool"}


def run_later(mpi, options, **how):
    assert settled(start(mpi, "well", env=options, **how).wait()).profile.attrs["complete"] == 1


def test_a_later_job_saves_a_dead_ones_spools_and_frees_their_room(any_mpi):
    dead, options = leave_spools(any_mpi)
    run_later(any_mpi, options)
    (saved,) = dead.directory.glob("a/*.h5")
    assert_died_with_rank_1_waiting(Profile(saved))
    assert leftovers(dead) == {"a", f"b.{Profile(saved).attrs['job']}.h5"}


def test_a_rerun_keeps_its_output_for_itself(any_mpi):
    dead, options = leave_spools(any_mpi)
    output = dead.directory / "a/b.h5"
    rerun = start_watched(any_mpi, "pause", env=options | {"RANKSCOPE_OUTPUT": output})
    (saved,) = wait_until(lambda: list(output.parent.glob("*.h5")))
    settled(release(rerun))
    assert Profile(output).attrs["complete"] == 1
    assert_died_with_rank_1_waiting(Profile(saved))


def test_it_leaves_a_live_job_and_an_old_releases_spools_alone(any_mpi):
    live = start(any_mpi, "pause", preload=unwatched(any_mpi))
    STARTED.append(live)
    wait_until((live.directory / "ready").exists)
    old = shutil.copytree(RELEASES_SPOOLS, live.directory / "spool/job-old")
    old.chmod(0o700)
    before = sorted(live.directory.rglob("*"))
    run_later(any_mpi, {"RANKSCOPE_SPOOL": live.directory / "spool"})
    after = sorted(live.directory.rglob("*"))
    assert release(live).profile.attrs["complete"] == 1
    assert before == after


def test_spools_that_cannot_be_saved_stay_and_are_not_tried_again_at_once(any_mpi, tmp_path):
    dead, options = leave_spools(any_mpi)
    preload, writer = copy_install(tmp_path), tmp_path / HELPER.relative_to(BUILD)
    writer.write_text(
        f'#!/bin/sh\ncase "$*" in *{dead.spools[0].parent.name}*)\n'
        f'echo try >>{tmp_path}/tries; echo failed; exit 1;; esac\nexec {HELPER} "$@"\n'
    )
    for _ in range(2):
        run_later(any_mpi, options, preload=preload)
    assert (tmp_path / "tries").read_text() == "try\n"
    assert_died_with_rank_1_waiting(recover(dead.directory))
