"""Checking the budget when the ledger is damaged, locked, read-only or out of room."""

from __future__ import annotations

from brake._core import Ledger, LedgerDamaged, LedgerError
from brake.base.clock import now_ms
from brake.state.ledger import ledger_in_memory, ledger_path, open_ledger, replace_damaged

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from brake.events.call import Call


def without_sound_ledger(
    error: Exception, opened: Ledger | None, attempt: Callable[[Ledger], Call]
) -> Call:
    if isinstance(error, LedgerDamaged):
        try:
            if opened:
                opened.close()  # Windows moves no file that is open.
            replace_damaged()
            return attempt(open_ledger(1000))
        except (LedgerError, OSError) as again:
            error = again
    stand_in = ledger_in_memory()
    # In a copy, nobody would ever release them.
    for hold in stand_in.holds(now_ms()):
        stand_in.release_holds(hold.session_id)
    call = attempt(stand_in)
    call.reply.fail(
        f"{ledger_path()} cannot be written ({error}). Spend that it lacks is counted from the "
        "transcripts afresh at each call, and parallel agents hold nothing."
    )
    return call
