"""What follows a verdict: its words, the receipt, notifications, and notes for later events.

The verdict is in the reply before any of that is tried, so no fault here can undo it.
"""

from collections.abc import Sequence

from brake.base.clock import local_time, timestamp
from brake.base.money import to_usd
from brake.base.text import printable
from brake.budget import messages
from brake.budget.facts import Action, Facts
from brake.budget.gauge import Ceiling, Policy, Tally
from brake.budget.outcome import Go, Outcome, Refusal
from brake.budget.projection import Outlook, Projection
from brake.context import Call
from brake.events.event import AgentEnd, ModEvent, Prompt, ToolResults
from brake.gate.cache_misses import sound_alarm
from brake.gate.gather import Gatherer
from brake.limits.limit import typed_in_session
from brake.notify import notify
from brake.receipts.record import write_receipt
from brake.state.periods import PERIODS
from brake.state.session import (
    ADVICE_GIVEN,
    CUT_SHORT,
    HAS_SPOKEN,
    MACHINE,
    REFUSALS,
    REFUSED_SPAWNS,
    STOP_ANNOUNCED,
    UNSENT,
    UNSHOWN,
    UNTOLD,
    WARNING_GIVEN,
    WOULD_STOP,
    Figures,
    Note,
    Refusals,
    Refused,
    SessionState,
)
from brake.state.spend import estimated_models, live_agents

_UNSAID_STOP: Note[str] = Note("unsaid_stop")
"""A subagent's stop at a limit that the main agent is about to meet too."""
_SHOWN_STOP: Note[str] = Note("shown_stop")
"""The gauge key of the stop that the terminal has shown, until the main agent goes on."""
_PERIOD_WARNED: Note[list[str]] = Note("period_warned:")
"""The machine's, by period and audience: the day and the ceiling of its latest warnings."""
# Two configs can each set a ceiling on one period, and a raise makes another.
_MOST_CEILINGS = 8


def announce(call: Call, facts: Facts, outcome: Outcome) -> None:
    if isinstance(outcome, Refusal):
        what = "refused to start a subagent"
        if outcome.stops:
            what = "stopped this subagent" if call.event.agent_id else "stopped this session"
        (call.reply.stop if outcome.stops else call.reply.deny)(f"brake {what} at a limit.")
        _explain_refusal(call, facts, outcome, what)
    elif isinstance(outcome, Go):
        with call.guard(advisory=True):  # The request fits, whatever becomes of a warning.
            _warn(call, outcome)
        main_goes_on = facts.action == Action.REQUEST and not call.event.agent_id
        if main_goes_on and call.state.get(_SHOWN_STOP) is not None:
            call.state.set(_SHOWN_STOP, None)
        if facts.request.keeps_missing:
            with call.guard(advisory=True):
                sound_alarm(call, facts)


def record_stop(call: Call, name: str, why: str, to_go_on: str) -> None:
    """Treat a stop that no gauge caused like one at a ceiling, in words and in the receipt."""
    gatherer = Gatherer(call, Action.TOOL)
    gatherer.locate()
    facts, policy = gatherer.facts(), Policy(call.prices)
    cause = Projection(Tally(name, policy, 0, 0, lambda _: to_go_on, state=why), Outlook(facts))
    announce(call, facts, Refusal([cause]))


def figures(cause: Projection) -> Figures:
    """For notifications and receipts."""

    def usd(amount: int) -> float | None:
        return to_usd(amount) if isinstance(cause.gauge, Ceiling) else None

    return {
        "limit": cause.gauge.name,
        "ceiling_usd": usd(cause.gauge.ceiling),
        "spent_usd": usd(cause.spent),
        "held_usd": usd(cause.held),
        "next_request_usd": usd(cause.estimate or cause.cost.safe),
    }


