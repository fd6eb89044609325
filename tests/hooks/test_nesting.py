"""Sessions that an agent starts from its shell."""

import json
import os
import subprocess
import sys

import pytest

from brake.base.processes import holder_id, is_holding
from support.replies import stops

OURS = {"CLAUDE_PID": str(os.getpid())}


def start(machine, parent=None, session=None, env=OURS):
    """Returns the session, with the variables that its shell would have as `shell`."""
    session, script = session or machine.transcript(), machine.root / "env.sh"
    script.write_text("")
    inherited = parent.shell if parent else {}
    machine.hook("SessionStart", session, {**inherited, **env, "CLAUDE_ENV_FILE": str(script)})
    session.shell = dict([script.read_text().removeprefix("export ").strip().split("=")])
    return session


@pytest.fixture
def top(machine):
    machine.configure(session=4, lookahead="off")
    top = start(machine)
    top.spend(1)
    return top


def test_descendants_spend_from_the_ceiling_above_until_that_session_ends(machine, top):
    child = start(machine, top)
    child.spend(1)
    assert not stops(machine.hook("PostToolBatch", child))
    grandchild = start(machine, child)
    grandchild.spend(2)
    reason = machine.hook("PostToolBatch", grandchild)["stopReason"]
    assert "$4.00 of the $4.00 ceiling of the parent session" in reason
    assert f"--session-id {top.session_id[:8]}`" in reason
    assert "$4.00 of the $4.00 session" in machine.hook("PreToolUse", top)["stopReason"]
    machine.hook("SessionEnd", top)
    assert not stops(machine.hook("PostToolBatch", grandchild))


def test_the_status_line_shows_what_the_ceiling_counts(machine, top):
    child = start(machine, top)
    child.spend(2)
    machine.hook("PostToolBatch", child)
    assert "$3.00 / $4.00" in machine.run("status", stdin=json.dumps(top.event(""))).stdout


def test_only_what_a_session_spends_while_nested_counts(machine, top):
    child = machine.transcript()
    child.spend(3)
    start(machine, top, child)
    child.spend(0.5)
    machine.hook("SessionEnd", child)
    start(machine, None, child)
    child.spend(0.25)
    assert not stops(machine.hook("PostToolBatch", child))
    top.spend(3)
    assert "$4.50 of the $4.00" in machine.hook("PreToolUse", top)["stopReason"]


@pytest.mark.skipif(sys.platform != "linux", reason="pid namespaces are Linux's")
def test_only_a_process_of_our_own_namespace_can_be_known_to_be_gone():
    with subprocess.Popen(["true"]) as gone:
        holder = holder_id({"CLAUDE_PID": str(gone.pid)})
    assert not is_holding(holder)
    assert not is_holding(gone.pid)
    assert is_holding(holder + (1 << 32))
