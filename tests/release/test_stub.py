import sys

import pytest

from support.places import REPOSITORY


def test_the_stub_agrees_with_the_extension(machine):
    pytest.importorskip("mypy")
    allowed = machine.root / "allowed.txt"
    allowed.write_text("brake._core.__all__\n")  # PyO3 adds it, and nothing imports `*`.
    source = str(REPOSITORY / "python")
    done = machine.run(
        *("brake._core", "--allowlist", allowed),
        command=[sys.executable, "-m", "mypy.stubtest"],
        env={"PYTHONPATH": source, "MYPYPATH": source},
    )
    assert done.returncode == 0, done.stdout + done.stderr
