"""What a subagent's own files say about it."""

from typing import Any

from brake._core import subagent_files
from brake.base.files import read_object
from brake.claude.transcripts import blocks, member, newest_entries, text_of

_EXCERPT = 200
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
    for entry in newest_entries(transcript, [b'"assistant"']):
        is_by_a_mod = str(member(entry, "message").get("id")).startswith(_BY_A_MOD)
        said = text_of(blocks(entry), "\n")
        if said and entry.get("type") == "assistant" and not is_by_a_mod:
            return said[:_EXCERPT]
    return None
