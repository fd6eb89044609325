"""What the thermostat remembers of a session."""

from typing import TypedDict

from brake._core import Ledger
from brake.base.text import printable
from brake.state.session import Note, SessionState


class Alert(TypedDict):
    turn: int
    usd: float
    context_k: int
    triggers: list[str]


class TurnLog(TypedDict):
    version: int
    turn: int
    prompt_id: str
    by_plugin: bool
    """Which copy of the hook counted the last turn."""
    requests: int
    """The main thread's, when the last turn ended."""
    alert_count: int
    alerts: list[Alert]
    """The first, and the latest few."""
    reported: dict[str, list[str]]
    """The kinds of waste that alerts have shown, each with its tool uses."""


MUTED: Note[bool] = Note("thermostat:muted")
ORDER: Note[str] = Note("thermostat:order")
"""An order to delegate that waits for the next prompt."""
UNATTENDED: Note[bool] = Note("thermostat:unattended")
"""The session has scheduled prompts, which nobody may be there to send again."""
EXPIRY_WARNED: Note[bool] = Note("thermostat-expired:")
"""By the main thread's request count at the warning."""
END_REASON: Note[str] = Note("thermostat:end_reason")
INDEXED: Note[bool] = Note("indexed:")
"""By the request count of each report that has its line in the index."""
TURN_LOG: Note[TurnLog] = Note("thermostat:state")


def turn_log(state: SessionState) -> TurnLog:
    return state.get(TURN_LOG) or {
        "version": 1,
        "turn": 0,
        "prompt_id": "",
        "by_plugin": False,
        "requests": 0,
        "alert_count": 0,
        "alerts": [],
        "reported": {},
    }


def set_muted(ledger: Ledger, session_id: str, *, muted: bool) -> str:
    """Returns what to tell the user."""
    SessionState(ledger, session_id).set(MUTED, muted or None)
    name = printable(session_id[:8])
    if muted:
        return f"Alerts are muted in session {name}. Its ceilings still hold."
    return f"Alerts are on in session {name}."


def muted_sessions(ledger: Ledger) -> list[str]:
    return [s.id for s in ledger.sessions() if SessionState(ledger, s.id).get(MUTED)]
