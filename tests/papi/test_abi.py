"""Our headers and exports against those of Debian's PAPI 7.0, whose layouts 7.1 shares."""

import re
from pathlib import Path

import pytest
from papi_build import INCLUDE, LIB, run
from prerequisites import need

DEBIAN = Path("/usr/include")
VERSIONS = {"PAPI_VERSION", "PAPI_VER_CURRENT"}
# Macros that take no arguments and are no numbers.
NOT_NUMBERS = {"long_long", "u_long_long"}
CALLS = [
    "PAPI_VERSION_NUMBER(1, 2, 3, 4)",
    *(f"PAPI_VERSION_{part}(0x01020304)" for part in ("MAJOR", "MINOR", "REVISION", "INCREMENT")),
    *(
        f"PAPI_MH_CACHE_{part}(0x54321)"
        for part in ("TYPE", "WRITE_POLICY", "REPLACEMENT_POLICY", "ALLOCATION_POLICY")
    ),
    *(
        f"!!IS_{kind}((int)0x{top}0000001)"
        for kind in ("NATIVE", "PRESET", "USER_DEFINED")
        for top in "048c"
    ),
]


@pytest.fixture(autouse=True)
def debian_papi():
    need((DEBIAN / "papi.h").exists(), "libpapi-dev")


def debian_source():
    """The preprocessed text of Debian's two headers, with their macros and without libc's."""
    text = run("cc", "-E", "-dD", DEBIAN / "papi.h").stdout
    parts = re.split(r'^# \d+ "(.*?)".*$', text, flags=re.MULTILINE)
    return "".join(body for file, body in zip(parts[1::2], parts[2::2]) if "/papi" in file)


def constants(source):
    names = re.findall(r"^#define ([A-Za-z]\w*) +\S", source, re.MULTILINE)
    for body in re.findall(r"\benum\b[\w\s]*\{(.*?)\}", source, re.DOTALL):
        names += re.findall(r"(?:^|,)\s*(\w+)", body)
    return sorted(set(names) - VERSIONS - NOT_NUMBERS)


def layouts(source):
    """Expressions for the size of each type and the place of each member that has an address."""
    records = re.findall(r"typedef (?:struct|union)[\w\s]*\{(.*?)\}\s*(\w+);", source, re.DOTALL)
    for body, record in records:
        yield f"sizeof({record})"
        yield f"_Alignof({record})"
        for member in re.sub(r"\[.*?\]", "", body).split(";")[:-1]:
            name = re.search(r"(\w+)\s*(:\s*\d+)?\s*$", member)
            if name[2]:
                yield f"first_bit(&({record}){{.{name[1]} = 1}})"
            else:
                yield f"offsetof({record}, {name[1]})"
                yield f"sizeof((({record} *)0)->{name[1]})"


def evaluate(expressions, include, directory):
    prints = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    (directory / "values.c").write_text(
        "#include <papi.h>\n#include <stddef.h>\n#include <stdio.h>\n"
        "static int first_bit(const void *object) {\n"
        "    int bit = 0;\n"
        "    while (!(((const char *)object)[bit / 8] >> bit % 8 & 1)) bit++;\n"
        "    return bit;\n"
        f"}}\nint main(void) {{\n{prints}}}\n"
    )
    run("cc", "-I", include, "values.c", "-o", "values", cwd=directory)
    return dict(zip(expressions, run(directory / "values").stdout.split(), strict=True))


def test_every_constant_has_debians_value(tmp_path):
    names = constants(debian_source()) + CALLS
    assert len(names) > 550
    assert evaluate(names, INCLUDE, tmp_path) == evaluate(names, DEBIAN, tmp_path)


def test_every_structure_has_debians_layout(tmp_path):
    facts = list(layouts(debian_source()))
    assert len(facts) > 350
    assert evaluate(facts, INCLUDE, tmp_path) == evaluate(facts, DEBIAN, tmp_path)


def test_every_function_has_debians_type(tmp_path):
    """C accepts a second declaration only if it agrees with the first."""
    code = re.sub(r"^#.*$", "", debian_source(), flags=re.MULTILINE)
    declarations = re.findall(r"\w[\w\s*]*\bPAPI_\w+\s*\([^;]*\);", code)
    assert len(declarations) == 89
    (tmp_path / "again.c").write_text("#include <papi.h>\n" + "\n".join(declarations))
    run("cc", "-I", INCLUDE, "-fsyntax-only", tmp_path / "again.c")


def exports(library):
    return {
        line.split()[-1] for line in run("nm", "-D", "--defined-only", library).stdout.splitlines()
    }


def test_exports_are_debians_and_the_older_rate_calls():
    theirs = exports(run("cc", "-print-file-name=libpapi.so").stdout.strip())
    # Hooks for libsde, whose component we do not have.
    theirs = {name for name in theirs if not name.startswith("papi_sde_")}
    # Three of Debian's upper-case names are in mixed case, which no Fortran compiler asks for.
    theirs = {name.upper() if name.startswith("PAPIF_") else name for name in theirs}
    older = {
        spelling
        for name in ("flips", "flops")
        for spelling in (f"PAPI_{name}", f"PAPIF_{name.upper()}")
        + tuple(f"papif_{name}{tail}" for tail in ("", "_", "__"))
    }
    assert exports(LIB / "libpapi.so") == theirs | older


def fortran_constants(path):
    found = re.findall(r"(PAPIF?_\w+)(?:\s*=\s*| +)([-(\d].*)", path.read_text())
    return {
        name: eval("(" * (text.count(")") - text.count("(")) + text, {}) for name, text in found
    }


@pytest.mark.parametrize("file", ["fpapi.h", "f77papi.h", "f90papi.h"])
def test_fortran_constants_have_debians_values(file):
    ours, theirs = fortran_constants(INCLUDE / file), fortran_constants(DEBIAN / file)
    names = set(theirs) - VERSIONS
    assert len(names) > 300
    assert {name: ours.get(name) for name in names} == {name: theirs[name] for name in names}
    assert ours["PAPI_VER_CURRENT"] == 0x07010000
