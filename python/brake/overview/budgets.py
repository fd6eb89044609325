"""The limits in force, the spend against them and a plan's standing, for `show` and `/brake`."""

import time
from dataclasses import dataclass
from typing import Any

from brake._core import Ledger
from brake.base.clock import HOUR, now_ms
from brake.base.money import dollars, to_usd, usd_text
from brake.base.text import printable
from brake.context import Context
from brake.limits.gauges import view_gauges
from brake.overview.gauges import waiting_agents
from brake.overview.view import GaugeView, label_among, mode_note, moment, tightest, unenforced
from brake.reports.figures import short_model
from brake.reports.sessions import SessionNames
from brake.state import plan
from brake.state.mod import PROTECTIONS, protection
from brake.state.paid import past_plan_in, past_plan_this_month
from brake.state.spend import OfSession, estimated_models, spent

# A week's first hours say little of its pace.
_EARLIEST_MS = 6 * HOUR


@dataclass(frozen=True, slots=True)
class Overview:
    budgets: list[GaugeView]
    """The limits in dollars."""
    limits: list[GaugeView]
    fields: dict[str, Any]
    """All else, as JSON has it."""

    def as_json(self) -> dict[str, Any]:
        groups = {"budgets": self.budgets, "limits": self.limits}
        return self.fields | {
            group: {view.name: view.as_json() for view in views} for group, views in groups.items()
        }


def overview(context: Context) -> Overview:
    ledger, prices, config = context.ledger, context.prices, context.config
    known_id, session_id = context.session_id, context.session_id or None
    gauges, errors = view_gauges(context)
    by_name = tightest(gauges)
    session = ledger.session(known_id)
    fields = {
        "project": config.root,
        "session_id": session_id,
        "session_name": SessionNames(ledger).label(session) if session else session_id,
        "spent_usd": to_usd(spent(ledger, prices, OfSession(known_id)).total),
        "paid_past_plan_usd": to_usd(past_plan_in(ledger, known_id)),
        "plan": plan_lines(ledger, known_id, context.clock.now_ms(), context.config.billing_day),
        "estimated_models": estimated_models(ledger, prices, known_id),
        "waiting": waiting_agents(ledger, known_id),
        "errors": errors,
        "protection": protection(ledger, known_id) if session_id else None,
        "mode": config.mode,
        "unenforced": unenforced(gauges),
        "lookahead": config.lookahead,
        "strict": config.strict,
        "paused": "pause" in by_name,
    }
    budgets = [view for view in by_name.values() if view.unit == "usd"]
    limits = [view for view in by_name.values() if view.unit in ("count", "percent")]
    return Overview(budgets, limits, fields)


def describe_overview(found: Overview) -> list[str]:
    state, views = found.fields, [*found.budgets, *found.limits]
    lines = ["No session has run here under brake yet. `brake session` lists any others."]
    if state["session_id"]:
        lines = [f"Session {state['session_name']} has spent {usd_text(state['spent_usd'])}."]
    if state["paid_past_plan_usd"]:
        lines.append(f"Of that, {usd_text(state['paid_past_plan_usd'])} is paid past the plan.")
    if state["estimated_models"]:
        lines.append(
            f"That is estimated: there is no price for {', '.join(state['estimated_models'])}."
        )
    names = [view.name for view in views]
    rows = {label_among(view.name, names): _standing(view) for view in views}
    width = max(map(len, rows), default=0)
    lines += [f"  {label:{width}}  {standing}" for label, standing in rows.items()]
    if not width:
        lines.append("No limit is set. `brake init --session 25` sets one.")
    lines += state["plan"]
    if state["protection"]:
        lines.append(f"Protection: {PROTECTIONS[state['protection']]}.")
    lines += [f"A limit cannot be checked: {error}" for error in state["errors"]]
    for agent, reason in state["waiting"].items():
        who = "The main agent" if agent == "main" else f"Subagent {agent}"
        lines.append(f"{who} is waiting: {reason}.")
    if note := mode_note(state["unenforced"], names):
        lines.append(note)
    if state["paused"]:
        lines.append("Every session on this machine is paused. `brake resume` lifts that.")
    return [printable(line) for line in lines]


def _standing(view: GaugeView) -> str:
    gauge = view.gauge
    used = view.used if view.has_figures else "no fresh reading"
    whose = " by the dearest" if view.name == "per_subagent" and gauge.spent else ""
    raised = f" (raised by {dollars(gauge.raised)})" if view.unit == "usd" and gauge.raised else ""
    return f"{used}{whose} of {view.limit}{raised}{view.resets(now_ms(), ', resets ')}"


def plan_lines(ledger: Ledger, session_id: str, now_ms: int, billing_day: int) -> list[str]:
    """A subscriber's standing. Nothing for a session on an API key, or an unheard account."""
    account = plan.account_of(ledger, session_id)
    if not plan.last_readings(ledger, account):
        return []
    readings, lines = plan.current_readings(ledger, account, now_ms), []
    named = {key.removeprefix("plan_"): reading for key, reading in readings.items()}
    for model, reading in plan.model_readings(ledger, account, now_ms).items():
        named[f"7d {short_model(model)}"] = reading
    if used := [_used(name, reading, now_ms) for name, reading in named.items()]:
        lines.append(f"Plan: {', '.join(used)}.")
    if "plan_7d" in readings and (at_ms := runs_out_ms(readings["plan_7d"], now_ms)):
        at = time.localtime(at_ms // 1000)
        day = (
            "today" if at[:3] == time.localtime(now_ms // 1000)[:3] else time.strftime("on %A", at)
        )
        lines.append(f"At this pace the week runs out {day}.")
    paid = dollars(past_plan_this_month(ledger, now_ms, billing_day))
    return [*lines, f"Paid past the plan this month: {paid}. The plan's own dollars are notional."]


def runs_out_ms(week: plan.Reading, now_ms: int) -> int:
    """At the week's average pace so far; 0 if it lasts, or it is too early to say."""
    elapsed_ms = now_ms - (week["resets_ms"] - plan.LENGTH_MS["plan_7d"])
    if not week["resets_ms"] or elapsed_ms < _EARLIEST_MS or not 0 < week["used"] < 100:
        return 0
    at_ms = now_ms + int(elapsed_ms * (100 / week["used"] - 1))
    return at_ms if at_ms < week["resets_ms"] else 0


def _used(name: str, reading: plan.Reading, now_ms: int) -> str:
    until = f" (resets {moment(reading['resets_ms'], now_ms)})" if reading["resets_ms"] else ""
    return f"{name} {reading['used']:g}%{until}"
