"""A gauge as people see it, the same on every screen."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from brake.base.clock import DAY
from brake.base.money import dollars, to_usd
from brake.budget.gauge import Ceiling, Gauge, Tally
from brake.reports.table import RED, YELLOW


class Nearness(StrEnum):
    FAR = ""
    NEAR = "near"
    FULL = "full"

    @property
    def colour(self) -> str:
        """A terminal's code; empty while the limit is far."""
        return {Nearness.NEAR: YELLOW, Nearness.FULL: RED}.get(self, "")


@dataclass(frozen=True, slots=True)
class GaugeView:
    gauge: Gauge

    @property
    def name(self) -> str:
        return self.gauge.name

    @property
    def label(self) -> str:
        """As the config and `brake raise` call it."""
        return self.name.replace("machine_", "")

    @property
    def unit(self) -> str:
        """`usd`, `count`, `percent`, or `none` for an order such as the pause."""
        return self.gauge.unit if isinstance(self.gauge, Tally) else "usd"

    @property
    def has_figures(self) -> bool:
        return not isinstance(self.gauge, Tally) or (self.gauge.known and self.unit != "none")

    @property
    def used(self) -> str:
        return self.figure(self.gauge.spent)

    @property
    def limit(self) -> str:
        return self.figure(self.gauge.ceiling)

    @property
    def left(self) -> int:
        return self.gauge.ceiling - self.gauge.spent

    @property
    def fullness(self) -> float:
        """1 at the limit."""
        if self.gauge.ceiling:
            return max(0, self.gauge.spent) / self.gauge.ceiling
        return 0 if self._is_dormant or self.gauge.spent < 0 else 1

    @property
    def can_stop_session(self) -> bool:
        # A count such as `repeats` is never 0 in ordinary work, and would hide the money.
        is_low_count = self.unit == "count" and self.fullness < 0.5
        return self.has_figures and not (
            self.gauge.subagents_only or is_low_count or self._is_dormant
        )

    @property
    def _is_dormant(self) -> bool:
        return isinstance(self.gauge, Ceiling) and not self.gauge.binds

    def figure(self, amount: int) -> str:
        """An amount in the gauge's unit."""
        if self.unit == "percent":
            # A week that is behind its pace has used none of the lead that `plan_pace` allows.
            return f"{max(0, amount) / 100:g}%"
        return dollars(amount) if self.unit == "usd" else f"{amount:,}"

    def standing(self, between: str = " of ") -> str:
        return f"{self.used}{between}{self.limit}"

    def nearness(self, warn_at: float) -> Nearness:
        if not self.has_figures or self.fullness * 100 < min(100, warn_at):
            return Nearness.FAR
        return Nearness.FULL if self.fullness >= 1 else Nearness.NEAR

    def resets(self, now_ms: int, before: str = "") -> str:
        """Empty if it never does."""
        return before + moment(self.gauge.resets_ms, now_ms) if self.gauge.resets_ms else ""

    def as_json(self) -> dict[str, object]:
        gauge = self.gauge
        reset = {"resets_at": gauge.resets_ms // 1000} if gauge.resets_ms else {}
        if self.unit == "usd":
            amounts = {"ceiling": gauge.ceiling, "spent": gauge.spent, "raised": gauge.raised}
            return {**{f"{name}_usd": to_usd(n) for name, n in amounts.items()}, **reset}
        limit, used = (
            n / 100 if self.unit == "percent" else n for n in (gauge.ceiling, gauge.spent)
        )
        return {
            "limit": limit,
            "used": used if self.has_figures else None,
            "unit": self.unit,
            **reset,
        }


def nearest(gauges: Iterable[Gauge]) -> GaugeView | None:
    """The one that will stop the session first.

    Of those in dollars that is the one with the least left. Other units compare by fullness.
    """
    views = [view for view in map(GaugeView, gauges) if view.can_stop_session]
    views = [view for view in views if view.gauge.policy.enforced] or views
    in_dollars = sorted((view for view in views if view.unit == "usd"), key=lambda view: view.left)
    others = [view for view in views if view.unit != "usd"]
    return max([*in_dollars[:1], *others], key=lambda view: view.fullness, default=None)


def label_among(name: str, names: Collection[str]) -> str:
    """A limit's name in a list, where a project's period and the machine's may both stand."""
    label = name.removeprefix("machine_")
    if label in names and f"machine_{label}" in names:
        return f"{label} ({'project' if name == label else 'machine'})"
    return label


def tightest(gauges: Iterable[Gauge]) -> dict[str, GaugeView]:
    """By name. Two configs can set one limit, and runs can nest."""
    by_name: dict[str, GaugeView] = {}
    for view in map(GaugeView, gauges):
        known = by_name.get(view.name, view)
        by_name[view.name] = max(known, view, key=lambda v: (v.fullness, -v.gauge.ceiling))
    return by_name


def unenforced(gauges: Sequence[Gauge]) -> list[str]:
    """The names of the limits that only warn."""
    enforced = {gauge.name for gauge in gauges if gauge.policy.enforced}
    return [name for name in tightest(gauges) if name not in enforced]


def moment(at_ms: int, now_ms: int) -> str:
    """`14:05` today, `Thu 14:05` within a week, else `Jan 1`."""
    if not at_ms:
        return ""
    at, now = (time.localtime(ms // 1000) for ms in (at_ms, now_ms))
    if at[3:5] == (0, 0) and at_ms > now_ms and time.localtime(at_ms // 1000 - 60)[:3] == now[:3]:
        return "midnight"
    if abs(at_ms - now_ms) >= 6 * DAY:
        return f"{time.strftime('%b', at)} {at.tm_mday}"
    return time.strftime("%H:%M" if at[:3] == now[:3] else "%a %H:%M", at)


def mode_note(unenforced: Sequence[str], names: Collection[str]) -> str:
    """A project's `mode` is not that of the machine's limits, nor of a run's or a team's."""
    if not unenforced:
        return ""
    if not (enforced := [name for name in names if name not in unenforced]):
        return "The mode is warn: brake reports what it would stop, and stops nothing."
    warned, held = (
        ", ".join(label_among(name, names) for name in each) for each in (unenforced, enforced)
    )
    return f"The mode is warn for {warned}: brake only reports. It still stops at {held}."
