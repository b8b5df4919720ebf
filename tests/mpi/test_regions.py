"""PAPI's regions fill the regions table, MPI_Pcontrol pauses, and work is pinned to its site."""

import pytest
from answers import build, check_stated, need_fortran
from harness import BUILD

MS = 1_000_000
LIB = BUILD / "lib/rankscope"
PAPI = [f"-I{BUILD}/include/rankscope", f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-lpapi", "-pthread"]
EVENTS = {"RANKSCOPE_EVENTS": "perf::PAGE-FAULTS", "PAPI_EVENTS": "perf::PAGE-FAULTS"}


def run_phases(mpi, which, ranks=2):
    return mpi.run(build(mpi, "phases.c", *PAPI), which, ranks=ranks, env=EVENTS)


def regions_of(profile, rank):
    """By path, with their page faults."""
    regions, paths = profile["regions"], {}
    for row in regions.itertuples():
        paths[row.Index] = f"{paths[row.parent]}/{row.name}" if row.parent >= 0 else row.name
    faults = profile["region_counters"].set_index("region")["total"]
    regions = regions.assign(path=list(paths.values()), faults=faults)
    return regions[regions["rank"] == rank].set_index("path")


def check_faults(regions, expected):
    """libpapi and the recorder touch a few new pages of their own."""
    for path, faults in expected.items():
        assert faults <= regions["faults"][path] <= faults + 60, path


@pytest.fixture(scope="module")
def nested(any_mpi):
    return run_phases(any_mpi, "nested").profile


def test_regions_nest_overlap_and_belong_to_their_threads(nested):
    for rank in (0, 1):
        regions = regions_of(nested, rank)
        once = dict.fromkeys(["warm", "step", "touch", "worker", "left open"], 1)
        more = {"step/touch": 3, "step/exchange": 3, "early": 2, "early/late": 2}
        assert regions["count"].to_dict() == once | more
        assert list(regions.query("thread > 0").index) == ["worker"]


def test_regions_have_their_own_counts(nested):
    regions = regions_of(nested, 1)
    check_faults(regions, {"step/touch": 3000, "touch": 500, "worker": 300})
    check_faults(regions, {"early": 0, "early/late": 400})
    inner = regions.loc[["step/touch", "step/exchange"], ["faults", "total_ns"]].sum()
    assert (regions.loc["step", ["faults", "total_ns"]] >= inner).all()


def test_regions_have_the_time_of_their_calls(nested):
    for rank in (0, 1):
        regions, barriers = regions_of(nested, rank), nested.calls("total_ns", rank)["MPI_Barrier"]
        in_mpi = regions.query("mpi_ns > 0")["mpi_ns"].to_dict()
        assert in_mpi == pytest.approx({"step": barriers, "step/exchange": barriers}, abs=3)
    exchange = regions_of(nested, 0).loc["step/exchange"]
    assert exchange["total_ns"] - exchange["mpi_ns"] >= 60 * MS


def test_compute_time_goes_to_the_call_that_it_leads_up_to(nested):
    assert nested.calls("compute_ns", rank=0)["MPI_Barrier"] >= 60 * MS
    for rank, trace in nested["trace/calls"].groupby("rank"):
        gaps = trace["start_ns"] - (trace["start_ns"] + trace["duration_ns"]).shift()
        expected = gaps.groupby(trace["function"]).sum().to_dict()
        assert nested.calls("compute_ns", rank) == pytest.approx(expected, abs=10)


def test_past_the_limits_regions_are_lumped_and_the_file_says_so(any_mpi):
    profile = run_phases(any_mpi, "limits", ranks=1).profile
    counts = regions_of(profile, 0)["count"]
    assert counts["x" * 1023] == counts["deep/" * 254 + "(overflow)"] == 1
    assert counts.filter(regex="^region ").sum() + counts["(overflow)"] == 33000
    assert len(counts) == 32767 + 1
    assert {"region-limit", "region-order"} <= profile.codes


def test_regions_from_fortran(mpi):
    need_fortran(mpi)
    profile = mpi.run(mpi.build("phases.F90", *PAPI), env=EVENTS).profile
    regions = regions_of(profile, 1)
    assert regions["count"].to_dict() == {"time loop": 1, "time loop/exchange": 3}
    barriers = profile.calls("total_ns", 1)["MPI_Barrier"]
    assert list(regions["mpi_ns"]) == pytest.approx([barriers] * 2, abs=3)


def test_pcontrol_leaves_out_calls_messages_time_and_counts(mpi):
    run = run_phases(mpi, "paused")
    check_stated(run)
    profile = run.profile
    made = [
        "Init",
        "Comm_rank",
        "Irecv",
        "Isend",
        "Pcontrol",
        "Waitall",
        "Send",
        "Recv",
        "Finalize",
    ]
    assert profile.calls() == {f"MPI_{name}": 2 for name in made}
    assert len(profile["trace/calls"]) == 2 * len(made)

    regions, rank = regions_of(profile, 0), profile["ranks"].iloc[0]
    check_faults(regions, {"around": 1000})
    assert rank["paused_ns"] >= 200 * MS
    assert regions["total_ns"]["around"] <= rank["wall_ns"]
    end = profile["trace/calls"].query("rank == 0")["start_ns"].max()
    assert rank["wall_ns"] + rank["paused_ns"] >= end - rank["start_ns"] > rank["paused_ns"]
    calls = profile["calls"].query("rank == 0 and function != 'MPI_Init'")
    assert calls["compute_ns"].sum() + calls["total_ns"].sum() <= rank["wall_ns"] + MS
