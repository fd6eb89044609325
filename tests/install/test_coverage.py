"""Wherever the hooks would not load, brake says so."""

import os
import subprocess
import time

import pytest

from brake.base import paths
from brake.doctor.checks import CHECKS
from brake.doctor.inspection import Inspection
from brake.state.ledger import open_ledger
from support import clones
from support.places import is_usual_on_windows, needs_root_settings

posix = pytest.mark.skipif(os.name == "nt", reason="needs owners")


@pytest.fixture
def finds(brake):
    """What one check of `doctor` finds amiss."""

    def run(name):
        findings = CHECKS[name](Inspection(os.getcwd()))
        findings = [f for f in findings if not is_usual_on_windows(f.message)]
        return "\n".join(f"{f.status}: {f.message} {f.fix}" for f in findings if f.status != "ok")

    return run


def enter(monkeypatch, folder):
    folder.mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder)


@pytest.mark.parametrize("limit", ["day 12", "session 5", "plan_5h 90"])
def test_a_machine_wide_limit_needs_machine_wide_hooks(brake, finds, limit):
    brake("init")
    assert finds("coverage") == ""
    assert "brake init --user" in brake("set", *limit.split(), "--user")
    assert "warn: Your user config limits" in finds("coverage")
    brake("init", "--user")
    assert "warning" not in brake("set", *limit.split(), "--user")
    assert finds("coverage") == ""


def test_the_users_plugin_is_machine_wide_and_a_projects_is_not(brake, finds, users, shared):
    brake("set", "day", 12, "--user")
    shared.write({"enabledPlugins": {"brake@brake": True}})
    assert "no machine-wide hooks" in finds("coverage")
    users.write(shared.read())
    assert finds("coverage") == ""


@posix
def test_below_the_root_of_another_users_repository(brake, finds, machine, monkeypatch):
    other = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other)
    assert "in its subfolders do not load" in brake("init")
    enter(monkeypatch, machine.project / "src")
    assert "another user owns" in brake("init")
    assert finds("coverage").startswith("fail")
    assert finds("hooks").startswith("fail")
    brake("init", "--user")
    assert finds("coverage") == finds("hooks") == ""


@needs_root_settings
def test_below_a_package_with_a_config_of_its_own(brake, finds, machine, monkeypatch):
    package = machine.project / "package"
    enter(monkeypatch, package / ".brake")
    (package / ".brake" / "config.json").write_text('{"session": 1}')
    enter(monkeypatch, package / "src")
    assert f"Run `brake init` in {machine.project}" in brake("init")
    assert finds("coverage").startswith("fail")
    assert "No hooks" in brake("show")
    monkeypatch.chdir(machine.project)
    brake("init")
    monkeypatch.chdir(package / "src")
    assert finds("coverage") == finds("hooks") == ""


@pytest.mark.parametrize(("git", "cause"), [(False, "outside git"), (True, "your home folder")])
def test_below_a_project_that_is_no_repository(brake, finds, machine, monkeypatch, git, cause):
    (machine.project / ".git").rmdir()
    if git:
        (machine.home / ".git").mkdir()
    brake("init")
    enter(monkeypatch, machine.project / "src")
    assert finds("coverage").startswith("fail")
    assert cause in finds("coverage") or os.name == "nt"


def test_another_config_folder_without_hooks_is_named(brake, finds, machine, monkeypatch):
    work = machine.home / ".claude-work"
    brake("init", "--user")
    (work / "projects").mkdir(parents=True)
    assert f"{work}, which has no hooks" in finds("coverage")
    brake("init", "--user")
    assert finds("coverage") == ""


def test_a_list_of_config_folders_is_refused(brake, machine, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", f"{machine.home / 'a'}, {machine.home / 'b'}")
    assert "is a list" in brake("init", "--user", exit_code=1)
    assert os.listdir(machine.home) == ["project"]
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(machine.home / "Smith, J"))
    brake("init", "--user")


@pytest.mark.parametrize(
    ("days_ago", "seen", "requests", "named"),
    [
        pytest.param(0, False, 1, True, id="never seen"),
        pytest.param(0, True, 1, False, id="killed with a request under way"),
        pytest.param(0, True, 2, True, id="resumed without hooks"),
        pytest.param(4, False, 2, False, id="before brake was installed"),
        pytest.param(0, False, 0, False, id="spent nothing"),
    ],
)
def test_sessions_that_spent_unseen(brake, finds, machine, days_ago, seen, requests, named):
    brake("init")
    now, elsewhere = time.time(), machine.home / "elsewhere"
    os.utime(paths.state("install.lock"), (now - 3 * 86400,) * 2)
    transcript = machine.transcript(project=elsewhere)
    transcript.prompt()
    if seen:
        transcript.spend(7, at=now - 120)
        open_ledger().see_session(transcript.session_id, "", "", int(now - 60) * 1000)
    for _ in range(requests):
        transcript.request(output=100_000, at=now - 30 - days_ago * 86400)
    said = f"{transcript.session_id} (${requests}.00) in {elsewhere}"
    assert said in finds("sessions") if named else not finds("sessions")


def test_a_tracked_settings_file_is_warned_of_first(brake, finds, local, machine):
    clones.git(machine, "init", "-q")
    local.write({"model": "opus"})
    assert "tracked" not in brake("init")
    brake("off")
    subprocess.run(["git", "add", "-f", local.path], check=True)
    assert "is tracked by git" in brake("init").partition("is on in")[0]
    assert "git rm --cached" in finds("tracked")


@pytest.mark.parametrize("flat", [False, True])
def test_only_flat_mode_gets_a_process_after_every_tool(brake, finds, local, monkeypatch, flat):
    if flat:
        monkeypatch.setenv("CYCLES_BASE_URL", "http://127.0.0.1:9")
        monkeypatch.setenv("CYCLES_DEFAULT_TENANT", "acme")
    brake("init")
    for event in ("PostToolUse", "PostToolUseFailure"):
        [group] = local.read()["hooks"][event]
        assert group.get("matcher") == (None if flat else "Agent|Task")
    assert finds("hooks") == ""
