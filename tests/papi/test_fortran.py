"""The Fortran routines and include files, through gfortran."""

import json
import re
import shutil
from pathlib import Path

import pytest
from papi_build import INCLUDE, LIB, PROGRAMS, run
from prerequisites import need

ROUTINES = Path(__file__).with_name("routines.F90")


@pytest.fixture
def build(tmp_path):
    need(shutil.which("gfortran"), "gfortran")

    def build(source, *flags):
        program = tmp_path / "program"
        run("gfortran", *flags, "-I", INCLUDE, source, "-L", LIB, "-lpapi", "-o", program)
        return program

    return build


@pytest.mark.parametrize("naming", ["-funderscoring", "-fno-underscoring", "-fsecond-underscore"])
def test_every_routine_answers_as_in_c(build, tmp_path, naming):
    program = build(ROUTINES, naming, "-ffree-line-length-none")
    result = run(program, cwd=tmp_path, LD_PRELOAD=PROGRAMS / "libregion-hooks.so")
    assert result.stderr == "prefix: Invalid argument\n"
    assert result.stdout.splitlines()[:2] == ["<my region>", "</my region>"]
    (report,) = (tmp_path / "papi_hl_output").iterdir()
    assert json.loads(report.read_text())["threads"]["0"]["regions"]["0"]["name"] == "my region"


def test_every_routine_is_called_above_and_has_four_spellings():
    symbols = re.findall(r"(\w+) T (papif_\w+)", run("nm", "-D", LIB / "libpapi.so").stdout, re.I)
    called = {name.lower() for name in re.findall(r"call (PAPIF_\w+)", ROUTINES.read_text())}
    addresses = {name: address for address, name in symbols}
    assert len(addresses) == 4 * len(called)
    for name in called:
        assert len({addresses[each] for each in (name, f"{name}_", f"{name}__", name.upper())}) == 1


@pytest.mark.parametrize("suffix", ["F", "F90"])
@pytest.mark.parametrize(
    "line", ['#include "fpapi.h"', "      include 'f77papi.h'", "      include 'f90papi.h'"]
)
def test_include_files_suit_fixed_and_free_form(build, tmp_path, suffix, line):
    source = tmp_path / f"constants.{suffix}"
    statements = ["print *, PAPI_L1_DCM, PAPI_TOT_INS", "print *, PAPI_EINVAL", "end"]
    source.write_text(
        f"      implicit none\n{line}\n" + "".join(f"      {s}\n" for s in statements)
    )
    printed = run(build(source, "-Werror=line-truncation")).stdout.split()
    assert printed == [str(-(2**31)), str(-(2**31) + 0x32), "-1"]
