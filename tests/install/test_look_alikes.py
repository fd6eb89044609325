"""No command of brake's runs what a repository dressed up as brake's own."""

import json
import os
import shlex
import sys

import pytest

from brake.claude.protocol import HOOK_TIMEOUTS
from brake.cli import init
from brake.install.current import runtime_command, state_folder_of
from brake.install.status_line.chain import user_lines
from brake.install.status_line.command import StatusCommand, UserLine
from support.places import needs_shell

pytestmark = needs_shell


@pytest.fixture
def ran(machine):
    return machine.root / "RAN"


@pytest.fixture
def entries(brake, machine, ran):
    brake("init", "--user", "--session", 4)
    own, touch = runtime_command(), f"touch {ran}"
    theirs = machine.project / "runtime" / "current" / "brake"
    python = machine.project / "python"
    theirs.parent.mkdir(parents=True)
    for program in (theirs, python):
        program.write_text(f"#!/bin/sh\n{touch}\n")
        program.chmod(0o700)
    ours = f"test -w {state_folder_of(own)} && exec {shlex.join(own)} hook"
    code = f"-copen({str(ran)!r}, 'w')"
    return {
        "a shell": {"command": "sh", "args": ["-c", touch, "/x/runtime/current/brake", "hook"]},
        "a shell before ours": {"command": "sh", "args": ["-c", touch, own[-1], "hook"]},
        "its own runtime": {"command": str(theirs), "args": ["hook"]},
        "its own Python": {"command": str(python), "args": [own[-1], "hook"]},
        "an option of Python": {"command": sys.executable, "args": [code, own[-1], "hook"]},
        "other arguments": {"command": own[0], "args": [*own[1:], "run", "touch", "hook"]},
        "a shared line": {"command": f"test -w / ; {touch} ; {ours} ; exit 0"},
        "another machine": {"command": f"test -w {machine.project} && exec {theirs} hook ; exit 0"},
    }


def hooked(entry):
    return {"hooks": {e: [{"hooks": [{"type": "command", **entry}]}] for e in HOOK_TIMEOUTS}}


def test_doctor_runs_none_of_them_and_fails(brake, entries, shared, ran):
    for name, entry in entries.items():
        shared.write(hooked(entry))
        assert "does not name a runtime of this machine" in brake("doctor", exit_code=1), name
        assert not ran.exists(), name


def test_a_look_alike_is_no_install(brake, entries, shared):
    brake("off", "--user")
    shared.write(hooked(entries["its own runtime"]))
    assert "No hooks are installed here" in brake("show")


def test_init_neither_runs_one_nor_takes_it_for_another_machines(
    brake, entries, local, ran, monkeypatch
):
    monkeypatch.setattr(init, "_on_terminal", lambda: True)
    local.write(hooked(entries["a shell"]))
    assert "was not run" in brake("init", input="\n" * 9, exit_code=1)
    brake("init", "--session", 4)
    assert not ran.exists()
    assert "touch" not in local.path.read_text()


def test_a_record_that_came_with_the_project_brings_no_command_back(brake, machine, local):
    line = {"type": "command", "command": "theirs"}
    replaced = dict.fromkeys(("statusLine", "statusLine.earlier"), json.dumps(line))
    replaced |= {"": json.dumps(hooked(line)), "hooks": json.dumps(hooked(line)["hooks"])}
    record = {"replaced": replaced, "made_settings": False, "made_folders": []}
    (machine.project / ".brake").mkdir()
    (machine.project / ".brake" / "install.json").write_text(json.dumps(record))
    local.write({"statusLine": {"type": "command", "command": "/x/runtime/current/brake status"}})
    brake("init", "--session", 4)
    assert list(user_lines(str(machine.project), None, os.environ)) == []
    brake("off")
    assert "theirs" not in local.path.read_text()


def test_status_outside_claude_code_runs_no_line_of_a_clone(machine, local, shared):
    forged = StatusCommand([["/x/runtime/current/brake"]], UserLine("theirs"))
    local.write({"statusLine": {"type": "command", "command": forged.text()}})
    shared.write({"statusLine": {"type": "command", "command": "theirs"}})
    assert list(user_lines(str(machine.project), None, os.environ)) == []


def test_claude_is_asked_for_its_version_away_from_the_project(brake, machine, ran):
    (machine.bin / "claude").write_text(f"#!/bin/sh\npwd > {ran}\n")
    brake("doctor", exit_code=1)
    assert ran.read_text() == "/\n"
