"""Jobs under a real Slurm, whose two nodes are test hosts with a /dev/shm for each job."""

import os
import re
import shutil

import pytest
from harness import BUILD, PRELOAD, PROGRAMS, Job, Profile
from harness import ENVIRONMENT as LOCAL
from hosts import ENVIRONMENT, HOSTS, OVER_TCP, PATH, UNSHARE, need_hosts
from layouts import DEADLINE, is_open_mpi, with_helpers
from prerequisites import need
from test_delivery import FIRST_TIME, assert_whole
from trials import recover

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="Slurm needs root")

# The scripts have a PID namespace to themselves, so every watcher that they see is their own.
FUNCTIONS = """
    await() { until eval "$1"; do sleep 0.1; done; }
    watchers() { grep -lx rankscope-watch /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3; }
    await_checkpoints() { await '[ $(ls *.parts 2>/dev/null | wc -l) = 2 ]'; }
    await_newer_checkpoints() {
        touch now; await '[ $(find *.parts -name "*.part" -newer now 2>/dev/null | wc -l) = 2 ]'
    }
    await_end() { await '[ -z "$(squeue --noheader)$(watchers)" ]'; }
"""


def run(directory, program, script, prefix=()):
    need(shutil.which("slurmd", path=PATH), "slurmd")
    need_hosts()
    shutil.copy(program, directory)
    own_processes = ["--pid", "--kill-child", "--mount-proc"]
    command = [*UNSHARE, *own_processes, HOSTS, "up", 2, PROGRAMS / "slurm.sh", FUNCTIONS + script]
    # Slurm 22.05's usual fence is no barrier, so that a first message may crash a rank in MPI_Init.
    environment = LOCAL | ENVIRONMENT | {"RANKSCOPE_BUILD": BUILD, "SLURM_PMIX_FENCE": "ring"}
    done = Job([*prefix, *command], directory, {k: str(v) for k, v in environment.items()}).wait()
    assert done.status == 0, done.err
    return done


def assert_has_ring(path, ranks):
    profile = Profile(path)
    assert list(profile["ranks"].query("finalized == 1")["rank"]) == ranks
    assert profile.calls()["MPI_Isend"] == 100 * len(ranks)


def test_srun(debian, tmp_path):
    # Slurm 22.05's srun may not return from a heterogeneous job, even a bare one. The ranks do.
    (tmp_path / "rank").write_text('"$@"; echo $? >>statuses\n')
    (tmp_path / "statuses").touch()
    script = """
        srun -N2 -n5 rankscope run ./ring
        rank="sh rank rankscope run -o both.hdf ./ring"
        srun -w host1 -n2 $rank : -w host2 -n2 $rank >out &
        await '[ $(wc -l <statuses) = 4 ] && [ -s out ]'
        cat out statuses
    """
    done = run(tmp_path, debian.build("ring.c"), script)
    assert done.out == "checksum 25750\nchecksum 20400\n" + "0\n" * 4
    profile = done.profile
    assert profile.path.name.startswith("rankscope-ring-1-")
    assert list(profile["nodes"]["host"]) == ["host1", "host2"]
    assert (profile.attrs["complete"], profile.calls()["MPI_Isend"]) == (1, 500)
    assert_has_ring(tmp_path / "both.hdf", [0, 1, 2, 3])


def test_a_job_that_is_preloaded_in_part_ends_and_has_those_ranks(debian, tmp_path):
    (tmp_path / "only").write_text(
        "[ $(($1)) = 0 ] && exec ./ring; exec rankscope run -o $2 ./ring"
    )
    script = """
        export RANKSCOPE_DEADLINE=2
        srun -N2 -n4 sh only SLURM_NODEID==0 first-node.h5
        srun -N2 -n4 sh only SLURM_NODEID==1 second-node.h5
        PALS_APID=7 srun -N2 -n4 sh only SLURM_PROCID==0 first-rank.h5
        PALS_APID=8 srun -N2 -n4 sh only 1 all.h5
        await_end
    """
    done = run(tmp_path, debian.build("ring.c"), script, debian.without_fsync())
    assert done.out == "checksum 20400\n" * 4
    expected = {"first-node": [0, 1], "second-node": [2, 3], "first-rank": [0], "all": [0, 1, 2, 3]}
    for name, ranks in expected.items():
        assert_has_ring(tmp_path / f"{name}.h5", ranks)
    assert not any(tmp_path.glob("rankscope-*"))


