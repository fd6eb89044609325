"""The gate: gather, decide and apply, again and again while the agent has to wait."""

from __future__ import annotations

import time

from brake.base.clock import now_ms
from brake.budget.decide import decide
from brake.budget.outcome import Go, Park, Refusal, Wait
from brake.config.load import load_for_process
from brake.config.prices import load_prices
from brake.events.event import launch_dir
from brake.events.reply import TURN_ENDS
from brake.events.transcripts import read_transcripts
from brake.gate.apply import admit, defer
from brake.gate.gather import Gatherer
from brake.install.presence import is_switched_off
from brake.state.mod import CHOICE, DONT_ASK
from brake.state.session import BLIND

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from brake.budget.facts import Facts, Kind
    from brake.budget.outcome import Outcome
    from brake.events.call import Call

_TRANSCRIPT_POLL_SECONDS = 0.02
_TURN_POLL_SECONDS = 0.1
_PARKED_POLL_SECONDS = 0.5
# What is kept of the deadline for the receipt and the answer.
_ANSWERING_MS = 1000


def check(call: Call) -> None:
    """For a settings hook, which cannot outwait its timeout and leaves that to a live mod."""
    event = call.event
    kind: Kind = "stop_loop" if event.name in TURN_ENDS else "request"
    if event.name == "PreToolUse":
        kind = "spawn" if event.is_spawn else "tool"
    elif event.name == "UserPromptSubmit" and not event.is_notification:
        _forget_choices(call)
    dont_ask = event.text("permission_mode") == "dontAsk" or None
    if kind == "request" and not event.agent_id and call.state.get(DONT_ASK) != dont_ask:
        call.state.set(DONT_ASK, dont_ask)
    facts, outcome = pass_gate(Gatherer(call, kind), lambda outcome: isinstance(outcome, Wait))
    announce(call, facts, outcome)


def pass_gate(gatherer: Gatherer, waits: Callable[[Wait | Park], bool]) -> tuple[Facts, Outcome]:
    """Decide until the agent goes on or is refused, or `waits` or the deadline ends the waiting."""
    call, noted = gatherer.call, None
    transcript_until_ms = now_ms() + call.config.transcript_wait_ms
    while True:
        gatherer.prepare()
        has_time = call.left_ms() > _ANSWERING_MS
        # Under one lock, so that parallel agents cannot each take the same last dollar. A tool
        # takes none, and need not queue.
        with call.ledger.reading() if gatherer.kind == "tool" else call.ledger.transaction():
            facts, gauges = gatherer.gather(
                can_wait=has_time or gatherer.mod is not None,
                can_wait_for_transcript=has_time
                and now_ms() < transcript_until_ms
                and _may_grow(gatherer),
            )
            outcome = decide(facts, gauges)
            if isinstance(outcome, Go):
                admit(gatherer, facts, outcome)
            elif not isinstance(outcome, Refusal) and outcome.causes:
                defer(gatherer, facts)
        if isinstance(outcome, Go | Refusal) or not (has_time and waits(outcome)):
            break
        if outcome.causes:
            from brake.gate.waiting import keep_waiting

            noted = keep_waiting(call, outcome, noted)
        if isinstance(outcome, Park):
            time.sleep(_PARKED_POLL_SECONDS)
        else:
            time.sleep(_TURN_POLL_SECONDS if outcome.causes else _TRANSCRIPT_POLL_SECONDS)
        if is_switched_off(call.event.text("root"), launch_dir(call.event.text("cwd"))):
            outcome = Go()
            break
        # A wait can last minutes, in which the user may change a limit or a price.
        call.config = load_for_process(launch_dir(call.event.text("cwd")))
        call.prices = load_prices(call.config)
        read_transcripts(call)
    if noted:
        from brake.gate.waiting import end_waiting

        end_waiting(call)
    return facts, outcome


def announce(call: Call, facts: Facts, outcome: Outcome) -> None:
    if isinstance(outcome, Refusal):
        from brake.gate.refuse import refuse

        refuse(call, facts, outcome)
    elif isinstance(outcome, Go) and (outcome.warnings or outcome.would_stop or outcome.advice):
        from brake.gate.warn import warn

        warn(call, outcome)


def hold_unasked(call: Call) -> None:
    """For a first request that, without the mod, is sent whatever the gauges say."""
    gatherer = Gatherer(call, "request")
    gatherer.locate()
    if gatherer.mod is None and isinstance(go := decide(facts := gatherer.look().facts, ()), Go):
        admit(gatherer, facts, go)


def foresee(call: Call) -> Outcome:
    """What one more request would meet now. Nothing is held."""
    gatherer = Gatherer(call, "request")
    gatherer.prepare()
    return decide(*gatherer.gather(can_wait=True))


def admits_request(call: Call) -> bool:
    return isinstance(foresee(call), Go)


def _forget_choices(call: Call) -> None:
    """To stop or to wrap up was about the work at hand, and a new prompt is asked about anew."""
    for key, choice in call.state.all(CHOICE).items():
        if choice != "rest":
            call.state.set(CHOICE, None, key)


def _may_grow(gatherer: Gatherer) -> bool:
    """Whether waiting could bring the response that led here into the ledger."""
    call, event, kind = gatherer.call, gatherer.call.event, gatherer.kind
    if not event.transcript_path or kind == "stop_loop" or call.state.get(BLIND):
        return False
    if gatherer.mod:
        return kind == "tool"
    # The terminal's main agent writes nothing while its PreToolUse hook runs.
    return kind == "request" or bool(event.agent_id) or not event.interactive
