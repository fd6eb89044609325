"""The ledger as a session's process uses it: kept open, and stood in for when it cannot be."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from brake._core import Ledger, LedgerDamaged, LedgerError
from brake.base.clock import Clock
from brake.context import Call
from brake.state import mod, session
from brake.state.ledger import ledger_in_memory, ledger_path, open_ledger, replace_damaged

_MOST_IDLE = 2
_WAIT_MS = 2000
# What one copy in memory hands to the next. None is about spend, which each copy counts anew.
_CARRIED = (
    session.WARNED,
    session.WARNING_GIVEN,
    session.ADVICE_GIVEN,
    session.WOULD_STOP,
    session.STOP_ANNOUNCED,
    session.WRAP_UP,
    session.NEW_INPUT,
    mod.CHOICE,
    mod.OUTPUT,
    mod.PARKED,
    mod.TYPED,
    mod.ASKED_AT,
    mod.TURN_BEGAN,
    mod.COMPACT_NEXT,
    mod.CHEAPER,
    mod.SWITCHED,
)


Handler = Callable[[Ledger, bool], Call]
"""Handles an event with a ledger, and is told whether that is a copy."""


class Ledgers:
    """Events that run at once each get a connection of their own."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._idle: list[Ledger] = []
        self._carried: dict[str, dict[str, Any]] = {}
        """By session."""

    @contextmanager
    def borrow(self) -> Iterator[Ledger]:
        """Raises LedgerError and OSError."""
        ledger = self._take_idle() or open_ledger(_WAIT_MS)
        try:
            yield ledger
        except LedgerDamaged:
            self.let_go()
            ledger.close()  # Windows moves no file that is open.
            raise
        if len(self._idle) < _MOST_IDLE:
            self._idle.append(ledger)

    def run(self, attempt: Handler) -> None:
        """Handle an event, even if the ledger is damaged, locked, read-only or out of room."""
        try:
            try:
                with self.borrow() as ledger:
                    attempt(ledger, False)
            except LedgerDamaged:
                replace_damaged()
                with self.borrow() as ledger:
                    attempt(ledger, False)
        except (LedgerError, OSError) as error:
            self._run_on_a_copy(attempt, error)
        else:
            self._carried.clear()

    def shorten_log(self) -> None:
        if ledger := self._take_idle():
            with suppress(LedgerError):
                ledger.finish()
                self._idle.append(ledger)

    def let_go(self) -> None:
        self._idle.clear()

    def _take_idle(self) -> Ledger | None:
        with suppress(IndexError):
            while (ledger := self._idle.pop()).is_stale():
                with suppress(LedgerError):
                    ledger.close()
            return ledger
        return None

    def _run_on_a_copy(self, attempt: Handler, error: Exception) -> None:
        copy = ledger_in_memory()
        # In a copy, nobody would ever release them.
        for hold in copy.holds(self._clock.now_ms()):
            copy.release_holds(hold.session_id)
        for session_id, notes in list(self._carried.items()):
            for key, value in notes.items():
                copy.set_note(session_id, key, value)
        call = attempt(copy, True)
        self._carried[call.session_id] = {
            key: value
            for note in _CARRIED
            for key, value in copy.notes(call.session_id, note.key).items()
        }
        call.reply.fail(
            f"{ledger_path()} cannot be written ({error}). Spend that it lacks is counted from the "
            "transcripts afresh at each call, and parallel agents hold nothing."
        )
