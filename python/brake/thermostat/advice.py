"""The rules of the cooldown report, and the ranked suggestions that they give.

Each rule prices its waste with a formula of `Bill`. The rules apply in order, each to what the
earlier ones left, so the savings add up to less than the session's cost, and a later rule may show
less than it would save alone. A saving under both 1% of the session and $0.25 is left out as noise.
"""

import json
import posixpath
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from itertools import groupby, pairwise

from brake._core import Prices, Request
from brake.base.clock import DAY, HOUR, MINUTE, SECOND, now_ms
from brake.base.money import CENT, DOLLAR, dollars, to_usd
from brake.base.text import plural
from brake.thermostat.bill import Bill, price_ratio
from brake.thermostat.conversation import EDITS, Conversation, ModelCall, ToolUse, grouped
from brake.thermostat.figures import hit_rate, short_count
from brake.thermostat.report import Suggestion
from brake.thermostat.waste import (
    KINDS,
    UPPER_BOUND,
    Waste,
    all_but_first,
    as_code,
    counted,
    exploration,
    inline_work,
    long_answers,
    long_sleep,
    mcp_pile_up,
    over_spawn,
    quoted,
    refetch,
    repeated_command,
    rereads,
)

_GRACE = 30 * SECOND
_GENERATED = (
    *("node_modules", "dist", "build", ".next", "vendor", "target"),
    *(".venv", "__pycache__", "site-packages"),
)
_LEAN_START = 20_000  # About what Claude Code loads by itself.
_LARGE_CONTEXT = 100_000
_COSTLY = ("opus", "fable", "mythos")
_SOURCE = (
    *(".py", ".ts", ".tsx", ".js", ".jsx", ".go", ".rb", ".rs", ".java", ".kt", ".swift"),
    *(".c", ".cc", ".cpp", ".h", ".hpp", ".cs", ".php", ".scala", ".vue", ".mjs", ".sh", ".bash"),
)
# The user's own no, and a call that fell with another, are no faults.
_NO_FAULT = ("The user doesn't want", "[Request interrupted", "Cancelled", "Sibling tool call")
# Claude's slips in an edit, which no setting prevents.
_SLIPS = ("File has ", "String to replace", "Found ", "No changes to make")
_DAYS_AHEAD = 45
_ALWAYS_WORTH_SAYING = 25 * CENT


def cache_expiry(conversation: Conversation, bill: Bill) -> Waste | None:
    """Pauses that outlasted the cache, after which the context was written again."""
    gaps, lifetime, mid_turn = {}, 5 * MINUTE, 0
    for before, call in pairwise(conversation.calls):
        if before.written:
            lifetime = HOUR if before.request.cache_write_1h else 5 * MINUTE
        gap = call.request.at_ms - before.request.at_ms
        if gap > lifetime + _GRACE and call.written > 20_000 and conversation.rewritten(call):
            gaps[call] = gap
            mid_turn += 0 < before.turn == call.turn
    tokens = sum(min(call.written, conversation.rewritten(call)) for call in gaps)
    if len(gaps) < 2 and tokens < 100_000:
        return None
    advice = "Before a long break use /compact, and after one /clear for a new task."
    if 2 * mid_turn > len(gaps):
        advice = "Claude was waiting for a tool, a subagent or your approval: shorten those waits."
    short = {call for call, gap in gaps.items() if gap < HOUR}
    if (gain := _gain_from_hour_cache(conversation, bill, short)) >= CENT:
        advice += f' `"promptCacheTtl": "1h"` would have saved {dollars(gain)}.'
    return Waste(
        "cache_expiry",
        f"The cache expired in {plural(len(gaps), 'pause')}, "
        f"and {short_count(tokens)} tokens were written again.",
        advice,
        bill.keep_cached(gaps),
    )


def _gain_from_hour_cache(conversation: Conversation, bill: Bill, bridged: set[ModelCall]) -> int:
    """It bridges short pauses, and makes every write dearer."""
    gain = 0
    for call in conversation.calls:
        rates, written = call.rates(bill.prices), call.request.cache_write_5m
        kept = min(written, conversation.rewritten(call)) if call in bridged else 0
        gain += written * rates.cache_write_5m
        gain -= kept * rates.cache_read + (written - kept) * rates.cache_write_1h
    return gain


