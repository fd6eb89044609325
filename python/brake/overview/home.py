"""The one screen that bare `brake` shows."""

import os
from collections.abc import Callable, Sequence

from brake._core import Ledger, Prices
from brake.base.clock import DAY, local_time, now_ms
from brake.base.money import DOLLAR, to_usd
from brake.base.text import plural
from brake.budget.gauge import Gauge
from brake.claude.folders import transcript_folders
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.install.spelling import brake_command
from brake.overview.budgets import plan_lines
from brake.overview.gauges import session_gauges
from brake.overview.plan import plan_use_lines
from brake.overview.running import Running, running_sessions, running_table, waiting_lines
from brake.overview.stops import latest_stops
from brake.overview.view import label_among, mode_note, moment, nearest, tightest, unenforced
from brake.overview.week import week_lines
from brake.reports.figures import marked_dollars, price_notes
from brake.reports.history import History
from brake.reports.model import cost_of
from brake.reports.sessions import SessionNames, choose_session
from brake.reports.span import Span
from brake.reports.table import Column, Row, draw, paragraphs
from brake.state.controls import is_paused
from brake.state.periods import period_end, period_start

_BAR = 10
_MOST_RUNNING = 6
_COLUMNS = (
    Column("Limit", narrowest=12),
    *(Column(heading, right=True) for heading in ("Used", "Of")),
    Column(""),
    Column("Resets"),
)


def home_lines(
    ledger: Ledger, config: Config, trouble: str, progress: Callable[[int, int], None]
) -> list[str]:
    """`trouble` says why nothing would be stopped here, if that is so."""
    now, prices = now_ms(), load_prices(config)
    month = period_start("month", now, billing_day=config.billing_day)
    last_month = period_start("month", month - DAY, billing_day=config.billing_day)
    # Before `init`, nothing has read the older transcripts.
    since = 0 if trouble else last_month
    scan = ledger.read_paths(transcript_folders(), since_ms=since, progress=progress)
    names = SessionNames(ledger)
    session_id = choose_session(ledger, config.root) or ""
    gauges, errors = session_gauges(ledger, prices, config, session_id, 0)
    notes = [
        trouble,
        *config.problems,
        *config.warnings,
        *(f"A limit cannot be checked: {error}" for error in errors),
        *(f"Left out: {message}" for message in scan.unreadable[:1]),
    ]
    if not gauges and not trouble:
        notes.append(f"No limit is set. `{brake_command()} suggest` proposes some.")
    notes.append(mode_note(unenforced(gauges), tightest(gauges)))
    if is_paused():
        notes.append(f"Every session is paused. `{brake_command()} resume` lifts that.")
    plan = paragraphs(plan_lines(ledger, session_id, now, config.billing_day))[1:]
    return [
        *([*plan, *plan_use_lines(ledger, session_id, names, now), ""] if plan else []),
        *_spend(ledger, prices, now, last_month, config.billing_day),
        *week_lines(
            History(config, ledger, prices, Span(), None, []), names, gauges, os.getcwd(), now
        ),
        *_limits(gauges, names.short_id(session_id), config.warn_at, now),
        *_running(running_sessions(ledger, prices, now), names, now),
        *_stops(ledger, names, now),
        *paragraphs(filter(None, notes)),
    ]


def _spend(
    ledger: Ledger, prices: Prices, now: int, last_month: int, billing_day: int
) -> list[str]:
    start = period_start("month", now, billing_day=billing_day)
    starts = (period_start("day", now), start, last_month, 0)
    today, month, both, ever = (ledger.usage_since(since, prices) for since in starts)
    spent, before = cost_of(month), cost_of(both) - cost_of(month)
    # The last week's pace, since a month's first days say little.
    week = cost_of(ledger.usage_since(now - 7 * DAY, prices))
    ahead = week * (period_end("month", now, billing_day=billing_day) - now) // (7 * DAY)
    forecast = f"  about ${to_usd(spent + ahead):,.0f} by its end, at the last week's pace"
    label = "%B" if billing_day == 1 else "From %b %d"
    rows = [
        ("Today", marked_dollars(cost_of(today), today), ""),
        (local_time(start, label), marked_dollars(spent, month), forecast * (ahead >= DOLLAR)),
    ]
    if before:
        rows.append((local_time(last_month, label), marked_dollars(before, both), ""))
    if earlier := cost_of(ever) - cost_of(both):
        rows.append(("Earlier", marked_dollars(earlier, ever), ""))
    width = max(len(amount) for _, amount, _ in rows)
    lines = [f"{name:12}{amount:>{width}}{more}" for name, amount, more in rows]
    return ["Spend on this machine, at list prices", *lines, *paragraphs(price_notes(ever))[1:]]


def _limits(gauges: Sequence[Gauge], session: str, warn_at: float, now: int) -> list[str]:
    rows, views = [], tightest(gauges)
    for view in views.values():
        if view.unit == "none":
            continue
        name = label_among(view.name, views)
        cells = [
            f"{name} {session}" if name == "session" else name,
            "no reading",
            view.limit,
            "",
            "",
        ]
        if view.has_figures:
            filled = round(min(1, view.fullness) * _BAR)
            cells[1] = view.used
            cells[3:] = f"{'█' * filled:░<{_BAR}} {view.fullness:4.0%}", view.resets(now)
        rows.append(Row(cells, view.nearness(warn_at).colour))
    if not rows:
        return []
    lines = ["", *draw(_COLUMNS, rows)]
    if (first := nearest(gauges)) and first.gauge.policy.enforced:
        name = label_among(first.name, views)
        ahead = f"{name} will stop you first: {first.figure(first.left)} is left."
        lines.append(ahead if first.left > 0 else f"{name} stops you now: nothing is left.")
    return lines


def _running(sessions: Sequence[Running], names: SessionNames, now: int) -> list[str]:
    if not sessions:
        return []
    table = running_table(sessions[:_MOST_RUNNING], names, now, "Running", subagents=False)
    if (more := len(sessions) - _MOST_RUNNING) > 0:
        table.append(f"and {plural(more, 'more session')}, which `brake top` shows")
    return ["", *table, *paragraphs(waiting_lines(sessions, names))[1:]]


def _stops(ledger: Ledger, names: SessionNames, now: int) -> list[str]:
    lines = []
    for at_ms, session, reason, to_go_on in latest_stops(ledger, now):
        named = f"--session-id {session.id}"
        to_go_on = to_go_on.replace(named, f"--session-id {names.short_id(session.id)}")
        lines += paragraphs([f"Stopped {moment(at_ms, now)}: {names.label(session)}"])
        lines += paragraphs([reason, to_go_on], "  ")[1:]
    return lines
