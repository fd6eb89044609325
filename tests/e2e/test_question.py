"""Each answer to brake's questions, in a terminal of 80 by 24, with and without the guard."""

import time
from dataclasses import replace
from decimal import Decimal

import pytest

from rig import scenarios
from rig.billing import Usage

SMALL = (24, 80)
DONE = "All checks are done."

pytestmark = pytest.mark.parametrize("guard", [False, True], ids=["plain", "guard"])


class Script:
    """A request reads 400,000 tokens for $0.08, and a miss would cost $1.60."""

    def __init__(self):
        self.outputs, self.context = [], 400_000

    def __call__(self, chat):
        """Each of `outputs` is one response with a tool call. The answer follows."""
        if chat.agent == "compaction":
            self.context = 20_000
            return scenarios.Reply("<summary>Checks.</summary>", usage=Usage(0, 1000, 400_000))
        if chat.agent == "side":
            return scenarios.done(chat)
        reply = scenarios.cooperative(scenarios.runaway if self.outputs else scenarios.done)(chat)
        output = self.outputs.pop(0) if self.outputs else 100
        return replace(reply, usage=Usage(4, output, self.context, cache_write_1h=100))


def billed(terminal):
    return sum(request.usd for request in terminal.requests)


def test_every_answer_at_a_limit(rig, guard):
    rig.brake("init", "--day", 5)
    model = Script()
    terminal = rig.terminal(model, SMALL, guard=guard)
    terminal.enter("Begin.")
    assert rig.json("show")["protection"] == ("gated" if guard else "capped")

    def ask(left, prompt, limit="day"):
        rig.brake("set", limit, f"{billed(terminal) + Decimal(left):.2f}")
        terminal.submit(prompt)
        terminal.wait_for("0: Stop")
        return len(terminal.requests)

    sent = ask("0.7", "Stop this.")
    for key in ("\r", "\x1b", "1 or 2", "\x15"):
        terminal.press(key)
        time.sleep(0.3)
    assert "Press a number" in terminal.screen
    terminal.answer("6", "Waiting until midnight")
    terminal.answer("0", "stopped")
    terminal.wait_idle()
    assert len(terminal.requests) == sent
    assert rig.json("show")["budgets"]["day"]["raised_usd"] == 0

    model.outputs = [100] * 30
    # Under the guard no output can be capped, so each request reserves all of its own.
    ask("1.85" if guard else "0.62", "Use the rest.")
    terminal.answer("4", "kept for a last answer")
    terminal.answer("5", "partial results")
    terminal.wait_idle()
    day = rig.json("show")["budgets"]["day"]
    assert sent + 3 <= len(terminal.requests)
    assert billed(terminal) <= day["ceiling_usd"]

    model.outputs = []
    sent = ask("0.1", "Compact.")
    terminal.answer("3", DONE)
    terminal.wait_idle()
    compaction, resumed = terminal.requests[sent:]
    assert (compaction.agent, "Go on with the work" in resumed.chat.newest) == ("compaction", True)
    day = rig.json("show")["budgets"]["day"]
    assert day["spent_usd"] == pytest.approx(float(billed(terminal)), abs=0.001)

    rig.brake("set", "day", 50)
    sent = ask("0.01", "Add an amount.", "session")
    for text, shown in [("lots", "is not an amount"), ("10.25", "1: Add $10.25")]:
        terminal.answer("2", "Dollars to add")
        terminal.press(text)
        terminal.wait_for(text)
        terminal.press("\r")
        terminal.wait_for(shown)
    assert len(terminal.requests) == sent
    terminal.answer("1")
    terminal.wait_until(lambda: len(terminal.requests) > sent, "the work to go on")
    assert rig.json("show")["budgets"]["session"]["raised_usd"] == 10.25


def test_every_answer_about_subagents(rig, guard):
    """The first question is the fan-out's. A count then asks the same in each turn."""
    rig.brake("init", "--day", 50)
    rig.brake("set", "ask_at_subagents", 2)

    def model(chat):
        if chat.agent != "main" or "Split" not in chat.newest:
            return scenarios.done(chat)
        return scenarios.Reply("Splitting.", tuple(map(scenarios.spawn, ("worker-1", "worker-2"))))

    terminal = rig.terminal(model, SMALL, guard=guard)
    terminal.wait_idle()

    def models_after(key, title):
        sent = len(terminal.requests)
        terminal.submit("Split the work.")
        terminal.wait_for(title)
        terminal.answer(key)
        terminal.wait_idle()
        workers = [r for r in terminal.requests[sent:] if r.agent.startswith("worker")]
        return sorted(request.chat.body["model"].split("-")[1] for request in workers)

    assert models_after("8", "has reached 2 subagents") == ["haiku", "sonnet"]
    rig.brake("set", "subagents_per_session", 2)
    assert models_after("9", "subagents_per_session limit") == []
    assert models_after("7", "subagents_per_session limit") == ["sonnet", "sonnet"]
