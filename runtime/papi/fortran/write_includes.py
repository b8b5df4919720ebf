"""Writes fpapi.h, f77papi.h and f90papi.h from the constants of papi.h.

Usage: write_includes.py PAPI_H DIRECTORY C_COMPILER [FLAG...]

The C compiler works out the values. They are read from its assembly, so nothing that it
compiles has to run and cross-compiling works.
"""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

HEADING = "! The constants of PAPI's Fortran interface. Generated from papi.h.\n"

# Two statements suit fixed source form too, where one would pass column 72.
PARAMETER = "      INTEGER {name}\n      PARAMETER ({name}={value})\n"
FORMS = {"fpapi.h": "#define {name} {value}\n", "f77papi.h": PARAMETER, "f90papi.h": PARAMETER}


def compile_text(compiler: Sequence[str], header: str, source: str, *flags: str) -> str:
    command = [*compiler, *flags, "-include", header, "-xc", "-o", "-", "-"]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def constant_names(compiler: Sequence[str], header: str) -> list[str]:
    """The macros without parameters and the enumerators, each once."""
    text = compile_text(compiler, header, "", "-E", "-dD", "-P")
    names = re.findall(r"^#define (PAPIF?_\w+) \S", text, re.MULTILINE)
    for body in re.findall(r"\benum\b[\w\s]*\{(.*?)\}", text, re.DOTALL):
        names += re.findall(r"(?:^|,)\s*(PAPI_\w+)", body)
    return [name for name in dict.fromkeys(names) if not name.endswith("_idx")]


def constants(compiler: Sequence[str], header: str) -> dict[str, int]:
    names = constant_names(compiler, header)
    marks = "".join(f'__asm__("# @{name} %0" : : "i"((int)({name})));\n' for name in names)
    assembly = compile_text(compiler, header, f"void marks(void) {{\n{marks}}}", "-S")
    values = dict(re.findall(r"@(\w+) [$#]?(-?\d+)", assembly))
    return {name: int(values[name]) for name in names}


def literal(value: int) -> str:
    """Fortran reads -2147483648 as the negative of a number that is too large."""
    return f"({value + 1}-1)" if value == -(2**31) else str(value)


def main(header: str, directory: str, *compiler: str) -> None:
    values = constants(compiler, header)
    for file, form in FORMS.items():
        lines = (form.format(name=name, value=literal(value)) for name, value in values.items())
        Path(directory, file).write_text(HEADING + "".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
