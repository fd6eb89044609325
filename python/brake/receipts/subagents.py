"""What a subagent's own files say about it."""

from collections.abc import Iterator
from typing import Any

from brake._core import subagent_files
from brake.base.files import read_object
from brake.base.text import printable
from brake.claude.transcripts import blocks, member, newest_entries, text_of

_EXCERPT = 200
_LONGEST_SAYING = 1_500
_LONGEST_CALL = 160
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
    for content in _newest_answers(transcript):
        if said := text_of(content, "\n"):
            return said[:_EXCERPT]
    return None


def work_so_far(transcript: str, most: int) -> str:
    """The latest of what the agent said and called that fit in `most` characters, a line each."""
    lines: list[str] = []
    for block in (b for content in _newest_answers(transcript) for b in reversed(content)):
        if block.get("type") == "text":
            line = f"- said: {block.get('text')}"[: max(_EXCERPT, min(_LONGEST_SAYING, most // 2))]
        elif block.get("type") == "tool_use":
            given = ", ".join(str(value) for value in member(block, "input").values())
            line = f"- called {block.get('name')}: {given}"[:_LONGEST_CALL]
        else:
            continue
        if (most := most - len(line) - 1) < 0:
            break
        lines.append(printable(line))
    return "\n".join(reversed(lines))


def _newest_answers(transcript: str) -> Iterator[list[dict[str, Any]]]:
    for entry in newest_entries(transcript, [b'"assistant"']):
        is_by_a_mod = str(member(entry, "message").get("id")).startswith(_BY_A_MOD)
        if entry.get("type") == "assistant" and not is_by_a_mod:
            yield blocks(entry)
