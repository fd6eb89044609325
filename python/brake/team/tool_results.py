"""How tool calls ended, from the transcript: PostToolBatch lists them but does not say."""

from __future__ import annotations

import os
import time

from brake._core import parse_json, subagent_files
from brake.claude.files import transcript_tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator

_TAIL_BYTES = 16 << 20
_ID = b'"tool_use_id"'


def transcript_of(session_transcript: str, agent_id: str) -> str:
    if not agent_id:
        return session_transcript
    files = subagent_files(session_transcript)
    return next((path for agent, path, _ in files if agent == agent_id), "")


def succeeded(
    path: str, keys: Collection[str], key_of: Callable[[str], str], wait_ms: int
) -> dict[str, bool]:
    """By key, for the calls whose results are written. That takes Claude Code about 0.1 s."""
    deadline, size = time.monotonic() + wait_ms / 1000, -1
    found: dict[str, bool] = {}
    try:
        while True:
            if size != (size := os.path.getsize(path)):
                for tool_use_id, ok in _results(path, lambda i: key_of(i) in keys):
                    found.setdefault(key_of(tool_use_id), ok)
                    if all(key in found for key in keys):
                        return found
            if time.monotonic() >= deadline:
                return found
            time.sleep(0.01)
    except (OSError, ValueError):
        return found


def _results(path: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, bool]]:
    """Newest first. Only the lines of wanted calls are parsed."""
    tail = transcript_tail(path, _TAIL_BYTES)
    at = len(tail)
    while (at := tail.rfind(_ID, 0, at)) >= 0:
        _, _, after = tail[at + len(_ID) : at + 256].partition(b'"')
        if not is_wanted(tool_use_id := after.partition(b'"')[0].decode(errors="replace")):
            continue
        try:
            line = parse_json(tail[tail.rfind(b"\n", 0, at) + 1 : tail.index(b"\n", at)])
            for block in line["message"]["content"]:
                if block["type"] == "tool_result" and block["tool_use_id"] == tool_use_id:
                    yield tool_use_id, block.get("is_error") is not True
        except (ValueError, LookupError, TypeError):
            continue  # Half written, or no tool result.
