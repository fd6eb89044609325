"""The question at a limit: its three lines, and the answers that apply.

A terminal of 80 by 24 leaves it six rows of 75 columns, so a label holds the figures that its
answer needs. Notes are drawn only where there is room.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from brake.base.clock import MINUTE
from brake.base.money import CENT, DOLLAR, dollars, from_usd
from brake.base.text import printable
from brake.budget import messages
from brake.budget.estimate import LEAST_OUTPUT, ContextCost, Estimate, expires_ms
from brake.budget.gauge import Ceiling, Choice, Gauge, Tally
from brake.budget.projection import Projection
from brake.config.kinds import usd
from brake.context import Call
from brake.events.reply import Option, Question
from brake.hooks.questions import option
from brake.overview.view import GaugeView, moment
from brake.state.controls import raise_left
from brake.state.mod import TYPED
from brake.state.plan import WINDOWS
from brake.state.session import COMPACTED
from brake.state.spend import live_agents

_PLAN_POINTS = 5
_FULL = 100 * 100
# The mod hands an amount back, and its numbers are exact only this far.
_MOST_EXACT = 9000 * DOLLAR
_SHORTFALL_STEP = 10 * CENT
_SHOWN_OF_TYPED = 20


def limit_question(call: Call, causes: Sequence[Projection]) -> Question:
    keys, now_ms = {cause.gauge.key: 0 for cause in causes}, call.clock.now_ms()
    resets = [cause.gauge.resets_ms for cause in causes]
    until = moment(max(resets), now_ms) if all(resets) else ""
    adding, remark = _adding(call, causes)
    stop = option(Choice.STOP, "Stop", keys, "The conversation is kept")
    if all(cause.choice == Choice.WAIT for cause in causes):
        lines = [f"Waiting until {until}, when the {messages.limit_names(causes)} resets.", remark]
        return Question(list(filter(None, lines)), [*adding, stop])

    options = [*adding, *_compacting(call, causes)]
    if all(cause.fits_the_rest for cause in causes):
        note = "A cache miss could then cross the ceiling"
        options.append(option(Choice.REST, "Use the rest", keys, note))
    if all(_can_wrap_up(cause) for cause in causes):
        options.append(option(Choice.WRAP_UP, "Wrap up", keys, "Each agent reports what it has"))
    if until:
        options.append(option(Choice.WAIT, f"Wait until {until}", keys, "Work then goes on"))
    title = _standing(causes) + (f" Resets {_at(until)}." if until else "")
    lines = [title, remark or _held_back(causes[0]), _cost_of_waiting(call)]
    return Question(list(filter(None, lines)), [*options, stop])


def _at(moment: str) -> str:
    return f"on {moment}" if moment[0].isupper() else f"at {moment}"


def _standing(causes: Sequence[Projection]) -> str:
    def of(cause: Projection) -> str:
        view, name = GaugeView(cause.gauge), messages.limit_names([cause])
        if isinstance(cause.gauge, Ceiling):
            return f"{name}: {view.standing()} spent."
        return f"{name}: {view.used} used, {view.limit} allowed."

    return " ".join(dict.fromkeys(f"At the {of(cause)}" for cause in causes))


def _held_back(cause: Projection) -> str:
    gauge, cost = cause.gauge, cause.cost
    if not isinstance(gauge, Ceiling):
        return gauge.own_part if isinstance(gauge, Tally) else ""
    if gauge.cause:
        return "The plan may not cover the next request, and that money is really paid."
    if cause.is_spent:
        return ""
    if cause.choice == Choice.REST:
        return "The rest is kept for a last answer."
    if cause.caps and cause.spent + cause.input + LEAST_OUTPUT * cost.output_rate <= gauge.ceiling:
        return f"The rest could cut off an answer: they run to {cause.least_output:,} tokens."
    if cost.cold:
        return f"With nothing cached, the next request could cost {dollars(cause.estimate)}."
    reason = "a long answer" if cause.lookahead == "tight" else "a cache miss"
    return f"The rest is held back, as {reason} could cost {dollars(cause.estimate)}."


def _cost_of_waiting(call: Call) -> str:
    """Every parked agent's context is written to the cache again once it has expired."""
    ledger, now_ms = call.ledger, call.clock.now_ms()
    lost, later = 0, []
    for agent in ("", *(each.id for each in live_agents(ledger, call.session_id, now_ms))):
        thread = ledger.thread(call.session_id, agent, call.prices)
        # A conversation that has just been compacted has no cache to lose.
        if thread and call.state.get(COMPACTED, agent) != thread.requests:
            loss = ContextCost(thread, call.prices, now_ms).loss
            if (ends_ms := expires_ms(thread)) <= now_ms:
                lost += loss
            else:
                later.append((ends_ms, loss))
    if lost:
        return f"The cache has expired, so going on costs {dollars(lost)} more."
    if not later:
        return ""
    first_ms = min(later)[0]
    loss = sum(loss for ends_ms, loss in later if ends_ms < first_ms + 5 * MINUTE)
    until = moment(first_ms, now_ms)
    return f"Waiting is free until {until}. After that, going on costs {dollars(loss)} more."


