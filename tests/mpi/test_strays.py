"""A helper that is stuck or stopped ends all the same, also when whoever started it is gone."""

import signal

import pytest
from layouts import with_helpers
from test_deaths import assert_died_with_rank_1_waiting, assert_has_the_work, start
from trials import (
    HELPER,
    left_behind,
    proc,
    processes,
    recover,
    send,
    settled,
    wait_until,
    watchers,
)

HASTY = {"RANKSCOPE_DEADLINE": 1}
HUNG = {"RANKSCOPE_OUTPUT": "hung/out.h5"}


@pytest.fixture
def launch(any_mpi, tmp_path):
    """Starts dies.c with helpers that first run these lines. Kills whatever outlasts the test."""
    jobs = []

    def launch(how, env, **scripts):
        (setting,) = with_helpers(tmp_path, **scripts)
        jobs.append(start(any_mpi, how, preload=setting.partition("=")[2], env=HASTY | env))
        return jobs[-1]

    yield launch
    for job in jobs:
        send(signal.SIGKILL, processes(job))


def preloading(mpi, *sources, flags=()):
    files = [mpi.build(source, "-w", "-shared", "-fPIC", *flags) for source in sources]
    return f"export LD_PRELOAD={':'.join(map(str, files))}"


def test_a_child_of_the_watcher_that_first_runs_after_its_end(any_mpi, launch, tmp_path):
    env = HUNG | {"MARK": tmp_path / "forked", "RANKSCOPE_DEADLINE": 8}
    job = launch("pause", env, watcher=preloading(any_mpi, "slow_child.c", "hung.c"))
    wait_until(env["MARK"].exists)
    send(signal.SIGKILL, watchers(job))
    (job.directory / "go").touch()
    assert settled(job.wait()).status == 0


def test_a_writer_on_a_hung_file_system_whose_watcher_was_killed(any_mpi, launch):
    hangs = f'[ "$1" != finish ] || {{ {preloading(any_mpi, "hung.c")}; : >"$JOB_DIRECTORY/at"; }}'
    job = launch("sigkill", HUNG | {"RANKSCOPE_DEADLINE": 2}, writer=hangs)
    wait_until((job.directory / "at").exists)
    send(signal.SIGKILL, watchers(job))
    assert processes(job, HELPER.name)
    assert_died_with_rank_1_waiting(recover(settled(job.wait()).directory))


def test_the_sweeper_of_a_writer_whose_file_system_hung_in_the_end(any_mpi, launch):
    job = launch("well", HUNG, writer=preloading(any_mpi, "hung.c", flags=["-DAT_REMOVAL"]))
    assert settled(job.wait()).status == 0
    assert (job.directory / "hung/out.h5").exists()


def test_a_stopped_writer_whose_watcher_was_killed_does_its_work(any_mpi, launch):
    options = {"RANKSCOPE_CHECKPOINT": "off", "RANKSCOPE_DEADLINE": 30}
    job = launch("sigkill", options, writer=preloading(any_mpi, "stops.c"))
    wait_until(
        lambda: any(b"(stopped)" in proc(pid, "status") for pid in processes(job, HELPER.name))
    )
    send(signal.SIGKILL, watchers(job))
    assert_has_the_work(left_behind(job.wait()))
