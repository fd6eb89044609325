"""The main thread as calls and tool uses. Tokens and rates come from the ledger."""

from __future__ import annotations

from brake.budget.estimate import context_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable
    from typing import TypeVar

    from brake._core import Prices, Rates, Request

    Key = TypeVar("Key", bound=Hashable)

EDITS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_SEARCH_PROGRAMS = ("grep", "rg", "find", "egrep", "fd", "ag")


class ToolUse:
    __slots__ = ("agent", "call", "detail", "error", "id", "name", "size", "subject", "tokens")

    def __init__(self, tool_use_id: str, name: str, subject: str, detail: str) -> None:
        self.id = tool_use_id
        self.name = name
        self.subject = subject
        """The path, command, URL, pattern or subagent type."""
        self.detail = detail
        """The range of a read, the folder of a search, or that a command ran in the background."""
        self.size = 0
        """Of the result, in characters."""
        self.tokens = 0
        """Of the result; 0 until a request has carried it."""
        self.error = ""
        """How a failed result begins."""
        self.agent = ""
        self.call: ModelCall

    @property
    def explores(self) -> bool:
        if self.name != "Bash":
            return self.name in ("Read", "Grep", "Glob")
        command = self.subject
        if command.startswith("cd "):
            command = command.partition("&&")[2]
        words = command.split(None, 2)
        return words[:2] == ["git", "grep"] or (bool(words) and words[0] in _SEARCH_PROGRAMS)

    @property
    def mcp_server(self) -> str:
        return self.name.split("__")[1] if self.name.startswith("mcp__") else ""


class ModelCall:
    """One request of the main thread."""

    def __init__(self, request: Request, index: int) -> None:
        self.request = request
        self.index = index
        self.context = context_of(request)
        self.written = request.cache_write_5m + request.cache_write_1h
        self.tools: list[ToolUse] = []
        self.turn = 0
        """From 1; 0 if the transcript is gone."""
        self.stretch = 0
        """How many compactions came before it."""
        self.thinking_blocks = 0
        self.visible_size = 0
        """Characters of text and tool input."""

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
        """Whether it runs or edits anything."""
        return any(tool.name == "Bash" or tool.name in EDITS for tool in self.tools)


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
        self.subagent_starts: dict[str, Request] = {}

    def named(self, *names: str) -> list[ToolUse]:
        return [tool for tool in self.tools if tool.name in names]

    def edited(self) -> set[str]:
        return {tool.subject for tool in self.named(*EDITS)}

    def turns(self) -> list[list[ModelCall]]:
        turns: dict[int, list[ModelCall]] = {}
        for call in self.calls:
            if call.turn:
                turns.setdefault(call.turn, []).append(call)
        return list(turns.values())

    def rewritten(self, call: ModelCall) -> int:
        """Tokens that the call before had sent too, and that this one did not find cached."""
        previous = self.calls[call.index - 1]
        if not call.index or previous.stretch != call.stretch:
            return 0
        return max(0, min(previous.context, call.context) - call.request.cache_read)


def grouped(
    tools: Iterable[ToolUse], key: Callable[[ToolUse], Key], at_least: int = 1
) -> list[list[ToolUse]]:
    """The largest group first."""
    groups: dict[Key, list[ToolUse]] = {}
    for tool in tools:
        groups.setdefault(key(tool), []).append(tool)
    return sorted((g for g in groups.values() if len(g) >= at_least), key=len, reverse=True)
