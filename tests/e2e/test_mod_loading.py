"""Every way of installing brake loads the mod in the real CLI."""

import json
import shutil
import subprocess

import pytest

from rig.harness import BRAKE

TINY = ("--session", "0.002", "--lookahead", "off")


def protection(rig, outcome):
    [start] = [event for event in outcome.events if event.get("subtype") == "init"]
    assert not start.get("plugin_errors")
    return rig.json("show", "--session-id", outcome.session_id)["protection"]


def trust(machine, *folders):
    path = machine.home / ".claude.json"
    projects = {str(folder): {"hasTrustDialogAccepted": True} for folder in folders}
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"projects": projects}))


def test_two_projects_at_once_and_off_leaves_nothing_that_fails(rig, machine):
    other = machine.home / "other"
    subprocess.run(["git", "init", "-q", other], env=rig.env, check=True)
    trust(machine, machine.project, other)
    for folder in (machine.project, other):
        rig.brake("init", cwd=folder)
    sessions = [rig.start("answer", cwd=folder) for folder in (machine.project, other)]
    assert [protection(rig, session.finish()) for session in sessions] == ["capped", "capped"]

    rig.brake("off")
    assert protection(rig, rig.run("answer", cwd=other)) == "capped"
    assert "brake" not in str(
        next(e for e in rig.run("answer").events if "plugins" in e)["plugins"]
    )
    rig.brake("off", cwd=other)
    for command in (["list"], ["marketplace", "list"]):
        assert "brake-" not in rig.claude("plugin", *command).stdout


def test_a_user_install_needs_no_trusted_folder_and_a_project_install_does(rig, machine):
    trust(machine)
    rig.brake("init", *TINY)
    stopped = rig.run(max_requests=2)
    assert (protection(rig, stopped), stopped.tools_run) == ("hooks", 0)
    rig.brake("init", "--user")
    assert protection(rig, rig.run(max_requests=2)) == "gated"  # No look-ahead, so no cap.


@pytest.mark.parametrize("installed", [False, True])
def test_a_run_brings_it(rig, installed):
    if installed:
        rig.brake("init")
    outcome = rig.run("five-commands", wrap=[*BRAKE, "run", "--budget", "5", "--"])
    assert (protection(rig, outcome), outcome.tools_run) == ("capped", 5)


def test_settings_of_another_machine_break_nothing(new_rig):
    first, second = new_rig(), new_rig()
    first.brake("init", env={"BRAKE_HOME": str(first.machine.root / "state")})
    shutil.copytree(first.machine.project / ".claude", second.machine.project / ".claude")
    shutil.rmtree(first.machine.root / "state")
    second.brake("init", *TINY)
    outcome = second.interact(max_requests=2)
    assert len(outcome.requests) == 1
    assert "plugin" not in outcome.stdout.lower()
