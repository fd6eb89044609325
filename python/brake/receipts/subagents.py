"""What a subagent's own files say about it."""

from typing import Any

from brake._core import parse_json, subagent_files
from brake.base.files import read_object
from brake.claude.files import transcript_tail

_EXCERPT = 200
_TAIL_BYTES = (64 << 10, 4 << 20)
# The id of an answer that a mod gave in the model's place, such as our refusal.
_BY_A_MOD = "msg_hook_"


def description(transcript: str) -> dict[str, Any]:
    """The `.meta.json` beside a subagent's transcript."""
    return read_object(transcript.removesuffix(".jsonl") + ".meta.json")


def spawned_by(main_transcript: str, tool_use_id: str) -> str | None:
    for name, path, _ in subagent_files(main_transcript):
        if description(path).get("toolUseId") == tool_use_id:
            return name
    return None


def last_message(transcript: str) -> str | None:
    """The start of the last thing that the agent said."""
    try:
        for length in _TAIL_BYTES:
            tail = transcript_tail(transcript, length)
            for line in reversed(tail.split(b"\n")):
                if b'"assistant"' in line and (text := _said(line)):
                    return text[:_EXCERPT]
            if len(tail) < length:
                break
    except OSError:
        pass
    return None


def _said(line: bytes) -> str:
    try:
        entry = parse_json(line)
        if entry["type"] != "assistant" or entry["message"].get("id", "").startswith(_BY_A_MOD):
            return ""
        content = entry["message"]["content"]
        if isinstance(content, str):
            return content
        return "\n".join(block["text"] for block in content if block["type"] == "text")
    except (ValueError, KeyError, TypeError, AttributeError):
        return ""
