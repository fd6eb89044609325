"""The kinds of waste, and the detectors that find those worth an interruption."""

from dataclasses import dataclass
from typing import NamedTuple

from brake._core import Prices, Request
from brake.base.text import plural, printable
from brake.thermostat.bill import Bill, fresh_cost
from brake.thermostat.conversation import (
    Conversation,
    ModelCall,
    ToolUse,
    grouped,
    only_looks,
    writes,
)
from brake.thermostat.figures import short_count
from brake.thermostat.settings import ThermostatSettings

UPPER_BOUND = "The figure is an upper bound."
_MOST_QUOTED = 80
_SLEEP_UNITS = {"m": 60, "h": 3600}
_REPEATS = 3


class WasteKind(NamedTuple):
    category: str
    title: str


HEADINGS = {
    "model": "Model choice",
    "skill": "New skills to consider",
    "codegraph": "Better search tool for source files",
    "tool": "Better tool choices",
    "context": "Context hygiene",
    "cache": "Cache economics",
    "prompt": "Prompt patterns",
    "pricing": "Pricing changes",
}

KINDS = {
    "long_sleep": WasteKind("tool", "Long sleeps"),
    "cache_expiry": WasteKind("cache", "Expired cache"),
    "model_switch": WasteKind("context", "Model switches"),
    "reread": WasteKind("skill", "Files read again"),
    "reread_source": WasteKind("codegraph", "Source read again"),
    "refetch": WasteKind("skill", "Pages fetched again"),
    "repeated_search": WasteKind("skill", "Repeated searches"),
    "repeated_command": WasteKind("prompt", "Repeated commands"),
    "tool_errors": WasteKind("tool", "Failed tool calls"),
    "generated_folders": WasteKind("context", "Reading build folders"),
    "reread_after_compaction": WasteKind("context", "Reads after compaction"),
    "mcp_pile_up": WasteKind("tool", "MCP results"),
    "over_spawn": WasteKind("tool", "Many subagents"),
    "subagent_model": WasteKind("model", "Costly subagents"),
    "inline_work": WasteKind("tool", "Long answers"),
    "thinking": WasteKind("model", "Heavy thinking"),
    "low_cache_hit": WasteKind("context", "Cache misses"),
    "large_context": WasteKind("context", "Large context"),
    "exploration": WasteKind("tool", "Reads and searches"),
    "overhead": WasteKind("context", "Large start-up"),
    "costly_model": WasteKind("model", "Costly model"),
    "long_session": WasteKind("context", "Long sessions"),
    "short_prompts": WasteKind("prompt", "Short prompts"),
    "price_change": WasteKind("pricing", "Price changes"),
}


@dataclass(frozen=True, slots=True)
class Waste:
    kind: str
    evidence: str
    advice: str
    saving: int | None
    """None where no honest figure exists."""


def quoted(text: str) -> str:
    """Text from a transcript, on one short line. A path keeps its end."""
    if len(text) > _MOST_QUOTED:
        is_path = text.startswith("/") and " " not in text
        text = "…" + text[1 - _MOST_QUOTED :] if is_path else text[: _MOST_QUOTED - 1] + "…"
    return f"`{as_code(text)}`"


def as_code(text: str) -> str:
    """Safe between backticks."""
    return printable(text).replace("`", "'")


def counted(groups: list[list[ToolUse]]) -> str:
    """The first three groups by name."""
    names = ", ".join(f"{quoted(group[0].subject)} {len(group)} times" for group in groups[:3])
    return f"{names} and {len(groups) - 3} more" if len(groups) > 3 else names


def all_but_first(groups: list[list[ToolUse]]) -> list[ToolUse]:
    return [tool for group in groups for tool in group[1:]]


def long_sleep(conversation: Conversation, bill: Bill) -> Waste | None:
    """A command that sleeps for a minute or more, which can outlast the prompt cache."""
    waits = [t for t in conversation.named("Bash") if not t.detail and not t.error]
    if not (sleeps := [tool for tool in waits if _slept_seconds(tool.subject) >= 60]):
        return None
    longest = max(_slept_seconds(tool.subject) for tool in sleeps)
    after = {tool.call.index + 1 for tool in bill.claim(sleeps)}
    return Waste(
        "long_sleep",
        f"{plural(len(sleeps), 'command')} slept, for up to {longest} seconds.",
        "Run long waits in the background, so that the prompt cache does not expire.",
        bill.keep_cached(call for call in conversation.calls if call.index in after),
    )


