"""The hour, day, week and month that a moment lies in."""

import os
import sys
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from brake.base.clock import HOUR, SECOND

PERIODS = ("hour", "day", "week", "month")

_MACHINES_ZONE = "/etc/localtime"


def period_start(period: str, now_ms: int, zone: tzinfo | None = None) -> int:
    """The last sixty minutes; otherwise the local calendar's, with weeks from Monday."""
    if period == "hour":
        return now_ms - HOUR
    today = datetime.fromtimestamp(now_ms // SECOND, zone)
    back = {"day": 0, "week": today.weekday(), "month": today.day - 1}[period]
    first = today - timedelta(days=back)
    return int(datetime(first.year, first.month, first.day, tzinfo=zone).timestamp()) * SECOND


def period_end(period: str, now_ms: int, zone: tzinfo | None = None) -> int:
    if period == "hour":
        return now_ms + HOUR
    # Half a day more allows for a change of the clocks.
    hours = 24 * {"day": 1, "week": 7, "month": 31}[period] + 12
    return period_start(period, period_start(period, now_ms, zone) + hours * HOUR, zone)


def machines_zone() -> tzinfo | None:
    """For an administrator's periods, which a user could otherwise start anew with `TZ`."""
    if sys.platform == "win32" or "TZ" not in os.environ:
        return None
    try:
        with open(_MACHINES_ZONE, "rb") as file:
            return ZoneInfo.from_file(file)
    except (OSError, ValueError):
        return UTC
