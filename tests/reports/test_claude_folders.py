import shutil
import sys

import pytest

from brake.claude.folders import claude_folders, remember_folder
from support.in_process import as_json
from support.replies import stops

_APPLICATIONS = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}
DESKTOP = _APPLICATIONS.get(sys.platform, ".config") + "/Claude/local-agent-mode-sessions"
FOLDERS = {
    ".claude": 1,
    ".claude-work": 2,
    ".config/claude": 4,
    f"{DESKTOP}/org/account/local_1/.claude": 8,
}


def session_in(machine, folder):
    machine.projects = machine.home / folder / "projects"
    return machine.transcript()


@pytest.fixture(autouse=True)
def fifteen_dollars(machine):
    for folder, usd in FOLDERS.items():
        session_in(machine, folder).spend(usd)


def total(command="daily"):
    report = as_json(command)
    return report.get("totals", report)["total_cost_usd"]


@pytest.mark.parametrize("command", ["daily", "cost", "trend"])
def test_a_report_covers_every_folder(command):
    assert total(command) == 15


def test_a_list_with_commas_is_read(machine, monkeypatch):
    session_in(machine, "first").spend(16)
    session_in(machine, "second").spend(32)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{machine.home / 'first'}, ~/second")
    assert total() == 63


@pytest.mark.parametrize("command", ["daily", "cost"])
def test_a_backup_of_a_folder_adds_nothing(machine, command):
    shutil.copytree(machine.home / ".claude", machine.home / ".claude.bak")
    assert total(command) == 15


def test_a_folder_in_an_unusual_place_is_remembered_while_it_exists(machine):
    session_in(machine, "accounts/client").spend(16)
    remember_folder(str(machine.home / "accounts" / "client"))
    assert total() == 31
    shutil.rmtree(machine.home / "accounts")
    assert len(claude_folders()) == 3


@pytest.mark.parametrize(("ceiling", "stopped"), [(14.5, True), (16, False)])
def test_a_machines_ceiling_covers_every_folder(machine, ceiling, stopped):
    machine.run("set", "day", ceiling, "--user")
    assert stops(machine.hook("UserPromptSubmit", session_in(machine, ".claude"))) == stopped
