"""What the thermostat remembers of a session, in the ledger's notes."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from brake._core import Ledger

MUTED = "thermostat:muted"
ORDER = "thermostat:order"
"""An order to delegate that waits for the next prompt."""
UNATTENDED = "thermostat:unattended"
"""The session has scheduled prompts, which nobody may be there to send again."""
EXPIRY_WARNED = "thermostat-expired:"
"""Followed by the main thread's request count at the warning."""
END_REASON = "thermostat:end_reason"
_STATE = "thermostat:state"
_MOST_ALERTS = 50


class State:
    def __init__(self, ledger: Ledger, session_id: str) -> None:
        self._ledger, self._session_id = ledger, session_id
        saved = ledger.note(session_id, _STATE) or {}
        self.turn: int = saved.get("turn", 0)
        self.prompt_id: str = saved.get("prompt_id", "")
        self.by_plugin: bool = saved.get("by_plugin", False)
        """Which copy of the hook counted the last turn."""
        self.requests: int = saved.get("requests", 0)
        """The main thread's, when the last turn ended."""
        self.alert_count: int = saved.get("alert_count", 0)
        self.alerts: list[dict[str, Any]] = saved.get("alerts", [])
        """The first and the latest: `turn`, `usd`, `context_k` and `triggers`."""
        self.reported: dict[str, list[str]] = saved.get("reported", {})

    def add_alert(self, usd: float, context: int, triggers: list[str]) -> None:
        self.alert_count += 1
        alert = {"turn": self.turn, "usd": usd, "context_k": context // 1000, "triggers": triggers}
        self.alerts.append(alert)
        del self.alerts[1:-_MOST_ALERTS]

    def save(self) -> None:
        values = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        self._ledger.set_note(self._session_id, _STATE, {"version": 1, **values})