def _explain_refusal(call: Call, facts: Facts, refusal: Refusal, what: str) -> None:
    event, causes, stops = call.event, refusal.causes, refusal.stops
    why = f"{messages.standings(causes)} {refusal.remark}".rstrip()
    amount = messages.enough_for_all(causes)
    lifts = dict.fromkeys(printable(cause.gauge.lift(amount)) for cause in causes)
    ways = ways_on(call, causes, names_limit=bool(event.agent_id) or not stops)
    if call.config.contact:
        ways.append(printable(f"Or ask {call.config.contact}."))
    if stops and not event.interactive:
        ways.append(messages.cheaper_ways(causes))
    headline = f"brake {what}. {why}{_estimate_flag(call)}"
    reason = "\n".join(filter(None, [headline, *ways]))
    if not stops:
        advice = "Do not ask again; go on without this subagent."
        if all(c.gauge.name == "subagents_at_once" and c.gauge.ceiling for c in causes):
            advice = "Ask again only after one has finished."
        reason += f"\nOnly the user may lift a limit. {advice}"
    elif isinstance(event, ModEvent) and event.agent_id:
        reason += "\nOnly the user may lift a limit."  # Its parent reads this as its report.
    call.reply.refusal = reason

    refused: Refused = {
        "at": timestamp(facts.now_ms),
        **figures(causes[0]),
        "action": "stop" if stops else "deny_spawn",
        "agent_id": event.agent_id or None,
        "reason": why,
        "to_go_on": " ".join(lifts),
    }
    with call.ledger.transaction():
        _count_refusal(call, refused, facts.now_ms)
        if refusal.refused_spawns:
            call.state.set(REFUSED_SPAWNS, list(refusal.refused_spawns), event.agent_id)
        if stops:
            _mark_stopped(call, facts, why)
        is_news = call.state.once(STOP_ANNOUNCED, causes[0].gauge.key)
    receipt = write_receipt(call.ledger, call.prices, call.config, call.session_id)
    if is_news:
        notify(call, "stop", f"brake {what}. {why}", {**refused, "receipt": receipt})
    if not event.interactive:
        call.reply.refusal += f"\nReceipt: {printable(receipt)}"
    if stops and not event.agent_id:
        _say_only_this(call, causes[0])
    elif is_news:
        text = " ".join(filter(None, [f"brake {what}. {why}", *ways]))
        if event.interactive and stops and not causes[0].gauge.subagents_only:
            call.state.set(_UNSAID_STOP, text)
        else:
            call.reply.tell_user(text)


def ways_on(call: Call, causes: Sequence[Projection], *, names_limit: bool = False) -> list[str]:
    """The shortest commands that lift these limits from where the user is."""
    amount = messages.enough_for_all(causes)
    lifts = [printable(cause.gauge.lift(amount)) for cause in causes]
    if call.event.interactive:
        # `/brake raise` finds what stops the main agent by looking ahead, which a team rules out.
        names_limit |= bool(call.config.team) or not all(
            isinstance(c.gauge, Ceiling) and not c.gauge.subagents_only for c in causes
        )
        lifts = [typed_in_session(call, lift, names_limit=names_limit) for lift in lifts]
    # Where one raise lifts several limits, waiting for one of them would not do.
    alone = [lift.partition("`. ")[0].removesuffix("`.") for lift in lifts]
    if len(set(lifts)) > 1 and len(set(alone)) == 1:
        return [f"{alone[0]}`."]
    return list(dict.fromkeys(lifts))


def tell_of_unsaid_stop(call: Call, event: AgentEnd) -> None:
    """The main agent has ended its turn without meeting the limit that stopped its subagents."""
    if event.is_main_answer and (text := call.state.get(_UNSAID_STOP)):
        call.state.set(_UNSAID_STOP, None)
        call.reply.tell_user(text)
        call.state.set(HAS_SPOKEN, True)


def _say_only_this(call: Call, cause: Projection) -> None:
    """The main agent's stop stands for its subagents' stops, and for warnings not yet shown."""
    event, state = call.event, call.state
    if not event.interactive:
        return
    with call.ledger.transaction():
        is_shown = state.get(_SHOWN_STOP) == cause.gauge.key
        state.set(_SHOWN_STOP, cause.gauge.key)
        state.set(_UNSAID_STOP, None)
        for name, text in state.all(UNSHOWN).items():
            if text.startswith(messages.NEARING):
                state.set(UNSHOWN, None, name)
    # Each background task that ends wakes the agent, and Claude Code prints a line for each stop.
    if is_shown and isinstance(event, Prompt) and event.is_notification:
        call.reply.refusal = "its result is kept for your next prompt."


