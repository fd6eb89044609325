"""Keeping a backup of the ledger, and bringing a lost ledger back.

Claude Code deletes transcripts after a month, so the ledger is the only record of earlier spend.
"""

from __future__ import annotations

import os
import time

from brake._core import Ledger, LedgerDamaged, LedgerError, Prices
from brake.base import paths
from brake.base.clock import local_time, now_ms
from brake.base.files import open_private, remove
from brake.base.locks import lock_within
from brake.claude.folders import transcript_folders
from brake.state.ledger import RECOVERED, backup_path, is_empty, ledger_path, open_ledger, take_news
from brake.state.session import MACHINE, SessionState

_MOST_WAIT_MS = 1500
_LOGS = ("-wal", "-shm")


def back_up(ledger: Ledger, fresh_ms: int, within_ms: int = _MOST_WAIT_MS) -> bool:
    """Bring the backup up to date, unless that was done since `fresh_ms`.

    Returns False if the ledger turned out to have lost history. It has then been restored, and
    must be opened again.
    """
    if (lock := _lock(within_ms)) is None:
        return True
    try:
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
        # The writers' queue is first made once a ledger has content.
        if os.path.exists(backup_path()) or os.path.exists(path + "-queue"):
            _replace_ledger("was emptied" if os.path.exists(path) else "was deleted")
        else:
            os.close(open_private(path, os.O_CREAT | os.O_WRONLY))
            Ledger(path, wait_ms).close()
    finally:
        if lock is not None:
            os.close(lock)


def replace_damaged() -> None:
    """Does nothing if somebody else has done it, or is doing it."""
    if (lock := _lock(_MOST_WAIT_MS)) is not None:
        try:
            if _is_damaged():
                _replace_ledger("was damaged")
        finally:
            os.close(lock)


def rebuild_ledger() -> str:
    """Replace a damaged ledger, read the transcripts, and return what to tell the user."""
    replace_damaged()
    ledger = open_ledger()
    ledger.read_paths(transcript_folders())
    news = take_news(ledger) or ""
    ledger.finish()
    if rows := ledger.usage_by_period(Prices()):
        return f"{news} Its history begins on {local_time(rows[0].first_ms, '%Y-%m-%d')}.".strip()
    return f"{news} No transcripts were found, so its history is empty.".strip()


def ledger_in_memory() -> Ledger:
    """For when the ledger cannot be written: as much of its history as can be read."""
    for path in (ledger_path(), backup_path()):
        try:
            if not is_empty(path):
                return Ledger.snapshot(path)
        except (LedgerError, OSError):
            pass
    return Ledger(None)


def _replace_ledger(cause: str) -> None:
    """Only under the lock. The new ledger is whole before anything is moved."""
    path = ledger_path()
    fresh = paths.state(f".ledger.{os.getpid()}.brake-tmp")
    aside = "" if is_empty(path) else _aside(path)
    try:
        outcome = _fill(fresh)
        ledger = Ledger(fresh)
        kept = f" and is set aside as {aside}" if aside else ""
        SessionState(ledger, MACHINE).set(RECOVERED, f"The ledger {cause}{kept}. {outcome}")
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


def _fill(path: str) -> str:
    """Make a ledger, from the backup if there is a sound one, and say what is lost."""
    os.close(open_private(path, os.O_CREAT | os.O_WRONLY | os.O_TRUNC))
    try:
        copied = local_time(Ledger.restore(backup_path(), path), "%Y-%m-%d %H:%M")
    except LedgerDamaged:
        os.truncate(path, 0)
        if os.path.exists(backup_path()):
            os.replace(backup_path(), _aside(backup_path()))
        return (
            "There is no sound backup, so it is rebuilt from transcripts. Spend whose transcripts "
            "Claude Code has deleted cannot be rebuilt, nor can status-line totals and tool counts."
        )
    return (
        f"It is restored from its backup of {copied}, so nothing earlier is lost. Later spend is "
        "read again from the transcripts that are left; later status-line totals and tool counts "
        "are lost."
    )


def _aside(path: str) -> str:
    return f"{path}.damaged-{time.strftime('%Y%m%dT%H%M%S')}"


def _lock(within_ms: int) -> int | None:
    return lock_within(paths.state("recovery.lock"), within_ms)


def _is_damaged() -> bool:
    try:
        return bool(Ledger(ledger_path(), 1000).problems())
    except LedgerDamaged:
        return True
