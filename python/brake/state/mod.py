"""What is remembered of the mod's work in a session."""

from typing import Literal, TypedDict

from brake._core import Ledger
from brake.state.session import Note, SessionState

Protection = Literal["capped", "gated", "hooks"]


class EarlyAnswer(TypedDict):
    words: list[str]
    prompt_id: str | None
    """Set once the command has come out of the queue."""


OUTPUT: Note[list[int]] = Note("output:")
"""By agent, the `max_tokens` and the thinking budget of the last request that the mod could cap."""
CHOICE: Note[str] = Note("choice:")
"""By gauge key, what the user chose at that limit."""
PARKED: Note[bool] = Note("parked:")
"""By gauge key and choice: the user has been notified."""
ANSWERED_EARLY: Note[EarlyAnswer] = Note("answered_early:")
"""By when it was typed, a `/brake` command that was carried out while agents were parked."""
DONT_ASK: Note[bool] = Note("dont_ask")
"""In that permission mode, which only hooks are told, Claude Code shows no question."""
PROTECTION: Note[Protection] = Note("protection")
"""What bound the session's latest request."""

PROTECTIONS = {
    "capped": "every request capped",
    "gated": "every agent's request gated",
    "hooks": "hooks only",
}


def protection(ledger: Ledger, session_id: str) -> Protection:
    return SessionState(ledger, session_id).get(PROTECTION) or "hooks"
