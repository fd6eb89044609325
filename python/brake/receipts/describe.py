"""A receipt in a few lines."""

from collections.abc import Mapping
from typing import Any

from brake.base.money import usd_text
from brake.base.text import plural, printable
from brake.state.mod import PROTECTIONS
from brake.state.points import figure, points_in, points_text, total_of

_MOST_SUBAGENTS = 5


def describe(receipt: Mapping[str, Any]) -> list[str]:
    try:
        return _lines(receipt)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        return ["It has been changed and cannot be summed up. Delete it, or read it as it is."]


def _lines(receipt: Mapping[str, Any]) -> list[str]:
    total = _usd(receipt["total_cost_usd"])
    lines = [f"{total} in {plural(receipt.get('requests', 0), 'request')}"]
    if (points := points_in(receipt)).any:
        delegated = total_of(map(points_in, receipt.get("by_subagent", {}).values()))
        lines[0] += ", at list prices, which are notional on a plan"
        lines.insert(0, f"About {points_text(points)}")
        if delegated.any:
            lines.insert(1, f"Of those, subagents used {' and '.join(map(figure, delegated))}")
    for model, usd in receipt.get("cost_by_model_usd", {}).items():
        flag = " (estimated: no price is known)" if model in receipt["estimated_models"] else ""
        flag += " (your own price)" if model in receipt["overridden_models"] else ""
        lines.append(f"{_usd(usd)} on {model}{flag}")
    if side := receipt.get("side_cost_usd"):
        lines.append(f"{_usd(side)} on side requests, by Claude Code's own total")
    if estimated := receipt.get("estimated_cost_usd"):
        lines.append(f"{_usd(estimated)} of that is estimated: its tokens could not be seen")
    subagents = sorted(
        receipt.get("by_subagent", {}).items(), key=lambda a: -(a[1]["cost_usd"] or 0)
    )
    stopped = receipt.get("stopped_subagents", ())
    shown = [a for rank, a in enumerate(subagents) if rank < _MOST_SUBAGENTS or a[0] in stopped]
    for agent_id, agent in shown:
        notes = [agent["type"], agent["attribution"] != "exact" and agent["attribution"]]
        notes.append(agent_id in stopped and "stopped")
        remark = ", ".join(str(note) for note in notes if note)
        lines.append(f"{_usd(agent['cost_usd'])} by subagent {agent_id}{remark and f' ({remark})'}")
        if agent_id in stopped and agent.get("last_message"):
            lines.append(f"  Its last words: {' '.join(agent['last_message'].split())}")
    if more := len(subagents) - len(shown):
        lines.append(f"and {plural(more, 'more subagent')}")
    if tools := receipt.get("by_tool"):
        lines.append("Tool calls: " + ", ".join(f"{t} {n}" for t, n in list(tools.items())[:6]))
    if told := receipt.get("told_to_wrap_up"):
        lines.append(f"Asked to wrap up, so work may remain: {plural(len(told), 'agent')}")
    if protection := PROTECTIONS.get(receipt.get("protection", "")):
        lines.append(f"Protection: {protection}")
    if refusal := receipt.get("refusal"):
        lines.append(f"Refused: {refusal['reason']}")
    return [printable(line) for line in lines]


def _usd(usd: float | None) -> str:
    return "An unknown amount" if usd is None else usd_text(usd)
