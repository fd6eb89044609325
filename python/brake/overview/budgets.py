"""The limits in force and the spend against them, for `brake show` and `/brake`."""

from __future__ import annotations

from brake.base.clock import now_ms
from brake.base.money import to_usd, usd_text
from brake.base.processes import calling_session
from brake.base.text import printable
from brake.budget.gauge import Ceiling, Tally
from brake.overview.gauges import session_gauges, tightest, unenforced, waiting_agents
from brake.overview.names import SessionNames
from brake.overview.plan import plan_lines
from brake.overview.wording import mode_note, moment
from brake.state.extra_usage import paid_by
from brake.state.mod import PROTECTIONS, protection
from brake.state.spend import Spend, estimated_models

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from brake._core import Ledger, Prices
    from brake.budget.gauge import Gauge
    from brake.config.model import Config

_READING_MS = 3000


def current_session(ledger: Ledger, root: str) -> str | None:
    """The one that this command runs in, else the last seen in the project."""
    named = calling_session()
    return named or next(
        (session.id for session in ledger.sessions(1) if session.root == root), None
    )


def overview(
    ledger: Ledger, prices: Prices, config: Config, session_id: str | None
) -> dict[str, Any]:
    known_id = session_id or ""
    gauges, errors = session_gauges(ledger, prices, config, known_id, _READING_MS)
    by_name = tightest(gauges)
    session = ledger.session(known_id)
    return {
        "project": config.root,
        "session_id": session_id,
        "session_name": SessionNames(ledger).label(session) if session else session_id,
        "spent_usd": to_usd(Spend(ledger, prices, known_id).total),
        "paid_past_plan_usd": to_usd(paid_by(ledger, known_id)),
        "plan": plan_lines(ledger, known_id, now_ms()),
        "estimated_models": estimated_models(ledger, prices, known_id),
        "budgets": {name: _budget(g) for name, g in by_name.items() if isinstance(g, Ceiling)},
        "limits": {
            name: _limit(gauge)
            for name, gauge in by_name.items()
            if isinstance(gauge, Tally) and gauge.unit != "none"
        },
        "waiting": waiting_agents(ledger, known_id),
        "errors": errors,
        "protection": protection(ledger, known_id) if session_id else None,
        "mode": config.mode,
        "unenforced": unenforced(gauges),
        "lookahead": config.lookahead,
        "strict": config.strict,
        "paused": "pause" in by_name,
    }


def describe_overview(state: Mapping[str, Any]) -> list[str]:
    lines = ["No session has run here yet."]
    if state["session_id"]:
        lines = [f"Session {state['session_name']} has spent {usd_text(state['spent_usd'])}."]
    if state["paid_past_plan_usd"]:
        lines.append(f"Of that, {usd_text(state['paid_past_plan_usd'])} is paid past the plan.")
    if state["estimated_models"]:
        lines.append(
            f"That is estimated: there is no price for {', '.join(state['estimated_models'])}."
        )
    width = max(map(len, [*state["budgets"], *state["limits"]]), default=0)
    for name, budget in state["budgets"].items():
        raised = f" (raised by {usd_text(budget['raised_usd'])})" if budget["raised_usd"] else ""
        whose = " by the dearest" if name == "per_subagent" and budget["spent_usd"] else ""
        amounts = f"{usd_text(budget['spent_usd'])}{whose} of {usd_text(budget['ceiling_usd'])}"
        lines.append(f"  {name:{width}}  {amounts}{raised}{_reset_text(budget)}")
    for name, limit in state["limits"].items():
        unit = "%" if limit["unit"] == "percent" else ""
        used = "no fresh reading" if limit["used"] is None else f"{max(0, limit['used']):g}{unit}"
        lines.append(f"  {name:{width}}  {used} of {limit['limit']:g}{unit}{_reset_text(limit)}")
    if not width:
        lines.append("No limit is set. `brake init --session 25` sets one.")
    lines += state["plan"]
    if state["protection"]:
        lines.append(f"Protection: {PROTECTIONS[state['protection']]}.")
    lines += [f"A limit cannot be checked: {error}" for error in state["errors"]]
    for agent, reason in state["waiting"].items():
        who = "The main agent" if agent == "main" else f"Subagent {agent}"
        lines.append(f"{who} is waiting: {reason}.")
    if note := mode_note(state["unenforced"], [*state["budgets"], *state["limits"]]):
        lines.append(note)
    if state["paused"]:
        lines.append("Every session on this machine is paused. `brake resume` lifts that.")
    return [printable(line) for line in lines]


def _reset_text(limit: Mapping[str, Any]) -> str:
    at = limit.get("resets_at")
    return f", resets {moment(at * 1000, now_ms())}" if at else ""


def _budget(gauge: Ceiling) -> dict[str, float]:
    return {
        "ceiling_usd": to_usd(gauge.ceiling),
        "spent_usd": to_usd(gauge.spent),
        "raised_usd": to_usd(gauge.raised),
        **_reset(gauge),
    }


def _limit(gauge: Tally) -> dict[str, object]:
    limit, used = (n / 100 if gauge.unit == "percent" else n for n in (gauge.ceiling, gauge.spent))
    return {
        "limit": limit,
        "used": used if gauge.known else None,
        "unit": gauge.unit,
        **_reset(gauge),
    }


def _reset(gauge: Gauge) -> dict[str, int]:
    return {"resets_at": gauge.resets_ms // 1000} if gauge.resets_ms else {}
