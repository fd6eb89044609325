"""At the end of a session: leave its cooldown report."""

from __future__ import annotations

import os
import sys

from brake.base.clock import now_ms
from brake.base.processes import own_command, start_detached
from brake.thermostat.notes import END_REASON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.events.call import Call

# A plugin's SessionEnd hook has 1.5 s; a transcript of this size takes a small part of that.
_MOST_BYTES_AT_ONCE = 2 << 20


def hand_over(call: Call) -> None:
    """Runs before the transcripts are read, since that alone can outlast the hook's timeout."""
    event = call.event
    if not (size := _size(event.transcript_path)):
        return
    call.state.set(END_REASON, event.text("reason")[:40])
    if size > _MOST_BYTES_AT_ONCE:
        session_id, root = event.session_id, call.config.root
        call.ledger.see_session(session_id, event.transcript_path, root, now_ms(), ended=True)
        start_detached([*own_command(), "cooldown", f"--session-id={session_id}", "--json"])


def step(call: Call) -> None:
    if not 0 < _size(call.event.transcript_path) <= _MOST_BYTES_AT_ONCE:
        return
    from brake.thermostat.cooldown import leave_report
    from brake.thermostat.report import digest

    if report := leave_report(call.ledger, call.prices, call.config, call.event.session_id):
        print(digest(report), file=sys.stderr)


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
