"""A communicator is one row, whichever way it was made, and each world has a file."""

from answers import build
from harness import PRELOAD, Profile

OUTSIDE = -4

# name -> the parent's name, and each group's world ranks in order
MADE = {
    "group": ("MPI_COMM_WORLD", [[2, 0]]),
    "group again": ("MPI_COMM_WORLD", [[2, 0]]),
    "created": ("MPI_COMM_WORLD", [[2, 0]]),
    "first": ("MPI_COMM_WORLD", [[0]]),
    "rest": ("MPI_COMM_WORLD", [[2, 1]]),
    "inter": (None, [[0], [2, 1]]),
    "inter again": ("inter", [[0], [2, 1]]),
    "merged": ("inter", [[2, 1, 0]]),
    "grid": ("MPI_COMM_WORLD", [[0, 1]]),
    "row": ("grid", [[0, 1]]),
    "idup": ("MPI_COMM_WORLD", [[0, 1, 2]]),
    "unseen": (None, [[2, 1, 0]]),
    "named by the first": ("MPI_COMM_WORLD", [[0, 1, 2]]),
}


def test_identity_names_parents_and_members(mpi):
    profile = mpi.run(build(mpi, "communicators.c"), ranks=3).profile
    comms = profile["communicators"].set_index("id")
    members = profile["members"].sort_values("local_rank")
    barriers = profile["trace/calls"].query("function == 'MPI_Barrier'")
    assert sorted(comms["name"]) == sorted(["MPI_COMM_WORLD", *MADE])
    for comm in comms.drop(0).itertuples():
        parent, groups = MADE[comm.name]
        sides = members[members["comm"] == comm.Index].groupby("side")
        assert [list(side["rank"]) for _, side in sides] == groups
        assert comms["name"].get(comm.parent) == parent
        assert (comm.size, comm.inter) == (len(sum(groups, [])), len(groups) - 1)
        assert list(barriers[barriers["comm"] == comm.Index]["rank"]) == sorted(sum(groups, []))


def test_a_spawned_world_has_its_own_file(openmpi):
    """Debian's MPICH cannot spawn."""
    program = openmpi.build("spawner.c")
    run = openmpi.launch("-n", 2, program, env={"LD_PRELOAD": PRELOAD}).wait()
    assert run.status == 0, run.err
    child, parents = sorted(
        map(Profile, run.directory.glob("*.h5")), key=lambda p: "MPI_Comm_spawn" in p.calls()
    )
    assert [(p.attrs["ranks"], p.attrs["complete"]) for p in (child, parents)] == [(2, 1)] * 2
    assert (
        parents.calls("bytes_sent")["MPI_Send"] == child.calls("bytes_received")["MPI_Recv"] == 24
    )
    for profile in (child, parents):
        assert list(profile["trace/messages"]["peer"]) == [OUTSIDE] * 2
        assert list(profile["communicators"].query("inter == 1")["size"]) == [4]
        comms = profile["communicators"].query("id != 0").set_index("id")["size"]
        members = profile["members"].groupby("comm")["rank"].agg(list)
        assert sorted(zip(comms, members[comms.index])) == [(2, [0]), (2, [1]), *[(4, [0, 1])] * 2]
    assert parents.pairs() == {(0, OUTSIDE): (1, 12), (1, OUTSIDE): (1, 12)}
    assert child.pairs("receipts") == {(OUTSIDE, 0): (2, 24)}
