"""What CMake says when a dependency is missing."""

import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).parents[2]


def configure(tree, *options, **variables):
    """The status, and the output on one line."""
    command = ["cmake", "-S", SOURCE, "-B", tree, *options]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_a_required_library_is_named_with_its_package(tmp_path):
    no_headers = f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
    status, said = configure(tmp_path, *no_headers)
    assert status and "Debian: libpfm4-dev" in said


def test_an_optional_library_is_done_without_until_it_is_installed(tmp_path):
    hidden = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": "", "CMAKE_PREFIX_PATH": ""}
    status, said = configure(tmp_path, **hidden)
    disabled = said.partition("have been disabled")[2]
    assert not status and "* otf2," in disabled and "* tests," in disabled

    status, said = configure(tmp_path, "-DRANKSCOPE_OTF2=ON", **hidden)
    assert status and "Debian: libotf2-trace-dev" in said

    status, said = configure(tmp_path, "-DRANKSCOPE_OTF2=OFF")
    enabled, _, disabled = said.partition("have been disabled")
    assert not status and "* tests," in enabled and "* otf2," in disabled