def _slept_seconds(command: str) -> int:
    """The longest `sleep N` in a command."""
    longest = 0
    parts = command.split("sleep ")
    for index, part in enumerate(parts[1:]):
        before, after = parts[index][-1:], part.lstrip()[:10]
        rest = after.lstrip("0123456789")
        if rest != after and not before.isalpha() and before != "_":
            longest = max(longest, int(after.removesuffix(rest)) * _SLEEP_UNITS.get(rest[:1], 1))
    return longest


def rereads(conversation: Conversation) -> list[list[ToolUse]]:
    reads = conversation.unedited_reads()
    return grouped(reads, lambda t: (t.subject, t.detail, t.result, t.call.segment), 3)


def reread(conversation: Conversation, bill: Bill) -> Waste | None:
    """The same part of an unedited file, read again while it is still in context."""
    if not (groups := rereads(conversation)):
        return None
    return Waste(
        "reread",
        f"Read {counted(groups)}, with no edit.",
        "It is already in context: tell Claude to use what it has read.",
        bill.drop_results(all_but_first(groups)),
    )


def refetch(conversation: Conversation, bill: Bill, at_least: int = 3) -> Waste | None:
    """The same URL, fetched again while it is still in context."""
    fetches = (tool for tool in conversation.named("WebFetch") if not tool.error)
    # A fetch returns the answer to its question, not the page.
    if not (groups := grouped(fetches, lambda t: (t.subject, t.detail, t.call.segment), at_least)):
        return None
    return Waste(
        "refetch",
        f"Fetched {counted(groups)}.",
        "Tell Claude to use what it has fetched, and keep what you often need in a skill.",
        bill.drop_results(all_but_first(groups)),
    )


def repeated_command(conversation: Conversation, bill: Bill) -> Waste | None:
    """The same command, run again with nothing changed in between."""
    if not (groups := _repeats(conversation)):
        return None
    return Waste(
        "repeated_command",
        f"Ran {counted(groups)}, with no edit in between.",
        "Have one script do the retrying or waiting: each run sends the whole context.",
        bill.drop_round_trips(all_but_first(groups)),
    )


def _repeats(conversation: Conversation) -> list[list[ToolUse]]:
    frequent = grouped(conversation.named("Bash"), lambda tool: tool.subject, _REPEATS)
    # Commands that go round together are one loop, and do not excuse each other.
    looping = {runs[0].subject for runs in frequent if not writes(runs[0].subject)}
    latest: dict[str, ToolUse] = {}
    first_of: dict[ToolUse, ToolUse] = {}
    for tool in conversation.tools:
        if tool.name == "Bash" and tool.subject in looping:
            before = latest.get(tool.subject)
            first_of[tool] = first_of[before] if before and _is_repeat(before, tool) else tool
            latest[tool.subject] = tool
        elif latest and not only_looks(tool.name, tool.subject):
            latest.clear()
    return grouped(first_of, first_of.__getitem__, _REPEATS)


def _is_repeat(before: ToolUse, tool: ToolUse) -> bool:
    """Between turns the user may have changed something, which a new result shows."""
    unchanged = before.call.turn == tool.call.turn or before.result == tool.result
    return unchanged and before.call.segment == tool.call.segment


def over_spawn(conversation: Conversation, bill: Bill) -> Waste | None:
    """Many subagents of one type, each paying for a context of its own."""
    spawns = [tool for tool in conversation.named("Agent") if not tool.error]
    if not (groups := grouped(spawns, lambda tool: tool.subject, 3)):
        return None
    starts = _first_requests(conversation, spawns)
    saving = 0
    for tool in bill.claim(all_but_first(groups)):
        if start := starts.get(tool.id):
            rates = bill.prices.rates(start.model, start.at_ms, region=start.region)
            # Handing work to a cheaper model is thrift, not waste.
            if rates.input >= bill.prices.rates(tool.call.request.model, start.at_ms).input:
                saving += fresh_cost(start, rates)
    kinds = " and ".join(f"{len(group)} {quoted(group[0].subject)}" for group in groups)
    return Waste(
        "over_spawn",
        f"Started {kinds} subagents.",
        "Each loads a context of its own: give one subagent several small jobs.",
        saving,
    )


