from concurrent.futures import ThreadPoolExecutor

import pytest

from support.claude_code import ClaudeCode
from support.replies import stops
from support.team import DOLLAR, DOLLARS_MODE, USD, Member, context, denial
from support.transcripts import MODEL


@pytest.fixture
def member(machine, server):
    member = Member(machine, server, **DOLLARS_MODE)
    member.hook("SessionStart", source="startup")
    return member


def test_calls_inside_a_slice_make_no_request(member, server):
    budget = server.fund(100 * DOLLAR, USD)
    member.hook("UserPromptSubmit")
    member.spend(0.5)
    asked = len(server.received)
    for _ in range(3):
        assert member.spend(0.01) == {}
        assert member.hook("PreToolUse") == member.hook("PostToolUse") == {}
    assert len(server.received) == asked
    assert 0 < budget.reserved < 2 * DOLLAR


@pytest.mark.parametrize("end", ["Stop", "StopFailure", "SessionEnd"])
def test_real_spend_is_charged_and_an_idle_session_holds_nothing(member, server, end):
    budget = server.fund(100 * DOLLAR, USD)
    member.hook("UserPromptSubmit")
    for usd in (0.25, 3, 0.00123):
        member.spend(usd)
    member.transcript.subagent("a1").request(cache_read=1_000_000)
    member.hook(end)
    member.hook(end)
    assert (budget.reserved, budget.spent) == (0, 345_123_000)


@pytest.mark.parametrize(("funds", "refused"), [(100 * DOLLAR, False), (1, True)])
def test_a_side_request_after_the_turn_reserves_nothing(machine, member, server, funds, refused):
    budget = server.fund(funds, USD)
    member.hook("UserPromptSubmit")
    member.hook("Stop")
    mod = ClaudeCode(machine, member.env).load_mod(member.transcript, attended=False)
    answer = mod.ask("ModSideRequest", member.transcript, model=MODEL, max_tokens=500, bytes=9000)
    mod.close()
    assert ("refusal" in answer, budget.reserved) == (refused, 0)


def test_a_side_request_that_another_limit_refuses_keeps_no_slice(machine, member, server):
    budget = server.fund(DOLLAR // 4, USD)
    machine.configure(session=0.001)
    mod = ClaudeCode(machine, member.env).load_mod(member.transcript, attended=False)
    answer = mod.ask("ModSideRequest", member.transcript, model=MODEL, max_tokens=9000)
    mod.close()
    assert "session ceiling" in answer["refusal"]
    assert (server.kinds()[-2:], budget.reserved) == (["reserve", "release"], 0)


def test_spend_from_before_the_team_is_not_charged(machine, server):
    budget = server.fund(100 * DOLLAR, USD)
    member = Member(machine, server, **DOLLARS_MODE)
    member.transcript.spend(7)
    member.hook("UserPromptSubmit")
    member.spend(1)
    member.hook("SessionEnd")
    assert budget.spent == DOLLAR


def test_a_runaway_is_told_to_wrap_up_then_stopped_inside_the_budget(member, server):
    budget = server.fund(DOLLAR, USD)
    replies = [member.hook("UserPromptSubmit")]
    while not stops(replies[-1]) and len(replies) < 30:
        replies.append(member.spend(0.05))
    assert any("wrap up" in context(reply).lower() for reply in replies)
    assert "BUDGET_EXCEEDED" in replies[-1]["stopReason"]
    assert budget.reserved == 0
    assert 0.7 * DOLLAR < budget.spent == (len(replies) - 1) * DOLLAR // 20 <= DOLLAR
    assert stops(member.hook("UserPromptSubmit"))
    server.credit(budget, 5 * DOLLAR)
    assert not stops(member.hook("UserPromptSubmit"))


def test_a_budget_too_small_for_one_request_refuses_the_prompt(member, server):
    budget = server.fund(DOLLAR // 100, USD)
    assert "$0.01 left" in member.hook("UserPromptSubmit")["stopReason"]
    assert budget.reserved == 0


def test_near_the_end_one_session_leaves_room_for_others(member, machine, server):
    budget = server.fund(2 * DOLLAR, USD)
    member.hook("UserPromptSubmit")
    member.spend(0.5)
    assert budget.remaining > DOLLAR
    assert not stops(Member(machine, server, **DOLLARS_MODE).hook("UserPromptSubmit"))


def test_spawns_made_at_once_are_all_covered(member, server):
    budget = server.fund(100 * DOLLAR, USD)
    member.env["BRAKE_TEAM_SLICE"] = "0"
    member.transcript.request(output=10)

    def spawn(number):
        return member.hook("PreToolUse", tool_name="Agent", tool_use_id=f"toolu_{number}")

    assert spawn(0) == {}
    for_one = budget.reserved
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(spawn, range(1, 5))) == [{}] * 4
    assert budget.reserved >= 5 * for_one - 5


def test_a_turns_end_keeps_the_slices_while_a_background_agent_works(member, server):
    budget = server.fund(100 * DOLLAR, USD)
    member.hook("UserPromptSubmit")
    member.hook("SubagentStart", agent_id="a1")
    member.hook("Stop")
    assert budget.reserved > 0


def test_a_freeze_stops_the_session_when_its_slice_ends(member, server):
    budget = server.fund(100 * DOLLAR, USD)
    member.hook("UserPromptSubmit")
    server.freeze(budget)
    assert "BUDGET_FROZEN" in member.spend(2)["stopReason"]
    assert "BUDGET_FROZEN" in denial(member.ask())
    assert not denial(member.ask(tool_name="mcp__brake__cycles_check_balance"))


def test_what_the_budget_could_not_pay_is_in_the_receipt(member, machine, server):
    budget = server.fund(DOLLAR, USD)
    member.hook("UserPromptSubmit")
    assert stops(member.spend(1.25))
    member.hook("SessionEnd")
    assert budget.spent == DOLLAR
    assert member.receipt()["team"] == {"charged_usd": 1, "shortfall_usd": 0.25, "pending_usd": 0}


def test_an_expired_slice_is_charged_and_replaced(machine, server):
    budget = server.fund(100 * DOLLAR, USD)
    member = Member(machine, server, **DOLLARS_MODE, CYCLES_CC_TTL_MS="1000")
    member.hook("UserPromptSubmit")
    server.let_pass(6_100)
    member.wait_past_renewal()
    member.spend(0.01)
    assert server.kinds() == ["reserve", "commit", "event", "reserve"]
    assert budget.spent == DOLLAR // 100


def test_nothing_of_the_work_or_of_claudes_login_is_sent(machine, member, server):
    server.fund(2 * DOLLAR, USD)
    member.env["ANTHROPIC_API_KEY"] = "private-key"
    call = {"tool_name": "Bash", "tool_input": {"command": "cat private-file"}}
    member.hook("UserPromptSubmit", prompt="private-prompt")
    member.ask(**call)
    member.hook("PostToolBatch", tool_calls=[call | {"tool_response": "private-result"}])
    assert stops(member.spend(3))
    member.hook("SessionEnd")

    assert {"reserve", "commit"} <= {request.kind for request in server.received}
    sent = repr(server.received)
    for private in ("private-", member.transcript.session_id, "toolu_", machine.root.name):
        assert private not in sent
