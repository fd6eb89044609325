import json
import re
import time

import pytest

from brake._core import Ledger
from brake.base.clock import DAY, HOUR, MINUTE, now_ms
from brake.state import plan
from support.replies import denial, run_printed_command, stops

TERMINAL = {"CLAUDE_CODE_ENTRYPOINT": "cli"}
KEY = {"ANTHROPIC_API_KEY": "dummy"}
NOW = int(time.time())


@pytest.fixture
def main(machine):
    transcript = machine.transcript()
    transcript.spend(0.1, at=time.time() - 5)
    return transcript


def report(machine, transcript, used, left=3600, window="five_hour", env=None):
    limits = {window: {"used_percentage": used, "resets_at": NOW + left}}
    event = transcript.event("", rate_limits=limits)
    return machine.run("status", stdin=json.dumps(event), env=env).stdout


def prompt(machine, transcript, env=None):
    return machine.hook("UserPromptSubmit", transcript, env=env, prompt="Go on.")


def is_blocked(reply):
    return stops(reply) or reply.get("decision") == "block"


def test_each_account_has_its_own_readings(machine, main):
    machine.configure(plan_5h=80)
    work, other = {"CLAUDE_CONFIG_DIR": str(machine.home / ".claude-work")}, machine.transcript()
    report(machine, main, 92, 14_400)
    report(machine, other, 5, env=work)
    assert not is_blocked(prompt(machine, other, work))
    assert is_blocked(prompt(machine, main))
    assert is_blocked(prompt(machine, machine.transcript()))


@pytest.mark.parametrize("used", [1_790_000_000, 250, -1, "90", True])
def test_a_figure_that_is_no_percentage_is_left_out(machine, main, used):
    machine.configure(plan_5h=80)
    assert "5h" not in report(machine, main, used)
    assert not is_blocked(prompt(machine, main))


def test_an_old_reading_binds_until_a_typed_prompt_refreshes_it(machine):
    machine.configure(plan_5h=80)
    idle = machine.transcript()
    idle.spend(0.1, at=time.time() - 1800)
    report(machine, idle, 95)
    assert "renews it" in prompt(machine, idle)["stopReason"]
    assert "one request to refresh" in prompt(machine, idle, TERMINAL)["systemMessage"]
    assert stops(machine.hook("PostToolBatch", idle, env=TERMINAL))
    idle.spend(0.1)
    report(machine, idle, 20)
    assert not stops(machine.hook("PostToolBatch", idle, env=TERMINAL))


def test_no_reading_binds_a_session_on_an_api_key(machine, main):
    machine.configure(plan_5h=80, extra_usage=0)
    report(machine, main, 100)
    assert "not by your plan" in prompt(machine, main, KEY)["systemMessage"]
    assert is_blocked(prompt(machine, main))
    main.spend(0.1)
    report(machine, main, 100)
    console = machine.transcript()
    console.spend(0.1)
    machine.run("status", stdin=json.dumps(console.event("")))
    assert not is_blocked(prompt(machine, console))
    (machine.home / ".claude" / "settings.json").write_text('{"apiKeyHelper": "key.sh"}')
    assert not is_blocked(prompt(machine, machine.transcript()))
    assert is_blocked(prompt(machine, main))


@pytest.mark.parametrize(
    ("used", "resets", "heard", "stands"),
    [
        (20, 5 * HOUR, HOUR, 90),  # an idle terminal
        (99, 6 * HOUR, HOUR, 90),  # an idle terminal of an earlier login
        (88, 5 * HOUR, 2 * HOUR + 1, 90),  # a parallel response
        (92, 5 * HOUR, 2 * HOUR - 1, 92),
        (20, 5 * HOUR, 2 * HOUR + 1, 20),  # a larger plan
        (20, 4 * HOUR, 2 * HOUR + 1, 20),  # another login
    ],
)
def test_only_a_newer_reading_replaces_one(used, resets, heard, stands):
    ledger = Ledger(None)
    for figures, at in (((90, 5 * HOUR), 2 * HOUR), ((used, resets), heard)):
        plan.record(ledger, "s", {}, {"plan_5h": figures}, heard_ms=at, now_ms=2 * HOUR + MINUTE)
    account = plan.account_of(ledger, "s")
    assert plan.current_readings(ledger, account, 3 * HOUR)["plan_5h"]["used"] == stands
    assert plan.current_readings(ledger, account, 5 * HOUR) == {}


