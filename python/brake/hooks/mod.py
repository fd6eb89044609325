"""The answers to the mod, which asks before each request and reports after it."""

from brake.budget.facts import SIDE, Action
from brake.budget.messages import standing
from brake.budget.outcome import Go, Outcome, Park, Refusal, Wait
from brake.context import Call
from brake.events.event import (
    Compaction,
    ModEvent,
    ModStart,
    Request,
    Response,
    Send,
    SideRequest,
    TurnEnd,
)
from brake.gate.announce import announce
from brake.gate.check import pass_gate, preview
from brake.gate.gather import at_limit
from brake.hooks.capping import note_answer, note_cap
from brake.hooks.cheaper import switch_model
from brake.hooks.commands import answer_queued
from brake.hooks.parking import end_turn_to_compact, park, parked_for
from brake.install.presence import is_switched_off
from brake.state.mod import OUTPUT, PROTECTION
from brake.state.session import MODEL, NEW_INPUT


def is_off(event: ModEvent) -> bool:
    """After `brake off` a session loses its hooks, but its mod goes on asking."""
    return is_switched_off(event.mod_root, event.launch_dir, event.env)


def started(call: Call, event: ModStart) -> None:
    call.reply.parks = call.config.at_limit == "wait" or (
        event.attended and call.config.at_limit != "wrap_up"
    )
    call.state.set(MODEL, event.model or None)
    _note_protection(call)


def before_request(call: Call, event: Request) -> None:
    reply = call.reply
    _note_protection(call)
    switch_model(call, event)
    facts, outcome = pass_gate(call, Action.REQUEST, lambda each: _waits(call, event, each))
    if _is_released(event, outcome):
        return
    reply.parks = at_limit(call) != "wrap_up"
    if isinstance(outcome, Wait | Park):
        reply.wait = _name(call, outcome)
    elif isinstance(outcome, Go):
        if call.mod:
            call.mod.counted.discard(call.agent)
        reply.max_tokens = outcome.max_tokens
        # Only a body tells the size of a first request, and of the first after a compaction.
        if facts.output_limit and facts.request.thread and not facts.request.compacted:
            reply.decided_for = facts.output_limit, facts.thinking_budget
    announce(call, facts, outcome)
    if isinstance(outcome, Park):
        park(call, outcome)
    note_cap(call)
    switch_model(call, event)
    end_turn_to_compact(call, event)


def before_send(call: Call, event: Send) -> None:
    """For a retry, and for a body that is not what its request was decided for."""
    state = call.state
    output = [event.body.max_tokens, event.body.thinking_budget] if event.body else [0, 0]
    with call.ledger.transaction():
        if state.get(OUTPUT, event.agent_id) != output:
            state.set(OUTPUT, output, event.agent_id)
            # With a thinking budget, only a cap above it can be set.
            has_budget = any(budget for _, budget in state.all(OUTPUT).values())
            state.set(PROTECTION, "gated" if has_budget else "capped")
    _, outcome = pass_gate(call, Action.REQUEST, lambda _: False)
    if isinstance(outcome, Go):
        call.reply.max_tokens = outcome.max_tokens
        note_cap(call)
    else:
        # Waiting here would time out, and a refusal would read as an error of the API.
        call.reply.ask_again = True


def before_side_request(call: Call, event: SideRequest) -> None:
    _, outcome = pass_gate(call, Action.SIDE, lambda each: _waits(call, event, each))
    if _is_released(event, outcome):
        return
    if isinstance(outcome, Refusal):
        call.reply.deny("brake refused this request.")
        call.reply.refusal += f" {standing(outcome.causes[0])}"
    elif isinstance(outcome, Go):
        call.reply.max_tokens = outcome.max_tokens
    else:
        call.reply.wait = _name(call, outcome)


def before_compaction(call: Call, event: Compaction) -> None:
    """One that Claude Code starts by itself. It is never capped, and takes the agent's hold."""
    if event.ahead:
        if not isinstance(preview(call), Go):
            call.reply.deny("brake: there is no room to compact ahead of time.")
        return
    _, outcome = pass_gate(call, Action.REQUEST, lambda each: _waits(call, event, each))
    if _is_released(event, outcome):
        return
    if isinstance(outcome, Wait):
        call.reply.wait = _name(call, outcome)
    elif not isinstance(outcome, Go):
        call.reply.deny("brake: it would not fit the budget. `/compact` still gets through.")


def after_request(call: Call, event: Response) -> None:
    ledger, tokens = call.ledger, event.tokens
    note_answer(call, event)
    # A Bedrock profile names no model, and a compaction's result none either.
    model = ("" if event.model.startswith("arn:") else event.model) or event.answered_by
    with ledger.transaction():
        if not model:
            thread = ledger.thread(call.session_id, event.agent_id, call.prices)
            model = thread.latest.model if thread else call.state.get(MODEL) or ""
        ledger.observe_request(
            call.session_id,
            event.agent_id,
            directory=event.launch_dir,
            at_ms=call.clock.now_ms(),
            sent_ms=event.sent_ms,
            model=model,
            fast=event.fast,
            aside=event.aside,
            request_id=event.request_id,
            **tokens._asdict(),
        )
        if event.ahead:
            return  # It ran beside the agent's own request, whose hold stands.
        ledger.release_holds(call.session_id, event.agent_id)
        ledger.release_holds(call.session_id, SIDE + event.agent_id)
        if event.aside:
            call.state.set(NEW_INPUT, None, event.agent_id)
    if call.mod and any(tokens) and not event.aside:
        call.mod.counted.add(call.agent)


def after_turn(call: Call, event: TurnEnd) -> None:
    call.ledger.release_holds(call.session_id, event.agent_id)
    if call.mod:
        call.mod.held_up.discard(call.agent)


def _note_protection(call: Call) -> None:
    """Whether requests can be capped too shows only when one is sent."""
    state = call.state
    if state.get(PROTECTION) in (None, "hooks"):
        state.set(PROTECTION, "gated")
        for agent_id in state.all(OUTPUT):
            state.set(OUTPUT, None, agent_id)


def _waits(call: Call, event: ModEvent, outcome: Wait | Park) -> bool:
    """The mod's pipe is answered at once. It opens another to wait for each change."""
    return event.waiting == _name(call, outcome) and not (answer_queued(call) or is_off(event))


def _is_released(event: ModEvent, outcome: Outcome) -> bool:
    """Told to wait after `brake off`, the mod would start a runtime that may be gone."""
    return isinstance(outcome, Wait | Park) and is_off(event)


def _name(call: Call, outcome: Outcome) -> str:
    return parked_for(call, outcome) if isinstance(outcome, Park) else "turn"
