"""Reads the functions that a preprocessed mpi.h declares."""

from __future__ import annotations

import re
from dataclasses import dataclass

ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)")
STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
PROTOTYPE = re.compile(r"\bint\s+(MPIX?_[A-Z][A-Za-z0-9_]*)\s*\(([^()]*)\)\s*;")
PARAMETER = re.compile(r"(const\s+)?(\w+)\s*([*\s]*)\w*\s*((?:\[\w*\])*)")


@dataclass(frozen=True)
class Parameter:
    const: bool
    base: str
    stars: int
    brackets: str

    @property
    def by_value(self) -> bool:
        return not self.stars and not self.brackets

    def declare(self, name: str) -> str:
        return f"{'const ' * self.const}{self.base} {'*' * self.stars}{name}{self.brackets}"


@dataclass(frozen=True)
class Prototype:
    name: str
    parameters: tuple[Parameter, ...]
    variadic: bool


def read_parameter(text: str) -> Parameter:
    match = PARAMETER.fullmatch(text)
    if not match:
        raise ValueError(f"cannot read the parameter '{text}' in mpi.h")
    const, base, stars, brackets = match.groups()
    return Parameter(bool(const), base, stars.count("*"), brackets)


def read_prototypes(header: str) -> list[Prototype]:
    """The functions that return an error code, by name."""
    found = {}
    for name, listed in PROTOTYPE.findall(ATTRIBUTE.sub("", STRING.sub("", header))):
        texts = [text.strip() for text in listed.split(",")]
        parameters = tuple(read_parameter(text) for text in texts if text not in ("void", "..."))
        found[name] = Prototype(name, parameters, "..." in texts)
    return [found[name] for name in sorted(found)]
