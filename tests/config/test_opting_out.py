import json

import pytest

from brake.base.money import DOLLAR
from support.clones import commit
from support.in_process import printed


@pytest.mark.parametrize("scope", [[], ["--user"]])
@pytest.mark.parametrize("key", ["session", "day", "month"])
def test_none_is_kept_until_an_amount_replaces_it(files, key, scope):
    assert f"Set {key} to none" in printed("set", key, "none", "fanout", "none", *scope)
    saved = json.loads((files.user if scope else files.project).read_bytes())
    assert saved == {"version": 1, key: None}
    assert list(files.load().opted_out) == list(files.load().trusted.opted_out) == [key]
    assert (key in files.load().machine.opted_out) is bool(scope)
    printed("set", key, "3", *scope)
    assert not files.load().opted_out


def test_a_variable_opts_out(files, monkeypatch):
    monkeypatch.setenv("BRAKE_DAY", "none")
    assert list(files.load().opted_out) == ["day"]


def test_in_a_project_none_goes_back_to_the_users_ceiling(files):
    printed("set", "session", "5", "--user")
    printed("set", "session", "9")
    assert "Removed session" in printed("set", "session", "none")
    assert files.load().session == 5 * DOLLAR
    assert not files.load().opted_out


def test_a_repository_opts_out_only_once_approved(files, machine, monkeypatch):
    files.save({"plan_5h": 90}, files.user)
    settings = {"env": {"BRAKE_DAY": "none"}}
    commit(machine, {".brake/config.json": {"session": None}, ".claude/settings.json": settings})
    monkeypatch.setenv("BRAKE_DAY", "none")
    config = files.load()
    assert (list(config.opted_out), len(config.ignored)) == ([], 2)
    printed("trust", "--yes")
    monkeypatch.setenv("BRAKE_DAY", "none")
    assert list(files.load().opted_out) == ["session", "day"]
