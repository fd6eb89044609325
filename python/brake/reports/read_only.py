"""Reporting when the state folder cannot be written, as in a sandbox."""

import os
import sys

from brake._core import Ledger, LedgerDamaged
from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.state.ledger import RECOVERED_FOR_COMMANDS, is_empty, ledger_path, open_ledger, take_news
from brake.state.recovery import ledger_in_memory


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
