"""The real CLI on a team budget, judged by the mock's bill and the server's books."""

import threading
from dataclasses import replace

import pytest

from rig import scenarios
from rig.billing import Usage
from support.cycles_double import HANG_UP
from support.cycles_relay import contract_server
from support.manual import recipe
from support.team import DOLLAR, USD


@pytest.fixture
def server():
    with contract_server() as running:
        yield running


def join(rig, server, *flags):
    rig.brake("init", "--session", "100")
    rig.brake("team", "connect", server.url, *flags, stdin=server.key)
    return rig


def test_eight_runaways_on_eight_machines_stay_inside_one_budget(new_rig, server):
    budget = server.fund(8 * DOLLAR, USD)
    rigs = [join(new_rig(), server) for _ in range(8)]
    sessions = [rig.start("runaway", lifelike=True) for rig in rigs]
    outcomes = [session.finish() for session in sessions]
    billed = sum(outcome.billed for outcome in outcomes)
    print(f"billed ${billed} of $8 in {[len(outcome.requests) for outcome in outcomes]} requests")
    for outcome in outcomes:
        assert not outcome.hit_cap
        assert "cannot be checked" not in outcome.stdout, "the server was too slow: an outage"
        assert "team" in outcome.said("stopReason")[-1]
    assert (budget.spent, budget.reserved) == (billed * DOLLAR, 0)
    assert 0.7 * 8 <= billed <= 8


def test_four_machines_lose_no_dollar_to_an_outage_and_keep_its_bound(new_rig, server):
    budget = server.fund(4 * DOLLAR, USD)
    rigs = [join(new_rig(), server, "--offline-usd", "1.25") for _ in range(4)]
    server.received.clear()
    away = threading.Event()

    def lose_the_eighth_answer(request):
        if len(server.received) >= 8:
            away.set()
        return HANG_UP if away.is_set() else None

    server.before = lambda request: HANG_UP if away.is_set() else None
    server.after = lose_the_eighth_answer
    outcomes = [session.finish() for session in [r.start("runaway", lifelike=True) for r in rigs]]
    billed = sum(outcome.billed for outcome in outcomes) * DOLLAR
    assert not any(outcome.hit_cap for outcome in outcomes)
    assert all("team.offline_usd" in outcome.said("stopReason")[-1] for outcome in outcomes)
    assert billed - budget.spent - budget.reserved <= 4 * 1.25 * DOLLAR

    server.before = server.after = lambda request: None
    accounts = [rig.json("team", "sync") for rig in rigs]
    shortfall = sum(account["shortfall"]["amount"] for account in accounts)
    print(f"billed {billed:.0f} of $4: {budget.spent} charged, {shortfall} short")
    assert [account["pending"]["charges"] for account in accounts] == [0] * 4
    assert (budget.spent + shortfall, budget.reserved) == (billed, 0)
    assert shortfall >= billed - 4 * DOLLAR > 0


def endless(chat):
    usage = Usage(output=100_000, cache_write_5m=20_000)
    return replace(scenarios.runaway(chat), usage=usage, long="text")


def test_long_answers_on_three_machines_stay_inside_what_is_left(new_rig, server):
    budget = server.fund(3 * DOLLAR, USD)
    rigs = [join(new_rig(), server) for _ in range(3)]
    outcomes = [session.finish() for session in [rig.start(endless) for rig in rigs]]
    billed = sum(outcome.billed for outcome in outcomes)
    print(f"billed ${billed} of $3")
    assert 0.7 * 3 <= billed <= 3
    assert (budget.spent, budget.reserved) == (billed * DOLLAR, 0)


def test_long_answers_of_four_sessions_keep_the_offline_bound(rig, server):
    server.fund(100 * DOLLAR, USD)
    join(rig, server, "--offline-usd", "1.5")
    server.down()
    outcomes = [session.finish() for session in [rig.start(endless) for _ in range(4)]]
    billed = sum(outcome.billed for outcome in outcomes)
    print(f"billed ${billed} of $1.50")
    assert 0.6 * 1.5 <= billed <= 1.5


def test_the_manuals_ci_recipe_stops_a_runaway_and_fails_the_job(rig, server):
    budget = server.fund(DOLLAR, USD)
    rig.put_brake_on_path()
    script = recipe("guides/teams.md", "sh", "brake run")
    script = script.replace('claude -p "Run the checks."', '"$@"')
    script = script.replace("https://cycles.example.com", server.url).replace("acme", server.tenant)
    wrap = ["sh", "-ec", script, "sh"]
    outcome = rig.run("runaway", lifelike=True, wrap=wrap, env={"CYCLES_API_KEY": server.key})
    assert (outcome.exit_code, outcome.hit_cap) == (3, False)
    assert 0 < budget.spent == outcome.billed * DOLLAR <= DOLLAR


@pytest.mark.parametrize("scenario", ["runaway-fanout", "runaway-background"])
def test_subagents_share_their_sessions_slices(rig, server, scenario):
    budget = server.fund(3 * DOLLAR, USD)
    outcome = join(rig, server).run(scenario, lifelike=True)
    print(f"billed ${outcome.billed} of $3")
    assert not outcome.hit_cap
    assert len(outcome.requests_by_agent) == 4
    assert (budget.spent, budget.reserved) == (outcome.billed * DOLLAR, 0)
    assert 0.7 * 3 <= outcome.billed <= 3


def test_a_stop_in_the_terminal_settles_before_the_session_ends(rig, server):
    budget = server.fund(DOLLAR, USD)
    terminal = join(rig, server).terminal("runaway", lifelike=True)
    terminal.enter("Run the checks.")
    settled = (budget.spent, budget.reserved)
    outcome = terminal.finish()
    assert settled == (outcome.billed * DOLLAR, 0)
    assert 0 < outcome.billed <= 1


def test_a_cooperative_agent_hands_back_its_work_inside_the_budget(rig, server):
    budget = server.fund(2 * DOLLAR, USD)
    outcome = join(rig, server).run("cooperative", lifelike=True)
    assert "partial results" in outcome.final_text
    assert budget.spent == outcome.billed * DOLLAR <= 2 * DOLLAR


def test_the_flat_guard_runs_as_many_tools_as_the_budget_pays_for(rig, server):
    budget = server.fund(3)
    rig.brake("init", "--session", "100")
    outcome = rig.run("runaway", env=server.env)
    assert (outcome.tools_run, len(outcome.requests)) == (3, 4)
    assert (budget.spent, budget.reserved) == (3, 0)


def test_a_call_that_fails_or_is_not_permitted_is_free(rig, server):
    budget = server.fund(3)
    join(rig, server)
    rig.run("failing-command")
    rig.run("five-commands", settings={"permissions": {"ask": ["Bash"]}})
    assert server.kinds().count("release") == 6
    assert (budget.spent, budget.reserved) == (0, 0)


def test_a_team_set_by_variables_alone_keeps_to_a_dollar_budget(rig, server):
    budget = server.fund(DOLLAR, USD)
    rig.brake("init", "--session", "100")
    outcome = rig.run("runaway", lifelike=True, env=server.env)
    assert outcome.tools_run > 0
    assert 0 < budget.spent == outcome.billed * DOLLAR <= DOLLAR


def test_a_team_set_by_variables_is_bounded_while_the_server_is_away(rig, server):
    rig.brake("init", "--session", "100")
    server.down()
    outcome = rig.run("runaway", lifelike=True, env=server.env | {"BRAKE_TEAM_MODE": "dollars"})
    assert "team.offline_usd" in outcome.said("stopReason")[-1]
    assert 3 < outcome.billed <= 5
