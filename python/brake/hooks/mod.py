"""The answers to the mod, which asks before each request and reports after it."""

from collections import Counter
from dataclasses import replace

from brake.base.money import dollars
from brake.budget.estimate import LONG_OUTPUT, RECENT_ANSWERS, UNSEEN_INPUT
from brake.budget.facts import AHEAD, SIDE, Action, Facts
from brake.budget.gauge import Ceiling
from brake.budget.messages import standing, standings
from brake.budget.outcome import Go, Outcome, Park, Refusal, Wait
from brake.budget.projection import MOST_OUTPUT_PART, Outlook
from brake.claude.models import output_limit, signs_requests, thinks_by_budget
from brake.context import Call
from brake.events.event import (
    AgentRequest,
    Compaction,
    Lost,
    ModEvent,
    ModStart,
    Progress,
    Response,
    Send,
    SideRequest,
    TurnEnd,
)
from brake.gate import attempts
from brake.gate.announce import announce
from brake.gate.check import hold_unasked, pass_gate
from brake.gate.gather import at_limit
from brake.gate.holds import renew_hold
from brake.hooks.cheaper import switch_model
from brake.hooks.commands import answer_queued
from brake.hooks.parking import end_turn_to_compact, is_to_compact, park, parked_for
from brake.hooks.readings import take_total
from brake.install.presence import is_switched_off
from brake.limits.gauges import view_gauges
from brake.state.mod import CAPS, DONT_ASK, OUTPUT, PROTECTION, UNGATED
from brake.state.session import BLIND, MACHINE, MODEL, NEW_INPUT, SessionState
from brake.team.sync import learn_balance


def is_off(event: ModEvent) -> bool:
    """After `brake off` a session loses its hooks, but its mod goes on asking."""
    return is_switched_off(event.mod_root, event.launch_dir, event.env)


def started(call: Call, event: ModStart) -> None:
    call.reply.parks = call.config.at_limit == "wait" or (
        event.attended and call.config.at_limit != "wrap_up"
    )
    call.state.set(MODEL, event.model or None)
    _hear(call, event)
    if event.is_first:
        _lower_output_limit(call, event)


def before_request(call: Call, event: AgentRequest) -> None:
    reply = call.reply
    _hear(call, event)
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
        _let_out(call, facts, outcome)
        # Only a body tells the size of a first request, and of the first after a compaction.
        if facts.output_limit and facts.request.thread and not facts.request.compacted:
            reply.decided_for = facts.output_limit, facts.thinking_budget
            reply.new_tokens = facts.request.new_tokens + UNSEEN_INPUT
    # A warning would be about a request that is not sent, and would advise compacting.
    if not (isinstance(outcome, Go) and is_to_compact(call, event)):
        announce(call, facts, outcome)
    if isinstance(outcome, Park):
        park(call, outcome)
    _note_cap(call, facts)
    switch_model(call, event)
    end_turn_to_compact(call, event)


def before_send(call: Call, event: Send) -> None:
    """For a retry, and for a body that is not what its request was decided for."""
    _hear(call, event)
    if body := event.body:
        model = call.prices.rates(event.model, call.clock.now_ms()).model
        if call.state.get(OUTPUT, model) != (output := [body.max_tokens, body.thinking_budget]):
            call.state.set(OUTPUT, output, model)
    facts, outcome = pass_gate(call, Action.REQUEST, lambda _: False)
    if isinstance(outcome, Go):
        _let_out(call, facts, outcome)
        _note_cap(call, facts)
    else:
        # Waiting here would time out, and a refusal would read as an error of the API.
        call.reply.ask_again = True


