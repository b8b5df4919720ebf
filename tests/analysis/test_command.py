"""bin/rankscope starts on every rank, and leaves all heavy work to the programs under libexec."""

import re
import shutil
import subprocess

import pytest
from build_profile import Job
from command import RANKSCOPE, rankscope


def test_it_needs_libc_alone():
    dynamic = subprocess.check_output(["readelf", "--dynamic", RANKSCOPE], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[(.*?)\.so", dynamic))
    if {"libasan", "libubsan", "libtsan"} & needed:
        pytest.skip("a sanitizer brings its own libraries")
    assert {name for name in needed if not name.startswith("ld-")} == {"libc"}


def test_it_finds_its_programs_after_a_move_and_through_a_link(path, tmp_path):
    prefix, link = tmp_path / "new place", tmp_path / "link"
    (prefix / "bin").mkdir(parents=True)
    link.symlink_to(shutil.copy(RANKSCOPE, prefix / "bin"))
    command = [link, "Report", Job().write(path)]

    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"cannot run {prefix}/libexec/rankscope/rankscope-analyse: No such" in result.stderr

    (prefix / "libexec").symlink_to(RANKSCOPE.parents[1] / "libexec")
    assert subprocess.check_output(command, text=True) == rankscope("report", path).stdout
