"""Totals stay exact when threads complete each other's requests."""

from answers import build, check_stated, losses

EACH = 1000  # messages of one thread


def test_bytes_go_to_the_thread_and_site_that_posted(mpi):
    profile = mpi.run(build(mpi, "handover.c", "-pthread")).profile
    pairs = dict.fromkeys([(0, 1), (1, 0)], (4 * EACH, 40 * EACH))
    assert profile.pairs("messages") == profile.pairs("receipts") == pairs
    assert not losses(profile)

    calls = profile["calls"].query("thread > 0")
    threads = calls.pivot(index=["rank", "thread"], columns="function")
    assert threads["count"].values.tolist() == [[EACH, EACH, 100]] * 8
    sent = threads["bytes_sent"]["MPI_Isend"]
    assert list(threads["bytes_received"]["MPI_Irecv"]) == list(sent)
    assert sorted(sent) == sorted(2 * [4 * ints * EACH for ints in (1, 2, 3, 4)])

    received = profile["trace/messages"].query("event == 1")
    assert (received["thread"] != received["post_thread"]).all()
    assert received.groupby(["rank", "post_thread"])["bytes"].sum().to_dict() == sent.to_dict()


def test_a_call_outlives_its_datatype_and_communicator_and_leaves_out_a_pause(mpi):
    run = mpi.run(build(mpi, "meanwhile.c", "-pthread"))
    check_stated(run)
    threads = run.profile["calls"].query("rank == 0 and function != 'MPI_Init_thread'")
    times = threads.groupby("thread")[["total_ns", "compute_ns"]].sum().sum(axis=1)
    rank = run.profile["ranks"].iloc[0]
    assert rank["paused_ns"] >= 500e6 and times.max() <= rank["wall_ns"] + 1e6


def test_a_neighbourhood_collective_outlives_its_communicator_or_a_pause(mpich):
    """Open MPI 4.1 crashes on this by itself."""
    run = mpich.run(build(mpich, "meanwhile.c", "-pthread"), "ring")
    check_stated(run)
    assert "call-paused" in run.profile.codes