def before_side_request(call: Call, event: SideRequest) -> None:
    _hear(call, event)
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
    """It is never capped, as a summary that is cut is useless."""
    _hear(call, event)
    thread = call.ledger.thread(call.session_id, event.agent_id, call.prices)
    if thread and not event.model:  # The agent's own, which need not be the session's first.
        call.event = replace(event, model=thread.latest.model)
    if event.confirmed:
        hold_unasked(call)
        return
    facts, outcome = pass_gate(call, Action.REQUEST, lambda each: _waits(call, event, each))
    if isinstance(outcome, Go) or _is_released(event, outcome):
        return
    if event.ahead:
        call.reply.deny("brake: there is no room to compact ahead of time.")
    elif isinstance(outcome, Wait):
        call.reply.wait = _name(call, outcome)
    elif not event.manual:
        call.reply.deny("brake: it would not fit the budget. You can still type `/compact`.")
    elif event.attended and not call.state.get(DONT_ASK):
        cost = Outlook(facts).cost
        most = cost.input_under("safe") + facts.fixed_output * cost.output_rate
        call.reply.confirm = (
            f"{standings(outcome.causes)} Compacting usually costs about "
            f"{dollars(cost.tight)}, and at most {dollars(most)}. Compact anyway?"
        )
    else:
        hold_unasked(call)


def while_open(call: Call, event: Progress) -> None:
    holder = AHEAD * event.ahead + event.agent_id
    with call.ledger.transaction():
        _hear(call, event)
        renew_hold(call, holder)
        attempts.note_progress(call, holder, event.stream)


def after_lost_attempt(call: Call, event: Lost) -> None:
    with call.ledger.transaction():
        is_charged = event.stream and attempts.charge_retried(call, event.stream)
        with call.guard():
            take_total(call, event)
    if is_charged:
        call.warn_once(
            "lost_attempt",
            "brake: an answer broke off, and Claude Code asked again. Such an attempt is billed "
            "but never reported, so brake counts an estimate for each.",
        )


def after_request(call: Call, event: Response) -> None:
    """Under one lock, so that no other agent sees the hold gone and the cost not yet there."""
    ledger, tokens, stream = call.ledger, event.tokens, event.stream
    holder = AHEAD * event.ahead + event.agent_id
    _note_answer(call, event)
    # A Bedrock profile names no model, and a compaction's result none either.
    model = ("" if event.model.startswith("arn:") else event.model) or event.answered_by
    with ledger.transaction():
        _hear(call, event)
        attempt = attempts.close_attempt(call, holder)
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
            # Where the mod sees no body, the transcript corrects the speed that was priced.
            fast=event.fast or bool(attempt and attempt["fast"] and not event.request_id),
            aside=event.aside,
            request_id=event.request_id,
            **tokens._asdict(),
        )
        is_counted = any(tokens)
        if attempt and stream and event.unfinished:
            attempts.charge_broken(call, attempt, stream, has_input=is_counted)
        elif attempt and stream and not is_counted:
            attempts.charge_by_size(call, attempt, event, stream)
            is_counted = not call.config.strict  # There the next hook stops for want of a count.
            if call.state.once(BLIND):
                call.reply.tell_user(
                    "brake: the responses report no tokens, so spend is estimated by their sizes."
                )
        else:
            attempts.learn_pace(call, model, event)
        ledger.release_holds(call.session_id, holder)
        if not event.ahead:
            ledger.release_holds(call.session_id, SIDE + event.agent_id)
        if event.aside and not event.ahead:
            call.state.set(NEW_INPUT, None, event.agent_id)
        with call.guard():
            take_total(call, event)
    if call.mod and is_counted and not event.aside:
        call.mod.counted.add(call.agent)


def after_turn(call: Call, event: TurnEnd) -> None:
    attempts.settle_unreported(call, event.agent_id)
    call.ledger.release_holds(call.session_id, event.agent_id)
    if call.mod:
        call.mod.held_up.discard(call.agent)
        call.mod.cut_running.pop(call.agent, None)


def _hear(call: Call, event: ModEvent) -> None:
    """What the mod says of its powers, which the hooks go by too."""
    if call.mod:
        call.mod.can_cap, call.mod.output_limit = event.can_cap, event.output_limit
    if call.state.get(PROTECTION) is None or (isinstance(event, Response) and not event.can_cap):
        _note_protection(call, is_capped=event.can_cap)
    if event.cap_was:
        machine = SessionState(call.ledger, MACHINE)
        with call.ledger.transaction():
            caps = Counter(machine.get(CAPS)) + Counter([event.cap_was])
            caps["lately"] = caps["lately"] + 1 if event.cap_was == "rejected" else 0
            machine.set(CAPS, dict(caps))
    if event.cap_was == "rejected":
        call.warn_once(
            "cap_rejected",
            "brake: the API rejected a request whose output brake had capped. From now on this "
            "session caps none, and reserves the whole output limit for each.",
        )


