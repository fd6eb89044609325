"""Lay what a transcript says over the ledger's requests."""

import dataclasses
from collections.abc import Iterable

from brake._core import Ledger, Prices, Request
from brake.claude.transcripts import (
    Entry,
    as_blocks,
    blocks,
    main_entries,
    member,
    newest_main_entries,
    text_of,
    time_ms,
)
from brake.thermostat.conversation import Conversation, ModelCall, ToolUse
from brake.thermostat.figures import is_main, last_requests

WINDOW = 30
MOST_REQUESTS_IN_A_HOOK = 1000
"""`read_whole` keeps every call in memory, and the process that answers hooks lives long."""
_MOST_TAIL_CALLS = 90
_IMAGE_SIZE = 4000  # About 1,600 tokens.
_SUBJECTS = {
    **dict.fromkeys(("Read", "Edit", "Write", "MultiEdit"), "file_path"),
    "NotebookEdit": "notebook_path",
    "Bash": "command",
    "WebFetch": "url",
    "Grep": "pattern",
    "Glob": "pattern",
    "Agent": "subagent_type",
}
_WRITTEN_BY_CLAUDE_CODE = (
    "<local-command-",
    "<task-notification>",
    "<system-reminder>",
    "<bash-stdout>",
    "[Request interrupted",
    "Stop hook feedback",
    "Operation stopped by hook",
)


