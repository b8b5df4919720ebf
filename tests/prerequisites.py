"""What a test does when a package that it uses is not installed."""

import os

import pytest


def need(present, package):
    """Skips the test, or fails it under .ci/run, which installs every package."""
    if not present:
        (pytest.fail if os.environ.get("REQUIRE_PACKAGES") else pytest.skip)(f"needs {package}")
