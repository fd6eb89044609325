"""With no mode set, the budget's unit decides."""

import pytest

from support.replies import stops
from support.team import DOLLAR, USD, Member, denial


@pytest.mark.parametrize(
    ("funded", "mode", "unit"),
    [
        ([USD], "dollars", USD),
        (["TOKENS"], "flat", "TOKENS"),
        (["CREDITS", USD], "flat", "CREDITS"),
    ],
)
@pytest.mark.parametrize("first", ["a session", "status"])
def test_the_mode_follows_the_budget(machine, server, first, funded, mode, unit):
    budgets = {each: server.fund(50 * DOLLAR, each) for each in funded}
    member = Member(machine, server)
    if first == "status":
        status = member.status()
        assert (status["mode"], status["unit"], status["problems"]) == (mode, unit, [])
    else:
        member.hook("SessionStart", source="startup")
    assert member.ask() == {}
    assert [each for each, budget in budgets.items() if budget.reserved] == [unit]


def test_a_mode_that_was_set_is_kept(machine, server):
    server.fund(50 * DOLLAR, USD)
    member = Member(machine, server, BRAKE_TEAM_MODE="flat")
    member.hook("SessionStart", source="startup")
    assert "UNIT_MISMATCH" in denial(member.ask())


def test_a_first_session_in_an_outage_is_bounded_and_then_charged_in_full(machine, server):
    budget = server.fund(50 * DOLLAR, USD)
    member = Member(machine, server)
    server.down()
    member.hook("SessionStart", source="startup")
    member.use_tool()
    member.spend(6)
    reply = member.ask()
    assert (stops(reply), "team.offline_usd" in denial(reply)) == (True, True)
    server.up()
    assert not denial(member.ask())
    member.hook("SessionEnd")
    assert budget.spent == pytest.approx(6 * DOLLAR, rel=0.01)
