"""The mod's own tests, which are in JavaScript."""

import subprocess
from pathlib import Path

import pytest

from support.places import REPOSITORY

NODE = REPOSITORY / "target" / "conda-typescript" / "bin" / "node"


@pytest.mark.skipif(not NODE.is_file(), reason="Node is not installed: run build/check.py")
def test_the_mod_passes_its_tests():
    files = sorted(Path(__file__).parent.glob("*.test.mjs"))
    done = subprocess.run([NODE, "--test", *files], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
