"""Every module costs each tool call about a hundredth of its time, so each is listed here."""

import json
import sys

import pytest

from support.places import REPOSITORY

# Hooks leave by `os._exit`, which is the last moment to look.
_TRACED = f"""
import os, sys, time
sys.path.insert(0, {str(REPOSITORY / "python")!r})
def tell_and_leave(code, before=set(sys.modules), leave=os._exit):
    print(*set(sys.modules) - before, file=sys.stderr, flush=True)
    leave(code)
os._exit = tell_and_leave
from brake.__main__ import main
main()
"""
ANY_CALL = """
    __future__
    brake
    brake.__main__
    brake._core
    brake.base
    brake.base.clock
    brake.base.files
    brake.base.paths
    brake.config
    brake.config.load
    brake.config.model
    brake.config.prices
    brake.events
    brake.events.call
    brake.events.event
    brake.events.reply
    brake.events.timeouts
    brake.events.transcripts
    brake.hooks
    brake.hooks.main
    brake.hooks.catch_up
    brake.hooks.steps
    brake.state
    brake.state.ledger
    brake.state.session
    gc
"""
A_GATE = """
    brake.base.processes
    brake.budget
    brake.budget.decide
    brake.budget.estimate
    brake.budget.facts
    brake.budget.gauge
    brake.budget.outcome
    brake.budget.projection
    brake.events.transcripts
    brake.gate
    brake.gate.apply
    brake.gate.check
    brake.gate.gather
    brake.gate.upcoming
    brake.limits
    brake.limits.ceilings
    brake.limits.limit
    brake.state.controls
    brake.state.mod
    brake.state.spend
"""
EVERY_LIMIT = {
    **dict.fromkeys(("session", "fanout", "hour", "day", "week", "month"), 900),
    "per_subagent": 9,
    "subagents_at_once": 9,
    "repeats": 9,
    "branch": 900,
    "plan_5h": 90,
    "plan_pace": 50,
    "extra_usage": 0,
    "strict": True,
    "notify": "true",
}


def traced(machine, event: dict):
    command = [sys.executable, "-I", "-S", "-c", _TRACED]
    return machine.run("hook", stdin=json.dumps(event), command=command)


def imported(machine, event: str) -> set[str]:
    """By a call in the middle of a session, far from any ceiling."""
    transcript = machine.transcript()
    for _ in range(3):
        transcript.spend(0.01)
        done = traced(machine, transcript.event(event))
    assert (done.returncode, done.stdout) == (0, "")
    return set(done.stderr.split())


@pytest.mark.parametrize(
    ("event", "modules"),
    [
        ("PreToolUse", ANY_CALL + A_GATE + "brake.hooks.tamper"),
        (
            "PostToolBatch",
            ANY_CALL + A_GATE + "brake.hooks.cut_short brake.hooks.unseen brake.state.misses",
        ),
        ("PostToolUse", ANY_CALL),
    ],
    ids=["PreToolUse", "PostToolBatch", "PostToolUse"],
)
def test_an_allowed_call_imports_only_these(machine, event, modules):
    machine.configure(session=900)
    assert imported(machine, event) <= set(modules.split())


@pytest.mark.parametrize("event", ["UserPromptSubmit", "PreToolUse", "PostToolBatch", "Stop"])
def test_no_limit_brings_in_a_library(machine, event):
    machine.configure(**EVERY_LIMIT)
    (machine.project / ".git").mkdir(exist_ok=True)
    (machine.project / ".git" / "HEAD").write_text("ref: refs/heads/fix\n")
    packages = {module.partition(".")[0] for module in imported(machine, event)}
    assert packages == {"__future__", "brake", "gc"}


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolBatch"])
def test_nor_does_a_refusal_of_which_a_fan_out_has_dozens_at_once(machine, event):
    machine.configure(session=1, day=900)
    agent = machine.transcript().subagent("a1")
    agent.spend(2)
    traced(machine, agent.event(event))  # Only the first one notifies.
    done = traced(machine, agent.event(event))
    assert "Receipt: " in done.stdout
    packages = {module.partition(".")[0] for module in done.stderr.split()}
    assert packages == {"__future__", "brake", "gc"}
