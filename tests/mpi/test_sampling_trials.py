"""Samples stay right, or are marked, when a job is paused, suspended or short of something."""

import re
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest
from test_sampling import BLOCKED, COMPUTE, IO, MPI, OPTIMISED, UNBOUND, Samples
from trials import WATCHER, copy_install, left_behind, processes, report, send, wait_until, watchers


@pytest.fixture(scope="module")
def program(any_mpi):
    return any_mpi.build("interludes.c", *OPTIMISED)


def test_pauses_at_the_ends_of_a_run_are_left_out(any_mpi, program):
    samples = Samples(any_mpi.run(program, "pauses", ranks=1, env=UNBOUND))
    (rank,) = samples.profile.raw("ranks").itertuples()
    assert samples.time(thread=0) == pytest.approx(rank.wall_ns / 1e9, abs=0.005)


@pytest.mark.parametrize("deadline", [30, 0.4], ids=["short", "long"])
def test_a_suspension_is_not_blamed_on_an_earlier_sleep(any_mpi, program, deadline):
    """In a long one the watcher goes on by itself."""
    job = any_mpi.start(program, "waits", ranks=1, env=UNBOUND | {"RANKSCOPE_DEADLINE": deadline})
    wait_until((job.directory / "ready").exists)
    suspended = watchers(job) + processes(job, program.name)
    send(signal.SIGSTOP, suspended)
    time.sleep(2.5)
    send(signal.SIGCONT, suspended[::-1])
    time.sleep(0.5)
    (job.directory / "go").touch()
    samples = Samples(job.wait())
    assert samples.time("nap") < samples.wall["nap"] + 0.5
    assert samples.time(state=BLOCKED, path=-1) > 2
    findings = report(samples.profile.path)["findings"]
    assert [each["frames"] for each in findings if each["code"] == "blocked"] == [[]]
    samples.assert_all_time_is_accounted()


def test_a_call_whose_site_is_not_recognised_is_counted_once(any_mpi, program):
    """Under the loader, a rank takes that for its program."""
    headers = subprocess.check_output(["readelf", "-l", program], text=True)
    loader = re.search(r"interpreter: (.*)\]", headers)[1]
    samples = Samples(any_mpi.run(loader, program, "talks", ranks=1, env=UNBOUND))
    assert samples.time("work", state=COMPUTE) == pytest.approx(samples.cpu["work"], rel=0.25)
    assert samples.time(state=MPI) < samples.wall["talk"] + 0.02


def test_a_job_that_dies_within_a_call_on_a_file_has_spent_that_time_there(any_mpi, program):
    run = any_mpi.run(program, "sticks", ranks=1, env=UNBOUND)
    samples = Samples(SimpleNamespace(profile=left_behind(run), out=""))
    assert samples.time("main", "stick", state=IO) > 1 > samples.time("nap")
    assert samples.profile.raw("series")["io_ns"].sum() > 1e9
    assert report(samples.profile.path)["breakdown"]["io"] > 0.45


def test_a_call_on_a_file_that_outlasts_the_run_has_its_time(any_mpi, program):
    samples = Samples(any_mpi.run(program, "leaves", ranks=1, env=UNBOUND))
    assert samples.time("open_leased", state=IO) > samples.time("open_leased", state=BLOCKED)
    assert samples.time("open_leased", state=IO) > 0.2


def with_watcher(prefix, script):
    """The preload of an install whose watcher is started after a line of shell."""
    preload = copy_install(prefix)
    watcher = prefix / "libexec/rankscope" / WATCHER.name
    watcher.write_text(f'#!/bin/sh\n{script}\nexec {WATCHER} "$@"\n')
    return preload


def test_a_rank_takes_little_of_the_watchers_address_space(any_mpi, program, tmp_path):
    preload = with_watcher(tmp_path, "ulimit -v 100000")
    samples = Samples(any_mpi.run(program, "naps", ranks=2, preload=preload, env=UNBOUND))
    assert set(samples.under("main", state=BLOCKED)["rank"]) == {0, 1}


def test_sampling_that_hangs_on_a_module_keeps_what_it_had_and_says_so(any_mpi, program, tmp_path):
    mock, sign = any_mpi.build("dead_disk.c", "-shared", "-fPIC"), tmp_path / "dead"
    preload = with_watcher(tmp_path, f"export LD_PRELOAD={mock} DEAD_DISK={sign}")
    samples = Samples(any_mpi.run(program, "hangs", sign, ranks=1, preload=preload, env=UNBOUND))
    assert samples.time("work") > 0 and "samples-lost" in samples.profile.codes
