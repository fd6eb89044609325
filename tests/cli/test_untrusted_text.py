"""Text from a transcript never becomes a line of its own, or a command to a CI log."""

import json
import sys
import time

import pytest

from brake.base.text import printable
from brake.reports.table import paragraphs
from support.places import FROM_SOURCE
from support.sessions import Talk, read

SCREENS = [
    "",
    "show",
    "top",
    "daily -b",
    "session",
    "blocks -b",
    "cost",
    *(f"cost --by {kind}" for kind in ("model", "branch", "agent", "tool", "skill")),
    "suggest",
    "replay --session 1",
    "thermostat",
    "cooldown",
    "cooldown --markdown",
    "trend",
    "trend --markdown",
    "doctor",
]


def assert_is_text(output):
    for line in output.split("\n"):
        assert line.isprintable(), line
        assert not line.lstrip().startswith("::"), line
        assert "##[" not in line
        assert not line.lstrip().startswith("FORGED"), line


@pytest.mark.parametrize("name", ["opus\nFORGED\r\x1b[2J\n::error::x", "::error::x ##[error]y"])
def test_no_screen_and_no_hook_lets_it_through(machine, name):
    machine.configure(session=1, day=500, thermostat={"turns": 1})
    main = (
        Talk(machine).turn(read(name), tokens=100_000).turn(read(name), tokens=100_000).transcript
    )
    labels = {"gitBranch": name, "attributionSkill": name, "model": name}
    for _ in range(3):
        main.request(output=300_000, cache_write_5m=200_000, tool=(name, {}), **labels)
        main.result("x" * 500_000)
    main.request(output=10, cache_read=200_000, tool=None, **labels)
    main.append("custom-title", customTitle=name)
    agent = main.subagent("a1")
    agent.request(output=1000, **labels)
    about = {"agentType": name, "description": name}
    agent.path.with_suffix(".meta.json").write_text(json.dumps(about))

    alert = machine.hook("Stop", main)["systemMessage"]
    assert "is estimated" in alert
    assert_is_text(alert)
    for event in ("SessionStart", "PostToolBatch", "UserPromptSubmit", "Stop"):
        reply = machine.hook(event, main, model=name)
        assert_is_text(f"{reply.get('systemMessage', '')}\n{reply.get('stopReason', '')}")
    line = {"session_id": main.session_id, "cwd": str(machine.project), "model": {"id": name}}
    assert_is_text(machine.run("status", stdin=json.dumps(line), env={"NO_COLOR": "1"}).stdout)
    for screen in SCREENS:
        done = machine.run(*screen.split())
        assert done.stdout, done.stderr
        assert_is_text(done.stdout + done.stderr)


def test_nor_does_the_summary_of_a_run(machine):
    script = """
import subprocess, sys
event, *brake = sys.argv[1:]
subprocess.run([*brake, "hook"], input=event, text=True, stdout=subprocess.DEVNULL)
"""
    main = machine.transcript()
    main.request(output=900_000, model="opus\nFORGED\n::error::x", at=time.time() + 3)
    command = [sys.executable, "-c", script, json.dumps(main.event("PostToolBatch")), *FROM_SOURCE]
    done = machine.run("run", "--budget", "1", "--", *command)
    assert "there is no price for opus FORGED" in done.stderr
    assert_is_text(done.stdout + done.stderr)


def test_wrapping_puts_no_command_at_the_start_of_a_line():
    for length in range(60, 90):
        assert_is_text("\n".join(paragraphs(["x" * length + " ::error::boom"])))


def test_ordinary_colons_stay():
    assert printable("tests/a.py::test at http://[::1]") == "tests/a.py::test at http://[::1]"
