"""`rankscope diff` on constructed pairs of runs."""

import json

import pytest
from build_profile import Job
from command import MS, rankscope


def run(lines, ranks=2, wall_ms=1000, **site):
    """MPI_Send at each of `lines`, which maps it to the milliseconds in it and before it."""
    job = Job(ranks, wall_ms * MS)
    for line, (inside, before) in lines.items():
        number = job.site("MPI_Send", "send", line, **site)
        for rank in range(ranks):
            job.calls(rank, number, 1, inside * MS, compute_ns=before * MS)
    return job


@pytest.fixture
def diff(tmp_path):
    def compare(a, b, *options, status=0):
        paths = a.write(tmp_path / "a.h5"), b.write(tmp_path / "b.h5")
        result = rankscope("diff", *options, *paths, status=status)
        return json.loads(result.stdout) if "--json" in options else result

    return compare


def paired_lines(result):
    calls = [change for change in result["changes"] if change["kind"] == "call"]
    return {tuple(c[side] and c[side]["line"] for side in ("site_a", "site_b")) for c in calls}


def test_says_what_got_slower_and_where(diff):
    a, b = run({10: (100, 300), 20: (50, 500)}), run({10: (60, 300), 20: (50, 790)}, wall_ms=1250)
    first = diff(a, b, "--json")["changes"][0]
    assert (first["kind"], first["site_b"]["line"], first["a"], first["b"]) == (
        "compute",
        20,
        500 * MS,
        790 * MS,
    )
    lines = diff(a, b).stdout.splitlines()
    text = " ".join(" ".join(lines).split())
    assert max(map(len, lines)) <= 80
    assert "B takes 25% more time than A" in text
    assert "Parallel efficiency 85% 91% +6.2 points" in text
    assert "B takes 2.50 times as long as A" in diff(a, run({}, wall_ms=2500)).stdout
    assert text.index("before MPI_Send solver.c:20 +290 ms") < text.index(
        "in MPI_Send solver.c:10 -40.0 ms"
    )


@pytest.mark.parametrize(
    ("lines", "site", "expected"),
    [
        ([20, 30], {}, {(10, 20), (20, 30)}),  # ten lines were added above them
        ([10, 15, 20], {}, {(10, 10), (None, 15), (20, 20)}),
        ([12, 22], {"file": "/other/tree/moved.c", "module": "/bin/app2"}, {(10, 12), (20, 22)}),
        ([10, 20], {"symbol": "renamed"}, {(10, 10), (20, 20)}),
        ([10], {"symbol": "other", "file": "other.c"}, {(10, None), (20, None), (None, 10)}),
    ],
)
def test_sites_match_across_a_rebuild(diff, lines, site, expected):
    a, b = run({10: (1, 0), 20: (2, 0)}), run(dict.fromkeys(lines, (3, 0)), **site)
    assert paired_lines(diff(a, b, "--json")) == expected


def test_scaling_efficiency_and_times_per_rank(diff):
    a, b = run({10: (100, 0)}), run({10: (100, 0)}, ranks=8, wall_ms=500)
    result = diff(a, b, "--json")
    assert (result["speedup"], result["scaling_efficiency"]) == (2, {"strong": 0.5, "weak": 2})
    assert (result["changes"][0]["a"], result["changes"][0]["b"]) == (100 * MS, 100 * MS)
    assert "scaling efficiency is 50%" in diff(a, b).stdout


def test_regions_match_by_path_and_counters_by_name(diff):
    a, b = run({}), run({})
    b.event("PAPI_L3_TCM", counted=0)
    for job, size in ((a, 100), (b, 400)):
        job.add("regions", name="step", total_ns=1000)
        job.add("regions", name="force", parent=0, total_ns=size)
        job.count(0, job.event("PAPI_TOT_INS"), size)
    changes = [(c["name"], c["a"], c["b"]) for c in diff(a, b, "--json")["changes"]]
    assert changes == [("step/force", 50, 200), ("step", 500, 500), ("PAPI_TOT_INS", 100, 400)]


@pytest.mark.parametrize(
    ("threshold", "status"), [("10", 0), ("9.9%", 1), (" 10 % ", 0), ("2,5", 2), ("-1", 2)]
)
def test_threshold_sets_the_exit_status(diff, threshold, status):
    result = diff(run({}), run({}, wall_ms=1100), "--threshold", threshold, status=status)
    assert ("threshold" in result.stderr) == bool(status)


def test_job_that_died_early_does_not_pass_for_fast(diff):
    died = run({}, wall_ms=10)
    died.attributes["complete"] = 0
    assert diff(run({}), died, "--json", "--threshold", "5", status=1)["passed"] is False
