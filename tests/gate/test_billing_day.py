"""A month that begins on a billing day."""

import json
from datetime import UTC, date, timedelta

import pytest

from brake.base.clock import DAY
from brake.base.money import DOLLAR
from brake.state.ledger import open_ledger
from brake.state.paid import by_token_since, past_plan_this_month
from brake.state.periods import month_start, period_end, period_start
from support.claude_code import SimulatedClock
from support.in_process import as_json, at, printed
from support.replies import stops


def ms(day):
    return int(at(f"{day} 00:00") * 1000)


@pytest.fixture
def clock():
    return SimulatedClock(ms("2026-03-03") + DAY // 2)


@pytest.mark.parametrize(
    ("billing_day", "today", "first", "following"),
    [
        (7, "2026-03-06", "2026-02-07", "2026-03-07"),
        (7, "2026-03-07", "2026-03-07", "2026-04-07"),
        (7, "2026-01-02", "2025-12-07", "2026-01-07"),
        (31, "2026-02-27", "2026-01-31", "2026-02-28"),
        (31, "2026-03-30", "2026-02-28", "2026-03-31"),
        (30, "2028-02-29", "2028-02-29", "2028-03-30"),
    ],
)
def test_a_month_runs_from_one_billing_day_to_the_next(billing_day, today, first, following):
    assert period_start("month", ms(today), UTC, billing_day=billing_day) == ms(first)
    assert period_end("month", ms(today), UTC, billing_day=billing_day) == ms(following)


@pytest.mark.parametrize("billing_day", [1, 28, 29, 31])
def test_a_year_has_twelve_months(billing_day):
    days = [date(2026, 1, 1) + timedelta(n) for n in range(365)]
    assert sum(month_start(day, billing_day) == day for day in days) == 12


@pytest.mark.parametrize("scope", [("--user",), ()])
def test_the_ceiling_counts_from_the_billing_day(machine, claude, clock, scope):
    printed("set", "month", 10, "billing_day", 7, *scope)
    machine.transcript().spend(50, at("2026-02-06 12:00"))
    machine.transcript().spend(10, at("2026-02-07 12:00"))
    main = machine.transcript()

    assert "$10.00 of the $10.00" in claude.hook("UserPromptSubmit", main)["stopReason"]
    clock.sleep(4 * DAY)
    assert not stops(claude.hook("UserPromptSubmit", machine.transcript()))


@pytest.mark.parametrize("scope", [("--user",), ()])
@pytest.mark.parametrize("place", ["config", "variable"])
def test_a_repository_cannot_start_the_month_anew(machine, claude, scope, place):
    env = {}
    if scope:
        printed("set", "month", 10, *scope)
    own = {} if scope else {"month": 10}
    if place == "variable":
        env = {"BRAKE_BILLING_DAY": "3"}
        (machine.project / ".claude").mkdir()
        (machine.project / ".claude" / "settings.json").write_text(json.dumps({"env": env}))
    else:
        own["billing_day"] = 3
    (machine.project / ".brake").mkdir(exist_ok=True)
    (machine.project / ".brake" / "config.json").write_text(json.dumps(own))
    machine.transcript().spend(10, at("2026-03-02 12:00"))

    assert stops(claude.hook("UserPromptSubmit", machine.transcript(), env))
    assert [month["month"] for month in as_json("monthly")["monthly"]] == ["2026-03"]


def test_the_default_on_money_paid_by_the_token_follows_it(machine, claude):
    printed("set", "plan_5h", 90, "billing_day", 7, "--user")
    open_ledger().set_note("", "by_token:2026-02-20", 500 * DOLLAR)
    key, main = {"ANTHROPIC_API_KEY": "made-up"}, machine.transcript()
    claude.hook("SessionStart", main, key, source="startup")

    assert "month ceiling" in claude.hook("UserPromptSubmit", main, key)["stopReason"]


def test_money_that_is_really_paid_adds_up_across_two_calendar_months():
    ledger = open_ledger()
    for day, amount in (("01-30", 1), ("01-31", 2), ("02-27", 4)):
        for note in ("paid", "by_token"):
            ledger.set_note("", f"{note}:2026-{day}", amount)
    assert by_token_since(ledger, ms("2026-01-31")) == 6
    assert past_plan_this_month(ledger, ms("2026-02-27"), 31) == 6
    ledger.set_note("", "paid:2026-02", 8)  # As release 0.2 kept it.
    assert past_plan_this_month(ledger, ms("2026-02-27"), 1) == 12


def test_reports_follow_the_key_or_the_flag(machine):
    for usd, day in ((1, "02-06"), (2, "02-07"), (4, "03-06"), (8, "03-07")):
        machine.transcript().spend(usd, at(f"2026-{day} 12:00"))

    def months(*flags):
        return {m["month"]: m["total_cost_usd"] for m in as_json("monthly", *flags)["monthly"]}

    from_the_7th = {"2026-01-07": 1, "2026-02-07": 6, "2026-03-07": 8}
    assert months("--start-of-month", 7) == from_the_7th
    printed("set", "billing_day", 7, "--user")
    assert months() == from_the_7th
    assert months("--start-of-month", 1) == {"2026-02": 3, "2026-03": 12}
