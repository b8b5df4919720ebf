"""One program gives the same counts and bytes in every binding, on every MPI."""

import re
import sys
from importlib.util import find_spec

import pytest
from answers import losses, need_fortran, nonzero
from harness import PROGRAMS
from prerequisites import need

# gfortran checks the calls of a routine without an interface against each other.
FORTRAN = {
    "mpif.h": ["-DUSE_HEADER", "-fallow-argument-mismatch", "-w"],
    "use mpi": ["-DUSE_MODULE", "-w"],
    "mpi_f08": ["-DUSE_F08"],
}

ONCE = """Init Comm_rank Comm_split Comm_set_name Comm_get_name Get_count Barrier Type_contiguous
Type_commit Recv_init Send_init Type_free Mprobe Wait Win_create Win_free File_open File_close
Comm_free Finalize"""
TWICE = "Waitany Waitsome Testany Testsome Testall Test Waitall Win_fence"

# Over both ranks: calls that were not fruitless polls, bytes sent, bytes received.
ANSWERS = {
    **dict.fromkeys(ONCE.split(), (2, 0, 0)),
    **dict.fromkeys(TWICE.split(), (4, 0, 0)),
    "Request_free": (6, 0, 0),
    "Send": (2, 24, 0),
    "Recv": (2, 0, 24),
    "Sendrecv": (2, 20, 20),
    "Ssend": (26, 392, 0),
    "Irecv": (26, 0, 392),
    "Startall": (4, 96, 96),
    "Isend": (2, 72, 0),
    "Mrecv": (2, 0, 72),
    "Bcast": (2, 20, 20),
    "Allreduce": (2, 32, 32),
    "Allgather": (2, 24, 48),
    "Gatherv": (2, 12, 12),
    "Alltoallw": (2, 32, 32),
    "Put": (2, 48, 0),
    "File_write_at_all": (2, 56, 0),
    "File_read_at": (2, 0, 16),
}
PAIRS = {(0, 1): (18, 300), (1, 0): (18, 304)}
CHECKSUM = "checksum 172735\n"


def check_answers(run):
    calls = run.profile["calls"].eval("count = count - fruitless")
    sums = calls.groupby("function")[["count", "bytes_sent", "bytes_received"]].sum()
    found = {name[4:]: tuple(row) for name, row in zip(sums.index, sums.values.tolist())}
    assert found == ANSWERS
    assert run.profile.pairs("messages") == run.profile.pairs("receipts") == PAIRS
    assert "the other way" in set(run.profile["communicators"]["name"])
    assert not losses(run.profile)
    assert run.out == CHECKSUM


@pytest.mark.parametrize("binding", ["C", *FORTRAN])
def test_counts_bytes_lines_and_results(mpi, binding):
    if binding != "C":
        need_fortran(mpi)
    source = PROGRAMS / ("known.c" if binding == "C" else "known.F90")
    program = mpi.build(source, *FORTRAN.get(binding, []))
    assert mpi.run(program, preload=None).out == CHECKSUM
    run = mpi.run(program)
    check_answers(run)

    # gfortran gives a statement the line where it ends.
    text = source.read_text()
    lines = re.sub(r"(.*)&\n", r"\n\1", text).splitlines()
    for site in run.profile["sites"].itertuples():
        assert site.file == str(source)
        # gfortran 12 leaves some calls through an interface on the first line of their block.
        line = lines[site.line - 1]
        misplaced = binding in ("use mpi", "mpi_f08") and re.match(
            " *(program|subroutine|do) ", line
        )
        assert f"{site.function}(" in line or misplaced
        assert not misplaced or ANSWERS[site.function[4:]][1:] == (0, 0)


@pytest.mark.parametrize("binding", ["mpif.h", "mpi_f08"])
def test_fortran_that_python_loads_has_its_own_in_place_and_ignored_status(mpi, binding):
    need_fortran(mpi)
    library = mpi.build("known.F90", *FORTRAN[binding], "-DLIBRARY", "-shared", "-fPIC")
    check_answers(mpi.run(sys.executable, "-c", f"import ctypes; ctypes.CDLL('{library}').known()"))


@pytest.mark.parametrize("binding", ["use mpi", "mpi_f08"])
def test_sessions_partitions_and_large_counts_from_fortran(mpich, binding):
    need_fortran(mpich)
    profile = mpich.run(mpich.build("mpi4.F90", *FORTRAN[binding])).profile
    large = "_c" * (binding == "mpi_f08")
    expected = {"MPI_Start": 48, f"MPI_Alltoallv{large}": 40}
    assert nonzero(profile, "bytes_sent") == nonzero(profile, "bytes_received") == expected
    assert profile.pairs("messages") == profile.pairs("receipts") == {(0, 1): (1, 48)}
    assert profile.calls()["MPI_Session_init"] == profile.calls()["MPI_Session_finalize"] == 2


def test_mpi4py(debian):
    need(find_spec("mpi4py"), "python3-mpi4py")
    run = debian.run(sys.executable, PROGRAMS / "objects.py")
    profile = run.profile
    pickled = int(run.out)

    assert nonzero(profile, "bytes_sent") == {
        "MPI_Ssend": 40,
        "MPI_Allreduce": 128,
        "MPI_Send": pickled,
    }
    assert nonzero(profile, "bytes_received") == {
        "MPI_Irecv": 40,
        "MPI_Allreduce": 128,
        "MPI_Mrecv": pickled,
    }
    expected = {(0, 1): (2, 20 + pickled), (1, 0): (1, 20)}
    assert profile.pairs("messages") == profile.pairs("receipts") == expected
    assert profile.calls()["MPI_Init_thread"] == profile.calls()["MPI_Finalize"] == 2
