"""The spend reports: by day, week or month, by usage window, and by session or agent."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from brake._core import Usage
from brake.base.clock import DAY, HOUR, MINUTE
from brake.base.money import to_usd
from brake.reports.figures import duration, hourly_rate, marked_dollars
from brake.reports.history import History
from brake.reports.model import Group, Report, cost_of, dearest_first, grouped
from brake.reports.sessions import spending_session, subagents
from brake.reports.span import FIRST_DAY, WEEKDAYS, Span
from brake.state import plan
from brake.state.periods import month_start
from brake.state.points import Points, Split, total_of
from brake.state.session import MACHINE

_RECENT = 3 * DAY
_QUARTER = 15 * MINUTE


class CalendarUnit(NamedTuple):
    report: str
    field: str
    first_day: Callable[[date], date]
    """Of the period that holds a day."""
    pattern: str = "%Y-%m-%d"


DAYS = CalendarUnit("daily", "date", lambda day: day)


def months(billing_day: int) -> CalendarUnit:
    pattern = "%Y-%m" if billing_day == 1 else "%Y-%m-%d"
    return CalendarUnit("monthly", "month", lambda day: month_start(day, billing_day), pattern)


def weeks(start: str = "monday") -> CalendarUnit:
    first = WEEKDAYS.index(start)
    return CalendarUnit("weekly", "week", lambda day: day - timedelta((day.weekday() - first) % 7))


def latest(count: int, period: CalendarUnit, span: Span, now_ms: int) -> Span:
    """The span of the current period and those before it, `count` in all."""
    since = period.first_day(span.day(now_ms))
    for _ in range(count - 1):
        if since > FIRST_DAY:
            since = period.first_day(since - timedelta(1))
    return span._replace(since=since)


def period_report(history: History, period: CalendarUnit, *, by_project: bool = False) -> Report:
    day_of = cache(history.span.day)
    label = cache(lambda day: period.first_day(day).strftime(period.pattern))
    fields = (period.field, "project") if by_project else (period.field,)
    groups = grouped(
        history.by_quarter_hour(),
        lambda row: (label(day_of(row.start_ms)), row.project)[: len(fields)],
    )
    use = history.plan_use()
    periods = grouped(use.rises, lambda rise: label(day_of(rise["at_ms"])))
    projects = _projects(history, use) if by_project or history.project is not None else None

    def points(key: tuple[str, ...]) -> Points:
        return _points(Split(periods.get(key[0], ())), projects, *key[1:])

    return Report(
        period.report,
        fields,
        {field: field.title() for field in fields},
        [Group(key, groups[key], points(key)) for key in sorted(groups)],
        history.span,
        elsewhere=use.elsewhere if use else None,
    )


def _projects(history: History, use: Split) -> dict[str, str]:
    """By session, of those that the report covers."""
    sessions = grouped(history.by_agent() if use else (), lambda row: row.session_id)
    return {session_id: project_of(rows) for session_id, rows in sessions.items()}


def _points(use: Split, projects: Mapping[str, str] | None, project: str | None = None) -> Points:
    """Of the sessions in `projects`, or of one project among them; with neither, of all."""
    if projects is None:
        return use.here
    return total_of(
        points
        for session_id, points in use.by_session.items()
        if session_id in projects and project in (None, projects[session_id])
    )


def block_report(
    history: History, now_ms: int, hours: int = 5, *, active: bool = False, recent: bool = False
) -> Report:
    """Whole blocks that begin in the span. `active` and `recent` keep only those."""
    span, length = history.span, hours * HOUR
    groups, notes, use, elsewhere = [], [], history.plan_use(), Points()
    projects = None if history.project is None else _projects(history, use)
    # Every project and all earlier use decide where a window begins, whatever the report covers.
    usage, ledger = history.ledger.usage_by_period(history.prices), history.ledger
    reading = plan.last_readings(ledger, plan.account_of(ledger, MACHINE, os.environ)).get(
        "plan_5h"
    )
    resets_ms = reading["resets_ms"] if reading and length == plan.LENGTH_MS["plan_5h"] else 0
    for start, end, everything in _blocks(usage, length, resets_ms):
        is_active = start <= now_ms < end
        if not span.holds(start) or (active and not is_active):
            continue
        if (recent and end < now_ms - _RECENT) or not (rows := history.chosen(everything)):
            continue
        outlook: tuple[float | None, ...] = (None, None, None)
        if is_active:
            rate = hourly_rate(cost_of(rows), now_ms - min(row.first_ms for row in rows))
            projected = cost_of(rows) + rate * (end - now_ms) // HOUR
            outlook = ((end - now_ms) // MINUTE, to_usd(rate), to_usd(projected))
            notes.append(
                f"The block from {span.local(start):%H:%M} is active for {duration(end - now_ms)} "
                f"more. At {marked_dollars(rate, rows)} an hour it will end at "
                f"{marked_dollars(projected, rows)}."
            )
        values, within = (span.local(start), span.local(end), is_active), use.between(start, end)
        groups.append(Group((*values, *outlook), rows, _points(within, projects)))
        elsewhere += within.elsewhere
    fields = ("start", "end", "active", "minutes_left", "per_hour_usd", "projected_usd")
    headings = {"start": "Block start"}
    return Report("blocks", fields, headings, groups, span, notes, None, elsewhere if use else None)


def _blocks(
    rows: Iterable[Usage], length: int, resets_ms: int
) -> list[tuple[int, int, list[Usage]]]:
    """The window that ends at `resets_ms` is the plan's own, and the guesses make way for it."""
    blocks: list[tuple[int, int, list[Usage]]] = []
    opens_ms = resets_ms - length
    for row in rows:
        # Rows are quarter hours, and a window can open or end inside one.
        at_ms = min(max(row.last_ms, row.start_ms), row.start_ms + _QUARTER - 1)
        start = row.start_ms - row.start_ms % HOUR
        if at_ms < opens_ms:
            end = min(start + length, opens_ms)
        else:
            start = opens_ms if at_ms < resets_ms else max(start, resets_ms)
            end = start + length
        if holding := [block for block in blocks[-2:] if block[0] <= at_ms < block[1]]:
            holding[-1][2].append(row)
        else:
            blocks.append((start, end, [row]))
    return sorted(blocks, key=lambda block: block[0])


