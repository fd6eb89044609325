"""The days that a report covers, in its time zone."""

import os
import re
import sys
import zoneinfo
from datetime import UTC, date, datetime, timedelta, tzinfo
from difflib import get_close_matches
from typing import Any, NamedTuple

from brake.base.clock import now_ms
from brake.base.errors import BrakeError
from brake.base.text import printable

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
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
    zone = None if timezone is None else _parse_zone(timezone.strip())
    today = Span(zone=zone).day(now_ms())
    first, last = (None if text is None else _parse_day(text, today) for text in (since, until))
    if first and last and first > last:
        raise BrakeError(f"The first day, {first}, is after the last, {last}.")
    return Span(first, last, zone)


def _parse_day(text: str, today: date) -> date:
    word = text.strip().lower()
    if (back := _days_back(word, today)) is not None:
        return today - timedelta(min(back, (today - FIRST_DAY).days))
    # Only forms with the year first: 01/02/2026 is a different day in different countries.
    found = re.fullmatch(r"(\d{4})(?:(\d\d)(\d\d)|[-/.](\d\d?)[-/.](\d\d?))", word)
    try:
        if found:
            return date(*(int(part) for part in found.groups() if part))
    except ValueError:
        pass
    raise BrakeError(
        f"'{printable(text)}' is not a date. Write it as 20261225 or 2026-12-25, "
        "or as today, yesterday, monday, 7d or 2w."
    )


def _days_back(word: str, today: date) -> int | None:
    """`7d` is the first of the last seven days, and a weekday is the latest, today included."""
    if found := re.fullmatch(r"([1-9]\d{0,8})([dw])", word):
        return int(found[1]) * (7 if found[2] == "w" else 1) - 1
    for number, name in enumerate(WEEKDAYS):
        if word in (name, name[:3]):
            return (today.weekday() - number) % 7
    return {"today": 0, "yesterday": 1}.get(word)


def _parse_zone(name: str) -> tzinfo:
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
