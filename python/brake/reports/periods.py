"""Spend by day, week or month."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from brake.reports.history import History
from brake.reports.model import Group, Report, grouped
from brake.reports.span import FIRST_DAY, Span

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class Period(NamedTuple):
    report: str
    field: str
    first_day: Callable[[date], date]
    """Of the period that holds a day."""
    pattern: str = "%Y-%m-%d"


DAYS = Period("daily", "date", lambda day: day)
MONTHS = Period("monthly", "month", lambda day: day.replace(day=1), "%Y-%m")


def weeks(start: str = "monday") -> Period:
    first = WEEKDAYS.index(start)
    return Period("weekly", "week", lambda day: day - timedelta((day.weekday() - first) % 7))


def latest(count: int, period: Period, span: Span, now_ms: int) -> Span:
    """The span of the current period and those before it, `count` in all."""
    since = period.first_day(span.day(now_ms))
    for _ in range(count - 1):
        if since > FIRST_DAY:
            since = period.first_day(since - timedelta(1))
    return span._replace(since=since)


def period_report(history: History, period: Period, *, by_project: bool = False) -> Report:
    day_of = cache(history.span.day)
    label = cache(lambda day: period.first_day(day).strftime(period.pattern))
    fields = (period.field, "project") if by_project else (period.field,)
    groups = grouped(
        history.by_quarter_hour(),
        lambda row: (label(day_of(row.start_ms)), row.project)[: len(fields)],
    )
    return Report(
        period.report,
        fields,
        {field: field.title() for field in fields},
        [Group(key, groups[key]) for key in sorted(groups)],
        history.span,
    )