def test_mpich_over_tcp_ends_whichever_ranks_are_preloaded(mpich, tmp_path):
    """Nothing tells under srun that all are. Only the user's word brings the merge through MPI."""
    (tmp_path / "only").write_text(
        "[ $(($1)) = 0 ] && exec ./ends pause; exec rankscope run -o $2 ./ends pause"
    )
    script = f"""
        export RANKSCOPE_DEADLINE=2 {" ".join(map("=".join, OVER_TCP.items()))}
        launch="srun --mpi=pmi2 -N2 -n2 sh only"
        $launch SLURM_PROCID==0 first.h5
        $launch SLURM_PROCID==1 second.h5
        $launch 1 both.h5
        mkdir host1 host2
        srun --mpi=pmi2 -N2 -n2 sh -c 'cd $(hostname); rankscope run --merge mpi ../ends pause'
        await_end
    """
    assert run(tmp_path, mpich.build("ends.c"), script, mpich.without_fsync()).out == ""
    (apart,) = tmp_path.glob("host*/rankscope-*")
    for file, ranks in {
        "first.h5": [0],
        "second.h5": [1],
        "both.h5": [0, 1],
        apart: [0, 1],
    }.items():
        assert list(Profile(tmp_path / file)["ranks"].query("finalized == 1")["rank"]) == ranks
    assert not any(tmp_path.glob("rankscope-*"))


def test_a_late_rank_a_stopped_writer_and_a_hung_file_system_cost_nothing(mpi, tmp_path):
    """One Slurm serves them all, since it is slow to start."""
    shutil.copy(mpi.build("hung.c", "-w", "-shared", "-fPIC"), tmp_path)
    hangs = "export LD_PRELOAD=/run/work/hung"
    with_helpers(tmp_path / "hangs", writer=hangs, watcher=hangs)
    with_helpers(tmp_path / "stops", writer=FIRST_TIME.format("kill -STOP $$"))
    for helper in tmp_path.glob("*/libexec/rankscope/*"):
        helper.write_text(helper.read_text().replace(str(BUILD), "/run/build"))
    script = f"""
        export RANKSCOPE_DEADLINE={DEADLINE}
        job() {{
            srun --mpi={"pmix" if is_open_mpi(mpi) else "pmi2"} -N2 -n2 env RANKSCOPE_OUTPUT=$1 \\
                LD_PRELOAD=$2/{PRELOAD.relative_to(BUILD)} ./ends $3
        }}
        job late.h5 /run/build "late {2 * DEADLINE}"
        job stopped.h5 /run/work/stops plain
        job hung.d/spare.h5 /run/work/hangs plain
        await_end
    """
    assert run(tmp_path, mpi.build("ends.c"), script, mpi.without_fsync()).out == ""
    assert (tmp_path / "stops/libexec/rankscope/rankscope-write.tried").exists()
    files = sorted(tmp_path.glob("*.h5"))
    assert [file.stem for file in files] == ["late", "spare", "stopped"]
    for file in files:
        assert_whole(Profile(file))


def test_no_message_of_ours_reaches_a_rank_that_is_still_starting(debian, tmp_path):
    launch = "srun -N2 -n2 --kill-on-bad-exit"
    script = f"unset SLURM_PMIX_FENCE; {launch} ./straggler; {launch} rankscope run ./straggler"
    done = run(tmp_path, debian.build("straggler.c", "-rdynamic"), script)
    assert done.out == "was late\n" * 2
    assert (done.profile.attrs["complete"], done.profile.calls()["MPI_Barrier"]) == (1, 2)


def end_a_deadlock(mpi, directory, script, before=""):
    (directory / "job").write_text(f"#!/bin/sh\n{before}\nsrun rankscope run ./dies deadlock\n")
    script = f"sbatch -N2 -n2 job; await '[ -e ready ]'; {script}; await_end"
    run(directory, mpi.build("dies.c", "-rdynamic"), script)