def _let_out(call: Call, facts: Facts, go: Go) -> None:
    call.reply.max_tokens = go.max_tokens
    if go.advisor:
        call.reply.advisor = go.advisor.uses, go.advisor.max_tokens
    policy, ungated = facts.policy, call.state.get(UNGATED)
    would_cap = policy.enforced and policy.lookahead != "off"
    can_cap = facts.output_limit > facts.thinking_budget + 1
    _note_protection(call, is_capped=can_cap and (would_cap or bool(go.max_tokens)))
    if ungated and tuple(ungated) == (call.event.agent_id, facts.requests_made):
        call.state.set(UNGATED, None)


def _note_cap(call: Call, facts: Facts) -> None:
    if call.mod:
        call.mod.caps[call.agent] = call.reply.max_tokens, facts.output_limit


def _note_answer(call: Call, event: Response) -> None:
    mod, output = call.mod, event.tokens.output
    if not mod or event.aside or not output:
        return
    mod.outputs[call.agent] = [*mod.outputs.get(call.agent, ()), output][-RECENT_ANSWERS:]
    cap, limit = mod.caps.pop(call.agent, (None, 0))
    is_cut = 0 < (cap or limit) <= output
    mod.cut_running[call.agent] = mod.cut_running.get(call.agent, 0) + 1 if is_cut else 0
    if cap and is_cut:
        whose = "a subagent's" if event.agent_id else "this"
        call.reply.tell_user(f"brake cut {whose} answer short at {cap:,} tokens, near a limit.")


def _note_protection(call: Call, *, is_capped: bool) -> None:
    known = call.state.get(PROTECTION)
    if known is None or (known == "capped" and not is_capped):
        call.state.set(PROTECTION, "capped" if is_capped else "gated")


def _lower_output_limit(call: Call, event: ModStart) -> None:
    """Where each request must reserve all of it. A share is no reason: it binds only subagents."""
    rates = call.prices.rates(event.model, call.clock.now_ms(), fast=bool(event.seen.fast))
    caps = SessionState(call.ledger, MACHINE).get(CAPS) or {}
    is_fixed = signs_requests(event.env) or thinks_by_budget(rates.model) or caps.get("lately")
    if not rates.output or (event.can_cap and not is_fixed):
        return
    learn_balance(call)
    ceilings = [
        gauge
        for gauge in view_gauges(call)[0]
        if isinstance(gauge, Ceiling) and gauge.binds and not gauge.subagents_only
        if gauge.policy.enforced and gauge.policy.lookahead == "safe"
    ]
    if not (least := min(ceilings, key=lambda gauge: gauge.ceiling, default=None)):
        return
    limit = output_limit(rates.model, event.output_limit)
    tokens = max(least.ceiling // MOST_OUTPUT_PART // rates.output // 1000 * 1000, LONG_OUTPUT)
    if tokens < limit:
        call.reply.output_limit = tokens
        if call.mod:
            call.mod.output_limit = tokens
        call.reply.tell_user(
            f"brake: answers cannot be capped here, so each request reserves its whole output "
            f"limit. To leave room under the {dollars(least.ceiling)} {least.title}, that limit "
            f"is lowered from {limit:,} to {tokens:,} tokens until Claude Code is restarted."
        )


def _waits(call: Call, event: ModEvent, outcome: Wait | Park) -> bool:
    """The mod's pipe is answered at once. It opens another to wait for each change."""
    return event.waiting == _name(call, outcome) and not (answer_queued(call) or is_off(event))


def _is_released(event: ModEvent, outcome: Outcome) -> bool:
    """Told to wait after `brake off`, the mod would start a runtime that may be gone."""
    return isinstance(outcome, Wait | Park) and is_off(event)


def _name(call: Call, outcome: Outcome) -> str:
    return parked_for(call, outcome) if isinstance(outcome, Park) else "turn"
