"""Setting money aside for a request, and letting go of it."""

from collections.abc import Sequence

from brake._core import Hold, Ledger
from brake.base.clock import MINUTE, SECOND
from brake.budget.facts import ANSWER_WRITE_MS, SPAWNING, Action, Facts
from brake.budget.gauge import Ceiling
from brake.budget.outcome import Go
from brake.budget.projection import Projection
from brake.claude.session_signs import was_interrupted
from brake.context import Call
from brake.events.event import ModEvent
from brake.state.mod import MODS_HOLD_MS

# Shorter than an agent may wait for its turn, so that a forgotten hold stops nobody.
_HOLD_MS = 4 * MINUTE
_SIDE_HOLD_MS = 10 * SECOND


def take_hold(call: Call, holder: str, facts: Facts, go: Go) -> None:
    """Under the lock that `go` was decided in. It replaces the holder's earlier hold."""
    if go.hold is None:
        return
    lasts_ms = MODS_HOLD_MS if isinstance(call.event, ModEvent) else _HOLD_MS
    call.ledger.take_hold(
        call.session_id,
        holder,
        checkpoint=facts.checkpoint,
        amount=go.hold.amount,
        share=go.hold.amount,
        until_requests=go.hold.until_requests,
        taken_ms=facts.now_ms,
        expires_ms=facts.now_ms + (_SIDE_HOLD_MS if facts.action == Action.SIDE else lasts_ms),
        pid=call.event.process,
    )
    call.held_for = holder
    for hold, expires_ms in go.lapsing:
        _retake(call.ledger, hold, hold.agent_id, expires_ms)


def renew_hold(call: Call, holder: str) -> None:
    now_ms = call.clock.now_ms()
    for hold in call.ledger.holds(now_ms):
        if (hold.session_id, hold.agent_id) == (call.session_id, holder):
            _retake(call.ledger, hold, holder, now_ms + MODS_HOLD_MS)


def lapse_after_answer(ledger: Ledger, session_id: str, agent_id: str, now_ms: int) -> None:
    for hold in ledger.holds(now_ms):
        if (hold.session_id, hold.agent_id) == (session_id, agent_id):
            _retake(ledger, hold, agent_id, min(hold.expires_ms, now_ms + ANSWER_WRITE_MS))


def hand_over_spawn(ledger: Ledger, session_id: str, agent_id: str, now_ms: int) -> bool:
    """Give a starting subagent the oldest hold of a spawn. False if there is none."""
    own = [hold for hold in ledger.holds(now_ms) if hold.session_id == session_id]
    if any(hold.agent_id == agent_id for hold in own):
        return True
    waiting = [hold for hold in own if hold.agent_id.startswith(SPAWNING)]
    if not waiting:
        return False
    oldest = min(waiting, key=lambda hold: hold.expires_ms)
    ledger.release_holds(session_id, oldest.agent_id)
    _retake(ledger, oldest, agent_id, now_ms + _HOLD_MS)
    return True


def release_interrupted(call: Call, causes: Sequence[Projection]) -> None:
    """Of the holds that keep an agent waiting, those whose requests the user has ended."""
    gauges = [cause.gauge for cause in causes if isinstance(cause.gauge, Ceiling)]
    for hold in {(h.session_id, h.agent_id): h for g in gauges for h in g.holds}.values():
        session = call.ledger.session(hold.session_id)
        if session and session.transcript and was_interrupted(session.transcript, hold):
            # What the request was billed until then counts in its place.
            call.ledger.read_session(session.transcript, session.id, call.left_ms() // 2)
            call.ledger.release_holds(hold.session_id, hold.agent_id)


def _retake(ledger: Ledger, hold: Hold, holder: str, expires_ms: int) -> None:
    ledger.take_hold(
        hold.session_id,
        holder,
        checkpoint=hold.checkpoint,
        amount=hold.amount,
        share=hold.share,
        until_requests=hold.until_requests,
        taken_ms=hold.taken_ms,
        expires_ms=expires_ms,
        pid=hold.pid,
    )
