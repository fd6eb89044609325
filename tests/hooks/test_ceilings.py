import json
import threading
import time

import pytest

from support.replies import SPAWN, context, denial, only_receipt, run_printed_command, stops

GATES = ["PreToolUse", "PostToolBatch", "UserPromptSubmit"]


@pytest.fixture
def main(machine):
    return machine.transcript()


def status(machine, transcript, usd, **fields):
    event = transcript.event("", cost={"total_cost_usd": usd}, **fields)
    return machine.run("status", stdin=json.dumps(event)).stdout.strip()


def started(machine, main, agent_id, **options):
    agent = main.subagent(agent_id, **options)
    machine.hook("SubagentStart", agent)
    return agent


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(
    ("ceiling", "spent", "stopped"),
    [
        pytest.param(4, 3.99999, False, id="just under"),
        pytest.param(4, 4, True, id="exactly at"),
        pytest.param(0, 0, True, id="zero refuses at once"),
        pytest.param(None, 900, False, id="no ceiling"),
    ],
)
def test_each_gate_stops_at_the_ceiling(machine, main, gate, ceiling, spent, stopped):
    machine.configure(session=ceiling, lookahead="off")
    main.spend(spent)
    reply = machine.hook(gate, main)
    assert stops(reply) is stopped
    assert bool(denial(reply)) is (stopped and gate == "PreToolUse")


def test_an_allowed_call_says_nothing(machine, main):
    machine.configure(session=4)
    main.spend(0.1)
    assert [machine.hook(gate, main) for gate in GATES] == [{}, {}, {}]


@pytest.mark.parametrize("name", ["session", "fanout", "per_subagent"])
@pytest.mark.parametrize("lookahead", ["safe", "off"])
def test_the_printed_raise_lifts_the_ceiling_that_stopped(machine, main, name, lookahead):
    machine.configure(**{name: 1}, lookahead=lookahead)
    agent = main.subagent("a1")
    agent.spend(3.3)
    reason = machine.hook("PostToolBatch", agent)["stopReason"]
    assert f"$3.30 of the $1.00 {name} ceiling" in reason
    assert str(machine.receipts()[0]) in reason
    run_printed_command(machine, reason)
    assert not stops(machine.hook("PostToolBatch", agent))


def test_amounts_under_a_cent_show_four_decimals(machine, main):
    machine.configure(session=0.002)
    main.spend(0.004)
    assert "$0.0040 of the $0.0020" in denial(machine.hook("PreToolUse", main))


def test_a_subagents_ceiling_leaves_its_parent_and_siblings_running(machine, main):
    machine.configure(per_subagent=1)
    greedy, modest = started(machine, main, "a1"), started(machine, main, "a2")
    for transcript, usd in ((main, 5), (greedy, 1), (modest, 0.1)):
        transcript.spend(usd)
    assert [stops(machine.hook("PreToolUse", t)) for t in (greedy, modest, main)] == [
        True,
        False,
        False,
    ]
    receipt = only_receipt(machine)
    assert receipt["stopped_subagents"] == ["a1"]
    assert receipt["running_at_refusal"] == ["a1", "a2"]


def test_a_spent_fanout_refuses_spawns_and_stops_only_a_parent_that_keeps_asking(machine, main):
    machine.configure(fanout=1)
    main.subagent("a1").spend(1)
    replies = []
    for _ in range(4):
        main.spend(0.01)
        replies.append(machine.hook("PreToolUse", main, **SPAWN))
    assert all("fanout" in denial(reply) for reply in replies)
    assert [stops(reply) for reply in replies] == [False, False, False, True]
    assert "kept asking" in replies[-1]["stopReason"]


def test_a_parent_that_works_between_refused_spawns_is_never_stopped_for_them(machine, main):
    machine.configure(fanout=1)
    main.subagent("a1").spend(1)
    for _ in range(5):
        for _ in range(3):
            main.request(output=100)
        reply = machine.hook("PreToolUse", main, **SPAWN)
        assert denial(reply)
        assert not stops(reply)


@pytest.mark.parametrize(
    ("file_names", "attribution", "cost"),
    [
        pytest.param(["agent-a1.jsonl"], "exact", 2, id="its own file"),
        pytest.param(["agent-tester-a1.jsonl"], "exact", 2, id="a named file"),
        pytest.param(["agent-other.jsonl"], "estimated", 2, id="a file made after its start"),
        pytest.param(["agent-x-a1.jsonl", "agent-y-a1.jsonl"], "estimated", 2, id="two named"),
        pytest.param([], "unavailable", None, id="no file"),
    ],
)
def test_a_subagents_spend_is_attributed_or_left_unknown(
    machine, main, file_names, attribution, cost
):
    machine.configure(per_subagent=1, transcript_wait_ms=0)
    main.subagent("earlier").spend(7)
    time.sleep(0.05)
    agent = started(machine, main, "a1")
    for name in file_names:
        main.subagent("a1", name).spend(2)
    assert stops(machine.hook("PreToolUse", agent)) is (cost is not None)
    machine.hook("SessionEnd", main)
    entry = only_receipt(machine)["by_subagent"]["a1"]
    assert (entry["attribution"], entry["cost_usd"]) == (attribution, cost)


