"""Money that a subscriber really pays, and readings that are missing, old or a model's own."""

import json
import re

import pytest

from brake.base.clock import DAY, HOUR, MINUTE
from support.in_process import as_json, printed
from support.replies import stops
from support.subscriber import Account

OPUS = "claude-opus-5-5"
TERMINAL = {"CLAUDE_CODE_ENTRYPOINT": "cli"}


@pytest.fixture
def account(claude):
    printed("set", "plan_5h", 90, "plan_7d", 90, "extra_usage", 0, "--user")
    return Account(claude)


def paid(session):
    return as_json("show", "--session-id", session.id)["paid_past_plan_usd"]


def total(session):
    return as_json("show", "--session-id", session.id)["spent_usd"]


def test_a_fast_request_is_refused_before_it_is_sent_and_a_slow_one_is_not(account):
    session = account.session(model=OPUS)
    assert "No plan covers fast mode" in session.ask(fast=True)["refusal"]
    assert "refusal" not in session.ask()


@pytest.mark.parametrize("marked", [False, True])
def test_fast_mode_is_paid_once_and_turning_it_off_lifts_the_stop(account, marked):
    session = account.session(model=OPUS)
    session.spend(1)
    covered = total(session)
    session.spend(1, 3, covered=False, fast=True, overage_in_use=marked)
    fast = total(session) - covered

    assert paid(session) == pytest.approx(fast)
    assert "`/fast`" in session.ask(fast=True)["refusal"]
    assert not stops(session.prompt())
    assert "refusal" not in session.ask()
    session.spend(1)
    assert paid(session) == pytest.approx(fast)


def test_fast_mode_in_a_full_window_is_counted_once(account):
    account.percent = 100
    session = account.session(model=OPUS)
    session.spend(1, 2, covered=False, fast=True)
    session.spend(1, covered=False)
    assert paid(session) == pytest.approx(total(session))


def test_where_bodies_are_hidden_the_status_line_tells_of_fast_mode(account, claude):
    session = account.session(model=OPUS, sees_headers=False)
    claude.status_line(session.main, fast_mode=True)
    assert stops(session.prompt(TERMINAL))
    claude.status_line(session.main, fast_mode=False)
    assert not stops(session.prompt(TERMINAL))


def test_with_no_status_line_either_the_settings_tell_that_it_is_off(account, machine):
    session = account.session(model=OPUS, sees_headers=False)
    session.spend(1, covered=False, fast=True)
    assert "fast mode" in session.ask()["refusal"]
    for is_on in (True, False):
        (machine.home / ".claude" / "settings.json").write_text(json.dumps({"fastMode": is_on}))
        assert stops(session.prompt()) == is_on


def test_spend_that_moves_no_window_is_told_once_and_meets_the_ceilings_of_a_key(account):
    session = account.session(sees_headers=False)
    session.spend(1, 4)
    said, served = [], 0
    while served < 40 and "refusal" not in (answer := session.ask()):
        said += answer["say"]
        session.spend(1, covered=False)
        served += 1

    assert sum("probably paid" in text for text in said) == 1
    assert 22 <= served <= 25
    assert "of the $25.00 session ceiling" in answer["refusal"]
    assert paid(session) == 0, "a guess is not counted as extra usage"
    session.model = OPUS
    assert "refusal" not in session.ask()


def test_short_sessions_on_such_a_model_meet_the_days_ceiling(account):
    account.session(sees_headers=False).spend(1, 4)
    served = 0
    while served < 40 and "refusal" not in (session := account.session(sees_headers=False)).ask():
        session.spend(3, covered=False)
        served += 1
    assert 15 <= served <= 17


@pytest.mark.parametrize(("sees_headers", "covered"), [(True, False), (False, True)])
def test_nothing_is_guessed_where_the_server_speaks_or_a_window_moves(
    account, sees_headers, covered
):
    session = account.session(sees_headers=sees_headers)
    session.spend(1, 4)
    session.spend(2, 20, covered=covered)
    answer = session.ask()
    assert "refusal" not in answer
    assert "probably paid" not in str(answer)


@pytest.mark.parametrize(("percent", "cap"), [(10, None), (92, 4000)])
def test_with_no_fresh_reading_one_request_goes_first(account, clock, percent, cap):
    printed("set", "plan_5h", "none", "--user")
    account.percent = percent
    first, second = account.session(), account.session()
    first.spend(0.1)
    clock.sleep(11 * MINUTE)

    assert first.ask()["max_tokens"] == cap
    assert second.ask()["wait"] == first.ask("helper")["wait"] == "turn"
    first.spend(0.1)
    for answer in (first.ask(), second.ask(), first.ask("helper")):
        assert (answer.get("wait"), answer["max_tokens"]) == (None, None)


def test_those_who_waited_are_refused_if_the_window_has_filled(account, clock):
    first, second = account.session(), account.session()
    first.ask()
    assert second.ask()["wait"]
    account.percent = 100
    first.spend(0.1, covered=False)
    assert "refusal" in second.ask()


def test_nobody_waits_while_there_is_money_to_pay(account):
    printed("set", "extra_usage", 50, "--user")
    assert not any("wait" in account.session().ask() for _ in range(3))


@pytest.mark.parametrize(("week", "goes_on"), [(2, True), (93, False)])
def test_any_prompt_gets_one_small_request_to_renew_an_old_reading(account, clock, week, goes_on):
    account.week = 93
    account.session().spend(0.1)
    clock.sleep(HOUR - 2 * MINUTE)
    assert "renews it" in account.session().prompt()["stopReason"]
    clock.sleep(2 * MINUTE)
    account.week, session = week, account.session()

    assert not stops(session.prompt())
    assert session.ask()["max_tokens"] == 4000
    session.spend(0.1)
    assert ("refusal" not in session.ask()) == goes_on


def test_a_full_window_is_not_renewed_with_paid_money(account, clock):
    account.week = 100
    account.session().spend(0.1, covered=False)
    clock.sleep(DAY)
    assert "could be paid" in account.session().prompt()["stopReason"]


def own_window(account, percent, name="oi"):
    return [{"name": name, "percent": percent, "resets_at": account.week_resets_ms // 1000}]


@pytest.mark.parametrize(("name", "answers"), [("oi", OPUS), ("opus", "claude-sonnet-5")])
def test_a_models_own_window_binds_that_model_alone(account, name, answers):
    account.session(model=answers).spend(0.1, model_windows=own_window(account, 91, name))

    assert "91% of the plan's 7-day window for" in account.session(model=OPUS).ask()["refusal"]
    assert "refusal" not in account.session().ask()
    assert re.search(r"7d opus\S* 91%", printed("show"))
    printed("raise", 5, "--plan-7d")
    assert "refusal" not in account.session(model=OPUS).ask()


def test_the_request_that_fills_a_models_window_is_not_paid(account):
    session = account.session()
    session.spend(1, model_windows=own_window(account, 97))
    session.spend(1, model_windows=own_window(account, 100), plan_status="rejected")
    assert paid(session) == 0
    session.spend(1, model_windows=own_window(account, 100), plan_status="rejected")
    assert paid(session) == 1


@pytest.mark.parametrize("percent", [None, "91", -1, 9100])
def test_a_models_figure_that_is_no_percentage_is_left_out(account, percent):
    session = account.session()
    session.spend(0.1, model_windows=own_window(account, percent))
    assert "refusal" not in session.ask()