def model_switches(conversation: Conversation, bill: Bill) -> Waste | None:
    """Changes of model between turns that did not pay for the cold cache that they started."""
    runs = [list(run) for _, run in groupby(conversation.calls, lambda call: call.request.model)]
    switches = [
        (before[-1], run[0])
        for before, run in pairwise(runs)
        if before[-1].turn != run[0].turn and not _paid_off(conversation, bill, before[-1], run)
    ]
    if len(conversation.turns()) < 3 or not switches:
        return None
    shown = "; ".join(
        f"turn {new.turn}, {quoted(old.request.model)} to {quoted(new.request.model)}"
        for old, new in switches[:5]
    )
    return Waste(
        "model_switch",
        f"The model changed {plural(len(switches), 'time')}: {shown}.",
        "Each switch starts a cold cache: choose the model early, or switch after /clear.",
        bill.keep_cached(new for _, new in switches),
    )


def _paid_off(conversation: Conversation, bill: Bill, old: ModelCall, run: list[ModelCall]) -> bool:
    """Whether the calls after a switch cost less than they would have on the old, warm cache."""
    rates = old.rates(bill.prices)
    write = rates.cache_write_1h if run[0].request.cache_write_1h else rates.cache_write_5m
    rewrite = conversation.rewritten(run[0]) * (write - rates.cache_read)
    stayed = sum(bill.cost_on(call.request, old.request.model) for call in run) - rewrite
    return sum(bill.cost_on(call.request, call.request.model) for call in run) < stayed


def low_hit_rate(conversation: Conversation, bill: Bill) -> Waste | None:
    """Much input of which little came from the cache, priced as if it had stayed there."""
    calls = conversation.calls
    hit = hit_rate(call.request for call in calls)
    if sum(call.context for call in calls) <= 50_000 or hit >= 40:
        return None
    hits = [hit_rate(call.request for call in turn) for turn in conversation.turns()]
    drops = [str(n) for n, (old, new) in enumerate(pairwise(hits), 2) if old > 60 and new < 30]
    causes = [
        f"it collapsed in turn {', '.join(drops[:5])}" if drops else "",
        "several models ran" if len({call.request.model for call in calls}) > 1 else "",
        "the first turn was cold" if hits and hits[0] < 30 else "",
    ]
    advice = "Keep the model and the MCP servers the same through a session, and pauses short."
    if not any(call.written or call.request.cache_read for call in calls):
        advice = "Caching is off: unset DISABLE_PROMPT_CACHING, or see that your gateway allows it."
    return Waste(
        "low_cache_hit",
        "; ".join(filter(None, [f"Only {hit}% of the input came from the cache", *causes])) + ".",
        advice,
        bill.keep_cached(calls),
    )


def generated_folders(conversation: Conversation, bill: Bill) -> Waste | None:
    """Reads and searches in folders of builds or dependencies, priced by their results."""
    project = conversation.project.replace("\\", "/") + "/"

    def folder(path: str) -> str:
        """As a permission rule names it: from the project, or else from the root."""
        parts = f"{path}/".replace("\\", "/").removeprefix(project).removeprefix("./").split("/")
        depth = next((n for n, part in enumerate(parts, 1) if part in _GENERATED), 0)
        found = "/".join(parts[:depth])
        return found and ("/" if found.startswith("/") else "./") + found

    def looked_in(tool: ToolUse) -> str:
        if tool.name == "Read":
            return folder(posixpath.dirname(tool.subject.replace("\\", "/")))
        pattern = tool.subject if tool.name == "Glob" else ""
        return folder(posixpath.join(tool.detail, pattern))

    # A folder that Claude edits holds source, whatever its name.
    skipped = {"", *map(folder, conversation.edited())}
    looks = conversation.named("Read", "Grep", "Glob")
    tools = [tool for tool in looks if not tool.error and looked_in(tool) not in skipped]
    if len(tools) < 5:
        return None
    groups = grouped(tools, looked_in)[:4]
    shown = ", ".join(f"{len(group)} in {quoted(looked_in(group[0]))}" for group in groups)
    rule = json.dumps(f"Read({looked_in(groups[0][0])}/**)", ensure_ascii=False)
    return Waste(
        "generated_folders",
        f"Reads and searches in build or dependency folders: {shown}.",
        f'If Claude has no need of them: `"permissions": {{"deny": [{as_code(rule)}]}}`.',
        bill.drop_results(tools),
    )


