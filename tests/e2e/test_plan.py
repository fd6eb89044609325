"""A subscription's limits under `-p`, where only the mod hears of the plan."""

import json
import subprocess
from dataclasses import replace

import pytest

from brake._core import Ledger
from brake.state.points import split
from rig import scenarios
from rig.billing import Usage
from rig.plan import Plan
from support.places import BRAKE


def test_a_window_limit_stops_within_one_request_and_binds_the_next_run(rig):
    rig.brake("init", "--plan-5h", "90")
    plan = Plan(80, 4)
    assert len(rig.run(plan=plan).requests) == 3
    assert plan.percent == 92
    assert not rig.run(plan=plan).requests
    assert len(rig.run("five-commands").requests) == 6  # on an API key


def test_no_extra_usage_makes_no_paid_request(rig):
    rig.brake("init", "--extra-usage", "0")
    plan = Plan(80, 4)
    rig.run(plan=plan)
    assert (plan.percent, plan.overage_requests) == (96, 0)


def test_a_job_waits_for_the_reset(rig):
    rig.brake("init", "--plan-5h", "90", "--extra-usage", "0", "--at-limit", "wait")
    plan = Plan(84, 4, 10)
    outcome = rig.run("five-commands", plan=plan)
    assert (outcome.exit_code, len(outcome.requests), plan.overage_requests) == (0, 6, 0)
    assert plan.percent < 84


@pytest.mark.parametrize("name", ["fix", "fix/#123"])
def test_a_branch_ceiling_holds_over_two_sessions(rig, name):
    subprocess.run(
        ["git", "checkout", "-qb", name], cwd=rig.machine.project, env=rig.env, check=True
    )
    rig.brake("init", "--branch", "0.02", "--lookahead", "off")
    assert len(rig.run().requests) == 5
    assert not rig.run().requests


def test_a_model_that_the_plan_does_not_cover_is_paid_once(rig):
    class Uncovered(Plan):
        def headers(self):
            return super().headers() | {"anthropic-ratelimit-unified-overage-in-use": "true"}

    rig.brake("init", "--extra-usage", "0")
    assert len(rig.run(plan=Uncovered(10, 1)).requests) == 1
    assert rig.json("show")["paid_past_plan_usd"] == 0.004


def test_a_key_that_takes_over_from_the_plan_meets_a_ceiling(rig):
    rig.brake("init", "--user", "--plan-5h", "90", "--plan-7d", "90", "--extra-usage", "0")

    def dear(chat):
        return replace(scenarios.runaway(chat), usage=Usage(input=600_000, output=100))

    outcome = rig.run(dear, max_requests=60, response_seconds=0)

    assert 20 < outcome.billed <= 25
    assert "paid by the token" in rig.receipts()[0]["refusal"]["reason"]


def test_fast_mode_sends_nothing_with_no_extra_usage(rig):
    rig.brake("init", "--extra-usage", "0")
    outcome = rig.run(plan=Plan(10, 1), fast=True, model_id="claude-opus-5-5")
    assert not outcome.requests


def test_a_models_own_window_is_held_and_shown(rig):
    rig.brake("init", "--plan-7d", "90")
    assert len(rig.run(plan=Plan(10, 0.2, model_percent=80)).requests) == 5
    assert "7d sonnet-5 90%" in rig.brake().stdout


def test_two_sessions_at_once_and_use_from_elsewhere_are_told_apart(rig):
    rig.brake("init", "--plan-5h", "99")
    plan = Plan(5, 2.5, is_whole=True)
    running = [rig.start("five-commands", plan=plan), rig.start(plan=plan, max_requests=10)]
    outcomes = [each.finish() for each in running]
    plan.use(20)
    outcomes.append(rig.run("five-commands", plan=plan))

    found = split(Ledger(str(next(rig.machine.root.rglob("ledger.db")))))
    truth = [2.5 * len(outcome.requests) for outcome in outcomes]
    assert truth == [15, 25, 15]
    points = [found.by_session[outcome.session_id] for outcome in outcomes]
    assert [each.plan_5h for each in points] == pytest.approx(truth, abs=2)
    assert [each.plan_7d for each in points] == pytest.approx([1.5, 2.5, 1.5], abs=1)
    assert found.elsewhere.plan_5h == pytest.approx(20, abs=2)


def test_sessions_that_start_at_once_on_a_full_window_pay_for_one_request(rig):
    rig.brake("init", "--extra-usage", "0")
    plan = Plan(100, 1)
    for session in [rig.start(plan=plan, response_seconds=1.5) for _ in range(3)]:
        session.finish()
    assert plan.overage_requests == 1


def test_a_runs_sessions_share_its_points_of_the_week(rig):
    run = [*BRAKE, "run", "--receipt", "run.json", "--", "sh", "-c", '"$@"; "$@"', "sh"]
    env = {"BRAKE_PLAN_PER_SESSION": "4", "BRAKE_LOOKAHEAD": "off"}
    outcome = rig.run("five-commands", plan=Plan(0, 5), wrap=run, env=env)

    assert (outcome.exit_code, len(outcome.requests)) == (3, 8)
    receipt = json.loads((rig.machine.project / "run.json").read_bytes())
    assert (receipt["plan_5h_points"], receipt["plan_7d_points"]) == pytest.approx((40, 4))
