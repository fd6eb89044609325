"""Telling a session that has spent nothing from one whose spend cannot be seen."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.hooks.gate.checkpoint import Checkpoint


def why_nothing_shows(point: Checkpoint) -> str:
    """Why no transcript can tell what a response cost; "" if nothing is wrong with it."""
    ledger, path = point.call.ledger, point.call.event.transcript_path
    if not os.path.exists(path):
        return "Claude Code is writing no transcript"
    if ledger.broken_lines(point.session_id):
        return f"{path} has no request, and lines that are not JSON in UTF-8"
    named = os.path.basename(path).removesuffix(".jsonl")
    if named != point.session_id and ledger.session_spend(named, point.call.prices):
        return f"{path} is another session's transcript"
    return ""
