import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.replies import stops
from support.team import USD, Member, context, denial, state_files


def test_a_call_is_reserved_then_charged(machine, server):
    budget = server.fund(100)
    member = Member(machine, server, CYCLES_CC_COST="3")
    assert member.ask() == {}
    assert (budget.reserved, budget.spent) == (3, 0)
    assert member.hook("PostToolUse") == {}
    assert (budget.reserved, budget.spent) == (0, 3)
    identity = f"{member.transcript.session_id}|{member.transcript.tool_use_id}"
    key = "cc_" + hashlib.sha256(identity.encode()).hexdigest()[:32]
    assert [request.body for request in server.received] == [
        {
            "idempotency_key": key,
            "subject": {"tenant": server.tenant},
            "action": {"kind": "tool.call", "name": "Bash"},
            "estimate": {"unit": "CREDITS", "amount": 3},
            "ttl_ms": 1_800_000,
        },
        {"idempotency_key": f"{key}_c", "actual": {"unit": "CREDITS", "amount": 3}},
    ]
    assert state_files(machine) == []


@pytest.mark.parametrize(
    "event",
    [
        pytest.param("PostToolUseFailure", id="the tool failed"),
        pytest.param("PostToolBatch", id="the user refused it"),
        pytest.param("Stop", id="the turn ended"),
        pytest.param("UserPromptSubmit", id="the user interrupted"),
        pytest.param("SessionEnd", id="the session ended"),
    ],
)
def test_a_call_that_did_not_succeed_is_free_and_holds_nothing(machine, server, event):
    budget = server.fund(100)
    member = Member(machine, server)
    member.ask()
    member.hook(event)
    assert (budget.reserved, budget.spent, server.kinds()) == (0, 0, ["reserve", "release"])


def test_a_success_that_comes_after_its_hold_was_freed_is_still_charged(machine, server):
    budget = server.fund(100)
    member = Member(machine, server)
    member.ask()
    member.hook("UserPromptSubmit")
    member.hook("PostToolUse")
    assert (budget.reserved, budget.spent) == (0, 1)


def test_one_agents_end_leaves_the_holds_of_others(machine, server):
    budget = server.fund(100)
    member = Member(machine, server)
    member.ask(agent_id="a1")
    member.hook("Stop")
    Member(machine, server).hook("SessionStart")
    assert budget.reserved == 1


@pytest.mark.parametrize(
    ("amount", "unit", "env", "cause"),
    [
        pytest.param(1, "CREDITS", {"CYCLES_CC_COST": "2"}, "BUDGET_EXCEEDED", id="exhausted"),
        pytest.param(
            9, USD, {"BRAKE_TEAM_MODE": "flat"}, "is in USD_MICROCENTS", id="another unit"
        ),
        pytest.param(None, "", {}, "NOT_FOUND", id="no budget"),
        pytest.param(9, "CREDITS", {"CYCLES_API_KEY": "cyc_live_x"}, "UNAUTHORIZED", id="bad key"),
        pytest.param(9, "CREDITS", {"CYCLES_API_KEY": ""}, "UNAUTHORIZED", id="no key"),
        pytest.param(9, "CREDITS", {"CYCLES_DEFAULT_TENANT": "rival"}, "FORBIDDEN", id="not ours"),
    ],
)
def test_a_refusal_denies_the_call_and_stops_the_agent(machine, server, amount, unit, env, cause):
    if amount:
        server.fund(amount, unit)
    reply = Member(machine, server, **env).ask()
    assert stops(reply)
    assert cause in denial(reply)
    assert "Bash" in denial(reply)
    assert state_files(machine) == []


def test_a_frozen_budget_stops_the_agent(machine, server):
    server.freeze(server.fund(100))
    member = Member(machine, server)
    assert "BUDGET_FROZEN" in member.ask()["stopReason"]
    assert member.status()["refusal"] == "BUDGET_FROZEN"


def test_every_scope_of_the_subject_binds(machine, server):
    whole, own = server.fund(100), server.fund(1, below="workspace:web/agent:ana")
    server.fund(5, below="workspace:web/agent:bob")
    member = Member(machine, server, CYCLES_DEFAULT_AGENT="ana", CYCLES_DEFAULT_WORKSPACE="web")
    member.use_tool()
    assert stops(member.ask())
    assert (whole.spent, own.spent) == (1, 1)
    assert [row["scope"] for row in member.status()["balances"]] == [whole.scope, own.scope]


def test_hooks_that_run_twice_at_once_charge_once(machine, server):
    budget = server.fund(100)
    member = Member(machine, server)
    member.transcript.request(output=10)
    with ThreadPoolExecutor() as pool:
        for event in ("PreToolUse", "PostToolUse", "PreToolUse", "PostToolUse", "SessionEnd"):
            assert list(pool.map(member.hook, [event] * 2)) == [{}, {}]
    assert (budget.reserved, budget.spent) == (0, 1)


def test_without_a_tool_use_id_the_key_is_a_hash_of_the_content(machine, server):
    budget = server.fund(100)
    member = Member(machine, server)
    member.ask(tool_use_id=None, prompt_id="p", tool_input={"b": "é", "a": [{"z": 1, "y": 2}]})
    arguments = {"a": [{"y": 2, "z": 1}], "b": "é"}
    member.hook("PostToolUse", tool_use_id=None, prompt_id="p", tool_input=arguments)
    session = member.transcript.session_id
    content = {"args": arguments, "prompt": "p", "session": session, "tool": "Bash"}
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    key = server.received[0].body["idempotency_key"]
    assert (key, budget.spent) == ("cc_" + hashlib.sha256(text.encode()).hexdigest()[:32], 1)


def test_an_expired_reservation_is_charged_as_an_event(machine, server):
    budget = server.fund(100)
    member = Member(machine, server, CYCLES_CC_TTL_MS="1000")
    member.ask()
    server.let_pass(6_100)
    member.hook("PostToolUse")
    assert (server.kinds(), budget.spent) == (["reserve", "commit", "event"], 1)


def test_a_low_budget_warns_once_until_it_recovers(machine, server):
    budget = server.fund(100)
    member = Member(machine, server, CYCLES_CC_COST="85")
    assert member.use_tool() == {}
    member.env["CYCLES_CC_COST"] = "1"
    assert f"{budget.scope} is low: 14% is left" in context(member.use_tool())
    assert member.use_tool() == {}
    server.credit(budget, 100)
    assert member.use_tool() == {}
    member.env["CYCLES_CC_COST"] = "100"
    assert "6% is left" in context(member.use_tool())


def test_nothing_of_the_work_leaves_the_machine_and_the_key_stays_off_the_disk(machine, server):
    server.fund(1)
    member = Member(machine, server)
    member.ask(tool_input={"command": "cat private-words"})
    member.hook("PostToolUse", tool_response="private-words")
    assert stops(member.ask())
    member.hook("SessionEnd")
    sent = repr(server.received)
    for private in ("private-words", member.transcript.session_id, "toolu_", str(machine.project)):
        assert private not in sent
    files = [path for path in machine.home.rglob("*") if path.is_file()]
    assert [path for path in files if server.key.encode() in path.read_bytes()] == []
