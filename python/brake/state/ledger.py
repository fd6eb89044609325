"""Opening the user's ledger, keeping its backup, and bringing a lost one back.

Claude Code deletes transcripts after a month, so the ledger is the only record of earlier spend.
"""

import os
import sys
import time
from contextlib import suppress

from brake._core import Ledger, LedgerDamaged, LedgerError, Prices
from brake.base import paths
from brake.base.clock import local_time, now_ms
from brake.base.errors import BrakeError
from brake.base.files import open_private, remove
from brake.base.locks import lock_within
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.state.session import MACHINE, Note, SessionState

RECOVERED: Note[str] = Note("recovered")
"""What no hook has yet told the user about a ledger that was lost."""
RECOVERED_FOR_COMMANDS: Note[str] = Note("recovered-for-commands")
"""The same for commands, since nobody may see what a hook says in a headless run."""
_BACKED_UP: Note[int] = Note("backed-up")
_MOST_WAIT_MS = 1500
_LOGS = ("-wal", "-shm")


def ledger_path() -> str:
    return paths.state("ledger.db")


def backup_path() -> str:
    return paths.state("backup.db")


def open_ledger(wait_ms: int = 30_000) -> Ledger:
    """One that is missing or emptied comes back from its backup. Raises LedgerError and OSError."""
    path = ledger_path()
    if is_empty(path):
        create_ledger(wait_ms)
    ledger = Ledger(path, wait_ms)
    # One that was put in the place of a lost ledger knows nothing of the backup beside it.
    is_new = not SessionState(ledger, MACHINE).get(_BACKED_UP)
    if is_new and os.path.isfile(backup_path()) and not back_up(ledger, 0):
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


def state_is_read_only() -> bool:
    ledger = ledger_path()
    folder = os.path.dirname(os.path.abspath(ledger))
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return any(os.path.exists(path) and not os.access(path, os.W_OK) for path in (folder, ledger))


def ledger_for_report() -> Ledger:
    """The user's ledger, or a copy for this run: a report must first add what is new to it."""
    if not state_is_read_only():
        ledger = open_ledger()
        if news := take_news(ledger, RECOVERED_FOR_COMMANDS):
            print(f"brake: {printable(news)}", file=sys.stderr)
        return ledger
    if is_empty(ledger_path()):
        return ledger_in_memory()
    try:
        return Ledger.snapshot(ledger_path())
    except LedgerDamaged:
        raise BrakeError(
            f"{printable(ledger_path())} is read-only, and damaged or in the middle of a change. "
            "Try again, then run `brake doctor`."
        ) from None


def back_up(ledger: Ledger, fresh_ms: int, within_ms: int = _MOST_WAIT_MS) -> bool:
    """Bring the backup up to date, unless that was done since `fresh_ms`.

    Returns False if the ledger turned out to have lost history. It has then been restored, and
    must be opened again.
    """
    if (lock := _lock(within_ms)) is None:
        return True
    try:
        _leave_trace(lock)
        if ledger.back_up(backup_path(), fresh_ms, now_ms()):
            return True
        ledger.close()
        _replace_ledger("had lost part of its history")
    finally:
        os.close(lock)
    return False


def create_ledger(wait_ms: int) -> None:
    path = ledger_path()
    lock = _lock(wait_ms)
    try:
        if not is_empty(path):
            return
        if lock is None:
            raise LedgerError("the ledger is being restored")
        if has_had_ledger():
            _replace_ledger("was emptied" if os.path.exists(path) else "was deleted")
        else:
            os.close(open_private(path, os.O_CREAT | os.O_WRONLY))
            Ledger(path, wait_ms).close()
        _leave_trace(lock)
    finally:
        if lock is not None:
            os.close(lock)


def replace_damaged() -> None:
    """Does nothing if somebody else has done it, or is doing it."""
    if (lock := _lock(_MOST_WAIT_MS)) is not None:
        try:
            if _is_damaged():
                _replace_ledger("was damaged", is_salvaged=True)
        finally:
            os.close(lock)


