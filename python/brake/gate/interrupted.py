"""Ending the holds of agents that the user has interrupted with Esc, which fires no hook."""

from __future__ import annotations

import os
import time

from brake.budget.gauge import Ceiling
from brake.claude.files import process_record
from brake.claude.transcripts import transcript_tail
from brake.gate.apply import HOLD_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from brake._core import Hold
    from brake.budget.projection import Projection
    from brake.events.call import Call

_INTERRUPTED = b'"text":"[Request interrupted by user'
_TAIL_BYTES = 16_384


def release_interrupted(call: Call, causes: Sequence[Projection]) -> None:
    gauges = [cause.gauge for cause in causes if isinstance(cause.gauge, Ceiling)]
    for hold in {(h.session_id, h.agent_id): h for g in gauges for h in g.holds}.values():
        session = call.ledger.session(hold.session_id)
        if not session or not session.transcript:
            continue
        if _went_idle(session.transcript, hold) or (
            not hold.agent_id and _ends_interrupted(session.transcript, hold)
        ):
            # What the request was billed until then counts in its place.
            call.ledger.read_session(session.transcript, session.id, call.left_ms() // 2)
            call.ledger.release_holds(hold.session_id, hold.agent_id)


def _went_idle(transcript: str, hold: Hold) -> bool:
    """By the status that each Claude Code process publishes beside its `projects` folder."""
    folder = os.path.dirname(os.path.dirname(os.path.dirname(transcript)))
    status = process_record(folder, hold.pid % (1 << 32))
    since_ms = status.get("statusUpdatedAt")
    is_idle = status.get("status") == "idle" and status.get("sessionId") == hold.session_id
    return is_idle and isinstance(since_ms, int) and since_ms > hold.expires_ms - HOLD_MS


def _ends_interrupted(transcript: str, hold: Hold) -> bool:
    """Background agents keep a session busy, so its main agent is known by its last message."""
    try:
        tail = transcript_tail(transcript, _TAIL_BYTES)
    except OSError:
        return False
    lines = [line for line in tail.splitlines() if _INTERRUPTED in line]
    seconds, ms = divmod(hold.expires_ms - HOLD_MS, 1000)
    taken = time.strftime(f"%Y-%m-%dT%H:%M:%S.{ms:03}Z", time.gmtime(seconds)).encode()
    return any(line.partition(b'"timestamp":"')[2][: len(taken)] > taken for line in lines)
