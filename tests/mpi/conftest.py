"""The MPIs and LAMMPS's input, as fixtures."""

from pathlib import Path

import pytest
from harness import Mpi, installed_mpis
from prerequisites import need


def make(name, tmp_path_factory):
    need(name in installed_mpis(), f"a backend for {name}")
    return Mpi(installed_mpis()[name], tmp_path_factory.mktemp(name))


@pytest.fixture(scope="session", params=sorted(installed_mpis()))
def mpi(request, tmp_path_factory):
    """Each MPI in turn."""
    return make(request.param, tmp_path_factory)


@pytest.fixture(scope="session")
def openmpi(tmp_path_factory):
    return make("openmpi", tmp_path_factory)


@pytest.fixture(scope="session")
def mpich(tmp_path_factory):
    return make("mpich", tmp_path_factory)


@pytest.fixture(scope="session")
def any_mpi(tmp_path_factory):
    """For what does not depend on the MPI."""
    return make(max(installed_mpis()), tmp_path_factory)


@pytest.fixture
def debian(openmpi):
    """The MPI that Debian's programs are built against."""
    if str(openmpi.mpicc.parent) != "/usr/bin":
        pytest.skip("Debian's programs need Debian's Open MPI")
    return openmpi


@pytest.fixture
def melt():
    path = Path("/usr/share/lammps/examples/melt/in.melt")
    need(path.exists(), "lammps and lammps-examples")
    return path
