"""The ways of starting Claude Code under which no budget can hold."""

from collections.abc import Mapping
from typing import NamedTuple


class Mode(NamedTuple):
    flag: str
    variable: str
    """Does the same as the flag."""
    effect: str

    def is_set_in(self, env: Mapping[str, str]) -> bool:
        return env.get(self.variable, "").strip().lower() in ("1", "true", "yes", "on")


BLIND_MODES = (
    Mode("--bare", "CLAUDE_CODE_SIMPLE", "runs no hooks"),
    Mode("--safe-mode", "CLAUDE_CODE_SAFE_MODE", "runs no hooks"),
    Mode("--no-session-persistence", "CLAUDE_CODE_SKIP_PROMPT_HISTORY", "writes no transcript"),
)
