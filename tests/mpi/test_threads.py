"""Every thread has its own counters and its place."""

import os

import pytest

PAGES = {
    "early": 1000,
    "returns": 2000,
    "exits": 3000,
    "lingers": 4000,
    "c11": 5000,
    "openmp": 6000,
    "main": 7000,
}
FLAGS = ("-fopenmp", "-pthread")


@pytest.fixture(scope="module")
def run(mpi):
    return mpi.run(mpi.build("workers.c", *FLAGS), env={"RANKSCOPE_EVENTS": "page-faults"})


def application_threads(run):
    return run.profile["threads"].query("role == 0")


def test_each_thread_shows_its_own_page_faults(run):
    assert run.out.split() == ["42", "42"]
    counters = run.profile.raw("counters").merge(application_threads(run), on=["rank", "thread"])
    for _, rows in counters.groupby("rank"):
        assert dict(zip(rows["name"], rows["total"])) == pytest.approx(PAGES, abs=100)
        workers = rows[rows["thread"] != 0]
        assert (workers["in_compute"] == workers["total"]).all()


def test_thread_0_is_the_one_that_initialised_mpi(run):
    first = run.profile["threads"].query("thread == 0")
    assert list(first["name"]) == ["main", "main"]
    assert list(first["tid"]) == list(run.profile["ranks"]["pid"])


def test_each_thread_has_a_place_and_its_time(run):
    for thread in application_threads(run).itertuples():
        assert thread.pu in os.sched_getaffinity(0)
        assert min(thread.core, thread.numa, thread.package) >= 0
        assert 0 < thread.cpu_ns <= thread.wall_ns + 1_000_000


def test_counts_go_to_computing_or_mpi_even_after_a_flurry_of_calls(any_mpi):
    program = any_mpi.build("shares.c")
    run = any_mpi.run(program, ranks=1, env={"RANKSCOPE_EVENTS": "page-faults"})
    (row,) = run.profile["counters"].query("thread == 0").to_dict("records")
    computed, received = 10 * 20000, 10 * 10000
    assert row["total"] == pytest.approx(computed + received, abs=200)
    assert computed / 2 < row["in_compute"] < computed + 200
    assert received / 2 < row["in_mpi"] < received + 200


def unbound(mpi, ranks, bind):
    env = {"RANKSCOPE_BIND": bind, "OMPI_MCA_hwloc_base_binding_policy": "none"}
    env["PRTE_MCA_hwloc_default_binding_policy"] = "none"
    return mpi.run(mpi.build("workers.c", *FLAGS), ranks=ranks, env=env)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
class TestBinding:
    def test_by_default_threads_are_only_observed(self, any_mpi):
        threads = application_threads(unbound(any_mpi, 1, "none"))
        assert threads["cpuset"].nunique() == 1
        assert not threads["cpuset"].iloc[0].isdigit()

    def test_the_threads_of_a_rank_are_spread(self, any_mpi):
        threads = application_threads(unbound(any_mpi, 1, "pu")).set_index("name")
        assert (threads["cpuset"] == threads["pu"].astype(str)).all()
        assert threads["pu"]["main"] != threads["pu"]["early"]

    def test_ranks_get_different_cpus(self, mpi):
        threads = application_threads(unbound(mpi, 2, "PU"))
        first, second = (set(rows["pu"]) for _, rows in threads.groupby("rank"))
        assert first.isdisjoint(second)
