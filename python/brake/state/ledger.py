"""Opening the user's ledger."""

from __future__ import annotations

import os

from brake._core import Ledger
from brake.base import paths
from brake.state.session import MACHINE, Note, SessionState

RECOVERED: Note[str] = Note("recovered")
"""What no hook has yet told the user about a ledger that was lost."""
RECOVERED_FOR_COMMANDS: Note[str] = Note("recovered-for-commands")
"""The same for commands, since nobody may see what a hook says in a headless run."""
_BACKED_UP: Note[int] = Note("backed-up")


def ledger_path() -> str:
    return paths.state("ledger.db")


def backup_path() -> str:
    return paths.state("backup.db")


def open_ledger(wait_ms: int = 30_000) -> Ledger:
    """One that is missing or emptied comes back from its backup. Raises LedgerError and OSError."""
    path = ledger_path()
    if is_empty(path):
        from brake.state.recovery import create_ledger

        create_ledger(wait_ms)
    ledger = Ledger(path, wait_ms)
    # One that was put in the place of a lost ledger knows nothing of the backup beside it.
    if not SessionState(ledger, MACHINE).get(_BACKED_UP) and os.path.isfile(backup_path()):
        from brake.state.recovery import back_up

        if not back_up(ledger, 0):
            return Ledger(path, wait_ms)
    return ledger


def lock_path() -> str:
    """Held while the ledger is made, backed up or replaced. Not empty once there has been one."""
    return paths.state("recovery.lock")


def has_had_ledger() -> bool:
    # The writers' queue is first made once a ledger has content.
    traces = (backup_path(), ledger_path() + "-queue")
    return (
        not is_empty(ledger_path()) or not is_empty(lock_path()) or any(map(os.path.exists, traces))
    )


def is_empty(path: str) -> bool:
    try:
        return not os.stat(path).st_size
    except (FileNotFoundError, NotADirectoryError):
        return True


def take_news(ledger: Ledger, note: Note[str] = RECOVERED) -> str | None:
    """How the ledger was recovered, for the first hook or the first command that asks."""
    machine = SessionState(ledger, MACHINE)
    if news := machine.get(note):
        machine.set(note, None)
    return news