def read_whole(path: str, requests: list[Request]) -> Conversation:
    """With the transcript gone there are calls, but no tools or turns."""
    reader = _ConversationReader(main_entries(path))
    conversation = reader.over(requests)
    first = next(iter(reader.responses.values()), None)
    # A transcript that begins in mid-conversation does not show what loaded at the start.
    if first and first.turn and not first.segment and reader.first_is_own:
        conversation.overhead = max(0, conversation.calls[0].context - reader.opening_size // 4)
    return conversation


def read_latest(ledger: Ledger, prices: Prices, session_id: str, path: str) -> Conversation:
    """The last WINDOW tool calls, and at least as many calls."""
    reader = _ConversationReader(_last_entries(path, WINDOW))
    conversation = reader.over(last_requests(ledger, prices, session_id, len(reader.responses)))
    conversation.tools = conversation.tools[-WINDOW:]
    conversation.latest = conversation.calls[-WINDOW:]
    return conversation


def count_turns(path: str, since_ms: int) -> int:
    """The prompts that were answered from `since_ms` on. It keeps nothing in memory."""
    turns, is_open = 0, False
    for entry in main_entries(path):
        if entry["type"] == "user":
            is_open = is_open or _is_prompt(entry)
        elif entry["type"] == "assistant" and is_open:
            # What a fork copied, or a resume wrote again, has an earlier time.
            if (at_ms := time_ms(entry)) >= since_ms:
                turns, since_ms = turns + 1, at_ms
            is_open = False
    return turns


def _is_prompt(entry: Entry) -> bool:
    content = blocks(entry)
    if entry.get("isMeta") or entry.get("isCompactSummary"):
        return False
    if all(block.get("type") == "tool_result" for block in content):
        return False
    return not text_of(content).strip().startswith(_WRITTEN_BY_CLAUDE_CODE)


@dataclasses.dataclass(slots=True)
class _RecordedResponse:
    """The entries of one request."""

    counts: tuple[int, int]
    turn: int
    segment: int
    tools: list[ToolUse] = dataclasses.field(default_factory=list)
    thinking_blocks: int = 0
    visible_size: int = 0


class _ConversationReader:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.responses: dict[object, _RecordedResponse] = {}
        self.tools: dict[str, ToolUse] = {}
        self.prompts = [0]
        self.segment = 0
        self.first_is_own = False
        self.opening_size = 0
        """Of what the user sent before the first response, in characters."""
        seen: set[int] = set()
        for entry in entries:
            # Resuming can append earlier entries again.
            if uuid := entry.get("uuid"):
                if (mark := hash(str(uuid))) in seen:
                    continue
                seen.add(mark)
            if entry["type"] == "assistant":
                self._assistant(entry)
            elif entry["type"] == "user":
                self._user(entry)
            else:
                self.segment += 1

    def _assistant(self, entry: Entry) -> None:
        message = member(entry, "message")
        if message.get("model") == "<synthetic>":
            return
        usage = member(message, "usage")
        counts = (_count(usage, "input_tokens"), _count(usage, "cache_read_input_tokens"))
        key = (str(entry.get("requestRef") or message.get("id") or entry.get("uuid")), counts)
        response = self.responses.get(key)
        if response is None:
            response = self.responses[key] = _RecordedResponse(
                counts, len(self.prompts) - 1, self.segment
            )
        for block in blocks(entry):
            kind = block.get("type")
            if kind in ("thinking", "redacted_thinking"):
                response.thinking_blocks += 1
            elif kind == "text":
                response.visible_size += len(str(block.get("text")))
            elif kind == "tool_use" and str(block.get("id")) not in self.tools:
                tool = _tool_use(block)
                self.tools[tool.id] = tool
                response.tools.append(tool)
                response.visible_size += sum(len(str(v)) for v in member(block, "input").values())

    def _user(self, entry: Entry) -> None:
        content = blocks(entry)
        results = [block for block in content if block.get("type") == "tool_result"]
        for block in results:
            if tool := self.tools.get(str(block.get("tool_use_id"))):
                parts = as_blocks(block.get("content"))
                text = text_of(parts)
                tool.size = _size(parts)
                tool.result = hash((text, *(str(member(p, "source").get("data")) for p in parts)))
                if block.get("is_error") and not (tool.name == "Bash" and _ran(text, entry)):
                    tool.error = text[:80] or "error"
                tool.agent = str(member(entry, "toolUseResult").get("agentId") or "")
        text = text_of(content).strip()
        if not self.responses and not text.startswith("<system-reminder>"):
            self.opening_size += _size(content)
        if _is_prompt(entry):
            self.prompts.append(0 if text.startswith(("<command-", "<bash-")) else len(text))

    def over(self, requests: list[Request]) -> Conversation:
        main = filter(is_main, requests)
        conversation = Conversation([ModelCall(request, i) for i, request in enumerate(main)])
        for request in requests:
            if request.agent_id and not request.aside:
                conversation.subagents.setdefault(request.agent_id, []).append(request)
        conversation.compactions = self.segment
        matches = self._matches(conversation.calls)
        turn, segment, prompt = 0, 0, -1
        for call in conversation.calls:
            if response := matches.get(call.index):
                if response.turn != prompt:
                    turn, prompt = turn + 1, response.turn
                    conversation.prompts += filter(None, [self.prompts[prompt]])
                segment = response.segment
                call.tools = response.tools
                call.thinking_blocks = response.thinking_blocks
                call.visible_size = response.visible_size
            call.turn, call.segment = turn, segment
            for tool in call.tools:
                tool.call = call
                conversation.tools.append(tool)
            if call.index:
                _count_results(conversation.calls[call.index - 1], call)
        self.first_is_own = matches.get(0) is next(iter(self.responses.values()), None)
        return conversation

    def _matches(self, calls: list[ModelCall]) -> dict[int, _RecordedResponse]:
        """Paired from the end, so that the history a fork copied is what stays unpaired."""
        waiting: dict[tuple[int, int], list[_RecordedResponse]] = {}
        for response in self.responses.values():
            waiting.setdefault(response.counts, []).append(response)
        return {
            call.index: alike.pop()
            for call in reversed(calls)
            if (alike := waiting.get((call.request.input, call.request.cache_read)))
        }


def _count_results(call: ModelCall, following: ModelCall) -> None:
    """Share the context's growth among a call's results, as far as their size can explain it."""
    size = sum(tool.size for tool in call.tools)
    if not size or following.segment != call.segment:
        return
    growth = following.context - call.context - call.request.output
    if growth <= 0:
        growth = min(size // 4, following.context - following.request.cache_read)
    tokens = min(growth, size * 2 // 5)
    for tool in call.tools:
        tool.tokens = tokens * tool.size // size


def _tool_use(block: Entry) -> ToolUse:
    name, given = str(block.get("name")), member(block, "input")
    name = "Agent" if name == "Task" else name
    subject = str(given.get(_SUBJECTS.get(name, "")) or "").strip()
    detail = ""
    if name == "Read":
        detail = f"{given.get('offset')} {given.get('limit')} {given.get('pages')}"
    elif name in ("Grep", "Glob"):
        detail = str(given.get("path") or "")
    elif name == "WebFetch":
        detail = str(given.get("prompt"))
    elif name == "Bash" and given.get("run_in_background"):
        detail = "background"
    elif name == "Agent":
        subject = subject or "general-purpose"
    return ToolUse(str(block.get("id")), name, subject, detail)


def _ran(error: str, entry: Entry) -> bool:
    """Older versions give a failed command's output without its exit code."""
    return error.startswith("Exit code") or str(entry.get("version")).startswith(("1.", "2.0."))


def _size(parts: list[Entry]) -> int:
    return len(text_of(parts)) + _IMAGE_SIZE * sum(part.get("type") == "image" for part in parts)


def _count(usage: Entry, key: str) -> int:
    value = usage.get(key)
    return value if isinstance(value, int) and value > 0 else 0


def _last_entries(path: str, count: int) -> list[Entry]:
    """Oldest first, reaching back over `count` calls and `count` tool calls."""
    entries, tools = [], 0
    calls: set[str] = set()
    for entry in newest_main_entries(path):
        if entry["type"] == "assistant":
            call = str(member(entry, "message").get("id"))
            enough = count if tools >= count else _MOST_TAIL_CALLS
            if call not in calls and len(calls) >= enough:
                break
            calls.add(call)
            tools += sum(block.get("type") == "tool_use" for block in blocks(entry))
        entries.append(entry)
    return entries[::-1]
