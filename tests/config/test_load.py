import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.money import DOLLAR
from brake.claude.folders import claude_path
from brake.config.keys import NAMES
from brake.config.load import checked_config, load_config
from brake.install.purge import data_paths
from support.places import REPOSITORY

CLEAN = '{\n  "session": 4.5,\n  "per_subagent": 1\n}\n'
FORMATS = REPOSITORY / "tests" / "formats" / "v1"


def rates(usd):
    return dict.fromkeys(("input", "output", "cache_read", "cache_write"), usd)


def settle(path):
    """Files written a moment ago are never trusted to the cache."""
    os.utime(path, (1_700_000_000, 1_700_000_000))


def test_no_files_mean_no_limits(files):
    config = files.load()
    assert (config.root, config.session, config.problems) == (str(files.root), None, [])


def test_the_project_beats_the_user_and_the_environment_beats_both(files, monkeypatch):
    files.save({"session": 1, "fanout": 1, "per_subagent": 1}, files.user)
    files.save({"fanout": 2, "per_subagent": 2})
    monkeypatch.setenv("BRAKE_PER_SUBAGENT", "$3")
    config = files.load()
    assert (config.session, config.fanout, config.per_subagent) == (DOLLAR, 2 * DOLLAR, 3 * DOLLAR)


def test_the_users_periods_bind_the_machine_whatever_a_project_says(files, monkeypatch):
    files.save({"day": 30, "week": 100, "prices": {"a": rates(5), "b": rates(5)}}, files.user)
    files.save({"day": 500, "mode": "warn", "lookahead": "off", "prices": {"a": rates(0)}})
    monkeypatch.setenv("BRAKE_MONTH", "9")
    config, machine = files.load(), files.load().machine
    assert (config.day, config.week, config.month) == (500 * DOLLAR, None, 9 * DOLLAR)
    assert (machine.day, machine.week, machine.month) == (30 * DOLLAR, 100 * DOLLAR, None)
    assert (machine.mode, machine.lookahead) == ("enforce", "safe")
    assert machine.prices["a"] == rates(5)
    assert config.prices == {"a": rates(0), "b": rates(5)}


