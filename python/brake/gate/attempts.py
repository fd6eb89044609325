"""Settling every attempt that the mod lets out, also one that ends with no count of its tokens.

An attempt is noted when it is admitted, and the note goes when its response is counted. So one
that outlives its process shows a request that was billed and never reported.

Claude Code's own total has a broken attempt's input and visible text, but not its thinking. Such an
attempt is therefore charged in two parts: an estimate that this total takes in, and one that stays
beside it (see `observe_request`).
"""

from brake.base.clock import SECOND
from brake.base.money import from_usd
from brake.base.processes import is_holding
from brake.budget.attempts import (
    Attempt,
    Input,
    Pace,
    input_costing,
    output_in,
    pace_after,
    usual_input,
    worst_input,
)
from brake.budget.estimate import UNSEEN_INPUT, Estimate
from brake.budget.facts import Facts
from brake.budget.outcome import Go
from brake.context import Call
from brake.events.event import Response, Stream
from brake.state.mod import MODS_HOLD_MS
from brake.state.session import BLIND, MACHINE, Note, SessionState

_OPEN: Note[Attempt] = Note("attempt:")
"""For the machine, by session and holder."""
_PACE: Note[Pace] = Note("pace:")
"""For the machine, by model and speed."""

# See `PROGRESS_MS` in brake.ts.
_PROGRESS_MS = 5 * SECOND
# What Claude Code's total reckons for the text of a broken attempt.
_CHARACTERS_PER_TOKEN = 3
# A gateway that drops the counts may drop the thinking too, and no size shows a cache miss.
_LEAST_UNSEEN_OUTPUT = 2_000


def open_attempt(call: Call, holder: str, facts: Facts, go: Go) -> None:
    cost = Estimate(facts.request, call.prices, facts.now_ms)
    attempt: Attempt = {
        "model": next(iter(facts.request.models), cost.model),
        "fast": cost.fast,
        "context": cost.context,
        "added": cost.added,
        "cold": cost.cold,
        "hour_cache": cost.hour_cache,
        "max_tokens": go.max_tokens or facts.output_limit or facts.fixed_output,
        "agent_id": call.event.agent_id,
        "requests_made": facts.requests_made,
        "directory": call.event.launch_dir,
        "process": call.event.process,
        "heard_ms": facts.now_ms,
        "streamed_ms": 0,
    }
    _machine(call).set(_OPEN, attempt, _name(call, holder))


def close_attempt(call: Call, holder: str) -> Attempt | None:
    if attempt := _machine(call).get(_OPEN, _name(call, holder)):
        _machine(call).set(_OPEN, None, _name(call, holder))
    return attempt


def note_progress(call: Call, holder: str, stream: Stream | None) -> None:
    if attempt := _machine(call).get(_OPEN, _name(call, holder)):
        attempt["heard_ms"] = call.clock.now_ms()
        attempt["streamed_ms"] = stream.ms if stream else 0
        _machine(call).set(_OPEN, attempt, _name(call, holder))


def learn_pace(call: Call, model: str, event: Response) -> None:
    if event.stream and not event.aside:
        name = _pace_name(call, model, event.fast)
        pace = pace_after(_machine(call).get(_PACE, name), event.tokens.output, event.stream.ms)
        _machine(call).set(_PACE, pace, name)


def charge_retried(call: Call, stream: Stream) -> bool:
    """For an attempt that Claude Code makes again. False if it was free."""
    attempt = _machine(call).get(_OPEN, _name(call, call.event.agent_id))
    note_progress(call, call.event.agent_id, None)
    return attempt is not None and charge_broken(call, attempt, stream)


