"""A subscriber sees points before dollars on every screen, and a key's user sees none."""

import csv
import json
import re
import shlex

import pytest

from brake.base.clock import MINUTE, now_ms
from support.claude_code import ClaudeCode, SimulatedClock
from support.in_process import as_json, printed
from support.subscriber import Account

SCREENS = [[], ["top"], ["daily"], ["monthly", "-i"], ["session"], ["blocks"], ["suggest"]]


@pytest.fixture
def sessions(machine):
    """One has used 10 points, and one 50, of which 30 by a subagent. 20 went elsewhere."""
    printed("set", "plan_5h", 90, "--user")
    claude = ClaudeCode(machine, clock=SimulatedClock(now_ms() - 3 * MINUTE))
    account = Account(claude)
    small, large = account.session(), account.session()
    small.prompt()
    small.spend(2, 5)
    account.use(20)
    large.prompt()
    large.spend(2, 10)
    large.spend(2, 15, "helper")
    large.ask()
    yield small, large
    claude.close()


@pytest.mark.parametrize("words", SCREENS, ids=" ".join)
def test_each_screen_has_points_says_that_they_are_estimated_and_fits(sessions, words):
    screen = printed(*words)
    assert "split by an estimate" in screen
    assert max(len(line) for line in screen.splitlines() if "`" not in line) <= 80


def test_a_keys_user_sees_no_points(machine):
    machine.transcript().spend(3)
    for words in (*SCREENS, ["daily", "--json"], ["daily", "--csv"], ["report", "--html", "-"]):
        assert not re.search(r" pts|[ _]points(?!=)", printed(*words))


def test_the_home_screen_leads_with_what_used_the_plan(sessions):
    screen = printed()
    assert screen.startswith("Plan: 5h 90%")
    rows = re.findall(r"^(\S+).*? (\d+) +[\d.]+$", screen.partition("Points are")[0], re.MULTILINE)
    small, large = (session.id[:8] for session in sessions)
    assert rows == [(large, "50"), (small, "10"), ("Elsewhere", "20"), ("Before", "10")]


@pytest.mark.parametrize("report", ["daily", "weekly", "monthly", "session", "blocks"])
def test_reports_add_up(sessions, report):
    found = as_json(report)
    assert found["totals"]["plan_5h_points"] == pytest.approx(60)
    assert found["elsewhere"]["plan_5h_points"] == pytest.approx(20)
    lines = csv.DictReader(printed(report, "--csv").splitlines())
    assert sum(float(line["plan_5h_points"]) for line in lines) == pytest.approx(60)


def test_a_projects_report_has_only_its_points(sessions, machine):
    machine.transcript(project=machine.root / "other").spend(1)
    assert as_json("daily", "--project", "other")["totals"]["plan_5h_points"] == 0
    assert as_json("daily", "--project", ".")["totals"]["plan_5h_points"] == pytest.approx(60)


def test_a_subagent_has_its_own_points(sessions, machine):
    _, large = sessions
    agents = as_json("session", "--id", large.id)["agents"]
    assert [each["plan_5h_points"] for each in agents] == pytest.approx([20, 30])
    running = next(each for each in as_json("top")["sessions"] if each["session_id"] == large.id)
    receipt = json.loads(machine.receipts()[0].read_bytes())
    for whole, part in (
        (running, running["subagents"][0]),
        (receipt, receipt["by_subagent"]["helper"]),
    ):
        assert (whole["plan_5h_points"], part["plan_5h_points"]) == pytest.approx((50, 30))
    shown = printed("show", "--session-id", large.id)
    assert "About 50 points of the 5-hour window" in shown


def test_the_page_leads_with_points(sessions):
    page = printed("report", "--html", "-")
    assert page.index("5-hour points") < page.index("Notional spend")
    assert re.search(r"Elsewhere</span><b>20 points", page)


def test_suggest_proposes_plan_limits_that_init_takes(sessions):
    found = as_json("suggest")
    tight, balanced, _ = found["choices"]
    assert [each["session_id"] for each in tight["stopped"]] == [sessions[1].id]
    assert (balanced["plan_5h"], balanced["plan_per_session"]) == (90, 5)
    assert "--session" not in balanced["command"]
    assert "plan_per_session 5" in printed(*shlex.split(balanced["command"])[1:])