@pytest.mark.parametrize(
    "key", ["subagents_at_once", "subagents_per_session", "plan_5h", "plan_7d"]
)
@pytest.mark.parametrize(("project", "in_force"), [(9, 5), (2, 2), (0, 0), (None, 5)])
def test_a_project_can_only_lower_the_users_caps(files, key, project, in_force):
    files.save({key: 5}, files.user)
    files.save({key: project})
    assert getattr(files.load(), key) == in_force


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(CLEAN.encode("utf-8-sig"), id="BOM"),
        pytest.param(CLEAN.encode("utf-16"), id="UTF-16"),
        pytest.param("\r\n" + CLEAN.replace("\n", "\r\n\r\n"), id="CRLF and blank lines"),
        pytest.param('{"session": "$4.50", "per_subagent": "1"}', id="quoted"),
        pytest.param('{"session": "4,50", "per_subagent": 1}', id="decimal comma"),
        pytest.param('{"SESSION": 4.5, "perSubagent": 1}', id="letter case"),
        pytest.param('{"session": 4.5, "per-subagent": 1, "session": 4.5}', id="same twice"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(files, saved):
    files.save(saved)
    config = checked_config()
    assert (config.session, config.per_subagent) == (4.5 * DOLLAR, DOLLAR)


BROKEN = [
    pytest.param('{"fanout": 2,\n"session": 9,\n}', "line [23].*trailing comma", id="comma"),
    pytest.param('{"fanout": 2, "session": 9,50}', "comma inside a number", id="decimal"),
    pytest.param('{// "fanout": 7\n"fanout": 2, "session": 9}', "a comment", id="comment"),
    pytest.param("{'fanout': 2, 'session': 9}", "wrong kind of quote", id="quotes"),
    pytest.param('{"fanout": 2, "session": $9}', r"\$ sign", id="bare sign"),
    pytest.param('{"fanout": 2, "session": 9', "ends early", id="cut short"),
    pytest.param('{"fanout": 2, "session": 9, "Session": 8}', "twice, as 9 and 8", id="twice"),
    pytest.param('[{"fanout": 2, "session": 9}]', "not a JSON object", id="list"),
    pytest.param(b'{"fanout": 2, "session": 9, "notify": "\xe9"}', "as UTF-8", id="Latin-1"),
    pytest.param('{"fanout": 2, "session": 9, "team": ' + "[" * 10**5, "nests", id="deep"),
]


@pytest.mark.parametrize(("saved", "cause"), BROKEN)
def test_commands_name_the_file_and_the_cause(files, saved, cause):
    files.save(saved)
    with pytest.raises(BrakeError, match=f"config.json: .*{cause}"):
        checked_config()


@pytest.mark.parametrize(("saved", "cause"), BROKEN)
def test_a_file_that_was_never_good_still_gives_its_ceilings(files, saved, cause):
    files.save(saved)
    config = files.load()
    assert (config.fanout, config.session, len(config.problems)) == (2 * DOLLAR, 9 * DOLLAR, 1)


@pytest.mark.parametrize(
    "saved",
    [
        *(pytest.param(case.values[0], id=case.id) for case in BROKEN),
        pytest.param("", id="emptied"),
        pytest.param('{"session": -1}', id="invalid"),
        pytest.param(" " * 2**21, id="huge"),
    ],
)
def test_a_broken_edit_keeps_the_last_good_ceiling_until_it_is_mended(files, saved):
    files.save({"session": 4})
    files.load()
    files.save(saved)
    for _ in range(2):
        assert files.load().session == 4 * DOLLAR
        assert str(files.project) in files.load().problems[0]
    files.save({"session": 5})
    assert (files.load().session, files.load().problems) == (5 * DOLLAR, [])


def test_one_bad_key_spoils_no_other(files, monkeypatch):
    files.save({"session": 4, "fanout": True, "version": 2})
    monkeypatch.setenv("BRAKE_SESSION", "lots")
    config = files.load()
    assert (config.session, config.fanout) == (4 * DOLLAR, None)
    for problem, cause in zip(config.problems, ["fanout", "upgrade", "BRAKE_SESSION"], strict=True):
        assert cause in problem


def test_a_misspelled_key_warns_in_hooks_and_fails_commands(files):
    files.save({"session": 4})
    files.load()
    files.save({"sesion": 9})
    config = files.load()
    assert (config.session, config.problems) == (4 * DOLLAR, [])
    assert 'did you mean "session"?' in config.warnings[0]
    with pytest.raises(BrakeError, match='did you mean "session"'):
        checked_config()


def test_a_new_empty_file_sets_nothing(files):
    files.save("")
    assert checked_config().session is None


def test_an_unchanged_config_is_not_read_again(files, monkeypatch):
    files.save({"session": 4})
    files.load()
    for path in files.root.parent.rglob("*.json"):
        settle(path)
    files.load()
    monkeypatch.setattr("brake.config.load.merge", None)
    config = load_config(str(files.root), {"TERM": "dumb"})
    assert (config.session, config.env) == (4 * DOLLAR, {"TERM": "dumb"})
    assert load_config(str(files.root), {"TERM": "dumb"}) is config
    assert load_config(str(files.root), {}).env == {}


def test_only_the_given_variables_count(files, monkeypatch):
    monkeypatch.setenv("BRAKE_FANOUT", "1")
    for amount in (1, 2, 1):
        config = load_config(str(files.root), {"BRAKE_SESSION": str(amount)})
        assert (config.session, config.fanout) == (amount * DOLLAR, None)


def test_the_cache_follows_every_source(files, monkeypatch):
    def session_after(content, path):
        files.save(content, path)
        settle(path)
        return files.load().session // DOLLAR

    assert session_after({"session": 1}, files.user) == 1
    files.save({})
    assert session_after({"session": 22}, files.project) == 22
    assert session_after({"session": 333}, files.project) == 333
    monkeypatch.setenv("BRAKE_SESSION", "4")
    assert files.load().session == 4 * DOLLAR
    files.save("CLAUDE_THERMOSTAT_TURNS=7", Path(claude_path("thermostat", "config.env")))
    assert files.load().thermostat["turns"] == 7


def test_quick_edits_of_one_size_are_all_seen(files):
    for amount in range(1, 10):
        files.save({"session": amount})
        assert files.load().session == amount * DOLLAR


def test_the_largest_amount_is_exact(files):
    files.save({"session": 1_000_000_000})
    assert repr(files.load().session) == repr(10**9 * DOLLAR)


def test_ceilings_hold_when_the_state_folder_cannot_be_written(files):
    files.save("a file where the folder belongs", Path(paths.state()))
    files.save({"session": 4})
    settle(files.project)
    assert (files.load().session, files.load().problems) == (4 * DOLLAR, [])


def test_version_1_of_the_config_opens(files):
    files.save((FORMATS / "config.json").read_bytes())
    config = checked_config()
    assert (config.session, config.subagents_at_once, config.strict) == (4 * DOLLAR, 5, True)


def test_version_1_of_the_last_good_values_opens(files):
    files.save({"session": 1})
    files.load()
    (stored,) = Path(paths.state("last-good")).iterdir()
    shutil.copy(FORMATS / "config-last-good.json", stored)
    files.save("{")
    assert files.load().session == 4 * DOLLAR


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_released_snapshot_does_no_harm_and_is_purged(files, version):
    files.save({"session": 1})
    sample = FORMATS.with_name(version) / "config-snapshot.json"
    files.save(sample.read_bytes(), Path(paths.state("snapshots", "one.json")))
    assert files.load().session == DOLLAR
    assert paths.state("snapshots") in data_paths([])


_ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["url", "tenant", "cost", "mode", "input", ""]), inner)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(NAMES), _ANY, max_size=4), st.integers(1, 400))
def test_nothing_in_a_file_makes_the_hooks_loader_fail(document, cut):
    with tempfile.TemporaryDirectory() as root:
        Path(root, ".brake").mkdir()
        Path(paths.project_config(root)).write_text(json.dumps(document)[:cut])
        assert all(problem.isprintable() for problem in load_config(root, os.environ).problems)
