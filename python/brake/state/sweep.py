"""Keeping the ledger up with every session on the machine, at a cost that a hook can bear."""

import os

from brake._core import Ledger, Scan
from brake.base.clock import MINUTE
from brake.claude.folders import claude_folders, desktop_folders, desktop_sessions
from brake.state.session import MACHINE, Note, SessionState

_DESKTOP_READ: Note[list[int]] = Note("walk:desktop")
"""When Claude Desktop's folders were last read, and how far back."""


def read_recent(
    ledger: Ledger, since_ms: int, now_ms: int, within_ms: int, *, whole: bool = False
) -> Scan:
    """With `whole`, a long history is looked through at once: too slow for a tool call."""
    folders = [os.path.join(folder, "projects") for folder in claude_folders()]
    scan = ledger.read_recent(folders, since_ms, now_ms, within_ms, whole=whole)
    if not scan.complete or not os.path.isdir(desktop_sessions()):
        return scan
    # There can be hundreds, which is too many for every call.
    machine = SessionState(ledger, MACHINE)
    last = machine.get(_DESKTOP_READ)
    if last and abs(now_ms - last[0]) < MINUTE and last[1] <= since_ms:
        return scan
    machine.set(_DESKTOP_READ, [now_ms, since_ms])
    folders = [os.path.join(folder, "projects") for folder in desktop_folders()]
    scan = ledger.read_paths(folders, since_ms=since_ms, within_ms=within_ms)
    if not scan.complete:
        machine.set(_DESKTOP_READ, None)
    return scan
