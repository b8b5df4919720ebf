"""Runs the rankscope command of the build tree."""

import json
import os
import subprocess
from pathlib import Path

RANKSCOPE = Path(os.environ["RANKSCOPE_BUILD"]) / "bin/rankscope"
MS = 10**6


def rankscope(*arguments, status=0, **how):
    command = [RANKSCOPE, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=60, **how)
    assert status is None or result.returncode == status, result.stderr
    return result


def report(path, *options):
    return json.loads(rankscope("report", "--json", *options, path).stdout)


def words(path, *options):
    """The text report on one line, so that a test need not know where it wraps."""
    return " ".join(rankscope("report", *options, path).stdout.split())
