"""Asking the person through the mod, and hearing the answer.

The mod draws a `Question` and hands back the option that was pressed. An option names the gauges
that it is about by their keys, so one that comes after its limit has changed does nothing.
"""

from collections.abc import Mapping

from brake._core import digest
from brake.base.clock import SECOND, local_time
from brake.budget.gauge import Ask, Choice
from brake.context import Call
from brake.events.event import ModEvent
from brake.events.reply import Option, Question
from brake.state.mod import ASKED_AT, CHEAPER, CHOICE, TURN_BEGAN, TYPED

KEYS = {
    Choice.ADD: "1",
    Choice.TYPE: "2",
    Choice.COMPACT: "3",
    Choice.REST: "4",
    Choice.WRAP_UP: "5",
    Choice.WAIT: "6",
    Choice.GO_ON: "7",
    Choice.CHEAPER: "8",
    Choice.REFUSE: "9",
    Choice.STOP: "0",
}
"""No two answers share a key, so one that was meant for another question adds no money."""

_LASTING = (Choice.REST, Choice.GO_ON)
_POLL_MS = 500


def option(
    choice: Choice, label: str, amounts: Mapping[str, int], note: str = "", value: str = ""
) -> Option:
    return Option(KEYS[choice], label, note, choice, amounts, value)


def name_of(question: Question) -> str:
    """For `Reply.wait`. It changes with every word, so that the mod draws the question anew."""
    return f"question {digest(repr(question))}"


def question_of(call: Call, key: str, asking: Ask) -> Question:
    """Once its patience is over, this gives the answer that stands for silence."""
    state, now_ms, lines = call.state, call.clock.now_ms(), list(asking.lines)
    asked_ms = state.get(ASKED_AT, key)
    if asked_ms is None or asked_ms < (state.get(TURN_BEGAN) or 0):
        state.set(ASKED_AT, asked_ms := now_ms, key)
    if asking.patience_ms:
        ends_ms = asked_ms + asking.patience_ms
        silence = asking.answers[asking.unanswered]
        lines.append(f"With no answer by {local_time(ends_ms, '%H:%M:%S')}: {silence.lower()}.")
        if now_ms >= ends_ms:
            with call.ledger.transaction():
                state.set(CHOICE, state.get(CHOICE, key) or asking.unanswered, key)
    options = [
        option(choice, label, {key: 0}, value=asking.cheaper * (choice == Choice.CHEAPER))
        for choice, label in asking.answers.items()
    ]
    return Question(lines, options)


def ask(call: Call, key: str, asking: Ask) -> Choice | None:
    """For a question that is no gauge's. None while it is open: the mod sends the event again."""
    event, state = call.event, call.state
    while True:
        question = question_of(call, key, asking)
        if choice := state.get(CHOICE, key):
            state.set(CHOICE, None, key)
            state.set(ASKED_AT, None, key)
            return Choice(choice)
        is_shown = isinstance(event, ModEvent) and event.waiting == name_of(question)
        if not is_shown or call.left_ms() < 2 * SECOND:
            call.reply.wait, call.reply.question = name_of(question), question
            return None
        call.clock.sleep(_POLL_MS)


def begin_turn(call: Call) -> None:
    """Most answers were about the work at hand, and a new prompt is asked about anew."""
    state = call.state
    with call.ledger.transaction():
        for key, choice in state.all(CHOICE).items():
            if choice not in _LASTING:
                state.set(CHOICE, None, key)
        state.set(CHEAPER, None)
        state.set(TYPED, None)
        state.set(TURN_BEGAN, call.clock.now_ms())
