"""`/brake` typed while agents are parked. Claude Code queues it behind their turn, but writes it
into the transcript at once."""

from __future__ import annotations

from brake._core import parse_json
from brake.claude.transcripts import transcript_tail
from brake.events.event import command_words
from brake.hooks.typed_commands import answer_brake
from brake.state.mod import ANSWERED_EARLY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.events.call import Call
    from brake.state.mod import EarlyAnswer

_TAIL_BYTES = 256 << 10


def answer_queued(call: Call) -> bool:
    """Whether there was a new one."""
    for queued_at, words in _queued(call.event.transcript_path):
        with call.ledger.transaction():
            if call.state.get(ANSWERED_EARLY, queued_at):
                continue
            early: EarlyAnswer = {"words": words, "prompt_id": None}
            call.state.set(ANSWERED_EARLY, early, queued_at)
        call.reply.tell_user(answer_brake(call, words, queued_at, is_parked=True))
    return bool(call.reply.for_user)


def _queued(transcript: str) -> list[tuple[str, list[str]]]:
    """Those still in the queue, each with the time at which it was typed."""
    try:
        lines = transcript_tail(transcript, _TAIL_BYTES).splitlines()
    except OSError:
        return []
    queue: list[tuple[str, str]] = []
    for line in lines:
        try:
            entry = parse_json(line) if line.startswith(b'{"type":"queue-operation"') else None
        except ValueError:
            continue  # It is still being written.
        if not entry:
            continue
        text = str(entry.get("content") or "")
        if entry.get("operation") == "enqueue":
            queue.append((str(entry.get("timestamp")), text))
        elif entry.get("operation") == "popAll":
            queue.clear()
        elif gone := [each for each in queue if text in ("", each[1])]:
            queue.remove(gone[0])
    commands = [(queued_at, command_words(text)) for queued_at, text in queue]
    return [(queued_at, words[1:]) for queued_at, words in commands if words[:1] == ["brake"]]