def _first_requests(conversation: Conversation, spawns: list[ToolUse]) -> dict[str, Request]:
    """By tool use. A result that names no agent gets the next one to have started."""
    unpaired = {agent: requests[0] for agent, requests in conversation.subagents.items()}
    starts = {tool.id: unpaired.pop(tool.agent) for tool in spawns if tool.agent in unpaired}
    waiting = iter(unpaired.values())
    for tool in spawns:
        later = (start for start in waiting if start.at_ms >= tool.call.request.at_ms)
        if not tool.agent and (start := next(later, None)):
            starts[tool.id] = start
    return starts


def mcp_pile_up(conversation: Conversation, bill: Bill, servers: int = 10) -> Waste | None:
    """Many MCP results, which stay in the context.

    It holds at five calls to one server, ten in all, or calls to that many `servers`.
    """
    groups = grouped((t for t in conversation.tools if t.mcp_server), lambda t: t.mcp_server)
    tools = [tool for group in groups for tool in group]
    if not groups or (len(groups[0]) < 5 and len(tools) < 10 and len(groups) < servers):
        return None
    listed = ", ".join(f"{len(group)} to {quoted(group[0].mcp_server)}" for group in groups[:5])
    return Waste(
        "mcp_pile_up",
        f"MCP calls piled up: {listed}.",
        "Ask for less, or use a subagent or a command-line tool whose output can be filtered; "
        f"/compact drops old results. {UPPER_BOUND}",
        bill.drop_results(tools),
    )


def inline_work(conversation: Conversation, bill: Bill) -> Waste | None:
    """Long answers that run and edit nothing: work that a script might do."""
    calls = [call for call in conversation.latest if call.visible_tokens >= 3000 and not call.acts]
    return long_answers(calls, f"{len(calls)} responses", bill) if len(calls) >= 2 else None


def long_answers(calls: list[ModelCall], what: str, bill: Bill) -> Waste:
    output = sum(call.visible_tokens for call in calls)
    return Waste(
        "inline_work",
        f"{what} wrote {short_count(output)} tokens without running or editing anything.",
        f"If that was mechanical, have Claude write a script for it. {UPPER_BOUND}",
        bill.drop_output((call, call.visible_tokens) for call in calls),
    )


def exploration(conversation: Conversation, bill: Bill) -> Waste | None:
    """A chain of reads and searches whose results the main context then carries."""
    tools = [tool for tool in conversation.tools if tool.explores]
    if len(tools) < 6:
        return None
    # A subagent would still take each result in once, and a file to edit must be read here.
    edited = conversation.edited()
    return Waste(
        "exploration",
        f"{len(tools)} of {len(conversation.tools)} tool calls were reads and searches.",
        f"Delegate exploration to a subagent, which hands back only its answer. {UPPER_BOUND}",
        bill.drop_results((t for t in tools if t.subject not in edited), still_written=True),
    )


def worth_interrupting(
    conversation: Conversation,
    prices: Prices,
    settings: ThermostatSettings,
    reported: dict[str, list[str]],
) -> list[Waste]:
    """`reported` has the kinds already shown, each with its tool uses. New ones are added to it."""
    bill = Bill(conversation, prices, prices_reads=settings.prices_reads)
    bill.counted.update(*reported.values())
    findings = []
    for find in DETECTORS:
        finding = find(conversation, bill)
        is_news = finding and finding.kind not in reported and (bill.counting or finding.saving)
        if finding and is_news and (finding.saving or 0) >= settings.min_waste:
            findings.append(finding)
            reported[finding.kind] = sorted(bill.counting)
            bill.keep()
        else:
            bill.undo()
    return findings


# The narrow come before the broad, since the first to count a tool call keeps it.
DETECTORS = (
    long_sleep,
    reread,
    refetch,
    repeated_command,
    over_spawn,
    mcp_pile_up,
    inline_work,
    exploration,
)
