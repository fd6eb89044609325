"""The ledger is sound and can be written."""

import os
from collections.abc import Iterator

from brake._core import LedgerDamaged, LedgerError, LedgerTooNew
from brake.install.doctor.finding import Finding
from brake.install.doctor.subject import Subject
from brake.store import ledger_path, open_ledger


def check(subject: Subject) -> Iterator[Finding]:
    path = ledger_path()
    if not os.path.exists(path):
        yield Finding("ok", "There is no ledger yet; the first hook makes it.")
        return
    room = "Make room on that disk, and let your user write to the file and its folder."
    try:
        damage = find_damage()
    except LedgerTooNew:
        yield Finding("warn", f"A newer brake keeps {path}.", "Run that one's `brake doctor`.")
        return
    except LedgerError as error:
        yield Finding("fail", f"The ledger {path} cannot be used: {error}.", room)
        return
    if damage:
        message = f"The ledger {path} is damaged: {damage}."
        yield Finding("fail", message, "Run `brake doctor --repair` to rebuild it.")
    elif not all(os.access(place, os.W_OK) for place in (path, os.path.dirname(path))):
        yield Finding("fail", f"The ledger {path} is read-only.", room)
    else:
        yield Finding("ok", f"{path} is sound.")


def find_damage() -> str | None:
    try:
        return next(iter(open_ledger().problems()), None) if os.path.exists(ledger_path()) else None
    except LedgerDamaged as error:
        return str(error)
