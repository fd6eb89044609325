"""What follows a verdict: its words, the receipt, notifications, and notes for later events.

The verdict is in the reply before any of that is tried, so no fault here can undo it.
"""

from brake.base.clock import timestamp
from brake.base.money import to_usd
from brake.base.text import printable
from brake.budget import messages
from brake.budget.estimate import IMAGE_TOKENS
from brake.budget.facts import Action, Facts
from brake.budget.gauge import Ceiling, Policy, Tally
from brake.budget.outcome import Go, Outcome, Refusal
from brake.budget.projection import Outlook, Projection
from brake.context import Call
from brake.events.event import ModEvent, Prompt, ToolResults
from brake.gate.gather import Gatherer
from brake.notify import notify
from brake.receipts.record import write_receipt
from brake.state.session import (
    ADVICE_GIVEN,
    CUT_SHORT,
    REFUSALS,
    REFUSED_SPAWNS,
    STOP_ANNOUNCED,
    UNSENT,
    UNTOLD,
    WARNING_GIVEN,
    WOULD_STOP,
    Figures,
    Refusals,
    Refused,
)
from brake.state.spend import estimated_models, live_agents


def announce(call: Call, facts: Facts, outcome: Outcome) -> None:
    if isinstance(outcome, Refusal):
        what = "refused to start a subagent"
        if outcome.stops:
            what = "stopped this subagent" if call.event.agent_id else "stopped this session"
        (call.reply.stop if outcome.stops else call.reply.deny)(f"brake {what} at a limit.")
        _explain_refusal(call, facts, outcome, what)
    elif isinstance(outcome, Go):
        _warn(call, outcome)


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
    lifts = dict.fromkeys(printable(c.gauge.lift(messages.enough_to_go_on(c))) for c in causes)
    contact = call.config.contact and printable(f"Or ask {call.config.contact}.")
    ways = [*lifts, contact, messages.cheaper_ways(causes) if stops else ""]
    reason = f"brake {what}. {why}{_estimate_flag(call)}\n" + "\n".join(filter(None, ways))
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
    call.reply.refusal += f"\nReceipt: {printable(receipt)}"
    if is_news:
        notify(call, "stop", f"brake {what}. {why}", {**refused, "receipt": receipt})
        if event.agent_id or not stops:
            call.reply.tell_user(f"brake {what}. {why} {' '.join(lifts)}")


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
        unsent = request.new_tokens + request.new_images * IMAGE_TOKENS
        call.state.set(UNSENT, (facts.requests_made, unsent))


def _warn(call: Call, go: Go) -> None:
    """Before a stop: one free warning for the user, and one chance to report for the agent."""
    state = call.state
    if go.wrap_up:
        call.reply.tell_model(messages.wrap_up(go.wrap_up, subagent=bool(call.event.agent_id)))
    for gauge in go.advice:
        if state.once(ADVICE_GIVEN, gauge.key):
            call.reply.tell_model(gauge.advice)
    for cause in go.warnings:
        if state.once(WARNING_GIVEN, cause.gauge.key):
            text = messages.warning(cause, asked_to_wrap_up=cause is go.wrap_up)
            _tell(call, "warning", text, cause)
    for cause in go.would_stop:
        with call.ledger.transaction():
            if state.get(WOULD_STOP, cause.gauge.key):
                continue
            state.set(WOULD_STOP, figures(cause), cause.gauge.key)
        text = f"brake would have stopped here, but its mode is warn. {messages.standing(cause)}"
        _tell(call, "would_stop", text, cause)


def _estimate_flag(call: Call) -> str:
    if not (models := estimated_models(call.ledger, call.prices, call.session_id)):
        return ""
    return f" The spend is estimated: there is no price for {printable(', '.join(models))[:200]}."


def _tell(call: Call, kind: str, text: str, cause: Projection) -> None:
    text += _estimate_flag(call)
    call.reply.tell_user(text)
    notify(call, kind, text, figures(cause))