def reread_after_compaction(conversation: Conversation, bill: Bill) -> Waste | None:
    """Unchanged files that were read both before and after a compaction."""
    reads = conversation.unedited_reads()
    again = [
        tool
        for same in grouped(reads, lambda tool: (tool.subject, tool.result))
        for before, tool in pairwise(same)
        if before.call.segment != tool.call.segment
    ]
    if len(groups := grouped(again, lambda tool: tool.subject)) < 2:
        return None
    examples = ", ".join(quoted(group[0].subject) for group in groups[:2])
    return Waste(
        "reread_after_compaction",
        f"{len(groups)} unchanged files were read again after a compaction, such as {examples}.",
        "Say what to keep with `/compact <what to keep>`, or start afresh before it comes to that.",
        bill.drop_results(again),
    )


def large_overhead(conversation: Conversation, bill: Bill) -> Waste | None:
    """What loads before the first prompt beyond a lean start, which every call reads again."""
    tokens = conversation.overhead or 0
    if tokens < 30_000:
        return None
    return Waste(
        "overhead",
        f"{short_count(tokens)} tokens loaded before the first prompt.",
        "/context and `brake thermostat audit` show what they are; remove what you seldom need. "
        + UPPER_BOUND,
        bill.drop_context((call, tokens - _LEAN_START) for call in conversation.calls),
    )


def large_context(conversation: Conversation, bill: Bill) -> Waste | None:
    """Many calls on a large context at any point of the session, priced against compacting."""
    heavy = sum(call.context > _LARGE_CONTEXT for call in conversation.calls)
    if heavy < 15:
        return None
    peak = short_count(conversation.peak_context())
    return Waste(
        "large_context",
        f"The context reached {peak} tokens, and {heavy} calls each read over 100K of it again.",
        "Use /clear between tasks, and `/compact <what to keep>` at about 100K. "
        "The figure allows for the cost of compacting.",
        bill.compact_at(_LARGE_CONTEXT, conversation.overhead or _LEAN_START),
    )


def long_session(conversation: Conversation, bill: Bill) -> Waste | None:
    calls, turns = conversation.calls, len(conversation.turns())
    hours = (calls[-1].request.at_ms - calls[0].request.at_ms) // HOUR
    if hours < 12 or turns < 10:
        return None
    evidence = f"The session spanned {hours} hours and {turns} turns."
    return Waste("long_session", evidence, "Start afresh for each task.", None)


def costly_model(conversation: Conversation, bill: Bill) -> Waste | None:
    """Routine turns on a costly model, priced against Sonnet for each run that would gain."""
    costly = [call for call in conversation.calls if _is_costly(call.request)]
    cost = sum(call.request.cost for call in conversation.calls)
    if cost <= DOLLAR or 2 * sum(call.request.cost for call in costly) <= cost:
        return None
    routine = {turn[0].turn for turn in conversation.turns() if _is_routine(turn)}
    last = costly[-1].request
    sonnet, haiku = (
        price_ratio(bill.prices, last.model, m, last.at_ms) for m in ("sonnet", "haiku")
    )
    if len(routine) < 3 or sonnet <= 1:
        return None
    runs = groupby(conversation.calls, lambda call: call.turn in routine)
    saving = sum(bill.switch_model(list(run), "sonnet") for is_routine, run in runs if is_routine)
    return Waste(
        "costly_model",
        f"{len(routine)} turns on {quoted(last.model)} wrote under 500 tokens each.",
        f"Use /model sonnet for a long run of routine turns: this model's output costs "
        f"{sonnet:.3g}x Sonnet's and {haiku:.3g}x Haiku's. A switch writes the whole context "
        "again, which the figure allows for.",
        saving,
    )


