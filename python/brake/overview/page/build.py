"""Gather what the page shows, and fill in its template."""

import os
from collections.abc import Sequence
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from brake._core import VERSION, Usage
from brake.base.money import CENT, dollars
from brake.base.text import printable
from brake.budget.gauge import Ceiling, Gauge
from brake.claude.folders import transcript_folders
from brake.config.load import load_config
from brake.overview.advice import apply_command, findings, ranked_advice
from brake.overview.page import charts
from brake.overview.savings import Savings
from brake.overview.stops import recorded_stops
from brake.overview.view import GaugeView
from brake.reports.cost import (
    REST,
    Among,
    CostPart,
    Grouping,
    cause_parts,
    ledger_parts,
    transcript_parts,
)
from brake.reports.figures import compact, marked_dollars, price_notes, short_model
from brake.reports.history import History
from brake.reports.model import by_model, cost_of, counts_of, dearest_first, grouped
from brake.reports.points import ESTIMATE
from brake.reports.projects import matching_projects, short_names
from brake.reports.sessions import SessionNames, spending_session, subagents
from brake.reports.span import Span
from brake.reports.spend import project_of
from brake.state import controls
from brake.state.points import Points, Split, counted, figure, total_of
from brake.state.summary import TOKEN_KINDS

_LEAST_ADVISED = 5
_MOST_ADVICE = 8
_MOST_STOPS = 10
_MOST_PLAN_USERS = 6


def report_page(
    history: History, now_ms: int, session_id: str | None, gauges: Sequence[Gauge]
) -> str:
    """The curve and the advice are for `session_id`, or else for the dearest and for all."""
    rows, by_agent, span = history.by_quarter_hour(), history.by_agent(by_branch=True), history.span
    sessions = dearest_first(by_agent, lambda row: row.session_id)
    if session_id is not None:
        session_id = spending_session(history.ledger, session_id, sessions)
    page: dict[str, Any] = {
        "version": VERSION,
        "made": f"{span.local(now_ms):%Y-%m-%d %H:%M %Z}",
        "prices": history.prices,
        "project": history.project,
        "meters": meters(gauges, span, history.config.warn_at),
    }
    if not (rows and sessions):
        return _render(page)

    projects = short_names({row.project for row in (*rows, *by_agent)})
    models = list(by_model(rows))
    colours = {model: min(index, charts.MOST_COLOURS) for index, model in enumerate(models)}
    counts = counts_of(rows)
    tools = _by_name(transcript_parts(_transcripts(history), history.prices, Grouping.TOOL, span))
    gone = cost_of(rows) - sum(map(cost_of, tools.values()))
    tools.pop(REST[Grouping.TOOL], None)
    among = Among({row.project for row in by_agent}, set())
    stopped = recorded_stops(history.ledger, sessions, span)
    names, drawn = SessionNames(history.ledger), session_id or next(iter(sessions))
    advised = {drawn: sessions[drawn]} if session_id else sessions
    found = findings(history, advised, at_least=_LEAST_ADVISED)
    savings = None if session_id else Savings(history, os.getcwd())
    advice = ranked_advice(savings, found, names, apply_command(history))
    use = history.plan_use()
    points = {each: own for each, own in use.by_session.items() if each in sessions}
    here = total_of(points.values())
    leading = {"5-hour points": figure(here.plan_5h), "7-day points": figure(here.plan_7d)}
    return _render(
        page
        | {
            "first": span.since or span.day(rows[0].start_ms),
            "last": span.until or span.day(rows[-1].start_ms),
            "figures": {
                **(leading if points else {}),
                "Notional spend" if points else "Spend": marked_dollars(cost_of(rows), rows),
                "Sessions": f"{len(sessions):,}",
                "Requests": f"{counts['requests']:,}",
                "Tokens": compact(sum(counts[kind] for kind in TOKEN_KINDS)),
            },
            "plan_use": _plan_use(history, use, points),
            "estimate": ESTIMATE,
            "timeline": charts.timeline(rows, span, colours, history.config.billing_day),
            "legend": [
                *map(short_model, models[: charts.MOST_COLOURS]),
                *["others"] * (len(models) > charts.MOST_COLOURS),
            ],
            "shares": {
                "By project": charts.shares(grouped(rows, lambda row: projects[row.project])),
                "By session": charts.shares({names.titled(s): own for s, own in sessions.items()}),
                "By cause": charts.shares(
                    _by_name(cause_parts(history.ledger, history.prices, span, among=among))
                ),
                "By model": charts.shares(grouped(rows, lambda row: short_model(row.model))),
                "By agent": charts.shares(
                    _by_name(ledger_parts(history.ledger, by_agent, Grouping.AGENT))
                ),
                "By branch": charts.shares(
                    _by_name(ledger_parts(history.ledger, by_agent, Grouping.BRANCH))
                ),
            },
            "tools": charts.shares(tools),
            "gone": dollars(gone) if gone >= CENT else None,
            "stop_count": len(stopped),
            "stops": [
                (s, span.local(s.at_ms), projects[project_of(sessions[s.session.id])])
                for s in stopped[:_MOST_STOPS]
            ],
            "session": _session(history, drawn, projects[project_of(sessions[drawn])]),
            "advised": len(advised),
            "advice": advice[:_MOST_ADVICE],
            "examined": len(found),
            "results": [each.sentence(history) for each in savings.results] if savings else [],
            "names": names,
            "notes": price_notes(rows),
        }
    )


