"""Random legal traffic gives a file that agrees with the generator's own tally.

PATTERN_SEEDS=N tries N seeds.
"""

import os
from collections import Counter

import pytest
from answers import build, losses
from patterns import RECEIVED, Pattern

RANKS = 4


def traced_messages(profile):
    lines = profile["trace/calls"]["line"]
    first_rows = profile["trace/index"].query("thread == 0").set_index("rank")["first_row"]
    names = profile["communicators"].set_index("id")["name"]
    return Counter(
        (row.rank, row.event, names[row.comm], row.peer, row.tag, row.bytes)
        + (lines[first_rows[row.rank] + row.post_call],)
        for row in profile["trace/messages"].itertuples()
        if row.event <= RECEIVED
    )


def groups_by_name(profile):
    names = profile["communicators"].set_index("id")["name"]
    members = profile["members"].sort_values("local_rank")
    return {
        names[comm]: sorted(list(side["rank"]) for _, side in rows.groupby("side"))
        for comm, rows in members.groupby("comm")
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("PATTERN_SEEDS", "3"))))
def test_sites_pairs_histograms_trace_and_communicators(mpi, seed, tmp_path):
    pattern = Pattern(seed, RANKS, steps=400)
    (tmp_path / "pattern.c").write_text(pattern.source)
    profile = mpi.run(build(mpi, tmp_path / "pattern.c"), ranks=RANKS).profile

    pattern.tally.check(profile)
    assert profile.pairs("messages") == profile.pairs("receipts")
    assert not losses(profile)
    sizes = profile["message_sizes"].groupby(["rank", "line", "min_bytes"])["count"].sum()
    assert sizes.to_dict() == dict(pattern.sizes)
    assert traced_messages(profile) == pattern.traced
    groups = groups_by_name(profile)
    for comm in pattern.comms[1:]:
        assert groups[comm.name] == sorted(comm.groups)
