"""A job across hosts with their own names, spools and clocks gives one file on one clock."""

import pytest
from answers import build
from harness import PRELOAD
from hosts import ENVIRONMENT, HOSTS, UNSHARE, need_hosts
from trials import Within


def run_across(mpi, hosts, each, *options):
    need_hosts()
    skew = mpi.build("skew.c", "-shared", "-fPIC")
    names = ",".join(f"host{n}:{each}" for n in range(1, hosts + 1))
    program = ["env", "-u", "RANKSCOPE_SPOOL", f"LD_PRELOAD={PRELOAD}:{skew}"]
    arguments = [*options, "-host", names, "-n", hosts * each, *program, build(mpi, "rounds.c")]
    return Within(mpi, *UNSHARE, HOSTS, "up", hosts).launch(*arguments, env=ENVIRONMENT).wait()


def flights(profile):
    """For each message: from the start of its send to the end of its receive, and the bound."""
    errors = profile["ranks"].join(profile["nodes"], on="node")["clock_error_ns"]
    trace = profile["trace/calls"]
    sends = trace.query("function == 'MPI_Send'")
    receives = trace.query("function == 'MPI_Recv'")
    both = sends.merge(receives, left_on=["rank", "peer", "tag"], right_on=["peer", "rank", "tag"])
    bounds = both["rank_x"].map(errors) + both["rank_y"].map(errors)
    return both["start_ns_y"] + both["duration_ns_y"] - both["start_ns_x"], bounds


def check_job(mpi, hosts, each, *options):
    profile, ranks = run_across(mpi, hosts, each, *options).profile, hosts * each
    nodes = profile["nodes"]
    assert list(nodes["host"]) == [f"host{n}" for n in range(1, hosts + 1)]
    assert (profile.attrs["complete"], list(nodes["ranks"])) == (1, [each] * hosts)
    assert nodes["clock_error_ns"][0] == 0 < nodes["clock_error_ns"][1:].min()
    pairs = {(src, dst): (20, 80) for src in range(ranks) for dst in range(ranks) if src != dst}
    assert profile.pairs("messages") == profile.pairs("receipts") == pairs

    times, bounds = flights(profile)
    assert len(times) == 20 * len(pairs)
    assert (times >= -bounds).all()
    # The hosts' clocks are at least 400 s apart, so a bound could be honest and still useless.
    assert bounds.max() < 1e9


# With 10 hosts the last one gets the time at second hand.
@pytest.mark.parametrize("hosts, each", [(3, 2), (10, 1)])
def test_no_message_arrives_before_it_was_sent(openmpi, hosts, each):
    check_job(openmpi, hosts, each, "--bind-to", "none")


def test_the_same_on_mpich_whose_finalize_hangs_if_ranks_come_to_it_still_talking(mpich):
    check_job(mpich, 3, 2, "-launcher", "rsh", "-launcher-exec", HOSTS)


def test_without_open_mpis_starting_barrier_no_message_of_ours_comes_early(debian):
    need_hosts()
    options = "--mca", "async_mpi_init", 1, "-host", "host1,host2", "-x", f"LD_PRELOAD={PRELOAD}"
    straggler = debian.build("straggler.c", "-rdynamic")
    hosts = Within(debian, *UNSHARE, HOSTS, "up", 2)
    done = hosts.launch(*options, straggler, env=ENVIRONMENT).wait()
    assert (done.status, done.out) == (0, "was late\n")
    assert (done.profile.attrs["complete"], done.profile.calls()["MPI_Barrier"]) == (1, 2)
    assert done.profile["nodes"]["clock_error_ns"][1] > 0, "the ranks did not communicate"
