"""Every dollar ends as charged, pending or a recorded shortfall, and an outage has a bound."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.replies import stops
from support.team import DOLLAR, DOLLARS_MODE, USD, Member, denial

BOUND = {"BRAKE_TEAM_OFFLINE_USD": "1"}


def started(machine, server, **env):
    member = Member(machine, server, **DOLLARS_MODE | env)
    member.hook("SessionStart", source="startup")
    return member


def sync(member):
    done = member.machine.run("team", "sync", "--json", env=member.env)
    accounts = json.loads(done.stdout)
    return done.returncode, accounts["pending"]["amount_usd"], accounts["shortfall"]["amount_usd"]


def team_findings(member):
    checks = json.loads(member.machine.run("doctor", "--json", env=member.env).stdout)["checks"]
    return " ".join(f"{c['status']}: {c['message']}" for c in checks if c["check"] == "team")


def dead_pid():
    gone = subprocess.Popen([sys.executable, "-c", ""])
    gone.wait()
    return str(gone.pid)


def run_away(member, step=0.1):
    """What the session spent before it was stopped, and the stop."""
    reply, steps = member.hook("UserPromptSubmit"), 0
    while not stops(reply) and steps < 20:
        reply, steps = member.spend(step), steps + 1
    return steps * step, reply


@pytest.mark.parametrize("end", ["SessionEnd", "killed"])
def test_an_outages_spend_is_pending_then_charged_or_a_shortfall(machine, server, end):
    budget = server.fund(2 * DOLLAR, USD)
    member = started(machine, server, CLAUDE_PID=dead_pid())
    member.hook("UserPromptSubmit")
    server.down()
    member.spend(2)
    member.transcript.spend(3)
    if end == "SessionEnd":
        member.hook(end)
    assert sync(member) == (1, 5, 0)
    server.up()
    assert sync(member) == sync(member) == (0, 0, 3)
    assert (budget.spent, budget.reserved) == (2 * DOLLAR, 0)
    assert "$3.00 was spent here" in machine.run("team", "status", env=member.env).stdout


def test_doctor_tells_of_what_is_unsent_sends_it_and_tells_of_the_shortfall(machine, server):
    budget = server.fund(DOLLAR, USD)
    member = started(machine, server)
    server.down()
    member.spend(1.5)
    assert "warn: 1 charge ($1.50) could not be sent" in team_findings(member)
    server.up()
    assert "warn: A shortfall: $0.50" in team_findings(member)
    assert budget.spent == DOLLAR


def test_a_shortfall_whose_answer_was_lost_counts_once(machine, server):
    server.fund(DOLLAR, USD)
    member = started(machine, server)
    member.transcript.spend(1.25)
    member.hook_killed("SessionEnd", "after", "event")
    assert member.status()["shortfall"]["amount_usd"] == 0.25
    assert sync(member) == (0, 0, 0.25)


def test_flat_charges_that_the_budget_cannot_pay_are_a_shortfall(machine, server):
    budget = server.fund(3)
    member = Member(machine, server, CYCLES_CC_COST="2")
    server.down()
    for _ in range(3):
        member.use_tool()
        member.hook("PostToolBatch")
    server.up()
    status = member.status()
    assert (budget.spent, status["shortfall"]["amount"], status["pending"]["charges"]) == (3, 3, 0)


def test_a_tool_that_ran_just_before_a_kill_is_charged_in_flat_mode(machine, server):
    budget = server.fund(100)
    member = Member(machine, server)
    member.ask()
    member.transcript.result()
    assert member.status()["pending"]["holds"] == 0
    assert (budget.reserved, budget.spent) == (0, 1)


def test_a_running_sessions_spend_is_pending_and_its_slices_are_left_alone(machine, server):
    budget = server.fund(100 * DOLLAR, USD)
    member = started(machine, server)
    member.hook("UserPromptSubmit")
    member.spend(0.01)
    assert sync(member) == (0, 0.01, 0)
    assert budget.reserved > 0 == budget.spent


def test_charges_of_another_subject_are_not_passed_over_in_silence(machine, server):
    server.fund(100 * DOLLAR, USD)
    member = started(machine, server)
    server.down()
    member.spend(1)
    server.up()
    member.env["CYCLES_DEFAULT_AGENT"] = "ana"
    assert member.status()["pending"]["elsewhere"] == 1


@pytest.mark.parametrize("reachable", [True, False])
def test_disconnect_sends_what_is_pending_or_says_that_it_could_not(machine, server, reachable):
    budget = server.fund(100 * DOLLAR, USD)
    machine.run("team", "connect", server.url, stdin=server.key)
    member = Member(machine, server)
    member.env = {}
    member.hook("SessionStart", source="startup")
    server.down()
    member.spend(1)
    if reachable:
        server.up()
    done = machine.run("team", "disconnect")
    assert (done.returncode, "1 charge ($1.00)" in done.stderr) == (0, not reachable)
    assert budget.spent == reachable * DOLLAR


def test_all_sessions_of_a_machine_share_the_offline_bound(machine, server):
    budget = server.fund(100 * DOLLAR, USD)
    members = [started(machine, server, **BOUND) for _ in range(3)]
    server.down()
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda member: run_away(member, 0.05), members[:2]))
    runs.append(run_away(members[2], 0.05))
    spent = sum(usd for usd, _ in runs)
    assert 0.5 <= spent <= 1
    assert all("team.offline_usd" in reply["stopReason"] for _, reply in runs)
    server.up()
    assert sync(members[0]) == (0, 0, 0)
    assert budget.spent == round(spent * DOLLAR)
    server.down()
    assert not stops(members[0].hook("UserPromptSubmit"))


def test_a_bound_of_zero_still_spends_the_slice_in_hand(machine, server):
    server.fund(100 * DOLLAR, USD)
    member = started(machine, server, BRAKE_TEAM_OFFLINE_USD="0")
    member.hook("UserPromptSubmit")
    server.down()
    assert not stops(member.spend(0.01))
    assert stops(member.spend(2))


def test_the_offline_bound_holds_in_flat_mode_by_real_spend(machine, server):
    server.fund(100)
    first, second = (Member(machine, server, **BOUND) for _ in range(2))
    first.transcript.spend(7)
    server.down()
    for member in (first, second):
        member.use_tool()
        member.spend(0.55)
    reply = second.ask()
    assert (stops(reply), "team.offline_usd" in denial(reply)) == (True, True)
    server.up()
    assert not denial(second.ask())


@pytest.mark.parametrize(("env", "unit"), [({}, "CREDITS"), (DOLLARS_MODE, USD)])
@pytest.mark.parametrize("empty", ["", "agent:ana"])
def test_a_refusal_names_the_scope_to_fund(machine, server, env, unit, empty):
    budgets = {b: server.fund(1 if b == empty else 50 * DOLLAR, unit, b) for b in ("", "agent:ana")}
    member = Member(machine, server, CYCLES_DEFAULT_AGENT="ana", CYCLES_CC_COST="2", **env)
    assert f"to fund {budgets[empty].scope}." in member.ask()["stopReason"]


def test_a_no_is_not_overruled_by_an_outage_that_follows_it(machine, server):
    budget = server.fund(DOLLAR // 100, USD)
    member = started(machine, server)
    assert stops(member.hook("UserPromptSubmit"))
    server.down()
    assert "BUDGET_EXCEEDED" in member.hook("UserPromptSubmit")["stopReason"]
    server.up()
    server.credit(budget, 50 * DOLLAR)
    assert not stops(member.hook("UserPromptSubmit"))
    server.down()
    assert not stops(member.spend(5))