def session_report(history: History, *, by_time: bool = False) -> Report:
    """The dearest first, or `by_time` the one that was active last at the end."""
    local, use = history.span.local, history.plan_use()
    sessions = list(dearest_first(history.by_agent(), lambda row: row.session_id).items())
    if by_time:
        sessions.sort(key=lambda session: _last_ms(session[1]))
    groups = [
        Group(
            (
                session_id,
                project_of(rows),
                local(min(row.first_ms for row in rows)),
                local(_last_ms(rows)),
                len({row.agent_id for row in rows} - {""}),
            ),
            rows,
            use.by_session.get(session_id, Points()),
        )
        for session_id, rows in sessions
    ]
    return Report(
        "sessions",
        ("session_id", "project", "first_at", "last_at", "subagents"),
        {"session_id": "Session", "project": "Project", "last_at": "Last active"},
        groups,
        history.span,
        subjects={s.id: about for s in history.ledger.sessions() if (about := s.title or s.branch)},
        elsewhere=use.elsewhere if use else None,
    )


def agent_report(history: History, wanted: str) -> Report:
    """One session's main agent, then its subagents, the dearest first."""
    rows = history.by_agent()
    session_id = spending_session(history.ledger, wanted, {row.session_id for row in rows})
    agents = dearest_first((r for r in rows if r.session_id == session_id), lambda r: r.agent_id)
    known = subagents(history.ledger, session_id, agents)
    use = history.plan_use()
    groups = [
        Group(
            (session_id, agent_id, known[agent_id].name if agent_id else "main"),
            own,
            use.by_agent.get((session_id, agent_id), Points()),
        )
        for agent_id, own in sorted(agents.items(), key=lambda agent: bool(agent[0]))
    ]
    fields = ("session_id", "agent_id", "name")
    elsewhere = Points() if session_id in use.by_session else None
    return Report("agents", fields, {"name": "Agent"}, groups, history.span, elsewhere=elsewhere)


def project_of(rows: Sequence[Usage]) -> str:
    """Where a session was launched: a subagent may have run in a worktree of its own."""
    return min(rows, key=lambda row: (bool(row.agent_id), row.first_ms)).project


def _last_ms(rows: Sequence[Usage]) -> int:
    return max(row.last_ms for row in rows)
