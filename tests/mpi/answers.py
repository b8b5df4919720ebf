"""What a profile should say of calls and messages, and the comparison with what it does say."""

import re
from collections import defaultdict

import pytest
from harness import BUILD, PROGRAMS
from prerequisites import need


class Tally:
    def __init__(self):
        self.sites = defaultdict(lambda: (0, 0, 0))
        self.sent = defaultdict(lambda: (0, 0))
        self.received = defaultdict(lambda: (0, 0))

    @staticmethod
    def add(table, key, *amounts):
        table[key] = tuple(old + int(new) for old, new in zip(table[key], (1, *amounts)))

    def call(self, rank, line, function, sent=0, received=0):
        self.add(self.sites, (rank, int(line), function), sent, received)

    def check(self, profile):
        """Sites that the tally does not name must have no bytes."""
        columns = ["count", "bytes_sent", "bytes_received"]
        calls = profile["calls"].groupby(["rank", "line", "function"])[columns].sum()
        found = {
            site: tuple(row)
            for site, row in zip(calls.index, calls.values.tolist())
            if site in self.sites or any(row[1:])
        }
        wrong = {
            site: {"found": found.get(site), "expected": self.sites.get(site)}
            for site in sorted({*found, *self.sites})
            if found.get(site) != self.sites.get(site)
        }
        assert not wrong, "\n".join(map(str, wrong.items()))
        assert profile.pairs("messages") == dict(self.sent)
        assert profile.pairs("receipts") == dict(self.received)


def check_stated(run):
    """Holds a run of a program that uses expect.h to its own answers."""
    profile, tally = run.profile, Tally()
    for path in run.directory.glob("expected.*"):
        rank = int(path.suffix[1:])
        for what, *words in map(str.split, path.read_text().splitlines()):
            if what == "call":
                tally.call(rank, *words)
            elif what == "sent":
                tally.add(tally.sent, (rank, int(words[0])), words[1])
            else:
                tally.add(tally.received, (int(words[0]), rank), words[1])
    assert tally.sites
    tally.check(profile)


def build(mpi, source, *flags):
    """For jobs that may have more ranks than the machine has cores. Poison draws warnings."""
    return mpi.build(source, PROGRAMS / "yield.c", f"-I{PROGRAMS}", "-w", *flags)


def need_fortran(mpi):
    cache = (BUILD / "CMakeCache.txt").read_text()
    if re.search(r"^RANKSCOPE_FORTRAN:\w+=(OFF|0|NO|FALSE)$", cache, re.M | re.I):
        pytest.skip("RANKSCOPE_FORTRAN is off")
    need(mpi.tool("mpifort").exists(), "mpifort")


def losses(profile):
    """The diagnostics that say that a call or its bytes went uncounted."""
    requests = {"failed-wait", "freed-request", "open-request", "isendrecv"}
    return profile.codes & {"call-abandoned", "memory", *requests}


def nonzero(profile, column):
    return {name: size for name, size in profile.calls(column).items() if size}
