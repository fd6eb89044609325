"""What is remembered of the mod's work in a session."""

from typing import Literal, TypedDict

from brake._core import Hold, Ledger
from brake.base.clock import MINUTE
from brake.state.session import Note, SessionState

Protection = Literal["capped", "gated", "hooks"]


class EarlyAnswer(TypedDict):
    words: list[str]
    prompt_id: str | None
    """Set once the command has come out of the queue."""


class Typed(TypedDict):
    keys: list[str]
    """Of the gauges that the question was about."""
    text: str


OUTPUT: Note[list[int]] = Note("output:")
"""By model, the `max_tokens` and the thinking budget of the last request that the mod saw."""
CHOICE: Note[str] = Note("choice:")
"""By gauge key, what the user chose at that limit."""
SHARED_CHOICE: Note[tuple[str, list[str], int]] = Note("shared_choice")
"""The machine's latest answer that is for other sessions too: the choice, its limits, and when."""
TYPED: Note[Typed] = Note("typed")
"""An amount that is yet to be confirmed."""
ASKED_AT: Note[int] = Note("asked_at:")
"""By gauge key, when its own question was put."""
TURN_BEGAN: Note[int] = Note("turn_began")
"""When the user last typed a prompt."""
COMPACT_NEXT: Note[bool] = Note("compact_next")
CHEAPER: Note[str] = Note("cheaper")
"""The model that the user chose for this turn's new subagents."""
SWITCHED: Note[str] = Note("switched:")
"""By subagent, the model that it was given in place of its own."""
PARKED: Note[bool] = Note("parked:")
"""By gauge key and choice: the user has been notified."""
ANSWERED_EARLY: Note[EarlyAnswer] = Note("answered_early:")
"""By when it was typed, a `/brake` command that was carried out while agents were parked."""
DONT_ASK: Note[bool] = Note("dont_ask")
"""In that permission mode, which only hooks are told, Claude Code shows no question."""
PROTECTION: Note[Protection] = Note("protection")
"""The weakest under which the mod has let out a request of the session."""
UNGATED: Note[tuple[str, int]] = Note("ungated")
"""The first request that a hook admitted with no mod there: its agent, and that agent's number of
requests. A mod that comes back in time for this request deletes the note."""
CAPS: Note[dict[str, int]] = Note("caps")
"""For the machine: how many capped requests the API has `accepted` and `rejected`, and how many of
the rejections came since it last accepted one (`lately`)."""

PROTECTIONS = {
    "capped": "every request capped",
    "gated": "every agent's request gated",
    "hooks": "hooks only, which are no bound",
}
MODS_HOLD_MS = 30 * MINUTE
"""The mod renews a hold while its request is open, so this ends only one that nobody owns."""


def is_open_request(hold: Hold) -> bool:
    """Whether the mod has let its request out. Every other hold is given far less time."""
    return hold.expires_ms - hold.taken_ms >= MODS_HOLD_MS


def protection(ledger: Ledger, session_id: str) -> Protection:
    """The weakest that any of the session's requests had."""
    state = SessionState(ledger, session_id)
    return "hooks" if state.get(UNGATED) else state.get(PROTECTION) or "hooks"
