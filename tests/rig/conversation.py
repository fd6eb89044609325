"""What the scripted model needs to know about one Messages API request."""

import re
from dataclasses import dataclass, field
from typing import Any

WORKER_PROMPT = "You are {name}. Keep running the checks."
_WORKER = re.compile(r"You are (worker-\d+)\.")


@dataclass(frozen=True)
class Conversation:
    agent: str  # "main", "worker-N", "compaction", or "side" (tool-less, such as a title)
    turn: int  # assistant turns so far
    newest: str  # all text after the last assistant turn, tool results included
    body: dict[str, Any] = field(repr=False)  # the whole request


def parse(body: dict[str, Any]) -> Conversation:
    messages = body.get("messages", [])
    replies = [i for i, m in enumerate(messages) if m["role"] == "assistant"]
    opening = _text(messages[: replies[0]] if replies else messages)
    newest = _text(messages[replies[-1] + 1 :] if replies else messages)
    if "<summary> block" in newest:
        agent = "compaction"
    elif not body.get("tools"):
        agent = "side"
    elif worker := _WORKER.search(opening):
        agent = worker[1]
    else:
        agent = "main"
    return Conversation(agent, len(replies), newest, body)


def _text(node: Any) -> str:
    """Flatten messages, content blocks and tool results to their text."""
    if isinstance(node, str):
        return node
    if isinstance(node, list):
        return "\n".join(map(_text, node))
    return _text(node.get("text") or node.get("content") or "")
