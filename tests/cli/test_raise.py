import pytest

from brake.base.clock import DAY, Clock, now_ms
from brake.base.errors import BrakeError
from brake.base.money import DOLLAR
from brake.state import controls
from support.in_process import as_json, printed
from support.replies import run_printed_command, stops


@pytest.mark.parametrize(
    ("env", "arguments", "raised"),
    [
        ({}, [], "latest"),
        ({"CLAUDE_SESSION_ID": "older"}, [], "older"),
        ({"CLAUDE_CODE_SESSION_ID": "older", "CLAUDE_SESSION_ID": "latest"}, [], "older"),
        ({"CLAUDE_CODE_SESSION_ID": "latest"}, ["--session-id", "old"], "older"),
    ],
)
def test_a_raise_goes_to_one_session(machine, env, arguments, raised):
    machine.configure(session=1)
    for name in ("older", "latest"):
        machine.hook("SessionStart", machine.transcript(name))
    machine.hook("SessionStart", machine.transcript("elsewhere", machine.home / "other"))
    assert machine.run("raise", 2, *arguments, env=env).returncode == 0
    raises = {name: controls.raises(name) for name in ("older", "latest", "elsewhere")}
    assert {name: found for name, found in raises.items() if found} == {
        raised: {"session": 2 * DOLLAR}
    }


def test_a_raise_with_no_session_names_the_way_out(machine):
    done = machine.run("raise", 2)
    assert done.returncode == 1
    assert "--session-id" in done.stderr


@pytest.mark.parametrize("period", ["hour", "day", "week", "month"])
def test_a_period_is_lifted_as_the_stop_says_and_only_for_now(machine, monkeypatch, period):
    machine.configure(**{period: 4})
    main = machine.transcript()
    main.spend(4)
    reason = machine.hook("UserPromptSubmit", main)["stopReason"]

    run_printed_command(machine, reason)

    assert not stops(machine.hook("UserPromptSubmit", main))
    assert as_json("show")["budgets"][period]["raised_usd"] > 0
    monkeypatch.setattr(Clock, "now_ms", lambda _: now_ms() + 32 * DAY)
    assert as_json("show")["budgets"][period]["ceiling_usd"] == 4


@pytest.mark.parametrize(("machines", "after"), [(50, 50), (6, 11)])
def test_the_machines_day_is_raised_only_if_it_would_be_in_the_way(machine, machines, after):
    machine.configure(day=4)
    printed("set", "day", machines, "--user")
    printed("raise", 5, "--day")
    budgets = as_json("show")["budgets"]
    assert (budgets["day"]["ceiling_usd"], budgets["machine_day"]["ceiling_usd"]) == (9, after)


def test_a_plan_window_gets_points_once_though_two_configs_limit_it(machine):
    machine.configure(plan_5h=80)
    printed("set", "plan_5h", 81, "--user")
    assert "by 5 points to 85%" in printed("raise", 5, "--plan-5h")
    assert as_json("show")["limits"]["plan_5h"]["limit"] == 85


def test_a_limit_that_is_not_set_is_not_raised(machine):
    with pytest.raises(BrakeError, match="no week ceiling is set"):
        printed("raise", 5, "--week")


@pytest.mark.parametrize(("most", "advised"), [(0, "allows no raise"), (1, "raise 1 --day")])
def test_a_stop_advises_no_more_than_max_raise_allows(machine, most, advised):
    printed("set", "max_raise", most, "--user")
    machine.configure(day=4)
    main = machine.transcript()
    main.spend(4)
    assert advised in machine.hook("UserPromptSubmit", main)["stopReason"]


def test_a_raise_of_the_wrong_limit_names_the_one_that_stopped_the_session(machine):
    machine.configure(session=50, day=4)
    main = machine.transcript()
    main.spend(4)
    assert stops(machine.hook("UserPromptSubmit", main))
    assert "--day" in machine.run("raise", "2").stderr
    assert machine.run("raise", "2", "--day").stderr == ""
    assert machine.run("raise", "2").stderr == ""


def test_a_plan_limit_raised_past_the_window_says_that_it_stops_nothing(machine):
    machine.configure(plan_5h=90)
    assert "stops nothing" not in printed("raise", "10", "--plan-5h")
    assert "stops nothing" in printed("raise", "1", "--plan-5h")
