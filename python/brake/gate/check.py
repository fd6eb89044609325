"""The gate: gather, decide and apply, again and again while the agent has to wait.

A hook and then the mod can both bring the same request here. Each is decided afresh, and the
agent's new hold replaces its old one, so neither needs to know what the other was told.
"""

import os
from collections.abc import Callable

from brake.base.clock import local_time
from brake.budget.decide import decide
from brake.budget.facts import Action, Facts
from brake.budget.messages import limit_names
from brake.budget.outcome import Go, Outcome, Park, Refusal, Wait
from brake.config.load import load_config
from brake.config.prices import load_prices
from brake.context import Call
from brake.events.event import ModEvent, Prompt
from brake.gate.attempts import close_attempt, open_attempt
from brake.gate.gather import Gatherer
from brake.gate.holds import release_interrupted, take_hold
from brake.state.ledger import open_ledger
from brake.state.mod import UNGATED
from brake.state.session import (
    BLIND,
    LANDING_BEGAN,
    NEW_INPUT,
    REFUSED_SPAWNS,
    WAITING,
    WRAP_UP,
    NewInput,
    Waiting,
)

_TRANSCRIPT_POLL_MS = 20
_TURN_POLL_MS = 100
_PARKED_POLL_MS = 500
# What is kept of the deadline for the receipt and the answer.
_ANSWERING_MS = 1000


def pass_gate(
    call: Call, action: Action, waits: Callable[[Wait | Park], bool]
) -> tuple[Facts, Outcome]:
    """Decide until the agent goes on or is refused, or `waits` or the deadline ends the waiting."""
    gatherer, noted = Gatherer(call, action), None
    transcript_until_ms = call.clock.now_ms() + call.config.transcript_wait_ms
    try:
        while True:
            gatherer.prepare()
            has_time = call.left_ms() > _ANSWERING_MS
            may_grow = call.clock.now_ms() < transcript_until_ms and _may_grow(call, action)
            # Under one lock, so that parallel agents cannot each take the same last dollar. A
            # tool takes none, and need not queue.
            with call.ledger.reading() if action == Action.TOOL else call.ledger.transaction():
                facts, gauges = gatherer.gather(
                    can_wait=has_time or call.mod is not None,
                    can_wait_for_transcript=has_time and may_grow,
                )
                outcome = decide(facts, gauges)
                _apply(gatherer, facts, outcome)
            if isinstance(outcome, Go | Refusal) or not (has_time and waits(outcome)):
                return facts, outcome
            if outcome.causes:
                noted = _note_waiting(call, outcome, noted)
            _sleep(call, outcome)
    finally:
        with call.guard(advisory=True):
            gatherer.report()
            if noted:
                call.state.set(WAITING, None, call.event.agent_id)


def hold_unasked(call: Call) -> None:
    """For a request that is sent whatever the gauges say."""
    gatherer = Gatherer(call, Action.REQUEST)
    gatherer.locate()
    _apply(gatherer, facts := gatherer.facts(), decide(facts, ()))


def take_back(call: Call, holder: str) -> None:
    """What was set aside for a request that a later step or an error has refused after all."""
    with call.ledger.transaction():
        call.ledger.release_holds(call.session_id, holder)
        if isinstance(call.event, ModEvent):
            close_attempt(call, holder)


def preview(call: Call) -> Outcome:
    """What one more request would meet now. Nothing is held."""
    gatherer = Gatherer(call, Action.REQUEST)
    gatherer.prepare()
    return decide(*gatherer.gather(can_wait=True))


