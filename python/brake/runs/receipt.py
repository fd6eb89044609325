"""What a whole run spent, as JSON and as GitHub's step summary."""

import re
from typing import Any

from brake._core import VERSION, Ledger, Prices
from brake.base.clock import now_ms, timestamp
from brake.base.money import to_usd, usd_text
from brake.base.text import plural, printable
from brake.runs.escapes import find_escapes
from brake.runs.run import Member, Run, spent_by
from brake.state.points import Points, points_in, points_text, split, total_of
from brake.state.session import STOP_ANNOUNCED, WRAP_UP, SessionState
from brake.state.summary import summarise

FORMAT = 1
_MOST_ROWS = 50
_MOST_ESCAPES = 5


def run_receipt(run: Run, started_ms: int, ledger: Ledger, prices: Prices) -> dict[str, Any]:
    members = {member["session_id"]: member for member in run.members()}
    for session_id, member in members.items():
        ledger.read_session(member["transcript"], session_id)
    escapes = {escape.session_id: escape for escape in find_escapes(run, ledger, prices)}
    for escape in escapes.values():
        if escape.transcript:
            ledger.read_session(escape.transcript, escape.session_id)
    own = members.keys() | escapes.keys()
    rows = [row for row in ledger.usage_by_session(prices, started_ms) if row.session_id in own]
    costs = {session_id: spent_by(member, ledger, prices) for session_id, member in members.items()}
    for session_id in escapes:
        seen = sum(row.cost + row.side_cost for row in rows if row.session_id == session_id)
        costs[session_id] = max(costs.get(session_id, 0), seen)
    unknown = {s for s, escape in escapes.items() if not (costs[s] or escape.transcript)}
    key = run.gauge_key
    reasons: dict[str, str] = {}
    for stop in run.stops():
        reasons.setdefault(stop["session_id"], stop["reason"])
    for session_id in members.keys() - reasons.keys():
        # The main agent may finish by itself after the budget has cut its subagents short.
        if SessionState(ledger, session_id).get(STOP_ANNOUNCED, key):
            reasons[session_id] = "The run budget stopped a subagent or refused to start one."
    summary = summarise(rows)
    points = {s: each for s, each in split(ledger, started_ms).by_session.items() if s in own}
    return {
        "version": FORMAT,
        "brake_version": VERSION,
        "started_at": timestamp(started_ms),
        "ended_at": timestamp(now_ms()),
        "budget_usd": None if run.budget is None else to_usd(run.budget),
        "stopped": bool(reasons),
        "reason": next(iter(reasons.values()), None),
        "escaped": [
            {
                "session_id": session,
                "directory": escape.directory,
                "cause": escape.cause,
                "cost_usd": None if session in unknown else to_usd(costs[session]),
            }
            for session, escape in escapes.items()
        ],
        "told_to_wrap_up": any(_was_told_to_wrap_up(run, m, ledger) for m in members.values()),
        **(total_of(points.values()).as_json() if points else {}),
        **summary,
        "total_cost_usd": to_usd(sum(costs.values())),
        "damage": run.damage() or None,
        "prices": {"source": prices.source, "as_of": prices.as_of},
        "sessions": [
            {"session_id": session, "cost_usd": to_usd(cost), "stopped": session in reasons}
            | (points.get(session, Points()).as_json() if points else {})
            for session, cost in sorted(costs.items(), key=lambda item: -item[1])
            if session in members or session not in unknown
        ],
    }


def _was_told_to_wrap_up(run: Run, member: Member, ledger: Ledger) -> bool:
    """As with a stop: a main agent by any limit, or a subagent by the run's budget."""
    told = SessionState(ledger, member["session_id"]).all(WRAP_UP)
    is_new = "" in told and list(told[""]) != member.get("wrap_up_before")
    return is_new or any(gauge_key == run.gauge_key for gauge_key, _ in told.values())


def describe_run(receipt: dict[str, Any]) -> list[str]:
    """Lines of plain text."""
    if not (receipt["sessions"] or receipt["escaped"]):
        return [
            "No Claude Code session reached brake's hooks, and none was seen to start. One in a "
            "container, on another machine or under another user would have had no budget."
        ]
    escaped = receipt["escaped"]
    lines = [_total(receipt), *map(_describe_escape, escaped[:_MOST_ESCAPES])]
    if (points := points_in(receipt)).any:
        lines.insert(0, f"The run used about {points_text(points)}. Its dollars are notional.")
    if len(escaped) > _MOST_ESCAPES:
        lines.append(f"So did {plural(len(escaped) - _MOST_ESCAPES, 'other session')}.")
    if models := receipt["estimated_models"]:
        lines.append(f"That is an estimate: there is no price for {', '.join(models)}.")
    if receipt["damage"]:
        lines.append(receipt["damage"])
    if estimated := receipt["estimated_cost_usd"]:
        lines.append(f"{usd_text(estimated)} of that is estimated: its tokens could not be seen.")
    if receipt["stopped"]:
        lines += receipt["reason"].splitlines()
    elif receipt["told_to_wrap_up"]:
        lines.append("An agent was told to wrap up near a limit, so its work is unfinished.")
    return [printable(line) for line in lines]


def _total(receipt: dict[str, Any]) -> str:
    spent, escaped = usd_text(receipt["total_cost_usd"]), receipt["escaped"]
    if any(escape["cost_usd"] is None for escape in escaped):
        if not receipt["total_cost_usd"]:
            return "What the run spent is unknown."
        spent = f"more than {spent}"
    budget = "" if receipt["budget_usd"] is None else f" of {usd_text(receipt['budget_usd'])}"
    sessions = {session["session_id"] for session in (*receipt["sessions"], *escaped)}
    return f"The run spent {spent}{budget} in {plural(len(sessions), 'session')}."


def _describe_escape(escape: dict[str, Any]) -> str:
    cost = escape["cost_usd"]
    spent = "No transcript tells its cost" if cost is None else f"It spent about {usd_text(cost)}"
    where = f" in {escape['directory']}" if escape["directory"] else ""
    return f"Session {escape['session_id']}{where} escaped the brake: {escape['cause']}. {spent}."


def step_summary(receipt: dict[str, Any]) -> str:
    if receipt["escaped"]:
        title = "### A session escaped the brake"
    elif receipt["stopped"]:
        title = "### brake stopped this run"
    else:
        title = (
            "### This run's work is unfinished" if receipt["told_to_wrap_up"] else "### brake run"
        )
    blocks = [title, *map(_as_text, describe_run(receipt))]
    if sessions := receipt["sessions"]:
        rows = [
            f"| {_as_text(s['session_id'])} | {usd_text(s['cost_usd'])} | "
            f"{'yes' if s['stopped'] else 'no'} |"
            for s in sessions[:_MOST_ROWS]
        ]
        blocks.append("\n".join(["| Session | Cost | Stopped |", "|---|--:|---|", *rows]))
    if len(sessions) > _MOST_ROWS:
        blocks.append(f"And {plural(len(sessions) - _MOST_ROWS, 'cheaper session')}.")
    return "\n" + "\n\n".join(blocks) + "\n"


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#]", r"\\\g<0>", printable(text))
