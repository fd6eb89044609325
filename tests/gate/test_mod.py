"""The mod asks about each request, and the hooks leave one to it only while its pipe is open."""

import json

import pytest

from brake.base.clock import now_ms
from brake.claude.session_signs import queued_commands
from brake.state.ledger import open_ledger
from support.claude_code import ClaudeCode
from support.in_process import as_json, printed
from support.replies import stops
from support.transcripts import MODEL

SEND = {"model": MODEL, "max_tokens": 64_000, "input_tokens": 20_000}
USAGE = {"input_tokens": 0, "output_tokens": 100, "cache_read_input_tokens": 100_000}


@pytest.fixture
def mod(machine, claude):
    machine.configure(session=2)
    running = claude.load_mod(machine.transcript())
    yield running
    running.close()


@pytest.fixture
def main(machine, mod):
    """It has made one request through the mod, which leaves a warm context of 100,000 tokens."""
    transcript = machine.transcript()
    assert "refusal" not in mod.ask("ModRequest", transcript, model=MODEL)
    assert mod.ask("ModSend", transcript, **SEND)["max_tokens"] is None
    mod.ask("ModResponse", transcript, model=MODEL, usage=USAGE)
    transcript.request(output=100, cache_read=100_000)
    return transcript


def side_spend(transcript, usd):
    transcript.subagent("other").spend(usd)


def holds():
    return [(hold.agent_id, hold.amount) for hold in open_ledger().holds(now_ms())]


def test_a_response_that_the_mod_and_a_transcript_both_show_counts_once(machine, main):
    assert as_json("show", "--session-id", main.session_id)["spent_usd"] == 0.021


def test_a_tool_waits_until_the_mod_has_counted_its_response(machine, claude, mod, main):
    machine.configure(session=0.03, lookahead="off", at_limit="wrap_up", transcript_wait_ms=3000)
    mod.ask("ModRequest", main, model=MODEL)
    claude.clock.later(700, lambda: mod.ask("ModResponse", main, model=MODEL, usage=USAGE))
    assert stops(claude.hook("PreToolUse", main, tool_use_id="toolu_streaming"))


def test_a_request_that_a_hook_admitted_is_decided_again_and_held_once(machine, claude, mod, main):
    side_spend(main, 1.2)
    result = [{"tool_use_id": main.tool_use_id, "tool_response": "word " * 10_000}]
    assert not stops(claude.hook("PostToolBatch", main, tool_calls=result))
    held = holds()

    answer = mod.ask("ModRequest", main, model=MODEL)

    assert (answer["max_tokens"], answer["decided_for"]) == (29_460, [64_000, 0])
    assert holds() == held
    printed("pause")
    assert mod.ask("ModSend", main, **SEND)["ask_again"]


def test_a_new_process_knows_the_input_that_a_hook_saw(machine, claude, mod, main):
    side_spend(main, 1.2)
    result = [{"tool_use_id": main.tool_use_id, "tool_response": "word " * 10_000}]
    claude.hook("PostToolBatch", main, tool_calls=result)

    claude.restart_brake()

    assert claude.load_mod(main).ask("ModRequest", main, model=MODEL)["max_tokens"] == 29_460


def test_the_turn_that_the_mod_refused_is_ended_whatever_its_words(machine, claude, mod, main):
    assert not stops(
        claude.hook("Stop", main, last_assistant_message="brake stopped this session. ")
    )
    printed("pause")
    refusal = mod.ask("ModRequest", main, model=MODEL)["refusal"]

    assert claude.hook("Stop", main, last_assistant_message="")["stopReason"] == refusal


def test_a_hook_leaves_parking_to_the_mod_with_the_input_that_it_saw(machine, claude, mod, main):
    side_spend(main, 1.45)
    result = [{"tool_use_id": main.tool_use_id, "tool_response": "x" * 100_000}]
    assert claude.hook("PostToolBatch", main, tool_calls=result) == {}
    answer = mod.ask("ModRequest", main, model=MODEL)
    assert answer["question"]["lines"][0].startswith("At the session ceiling")
    assert holds() == []


@pytest.mark.parametrize("sign", ["its pipe has closed", "another process"])
def test_without_the_mod_a_hook_stops(machine, claude, mod, main, sign):
    side_spend(main, 1.9)
    assert not stops(claude.hook("PostToolBatch", main))
    if sign == "its pipe has closed":
        mod.close()
    else:
        claude = ClaudeCode(machine, {"CLAUDE_PID": "1"})
    assert stops(claude.hook("PostToolBatch", main))


def test_the_mod_still_caps_when_the_ledger_cannot_be_made(machine, monkeypatch):
    machine.configure(session=0.5)
    (machine.home / "file").touch()
    monkeypatch.setenv("BRAKE_HOME", nowhere := str(machine.home / "file" / "x"))
    main = machine.transcript()
    mod = ClaudeCode(machine, {"BRAKE_HOME": nowhere, "BRAKE_SESSION": "0.5"}).load_mod(main)
    assert not mod.ask("ModRequest", main, model=MODEL).keys() & {"refusal", "wait"}
    assert 4000 <= mod.ask("ModSend", main, **SEND)["max_tokens"] < 40_000
    mod.close()


