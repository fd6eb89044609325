"""The last seven days in a few lines: how much, on what, where it leads, and what to change."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from brake._core import Usage
from brake.base.clock import DAY, local_time
from brake.base.money import dollars
from brake.budget.gauge import Ceiling, Gauge
from brake.config.roots import project_roots
from brake.install.spelling import brake_command
from brake.limits.session import BY_TOKEN
from brake.overview.advice import findings, ranked_advice
from brake.overview.savings import Savings
from brake.reports.figures import marked_dollars
from brake.reports.history import History
from brake.reports.model import cost_of, dearest_first
from brake.reports.sessions import SessionNames
from brake.reports.table import Column, Row, draw_plain, paragraphs
from brake.state.paid import by_token_since
from brake.state.summary import has_usage

_WEEK = 7 * DAY
_MOST_SESSIONS = 3
_MOST_READ = (_MOST_SESSIONS, 1000)


def week_lines(
    history: History, names: SessionNames, gauges: Sequence[Gauge], launch_dir: str, now_ms: int
) -> list[str]:
    """The days are those of `--since 7d`."""
    span = history.span._replace(since=history.span.day(now_ms) - timedelta(6))
    history = history._replace(span=span)
    sessions = dearest_first(filter(has_usage, history.by_agent()), lambda row: row.session_id)
    if not sessions:
        return []
    rows = [row for own in sessions.values() for row in own]
    before = history.ledger.usage_by_period(history.prices, span.since_ms - _WEEK, span.since_ms)
    savings = Savings(history, launch_dir)
    apply = f"{brake_command()} suggest --since 7d --apply"
    found = findings(history, sessions, most=_MOST_READ)
    advice = ranked_advice(savings, found, names, apply)
    # The ledger's own advice covers every session, and the rest only those that were read.
    kinds = {each["kind"] for own in found.values() for each in own} - {"subagent_model"}
    in_part = kinds if len(found) < len(sessions) else ()
    sentences = [
        _month(history, gauges, now_ms),
        *(
            f"Most to save, {a.amount}{' or more' * (a.kind in in_part)}. {a.title}: {a.action}"
            for a in advice[:1]
            if a.saving
        ),
        *(result.sentence(history) for result in savings.results),
    ]
    return [
        *paragraphs([_against(rows, before)]),
        *_largest(sessions, cost_of(rows), names),
        *paragraphs(filter(None, sentences))[1:],
    ]


def _against(rows: Sequence[Usage], before: Sequence[Usage]) -> str:
    total, earlier = cost_of(rows), cost_of(before)
    opening = f"The last 7 days cost {marked_dollars(total, rows)}"
    if not earlier:
        return f"{opening}, and the 7 before nothing."
    change = f"{total / earlier - 1:+,.0%}"
    return f"{opening}, against {marked_dollars(earlier, before)} in the 7 before ({change})."


def _largest(sessions: Mapping[str, list[Usage]], total: int, names: SessionNames) -> list[str]:
    columns = [Column(""), Column("", right=True), Column("", right=True), Column("", narrowest=20)]
    rows = [
        Row(
            [
                "",
                marked_dollars(cost_of(own), own),
                f"{cost_of(own) / (total or 1):.0%}",
                names.label(names.sessions[session_id]),
            ]
        )
        for session_id, own in list(sessions.items())[:_MOST_SESSIONS]
    ]
    return draw_plain(columns, rows)[1:]


def _month(history: History, gauges: Sequence[Gauge], now_ms: int) -> str:
    """Of the month ceiling that would be reached first, at the last week's pace."""
    outlooks = [
        (gauge.spent + pace * (gauge.resets_ms - now_ms) // _WEEK, pace, gauge)
        for gauge in gauges
        if isinstance(gauge, Ceiling) and gauge.name.removeprefix("machine_") == "month"
        for pace in [_pace(history, gauge, now_ms)]
    ]
    if not outlooks:
        return ""
    at_end, pace, gauge = max(outlooks, key=lambda each: each[0] / (each[2].ceiling or 1))
    ceiling = f"the {dollars(gauge.ceiling)} {gauge.title}"
    if gauge.spent >= gauge.ceiling:
        return f"This month has reached {ceiling}."
    if at_end <= gauge.ceiling:
        return f"At this pace the month fits {ceiling}."
    reached_ms = now_ms + (gauge.ceiling - gauge.spent) * _WEEK // pace
    day = local_time(reached_ms, "%b %d")
    return f"At this pace the month does not fit: {ceiling} is reached on {day}."


def _pace(history: History, gauge: Ceiling, now_ms: int) -> int:
    """What the ceiling has counted in the last week."""
    if gauge.title.endswith(BY_TOKEN):
        return by_token_since(history.ledger, now_ms - _WEEK + DAY)
    roots = project_roots(history.config.root) if gauge.name == "month" else None
    return cost_of(history.ledger.usage_since(now_ms - _WEEK, history.prices, roots, now_ms))
