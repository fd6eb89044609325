from pathlib import Path

import pytest

from support.machine import Machine
from support.places import BINARY


@pytest.fixture(scope="session")
def binary():
    if not BINARY:
        pytest.skip("nothing was built: run build/check.py")
    return Path(BINARY)


@pytest.fixture(scope="session")
def dist(binary):
    if not (binary.parent / "SHA256SUMS").exists():
        pytest.skip("the binary is not among the other artifacts")
    return binary.parent


@pytest.fixture
def bare(tmp_path):
    """A machine with nothing on PATH, at a path that a shell would mangle."""
    machine = Machine(tmp_path / "it's $HOME `here` é")
    machine.env["PATH"] = str(tmp_path / "nothing")
    return machine
