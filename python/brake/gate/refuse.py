"""Refusing: the reason, the receipt, and what is left behind for later events."""

from __future__ import annotations

from brake.base.text import printable
from brake.budget import messages
from brake.budget.decide import decide
from brake.budget.gauge import Policy, Tally
from brake.budget.outcome import Refusal
from brake.events.notify import notify
from brake.gate.gather import Gatherer
from brake.gate.upcoming import new_input
from brake.gate.warn import estimate_flag, figures
from brake.receipts.build import timestamp
from brake.receipts.record import write_receipt
from brake.state.session import (
    CUT_SHORT,
    REFUSALS,
    REFUSED_SPAWNS,
    STOP_ANNOUNCED,
    UNSENT,
    UNTOLD,
)
from brake.state.spend import live_agents

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.budget.facts import Facts
    from brake.events.call import Call
    from brake.state.session import Refusals, Refused


def refuse(call: Call, facts: Facts, refusal: Refusal) -> None:
    event, causes, stops = call.event, refusal.causes, refusal.stops
    action = "refused to start a subagent"
    if stops:
        action = "stopped this subagent" if event.agent_id else "stopped this session"
    # The verdict comes first, so that no fault in its wording can undo it.
    (call.reply.stop if stops else call.reply.deny)(f"brake {action}: a limit is reached.")
    why = f"{messages.standings(causes)} {refusal.remark}".rstrip()
    lifts = dict.fromkeys(printable(c.gauge.lift(messages.enough_to_go_on(c))) for c in causes)
    contact = call.config.contact and printable(f"Or ask {call.config.contact}.")
    ways = [*lifts, contact, messages.cheaper_ways(causes) if stops else ""]
    reason = f"brake {action}. {why}{estimate_flag(call)}\n" + "\n".join(filter(None, ways))
    if not stops:
        advice = "Do not ask again; go on without this subagent."
        if all(c.gauge.name == "subagents_at_once" and c.gauge.ceiling for c in causes):
            advice = "Ask again only after one has finished."
        reason += f"\nOnly the user may lift a limit. {advice}"
    elif event.is_from_mod and event.agent_id:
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
        _record(call, refused, facts.now_ms)
        if refusal.refused_spawns:
            call.state.set(REFUSED_SPAWNS, list(refusal.refused_spawns), event.agent_id)
        if stops:
            _mark_stopped(call, facts, why)
        is_news = call.state.once(STOP_ANNOUNCED, causes[0].gauge.key)
    receipt = write_receipt(call.ledger, call.prices, call.config, event.session_id)
    call.reply.refusal += f"\nReceipt: {printable(receipt)}"
    if is_news:
        notify(call, "stop", f"brake {action}. {why}", {**refused, "receipt": receipt})
        if event.agent_id or not stops:
            call.reply.tell_user(f"brake {action}. {why} {' '.join(lifts)}")


def stop_for(call: Call, name: str, why: str, to_go_on: str) -> None:
    """End the agent as a ceiling would, for a cause that no gauge of the gate's has."""
    gatherer = Gatherer(call, "tool")
    gatherer.locate()
    facts = gatherer.look().facts
    outcome = decide(facts, [Tally(name, why, Policy(call.prices), 0, 0, lambda _: to_go_on)])
    if isinstance(outcome, Refusal):
        refuse(call, facts, outcome)


def _record(call: Call, refused: Refused, now_ms: int) -> None:
    running = [agent.id for agent in live_agents(call.ledger, call.event.session_id, now_ms)]
    count = 1
    if known := call.state.get(REFUSALS):
        latest, count = known["latest"], known["count"] + 1
        # Those who meet the same limit one after another were all running when it was reached.
        if (latest["limit"], latest["ceiling_usd"]) == (refused["limit"], refused["ceiling_usd"]):
            running = list(dict.fromkeys(known["running"] + running))
    refusals: Refusals = {"count": count, "latest": refused, "running": running}
    call.state.set(REFUSALS, refusals)


def _mark_stopped(call: Call, facts: Facts, why: str) -> None:
    event, agent_id = call.event, call.event.agent_id
    call.ledger.release_holds(event.session_id, agent_id)
    if agent_id:
        call.ledger.see_agent(event.session_id, agent_id, "", "stopped", facts.now_ms)
        call.state.set(CUT_SHORT, why, agent_id)
        call.state.once(UNTOLD, agent_id)
    elif facts.request.thread and (event.tool_calls or event.is_notification or event.is_from_mod):
        call.state.set(UNSENT, (facts.requests_made, new_input(facts.request)))
