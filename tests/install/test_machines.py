"""Machines that share a settings file stay covered, and do not undo each other."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest

from brake.install.entries import our_hooks
from support.places import needs_shell

pytestmark = needs_shell


@pytest.fixture(params=["hidden", "visible"])
def on(request, machine, monkeypatch):
    """Be one machine, whose home the others cannot see, or can."""

    @contextmanager
    def enter(name):
        home, away = machine.root / f"{name}'s home ; $x", machine.root / f"{name} away"
        if away.exists():
            away.rename(home)
        home.mkdir(exist_ok=True)
        monkeypatch.setenv("HOME", str(home))
        yield home
        if request.param == "hidden":
            home.rename(away)

    return enter


@pytest.fixture
def reply(machine, local):
    def run(home, event="PreToolUse"):
        transcript = machine.transcript()
        transcript.spend(2)
        command = ["sh", "-c", our_hooks(local.read()["hooks"])[event]["command"]]
        stdin = json.dumps(transcript.event(event))
        done = machine.run(command=command, stdin=stdin, env={"HOME": str(home)})
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


def test_each_is_stopped_and_a_further_init_changes_nothing(brake, on, reply, local):
    for name in ("host", "container"):
        with on(name):
            brake("init", "--session", 1, "--strict")
    joined = local.path.read_bytes()
    for name in ("host", "container"):
        with on(name) as home:
            assert "also go on working for" in brake("init")
            assert local.path.read_bytes() == joined
            assert "stopReason" in reply(home)
            brake("doctor")


@pytest.mark.parametrize("on", ["hidden"], indirect=True)
def test_off_leaves_the_others_hooks_until_the_last(brake, on, reply, local):
    local.write({"model": "opus"})
    for name in ("host", "container"):
        with on(name):
            brake("init", "--session", 1, "--strict")
    with on("container") as home:
        assert "Removed the runtime" in brake("off")
        assert reply(home) == reply(home, "UserPromptSubmit") == ""
        assert "no budget holds here" in json.loads(reply(home, "SessionStart"))["systemMessage"]
        brake("doctor", exit_code=1)
    with on("host") as home:
        assert "stopReason" in reply(home)
        brake("off")
    assert local.read() == {"model": "opus"}


def test_init_for_the_user_says_that_another_machine_needs_its_own(brake):
    assert "until `brake init --user` has run there too" in brake("init", "--user")


def test_a_former_state_folder_is_no_other_machine(brake, machine, local, monkeypatch):
    for folder in (machine.root / "former", machine.root / "latter"):
        monkeypatch.setenv("BRAKE_HOME", str(folder))
        brake("init")
    assert "former" not in local.path.read_text()


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="needs root")
def test_root_in_a_container_leaves_the_checkout_to_its_owner(brake, machine, local):
    local.write({"model": "opus"})
    for path in (machine.project, *machine.project.rglob("*")):
        shutil.chown(path, 1234, 1234)
    brake("init")
    assert {path.stat().st_uid for path in machine.project.rglob("*")} == {1234}


@pytest.mark.parametrize("on", ["hidden"], indirect=True)
@pytest.mark.parametrize("strict", [True, False])
def test_a_machine_with_no_install_is_stopped_only_under_strict(brake, on, reply, strict):
    for name in ("host", "container"):
        with on(name):
            brake("init", "--session", 1, *["--strict"] * strict)
    with on("rebuilt") as home:
        for event in ("UserPromptSubmit", "PostToolBatch"):
            said = json.loads(reply(home, event) or "{}")
            assert said.get("continue", True) is not strict
            assert ("brake init" in said.get("stopReason", "")) is strict
