"""A stop is one message, a period warns once a day, and the status line says what matters."""

import re

import pytest

from brake._core import LedgerError
from brake.base.clock import DAY
from brake.hooks.ledgers import Ledgers
from support.in_process import printed
from support.replies import stops

TERMINAL = {"CLAUDE_CODE_ENTRYPOINT": "cli"}
NOTIFICATION = "<task-notification><task-id>a0</task-id>"


def stop_three_subagents(claude, main):
    for agent in [main.subagent(f"a{number}") for number in range(3)]:
        agent.spend(2)
        assert stops(claude.hook("PostToolBatch", agent, TERMINAL))


def test_three_subagents_and_their_parent_stop_with_one_message(machine, claude):
    machine.configure(session=2)
    main = machine.transcript()
    stop_three_subagents(claude, main)

    first, *later = (
        claude.hook("UserPromptSubmit", main, TERMINAL, prompt=NOTIFICATION) for _ in range(3)
    )

    assert first == {
        "continue": False,
        "stopReason": "brake stopped this session. $6.00 of the $2.00 session ceiling is spent.\n"
        "To go on, type `/brake raise 6`.",
    }
    assert later == 2 * [first | {"stopReason": "its result is kept for your next prompt."}]
    assert claude.hook("UserPromptSubmit", main, TERMINAL) == first
    assert "stopped" not in claude.hook("Stop", main, TERMINAL).get("systemMessage", "")


def test_a_stop_is_told_again_only_after_the_work_has_gone_on(machine, claude):
    machine.configure(session=2)
    main = machine.transcript()
    main.spend(2)

    def is_told():
        reply = claude.hook("UserPromptSubmit", main, TERMINAL, prompt=NOTIFICATION)
        return "To go on" in reply["stopReason"]

    assert stops(claude.hook("PreToolUse", main, TERMINAL))
    main.spend(0.01)  # The response that made the call is written late.
    assert not is_told()
    machine.configure(session=20)
    assert not stops(claude.hook("UserPromptSubmit", main, TERMINAL))
    machine.configure(session=2)
    assert is_told()


def test_the_mod_answers_a_command_each_time_it_is_typed(machine, claude):
    machine.configure(session=2)
    mod = claude.load_mod(main := machine.transcript())
    for total in (3, 4):
        answer = mod.ask("ModCommand", main, text="/brake:brake raise 1", prompt_id=str(total))
        assert f"to ${total}.00" in answer["refusal"]
    mod.close()


def test_a_subagents_stop_is_told_if_the_main_agent_ends_without_one(machine, claude):
    machine.configure(session=2)
    main = machine.transcript()
    stop_three_subagents(claude, main)
    said = claude.hook("Stop", main, TERMINAL)["systemMessage"]
    assert (said.count("brake stopped this subagent"), "thermostat" in said) == (1, False)
    assert "type `/brake raise" in said


def test_one_typed_command_lifts_two_limits_and_is_sized_by_the_smaller(machine, claude):
    machine.configure(session=4, month=400)
    machine.transcript().spend(396)
    main = machine.transcript()
    main.spend(4)
    reason = claude.hook("PostToolBatch", main, TERMINAL)["stopReason"]
    assert re.findall("`(.*)`", reason) == ["/brake raise 2"]
    claude.hook("UserPromptSubmit", main, TERMINAL, prompt="/brake raise 2")
    assert not stops(claude.hook("UserPromptSubmit", main, TERMINAL))


@pytest.mark.parametrize(
    ("other", "named"), [("bbbbbbbb-1", "aaaaaaaa"), ("aaaaaaaa-2", "aaaaaaaa-1")]
)
def test_a_script_gets_the_shortest_id_that_is_its_own(machine, claude, other, named):
    machine.configure(session=1)
    claude.hook("SessionStart", machine.transcript(other))
    main = machine.transcript("aaaaaaaa-1")
    main.spend(1)
    reason = claude.hook("PostToolBatch", main)["stopReason"]
    assert (f"--session-id {named}`" in reason, "`/brake" in reason) == (True, False)


