"""MPICH on UCX may hang in MPI_Finalize when ranks are out of step. We never bring that about."""

import pytest
from harness import PRELOAD, Profile
from hosts import OVER_TCP
from layouts import HASTY, PRELOADED, assert_in_time, assert_only_the_file_is_left, launch
from test_endings import telltale, went_through_mpi
from trials import Spread, settled


@pytest.mark.parametrize("slow", [1, 3])
def test_a_rank_may_be_slow_to_close_its_connections(mpich, slow):
    """With one-way messages, as of the program's barrier, this would hang every time."""
    command = [mpich.build("dawdles.c", "-rdynamic"), slow, "before"]
    run = launch(mpich, 2, command, [PRELOADED] * 4, env=OVER_TCP)
    assert (run.status, run.profile.attrs["complete"]) == (0, 1)


def test_a_rank_that_starts_after_the_others_gave_up_on_it_does_not_wait_for_them(mpich):
    late = f"LD_PRELOAD={PRELOAD}:{mpich.build('latecomer.c', '-shared', '-fPIC')}"
    timer = ["sh", "-c", '(sleep 1.5; : >go) & exec env "$@"', "sh"]
    run = launch(mpich, 2, [mpich.build("ends.c"), "plain"], [[*timer, late]] * 2, env=HASTY)
    assert (run.said, run.profile.attrs["complete"]) == ([], 1)


@pytest.mark.parametrize("bare", [[0], [1]], ids=str)
def test_a_node_may_lack_the_preload(mpich, bare):
    """Two ranks end well over TCP, unless one is still in a call as the other leaves."""
    settings = [PRELOADED * (rank not in bare) for rank in range(2)]
    run = launch(mpich, 2, [mpich.build("ends.c"), "pause"], settings, env=HASTY | OVER_TCP)
    assert (run.out, settled(run).profile.attrs["recorded"]) == ("", 1)


def test_one_bare_rank_among_many_keeps_all_from_the_gate(mpich):
    """UCX would speak of a message that nobody took."""
    settings = [PRELOADED] * 16 + [[], PRELOADED]
    run = launch(mpich, 2, [mpich.build("ends.c"), "plain"], settings, env=HASTY)
    assert (run.out, settled(run).profile.attrs["recorded"]) == ("", 17)


@pytest.mark.parametrize("each", [9, 2, 1], ids=["blocks", "pairs", "in-turn"])
def test_many_ranks_merge_through_mpi_however_they_are_placed(mpich, each):
    command = "-n", 18, "env", *telltale(mpich), mpich.build("ends.c"), "plain"
    run = Spread(mpich, each).launch(*command, env={"RANKSCOPE_DEADLINE": 240}).wait()
    assert (went_through_mpi(run), run.profile.attrs["complete"]) == (True, 1)


def meddle(mpich, first, second, env):
    flags = "meddles.c", "-shared", "-fPIC"
    own = [
        [f"LD_PRELOAD={PRELOAD}:{mpich.build(*flags, '-D' + how)}"] if how else PRELOADED
        for how in (first, second)
    ]
    run = launch(mpich, 2, [mpich.build("ends.c"), "plain"], own, env=HASTY | env)
    assert (run.directory / "meddled").exists()
    assert settled(run).profile.attrs["complete"] == 1
    return run


@pytest.mark.parametrize(
    "fates", [(None, "DENIES"), (None, "DEFLATES"), ("DEFLATES", "SENDS")], ids=str
)
def test_ranks_may_lack_memory_or_stand_still_in_the_midst_of_the_merge(mpich, fates):
    run = meddle(mpich, *fates, OVER_TCP)
    assert (run.out, run.said) == ("", [])


def test_nobody_waits_for_ever_for_a_lost_message(mpich):
    assert_in_time(meddle(mpich, None, "LOSES", {}))


def test_a_name_server_of_the_users_does_not_vouch_for_the_next_job(mpich):
    """Both jobs get the same id. The second lacks the preload on rank 0."""
    script = """hydra_nameserver -port 7001 & trap "kill $!" EXIT
        until ss -ltn | grep -q :7001; do sleep 0.05; done; "$@" && : >again && "$@" """
    hosts = Spread(mpich)
    at = hosts.words.index(mpich.launcher)
    hosts.words[at:at] = "sh", "-c", script, "sh"
    rank = f'[ -e again -a $PMI_RANK = 0 ] || export {PRELOADED[0]}; exec "$0" plain'
    command = "-nameserver", "front:7001", "-n", 2, "sh", "-c", rank, mpich.build("ends.c")
    run = settled(hosts.launch(*command, env=HASTY | {"MPIEXEC_PORT_RANGE": "7002:7002"}).wait())
    assert (run.status, run.out) == (0, "")
    assert sorted(Profile(file).attrs["recorded"] for file in run.directory.glob("*.h5")) == [1, 2]


def test_the_watcher_stores_the_part_of_a_rank_that_stands_still(mpich):
    command = [mpich.build("dawdles.c", "-rdynamic"), 1, "after"]
    run = launch(mpich, 2, command, [PRELOADED] * 2, env={**HASTY, "RANKSCOPE_MERGE": "offline"})
    assert len(list(run.directory.glob("*.h5"))) == 1
    assert (run.status, run.profile.attrs["complete"]) == (0, 1)
    assert_only_the_file_is_left(run)
