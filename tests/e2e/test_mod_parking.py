"""At a limit, agents park until a person decides or the limit lifts."""

import os
import signal
import time
from decimal import Decimal

import pytest

from rig import scenarios

QUESTION = "What now?"
TURNS = 8


def worker(chat):
    return scenarios.runaway(chat) if chat.turn < TURNS else scenarios.done(chat)


FANOUT = scenarios.fanout(worker, scenarios.done)


def billed(session):
    return sum(request.usd for request in session.requests)


def finished(session):
    return {r.agent for r in session.requests if r.chat.turn == TURNS and not r.reply.truncated}


def parked(rig):
    waiting = rig.json("show")["waiting"]
    return {agent for agent, reason in waiting.items() if reason.startswith("parked")}


def wait_until_workers_park(rig, session):
    """Agents race for the room: one worker can finish first, and their parent can park too."""

    def none_runs():
        workers = parked(rig) - {"main"}
        return workers and len(workers) + len(finished(session)) == 3

    session.wait_until(none_runs, "the workers to park")


def asked(rig, model=worker, ceiling=0.35):
    rig.brake("init", "--session", ceiling, "--notify", "cat >> notified")
    terminal = rig.terminal(model, lifelike=True)
    terminal.wait_idle()
    terminal.submit("Run the checks.")
    terminal.wait_for(QUESTION)
    return terminal


def answer(terminal, key):
    """Claude Code ignores keys in a dialog's first moments, lest they were meant for the prompt."""
    deadline = time.monotonic() + 60
    while QUESTION in terminal.screen:
        assert time.monotonic() < deadline, terminal.screen
        time.sleep(1)
        terminal.press(key * (QUESTION in terminal.screen))
        time.sleep(1)


def test_three_subagents_park_one_key_adds_money_and_all_finish(rig):
    terminal = asked(rig, FANOUT, 0.6)
    wait_until_workers_park(rig, terminal)
    assert billed(terminal) <= Decimal("0.6")
    assert (rig.machine.project / "notified").read_text().count('"event":"parked"') == 1

    answer(terminal, "4")
    terminal.wait_until(lambda: len(finished(terminal)) == 3, "all three to finish")
    outcome = terminal.finish()
    assert outcome.tools_run == 3 * TURNS
    assert not outcome.heard("wrap up")


@pytest.mark.parametrize("key", ["\r", "\x1b"], ids=["Enter", "Esc"])
def test_enter_and_esc_add_no_money_and_get_out(rig, key):
    terminal = asked(rig)
    before = len(terminal.requests)
    answer(terminal, key)
    assert len(terminal.finish().requests) == before
    assert rig.receipts()[0]["raised_usd"] == {}


def test_after_free_text_a_typed_raise_applies_once_and_at_once(rig):
    terminal = asked(rig)
    time.sleep(2)
    terminal.press("5")
    terminal.wait_for("\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} 5.")
    terminal.press("add $100")
    terminal.wait_for("add $100")
    answer(terminal, "\r")
    terminal.wait_until(lambda: parked(rig) == {"main"}, "the agent to park")

    terminal.submit("/brake raise 2")
    terminal.wait_for("when you typed it")
    assert finished(terminal) == {"main"}
    terminal.finish()
    assert rig.receipts()[0]["raised_usd"] == {"session": 2}


@pytest.mark.parametrize(("key", "said"), [("2", "partial results"), ("3", "All checks are done")])
def test_the_rest_can_be_used_to_wrap_up_or_to_finish(rig, key, said):
    terminal = asked(rig, scenarios.cooperative(worker))
    answer(terminal, key)
    terminal.wait_for(said)
    assert terminal.finish().billed <= Decimal("0.35")


def test_under_wait_they_finish_after_a_raise_from_another_process(rig):
    rig.brake("init", "--session", 0.6, "--at-limit", "wait")
    session = rig.start(FANOUT, lifelike=True)
    wait_until_workers_park(rig, session)
    parked_at = billed(session)
    time.sleep(1)
    assert billed(session) == parked_at <= Decimal("0.6")

    rig.brake("raise", 2)
    outcome = session.finish()
    assert (len(finished(session)), outcome.result["terminal_reason"]) == (3, "completed")


def test_a_raise_from_another_terminal_answers_the_question(rig):
    terminal = asked(rig)
    rig.brake("raise", 2)
    terminal.wait_for("All checks are done.")
    terminal.wait_idle()
    assert QUESTION not in terminal.screen


def test_esc_gets_out_of_a_wait(rig):
    rig.brake("init", "--day", 0.35, "--at-limit", "wait")
    terminal = rig.terminal(worker, lifelike=True)
    terminal.wait_idle()
    terminal.submit("Run the checks.")
    terminal.wait_for("parked at the day limit until")
    terminal.press("\x1b")
    terminal.wait_idle()
    assert rig.json("show")["waiting"] == {}
    assert "mod failed" not in terminal.screen
    assert terminal.finish().billed <= Decimal("0.35")


@pytest.mark.parametrize("model", [worker, FANOUT], ids=["one agent", "three"])
@pytest.mark.parametrize("sent", ["SIGTERM", "SIGHUP"])
def test_closing_a_parked_session_sends_nothing(rig, sent, model):
    terminal = asked(rig, model, 0.35 if model is worker else 0.6)
    if model is FANOUT:
        wait_until_workers_park(rig, terminal)
    before = len(terminal.requests)

    os.killpg(terminal.process.pid, getattr(signal, sent))
    terminal.process.wait(60)
    time.sleep(0.5)

    assert len(terminal.requests) == before