def rebuild_ledger() -> str:
    """Replace a damaged ledger, read the transcripts, and return what to tell the user."""
    replace_damaged()
    ledger = open_ledger()
    ledger.read_paths(transcript_folders())
    news = take_news(ledger, RECOVERED_FOR_COMMANDS) or ""
    ledger.finish()
    if rows := ledger.usage_by_period(Prices()):
        return f"{news} Its history begins on {local_time(rows[0].first_ms, '%Y-%m-%d')}.".strip()
    return f"{news} No transcripts were found, so its history is empty.".strip()


def ledger_in_memory() -> Ledger:
    """For when the ledger cannot be written: as much of its history as can be read."""
    for path in (ledger_path(), backup_path()):
        with suppress(LedgerError, OSError):
            try:
                if not is_empty(path):
                    return Ledger.snapshot(path)
            except LedgerDamaged:
                ledger = Ledger(None)
                ledger.salvage(path, backup_path())
                return ledger
    return Ledger(None)


def _replace_ledger(cause: str, *, is_salvaged: bool = False) -> None:
    """Only under the lock. The new ledger is whole before anything is moved."""
    path = ledger_path()
    fresh = paths.state(f".ledger.{os.getpid()}.brake-tmp")
    aside = "" if is_empty(path) else _aside(path)
    try:
        os.close(open_private(fresh, os.O_CREAT | os.O_WRONLY | os.O_TRUNC))
        outcome = _salvage(fresh) if is_salvaged else _restore(fresh)
        ledger = Ledger(fresh)
        kept = f" and is set aside as {aside}" if aside else ""
        for note in (RECOVERED, RECOVERED_FOR_COMMANDS):
            SessionState(ledger, MACHINE).set(note, f"The ledger {cause}{kept}. {outcome}")
        ledger.close()
        # The log goes first, or it would be replayed into the new ledger.
        for suffix in (*_LOGS, ""):
            if aside and os.path.exists(path + suffix):
                os.replace(path + suffix, aside + suffix)
            elif suffix:
                remove(path + suffix)
        os.replace(fresh, path)
    finally:
        for suffix in ("", "-queue", *_LOGS):
            remove(fresh + suffix)


def _salvage(path: str) -> str:
    """Make a ledger from what the damaged one and its backup still have, and say what is lost."""
    backup_ms, has_every_request = _salvage_from(ledger_path(), path)
    kept = "Every row that could still be read is kept"
    if backup_ms is not None:
        kept += f", and the rest is restored from its backup of {_minute(backup_ms)}"
    if has_every_request:
        return f"{kept}. No request is lost."
    return (
        f"{kept}. Other requests are read again from the transcripts that are left, or else made "
        "up from the ledger's totals. Spend that none of these shows cannot be rebuilt."
    )


def _restore(path: str) -> str:
    """Make a ledger from the backup, and say what is lost."""
    try:
        return (
            f"It is restored from its backup of {_minute(Ledger.restore(backup_path(), path))}, "
            "so nothing earlier is lost. Later spend is read again from the transcripts that are "
            "left; later status-line totals and tool counts are lost."
        )
    except LedgerDamaged:
        os.truncate(path, 0)
    if is_empty(backup_path()):
        return (
            "There is no backup, so it is rebuilt from transcripts. Spend whose transcripts Claude "
            "Code has deleted cannot be rebuilt, and no longer counts toward any limit."
        )
    _salvage_from(backup_path(), path)
    os.replace(backup_path(), _aside(backup_path()))
    return (
        "Its backup is damaged, so it is rebuilt from what that still has and from transcripts. "
        "Spend that neither shows cannot be rebuilt."
    )


def _salvage_from(damaged: str, path: str) -> tuple[int | None, bool]:
    ledger = Ledger(path)
    try:
        return ledger.salvage(damaged, backup_path())
    finally:
        ledger.close()


def _minute(at_ms: int) -> str:
    return local_time(at_ms, "%Y-%m-%d %H:%M")


def _aside(path: str) -> str:
    return f"{path}.damaged-{time.strftime('%Y%m%dT%H%M%S')}"


def _leave_trace(lock: int) -> None:
    """Without it, a ledger that was deleted along with its backup would pass for a first one."""
    with suppress(OSError):
        if not os.fstat(lock).st_size:
            os.write(lock, b"\n")


def _lock(within_ms: int) -> int | None:
    return lock_within(lock_path(), within_ms)


def _is_damaged() -> bool:
    try:
        return bool(Ledger(ledger_path(), 1000).problems())
    except LedgerDamaged:
        return True
