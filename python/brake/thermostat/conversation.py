"""The main thread as calls and tool uses. Tokens and rates come from the ledger."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from brake._core import Prices, Rates, Request
from brake.budget.estimate import context_of

Key = TypeVar("Key", bound=Hashable)
EDITS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_LOOKING_TOOLS = (
    *("Read", "Grep", "Glob", "LS", "LSP", "WebFetch", "WebSearch", "ToolSearch", "BashOutput"),
    *("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TaskOutput"),
)
_SEARCHES = ("grep", "rg", "find", "egrep", "fd", "ag", "git grep")
_LOOKS = (
    *_SEARCHES,
    *("cd", "ls", "pwd", "cat", "head", "tail", "wc", "echo", "sleep", "sort", "sed -n"),
    *("git status", "git diff", "git log", "git show"),
)
_WRITES = ("git", "sed -i", "perl -pi", "tee", "mv", "cp", "rm", "patch")


@dataclass(eq=False, slots=True)
class ToolUse:
    id: str
    name: str
    subject: str
    """The path, command, URL, pattern or subagent type."""
    detail: str
    """A read's range, a search's folder, a fetch's question, or `background` for a command."""
    result: int = 0
    """A hash of it."""
    size: int = 0
    """Of the result, in characters."""
    tokens: int = 0
    """Of the result; 0 until a request has carried it."""
    error: str = ""
    """How the result begins if the call failed. A command that ran and failed has none."""
    agent: str = ""
    call: "ModelCall" = field(init=False, repr=False)

    @property
    def explores(self) -> bool:
        if self.name != "Bash":
            return self.name in ("Read", "Grep", "Glob")
        return searches(self.subject)

    @property
    def mcp_server(self) -> str:
        return self.name.split("__")[1] if self.name.startswith("mcp__") else ""


@dataclass(eq=False, slots=True)
class ModelCall:
    """One request of the main thread."""

    request: Request
    index: int
    tools: list[ToolUse] = field(default_factory=list)
    turn: int = 0
    """From 1; 0 if the transcript is gone."""
    segment: int = 0
    """How many compactions came before it."""
    thinking_blocks: int = 0
    visible_size: int = 0
    """Characters of text and tool input."""

    @property
    def context(self) -> int:
        return context_of(self.request)

    @property
    def written(self) -> int:
        return self.request.cache_write_5m + self.request.cache_write_1h

    def rates(self, prices: Prices, model: str = "") -> Rates:
        """Its own, or what it would have paid on `model`."""
        request = self.request
        return prices.rates(
            model or request.model,
            request.at_ms,
            fast=request.fast and not model,
            region=request.region,
            prompt=self.context,
        )

    @property
    def visible_tokens(self) -> int:
        """Its output without the thinking."""
        output = self.request.output
        return min(output, self.visible_size * 2 // 5) if self.thinking_blocks else output

    @property
    def acts(self) -> bool:
        """Whether it runs, edits or hands over anything."""
        return any(
            tool.name in ("Bash", "Agent") or not only_looks(tool.name, tool.subject)
            for tool in self.tools
        )


class Conversation:
    def __init__(self, calls: list[ModelCall]) -> None:
        self.calls = calls
        self.latest = calls
        """The calls to look at; earlier ones are here only for their tools."""
        self.tools: list[ToolUse] = []
        self.prompts: list[int] = []
        """The length of each prompt that a person typed."""
        self.compactions = 0
        self.overhead: int | None = None
        """Tokens that loaded before the first prompt; None for a fork, or with no transcript."""
        self.project = ""
        self.subagents: dict[str, list[Request]] = {}

    def named(self, *names: str) -> list[ToolUse]:
        return [tool for tool in self.tools if tool.name in names]

    def unedited_reads(self) -> list[ToolUse]:
        """A file must be read before it is edited, and one that has changed is news."""
        edited = self.edited()
        return [t for t in self.named("Read") if t.subject not in edited and not t.error]

    def edited(self) -> set[str]:
        """The files that a tool edited, and those read that a writing command names."""
        commands = (t.subject for t in self.named("Bash") if writes(t.subject))
        named = {_file_name(word.strip("'\";>")) for text in commands for word in text.split()}
        by_shell = {t.subject for t in self.named("Read") if _file_name(t.subject) in named}
        return by_shell | {tool.subject for tool in self.named(*EDITS)}

    def peak_context(self) -> int:
        return max((call.context for call in self.calls), default=0)

    def turns(self) -> list[list[ModelCall]]:
        turns: dict[int, list[ModelCall]] = {}
        for call in self.calls:
            if call.turn:
                turns.setdefault(call.turn, []).append(call)
        return list(turns.values())

    def rewritten(self, call: ModelCall) -> int:
        """Tokens that the call before had sent too, and that this one did not find cached."""
        previous = self.calls[call.index - 1]
        if not call.index or previous.segment != call.segment:
            return 0
        return max(0, min(previous.context, call.context) - call.request.cache_read)


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def grouped(
    tools: Iterable[ToolUse], key: Callable[[ToolUse], Key], at_least: int = 1
) -> list[list[ToolUse]]:
    """The largest group first."""
    groups: dict[Key, list[ToolUse]] = {}
    for tool in tools:
        groups.setdefault(key(tool), []).append(tool)
    return sorted((g for g in groups.values() if len(g) >= at_least), key=len, reverse=True)


def only_looks(tool: str, subject: str) -> bool:
    if tool == "Bash":
        return all(_runs(step, _LOOKS) and not _redirects(step) for step in _steps(subject))
    return tool in _LOOKING_TOOLS or (tool == "Agent" and subject in ("Explore", "Plan"))


def searches(command: str) -> bool:
    return _runs(next((s for s in _steps(command) if not _runs(s, ("cd",))), ""), _SEARCHES)


def writes(command: str) -> bool:
    """Whether it plainly changes files or the repository. Any unknown program may too."""
    return any(
        _redirects(step) or (_runs(step, _WRITES) and not _runs(step, _LOOKS))
        for step in _steps(command)
    )


def _steps(command: str) -> list[str]:
    for separator in ("&&", "||", ";", " | "):
        command = command.replace(separator, "\n")
    return [step.strip() for step in command.splitlines() if step.strip()]


def _runs(step: str, programs: tuple[str, ...]) -> bool:
    return any(step == program or step.startswith(program + " ") for program in programs)


def _redirects(step: str) -> bool:
    return any(not to.lstrip().startswith(("&", "/dev/")) for to in step.split(">")[1:])