def test_compacting_ahead_of_time_leaves_the_agents_hold_alone(machine, claude, mod, main):
    machine.configure(session=3)
    mod.ask("ModRequest", main, model=MODEL)
    held = holds()
    assert "refusal" not in mod.ask("ModCompaction", main, ahead=True)
    assert len(holds()) == 2
    mod.ask("ModResponse", main, usage={"output_tokens": 500}, aside=True, ahead=True)
    assert holds() == held != []


def test_a_second_copy_of_the_mod_stays_idle(machine, claude, mod):
    second = claude.load_mod(machine.transcript(), root="/plugin")
    second.close()
    assert ("idle" in mod.started, second.started["idle"]) == (False, True)


def test_parking_at_the_hour_says_that_it_ends_by_itself(machine, claude, mod, main):
    machine.configure(hour=2)
    side_spend(main, 1.9)
    assert "the last hour's spend falls" in mod.ask("ModRequest", main, model=MODEL)["status"]


def test_a_parent_that_reads_the_mods_refusal_is_told_not_to_lift_it(machine, claude, mod, main):
    machine.configure(per_subagent=1)
    (subagent := main.subagent("a1")).spend(1)
    assert "Only the user may" in mod.ask("ModRequest", subagent, model=MODEL)["refusal"]


def test_nobody_is_parked_for_a_question_that_claude_code_would_not_show(
    machine, claude, mod, main
):
    side_spend(main, 1.9)
    assert stops(claude.hook("PostToolBatch", main, permission_mode="dontAsk"))
    assert "refusal" in mod.ask("ModRequest", main, model=MODEL)
    claude.hook("UserPromptSubmit", main, prompt="Go on.", permission_mode="default")
    assert "question" in mod.ask("ModRequest", main, model=MODEL)


def test_compaction_is_gated_but_a_typed_one_gets_through(machine, claude, mod, main):
    side_spend(main, 1.9)
    assert "/compact" in mod.ask("ModCompaction", main)["refusal"]
    assert claude.hook("UserPromptSubmit", main, prompt="/compact") == {}


def test_a_side_request_is_gated_and_leaves_no_receipt(machine, claude, mod, main):
    assert "refusal" not in mod.ask("ModSideRequest", main, **SEND)
    side_spend(main, 1.95)
    assert "the next request could cost" in mod.ask("ModSideRequest", main, **SEND)["refusal"]
    assert not machine.receipts()


def test_a_raise_that_the_mod_saw_typed_applies_once(claude, mod, main):
    side_spend(main, 1.9)
    assert mod.ask("ModRequest", main, model=MODEL)["wait"]
    typed = {"text": "/brake raise 3"}
    assert "Raised" in mod.ask("ModCommand", main, **typed, queued=True)["say"][0]
    assert "wait" not in mod.ask("ModRequest", main, model=MODEL)
    assert "when you typed it" in mod.ask("ModCommand", main, **typed, prompt_id="p")["refusal"]
    assert as_json("show", main.session_id)["budgets"]["session"]["raised_usd"] == 3


@pytest.mark.parametrize(("header", "is_refused"), [("brake", False), ("Scope", True)])
def test_only_the_mods_own_question_is_asked_past_a_ceiling(machine, claude, header, is_refused):
    machine.configure(session=2)
    main = machine.transcript()
    main.spend(3)
    asked = {"tool_name": "AskUserQuestion", "tool_input": {"questions": [{"header": header}]}}
    assert ("stopReason" in claude.hook("PreToolUse", main, **asked)) == is_refused


@pytest.mark.parametrize(("operation", "raised"), [("enqueue", 3), ("remove", 0)])
def test_a_queued_raise_applies_once(machine, claude, mod, main, operation, raised):
    side_spend(main, 1.9)
    with main.path.open("a") as file:
        for each in dict.fromkeys(("enqueue", operation)):
            line = {"type": "queue-operation", "operation": each, "content": "/brake raise 3"}
            file.write(json.dumps(line | {"timestamp": "now"}, separators=(",", ":")) + "\n")
    if raised:
        waiting = mod.ask("ModRequest", main, model=MODEL)["wait"]
        assert "Raised" in mod.ask("ModRequest", main, model=MODEL, waiting=waiting)["say"][0]
        for _ in range(2):
            claude.hook("UserPromptSubmit", main, prompt="/brake raise 3", prompt_id="p")
    else:
        assert queued_commands(str(main.path)) == []
    budget = as_json("show", "--session-id", main.session_id)["budgets"]["session"]
    assert budget["raised_usd"] == raised