def subagent_model(conversation: Conversation, bill: Bill) -> Waste | None:
    """Subagents on a costly model, priced at their own rates less Sonnet's."""
    agents = [own for own in conversation.subagents.values() if _is_costly(own[0])]
    if (cost := sum(bill.cost_on(r, r.model) for own in agents for r in own)) <= DOLLAR:
        return None
    models = " and ".join(sorted({quoted(own[0].model) for own in agents}))
    # Their first requests are `over_spawn`'s to save.
    later = (request for own in agents for request in own[1:])
    return Waste(
        "subagent_model",
        f"{plural(len(agents), 'subagent')} on {models} cost {dollars(cost)}.",
        "Where Sonnet would do, ask for it, or put `model: sonnet` in the agent's file. "
        "A subagent starts its own cache, so nothing is written twice.",
        sum(bill.cost_on(r, r.model) - bill.cost_on(r, "sonnet") for r in later),
    )


def heavy_thinking(conversation: Conversation, bill: Bill) -> Waste | None:
    """Much thinking, priced as all output that is not visible text: an upper bound."""
    blocks = sum(call.thinking_blocks for call in conversation.calls)
    output = sum(call.request.output for call in conversation.calls)
    if blocks < 20 or output <= 60_000:
        return None
    thinkers = (call for call in conversation.calls if call.thinking_blocks)
    return Waste(
        "thinking",
        f"{blocks} thinking blocks, in {short_count(output)} output tokens.",
        f"Thinking bills as output: lower /effort for routine work. {UPPER_BOUND}",
        bill.drop_output((c, max(0, c.request.output - c.visible_tokens)) for c in thinkers),
    )


