"""An agent that parks: the notification, the one question, and what each answer does."""

from collections.abc import Sequence

from brake.base.money import DOLLAR, dollars
from brake.base.text import printable
from brake.budget import messages
from brake.budget.facts import Facts
from brake.budget.gauge import Ceiling, Gauge
from brake.budget.outcome import Park
from brake.budget.projection import Projection
from brake.context import Call
from brake.events.event import Answered
from brake.events.reply import Question
from brake.gate.announce import figures
from brake.gate.check import waiting_reason
from brake.limits.gauges import view_gauges
from brake.notify import notify
from brake.state.controls import raise_left
from brake.state.mod import CHOICE, PARKED
from brake.state.plan import WINDOWS

_PLAN_POINTS = 5
_FULL = 100 * 100
# The mod hands an amount back, and its numbers are exact only this far.
_MOST_EXACT = 9000 * DOLLAR


def park(call: Call, facts: Facts, outcome: Park) -> None:
    first = outcome.causes[0]
    call.reply.status = f"{waiting_reason(outcome)}. /brake raise lifts it, Esc stops."
    if call.mod:
        call.mod.held_up.add(call.agent)
    if not first.refuses:
        return  # It parks beside another agent, which has said all this.
    why = messages.standings(outcome.causes)
    if facts.at_limit == "ask":
        agents = 1 + (facts.family.siblings + 1 if facts.family else 0)
        call.reply.question = _question(call, why, outcome.causes, agents)
    if call.state.once(PARKED, f"{first.gauge.key}:{first.choice}"):
        lift = printable(first.gauge.lift(messages.enough_to_go_on(first)))
        text = f"brake has {waiting_reason(outcome)}. {why} {lift}"
        notify(call, "parked", text, {**figures(first), "reason": why, "to_go_on": lift})
        if facts.at_limit != "ask":
            call.reply.tell_user(text)


def _question(call: Call, why: str, causes: Sequence[Projection], agents: int) -> Question:
    """A bare Enter takes the first option. The last has a sign that free text will not have."""
    amounts = {cause.gauge.key: _raise_for(call, cause, agents) for cause in causes}
    added = ", ".join(
        _added(cause.gauge, amounts[cause.gauge.key]) + f" ({cause.gauge.name})" * (len(causes) > 1)
        for cause in causes
    )
    choices = {"Stop": "stop"}
    if all(cause.fits_without_reserve for cause in causes):
        choices["Wrap up"] = "wrap_up"
        choices["Use the rest, with no reserve for a cache miss"] = "rest"
    choices |= {f"Add {added}": "add"} if all(amounts.values()) else {"Stay parked": "stay"}
    cheaper = " `/compact` would make a miss cheaper." * all(c.fits_compacted for c in causes)
    return Question(
        f"{why}{cheaper} All agents are parked, at no cost. What now?", choices, amounts
    )


def _added(gauge: Gauge, amount: int) -> str:
    to = gauge.ceiling + amount
    if isinstance(gauge, Ceiling):
        return f"{dollars(amount)} \N{RIGHTWARDS ARROW} {dollars(to)}"
    paid = ", which is paid usage past the plan" * (gauge.name in WINDOWS and to > _FULL)
    return f"{amount / 100:g} points \N{RIGHTWARDS ARROW} {to / 100:g}%{paid}"


def _raise_for(call: Call, cause: Projection, agents: int) -> int:
    amount = cause.spent - cause.gauge.ceiling + _PLAN_POINTS * 100
    if isinstance(cause.gauge, Ceiling):
        amount = min(messages.enough_to_go_on(cause, agents), _MOST_EXACT)
    elif cause.gauge.name in WINDOWS and cause.spent < _FULL:
        amount = min(amount, _FULL - cause.gauge.ceiling)
    left = raise_left(call.config, cause.gauge.raised)
    return amount if left is None else min(amount, left)


def choose(call: Call, event: Answered) -> None:
    """A limit that has been lifted meanwhile has another key, and is left alone."""
    if event.choice == "add":
        for gauge in view_gauges(call)[0]:
            if gauge.add and gauge.key in event.amounts:
                gauge.add(event.amounts[gauge.key], "")
    elif event.choice != "stay":
        with call.ledger.transaction():
            for key in event.amounts:
                call.state.set(CHOICE, event.choice, key)
