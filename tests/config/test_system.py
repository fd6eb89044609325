import os
import time

import pytest

from brake._core import Prices
from brake.base.errors import BrakeError
from brake.base.files import write_json
from brake.base.money import DOLLAR
from brake.claude.folders import remember_folder, transcript_folders
from brake.config import layers
from brake.config.prices import built_in_table, downloaded_table, load_prices
from brake.limits.periods import earliest_start
from brake.limits.rules import rules_of
from brake.state.controls import add_raise, ceiling
from brake.team.tool_charges import is_exempt
from support.clones import commit
from support.in_process import printed
from support.replies import stops

FREE = {"m": dict.fromkeys(("input", "output", "cache_read", "cache_write"), 0)}
URL = "https://cycles.example.com"


@pytest.fixture
def system(files, machine, monkeypatch):
    path = machine.root / "etc" / "config.json"
    monkeypatch.setattr(layers, "system_config", lambda: str(path))
    return lambda **values: files.save(values, path)


@pytest.mark.parametrize("source", ["user", "project", "trusted clone", "variable"])
@pytest.mark.parametrize(
    ("key", "value", "in_force"),
    [
        ("session", "50", 5 * DOLLAR),
        ("session", "none", 5 * DOLLAR),
        ("session", "2", 2 * DOLLAR),
        ("mode", "warn", "enforce"),
        ("lookahead", "off", "tight"),
        ("lookahead", "safe", "safe"),
        ("prices", str(FREE).replace("'", '"'), None),
        ("notify", "true", "true"),
    ],
)
def test_every_layer_may_tighten_and_none_loosen(
    files, machine, system, monkeypatch, source, key, value, in_force
):
    system(session=5, lookahead="tight")
    if source == "variable":
        monkeypatch.setenv(f"BRAKE_{key.upper()}", value)
    elif source == "trusted clone":
        commit(machine, {".brake/config.json": {key: value}})
        printed("trust", "--yes")
    else:
        files.save({key: value}, files.user if source == "user" else None)
    config = files.load()
    assert getattr(config, key) == getattr(config.trusted, key) == in_force
    is_taken = value in ("2", "safe", "true")
    assert ["does not allow" in warning for warning in config.warnings] == [True] * (not is_taken)


def test_its_periods_and_caps_bind_all_of_a_users_projects(files, system):
    system(day=30, week=100, subagents_at_once=3)
    files.save({"day": 90, "week": 50, "subagents_at_once": None, "prices": FREE}, files.user)
    files.save({"day": 500, "subagents_at_once": 9})
    config = files.load()
    machine = config.machine
    assert (machine.day, machine.week, machine.prices) == (30 * DOLLAR, 50 * DOLLAR, None)
    assert (config.day, config.subagents_at_once) == (500 * DOLLAR, 3)
    assert config.system.week == 100 * DOLLAR


def test_its_team_can_be_narrowed_but_not_left(files, system, monkeypatch):
    system(team={"url": URL, "tenant": "acme", "mode": "dollars", "offline_usd": 5})
    looser = {"tenant": "other", "mode": "flat", "offline_usd": 9, "skip_tools": ".*"}
    files.save({"team": looser | {"app": "shop", "fail_closed": True}}, files.user)
    team = files.load().team
    assert (team["subject"], team["fail_closed"]) == ({"tenant": "acme", "app": "shop"}, True)
    assert (team["mode"], team["offline_usd"]) == ("dollars", 5 * DOLLAR)
    assert (is_exempt(team, "Read"), is_exempt(team, "Bash")) == (True, False)
    monkeypatch.setenv("CYCLES_BASE_URL", "https://other.example.com")
    monkeypatch.setenv("CYCLES_DEFAULT_TENANT", "other")
    assert (files.load().team["url"], files.load().team["subject"]["tenant"]) == (URL, "acme")


def test_the_subject_takes_the_login_name_whatever_the_variables_say(files, system, monkeypatch):
    pwd = pytest.importorskip("pwd")
    system(team={"url": URL, "tenant": "acme", "agent": "dev-{user}"})
    for name in ("USER", "LOGNAME", "CYCLES_DEFAULT_AGENT"):
        monkeypatch.setenv(name, "somebody-else")
    assert files.load().team["subject"]["agent"] == f"dev-{pwd.getpwuid(os.getuid()).pw_name}"


def test_max_raise_bounds_a_sessions_raises_together(files, system):
    system(session=5, max_raise=3, contact="the platform team")
    files.save({"max_raise": 100, "contact": "nobody"}, files.user)
    config = files.load()
    for _ in range(2):
        add_raise(config, "session", "session", 2 * DOLLAR, 0, "the same prompt")
    with pytest.raises(BrakeError, match=r"\$1.00 more.*Ask the platform team"):
        add_raise(config, "session", "session", 2 * DOLLAR, 0)
    assert ceiling(config, "session", "session") == 7 * DOLLAR


@pytest.mark.skipif(os.name == "nt", reason="Windows does not read TZ")
def test_its_day_is_raised_only_so_far_whatever_the_session_or_project(
    machine, system, monkeypatch
):
    system(day=50, max_raise=10, contact="the platform team")
    (other := machine.home / "other").mkdir()
    machine.transcript(project=other).spend(55)
    first, second = machine.transcript(), machine.transcript()
    assert stops(machine.hook("UserPromptSubmit", first))
    printed("raise", 10, "--day")
    assert not stops(machine.hook("UserPromptSubmit", first))

    first.spend(5)
    assert "ask the platform team" in machine.hook("UserPromptSubmit", second)["stopReason"]
    for folder in (machine.project, other):
        monkeypatch.chdir(folder)
        with pytest.raises(BrakeError, match="Ask the platform team"):
            printed("raise", 1, "--day")


def test_a_users_time_zone_does_not_start_its_day_anew(files, system, monkeypatch):
    system(day=50)
    starts = set()
    for zone in ("<+14>-14", "<-11>11", "UTC"):
        monkeypatch.setenv("TZ", zone)
        time.tzset()
        starts.add(earliest_start(rules_of(files.load(), Prices()), 1_800_000_000_000))
    assert len(starts) == 1


def test_a_downloaded_price_table_does_not_count_under_it(files, system):
    table = built_in_table() | {"source": "mine"}
    write_json(downloaded_table(), table)
    assert load_prices(files.load()).source == "mine"
    system(day=50)
    assert load_prices(files.load()).source != "mine"


def test_a_new_state_folder_still_finds_the_transcripts_of_a_moved_claude_folder(
    machine, monkeypatch
):
    (moved := machine.root / "moved" / "projects").mkdir(parents=True)
    monkeypatch.setenv("BRAKE_HOME", str(machine.root / "first"))
    remember_folder(str(moved.parent), for_every_ledger=True)
    monkeypatch.setenv("BRAKE_HOME", str(machine.root / "second"))
    assert str(moved) in transcript_folders()
