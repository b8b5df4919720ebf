"""Programs that state their own bytes, call by call, get exactly those."""

import pytest
from answers import build, check_stated, losses, need_fortran
from trials import unharmed

NO_TRACE = {"RANKSCOPE_TRACE": "off"}


def test_the_corners_of_point_to_point_need_no_trace(mpi):
    run = mpi.run(build(mpi, "corners.c"), env=NO_TRACE)
    check_stated(run)
    assert not losses(run.profile)
    assert run.profile["trace/calls"].empty


def test_a_message_past_4_gib(mpi):
    run = mpi.run(build(mpi, "huge.c"))
    check_stated(run)
    assert list(run.profile["trace/messages"]["bytes"]) == [4097 << 20] * 2
    assert list(run.profile["message_sizes"]["min_bytes"]) == [1 << 32] * 2


def test_every_form_of_every_collective_with_ignored_arguments_poisoned(mpi):
    check_stated(mpi.run(build(mpi, "collectives.c"), ranks=3))


def test_the_large_count_collectives(mpich):
    check_stated(mpich.run(build(mpich, "collectives.c", "-DLARGE"), ranks=3))


def check_windows_and_files(mpi, *flags, env=None):
    run = mpi.run(build(mpi, "windows_and_files.c", *flags), env=env)
    check_stated(run)
    # ROMIO calls MPI_* itself, and none of that is the application's.
    assert {module.rsplit("/")[-1] for module in run.profile["sites"]["module"]} == {
        "windows_and_files"
    }


def test_one_sided_calls_and_files(mpi):
    check_windows_and_files(mpi)


def test_files_through_open_mpis_romio(openmpi):
    """Open MPI 4.1 has no nonblocking collectives there, and crashes in them."""
    check_windows_and_files(openmpi, "-DNO_IALL", env={"OMPI_MCA_io": "^ompio"})


@pytest.mark.parametrize("arguments", [[], ["session"]], ids=["init", "session"])
def test_partitions_exchanges_and_large_counts(mpich, arguments):
    run = mpich.run(build(mpich, "mpi4.c"), *arguments)
    check_stated(run)
    assert run.profile.attrs["complete"] == 1
    assert losses(run.profile) == {"isendrecv"}


def test_delete_callbacks_run_on_time_and_may_use_requests(mpi):
    run = unharmed(mpi, build(mpi, "callbacks.c"), ranks=1)
    check_stated(run)
    assert losses(run.profile) == {"open-request"}


def test_statuses_that_a_failed_fortran_wait_left_alone_are_not_read(mpi):
    need_fortran(mpi)
    profile = unharmed(mpi, mpi.build("failed_wait.F90")).profile
    received = profile.calls("bytes_received", rank=0)["MPI_Irecv"]
    assert (received, losses(profile)) in [(12, set()), (0, {"failed-wait"})]


def test_what_is_left_out(mpi):
    run = mpi.run(build(mpi, "left_out.c"), ranks=1)
    check_stated(run)
    assert not {"MPI_Initialized", "MPI_Finalized", "MPI_Comm_size"} & set(run.profile.calls())
    assert losses(run.profile) == {"freed-request"}
    assert "communicator-limit" in run.profile.codes
    assert len(run.profile["communicators"]) == 65535