def waiting_reason(outcome: Wait | Park) -> str:
    gauges = [cause.gauge for cause in outcome.causes]
    names = " and ".join(dict.fromkeys(gauge.name.replace("machine_", "") for gauge in gauges))
    if not isinstance(outcome, Park):
        return f"other requests hold what is left of {names}"
    parked = f"parked at the {limit_names(outcome.causes)}"
    if all(gauge.ask for gauge in gauges):
        return f"{parked} until you answer"
    until = "a raise"
    if all(gauge.resets_ms for gauge in gauges):
        until = f"{local_time(max(gauge.resets_ms for gauge in gauges))} or a raise"
    elif names == "hour":
        until = "a raise, or until the last hour's spend falls"
    return f"{parked} until {until}"


def _apply(gatherer: Gatherer, facts: Facts, outcome: Outcome) -> None:
    call, event, state = gatherer.call, gatherer.call.event, gatherer.call.state
    if isinstance(event, ModEvent) and facts.action == Action.REQUEST:
        if isinstance(outcome, Go):
            open_attempt(call, gatherer.holder, facts, outcome)
        else:
            close_attempt(call, gatherer.holder)
    if isinstance(outcome, Refusal) or facts.action in (Action.TOOL, Action.STOP_LOOP):
        return
    if isinstance(outcome, Go):
        take_hold(call, gatherer.holder, facts, outcome)
        if outcome.wrap_up:
            key = outcome.wrap_up.gauge.key
            state.set(WRAP_UP, (key, facts.checkpoint), event.agent_id)
            if outcome.siblings_follow:
                state.set(LANDING_BEGAN, facts.now_ms, key)
        if facts.action == Action.SPAWN or isinstance(event, Prompt):
            state.set(REFUSED_SPAWNS, None, event.agent_id)
    elif outcome.causes and facts.action != Action.SIDE:
        call.ledger.release_holds(call.session_id, gatherer.holder)  # Who waits holds nothing.
    if facts.action != Action.REQUEST or isinstance(event, ModEvent):
        return
    if call.mod is None and state.get(UNGATED) is None:
        state.set(UNGATED, (event.agent_id, facts.requests_made))
    request = facts.request
    new: NewInput = {
        "after_requests": facts.requests_made,
        "checkpoint": facts.checkpoint,
        "tokens": request.new_tokens,
        "loaded_tools": request.loaded_tools,
        "opens_turn": request.opens_turn,
    }
    if new != state.get(NEW_INPUT, event.agent_id):
        state.set(NEW_INPUT, new, event.agent_id)


def _note_waiting(call: Call, outcome: Wait | Park, noted: Waiting | None) -> Waiting:
    """For the status line, `show` and `brake run`. `noted` is what this last returned."""
    is_parked = isinstance(outcome, Park)
    waiting: Waiting = {
        "reason": waiting_reason(outcome),
        "pid": os.getpid(),
        "process": call.event.process,
        "parked_on": [cause.gauge.key for cause in outcome.causes if is_parked and cause.refuses],
    }
    if waiting != noted:
        call.state.set(WAITING, waiting, call.event.agent_id)
    return waiting


def _sleep(call: Call, outcome: Wait | Park) -> None:
    if isinstance(outcome, Park):
        call.clock.sleep(_PARKED_POLL_MS)
    else:
        release_interrupted(call, outcome.causes)
        call.clock.sleep(_TURN_POLL_MS if outcome.causes else _TRANSCRIPT_POLL_MS)
    # A wait can last minutes, in which a limit, a price or the ledger itself may be replaced.
    call.config = load_config(call.event.launch_dir, call.event.env)
    call.prices = load_prices(call.config)
    if not call.is_on_copy and call.ledger.is_stale():
        call.ledger.close()
        call.ledger = open_ledger(call.left_ms())
    call.read_transcripts()


def _may_grow(call: Call, action: Action) -> bool:
    """Whether waiting could bring the response that led here into the ledger."""
    event = call.event
    if not event.transcript_path or action == Action.STOP_LOOP or call.state.get(BLIND):
        return False
    if call.mod:
        return action == Action.TOOL
    # The terminal's main agent writes nothing while its tool call is being checked.
    return action == Action.REQUEST or bool(event.agent_id) or not event.interactive