def _adding(call: Call, causes: Sequence[Projection]) -> tuple[list[Option], str]:
    """Also what there is to say of an amount that was typed, or of why none can be added."""
    proposed = {cause.gauge.key: _raise_for(call, cause) for cause in causes}
    if not all(proposed.values()):
        whom = call.config.contact and printable(f" Ask {call.config.contact}.")
        return [], f"max_raise allows no more to be added.{whom or ''}"
    units = {GaugeView(cause.gauge).unit for cause in causes}
    typed, amounts, remark = call.state.get(TYPED), proposed, ""
    if typed and typed["keys"] == sorted(proposed):
        try:
            amounts = {c.gauge.key: _read_amount(call, c.gauge, typed["text"]) for c in causes}
            remark = "Nothing is added yet. Press 1 to confirm the amount."
        except ValueError as error:
            remark = f"Nothing was added: {error}."
    sizes = (_size(cause.gauge, amounts[cause.gauge.key]) for cause in causes)
    ends = ", ".join(_raised_to(cause.gauge, amounts[cause.gauge.key]) for cause in causes)
    is_paid = any(
        c.gauge.name in WINDOWS and c.gauge.ceiling + amounts[c.gauge.key] > _FULL for c in causes
    )
    label = f"Add {' and '.join(dict.fromkeys(sizes))}" + ", paid past the plan" * is_paid
    options = [option(Choice.ADD, label, amounts, f"Raises {ends}")]
    if len(units) == 1:  # One amount cannot be both dollars and points.
        field = "Dollars to add" if units == {"usd"} else "Points to add"
        other = option(Choice.TYPE, "Add another amount", dict.fromkeys(amounts, 0))
        options.append(other._replace(field=field))
    return options, remark


def _read_amount(call: Call, gauge: Gauge, text: str) -> int:
    """Raises ValueError, in words for the question."""
    try:
        number = usd(text.removesuffix("%"))
    except ValueError:
        number = 0
    amount = from_usd(number) if isinstance(gauge, Ceiling) else round(number * 100)
    if amount < (CENT if isinstance(gauge, Ceiling) else 1):
        raise ValueError(f'"{printable(text[:_SHOWN_OF_TYPED])}" is not an amount like 5')
    most = _allowed(call, gauge, _MOST_EXACT if isinstance(gauge, Ceiling) else _FULL)
    if amount > most:
        raise ValueError(f"the most is {_size(gauge, most)}")
    return amount


def _size(gauge: Gauge, amount: int) -> str:
    return dollars(amount) if isinstance(gauge, Ceiling) else f"{amount / 100:g} points"


def _raised_to(gauge: Gauge, amount: int) -> str:
    view = GaugeView(gauge)
    return f"{view.label} to {view.figure(gauge.ceiling + amount)}"


def _raise_for(call: Call, cause: Projection) -> int:
    gauge, family = cause.gauge, cause.facts.family
    amount = cause.spent - gauge.ceiling + _PLAN_POINTS * 100
    if isinstance(gauge, Ceiling):
        # Room for three misses for each pair of agents renews every cache and leaves a reserve.
        pairs = (family.siblings + 3) // 2 if family else 1
        amount = min(messages.enough_to_go_on(cause, pairs), _MOST_EXACT)
    elif gauge.name in WINDOWS and cause.spent < _FULL:
        amount = min(amount, _FULL - gauge.ceiling)
    return _allowed(call, gauge, amount)


def _allowed(call: Call, gauge: Gauge, amount: int) -> int:
    left = raise_left(call.config, gauge.raised)
    return amount if left is None else min(amount, left)


def _compacting(call: Call, causes: Sequence[Projection]) -> Iterator[Option]:
    """It ends the turn, and so would end the subagents in it."""
    facts = causes[0].facts
    request, thread = facts.request, facts.request.thread
    if not (request.main and thread) or request.compacted:
        return
    if live_agents(call.ledger, call.session_id, facts.now_ms):
        return
    smaller, short = replace(request, compacted=True, new_tokens=0), {}
    for cause in causes:
        gauge = cause.gauge
        if not isinstance(gauge, Ceiling):
            return
        after = Estimate(smaller, gauge.policy.prices, facts.now_ms)
        price, saving = cause.cost.tight, cause.cost.usual - after.usual
        if cause.cost.safe - after.safe < price - cause.cost.usual or saving < CENT:
            return
        # The first request fills the cache anew, and the second must find room too.
        second = max(after.safe, after.input_under("safe") + cause.output)
        # The compaction must pass the gate, and the work go on even if it misses the cache.
        miss = cause.cost.input_under("safe") - cause.cost.input_under("tight")
        usual = price + miss * (gauge.policy.lookahead == "safe") + after.tight + second
        needed = max(usual, worst := cause.to_compact)
        missing = cause.spent + needed - gauge.ceiling
        short[gauge.key] = max(0, -(-missing // _SHORTFALL_STEP) * _SHORTFALL_STEP)
        if _allowed(call, gauge, short[gauge.key]) < short[gauge.key]:
            return
    most = max(short.values())
    what = f"Add {dollars(most)}, compact and go on" if most else "Compact and go on"
    label = f"{what} (~{dollars(price)}, saves {dollars(saving)} a request)"
    yield option(Choice.COMPACT, label, short, f"Leaves room for it to cost {dollars(worst)}")


def _can_wrap_up(cause: Projection) -> bool:
    gauge = cause.gauge
    if isinstance(gauge, Ceiling):
        return cause.spent + cause.room_to_wrap_up <= gauge.ceiling
    return gauge.name not in WINDOWS or cause.spent < _FULL  # Past the window it would be paid.
