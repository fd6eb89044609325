import os
import shutil
import subprocess

import pytest

from brake.base.money import DOLLAR
from brake.config.load import load_config
from brake.config.roots import find_root, project_roots


def folder(path):
    path.mkdir(parents=True, exist_ok=True)
    return path


def configure(root, session=4):
    (folder(root / ".brake") / "config.json").write_text(f'{{"session": {session}}}')


@pytest.fixture
def add_worktree(machine):
    if not shutil.which("git"):
        pytest.skip("needs git")

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *map(str, arguments)], check=True, capture_output=True)

    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    return lambda path: git("worktree", "add", "--detach", path) or path


def test_a_subfolder_belongs_to_its_repository(machine):
    assert find_root(str(folder(machine.project / "a" / "b"))) == str(machine.project)


def test_a_nearer_config_wins_as_soon_as_it_appears(machine):
    launch = str(folder(machine.project / "a" / "b"))
    assert load_config(launch, os.environ).root == str(machine.project)
    configure(machine.project / "a", 2)
    assert load_config(launch, os.environ).session == 2 * DOLLAR


def test_without_git_the_config_marks_the_root(machine):
    launch = folder(machine.home / "plain" / "deep")
    assert find_root(str(launch)) == str(launch)
    configure(launch.parent)
    assert find_root(str(launch)) == str(launch.parent)


def test_home_claims_no_folder_under_it(machine):
    configure(machine.home)
    folder(machine.home / ".git")
    assert find_root(str(folder(machine.home / "plain"))) == str(machine.home / "plain")
    assert find_root(str(machine.home)) == str(machine.home)


def test_a_submodule_is_its_own_project(machine):
    folder(machine.project / ".git" / "modules" / "lib")
    (folder(machine.project / "lib") / ".git").write_text("gitdir: ../.git/modules/lib\n")
    assert find_root(str(machine.project / "lib")) == str(machine.project / "lib")


def test_worktrees_belong_to_the_main_repository(machine, add_worktree):
    outside = add_worktree(machine.home / "elsewhere")
    inside = add_worktree(machine.project / ".claude" / "worktrees" / "task")
    for launch in (outside, folder(outside / "src"), inside):
        assert find_root(str(launch)) == str(machine.project)
    assert project_roots(str(machine.project)) == [str(machine.project), str(outside)]


def test_a_worktrees_own_config_counts_only_while_the_main_has_none(machine, add_worktree):
    worktree = add_worktree(machine.home / "elsewhere")
    configure(worktree, 9)
    assert load_config(str(worktree), os.environ).session == 9 * DOLLAR
    configure(machine.project, 4)
    assert load_config(str(worktree), os.environ).session == 4 * DOLLAR
