"""The geometry of the page's charts. Sizes are percentages of the plot."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

from brake._core import Request, Usage
from brake.base.money import CENT, dollars
from brake.reports.figures import marked_dollars
from brake.reports.model import cost_of, grouped
from brake.reports.span import Span
from brake.reports.spend import DAYS, months, weeks

MOST_COLOURS = 5
_MOST_SHARES = 8
_MOST_LABELS = 7
_MOST_POINTS = 600


class Axis(NamedTuple):
    top: int
    ticks: list[tuple[float, str]]

    def height(self, amount: int) -> float:
        return round(100 * amount / self.top, 3)


class Bar(NamedTuple):
    label: str
    """Empty where labels would crowd."""
    title: str
    parts: list[tuple[int, float]]
    """Colour and height, from the bottom."""


class Timeline(NamedTuple):
    unit: str
    axis: Axis
    bars: list[Bar]


class Share(NamedTuple):
    name: str
    cost: str
    width: float


class Curve(NamedTuple):
    axis: Axis
    points: str
    ceiling_height: float | None


def axis_for(highest: int) -> Axis:
    """Up to five round steps."""
    scale = 10 ** int(math.log10(max(highest // 5, CENT)))
    step = next(n * scale for n in (1, 2, 5, 10, 20) if n * scale * 5 >= highest)
    steps = max(-(-highest // step), 1)
    labels = [dollars(n * step) for n in range(steps + 1)]
    if all(label.endswith(".00") for label in labels):
        labels = [label.removesuffix(".00") for label in labels]
    return Axis(steps * step, [(100 * n / steps, label) for n, label in enumerate(labels)])


def timeline(
    rows: Sequence[Usage], span: Span, colours: Mapping[str, int], billing_day: int
) -> Timeline:
    first, last = span.day(rows[0].start_ms), span.day(rows[-1].start_ms)
    days = (last - first).days + 1
    unit, period = (
        ("day", DAYS)
        if days <= 92
        else ("week", weeks())
        if days <= 560
        else ("month", months(billing_day))
    )
    # Periods with no spend keep their place.
    bins: dict[date, list[Usage]] = {
        period.first_day(first + timedelta(n)): [] for n in range(days)
    }
    bins |= grouped(rows, lambda row: period.first_day(span.day(row.start_ms)))
    axis = axis_for(max(map(cost_of, bins.values())))
    every = math.ceil(len(bins) / _MOST_LABELS)
    bars = []
    for index, (day, own) in enumerate(sorted(bins.items())):
        label = f"{day:%b %Y}" if unit == "month" else f"{day:%b} {day.day}"
        parts = grouped(own, lambda row: colours[row.model])
        bars.append(
            Bar(
                "" if index % every else label,
                f"{day.strftime(period.pattern)}: {marked_dollars(cost_of(own), own)}",
                [(colour, axis.height(cost_of(parts[colour]))) for colour in sorted(parts)],
            )
        )
    return Timeline(unit, axis, bars)


def shares(groups: Mapping[str, Sequence[Usage]]) -> list[Share]:
    """The dearest groups, and the rest as one."""
    named = sorted(groups.items(), key=lambda group: (-cost_of(group[1]), group[0]))
    if len(named) > _MOST_SHARES:
        rest = named[_MOST_SHARES - 1 :]
        named[_MOST_SHARES - 1 :] = [(f"{len(rest):,} others", [r for _, own in rest for r in own])]
    most = max((cost_of(own) for _, own in named), default=0) or 1
    return [
        Share(name, marked_dollars(cost_of(own), own), round(100 * cost_of(own) / most, 2))
        for name, own in named
    ]


def curve(requests: Sequence[Request], ceiling: int | None) -> Curve:
    """Spend so far against the number of the request, so that idle hours take no room."""
    totals = [0, *accumulate(request.cost for request in requests)]
    axis = axis_for(max(totals[-1], ceiling or 0))
    last = len(requests)
    shown = [*range(0, last, math.ceil(last / _MOST_POINTS)), last]
    points = " ".join(f"{100 * n / last:.2f},{100 - axis.height(totals[n]):.2f}" for n in shown)
    return Curve(axis, points, None if ceiling is None else axis.height(ceiling))
