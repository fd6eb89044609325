"""A subscription's limits under `-p`, where only the mod hears of the plan."""

import subprocess
from dataclasses import replace

import pytest

from rig import scenarios
from rig.billing import Usage
from rig.plan import Plan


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
