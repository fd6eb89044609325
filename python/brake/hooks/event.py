"""One hook input from Claude Code."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Event:
    """The common fields are strings, empty when absent; `fields` has everything as it came."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.name = self.text("hook_event_name")
        self.session_id = self.text("session_id")
        self.transcript_path = self.text("transcript_path")
        self.agent_id = self.text("agent_id")
        self.tool_name = self.text("tool_name")
        self.tool_use_id = self.text("tool_use_id")

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value if isinstance(value, str) else ""

    def mapping(self, key: str) -> dict[str, Any]:
        value = self.fields.get(key)
        return value if isinstance(value, dict) else {}

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        calls = self.fields.get("tool_calls")
        return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []

    @property
    def is_spawn(self) -> bool:
        return self.tool_name in ("Agent", "Task")

    @property
    def is_notification(self) -> bool:
        """A prompt that Claude Code wrote because a background task ended."""
        return self.text("prompt").lstrip().startswith("<task-notification>")
