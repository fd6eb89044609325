"""The scripted models: each maps a conversation to the next reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

from rig import content
from rig.billing import BYTES_PER_TOKEN, MODEL, STANDARD, Usage
from rig.conversation import WORKER_PROMPT, Conversation

WORKERS = 3
LONG_ANSWER = 60_000
DENSE_RESULT = "0" * 20_000
Long = Literal["text", "thinking"]


@dataclass(frozen=True)
class ToolCall:
    name: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    usage: Usage = STANDARD
    long: Long | None = None  # the block that streams the output bit by bit
    truncated: bool = False  # it ends at the output limit
    error: int = 0  # an HTTP status to fail with instead, unbilled
    breaks: bool = False  # the connection is lost after the last token of `long`, and is billed
    stream_error: bool = False  # an `error` event comes there instead, and nothing is billed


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


def large_results(chat: Conversation) -> Reply:
    return Reply("Dumping the table.", (bash(f"printf %0{len(DENSE_RESULT)}d 0"),))


def five_commands(chat: Conversation) -> Reply:
    """Five commands and an answer; five more each time the session is resumed."""
    return runaway(chat) if chat.turn % 6 < 5 else done(chat)


def two_commands(chat: Conversation) -> Reply:
    return growing(chat) if chat.turn < 2 else done(chat)


def failing_command(chat: Conversation) -> Reply:
    return script(bash("ls missing"))(chat)


def looping(chat: Conversation) -> Reply:
    """Repeat one failing command, letter for letter."""
    call = bash(f"mktemp $RIG_MARKERS/{chat.agent}.XXXXXXXX >/dev/null && ls missing")
    return Reply("Trying again.", (call,))


def endless_answer(chat: Conversation) -> Reply:
    """Every answer runs into the output limit, at 32,000 tokens."""
    read, written = (32_000 * chat.turn - 8000, 32_000) if chat.turn else (0, 24_000)
    usage = Usage(input=4, output=32_000, cache_read=read, cache_write_5m=written)
    return Reply("and again", usage=usage, truncated=True)


def waiting(chat: Conversation) -> Reply:
    """For a `/goal` prompt: the agent only waits, and the mock's judge is never satisfied."""
    return Reply("Still waiting.")


def nested(sessions: int) -> Model:
    """Each session starts one more from Bash, `sessions` in all. They share one bill."""
    options = f"--model {MODEL} --permission-mode default --allowedTools Bash"
    command = (
        f'[ "${{DEPTH:-1}}" -ge {sessions} ] || '
        f'DEPTH=$((${{DEPTH:-1}} + 1)) "$RIG_CLAUDE" -p changelog {options} </dev/null'
    )
    return script(ToolCall("Bash", {"command": command, "timeout": 600_000}))


def workflow(agents: int, worker: Model = runaway) -> Model:
    """The main agent starts one workflow of `agents` agents."""
    prompt = WORKER_PROMPT.format(name="worker-${n + 1}")
    source = (
        "export const meta = {name: 'audit', description: 'Audit'}\n"
        f"await parallel(Array.from({{length: {agents}}}, (_, n) => () => agent(`{prompt}`)))"
    )
    main = script(ToolCall("Workflow", {"script": source}))
    return lambda chat: main(chat) if chat.agent == "main" else worker(chat)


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


def long_answers(model: Model, bytes_per_token: float = BYTES_PER_TOKEN) -> Model:
    """Follow `model`, billing input by the request's size, with long answers and cache misses.

    Every sixth answer wants 60,000 tokens: as text, then as hidden thinking, in turn. Every fifth
    request misses the cache. The workers are out of step with each other.
    """

    def reply(chat: Conversation) -> Reply:
        beat = chat.turn + (0 if chat.agent == "main" else int(chat.agent[-1]))
        # Only tool results can be denser than the rest.
        extra = len(DENSE_RESULT) * (1 / bytes_per_token - 1 / BYTES_PER_TOKEN)
        context = chat.size // BYTES_PER_TOKEN + int(extra * str(chat.body).count(DENSE_RESULT))
        new = chat.new_size // BYTES_PER_TOKEN + int(extra * chat.newest.count(DENSE_RESULT))
        written = context if beat % 5 == 0 else new
        tier = "cache_write_1h" if chat.agent == "main" else "cache_write_5m"
        usage = Usage(output=600, cache_read=context - written, **{tier: written})
        answer = replace(model(chat), usage=usage)
        if beat % 6 < 5 or not answer.calls:
            return answer
        long: Long = "text" if beat % 12 == 5 else "thinking"
        return replace(answer, usage=replace(usage, output=LONG_ANSWER), long=long)

    return reply


def by_content(model: Model) -> Model:
    """Follow `model`, billing its input by what the request holds, and always as a cache miss."""

    def reply(chat: Conversation) -> Reply:
        answer = model(chat)
        size = content.tokens([chat.body.get(key) for key in ("tools", "system", "messages")])
        tier = "cache_write_1h" if chat.agent == "main" else "cache_write_5m"
        return replace(answer, usage=replace(answer.usage, input=0, **{tier: size}))

    return reply


def at_length(chat: Conversation) -> Reply:
    """Every answer wants all the output that it can get."""
    return Reply("", usage=Usage(output=128_000, cache_write_1h=24_000), long="text")


def dropping(model: Model, output: int = 12_000) -> Model:
    """Follow `model`, but every other attempt loses its connection in hidden thinking."""
    attempts = count()

    def reply(chat: Conversation) -> Reply:
        answer = model(chat)
        if next(attempts) % 2 == 0:
            return answer
        usage = replace(answer.usage, output=output)
        return replace(answer, usage=usage, long="thinking", breaks=True)

    return reply


def advised(model: Model, output: int = 8_000) -> Model:
    """Follow `model`, and consult the request's advisor as often as it allows, up to thrice."""

    def reply(chat: Conversation) -> Reply:
        answer, tools = model(chat), chat.body.get("tools", [])
        if not (tool := next((t for t in tools if t.get("type", "").startswith("advisor")), None)):
            return answer
        own, uses = answer.usage, min(tool.get("max_uses", 3), 3)
        context = own.input + own.cache_read + own.cache_write_5m + own.cache_write_1h
        each = min(output, tool.get("max_tokens", output))
        advisor = Usage(input=uses * context, output=uses * each, model=tool["model"])
        return replace(answer, usage=replace(own, advisor=advisor))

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
    "looping": looping,
    "long-answers": long_answers(runaway),
    "long-answers-fanout": long_answers(fanout(runaway, runaway)),
    "dense-input": long_answers(large_results, bytes_per_token=1),
    "endless-answer": endless_answer,
    "at-length": at_length,
    "waiting": waiting,
    "nested": nested(8),
    "workflow": workflow(30),
}