def meters(gauges: Sequence[Gauge], span: Span, warn_at: float) -> list[dict[str, Any]]:
    """The limits that outlast a session, the fullest first. A session's is drawn with its spend."""
    views = [
        view
        for view in map(GaugeView, gauges)
        if view.has_figures and view.unit != "count" and view.name != "session"
        if not view.gauge.subagents_only
    ]
    return [
        {
            "name": view.gauge.title if isinstance(view.gauge, Ceiling) else view.name,
            "amounts": view.standing(),
            "width": round(100 * min(1, view.fullness), 2),
            "level": view.nearness(warn_at).value,
            "resets": view.gauge.resets_ms and f"{span.local(view.gauge.resets_ms):%Y-%m-%d %H:%M}",
        }
        for view in sorted(views, key=lambda view: -min(1, view.fullness))
    ]


def _plan_use(history: History, use: Split, points: dict[str, Points]) -> dict[str, Any]:
    """By heading, the sessions that took most of each window, and what was used elsewhere."""
    ledger, names, found = history.ledger, SessionNames(history.ledger), {}
    for index, title in enumerate(("5-hour windows", "weeks") if points else ()):
        ranked = sorted(((own[index], each) for each, own in points.items()), reverse=True)
        top, rest = ranked[:_MOST_PLAN_USERS], [own for own, _ in ranked[_MOST_PLAN_USERS:]]
        parts = [(names.label(s) if (s := ledger.session(each)) else each, n) for n, each in top]
        parts += [(f"{len(rest):,} others", sum(rest)), ("Elsewhere", use.elsewhere[index])]
        most = max(own for _, own in parts)
        found[f"What used your plan's {title}"] = [
            charts.Share(name, counted(own), round(100 * own / most, 2))
            for name, own in parts
            if own
        ]
    return found


def _by_name(parts: Sequence[CostPart]) -> dict[str, list[Usage]]:
    return {part.name: part.rows for part in parts if part.rows}


def _transcripts(history: History) -> list[str]:
    """The wanted project's folders, or its files in a folder that it shares with another."""
    if history.project is None:
        return transcript_folders()
    sessions = [session for session in history.ledger.sessions() if session.transcript]
    wanted = matching_projects(history.project, {session.project for session in sessions})
    others = {os.path.dirname(s.transcript) for s in sessions if s.project not in wanted}
    files = (session.transcript for session in sessions if session.project in wanted)
    return sorted({f if os.path.dirname(f) in others else os.path.dirname(f) for f in files})


def _session(history: History, session_id: str, project: str) -> dict[str, Any] | None:
    ledger, prices = history.ledger, history.prices
    requests, session = ledger.requests(session_id, prices), ledger.session(session_id)
    if not (requests and session):
        return None
    folder = session.root or session.project
    config = load_config(folder, os.environ) if os.path.isdir(folder) else history.config.machine
    ceiling = controls.ceiling(config, session_id, "session")
    rows = ledger.session_usage(session_id, prices)
    known = subagents(ledger, session_id, (row.agent_id for row in rows))
    delegated = grouped((row for row in rows if row.agent_id), lambda row: known[row.agent_id].name)
    return {
        "id": session_id,
        "project": project,
        "cost": marked_dollars(cost_of(rows), rows),
        "requests": len(requests),
        "began": f"{history.span.local(requests[0].at_ms):%Y-%m-%d %H:%M}",
        "ceiling": None if ceiling is None else dollars(ceiling),
        "curve": charts.curve(requests, ceiling),
        "subagents": charts.shares(delegated),
    }


def _render(page: dict[str, Any]) -> str:
    folder = resources.files("brake.overview.page")
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.from_string((folder / "page.html").read_text(encoding="utf-8"))
    return template.render(page, style=Markup((folder / "page.css").read_text(encoding="utf-8")))
