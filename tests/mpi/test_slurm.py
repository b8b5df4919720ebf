"""Jobs under a real Slurm, whose two nodes are test hosts."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import ENVIRONMENT as LOCAL
from harness import PROGRAMS, RANKSCOPE, Job, Profile
from hosts import ENVIRONMENT, HOSTS, PATH, UNSHARE, need_hosts
from prerequisites import need
from trials import recover

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="Slurm needs root")


def recipe(start):
    manual = (Path(__file__).parents[2] / "docs/recovery.md").read_text()
    return re.search(f"^```\\w+\n({start}.*?)^```", manual, re.S | re.M)[1]


def run(directory, script, epilogue=""):
    need(shutil.which("slurmd", path=PATH), "slurmd")
    need_hosts()
    (directory / "epilogue").write_text(f"#!/bin/sh\n{epilogue}")
    (directory / "epilogue").chmod(0o700)
    own_processes = ["--pid", "--kill-child", "--mount-proc"]
    command = [*UNSHARE, *own_processes, HOSTS, "up", 2, PROGRAMS / "slurm.sh", script]
    environment = LOCAL | ENVIRONMENT | {"PATH": f"{RANKSCOPE.parent}:{PATH}"}
    done = Job(command, directory, {k: str(v) for k, v in environment.items()}).wait()
    assert done.status == 0, done.err
    return done


def test_srun(debian, tmp_path):
    ring = debian.build("ring.c")
    # Slurm 22.05's srun may not return from a heterogeneous job, even a bare one. The ranks do.
    (tmp_path / "rank").write_text('"$@"; echo $? >>statuses\n')
    (tmp_path / "statuses").touch()
    script = f"""
        srun -N2 -n5 rankscope run {ring}
        export SLURM_PMIX_FENCE=ring # or a bare rank's first message may crash another in MPI_Init
        srun -w host1 -n2 sh rank rankscope run -o part.h5 {ring} : -w host2 -n2 sh rank {ring} \\
            >out 2>err &
        until [ $(wc -l <statuses) = 4 ] && [ -s out ] && grep -q 'several programs' err; do
            sleep 0.1
        done
        cat out statuses
    """
    done = run(tmp_path, script)
    assert done.out == "checksum 25750\nchecksum 20400\n" + "0\n" * 4
    profile = done.profile
    assert profile.path.name.startswith("rankscope-ring-1-")
    assert list(profile["nodes"]["host"]) == ["host1", "host2"]
    assert (profile.attrs["complete"], profile.calls()["MPI_Isend"]) == (1, 500)
    assert "this launch has several programs" in (tmp_path / "err").read_text()


def test_no_message_of_ours_reaches_a_rank_that_is_still_starting(debian, tmp_path):
    straggler = debian.build("straggler.c", "-rdynamic")
    launch = "srun -N2 -n2 --kill-on-bad-exit"
    done = run(tmp_path, f"{launch} {straggler}; {launch} rankscope run {straggler}")
    assert done.out == "was late\n" * 2
    assert (done.profile.attrs["complete"], done.profile.calls()["MPI_Barrier"]) == (1, 2)


def cancel_a_deadlock(directory, how, epilogue=""):
    script = f"""
        sbatch -N2 -n2 job
        until [ -e ready ]; do sleep 0.1; done
        scancel {how} 1
        while [ "$(squeue --noheader)" ]; do sleep 0.1; done
    """
    run(directory, script, epilogue)


def assert_saved(profile):
    assert list(profile["nodes"]["host"]) == ["host1", "host2"]
    assert (profile.attrs["complete"], profile.calls()["MPI_Sendrecv"]) == (0, 40)


def test_the_manuals_batch_script_saves_a_job_at_its_time_limit(debian, tmp_path):
    application = f"{debian.build('dies.c')} deadlock"
    (tmp_path / "job").write_text(recipe("#!/bin/bash").replace("./app", application))
    cancel_a_deadlock(tmp_path, "--batch --signal USR1")
    assert_saved(Profile(tmp_path / "died-1.h5"))
    assert not [*tmp_path.glob("**/*.spool"), *tmp_path.glob("*.recover.txt")]


def test_the_manuals_epilogue_saves_a_cancelled_job(debian, tmp_path):
    application = f"{debian.build('dies.c')} deadlock"
    (tmp_path / "job").write_text(f"#!/bin/sh\nsrun rankscope run {application}\n")
    cancel_a_deadlock(tmp_path, "", recipe("for spools").replace("/scratch", str(tmp_path)))
    assert_saved(recover(tmp_path, "root/rankscope-spools"))