def assert_saved(profile):
    assert list(profile["nodes"]["host"]) == ["host1", "host2"]
    assert (profile.attrs["complete"], profile.calls()["MPI_Sendrecv"]) == (0, 40)


def test_a_cancelled_job_leaves_its_file_where_its_watchers_are_spared(debian, tmp_path):
    end_a_deadlock(debian, tmp_path, "scancel 1")
    (file,) = tmp_path.glob("rankscope-*")
    assert_saved(Profile(file))


def test_checkpoints_outlast_every_process_and_the_jobs_own_dev_shm(debian, tmp_path):
    """Those that come next may have been begun before the work was done."""
    script = """await_newer_checkpoints; await_newer_checkpoints
        kill -KILL $(watchers) || true; scancel --signal KILL --full 1"""
    end_a_deadlock(debian, tmp_path, script, before="export RANKSCOPE_CHECKPOINT=0.2")
    assert not any(tmp_path.glob("*.h5"))
    assert_saved(recover(tmp_path, "."))


def test_a_job_at_its_time_limit_has_a_checkpoint_from_just_before(debian, tmp_path):
    """The watchers die before the ranks do, as they may under proctrack/cgroup."""
    before = """scontrol update job=$SLURM_JOB_ID EndTime=now+8
        # As Slurm itself does from 23.02 on.
        export SLURM_JOB_END_TIME=$(SLURM_TIME_FORMAT=%s squeue --noheader --format=%e)"""
    end_a_deadlock(debian, tmp_path, "await_checkpoints; kill -KILL $(watchers)", before)
    assert "DUE TO TIME LIMIT" in (tmp_path / "slurm-1.out").read_text()
    profile = recover(tmp_path, ".")
    assert_saved(profile)
    assert (profile["ranks"]["wall_ns"] < 8e9).all()


def recipe_for_a_site():
    """The shell commands and the module's lines of docs/site.md, as one script."""
    manual = (PROGRAMS.parents[2] / "docs/site.md").read_text()
    commands, module = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)[:2]
    exports = re.sub(r"(?m)^\S+ +(\S+) +(.*)", r'export \1="\2"', module)
    return (commands + exports).replace("/scratch", "/run/work").replace("support", "staff")


def test_the_recipe_for_a_site_keeps_its_users_apart(debian, tmp_path):
    script = f"""
        prefix=/run/build
        {recipe_for_a_site()}
        chmod 755 .
        as() {{ user=$1; shift; setpriv --reuid=$user --regid=$user --clear-groups "$@"; }}
        as daemon srun -N2 -n2 ./ring >/dev/null
        export RANKSCOPE_MIN_TIME=0
        as daemon srun -N2 -n2 -c2 -J first -A weather ./ring >/dev/null
        as bin srun -n1 ./ring >/dev/null
        unset LD_PRELOAD
        file=$(echo profiles/daemon/*/*.h5)
        for deed in "cat $file" "rm -f $file" "mv profiles/daemon profiles/mine" "ls profiles"; do
            ! as bin $deed >/dev/null 2>&1 || echo "bin could $deed"
        done
        as daemon cat $file >/dev/null
        setpriv --reuid=bin --regid=staff --clear-groups cat $file >/dev/null

        as bin install -d -m 777 profiles/sys
        as bin install -d -m 777 profiles/own
        cd profiles/own
        as sys srun -n1 rankscope run ../../ring 2>&1 | grep -o "belongs to another user" | uniq
    """
    assert run(tmp_path, debian.build("ring.c"), script).out == "belongs to another user\n"
    first, second, third = (Profile(p) for p in sorted(tmp_path.glob("profiles/**/*.h5"))[::-1])
    assert (first.path.parent.name, first.attrs["user"]) == ("own", "sys")
    assert [second.attrs[name] for name in ("user", "job_name", "account", "scheduler_id")] == [
        *("daemon", "first", "weather", "2")
    ]
    assert second.attrs["cores"] in (8, 4)  # two whole nodes, of cores or of hardware threads
    assert third.attrs["user"] == "bin"