@pytest.mark.parametrize(
    "ending", ["SubagentStop", "StopFailure", "returned", "notified", "resumed"]
)
def test_without_look_ahead_a_subagent_needs_its_whole_share_left(machine, main, ending):
    machine.configure(fanout=2, per_subagent=0.75, lookahead="off", transcript_wait_ms=0)
    first, _, third = (started(machine, main, name) for name in ("a1", "a2", "a3"))
    assert not stops(machine.hook("PreToolUse", first))
    assert "3 live subagents" in denial(machine.hook("PreToolUse", third))
    assert len(only_receipt(machine)["warnings"]) == 1
    if ending == "returned":
        response = {"status": "completed", "agentId": "a1"}
        machine.hook("PostToolUse", main, tool_response=response, **SPAWN)
    elif ending == "notified":
        machine.hook("UserPromptSubmit", main, prompt="<task-notification><task-id>a1</task-id>")
    elif ending == "resumed":
        machine.hook("SessionStart", main, source="resume")
    else:
        machine.hook(ending, first)
    assert not stops(machine.hook("PreToolUse", third))


def test_the_parent_hears_once_that_a_subagent_was_cut_short(machine, main):
    machine.configure(per_subagent=1)
    main.spend(0.1)
    for name in ("fore", "back"):
        agent = started(machine, main, name)
        agent.spend(1)
        machine.hook("PostToolBatch", agent)
    response = {"status": "completed", "agentId": "fore"}
    assert "fore was cut short" in context(
        machine.hook("PostToolUse", main, tool_response=response, **SPAWN)
    )
    later = context(machine.hook("UserPromptSubmit", main, prompt="<task-notification>"))
    assert "back was cut short" in later
    assert "fore" not in later
    assert machine.hook("PostToolBatch", main) == {}


def test_the_status_lines_total_counts_when_it_is_larger_and_never_falls(machine, main):
    machine.configure(session=4)
    main.spend(1)
    assert status(machine, main, 0.5) == "session $1.00 / $4.00 · today $1.00"
    assert status(machine, main, 4.5) == "\x1b[31msession $4.50 / $4.00\x1b[0m · today $4.50"
    status(machine, main, 0)
    main.path.unlink()
    main.path.mkdir()
    assert stops(machine.hook("PreToolUse", main))


def test_the_status_line_leaves_out_what_is_missing(machine, main):
    windows = {"five_hour": {"used_percentage": 31.2}, "seven_day": {"used_percentage": 12}}
    assert status(machine, main, 1.42, rate_limits={"five_hour": None}) == "$1.42 · today $1.42"
    machine.configure(session=4)
    line = status(machine, main, 1.42, rate_limits=windows)
    assert line == "session $1.42 / $4.00 · today $1.42 · 5h 31% · 7d 12%"


@pytest.mark.parametrize("first_reading", ["before its own requests", "after them"])
def test_a_fork_is_not_charged_its_parents_share(machine, main, first_reading):
    machine.configure(session=4)
    copied = main.request(output=200_000)
    main.subagent("a1").spend(3)
    fork = machine.transcript()
    fork.append(
        "assistant", **copied | {"sessionId": fork.session_id, "requestSessionId": main.session_id}
    )
    if first_reading == "before its own requests":
        assert status(machine, fork, 5).startswith("session $0.00 / $4.00 · today")
    fork.spend(1)
    assert status(machine, fork, 6.25).startswith("session $1.25 / $4.00 · today")
    assert not stops(machine.hook("PreToolUse", fork))
    status(machine, fork, 9)
    assert stops(machine.hook("PreToolUse", fork))


def test_an_unknown_model_is_flagged_wherever_its_spend_shows(machine, main):
    machine.configure(session=1)
    main.request(output=100_000, model="house-large")
    assert "no price for house-large" in denial(machine.hook("PreToolUse", main))
    line = status(machine, main, 0)
    assert line == "\x1b[31msession $2.00 / $1.00\x1b[0m · today $2.00 · estimated"
    assert "house-large (estimated" in machine.run("show").stdout


def test_a_request_that_is_written_late_is_waited_for(machine, main):
    machine.configure(session=1, lookahead="off", transcript_wait_ms=3000)
    main.spend(0.99)
    before = main.path.read_bytes()
    main.request(output=2000)
    after = main.path.read_bytes()
    main.path.write_bytes(before)
    flush = threading.Timer(0.7, main.path.write_bytes, [after])
    flush.start()
    assert stops(machine.hook("PreToolUse", main))
    flush.join()


def test_a_resumed_session_is_told_what_is_left_with_its_raises(machine, main):
    machine.configure(session=4)
    main.spend(1.5)
    machine.hook("PreToolUse", main)
    assert "to $6.00" in machine.run("raise", "$2").stdout
    reply = machine.hook("SessionStart", main, source="resume")
    assert list(reply) == ["systemMessage"]
    assert "$4.50 is left" in reply["systemMessage"]


def test_in_the_terminal_the_main_agents_hook_says_what_a_subagents_could_not(machine, main):
    machine.configure(fanout=1)
    terminal = {"CLAUDE_CODE_ENTRYPOINT": "cli"}
    agent = main.subagent("a1")
    agent.spend(1)
    machine.hook("PostToolBatch", agent, env=terminal)
    first, second = (machine.hook("UserPromptSubmit", main, env=terminal) for _ in range(2))
    assert "stopped this subagent" in first["systemMessage"]
    assert "--fanout" in first["systemMessage"]
    assert second == {}


def test_a_negative_raise_is_refused_as_an_amount(machine):
    done = machine.run("raise", "-1", "--session-id", "any")
    assert done.returncode == 2
    assert "negative" in done.stderr


@pytest.mark.parametrize("source", ["fork", "clear"])
def test_a_total_that_is_drawn_before_the_session_has_started_is_not_its_own(machine, source):
    machine.configure(session=4)
    main = machine.transcript()
    machine.run("status", stdin=json.dumps(main.event("", cost={"total_cost_usd": 5})))
    machine.hook("SessionStart", main, source=source)
    assert not stops(machine.hook("UserPromptSubmit", main))
