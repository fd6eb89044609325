"""Through kills, outages and a lost ledger, the server's spent ends equal to the real spend."""

import subprocess
import sys

import pytest

from support.replies import stops
from support.team import DOLLAR, DOLLARS_MODE, USD, Member, state_files


@pytest.fixture
def budget(server):
    return server.fund(100 * DOLLAR, USD)


@pytest.fixture
def member(machine, server, budget):
    member = Member(machine, server, **DOLLARS_MODE)
    member.hook("UserPromptSubmit")
    return member


def start_another_session(member):
    Member(member.machine, member.server, **DOLLARS_MODE).hook("SessionStart", source="startup")


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("kind", ["commit", "reserve"])
def test_killed_while_renewing(member, budget, moment, kind):
    member.transcript.spend(2)
    member.hook_killed("PostToolBatch", moment, kind)
    assert not stops(member.spend(0.5))
    member.hook("Stop")
    assert (budget.reserved, budget.spent) == (0, 2.5 * DOLLAR)


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("kind", ["commit", "event"])
def test_killed_at_the_sessions_end(member, budget, moment, kind):
    if kind == "event":
        member.hook("Stop")
    member.transcript.spend(0.125)
    member.hook_killed("SessionEnd", moment, kind)
    start_another_session(member)
    start_another_session(member)
    assert (budget.reserved, budget.spent) == (0, DOLLAR / 8)


def test_spend_during_an_outage_is_settled_once_afterwards(member, server, budget):
    server.down()
    assert "cannot be checked" in member.spend(2)["systemMessage"]
    assert member.spend(1) == member.spend(1) == {}
    member.hook("SessionEnd")
    assert member.status()["pending"]["amount_usd"] == 4
    server.up()
    start_another_session(member)
    start_another_session(member)
    assert (budget.reserved, budget.spent) == (0, 4 * DOLLAR)
    assert member.status()["pending"]["charges"] == 0


def test_failing_closed_spends_the_slice_in_hand_and_no_more(member, server, budget):
    member.env["CYCLES_CC_FAIL_CLOSED"] = "true"
    server.down()
    assert not stops(member.spend(0.01))
    assert "UNREACHABLE" in member.spend(2)["stopReason"]
    server.up()
    assert not stops(member.hook("UserPromptSubmit"))
    assert budget.spent == 201_000_000


def test_a_lost_ledger_loses_no_charge_and_repeats_none(member, machine, server, budget):
    member.spend(2)
    server.down()
    member.spend(3)
    for path in machine.home.rglob("ledger.db*"):
        path.unlink()
    server.up()
    member.spend(1)
    member.hook("SessionEnd")
    assert (budget.reserved, budget.spent) == (0, 6 * DOLLAR)


@pytest.mark.skipif(sys.platform == "win32", reason="a dead process is known only by its silence")
def test_the_next_session_settles_for_one_that_crashed(machine, server, budget):
    gone = subprocess.Popen([sys.executable, "-c", ""])
    gone.wait()
    member = Member(machine, server, **DOLLARS_MODE, CLAUDE_PID=str(gone.pid))
    member.hook("UserPromptSubmit")
    member.transcript.spend(0.125)
    start_another_session(member)
    assert (budget.reserved, budget.spent) == (0, DOLLAR / 8)
    assert len(state_files(machine, "meter.json")) == 1


def test_another_sessions_start_leaves_a_live_slice_alone(member, server, budget):
    start_another_session(member)
    assert server.kinds() == ["reserve"]


def test_a_resumed_session_pays_only_for_what_it_spent_on_the_team(member, machine, budget):
    member.spend(1)
    member.hook("SessionEnd")
    member.transcript.spend(5)
    machine.hook("SessionEnd", member.transcript)
    member.hook("SessionStart", source="resume")
    member.hook("UserPromptSubmit")
    member.spend(2)
    member.hook("SessionEnd")
    assert budget.spent == 3 * DOLLAR


def test_a_session_that_changes_subject_is_not_charged_twice(member, budget):
    member.spend(0.125)
    member.env["CYCLES_DEFAULT_AGENT"] = "ana"
    member.hook("UserPromptSubmit")
    member.spend(2)
    member.hook("SessionEnd")
    start_another_session(member)
    assert (budget.reserved, budget.spent) == (0, 2.125 * DOLLAR)
