"""A config that the user set outlasts its file."""

import json
import os
import re
import shutil

import pytest

from brake.base import paths
from brake.base.money import DOLLAR
from brake.config.editing import update_config
from brake.config.load import load_config
from support.clones import commit, git
from support.in_process import printed

CONFIG = ".brake/config.json"


@pytest.fixture(params=["project", "user"])
def vanished(files, request):
    is_users = request.param == "user"
    printed("set", "session", "1", "strict", "on", "thermostat.turns", "9", *["--user"] * is_users)
    path = files.user if is_users else files.project
    shutil.rmtree(path.parent)
    return path


def test_it_keeps_binding_and_the_session_is_told_how_to_remove_it(files, machine, vanished):
    main = machine.transcript()
    main.spend(2)
    reply = machine.hook("PostToolBatch", main)
    assert "$1.00 session ceiling" in reply["stopReason"]
    assert f"{vanished} is gone" in reply["systemMessage"]
    assert f"{vanished} is gone" in printed("show")

    printed(*re.search("`brake (set [^`]+)`", reply["systemMessage"])[1].split())
    for _ in range(2):
        config = files.load()
        assert (config.session, config.strict, config.thermostat) == (None, False, None)
        assert not config.warnings
        vanished.unlink(missing_ok=True)


def test_writing_it_again_loses_nothing(files, vanished):
    update_config(str(vanished), {})
    saved = {"version": 1, "session": 1, "strict": True, "thermostat": {"turns": 9}}
    assert json.loads(vanished.read_bytes()) == saved
    assert not files.load().warnings


def test_git_clean_lifts_nothing(files, machine):
    commit(machine, {"package.json": {}})
    files.save({"session": 5}, files.user)
    printed("set", "session", "9", "notify", "./notify.sh")
    git(machine, "clean", "-fdx")
    assert (files.load().session, files.load().notify) == (9 * DOLLAR, None)


def test_outside_git_its_folder_is_still_the_root(files):
    shutil.rmtree(files.root / ".git")
    printed("set", "session", "1")
    shutil.rmtree(files.project.parent)
    (below := files.root / "src").mkdir()
    assert load_config(str(below), os.environ).session == DOLLAR


def test_a_repositorys_config_goes_with_its_file(files, machine):
    commit(machine, {CONFIG: {"session": 1, "mode": "warn"}})
    printed("trust", "--yes")
    files.load()
    files.project.unlink()
    assert (files.load().session, files.load().mode) == (None, "enforce")


def test_what_was_never_approved_is_not_written_back(files, machine):
    commit(machine, {CONFIG: {"notify": "theirs"}})
    printed("set", "session", "1")
    git(machine, "rm", "-f", CONFIG)
    printed("set", "fanout", "1")
    assert json.loads(files.project.read_bytes()) == {"version": 1, "session": 1, "fanout": 1}


def test_the_files_still_bind_without_the_state_folder(files):
    printed("set", "day", "3", "--user")
    printed("set", "session", "1")
    shutil.rmtree(paths.state())
    assert (files.load().session, files.load().machine.day) == (DOLLAR, 3 * DOLLAR)
