import json
import os
import platform
import sys

import pytest

from brake.config.model import Config
from brake.install.self_test import SampleSession
from brake.notify import desktop_command, notify
from support.claude_code import call_for
from support.installed import wait_for

HOSTILE = '-x "$(touch pwned)" `id` <b>&\x1b[2J'
posix = pytest.mark.skipif(os.name == "nt", reason="uses sh")


def send(machine, **config):
    machine.configure(**config)
    call = call_for({"hook_event_name": "Stop", "session_id": "abc", "cwd": str(machine.project)})
    notify(call, "stop", HOSTILE, {"spent_usd": 3.1})


def written(path):
    return wait_for(path).read_text()


@posix
def test_the_command_gets_json_in_the_project_and_is_not_waited_for(machine, monkeypatch):
    monkeypatch.chdir(machine.home)
    monkeypatch.setenv("LOGNAME", "ana")
    os.mkfifo(machine.project / "gate")
    send(machine, notify="cat gate; cat > part; mv part got", desktop_notify=False)
    (machine.project / "gate").write_text("only now may it go on")
    assert json.loads(written(machine.project / "got")) == {
        "version": 1,
        "event": "stop",
        "message": HOSTILE,
        "session_id": "abc",
        "agent_id": None,
        "project": str(machine.project),
        "user": "ana",
        "host": platform.node(),
        "spent_usd": 3.1,
    }


@pytest.mark.skipif(sys.platform != "linux", reason="notify-send is Linux's")
def test_the_desktop_gets_the_message_as_plain_text(machine, monkeypatch):
    sender = machine.home / "notify-send"
    sender.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > ~/part; mv ~/part ~/shown\n')
    sender.chmod(0o755)
    monkeypatch.setenv("PATH", f"{machine.home}:{machine.env['PATH']}")
    send(machine)
    assert written(machine.home / "shown").splitlines()[1:] == [
        "--",
        "brake stop: project",
        '-x "$(touch pwned)" `id` &lt;b&gt;&amp;\ufffd[2J',
    ]


def test_on_macos_and_windows_the_message_is_never_part_of_the_script():
    command, _ = desktop_command("title", HOSTILE, "darwin", {})
    assert ["pwned" in word for word in command].index(True) == len(command) - 1
    command, stdin = desktop_command("title\nmore", HOSTILE, "win32", {})
    assert "pwned" not in " ".join(command)
    assert stdin.count(b"\n") == 2
    assert b"pwned" in stdin


def test_a_machine_with_no_desktop_gets_none():
    assert desktop_command("title", "text", "linux", {"PATH": ""}) is None


def test_nobody_is_notified_of_a_made_up_session(machine, monkeypatch):
    started = []
    monkeypatch.setattr("brake.notify.start_detached", lambda *given: started.append(given))
    config = Config(notify="true", desktop_notify=False)
    for session_id in (SampleSession(str(machine.root)).session_id, "real"):
        event = {"hook_event_name": "PreToolUse", "session_id": session_id}
        notify(call_for(event, config=config), "stop", "Stopped.", {})
    assert [json.loads(stdin)["session_id"] for _, stdin, *_ in started] == ["real"]
