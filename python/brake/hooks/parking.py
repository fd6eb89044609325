"""An agent that parks: the notification, the question, and what each answer does."""

from collections.abc import Sequence
from contextlib import suppress

from brake.base.clock import SECOND
from brake.base.text import printable
from brake.budget import messages
from brake.budget.gauge import Choice, Gauge
from brake.budget.outcome import Park
from brake.context import Call
from brake.events.event import AgentRequest, Answered
from brake.events.reply import Question
from brake.gate.announce import figures
from brake.gate.check import waiting_reason
from brake.hooks.limit_question import limit_question
from brake.hooks.questions import name_of, question_of
from brake.limits.gauges import view_gauges
from brake.notify import notify
from brake.state.mod import CHEAPER, CHOICE, COMPACT_NEXT, PARKED, SHARED_CHOICE, TYPED, Typed
from brake.state.session import MACHINE, WRAP_UP, SessionState

_RESUME = "The turn was ended to compact the conversation. Go on with the work where it stopped."
# Agents that are parked look twice a second, so only they hear of another terminal's answer.
_SHARED_FOR_MS = 5 * SECOND
_MOST_TYPED = 100


def parked_for(call: Call, outcome: Park) -> str:
    """For `Reply.wait`: it changes when the agent has something new to show or to do."""
    with suppress(Exception):  # The agent parks all the same, and `park` reports the fault.
        _adopt_shared_choice(call, outcome)
        if call.state.get(COMPACT_NEXT):
            return "compact"
        if question := _question(call, outcome):
            return name_of(question)
    return " ".join(f"{cause.gauge.key}:{cause.choice}:{cause.refuses}" for cause in outcome.causes)


def park(call: Call, outcome: Park) -> None:
    first, reply = outcome.causes[0], call.reply
    reply.status = f"{waiting_reason(outcome)}. /brake raise lifts it, Esc stops."
    if call.mod:
        call.mod.held_up.add(call.agent)
    reply.question = _question(call, outcome)
    if first.facts.at_limit == "ask":
        others_work = all(cause.gauge.ask for cause in outcome.causes)
        reply.status = "" if others_work else waiting_reason(outcome)
    # One that parks only beside another agent leaves the telling to that one.
    choice = Choice.REST * (first.choice == Choice.REST)
    if first.refuses and call.state.once(PARKED, f"{first.gauge.key}:{choice}"):
        why = messages.standings(outcome.causes)
        lift = printable(first.gauge.lift(messages.enough_to_go_on(first)))
        text = f"brake has {waiting_reason(outcome)}. {why} {lift}"
        if first.gauge.ask:
            text = f"brake has a question. {' '.join(first.gauge.ask.lines)}"
        notify(call, "parked", text, {**figures(first), "reason": why, "to_go_on": lift})
        if not reply.question:
            reply.tell_user(text)


def _question(call: Call, outcome: Park) -> Question | None:
    first = outcome.causes[0]
    if first.facts.at_limit != "ask" or not first.refuses:
        return None
    if limits := [cause for cause in outcome.causes if not cause.gauge.ask]:
        return limit_question(call, limits)
    return question_of(call, first.gauge.key, first.gauge.ask) if first.gauge.ask else None


def choose(call: Call, event: Answered) -> None:
    """A limit that has been lifted meanwhile has another key, and is left alone."""
    state, choice = call.state, event.choice
    text = event.text.strip()[:_MOST_TYPED] if choice == Choice.TYPE else ""
    state.set(TYPED, Typed(keys=sorted(event.amounts), text=text) if text else None)
    if choice == Choice.TYPE:
        return
    gauges = [gauge for gauge in view_gauges(call)[0] if gauge.key in event.amounts]
    if choice in (Choice.ADD, Choice.COMPACT):
        if choice == Choice.COMPACT and gauges:
            state.once(COMPACT_NEXT)
        _add(gauges, event)
        return
    with call.ledger.transaction():
        if choice == Choice.CHEAPER:
            state.set(CHEAPER, event.value)
            choice = Choice.GO_ON
        elif choice == Choice.WRAP_UP:
            for agent_id in state.all(WRAP_UP):
                state.set(WRAP_UP, None, agent_id)
        elif choice in (Choice.REST, Choice.WAIT):
            names = [name for gauge in gauges if (name := _shared_name(call, gauge))]
            shared = SessionState(call.ledger, MACHINE)
            shared.set(SHARED_CHOICE, (choice, names, call.clock.now_ms()))
        for key in event.amounts:
            state.set(CHOICE, choice, key)


def is_to_compact(call: Call, event: AgentRequest) -> bool:
    return not event.agent_id and bool(call.state.get(COMPACT_NEXT))


def end_turn_to_compact(call: Call, event: AgentRequest) -> None:
    """Claude Code compacts only between turns. It does so even if the request fits by now."""
    reply = call.reply
    if is_to_compact(call, event):
        call.state.set(COMPACT_NEXT, None)
        if not reply.refusal:
            reply.deny("brake ends this turn to compact the conversation.")
            reply.wait, reply.resume = "", _RESUME
            call.ledger.release_holds(call.session_id, "")


def _add(gauges: Sequence[Gauge], event: Answered) -> None:
    """The id makes one raise of two terminals' keys, and of two configs' limits on one window."""
    for gauge in sorted(gauges, key=lambda gauge: event.amounts[gauge.key]):
        if gauge.add and (amount := event.amounts[gauge.key]):
            gauge.add(amount, f"answer {gauge.name} {gauge.raised} {gauge.spent}")


def _adopt_shared_choice(call: Call, outcome: Park) -> None:
    """An answer about the limit itself, and not about one session's work, is for all at it."""
    choice, names, at_ms = SessionState(call.ledger, MACHINE).get(SHARED_CHOICE) or ("", [], 0)
    if call.clock.now_ms() - at_ms < _SHARED_FOR_MS:
        for gauge in (cause.gauge for cause in outcome.causes):
            if _shared_name(call, gauge) in names and not call.state.get(CHOICE, gauge.key):
                call.state.set(CHOICE, choice, gauge.key)


def _shared_name(call: Call, gauge: Gauge) -> str:
    """The same in every session that meets this limit. Empty for a session's own."""
    if gauge.name == "session":
        return ""
    is_machines = gauge.name.startswith(("machine_", "plan_", "extra_usage"))
    return gauge.key if is_machines else f"{gauge.key} {call.config.root}"
