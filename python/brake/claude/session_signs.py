"""What no event tells of a session: who started it, an Esc, and commands waiting in its queue."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from brake._core import Hold, parse_json
from brake.base import paths
from brake.base.process_info import arguments_of, environment_of, parent_of
from brake.base.processes import pid_of
from brake.claude.files import process_record
from brake.claude.folders import claude_path
from brake.claude.models import option_value
from brake.claude.protocol import command_words
from brake.claude.transcripts import transcript_tail
from brake.events.event import Event

# Claude Code gives hooks their own session's id, so the parent's needs a variable of its own.
_PARENT_VARIABLE = "BRAKE_PARENT_SESSION"
_MOST_GENERATIONS = 32
_INTERRUPTED = b'"text":"[Request interrupted by user'
_LAST_MESSAGES_BYTES = 16 << 10
_QUEUE_BYTES = 256 << 10


class Starter(NamedTuple):
    session_id: str
    from_shell: bool
    """Otherwise it was a hook, or the lead of a team."""


def starters(event: Event) -> Iterator[Starter]:
    """The sessions that may have started this one, the surest first."""
    pid, shells = pid_of(event.process), event.env.get(_PARENT_VARIABLE, "")
    if pid:
        if lead := option_value(arguments_of(pid) or [], "--parent-session-id"):
            yield Starter(lead, from_shell=False)
        if inherited := environment_of(pid).get("CLAUDE_CODE_SESSION_ID"):
            yield Starter(inherited, from_shell=inherited == shells)
        # A script may clear the environment, and Windows does not show the one inherited.
        for _ in range(_MOST_GENERATIONS):
            if (pid := parent_of(pid)) <= 1:
                break
            if isinstance(above := process_record(claude_path(), pid).get("sessionId"), str):
                yield Starter(above, from_shell=above == shells)
    if shells:
        yield Starter(shells, from_shell=True)


def name_session_to_its_shell(event: Event) -> None:
    """At a session's start. Claude Code runs this file before each of the agent's commands."""
    session_id = event.session_id
    if (script := event.env.get("CLAUDE_ENV_FILE")) and paths.safe_name(session_id) == session_id:
        with open(script, "ab") as file:
            file.write(f"export {_PARENT_VARIABLE}={session_id}\n".encode())


def was_interrupted(transcript: str, hold: Hold) -> bool:
    """Whether the user has ended the request that `hold` is for. Esc fires no hook."""
    # Each Claude Code publishes its status beside its `projects` folder.
    folder = os.path.dirname(os.path.dirname(os.path.dirname(transcript)))
    status = process_record(folder, pid_of(hold.pid))
    since_ms = status.get("statusUpdatedAt")
    is_idle = status.get("status") == "idle" and status.get("sessionId") == hold.session_id
    if is_idle and isinstance(since_ms, int) and since_ms > hold.taken_ms:
        return True
    # Background agents keep a session busy, so its main agent is known by its last message.
    lines = [] if hold.agent_id else _last_lines(transcript, _LAST_MESSAGES_BYTES)
    seconds, ms = divmod(hold.taken_ms, 1000)
    taken = time.strftime(f"%Y-%m-%dT%H:%M:%S.{ms:03}Z", time.gmtime(seconds)).encode()
    stamps = (line.partition(b'"timestamp":"')[2] for line in lines if _INTERRUPTED in line)
    return any(stamp[: len(taken)] > taken for stamp in stamps)


def queued_commands(transcript: str) -> list[tuple[str, list[str]]]:
    """The words after each `/brake` that waits behind a turn, with the time when it was typed."""
    queue: list[tuple[str, str]] = []
    for line in _last_lines(transcript, _QUEUE_BYTES):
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


def _last_lines(transcript: str, most_bytes: int) -> list[bytes]:
    try:
        return transcript_tail(transcript, most_bytes).splitlines()
    except OSError:
        return []
