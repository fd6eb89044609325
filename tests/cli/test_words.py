"""Every command takes the same words for days, and a session's short id as an argument."""

import time

import pytest
from click.testing import CliRunner

from brake.cli import brake
from brake.reports import span
from support.in_process import as_json, at, printed

SESSION = "7c1e90ab-0000-4000-8000-000000000000"


@pytest.mark.parametrize(
    ("word", "zone", "day"),
    [
        ("today", "UTC", "2026-03-04"),
        ("today", "Asia/Tokyo", "2026-03-05"),
        ("Yesterday", "UTC", "2026-03-03"),
        ("7d", "UTC", "2026-02-26"),
        ("1d", "UTC", "2026-03-04"),
        ("2w", "UTC", "2026-02-19"),
        ("monday", "UTC", "2026-03-02"),
        ("wednesday", "UTC", "2026-03-04"),
        ("thu", "UTC", "2026-02-26"),
        ("999999999w", "UTC", "1970-01-03"),
    ],
)
def test_words_for_days(monkeypatch, word, zone, day):
    monkeypatch.setattr(span, "now_ms", lambda: int(at("2026-03-04 20:00") * 1000))
    assert as_json("daily", "--since", word, "-z", zone)["since"] == day


@pytest.mark.parametrize("word", ["7d", "monday"])
def test_commands_agree_on_a_word(word):
    commands = ("daily", "weekly", "monthly", "session", "blocks", "cost", "trend")
    days = {as_json(command, "--since", word)["since"] for command in commands}
    assert days == {as_json("trend", word)["since"]}


@pytest.fixture
def sessions(machine):
    machine.configure(session=50)
    for session_id, usd, ago in ((SESSION, 3, 600), ("other", 1, 0)):
        main = machine.transcript(session_id)
        main.spend(usd, time.time() - ago)
        machine.hook("PostToolBatch", main)


@pytest.mark.usefixtures("sessions")
@pytest.mark.parametrize("command", ["show", "cost", "session", "cooldown", "thermostat"])
def test_a_short_id_is_an_argument(command):
    shown = printed(command, "7c1e90ab", "--json")
    assert SESSION in shown
    assert '"other"' not in shown


@pytest.mark.usefixtures("sessions")
def test_commands_that_act_on_a_session_take_it_too():
    printed("raise", 2, "7c1e90ab")
    printed("thermostat", "mute", "7c1e90ab")

    assert as_json("show", "7c1e90ab")["budgets"]["session"]["ceiling_usd"] == 52
    assert "7c1e90ab" in printed("thermostat", "muted")
    assert "Session 7c1e90ab" in printed("report", "7c1e90ab", "--html", "-")


@pytest.mark.usefixtures("sessions")
@pytest.mark.parametrize(
    "line", ["raise 5 day", "raise 5 --dya", "show other --session-id other", "daily -s 0d"]
)
def test_a_stray_word_is_refused(line):
    assert CliRunner().invoke(brake, line.split()).exit_code == 2
