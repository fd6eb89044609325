"""What `init` assumes of Claude Code, held against the real one."""

import json
import shutil
import subprocess

import pytest

from brake.base import paths
from brake.install.current import runtimes_folder
from rig.scenarios import runaway

TINY = ("--session", "0.002", "--lookahead", "off")


def git(machine, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=machine.project, check=True)


@pytest.mark.parametrize("folder", ["project/src", "worktree", "worktree/src"])
def test_one_init_covers_subfolders_and_worktrees(rig, machine, folder):
    git(machine, "commit", "-q", "--allow-empty", "-m", "Start")
    git(machine, "worktree", "add", "-q", "../worktree")
    (machine.home / folder).mkdir(exist_ok=True)
    rig.brake("init", *TINY)
    outcome = rig.run(cwd=machine.home / folder, max_requests=4)
    assert (len(outcome.requests), outcome.tools_run) == (1, 0)
    [start] = [event for event in outcome.events if event.get("subtype") == "init"]
    assert "brake" in start["slash_commands"]
    assert rig.receipts()[-1]["protection"] == "gated"  # By the mod. No look-ahead, so no cap.


def test_strict_ends_the_turn_when_the_runtime_goes(rig):
    def model(chat):
        shutil.rmtree(runtimes_folder(), ignore_errors=True)
        return runaway(chat)

    rig.brake("init", "--strict")
    outcome = rig.run(model, max_requests=4)
    assert (len(outcome.requests), outcome.tools_run) == (1, 0)


def test_doctor_and_claude_code_agree_that_a_wrong_type_voids_the_file(rig, machine):
    rig.brake("init", *TINY)
    path = machine.project / ".claude" / "settings.local.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"permissions": {"allow": "Bash"}}))
    assert rig.run(max_requests=2).hit_cap
    assert rig.brake("doctor", check=False).returncode == 1


def test_doctor_finds_no_drift_in_a_real_session(rig):
    rig.brake("init")
    rig.run("three-subagents")
    [drift] = [found for found in rig.json("doctor")["checks"] if found["check"] == "drift"]
    assert drift["status"] == "ok"


def test_the_terminal_shows_both_status_lines_and_knows_our_skill(rig, machine):
    (machine.home / ".claude").mkdir(exist_ok=True)
    theirs = {"statusLine": {"type": "command", "command": "echo their-own-line"}}
    (machine.home / ".claude" / "settings.json").write_text(json.dumps(theirs))
    rig.brake("init", "--session", 4)
    terminal = rig.terminal()
    terminal.enter("/brake raise 2")
    terminal.wait_for("their-own-line")
    terminal.wait_for("/ $6.00")
    assert not terminal.finish().requests


@pytest.mark.parametrize("resumed", [False, True])
def test_the_next_session_says_once_what_was_spent_with_no_brake(rig, machine, resumed):
    rig.brake("init", "--user", "--session", 50)
    assert "no brake" not in rig.run("five-commands").stdout
    shared = machine.project / ".claude" / "settings.json"
    shared.parent.mkdir(exist_ok=True)
    shared.write_text('{"disableAllHooks": true}')
    unbraked = rig.run("five-commands", lifelike=True)
    said = f"${unbraked.billed:.2f} was spent with no brake"

    if resumed:
        shared.unlink()
        assert said in rig.run("answer", resume=unbraked.session_id).stdout
    else:
        elsewhere = rig.run("answer", cwd=machine.home).stdout
        assert (said in elsewhere, "disableAllHooks" in elsewhere) == (True, True)
    assert "no brake" not in rig.run("answer", cwd=machine.home).stdout
    assert said in rig.brake().stdout


@pytest.mark.parametrize("way_out", ["init", "off --user"])
def test_a_deleted_state_folder_refuses_prompts_and_says_the_way_out(rig, way_out):
    rig.brake("init", "--user", "--session", 5)
    shutil.rmtree(paths.state())
    rig.brake("daily")  # This makes the folder again, without a runtime.

    refused = rig.run("answer")
    assert not refused.requests
    assert f"`brake {way_out}`" in refused.said("stopReason")[0]

    rig.brake(*way_out.split())
    assert len(rig.run("answer").requests) == 1