def _count_refusal(call: Call, refused: Refused, now_ms: int) -> None:
    running = [agent.id for agent in live_agents(call.ledger, call.session_id, now_ms)]
    count = 1
    if known := call.state.get(REFUSALS):
        latest, count = known["latest"], known["count"] + 1
        # Those who meet the same limit one after another were all running when it was reached.
        if (latest["limit"], latest["ceiling_usd"]) == (refused["limit"], refused["ceiling_usd"]):
            running = list(dict.fromkeys(known["running"] + running))
    refusals: Refusals = {"count": count, "latest": refused, "running": running}
    call.state.set(REFUSALS, refusals)


def _mark_stopped(call: Call, facts: Facts, why: str) -> None:
    event, agent_id, request = call.event, call.event.agent_id, facts.request
    call.ledger.release_holds(call.session_id, agent_id)
    is_notification = isinstance(event, Prompt) and event.is_notification
    if agent_id:
        call.ledger.see_agent(call.session_id, agent_id, "", "stopped", facts.now_ms)
        call.state.set(CUT_SHORT, why, agent_id)
        call.state.once(UNTOLD, agent_id)
    elif request.thread and (is_notification or isinstance(event, ToolResults | ModEvent)):
        call.state.set(UNSENT, (facts.requests_made, request.new_tokens))


def _warn(call: Call, go: Go) -> None:
    """Before a stop: one free warning for the user, and one chance to report for the agent."""
    state = call.state
    if go.wrap_up:
        state.set(HAS_SPOKEN, True)
        call.reply.tell_model(messages.wrap_up(go.wrap_up, subagent=bool(call.event.agent_id)))
    for gauge in go.advice:
        if state.once(ADVICE_GIVEN, gauge.key):
            call.reply.tell_model(gauge.advice)
    for cause in go.warnings:
        if _is_new_warning(call, cause, is_wrap_up=cause is go.wrap_up):
            text = messages.warning(cause, asked_to_wrap_up=cause is go.wrap_up)
            if call.mod is None and cause.estimate:
                text += " Without brake's mod, one long answer can still cross it."
            _tell(call, "warning", text, cause)
    for cause in go.would_stop:
        with call.ledger.transaction():
            if state.get(WOULD_STOP, cause.gauge.key):
                continue
            state.set(WOULD_STOP, figures(cause), cause.gauge.key)
        text = f"brake would have stopped here, but its mode is warn. {messages.standing(cause)}"
        _tell(call, "would_stop", text, cause)


def _is_new_warning(call: Call, cause: Projection, *, is_wrap_up: bool) -> bool:
    """A period warns once a day, whichever session meets it. Each hears of its own wrap-up."""
    gauge, state = cause.gauge, call.state
    if gauge.name.removeprefix("machine_") not in PERIODS:
        return state.once(WARNING_GIVEN, gauge.key)
    # Nobody may have seen the warning of a script, so the terminal gets its own.
    name = f"{gauge.name}:{call.event.interactive}:{call.config.root * (gauge.name in PERIODS)}"
    today = f"{local_time(call.clock.now_ms(), '%F')} {gauge.ceiling}"
    machine = SessionState(call.ledger, MACHINE)
    is_first = today not in (machine.get(_PERIOD_WARNED, name) or ())
    if is_first:
        with call.ledger.transaction():
            told = machine.get(_PERIOD_WARNED, name) or []
            is_first = today not in told
            machine.set(_PERIOD_WARNED, [*told, today][-_MOST_CEILINGS:], name)
    return (is_wrap_up and state.once(WARNING_GIVEN, gauge.key)) or is_first


def _estimate_flag(call: Call) -> str:
    if not (models := estimated_models(call.ledger, call.prices, call.session_id)):
        return ""
    return f" The spend is estimated: there is no price for {printable(', '.join(models))[:200]}."


def _tell(call: Call, kind: str, text: str, cause: Projection) -> None:
    text += _estimate_flag(call)
    call.state.set(HAS_SPOKEN, True)
    call.reply.tell_user(text)
    notify(call, kind, text, figures(cause))
