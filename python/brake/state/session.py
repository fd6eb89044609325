"""What brake remembers of a session between calls: typed values in the ledger's notes.

A feature declares its own notes in one module. Keys and shapes are a stored format, since a
session can outlive an upgrade.
"""

from typing import Generic, NotRequired, TypedDict, TypeVar

from brake._core import Ledger
from brake.base.processes import is_holding, is_running

T = TypeVar("T")


class Figures(TypedDict):
    """The amounts are null for a limit that is not in dollars."""

    limit: str
    ceiling_usd: float | None
    spent_usd: float | None
    held_usd: float | None
    next_request_usd: float | None


class Refused(Figures):
    at: str
    action: str
    agent_id: str | None
    reason: str
    to_go_on: str


class Refusals(TypedDict):
    count: int
    latest: Refused
    running: list[str]


class Waiting(TypedDict):
    reason: str
    pid: int
    process: NotRequired[int]
    """brake's process and Claude Code's. Without either, the note means nothing."""
    parked_on: list[str]
    """Keys of the gauges that its request does not fit."""


class Launch(TypedDict):
    directory: str
    variables: dict[str, str]
    """Those that set limits or say how they are judged."""


class NewInput(TypedDict):
    """What an agent's next request adds to its context. Hooks see it, and the mod does not."""

    after_requests: int
    checkpoint: str
    tokens: int
    loaded_tools: bool
    opens_turn: bool


MACHINE = ""
"""In place of a session's id, for what belongs to none."""


class Note(Generic[T]):
    """A key that ends in a colon has a value for each name, such as an agent's id."""

    def __init__(self, key: str) -> None:
        self.key = key


class SessionState:
    def __init__(self, ledger: Ledger, session_id: str) -> None:
        self._ledger = ledger
        self._id = session_id

    def get(self, note: Note[T], name: str = "") -> T | None:
        value: T | None = self._ledger.note(self._id, note.key + name)
        return value

    def all(self, note: Note[T]) -> dict[str, T]:
        """By name."""
        found = self._ledger.notes(self._id, note.key)
        return {key.removeprefix(note.key): value for key, value in found.items()}

    def set(self, note: Note[T], value: T | None, name: str = "") -> None:
        """None deletes it."""
        self._ledger.set_note(self._id, note.key + name, value)

    def once(self, note: Note[bool], name: str = "") -> bool:
        """Set the note, and return whether it was not set before."""
        return self._ledger.once(self._id, note.key + name)


MODEL: Note[str] = Note("model")
FORK: Note[bool] = Note("fork")
PARENT: Note[str] = Note("parent")
"""The session whose shell, hook or team started this one."""
CHILD: Note[list[int]] = Note("child:")
"""What such a session had spent at its start and, once it has gone on alone, by then."""
BLIND: Note[bool] = Note("blind")
"""Responses are being estimated, so waiting for the transcript is no use."""
LAUNCH: Note[Launch] = Note("launch")
"""What its rules come from besides the config files, for other processes that judge it."""
BRANCH: Note[tuple[str, str]] = Note("branch:")
"""By agent, under a `branch` ceiling: the folder that it works in, and that folder's branch.

The ledger reads it too, for requests whose transcript names no branch.
"""
WARNED: Note[bool] = Note("warned:")
UNSHOWN: Note[str] = Note("unshown:")
"""What subagents' hooks had to tell the user."""

# What the next request carries.
NEW_INPUT: Note[NewInput] = Note("input:")
"""By agent."""
COMPACTED: Note[int] = Note("compacted:")
"""By agent, its number of requests when its conversation was compacted."""
UNSENT: Note[tuple[int, int]] = Note("unsent")
"""The main agent's number of requests, and the tokens of the results that a stop kept back."""

# Warnings and the soft landing.
WARNING_GIVEN: Note[bool] = Note("warning:")
"""By gauge key."""
HAS_SPOKEN: Note[bool] = Note("spoken")
"""This turn has had a warning or a wrap-up, so the thermostat keeps quiet."""
ADVICE_GIVEN: Note[bool] = Note("advised:")
WOULD_STOP: Note[Figures] = Note("would_stop:")
WRAP_UP: Note[tuple[str, str]] = Note("wrap_up:")
"""By agent, the gauge key and the checkpoint at which it was asked to wrap up."""
LANDING_BEGAN: Note[int] = Note("landing:")
"""By gauge key, when a subagent was last the first to be asked."""
WAITING: Note[Waiting] = Note("waiting:")
"""By agent."""

# Refusals.
REFUSALS: Note[Refusals] = Note("refusals")
STOP_ANNOUNCED: Note[bool] = Note("stop:")
"""By gauge key."""
REFUSED_SPAWNS: Note[list[int]] = Note("refused_spawns:")
CUT_SHORT: Note[str] = Note("cut_short:")
"""By subagent, why it was stopped."""
UNTOLD: Note[bool] = Note("untold:")
"""By subagent: its parent does not know that yet."""
TOLD: Note[bool] = Note("told:")

# Subagents.
RESTARTED: Note[int] = Note("restarted:")
CAUTIONS: Note[str] = Note("caution:")
"""By subagent, for the receipt: it started with too little left."""
RECEIPT_BEGUN: Note[str] = Note("receipt_begun")
RECEIPT_EXTRAS: Note[object] = Note("receipt:")
"""Fields that a feature adds to the receipt, by name."""


def waiting_in(ledger: Ledger, session_id: str) -> dict[str, Waiting]:
    """By agent, those that wait or are parked now."""
    return {
        agent_id: waiting
        for agent_id, waiting in SessionState(ledger, session_id).all(WAITING).items()
        if is_running(waiting["pid"]) and is_holding(waiting.get("process", 0))
    }
