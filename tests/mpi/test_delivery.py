"""From spools to the file, on either way, with a writer or a file system that lets the job down."""

import os
import re

import pytest
from harness import PRELOAD, Profile
from layouts import (
    HASTY,
    PRELOADED,
    SILENT_LAUNCHER,
    assert_in_time,
    assert_only_the_file_is_left,
    both_layouts,
    launch,
    with_helpers,
)
from trials import follow_advice, left_behind

both_ways = pytest.mark.parametrize("way", [[], SILENT_LAUNCHER], ids=["files", "mpi"])


def deliver(mpi, hosts, own, ranks=2, **env):
    return launch(mpi, hosts, [mpi.build("ends.c"), "plain"], [own] * ranks, env=env)


def assert_whole(profile, ranks=2):
    assert (profile.attrs["complete"], profile.calls()["MPI_Barrier"]) == (1, ranks)


@both_layouts
def test_a_clean_job_leaves_one_file_and_names_it(mpi, hosts):
    run = deliver(mpi, hosts, PRELOADED, ranks=4, RANKSCOPE_QUIET=0)
    file = run.profile.path
    assert re.fullmatch(r"rankscope: 4 ranks, \d+\.\d{3} s, \d+\.\d% in MPI", run.said[0])
    assert run.said[1:] == [
        f"rankscope: wrote {file}",
        f"rankscope: see where the time went: rankscope report {file}",
    ]
    assert_only_the_file_is_left(run)


def test_a_tree_with_a_middle_carries_spools_of_many_pieces(openmpi):
    """With more than 17 ranks some pass on what others send."""
    own = [*SILENT_LAUNCHER, *PRELOADED]
    profile = launch(openmpi, 0, [openmpi.build("chatter.c"), 80_000], [own] * 20).profile
    trace = profile["trace/calls"].query("function == 'MPI_Comm_size'")
    assert list(trace.groupby("rank").size()) == [80_000] * 20


FIRST_TIME = 'if [ "$1" != checkpoint ] && mkdir "$0.tried" 2>/dev/null; then {}; fi'


@both_layouts
@pytest.mark.parametrize("fate", ["kill -STOP $$", "head -c 100 >/dev/null; kill -KILL $$"])
def test_a_writer_that_is_stopped_or_killed_is_replaced(mpi, hosts, fate, tmp_path):
    run = deliver(mpi, hosts, with_helpers(tmp_path, writer=FIRST_TIME.format(fate)), **HASTY)
    assert run.said == [] and (tmp_path / "libexec/rankscope/rankscope-write.tried").exists()
    assert_whole(run.profile)
    assert_in_time(run)


@both_layouts
def test_an_output_on_a_file_system_that_hangs_gives_way(mpi, hosts, tmp_path):
    hung = mpi.build("hung.c", "-w", "-shared", "-fPIC")
    (preload,) = with_helpers(tmp_path, *[f"export LD_PRELOAD={hung}"] * 2)
    run = deliver(mpi, hosts, [f"{preload}:{hung}"], RANKSCOPE_OUTPUT="hung/out.h5", **HASTY)
    assert run.profile.path.name == "out.h5"
    assert_whole(run.profile)
    assert_in_time(run)


def test_so_does_a_spool_directory(mpi):
    hung = mpi.build("hung.c", "-w", "-shared", "-fPIC")
    run = deliver(mpi, 0, [f"LD_PRELOAD={PRELOAD}:{hung}"], RANKSCOPE_SPOOL="hung", **HASTY)
    assert len(run.said) == 1 and "does not answer): recording in /dev/shm" in run.said[0]
    assert_whole(run.profile)


def test_a_dead_node_is_waited_for_while_its_last_checkpoint_is_made(openmpi, tmp_path):
    """The other's rank has come to MPI_Finalize, and so might take the job to have ended well."""
    toils = '[ "$1$HOSTNAME" != checkpointhost2 ] || while ((SECONDS < 6)); do :; done'
    own = [with_helpers(tmp_path, writer=toils)] * 2
    env = {"RANKSCOPE_DEADLINE": 2, "RANKSCOPE_CHECKPOINT": 0.2}
    profile = left_behind(launch(openmpi, 2, [openmpi.build("ends.c"), "die"], own, env=env))
    assert list(profile["ranks"]["finalized"]) == [1, 0]


@both_ways
@pytest.mark.parametrize(
    ("fate", "why"), [("kill -KILL $$", "killed by signal 9"), ("kill -STOP $$", "no progress")]
)
def test_a_writer_that_never_works_leaves_a_command_to_paste(any_mpi, way, fate, why, tmp_path):
    name = "it's a $(name) é.h5"
    own = with_helpers(tmp_path, writer=fate, watcher="exit")
    run = deliver(any_mpi, 0, [*way, *own], RANKSCOPE_OUTPUT=name, **HASTY)
    assert run.status == 0 and len(run.said) == 1 and why in run.said[0], run.err
    assert_in_time(run)
    follow_advice(run.directory, run.said)
    assert_whole(Profile(run.directory / name))


@both_ways
def test_the_outcome_is_known_though_sigchld_is_ignored(any_mpi, way):
    own = [*way, "--ignore-signal=CHLD", *PRELOADED]
    assert "wrote" in deliver(any_mpi, 0, own, RANKSCOPE_QUIET=0).said[1]


def test_the_writer_inherits_nothing(openmpi, tmp_path):
    script = """
        sleep 0.2; /usr/bin/env > env; ls /proc/self/fd > fds
        grep SigIgn /proc/self/status > ignored; grep Cpus_allowed: /proc/$$/status > cpus"""
    own = ["--ignore-signal=USR1", *with_helpers(tmp_path, writer=script)]
    run = deliver(openmpi, 0, own, ranks=1, OMPI_MCA_hwloc_base_binding_policy="hwthread")
    seen = {name: (run.directory / name).read_text() for name in ("env", "fds", "ignored", "cpus")}
    assert not re.search("^LD_PRELOAD=", seen["env"], re.MULTILINE)
    assert seen["fds"].split() == ["0", "1", "2", "3"]  # the last is that of ls
    assert int(seen["ignored"].split()[1], 16) & 0x7FFFFFFF == 0
    allowed = int(seen["cpus"].split()[1].replace(",", ""), 16)
    assert all(allowed >> cpu & 1 for cpu in os.sched_getaffinity(0))


@both_layouts
@pytest.mark.parametrize("victims", [[0], [1], [0, 1, 2, 3]], ids=str)
def test_a_spool_that_is_only_in_memory_reaches_the_file(mpi, hosts, victims):
    no_room = mpi.build("no_spools.c", "-shared", "-fPIC")
    own = [[f"LD_PRELOAD={PRELOAD}" + f":{no_room}" * (rank in victims)] for rank in range(4)]
    run = launch(mpi, hosts, [mpi.build("ends.c"), "plain"], own)
    assert len(run.said) == 1 and "recording in memory" in run.said[0]
    assert_whole(run.profile, 4)
    assert_only_the_file_is_left(run)


@both_ways
def test_a_taken_name_is_said_even_when_quiet(any_mpi, way, tmp_path):
    (tmp_path / "out.h5").write_text("mine")
    run = deliver(any_mpi, 0, [*way, *PRELOADED], RANKSCOPE_OUTPUT=tmp_path / "out.h5")
    assert len(run.said) == 1 and run.said[0].endswith("out-2.h5")
    assert (tmp_path / "out.h5").read_text() == "mine"
