"""Rankscope's MPI profiles as pandas DataFrames. Start with `rankscope.open(path)`."""

from __future__ import annotations

import os

from . import plots
from .profile import Profile, ProfileError

__all__ = ["Profile", "ProfileError", "open", "plots"]


def open(path: str | os.PathLike[str]) -> Profile:
    """Opens a profile. Each table is read when it is first used."""
    return Profile(path)
