"""Real programs, as Debian builds them against Open MPI, give their usual results and a profile."""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

from harness import PRELOAD
from prerequisites import need
from trials import rankscope


def check_whole(profile):
    assert profile.attrs["complete"] == 1
    assert profile.pairs() == profile.pairs("receipts") != {}
    subprocess.run(["h5dump", "-d", "calls", profile.path], check=True, stdout=subprocess.DEVNULL)


def test_lammps(debian, melt):
    def thermodynamics(run):
        return re.search(r"^ *Step.*?(?=^Loop time)", run.out, re.S | re.M)[0]

    command = ["lmp", "-in", melt]
    run = debian.launch("-np", 2, "-x", f"LD_PRELOAD={PRELOAD}", *command).wait()
    assert thermodynamics(run) == thermodynamics(debian.run(*command, preload=None))
    assert run.profile.path.name.startswith("rankscope-lmp-")
    check_whole(run.profile)
    assert run.profile["sites"]["symbol"].str.contains("CommBrick::forward_comm").any()
    assert "MPI_Send" in rankscope("report", run.profile.path)


def test_hpcc(debian, tmp_path):
    need(shutil.which("hpcc"), "hpcc")
    # The input's lines are positional: 6 is the size of the problem, 11 and 12 the grid of ranks.
    lines = "- - out 8 1 200 1 40 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8 0 0 0 0 0"
    (tmp_path / "hpccinf.txt").write_text(lines.replace(" ", "\n") + "\n")
    run = debian.run("hpcc", directory=tmp_path, timeout=300)
    results = (tmp_path / "hpccoutf.txt").read_text()
    assert "Success=1" in results and "HPL_N=200" in results
    check_whole(run.profile)


def test_mpi4py(debian):
    need(find_spec("mpi4py"), "python3-mpi4py")
    script = """if True:
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        received = bytearray(100)
        for _ in range(5):
            world.Sendrecv(b"x" * 30, 1 - world.rank, recvbuf=received)
        print(f"{received.count(b'x')};", end="")
    """
    run = debian.run(sys.executable, "-c", script)
    assert run.out == "30;30;"
    assert run.profile.pairs() == {(0, 1): (5, 150), (1, 0): (5, 150)}
    check_whole(run.profile)
