import shutil

import pytest

from brake.state.ledger import open_ledger
from support.clones import git
from support.in_process import as_json
from support.replies import stops

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def projects():
    return {row["project"]: row["total_cost_usd"] for row in as_json("monthly", "-i")["monthly"]}


def totals(*names):
    reports = [as_json("monthly", "-p", name)["totals"] for name in names]
    return {report["total_cost_usd"] for report in (*reports, as_json("cost"))}


def is_stopped(machine):
    return stops(machine.hook("UserPromptSubmit", machine.transcript()))


@pytest.fixture
def rename(machine, monkeypatch):
    def rename(name, move=shutil.move):
        monkeypatch.chdir(machine.home)
        move(machine.project, machine.home / name)
        machine.project = machine.home / name
        monkeypatch.chdir(machine.project)

    return rename


@pytest.fixture(autouse=True)
def worktree(machine):
    """$1 in the project and $5 in its worktree, under a $5 month."""
    git(machine, "init", "-q")
    git(machine, "commit", "-q", "--allow-empty", "-m", "Start")
    git(machine, "worktree", "add", "-q", "../fix-login")
    machine.configure(month=5)
    machine.transcript().spend(1)
    machine.transcript(project=machine.home / "fix-login").spend(5)
    return machine.home / "fix-login"


@pytest.mark.parametrize("seen_by", [is_stopped, lambda _: projects()], ids=["hook", "report"])
def test_a_project_is_one_through_a_removed_worktree_and_renames(machine, rename, seen_by):
    assert seen_by(machine)
    git(machine, "worktree", "remove", "../fix-login")
    for name in (None, "store", "market", "project"):
        if name:
            rename(name)
        assert is_stopped(machine)
        assert projects() == {str(machine.project): 6}
        assert totals(".", "fix-login", "project") == {6}


def test_a_worktree_that_only_the_last_releases_hooks_saw_stays_in_its_project(machine, worktree):
    session, ledger = machine.transcript(project=worktree), open_ledger()
    session.spend(2)
    ledger.read_session(str(session.path), session.session_id)
    ledger.see_session(session.session_id, str(session.path), str(machine.project), 1)
    git(machine, "worktree", "remove", worktree)
    assert projects() == {str(machine.project): 8}


def test_claude_codes_own_worktree_belongs_to_its_project_though_never_seen(machine):
    machine.transcript(project=machine.project / ".claude" / "worktrees" / "fox").spend(2)
    assert projects() == {str(machine.project): 8}


def test_a_copy_starts_with_nothing(machine, rename):
    git(machine, "worktree", "remove", "../fix-login")
    machine.transcript().spend(5)
    assert is_stopped(machine)
    rename("copy", shutil.copytree)
    assert not is_stopped(machine)


def test_a_new_project_under_the_old_name_has_its_own_spend(machine, rename):
    first = machine.project
    assert is_stopped(machine)
    rename("store")
    assert is_stopped(machine)
    machine.project = first
    (first / ".git").mkdir(parents=True)
    machine.configure(month=0.9)
    assert not is_stopped(machine)
    machine.transcript().spend(0.5)
    assert projects() == {str(machine.home / "store"): 6, str(first): 0.5}


def test_a_move_to_another_disk_is_known_by_the_record_of_init(machine, rename):
    assert machine.run("init", "--month", "5").returncode == 0
    assert is_stopped(machine)
    git(machine, "worktree", "remove", "../fix-login")
    rename("moved", lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old)))
    machine.hook("SessionStart", machine.transcript())
    assert is_stopped(machine)
