"""Spend over the hour, day, week and month, in a project or on the whole machine."""

from __future__ import annotations

import os
import sys
import time

from brake.base.clock import HOUR
from brake.base.git import worktrees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake._core import Ledger, Prices
    from brake.config.model import Config

PERIODS = ("hour", "day", "week", "month")


class PeriodLimit:
    def __init__(
        self, period: str, settings: Config, roots: list[str] | None, span: tuple[int, int]
    ) -> None:
        """`roots` are the project's root and then its worktrees; None for the whole machine."""
        self.period = period
        self.settings = settings
        self.roots = roots
        self.machine = machine = roots is None
        self.ceiling: int = getattr(settings, period)
        self.start_ms, self.end_ms = span
        self.name = f"machine_{period}" if machine else period
        kind = "per-hour" if period == "hour" else period
        self.title = f"{kind} ceiling of this {'machine' if machine else 'project'}"

    def spent(self, ledger: Ledger, prices: Prices) -> int:
        """Reads no file, so it may run under the ledger's write lock."""
        return sum(
            [
                row.cost + row.side_cost
                for row in ledger.usage_since(self.start_ms, prices, self.roots)
            ]
        )


def period_limits(config: Config, now_ms: int) -> list[PeriodLimit]:
    """Reads files."""
    limits = []
    for settings in (config, config.machine):
        if periods := [period for period in PERIODS if getattr(settings, period) is not None]:
            roots = [config.root, *worktrees(config.root)] if settings is config else None
            for period in periods:
                is_systems = roots is None and getattr(config.system, period) is not None
                span = _span(period, now_ms, in_machines_zone=is_systems)
                limits += [PeriodLimit(period, s, roots, span) for s in settings.setters(period)]
    return limits


def _span(period: str, now_ms: int, *, in_machines_zone: bool) -> tuple[int, int]:
    """With `TZ` a user could start an administrator's day anew at any time."""
    if sys.platform != "win32" and in_machines_zone and "TZ" in os.environ:
        zone = os.environ.pop("TZ")
        time.tzset()
        try:
            return period_start(period, now_ms), period_end(period, now_ms)
        finally:
            os.environ["TZ"] = zone
            time.tzset()
    return period_start(period, now_ms), period_end(period, now_ms)


def period_start(period: str, now_ms: int) -> int:
    """The last sixty minutes; otherwise the local calendar's, with weeks from Monday."""
    if period == "hour":
        return now_ms - HOUR
    local = time.localtime(now_ms // 1000)
    day = {"day": local.tm_mday, "week": local.tm_mday - local.tm_wday, "month": 1}[period]
    return int(time.mktime((local.tm_year, local.tm_mon, day, 0, 0, 0, 0, 0, -1))) * 1000


def period_end(period: str, now_ms: int) -> int:
    if period == "hour":
        return now_ms + HOUR
    # Half a day more allows for a change of the clocks.
    days = {"day": 1, "week": 7, "month": 31}[period]
    return period_start(period, period_start(period, now_ms) + (24 * days + 12) * HOUR)