def test_the_mod_tells_accounts_apart_in_one_folder():
    ledger = Ledger(None)
    for name, used in (("a", 92), ("b", 5)):
        plan.record(
            ledger, name, {}, {"plan_5h": (used, HOUR)}, heard_ms=used, now_ms=1, account_id=name
        )
    found = [plan.last_readings(ledger, plan.account_of(ledger, s)) for s in ("a", "b", "new")]
    assert [each["plan_5h"]["used"] for each in found] == [92, 5, 5]


def test_a_reading_of_the_first_release_holds_until_there_is_a_newer():
    ledger, now = Ledger(None), now_ms()
    ledger.set_note("", "plan_5h", {"used": 95, "resets_ms": now + HOUR, "at_ms": now - HOUR})
    ledger.set_note("", "plan_7d", {"used": 1.8e9, "resets_ms": now + DAY, "at_ms": now})
    found = plan.current_readings(ledger, "any", now)
    assert {key: reading["used"] for key, reading in found.items()} == {"plan_5h": 95}
    plan.record(ledger, "s", {}, {"plan_5h": (5, now + HOUR)}, heard_ms=now, now_ms=now)
    assert plan.current_readings(ledger, "any", now) == {}


def test_the_week_may_run_only_so_far_ahead_of_its_pace(machine, main):
    machine.configure(plan_pace=10)
    half = 84 * 3600
    report(machine, main, 45, half, "seven_day")
    assert "runs out" not in machine.run("show").stdout
    report(machine, main, 58, half, "seven_day")
    assert not stops(machine.hook("PreToolUse", main))
    report(machine, main, 70, half, "seven_day")
    reason = denial(machine.hook("PreToolUse", main))
    assert "70% of the plan's 7-day window is used, where an even pace would have used 50" in reason
    day = time.strftime("%A", time.localtime(NOW + half * 30 / 70))
    for screen in (["show"], []):
        assert f"At this pace the week runs out on {day}." in machine.run(*screen).stdout
    run_printed_command(machine, reason)
    assert not stops(machine.hook("PreToolUse", main))


def test_no_extra_usage_stops_before_a_window_fills(machine, main):
    machine.configure(extra_usage=0)
    assert "is paid" in prompt(machine, machine.transcript())["systemMessage"]
    assert "extra_usage" not in report(machine, main, 50)
    assert machine.hook("PostToolBatch", main) == {}
    report(machine, main, 98, 86_400, "seven_day")
    reason = denial(machine.hook("PreToolUse", main))
    assert "98% of the plan's 7-day window" in reason
    run_printed_command(machine, reason)
    assert not stops(machine.hook("PreToolUse", main))


def test_only_what_is_spent_past_a_full_window_is_paid(machine, main):
    machine.configure(extra_usage=5, lookahead="off")
    report(machine, main, 99)
    main.spend(7)
    assert "paid" not in report(machine, main, 100)
    main.spend(2)
    assert "$2.00 paid" in report(machine, main, 100)
    assert not stops(machine.hook("PostToolBatch", main))
    main.spend(4)
    assert stops(machine.hook("PostToolBatch", main))
    assert "Of that, $6.00 is paid past the plan." in machine.run("show").stdout
    main.spend(1)
    report(machine, main, 1, 18_000)
    assert not stops(machine.hook("PostToolBatch", main))
    assert "Paid past the plan this month: $6.00." in machine.run().stdout


def test_the_active_block_ends_at_the_real_reset(machine, main):
    machine.transcript().spend(3, at=NOW - 6 * 3600)
    report(machine, main, 40, 2400)
    earlier, active = machine.json("blocks")["blocks"]
    assert (earlier["total_cost_usd"], earlier["end"]) == (3, active["start"])
    assert active["minutes_left"] == pytest.approx((NOW + 2400 - time.time()) / 60, abs=1.5)


def test_a_week_behind_its_pace_shows_no_negative_figure(machine, main):
    machine.configure(plan_pace=10)
    line = report(machine, main, 40, 84 * 3600, "seven_day")
    screens = [machine.run(*words).stdout for words in ([], ["show"], ["top"])]
    page = machine.run("report", "--html", "-").stdout.partition("</style>")[2]
    for screen in (line, *screens, page):
        assert not re.search(r"-[\d.]+%", screen)
    assert "0% of 10%" in screens[1]
    assert "0% of 10%" in page