def _is_routine(turn: list[ModelCall]) -> bool:
    # Older versions record a placeholder for the output, so its visible size counts too.
    output = sum(max(call.request.output, call.visible_size // 4) for call in turn)
    return output < 500 and all(_is_costly(call.request) for call in turn)


def _is_costly(request: Request) -> bool:
    return any(family in request.model for family in _COSTLY)


def reference_files(conversation: Conversation, bill: Bill) -> Waste | None:
    advice = "Put what Claude needs from it into a skill."
    return _reread("reread", conversation, bill, advice, source=False)


def source_files(conversation: Conversation, bill: Bill) -> Waste | None:
    advice = "Have Claude look up symbols with a code index or Grep, not read the file again."
    return _reread("reread_source", conversation, bill, advice, source=True)


def repeated_searches(conversation: Conversation, bill: Bill) -> Waste | None:
    greps = conversation.named("Grep")
    if not (groups := grouped(greps, lambda t: (t.subject, t.detail, t.result, t.call.segment), 3)):
        return None
    return Waste(
        "repeated_search",
        f"Searched for {counted(groups)}, with the same result.",
        "Write the answer down, in CLAUDE.md or a skill.",
        bill.drop_results(all_but_first(groups)),
    )


def _reread(
    kind: str, conversation: Conversation, bill: Bill, advice: str, *, source: bool
) -> Waste | None:
    groups = [g for g in rereads(conversation) if g[0].subject.endswith(_SOURCE) == source]
    if not groups:
        return None
    saving = bill.drop_results(all_but_first(groups))
    return Waste(kind, f"Read {counted(groups)}, with no edit.", advice, saving)


def heavy_exploration(conversation: Conversation, bill: Bill) -> Waste | None:
    count = sum(tool.explores for tool in conversation.tools)
    undelegated = conversation.peak_context() > 100_000 and not conversation.named("Agent")
    if (undelegated and count > 15) or (count >= 30 and count > 0.4 * len(conversation.tools)):
        return exploration(conversation, bill)
    return None


def long_turns(conversation: Conversation, bill: Bill) -> Waste | None:
    """Turns that wrote much, and neither ran nor edited anything."""
    turns = [
        turn
        for turn in conversation.turns()
        if sum(call.visible_tokens for call in turn) >= 4000 and not any(c.acts for c in turn)
    ]
    calls = [call for turn in turns for call in turn]
    return long_answers(calls, f"{len(turns)} turns", bill) if len(turns) >= 2 else None


def tool_errors(conversation: Conversation, bill: Bill) -> Waste | None:
    """Failed tool calls, but not commands that ran, edits that missed or the user's refusals."""
    failed = [tool for tool in conversation.tools if _is_fault(tool)]
    if len(failed) < 5:
        return None
    commonest = grouped(failed, _cause)[0]
    cause = quoted(_cause(commonest[0]))
    return Waste(
        "tool_errors",
        f"{len(failed)} tool calls failed, {len(commonest)} of them with {cause}.",
        "Look for a cause that you can remove: a permission, a hook or a wrong path.",
        bill.drop_round_trips(failed),
    )


def _is_fault(tool: ToolUse) -> bool:
    excused = _NO_FAULT + _SLIPS if tool.name in EDITS else _NO_FAULT
    return bool(tool.error) and not _cause(tool).startswith(excused)


def _cause(tool: ToolUse) -> str:
    return tool.error.removeprefix("<tool_use_error>").split("</")[0].split("\n")[0].split(". ")[0]


def short_prompts(conversation: Conversation, bill: Bill) -> Waste | None:
    count, short = len(conversation.prompts), sum(size < 60 for size in conversation.prompts)
    if count < 10 or 2 * short <= count:
        return None
    return Waste(
        "short_prompts",
        f"{short} of {count} prompts were under 60 characters.",
        "One full prompt beats many nudges, each of which sends the whole context.",
        None,
    )


def price_change(conversation: Conversation, bill: Bill) -> Waste | None:
    requests = [call.request for call in conversation.calls]
    requests += [own[0] for own in conversation.subagents.values()]
    models = sorted({request.model for request in requests})
    if not (changes := list(filter(None, (_next_change(bill.prices, m) for m in models)))):
        return None
    advice = "Allow for it in your ceilings and your choice of model."
    return Waste("price_change", " ".join(changes), advice, None)


def _next_change(prices: Prices, model: str) -> str:
    today = now_ms() // DAY * DAY
    current = _per_million(prices, model, today)
    for day in range(today + DAY, today + (_DAYS_AHEAD + 1) * DAY, DAY):
        if (rates := _per_million(prices, model, day)) != current:
            date = datetime.fromtimestamp(day / SECOND, UTC).date()
            return f"From {date}, {quoted(model)} costs {rates} per million tokens; now {current}."
    return ""


def _per_million(prices: Prices, model: str, at_ms: int) -> str:
    rates = prices.rates(model, at_ms)
    named = (("in", rates.input), ("out", rates.output), ("cached", rates.cache_read))
    return ", ".join(f"${to_usd(rate * 10**6):g} {name}" for name, rate in named)


def suggestions(
    conversation: Conversation, prices: Prices, cost: int, *, prices_reads: bool
) -> list[Suggestion]:
    """The largest saving first, and those without a figure last."""
    if not conversation.calls:
        return []
    bill = Bill(conversation, prices, prices_reads=prices_reads)
    least = max(1, min(_ALWAYS_WORTH_SAYING, cost // 100))
    found: dict[str, Waste] = {}
    for rule in RULES:
        finding = rule(conversation, bill)
        matters = finding and (finding.saving is None or finding.saving >= least)
        if finding and matters and finding.kind not in found:
            found[finding.kind] = finding
            bill.keep()
        else:
            bill.undo()
    return [
        {
            "kind": finding.kind,
            "category": KINDS[finding.kind].category,
            "evidence": finding.evidence,
            "advice": finding.advice,
            "saving_usd": None if finding.saving is None else to_usd(finding.saving),
        }
        for finding in sorted(found.values(), key=lambda finding: -(finding.saving or 0))
    ]


_AdviceRule = Callable[[Conversation, Bill], Waste | None]

# A token is saved once, by the first rule to count it, so the narrow come before the broad.
RULES: tuple[_AdviceRule, ...] = (
    long_sleep,
    cache_expiry,
    model_switches,
    reference_files,
    source_files,
    partial(refetch, at_least=2),
    repeated_searches,
    repeated_command,
    tool_errors,
    generated_folders,
    reread_after_compaction,
    partial(mcp_pile_up, servers=2),
    over_spawn,
    subagent_model,
    long_turns,
    inline_work,
    heavy_thinking,
    low_hit_rate,
    large_context,
    heavy_exploration,
    large_overhead,
    costly_model,
    long_session,
    short_prompts,
    price_change,
)
