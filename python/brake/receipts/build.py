"""A session's receipt, from the ledger. Its only free text is each subagent's last message."""

from collections.abc import Mapping, Sequence
from typing import Any

from brake._core import VERSION, Ledger, Prices, Usage
from brake.base.clock import now_ms, timestamp
from brake.base.money import to_usd
from brake.config.model import Config
from brake.receipts.subagents import description, last_message
from brake.state import controls
from brake.state.mod import protection
from brake.state.points import Points, session_points, total_of
from brake.state.session import (
    CAUTIONS,
    CUT_SHORT,
    RECEIPT_EXTRAS,
    REFUSALS,
    WOULD_STOP,
    WRAP_UP,
    SessionState,
)
from brake.state.spend import OfSession, OfSubagents, spent
from brake.state.summary import summarise

FORMAT = 1


def build_receipt(
    ledger: Ledger, prices: Prices, config: Config, session_id: str
) -> dict[str, Any]:
    spend = spent(ledger, prices, OfSession(session_id))
    fanout = spent(ledger, prices, OfSubagents(session_id)).total
    rows = ledger.session_usage(session_id, prices)
    summary = summarise(rows)
    session = ledger.session(session_id)
    ceilings = controls.ceilings(config, session_id)
    state = SessionState(ledger, session_id)
    refusals = state.get(REFUSALS)
    points = session_points(ledger, session_id)
    return {
        "version": FORMAT,
        "brake_version": VERSION,
        "session_id": session_id,
        "written_at": timestamp(now_ms()),
        "ended": bool(session and session.ended),
        "first_request_at": timestamp(min(row.first_ms for row in rows)) if rows else None,
        "last_request_at": timestamp(max(row.last_ms for row in rows)) if rows else None,
        **(total_of(points.values()).as_json() if points else {}),
        **summary,
        "total_cost_usd": to_usd(spend.total),
        "side_cost_usd": to_usd(spend.side),
        "transcript_cost_usd": to_usd(spend.counted),
        "status_line_cost_usd": to_usd(session.reported) if session and session.reported else None,
        "main_agent_cost_usd": to_usd(spend.counted - fanout),
        "subagents_cost_usd": to_usd(fanout),
        "prices": {
            "source": prices.source,
            "as_of": prices.as_of,
            "overrides": dict(config.prices or {}) if summary["overridden_models"] else {},
        },
        "ceilings_usd": {name: to_usd(amount) for name, amount in ceilings.items()},
        "raised_usd": {name: to_usd(n) for name, n in controls.raises(session_id).items()},
        "refusals": refusals["count"] if refusals else 0,
        "refusal": refusals["latest"] if refusals else None,
        "running_at_refusal": refusals["running"] if refusals else [],
        "would_have_stopped": list(state.all(WOULD_STOP).values()),
        "warnings": list(state.all(CAUTIONS).values()),
        "by_subagent": _by_subagent(ledger, session_id, rows, points),
        "stopped_subagents": list(state.all(CUT_SHORT)),
        "told_to_wrap_up": [agent_id or "main" for agent_id in state.all(WRAP_UP)],
        "protection": protection(ledger, session_id),
        "by_tool": ledger.attempts(session_id),
        "broken_lines": ledger.broken_lines(session_id),
        **state.all(RECEIPT_EXTRAS),
    }


def _by_subagent(
    ledger: Ledger, session_id: str, rows: Sequence[Usage], points: Mapping[str, Points]
) -> dict[str, dict[str, Any]]:
    """Those that hooks have seen, and those known only from their transcripts."""
    agents = {agent.id: agent for agent in ledger.agents(session_id)}
    spenders = dict.fromkeys(row.agent_id for row in rows)
    guessed = ledger.agent_threads(session_id) if agents.keys() - spenders else {}
    threads = {each: (each, "exact") if each in spenders else guessed[each] for each in agents}
    claimed = {"", *(thread for thread, _ in threads.values())}
    threads |= {thread: (thread, "exact") for thread in spenders if thread not in claimed}
    files = ledger.thread_files(session_id)
    entries = {}
    for agent_id, (thread, attribution) in threads.items():
        own = [row for row in rows if row.agent_id == thread]
        agent, path = agents.get(agent_id), files.get(thread)
        known = attribution != "unavailable"
        entries[agent_id] = {
            "type": (agent and agent.kind)
            or (description(path).get("agentType") if path else None),
            "state": agent.state if agent else None,
            "attribution": attribution,
            **(points.get(thread, Points()).as_json() if points and known else {}),
            "cost_usd": to_usd(sum(row.cost for row in own)) if known else None,
            "requests": sum(row.requests for row in own) if known else None,
            "models": sorted({row.model for row in own}),
            "last_message": last_message(path) if path else None,
        }
    return entries
