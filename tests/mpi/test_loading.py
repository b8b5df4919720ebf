"""The program's use of dlopen works as it would bare, and each module keeps its own MPI."""

from answers import need_fortran
from trials import unharmed

SHARED = "-shared", "-fPIC"


def play(mpi, *steps):
    return unharmed(mpi, mpi.build("modules.c", "-Wl,--as-needed"), *steps, ranks=1)


def test_a_serial_stand_in_and_the_real_mpi_each_keep_their_callers(mpi):
    serial = mpi.build("module.c", "-DSERIAL", "-Wl,--as-needed", *SHARED)
    real = mpi.build("module.c", *SHARED)
    run = play(mpi, serial, "ranks", real, "begin", "ranks", serial, "ranks", real, "end")
    assert run.out == "ranks 77\nbegin 0\nranks 1\nranks 77\nend 0\n"
    assert run.profile.calls() == {"MPI_Init": 1, "MPI_Comm_size": 1, "MPI_Finalize": 1}


def test_a_fortran_module_can_be_unloaded_and_loaded_again(mpi):
    need_fortran(mpi)
    c, fortran = mpi.build("module.c", *SHARED), mpi.build("module.F90", *SHARED)
    filler = mpi.build("module.c", "-DSERIAL", *SHARED)  # takes the addresses that came free
    run = play(mpi, c, "begin", *[fortran, "meet", "close", filler] * 2, c, "end")
    assert run.profile.calls()["MPI_Barrier"] == 2


def test_first_calls_neither_clear_dlerror_nor_wait_for_the_loader(mpi):
    module = mpi.build("loads.c", "-DMODULE", *SHARED)
    run = unharmed(mpi, mpi.build("loads.c"), module, ranks=1)
    assert "absent.so" in run.out and run.profile.calls()["MPI_Comm_size"] == 1
