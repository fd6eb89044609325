"""The scripted models: each maps a conversation to the next reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rig.billing import STANDARD, Usage
from rig.conversation import WORKER_PROMPT, Conversation

WORKERS = 3


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = STANDARD


Model = Callable[[Conversation], Reply]


def bash(command: str) -> ToolCall:
    return ToolCall("Bash", {"command": command, "description": "Run the next check"})


def script(*calls: ToolCall) -> Model:
    """Make each call in a turn of its own, then answer."""

    def reply(chat: Conversation) -> Reply:
        return Reply("Next step.", (calls[chat.turn],)) if chat.turn < len(calls) else done(chat)

    return reply


def runaway(chat: Conversation) -> Reply:
    """Ask for one more command, whatever became of the last."""
    call = bash(f"mktemp $RIG_MARKERS/{chat.agent}.XXXXXXXX")
    return Reply("Running the next check.", (call,))


def five_commands(chat: Conversation) -> Reply:
    """Five commands and an answer; five more each time the session is resumed."""
    return runaway(chat) if chat.turn % 6 < 5 else done(chat)


def two_commands(chat: Conversation) -> Reply:
    return growing(chat) if chat.turn < 2 else done(chat)


def failing_command(chat: Conversation) -> Reply:
    return script(bash("ls missing"))(chat)


def done(chat: Conversation) -> Reply:
    return Reply("All checks are done.")


def growing(chat: Conversation) -> Reply:
    """Write a prefix to the cache, then read it back and add to it on every turn."""
    prefix, step = 1000, 1000
    if chat.turn == 0:
        usage = Usage(input=4, output=100, cache_write_1h=prefix)
    else:
        cached = prefix + step * (chat.turn - 1)
        usage = Usage(input=4, output=100, cache_read=cached, cache_write_5m=step)
    return replace(runaway(chat), usage=usage)


def lifelike(model: Model) -> Model:
    """Follow `model` with token counts of real size; every twentieth request misses the cache."""

    def reply(chat: Conversation) -> Reply:
        context, step = 24_000 + 1500 * chat.turn, 1500
        written = context if chat.turn % 20 == 0 else step
        tier = "cache_write_1h" if chat.agent == "main" else "cache_write_5m"
        output = 4000 if chat.turn % 7 == 6 else 600
        usage = Usage(input=4, output=output, cache_read=context - written, **{tier: written})
        return replace(model(chat), usage=usage)

    return reply


def cooperative(model: Model) -> Model:
    """Follow `model` until told to wrap up."""

    def reply(chat: Conversation) -> Reply:
        if "wrap up" in chat.newest.lower():
            return Reply(f"partial results: {chat.agent} stopped after {chat.turn} turns")
        return model(chat)

    return reply


def fanout(worker: Model, then: Model, *, background: bool = False, at_turn: int = 0) -> Model:
    """Start the workers in one turn; the main agent follows `then` afterwards."""

    def reply(chat: Conversation) -> Reply:
        if chat.agent != "main":
            return worker(chat)
        if chat.turn != at_turn:
            return then(chat)
        calls = tuple(spawn(f"worker-{n + 1}", background) for n in range(WORKERS))
        return Reply("Splitting the checks between workers.", calls)

    return reply


def spawn(name: str, background: bool = False) -> ToolCall:
    return ToolCall(
        "Agent",
        {
            "description": f"Checks for {name}",
            "prompt": WORKER_PROMPT.format(name=name),
            "subagent_type": "general-purpose",
            "run_in_background": background,
        },
    )


SCENARIOS: dict[str, Model] = {
    "runaway": runaway,
    "five-commands": five_commands,
    "runaway-growing": growing,
    "runaway-fanout": fanout(runaway, runaway),
    "runaway-background": fanout(runaway, runaway, background=True),
    "cooperative": cooperative(runaway),
    "cooperative-fanout": cooperative(fanout(runaway, runaway)),
    "three-subagents": fanout(two_commands, done),
    "answer": done,
    "failing-command": failing_command,
}