def test_a_period_warns_once_a_day_whatever_the_session(machine, claude, clock):
    machine.configure(hour=100)
    clock.sleep(-2 * DAY)  # The ledger takes no time from the future.

    def warns(usd=0, env=TERMINAL):
        main = machine.transcript()
        main.spend(usd, clock.now_ms() / 1000)
        return "nearing the hour" in claude.hook("PostToolBatch", main, env).get(
            "systemMessage", ""
        )

    assert [warns(85, env={}), warns(env={}), warns(), warns()] == [True, False, True, False]
    clock.sleep(DAY)
    assert [warns(85), warns()] == [True, False]


def test_the_thermostat_waits_for_a_turn_without_a_warning(machine, claude):
    machine.configure(session=100)
    main = machine.transcript()
    main.spend(85)
    assert "nearing" in claude.hook("PostToolBatch", main)["systemMessage"]
    assert claude.hook("Stop", main, prompt_id="one") == {}
    main.spend(0.01)
    assert "setpoint" in claude.hook("Stop", main, prompt_id="two")["systemMessage"]


def test_a_prompt_that_is_handed_back_beside_a_warning_has_one_message(machine, claude, clock):
    machine.configure(session=100)
    main, earlier = machine.transcript(), clock.now_ms() / 1000 - 600
    main.spend(85, earlier - 1)
    main.request(cache_write_5m=900_000, at=earlier)
    reply = claude.hook("UserPromptSubmit", main, TERMINAL)
    assert set(reply) == {"decision", "reason"}
    assert re.fullmatch("brake: nearing .* The prompt cache expired .*", reply["reason"])


def line(claude, main, columns="", **fields):
    env = {"NO_COLOR": "1", "COLUMNS": str(columns)}
    return claude.answer(["status"], main.event("", **fields), env).stdout.decode().rstrip("\n")


def test_the_first_limit_is_the_one_with_the_least_left(machine, claude):
    machine.configure(session=5, month=1000)
    other = machine.transcript()
    other.spend(900)
    claude.hook("SessionStart", other)
    main = machine.transcript("mine")
    main.spend(1)
    claude.hook("PostToolBatch", main)

    assert line(claude, main) == "session $1.00 / $5.00 · today $901.00"
    assert re.search(r"mine .* session \$5.00", printed("top"))
    assert "session will stop you first: $4.00 is left." in printed()
    main.spend(5)
    assert "session stops you now: nothing is left." in printed()


def test_a_narrow_line_fits_and_drops_paused_last(machine, claude, clock):
    machine.configure(session=25, day=22)
    main = machine.transcript()
    main.spend(21)
    printed("pause")
    window = {"used_percentage": 42, "resets_at": clock.now_ms() // 1000 + 4000}
    lines = {
        columns: line(claude, main, columns, rate_limits={"five_hour": window})
        for columns in ("", "wide", 0, 60, 40, 20, 6)
    }
    whole = "$21.00 / $25.00 · 5h 42% · day $21.00 / $22.00, resets midnight · paused"
    assert lines == dict.fromkeys(("", "wide", 0), whole) | {
        60: whole.replace(", resets midnight", ""),
        40: "day $21.00 / $22.00 · paused",
        20: "paused",
        6: "paused",
    }


def test_with_no_session_id_claude_codes_total_stands_against_the_ceiling(machine, claude):
    machine.configure(session=4)
    said = line(claude, machine.transcript(), session_id="", cost={"total_cost_usd": 1.5})
    assert said == "session $1.50 / $4.00 · today $0.00"


def test_so_it_does_when_the_ledger_fails(machine, claude, monkeypatch):
    def fail(_):
        raise LedgerError("disk I/O error")

    machine.configure(session=4, day=2)
    monkeypatch.setattr(Ledgers, "borrow", fail)
    said = line(claude, machine.transcript(), cost={"total_cost_usd": 1.5})
    assert said == "session $1.50 / $4.00 · brake ledger failed"
