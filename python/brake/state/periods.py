"""The hour, day, week and month that a moment lies in."""

import os
import sys
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from brake.base.clock import HOUR, SECOND

PERIODS = ("hour", "day", "week", "month")

_MACHINES_ZONE = "/etc/localtime"


def period_start(
    period: str, now_ms: int, zone: tzinfo | None = None, *, billing_day: int = 1
) -> int:
    """The last sixty minutes; otherwise the local calendar's, with weeks from Monday."""
    if period == "hour":
        return now_ms - HOUR
    first = today = datetime.fromtimestamp(now_ms // SECOND, zone).date()
    if period == "week":
        first -= timedelta(today.weekday())
    elif period == "month":
        first = month_start(today, billing_day)
    return int(datetime(first.year, first.month, first.day, tzinfo=zone).timestamp()) * SECOND


def period_end(
    period: str, now_ms: int, zone: tzinfo | None = None, *, billing_day: int = 1
) -> int:
    if period == "hour":
        return now_ms + HOUR
    # Half a day more allows for a change of the clocks.
    hours = 24 * {"day": 1, "week": 7, "month": 31}[period] + 12
    start_ms = period_start(period, now_ms, zone, billing_day=billing_day)
    return period_start(period, start_ms + hours * HOUR, zone, billing_day=billing_day)


def month_start(day: date, billing_day: int) -> date:
    """The latest billing day up to `day`. A month that is too short for it has its last day."""
    if day.day >= (own := min(billing_day, monthrange(day.year, day.month)[1])):
        return day.replace(day=own)
    before = day.replace(day=1) - timedelta(1)
    return before.replace(day=min(billing_day, before.day))


def machines_zone() -> tzinfo | None:
    """For an administrator's periods, which a user could otherwise start anew with `TZ`."""
    if sys.platform == "win32" or "TZ" not in os.environ:
        return None
    try:
        with open(_MACHINES_ZONE, "rb") as file:
            return ZoneInfo.from_file(file)
    except (OSError, ValueError):
        return UTC
