import os
import shutil

import pytest
from hypothesis import settings

from support.machine import Machine

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def machine(tmp_path_factory, monkeypatch, request):
    """Every test, and every process it starts, lives in a scratch HOME and project."""
    Machine.made.clear()
    scratch = Machine(tmp_path_factory.mktemp("machine"))
    # As a user can set it. Hooks then reserve no more than a request's estimate, whatever the
    # ceiling, so a test's figures are simple. tests/gate/test_bound.py and the rig go without it.
    scratch.env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = "3000"
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for name, value in scratch.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(scratch.project)
    failures = request.session.testsfailed
    yield scratch
    if not request.node.get_closest_marker("expects_traceback"):
        assert not (found := [t for each in Machine.made for t in each.tracebacks()]), found[0]
    if request.session.testsfailed == failures:  # Each install is 60 MB.
        shutil.rmtree(scratch.root, ignore_errors=True)
