"""At a limit, agents park until a person decides or the limit lifts."""

import os
import re
import signal
import time
from decimal import Decimal

import pytest

from rig import scenarios
from rig.scenarios import ToolCall

QUESTION = "0: Stop"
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


def test_three_subagents_park_one_key_adds_money_and_all_finish(rig):
    terminal = asked(rig, FANOUT, 0.6)
    wait_until_workers_park(rig, terminal)
    assert billed(terminal) <= Decimal("0.6")
    assert (rig.machine.project / "notified").read_text().count('"event":"parked"') == 1

    terminal.answer("1")
    terminal.wait_until(lambda: len(finished(terminal)) == 3, "all three to finish")
    outcome = terminal.finish()
    assert outcome.tools_run == 3 * TURNS
    assert not outcome.heard("wrap up")


def test_stopped_subagents_hand_over_their_work_and_go_on_after_a_raise(rig):
    def parent(chat):
        ids = re.findall(r"SendMessage to (\w+) resumes", str(chat.body["messages"]))
        if "Resume them" not in chat.newest:
            return scenarios.done(chat)
        calls = (ToolCall("SendMessage", {"to": each, "message": "Go on."}) for each in set(ids))
        return scenarios.Reply("Resuming.", tuple(calls))

    terminal = asked(rig, scenarios.fanout(worker, parent), 0.6)
    wait_until_workers_park(rig, terminal)
    terminal.answer("0")
    terminal.wait_idle()
    rig.brake("raise", 5)
    terminal.submit("Resume them.")
    terminal.wait_until(lambda: len(finished(terminal)) == 3, "all three to finish")
    outcome = terminal.finish()
    assert outcome.heard("- called Bash: mktemp")
    assert outcome.tools_run <= 3 * TURNS  # None began anew.


def test_a_typed_raise_applies_once_and_at_once(rig):
    terminal = asked(rig)
    terminal.submit("/brake raise 2")
    terminal.wait_for("when you typed it")
    assert finished(terminal) == {"main"}
    terminal.finish()
    assert rig.receipts()[0]["raised_usd"] == {"session": 2}


def test_two_terminals_need_one_answer_and_a_late_key_adds_nothing(rig):
    rig.brake("init", "--day", 0.1)
    first, second = (rig.terminal(scenarios.done, (24, 80)) for _ in range(2))
    for terminal in (first, second):
        terminal.submit("Run the checks.")
        terminal.wait_for(QUESTION)
    added = float(re.search(r"1: Add \$([\d.]+)", first.screen)[1])

    first.answer("1", "All checks are done.")
    second.press("1")

    second.wait_for("All checks are done.")
    second.wait_idle()
    assert QUESTION not in second.screen
    assert rig.json("show")["budgets"]["day"]["raised_usd"] == added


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
    terminal.wait_for("parked at the day ceiling until")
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