def charge_broken(call: Call, attempt: Attempt, stream: Stream, *, has_input: bool = False) -> bool:
    """False if it was free. `has_input` says that its input has been counted."""
    counted = stream.counted_usd
    if counted == 0 and not has_input and not call.state.get(BLIND):
        return False  # Claude Code counts nothing only where the server ended it with an error.
    output = min(max(stream.tokens, _output_in(call, attempt, stream.ms)), attempt["max_tokens"])
    shown = min(stream.characters // _CHARACTERS_PER_TOKEN, output)
    sent = Input() if has_input else usual_input(attempt)
    if counted and not has_input:
        size = attempt["context"] + attempt["added"]
        now = call.clock.now_ms()
        rates = call.prices.rates(attempt["model"], now, fast=attempt["fast"], prompt=size)
        sent = input_costing(from_usd(counted) - shown * rates.output, attempt, rates)
    _charge(call, call.session_id, attempt, sent, shown, aside=True)
    _charge_beside_total(call, call.session_id, attempt, Input(), output - shown)
    return True


def charge_by_size(call: Call, attempt: Attempt, event: Response, stream: Stream) -> None:
    """For a whole answer from a gateway that reports no tokens."""
    output = stream.tokens + _output_in(call, attempt, stream.thinking_ms)
    output = min(max(output, _LEAST_UNSEEN_OUTPUT), attempt["max_tokens"])
    read, written = usual_input(attempt)
    sent = Input(read, written + UNSEEN_INPUT)
    _charge(call, call.session_id, attempt, sent, output, sent_ms=event.sent_ms)


def settle_orphans(call: Call) -> None:
    """The attempts of processes that have been killed. It may read their transcripts."""
    now = call.clock.now_ms()
    for name, attempt in _machine(call).all(_OPEN).items():
        is_gone = attempt["process"] != call.event.process and not is_holding(attempt["process"])
        if is_gone or attempt["heard_ms"] + MODS_HOLD_MS < now:
            _settle(call, name)


def settle_unreported(call: Call, holder: str | None = None) -> None:
    """What this process still has open in the session, now that a turn or all of it has ended."""
    for name, attempt in _machine(call).all(_OPEN).items():
        session_id, _, its_holder = name.partition(" ")
        is_ours = (session_id, attempt["process"]) == (call.session_id, call.event.process)
        if is_ours and holder in (None, its_holder):
            _settle(call, name)


def _settle(call: Call, name: str) -> None:
    ledger, (session_id, _, holder) = call.ledger, name.partition(" ")
    if (session := ledger.session(session_id)) and session.transcript:
        ledger.read_session(session.transcript, session_id, call.left_ms() // 2)
    with ledger.transaction():
        if not (attempt := _machine(call).get(_OPEN, name)):
            return  # Another process came first.
        _machine(call).set(_OPEN, None, name)
        ledger.release_holds(session_id, holder)
        thread = ledger.thread(session_id, attempt["agent_id"], call.prices)
        is_written = bool(thread and thread.requests > attempt["requests_made"])
        if thread and is_written and thread.settled:
            return
        ms = attempt["streamed_ms"] + min(call.clock.now_ms() - attempt["heard_ms"], _PROGRESS_MS)
        output = min(_output_in(call, attempt, max(ms, 0)), attempt["max_tokens"])
        sent = Input(written=0 if is_written else worst_input(attempt).written + UNSEEN_INPUT)
        _charge_beside_total(call, session_id, attempt, sent, output, at_ms=attempt["heard_ms"])


def _charge_beside_total(
    call: Call, session_id: str, attempt: Attempt, sent: Input, output: int, at_ms: int = 0
) -> None:
    name = f"attempt {attempt['agent_id']} {attempt['heard_ms']} {call.clock.now_ms()}"
    _charge(call, session_id, attempt, sent, output, aside=True, name=name, at_ms=at_ms)


def _charge(
    call: Call,
    session_id: str,
    attempt: Attempt,
    sent: Input,
    output: int,
    *,
    aside: bool = False,
    name: str = "",
    sent_ms: int | None = None,
    at_ms: int = 0,
) -> None:
    at_ms = at_ms or call.clock.now_ms()
    call.ledger.observe_request(
        session_id,
        attempt["agent_id"],
        directory=attempt["directory"],
        at_ms=at_ms,
        sent_ms=sent_ms or at_ms,
        model=attempt["model"],
        fast=attempt["fast"],
        cache_read=sent.read,
        cache_write=sent.written,
        cache_write_1h=sent.written if attempt["hour_cache"] else 0,
        output=output,
        estimated=True,
        aside=aside,
        tool_use_id=name,
    )


def _output_in(call: Call, attempt: Attempt, ms: int) -> int:
    name = _pace_name(call, attempt["model"], attempt["fast"])
    return output_in(ms, _machine(call).get(_PACE, name))


def _pace_name(call: Call, model: str, fast: bool) -> str:
    return call.prices.rates(model, call.clock.now_ms()).model + " fast" * fast


def _name(call: Call, holder: str) -> str:
    return f"{call.session_id} {holder}"


def _machine(call: Call) -> SessionState:
    return SessionState(call.ledger, MACHINE)
