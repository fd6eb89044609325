"""Everything that the steps of one hook call share."""

from __future__ import annotations

import os

from brake.clock import now_ms
from brake.hooks.reply import GATES, Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from brake._core import Ledger, Prices
    from brake.config.model import Config
    from brake.hooks.event import Event


class Call:
    def __init__(
        self, event: Event, config: Config, ledger: Ledger, prices: Prices, deadline_ms: int
    ) -> None:
        self.event = event
        self.config = config
        self.ledger = ledger
        self.prices = prices
        self.deadline_ms = deadline_ms
        self.reply = Reply()
        self.settled = False
        """Set by a step that lets the event through with no later step."""
        self.prepared: dict[str, Any] = {}
        """What limits have found out before the ledger is locked."""

    def left_ms(self) -> int:
        """How long all remaining waits may take together."""
        return max(0, self.deadline_ms - now_ms())

    def warn_once(self, key: str, text: str) -> None:
        """Tell the user, once in a session."""
        if self.ledger.once(self.event.session_id, f"warned:{key}"):
            self.reply.tell_user(text)

    def relay_messages(self) -> None:
        """The terminal shows only what the main agent's hooks say, so its next one says it."""
        event, ledger = self.event, self.ledger
        if not event.interactive:
            return
        if event.agent_id:
            for index, text in enumerate(self.reply.for_user):
                ledger.set_note(event.session_id, f"unshown:{now_ms()}:{os.getpid()}:{index}", text)
        elif event.name in (*GATES, "Stop") and ledger.notes(event.session_id, "unshown:"):
            with ledger.transaction():
                for note, text in ledger.notes(event.session_id, "unshown:").items():
                    ledger.set_note(event.session_id, note, None)
                    self.reply.tell_user(text)
