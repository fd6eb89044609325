"""A cooldown report: its shape, as `--json` prints it and the archive stores it, and its text."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from textwrap import TextWrapper
from typing import NotRequired, TypedDict

from brake._core import Prices
from brake.base.money import dollars, usd_text
from brake.base.text import plural, printable, printable_lines
from brake.thermostat.bill import fresh_cost
from brake.thermostat.conversation import Conversation
from brake.thermostat.figures import hours, short_count
from brake.thermostat.settings import SUBSCRIPTION_LABEL
from brake.thermostat.waste import HEADINGS

PARTS = {
    "cache_reads": "cache reads",
    "cache_writes": "cache writes",
    "input": "uncached input",
    "output": "output",
    "subagents": "subagents",
    "other": "other requests",
}
_NOTHING = "Nothing stood out."
_NO_TRANSCRIPT = "The transcript is gone, so only the requests were examined."
_WINDOW_CAVEATS = (
    "This is an estimate. It sees only this machine's Claude Code traffic, and the plan's weights "
    "and window edges are unpublished. `/usage` has the real quota."
)


class Totals(TypedDict):
    """With the other fields of `brake cost`."""

    version: int
    session_id: str
    requests: int
    total_cost_usd: float
    side_cost_usd: NotRequired[float]
    cost_by_model_usd: dict[str, float]
    tokens: dict[str, dict[str, int]]
    estimated_models: list[str]
    cost_mode: str
    cache_hit_percent: int
    context_tokens: int


class Suggestion(TypedDict):
    kind: str
    category: str
    evidence: str
    advice: str
    saving_usd: float | None


class TokenWindow(TypedDict):
    seconds: int
    tokens: int
    by_model: NotRequired[dict[str, int]]


class CooldownReport(Totals):
    project: str
    started_at: str
    ended_at: str
    end_reason: str | None
    duration_minutes: int
    has_transcript: bool
    turns: int
    # Reports that were stored before these two existed lack them.
    cost_by_part_usd: NotRequired[dict[str, float]]
    largest_cost: NotRequired[str | None]
    overhead_tokens: int | None
    compactions: int
    window: TokenWindow | None
    suggestions: list[Suggestion]
    tuning: list[str]
    tools: dict[str, int]


def cost_parts(
    conversation: Conversation, prices: Prices, total: int, delegated: int, *, prices_reads: bool
) -> dict[str, int]:
    """The largest first. They add up to `total`, of which subagents spent `delegated`."""
    parts = Counter(subagents=delegated)
    for call in conversation.calls:
        request, rates = call.request, call.rates(prices)
        parts["cache_reads"] += request.cache_read * rates.cache_read * prices_reads
        parts["cache_writes"] += fresh_cost(request, rates) - request.input * rates.input
        parts["input"] += request.input * rates.input
        parts["output"] += request.output * rates.output
    parts["other"] = total - parts.total()
    return {name: cost for name, cost in parts.most_common() if cost > 0}


def largest_cost(conversation: Conversation, parts: dict[str, int]) -> str | None:
    if not parts:
        return None
    name, cost = next(iter(parts.items()))
    share = f"{dollars(cost)} ({round(100 * cost / sum(parts.values()))}%)"
    return f"{share} went on {PARTS[name]}: {_cause(name, conversation)}."


def _cause(part: str, conversation: Conversation) -> str:
    calls = conversation.calls
    if part == "subagents":
        requests = plural(sum(map(len, conversation.subagents.values())), "request")
        return f"{len(conversation.subagents)} of them made {requests}"
    if part == "other":
        return "compactions, web searches and calls to an advisor"
    if part == "output":
        return f"{short_count(sum(c.request.output for c in calls))} tokens, thinking included"
    if part == "cache_writes":
        written = sum(call.written for call in calls)
        again = sum(min(call.written, conversation.rewritten(call)) for call in calls)
        twice = f", {short_count(again)} of them for a second time" if 10 * again > written else ""
        return f"{short_count(written)} tokens{twice}"
    mean = short_count(sum(call.context for call in calls) // len(calls))
    return (
        f"{plural(len(calls), 'call')} sent the whole context, {mean} tokens on average "
        f"and {short_count(conversation.peak_context())} at most"
    )


def mode_label(mode: str) -> str:
    return "api mode: API rates" if mode == "api" else f"subscription mode: {SUBSCRIPTION_LABEL}"


def token_totals(by_model: Iterable[dict[str, int]]) -> str:
    rows = list(by_model)
    kinds = (
        ("in", ["input"]),
        ("cache_write", ["cache_write_5m", "cache_write_1h"]),
        ("cache_read", ["cache_read"]),
        ("out", ["output"]),
    )
    return " ".join(f"{name}={sum(r[k] for r in rows for k in keys):,}" for name, keys in kinds)


def digest(report: CooldownReport) -> str:
    count = plural(len(report["suggestions"]), "suggestion")
    advice = f"; `brake cooldown` has {count}" if report["suggestions"] else ""
    cost = report["total_cost_usd"] + report.get("side_cost_usd", 0)
    return f"brake: the session cost {usd_text(cost)}{advice}."


def as_markdown(report: CooldownReport, path: str) -> str:
    """`path` is where the report is stored."""
    lines = [f"# Cooldown report — {_escaped(report['session_id'])}", ""]
    if largest := report.get("largest_cost"):
        lines.append(f"- **Largest cost:** {largest}")
    for name, value in _summary(report, _escaped):
        lines.append(f"  - {name.strip()}: {value}" if name[0] == " " else f"- **{name}:** {value}")
    if report["suggestions"]:
        lines += ["", "## Cost-reduction suggestions for next session"]
    else:
        lines += ["", "## Cost-reduction suggestions", "", _NOTHING]
    for category in dict.fromkeys(item["category"] for item in report["suggestions"]):
        lines += ["", f"### {HEADINGS[category]}", ""]
        for item in report["suggestions"]:
            if item["category"] == category:
                saving = (
                    "" if item["saving_usd"] is None else f"**{usd_text(item['saving_usd'])}** "
                )
                lines.append(f"- {saving}{item['evidence']} {item['advice']}")
    if not report["has_transcript"]:
        lines += ["", _NO_TRANSCRIPT]
    if window := report["window"]:
        lines += ["", "## Subscription-window approximation — caveats", "", _WINDOW_CAVEATS, ""]
        lines += [f"- {_escaped(model)}: {n:,}" for model, n in window["by_model"].items()]
    if report["tuning"]:
        lines += ["", "## Configuration tuning", "", *(f"- {tip}" for tip in report["tuning"])]
    lines += ["", "## Review with Claude", "", f"    {_review_command(path)}"]
    lines += ["", "## Tool histogram", "", "| Tool | Calls |", "|---|---:|"]
    lines += [f"| {_escaped(tool)} | {calls} |" for tool, calls in report["tools"].items()]
    return "\n".join(lines) + "\n"


def as_text(report: CooldownReport) -> str:
    def hanging(label: str, text: str) -> str:
        indent = " " * len(label)
        wrapper = TextWrapper(80, label, indent, break_long_words=False, break_on_hyphens=False)
        return printable_lines(wrapper.fill(text))

    lines = [f"Cooldown report — {printable(report['session_id'])}", ""]
    if largest := report.get("largest_cost"):
        lines += [hanging("", largest), ""]
    facts = [("Project", printable(report["project"])), *_summary(report, printable)]
    lines += [hanging(f"{name:<23} ", value) for name, value in facts]
    lines += ["", "What would have been cheaper" if report["suggestions"] else _NOTHING]
    for item in report["suggestions"]:
        saving = "-" if item["saving_usd"] is None else usd_text(item["saving_usd"])
        lines += [
            "",
            hanging(f"{saving:>9}  ", item["evidence"]),
            hanging(" " * 11, item["advice"]),
        ]
    if not report["has_transcript"]:
        lines += ["", _NO_TRANSCRIPT]
    if report["tuning"]:
        lines += ["", "Configuration tuning", *(hanging("  - ", tip) for tip in report["tuning"])]
    return "\n".join(lines)


def _summary(report: CooldownReport, safe: Callable[[str], str]) -> list[tuple[str, str]]:
    reason = f" ({safe(report['end_reason'])})" if report["end_reason"] else ""
    models = ", ".join(
        f"{safe(model)} {usd_text(cost)}{' (estimated)' * (model in report['estimated_models'])}"
        for model, cost in report["cost_by_model_usd"].items()
    )
    parts = ", ".join(
        f"{PARTS[name]} {usd_text(cost)}"
        for name, cost in report.get("cost_by_part_usd", {}).items()
        if cost >= 0.005
    )
    facts = [
        ("Ended", report["ended_at"] + reason),
        ("Duration", f"{report['duration_minutes']} min"),
        ("Turns", str(report["turns"])),
        ("Cost", f"{usd_text(report['total_cost_usd'])} ({mode_label(report['cost_mode'])})"),
        *([("Spent on", parts)] if parts else []),
        ("By model", models),
        ("Tokens", token_totals(report["tokens"].values())),
    ]
    if len(report["tokens"]) > 1:
        facts += [(f"  {safe(m)}", token_totals([n])) for m, n in report["tokens"].items()]
    facts.append(("Cache hit", f"{report['cache_hit_percent']}%"))
    if report["overhead_tokens"] is not None:
        facts.append(("Session-start overhead", f"{report['overhead_tokens']:,} tokens"))
    if report["compactions"]:
        facts.append(("Compactions", str(report["compactions"])))
    if window := report["window"]:
        tokens, span = short_count(window["tokens"]), hours(window["seconds"])
        facts.append(("Window", f"{tokens} tokens in {span} (a local estimate)"))
    return facts


def _review_command(path: str) -> str:
    prompt = f"Read {printable(path)} and apply its top suggestion"
    return f"claude {shlex.quote(prompt)}" if set(prompt) & set('"$`!') else f'claude "{prompt}"'


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", printable(text))
