"""The days that a report covers, in its time zone."""

import os
import re
import sys
from datetime import UTC, date, datetime, timedelta, tzinfo
from difflib import get_close_matches
from typing import Any, NamedTuple

from brake.base.errors import BrakeError
from brake.base.text import printable

# The days that every system's clock functions can convert.
FIRST_DAY = date(1970, 1, 3)
_LAST_DAY = date(2999, 12, 30)
_LAST_SECOND = datetime(2999, 12, 30, tzinfo=UTC).timestamp()


class Span(NamedTuple):
    """Both ends are included. With no zone, the system's."""

    since: date | None = None
    until: date | None = None
    zone: tzinfo | None = None

    @property
    def since_ms(self) -> int:
        return self._midnight(self.since) if self.since else 0

    @property
    def until_ms(self) -> int | None:
        """The first moment after the span."""
        return self._midnight(min(self.until, _LAST_DAY) + timedelta(1)) if self.until else None

    def holds(self, at_ms: int) -> bool:
        return (self.since or date.min) <= self.day(at_ms) <= (self.until or date.max)

    def local(self, at_ms: int) -> datetime:
        seconds = min(max(at_ms // 1000, 0), _LAST_SECOND)
        return datetime.fromtimestamp(seconds, UTC).astimezone(self.zone)

    def day(self, at_ms: int) -> date:
        return self.local(at_ms).date()

    def as_json(self) -> dict[str, Any]:
        return {
            "since": self.since and self.since.isoformat(),
            "until": self.until and self.until.isoformat(),
            "timezone": self.zone and str(self.zone),
        }

    def _midnight(self, day: date) -> int:
        if day < FIRST_DAY:
            return 0
        day = min(day, _LAST_DAY)
        return round(datetime(day.year, day.month, day.day, tzinfo=self.zone).timestamp() * 1000)


def parse_span(since: str | None, until: str | None, timezone: str | None) -> Span:
    span = Span(
        None if since is None else _parse_day(since),
        None if until is None else _parse_day(until),
        None if timezone is None else _parse_zone(timezone.strip()),
    )
    if span.since and span.until and span.since > span.until:
        raise BrakeError(f"The first day, {span.since}, is after the last, {span.until}.")
    return span


def _parse_day(text: str) -> date:
    # Only forms with the year first: 01/02/2026 is a different day in different countries.
    found = re.fullmatch(r"(\d{4})(?:(\d\d)(\d\d)|[-/.](\d\d?)[-/.](\d\d?))", text.strip())
    try:
        if found:
            return date(*(int(part) for part in found.groups() if part))
    except ValueError:
        pass
    raise BrakeError(f"'{printable(text)}' is not a date. Write it as 20261225 or 2026-12-25.")


def _parse_zone(name: str) -> tzinfo:
    import zoneinfo

    # zoneinfo turns to the tzdata package on a system with no zone files; frozen, it is zipped.
    if bundle := getattr(sys, "_MEIPASS", None):
        sys.path.append(os.path.join(bundle, "tzdata.zip"))
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {zone.lower(): zone for zone in sorted(zoneinfo.available_timezones())}
    if name.lower() in known:
        return zoneinfo.ZoneInfo(known[name.lower()])

    near = get_close_matches(name.lower(), known, n=1)
    example = known[near[0]] if near else "America/New_York"
    raise BrakeError(f"'{printable(name)}' is not a time zone. Give a name such as {example}.")
