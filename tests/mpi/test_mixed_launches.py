"""Ranks that are not all preloaded, or not all alike, never wait for each other on our account."""

import pytest
from harness import PRELOAD
from trials import assert_gave_up, assert_like, bare, follow_advice, launch_each

PRELOADED = f"LD_PRELOAD={PRELOAD}"
# Two names for this machine are two nodes to Hydra.
TWO_NODES = ["-launcher", "fork", "-hosts", "localhost,127.0.0.1"]


@pytest.mark.parametrize(
    ("first", "second", "rank"),
    [([PRELOADED], [], 0), ([], [PRELOADED], 1), ([PRELOADED, "RANKSCOPE_MERGE=mpi"], [], 0)],
    ids=["first", "second", "wrongly-vouched-for"],
)
def test_only_some_ranks_may_be_preloaded(mpi, first, second, rank):
    run = launch_each(mpi, mpi.build("ring.c"), first, second)
    assert_like(run, bare(mpi, mpi.build("ring.c")))
    assert_gave_up(run, "offline", "not every rank is preloaded")
    assert list(run.profile["ranks"]["rank"]) == [rank]
    assert (run.profile.attrs["complete"], "ranks-missing" in run.profile.codes) == (0, True)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("MERGE=mpi", "MERGE=offline"),
        ("MERGE=offline", "TRACE=1M"),
        ("EVENTS=none TRACE=off BIND=pu", "EVENTS=perf::MINOR-FAULTS SHARD_SIZE=4k MERGE=mpi"),
    ],
)
def test_the_options_of_ranks_may_differ(mpi, first, second):
    own = [[PRELOADED, *(f"RANKSCOPE_{word}" for word in s.split())] for s in (first, second)]
    run = launch_each(mpi, mpi.build("ring.c"), *own)
    assert_like(run, bare(mpi, mpi.build("ring.c")))
    assert (run.profile.attrs["complete"], run.profile.calls()["MPI_Isend"]) == (1, 200)
    if "EVENTS" in first:
        counters = run.profile["counters"]
        assert set(zip(counters["rank"], counters["name"])) == {(1, "perf::MINOR-FAULTS")}
        assert set(run.profile["trace/calls"]["rank"]) == {1}
    else:
        assert_gave_up(run, "offline", "RANKSCOPE_MERGE=offline")


def test_a_rank_that_ends_before_another_has_a_spool_leaves_the_file_to_it(any_mpi):
    program = any_mpi.build("latecomer.c", "-rdynamic")
    run = any_mpi.run(program, env={"RANKSCOPE_MERGE": "offline"})
    assert (run.profile.attrs["complete"], run.spools) == (1, [])


@pytest.mark.parametrize("vouched", [False, True])
def test_open_mpis_programs_on_several_nodes_communicate_only_if_vouched_for(openmpi, vouched):
    """Each rank is told that it is alone on its node."""
    own = [PRELOADED, "OMPI_COMM_WORLD_LOCAL_SIZE=1", *["RANKSCOPE_MERGE=mpi"] * vouched]
    run = launch_each(openmpi, openmpi.build("ring.c"), own, own if vouched else [])
    assert_like(run, bare(openmpi, openmpi.build("ring.c")))
    if vouched:
        assert (run.said, run.profile.attrs["complete"]) == ([], 1)
    else:
        assert "several programs" in run.said[0]
        assert list(follow_advice(run.directory, run.said)["ranks"]["rank"]) == [0]


def on_two_nodes(mpich, first, second):
    run = launch_each(mpich, mpich.build("ring.c"), first, second, flags=TWO_NODES)
    assert_like(run, bare(mpich, mpich.build("ring.c")))
    return run


def test_programs_on_two_nodes_that_are_all_preloaded_merge_through_mpi(mpich):
    run = on_two_nodes(mpich, [PRELOADED], [PRELOADED, "RANKSCOPE_MERGE=mpi"])
    assert (run.said, run.profile.attrs["complete"]) == ([], 1)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_whole_node_may_lack_the_preload(mpich, rank):
    run = on_two_nodes(mpich, *[[PRELOADED] * (rank == other) for other in (0, 1)])
    assert len(run.said) == 2 and "not every rank is preloaded" in run.said[0]
    profile = follow_advice(run.directory, run.said)
    assert (list(profile["ranks"]["rank"]), profile.calls()["MPI_Isend"]) == ([rank], 100)
