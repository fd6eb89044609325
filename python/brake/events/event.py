"""The events of a session. `brake.claude` makes them from what Claude Code sends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, dataclass_transform

_T = TypeVar("_T")


class Tool(NamedTuple):
    id: str
    name: str
    input: Any
    result: Any = None

    def argument(self, name: str) -> str:
        value = self.input.get(name) if isinstance(self.input, dict) else None
        return value if isinstance(value, str) else ""


class Body(NamedTuple):
    """A request as it is sent, which only the mod sees."""

    max_tokens: int
    thinking_budget: int
    fast: bool = False


class ToolBounds(NamedTuple):
    """Of a tool that the API runs and bills for. A number that the request does not give is 0."""

    advisor: str
    """An advisor's model. Any other tool searches or fetches."""
    max_uses: int
    max_tokens: int


class Seen(NamedTuple):
    """What the mod can tell of a request's price: by its body or, under the guard, its session."""

    new_tokens: int = 0
    """Since the agent's last answer."""
    input_tokens: int = 0
    """All of it, measured only where no earlier response tells its size."""
    fast: bool | None = None
    server_tools: Sequence[ToolBounds] = ()


class Stream(NamedTuple):
    """What the mod saw pass of one attempt's answer."""

    ms: int
    thinking_ms: int
    tokens: int
    characters: int
    """These two measure its visible text."""
    counted_usd: float | None
    """What Claude Code's own total gained meanwhile, if that tells how the attempt ended."""


class Tokens(NamedTuple):
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int | None
    """A part of `cache_write`; None if the response did not say."""


Windows = Mapping[str, tuple[object, object]]
"""By config key, a plan window's percent used and the second of its reset, both unchecked."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
def _event(kind: type[_T]) -> type[_T]:
    """Events are never compared or printed, and making those methods would slow every start."""
    return dataclass(kind, frozen=True, kw_only=True, eq=False, repr=False)


@_event
class Event:
    """A text that is not known is empty."""

    name: str
    """As it came, for the log and the reply."""
    env: Mapping[str, str]
    process: int
    """The Claude Code that sent it, as `holder_id` names one."""
    launch_dir: str
    """Where the session began, which a `cd` by the agent does not move."""
    cwd: str
    session_id: str
    transcript_path: str
    agent_id: str
    """Empty for the main agent."""
    agent_type: str
    prompt_id: str
    model: str
    interactive: bool
    """The session runs in the terminal, and not under `-p` or the SDK."""
    hides_questions: bool


@_event
class SessionStart(Event):
    source: str
    """`startup`, `resume`, `fork`, `clear` or `compact`."""


@_event
class SessionEnd(Event):
    reason: str


@_event
class Prompt(Event):
    text: str
    command: Sequence[str]
    """A typed slash command's words."""
    is_notification: bool
    """Nobody typed it: a background task has ended."""
    ended_tasks: Sequence[str]


@_event
class ToolCall(Event):
    tool: Tool


class Spawn(ToolCall):
    """A tool call that starts a subagent."""


class OwnQuestion(Event):
    """The mod asks the person through a tool, and must be able to at a limit."""


@_event
class ToolEnd(Event):
    tool: Tool
    failed: bool
    was_spawn: bool
    ended_agent: str
    """The subagent whose work the call returns. One in the background has only begun."""


@_event
class ToolResults(Event):
    """The results of one response's tool calls, which the agent's next request carries."""

    tools: Sequence[Tool]
    oversized: bool
    """Part of it was too large to be read."""


class AgentStart(Event):
    pass


@_event
class AgentEnd(Event):
    """An agent has given its last answer, or has failed."""

    is_subagent: bool
    failed: bool
    answer: str
    is_mod_failure: bool
    """The answer is the mod's, which could not reach brake."""
    was_sent_back: bool
    """A Stop hook has already kept the agent going."""
    has_background_tasks: bool | None
    has_schedule: bool
    context_window: int

    @property
    def is_main_answer(self) -> bool:
        return not (self.is_subagent or self.failed)


@_event
class Redraw(Event):
    """The status line is about to be drawn."""

    total_usd: object
    """Claude Code's own total, unchecked."""
    windows: Windows
    fast_mode: bool | None


@_event
class ModEvent(Event):
    mod_root: str
    """Tells one copy of the mod from another."""
    attended: bool
    total_usd: object
    waiting: str
    """What the agent was told to wait for, if the mod now asks to hear of a change."""
    body: Body | None
    seen: Seen
    stream: Stream | None
    can_cap: bool
    output_limit: int
    """As in `Mod`."""
    cap_was: str
    """`accepted` or `rejected` by the API, where a capped request has just had its answer."""


@_event
class ModStart(ModEvent):
    is_first: bool
    """Claude Code is starting too. Otherwise the mod has only opened its pipe again."""


class AgentRequest(ModEvent):
    """An agent is about to make a request."""


class Send(ModEvent):
    """An admitted request has its body."""


class SideRequest(ModEvent):
    """One that is no part of a conversation, such as a title's."""


@_event
class Compaction(ModEvent):
    ahead: bool
    """It is made ahead of time, beside the agent's own request."""
    manual: bool
    """The user typed `/compact`."""
    confirmed: bool
    """The user has been told its price, and wants it."""


@_event
class Progress(ModEvent):
    """A request is still open."""

    ahead: bool


class Lost(ModEvent):
    """An attempt has streamed and broken off, and Claude Code makes another."""


@_event
class Response(ModEvent):
    tokens: Tokens
    answered_by: str
    """The model that the response names."""
    request_id: str
    sent_ms: int | None
    fast: bool
    aside: bool
    """It is a compaction's."""
    unfinished: bool
    """It was interrupted or has failed, so `tokens` lack its output."""
    ahead: bool
    windows: Windows
    model_windows: Windows | None
    """Weekly windows of single models, by the server's names. None if its headers are hidden."""
    account_id: str | None
    is_overage: bool
    is_past_plan: bool


@_event
class Command(ModEvent):
    """One of brake's slash commands, which the mod can answer without stopping a prompt."""

    command: Sequence[str]
    is_queued: bool = False
    """It was typed while agents are parked, and comes again after their turn."""


class TurnEnd(ModEvent):
    """Also of a turn that the user has interrupted."""


@_event
class Answered(ModEvent):
    """The user has answered a question."""

    choice: str
    amounts: Mapping[str, int]
    """By gauge key, the raise that was offered."""
    value: str
    text: str
    """What the user typed."""


GATES = (Prompt, ToolCall, ToolResults)
"""The events of settings hooks that lead to spend, and can be refused."""
