"""At the end of a session: leave its cooldown report."""

from __future__ import annotations

import os
import sys

from brake.processes import own_command, start_detached
from brake.thermostat.state import END_REASON

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.hooks.call import Call

# A plugin's SessionEnd hook has 1.5 s; a transcript of this size takes a small part of that.
_MOST_BYTES_AT_ONCE = 2 << 20


def step(call: Call) -> None:
    event = call.event
    if not event.session_id or not os.path.isfile(event.transcript_path):
        return
    call.ledger.set_note(event.session_id, END_REASON, event.text("reason")[:40])
    if os.path.getsize(event.transcript_path) > _MOST_BYTES_AT_ONCE:
        start_detached([*own_command(), "cooldown", f"--session-id={event.session_id}", "--json"])
        return
    from brake.thermostat.cooldown import leave_report
    from brake.thermostat.cooldown_views import digest

    if report := leave_report(call.ledger, call.prices, call.config, event.session_id):
        print(digest(report), file=sys.stderr, flush=True)
