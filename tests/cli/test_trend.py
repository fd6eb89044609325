import os
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from brake._core import Prices
from brake.config.model import Config
from brake.state.ledger import open_ledger
from brake.thermostat.trend import trend_for, trend_text
from support.sessions import Talk, read


def midnight(days_ago=0, zone="UTC"):
    today = datetime.now(ZoneInfo(zone)).replace(hour=0, minute=0, second=0, microsecond=0)
    return (today - timedelta(days_ago)).timestamp()


def wasteful(machine, days_ago):
    return Talk(machine, began=midnight(days_ago)).turn(*[read()] * 3, tokens=10_000)


def test_it_shows_which_kinds_recur_and_what_each_cost(machine):
    for days_ago in (1, 1, 6, 7):
        wasteful(machine, days_ago)
    trend = machine.json("trend")
    assert [day["sessions"] for day in trend["days"]] == [2, 1]
    assert trend["kinds"] == [{"kind": "reread", "sessions": 3, "saving_usd": pytest.approx(0.156)}]
    assert machine.json("trend", 8)["sessions"] == 4
    text = machine.run("trend").stdout
    assert text.count("Files read again") == 4
    assert not any(name in text for name in ("reread", "skill"))
    assert "| Files read again | 3 | $0.16 |" in machine.run("trend", "-m").stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows ignores TZ")
def test_a_resumed_session_counts_each_dollar_once_on_its_local_day(machine):
    env = {"TZ": "Asia/Kolkata"}
    talk = Talk(machine, start=0, began=midnight(1, env["TZ"]) - 60).turn(output=100_000)
    machine.hook("SessionEnd", talk.transcript, env)
    talk.at, talk.new = talk.at + 120, 0
    machine.hook("SessionEnd", talk.turn(output=200_000).transcript, env)
    trend = machine.json("trend", env=env)
    assert [(day["cost_usd"], day["turns"]) for day in trend["days"]] == [(2, 1), (1, 1)]
    assert (trend["sessions"], trend["total_cost_usd"]) == (1, 3)


def test_out_of_time_it_says_so_and_a_later_run_completes_it(machine):
    wasteful(machine, 1)
    machine.json("daily")
    late = trend_for(open_ledger(), Prices(), Config(), 7, deadline_ms=0)
    assert (late["sessions"], late["kinds"]) == (1, [])
    assert "no time" in trend_text(late)
    assert machine.json("trend")["complete"]


def test_no_sessions_is_one_line(machine):
    done = machine.run("trend")
    assert (done.returncode, done.stdout[:11], done.stdout.count("\n")) == (0, "No sessions", 1)
