"""Lets these tests use the table layouts and the profile builder of tests/analysis."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "analysis"))
