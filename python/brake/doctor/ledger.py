"""The ledger is sound and can be written."""

import os
from collections.abc import Iterator
from contextlib import suppress

from brake._core import LedgerDamaged, LedgerError, LedgerTooNew
from brake.base.clock import now_ms
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.state.ledger import (
    RECOVERED_FOR_COMMANDS,
    back_up,
    has_had_ledger,
    ledger_path,
    open_ledger,
    rebuild_ledger,
    state_is_read_only,
)
from brake.state.network import network_warning
from brake.state.session import MACHINE, SessionState


def check_ledger(inspection: Inspection) -> Iterator[CheckResult]:
    if warning := network_warning():
        yield CheckResult(Health.WARN, *warning)
    path = ledger_path()
    room = "Make room on that disk, and let your user write to the file and its folder."
    if not has_had_ledger():
        if state_is_read_only():
            yield CheckResult(
                Health.FAIL, f"The ledger {path} cannot be made: it is read-only there.", room
            )
        else:
            yield CheckResult(Health.OK, "There is no ledger yet; the first hook makes it.")
        return
    try:
        damage = find_damage()
    except LedgerTooNew:
        yield CheckResult(
            Health.WARN, f"A newer brake keeps {path}.", "Run that one's `brake doctor`."
        )
        return
    except LedgerError as error:
        yield CheckResult(Health.FAIL, f"{path}: {error}.", room)
        return
    if damage:
        message = f"{path}: {damage}."
        yield CheckResult(Health.FAIL, message, "Run `brake doctor --repair` to restore it.")
    elif state_is_read_only():
        yield CheckResult(Health.FAIL, f"The ledger {path} is read-only.", room)
    else:
        if news := SessionState(open_ledger(), MACHINE).get(RECOVERED_FOR_COMMANDS):
            yield CheckResult(Health.WARN, news)
        yield CheckResult(Health.OK, f"{path} is sound.")


def repair_ledger() -> str:
    """Restore a ledger that is damaged or has lost history, and say so. Back up a sound one."""
    if find_damage():
        return rebuild_ledger()
    with suppress(LedgerError, OSError):  # The check says what is wrong.
        back_up(open_ledger(), now_ms())
        if SessionState(open_ledger(), MACHINE).get(RECOVERED_FOR_COMMANDS):
            return rebuild_ledger()
    return ""


def find_damage() -> str | None:
    try:
        problems = open_ledger().problems() if os.path.exists(ledger_path()) else []
    except LedgerDamaged as error:
        return str(error)
    return f"the ledger is damaged ({problems[0]})" if problems else None
