"""What the steps of one event, or the parts of one screen, share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from brake._core import Ledger, LedgerDamaged, LedgerError, Prices
from brake.base.clock import Clock
from brake.config.model import Config
from brake.events.event import Event
from brake.events.reply import Reply
from brake.state.session import WARNED, SessionState

# A first meeting with a huge session reads for this long, and later calls go on from there.
_READING_MS = 2000


@dataclass(kw_only=True)
class Context:
    """One session, with the settings that it runs under."""

    session_id: str
    config: Config
    prices: Prices
    ledger: Ledger
    clock: Clock
    deadline_ms: int

    @property
    def state(self) -> SessionState:
        return SessionState(self.ledger, self.session_id)

    def left_ms(self) -> int:
        """How long all remaining waits may take together."""
        return max(0, self.deadline_ms - self.clock.now_ms())


@dataclass
class Mod:
    """The mod inside Claude Code, for as long as its pipe is open. Agents go by session and id."""

    root: str
    attended: bool
    can_cap: bool = True
    """It sees each request's body, and may change it."""
    output_limit: int = 0
    """The one that is set for every model, by the user or by brake; 0 if none is."""
    counted: set[tuple[str, str]] = field(default_factory=set)
    """The agents whose latest response it has reported."""
    held_up: set[tuple[str, str]] = field(default_factory=set)
    """The agents whose next request was found not to fit."""
    refusals: dict[tuple[str, str], str] = field(default_factory=dict)
    """By agent, what it was given in place of its latest answer."""
    caps: dict[tuple[str, str], tuple[int | None, int]] = field(default_factory=dict)
    """By agent, the cap on the output of its request in flight, and its own output limit."""
    cut_running: dict[tuple[str, str], int] = field(default_factory=dict)
    """By agent, how many of this turn's latest answers in a row have ended at either."""
    outputs: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """By agent, the tokens in its recent answers."""


@dataclass(kw_only=True)
class Call(Context):
    event: Event
    mod: Mod | None = None
    is_on_copy: bool = False
    """The ledger cannot be written, and `ledger` is a copy in memory."""
    reply: Reply = field(default_factory=Reply)
    held_for: str | None = None
    """The holder for whom this event has set money aside."""
    settled: bool = False
    """Set by a step that lets the event through with no later step."""

    @property
    def agent(self) -> tuple[str, str]:
        return self.session_id, self.event.agent_id

    @property
    def is_counted_by_mod(self) -> bool:
        return self.mod is not None and self.agent in self.mod.counted

    @contextmanager
    def guard(self, *, advisory: bool = False) -> Iterator[None]:
        """Note an error and go on, so that it keeps no later step from refusing.

        Only a ledger that fails before there is a verdict ends the call, to be tried without it.
        """
        try:
            yield
        except Exception as error:
            is_vital = isinstance(error, LedgerDamaged if advisory else LedgerError)
            if is_vital and not self.reply.has_verdict:
                raise
            self.reply.fail(error, advisory=advisory)

    def warn_once(self, key: str, text: str) -> None:
        """Tell the user, once in a session."""
        if self.state.once(WARNED, key):
            self.reply.tell_user(text)

    def read_transcripts(self) -> None:
        """Take in what the session has spent since the last look."""
        if path := self.event.transcript_path:
            within_ms = min(_READING_MS, self.left_ms() // 2)
            scan = self.ledger.read_session(path, self.session_id, within_ms)
            if scan.unreadable:
                self.reply.fail(f"A transcript cannot be read: {scan.unreadable[0]}.")
