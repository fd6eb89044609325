"""Plan limits that fit a subscriber's history, for `brake suggest`."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from brake._core import Ledger
from brake.base.clock import DAY
from brake.base.text import plural
from brake.reports.history import History
from brake.reports.model import grouped
from brake.reports.points import ESTIMATE
from brake.reports.sessions import SessionNames
from brake.reports.suggest import CHOICES, FEW_SESSIONS, RECOMMENDED
from brake.reports.table import BOLD, Column, Row, draw, paragraphs
from brake.state import plan
from brake.state.points import counted, figure, split
from brake.state.session import MACHINE

_WINDOW_PERCENT = {"tight": 80, "balanced": 90, "roomy": 95}
_LEAST_POINTS = {"tight": 2, "balanced": 5, "roomy": 10}
# The many sessions below this would hide what real work takes.
_TRIFLE = 0.5
_LATELY_MS = 30 * DAY


class PlanChoice(NamedTuple):
    name: str
    limits: dict[str, int]
    """Without `plan_per_session` until a session has points."""
    stopped: dict[str, float]
    """The sessions that used more than that, each with its points of the week."""
    machine_wide: bool

    def command(self, *keys: str) -> str:
        flags = (f"--{key.replace('_', '-')} {self.limits[key]}" for key in keys or self.limits)
        return " ".join(["brake init", *flags]) + " --user" * self.machine_wide

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **{key: self.limits.get(key) for key in ("plan_5h", "plan_7d", "plan_per_session")},
            "extra_usage_usd": self.limits["extra_usage"],
            "command": self.command(),
            "stopped": [
                {"session_id": session_id, "plan_7d_points": round(points, 4)}
                for session_id, points in self.stopped.items()
            ],
        }


class SuggestedPlanLimits:
    def __init__(self, history: History) -> None:
        self._history, span = history, history.span
        self.sessions = grouped(history.by_agent(), lambda row: row.session_id)
        self.names = SessionNames(history.ledger)
        found = split(history.ledger, span.since_ms, span.until_ms).by_session.items()
        used = [(each, p.plan_7d) for each, p in found if each in self.sessions and p.plan_7d]
        self._points = dict(sorted(used, key=lambda session: -session[1]))
        self.choices = [self._choice(name) for name in CHOICES]

    def _choice(self, name: str) -> PlanChoice:
        percent = _WINDOW_PERCENT[name]
        limits, stopped = {"plan_5h": percent, "plan_7d": percent, "extra_usage": 0}, {}
        if self._points:
            amounts = sorted(points for points in self._points.values() if points >= _TRIFLE) or [0]
            # Rounding down keeps one runaway from making room for another.
            usual = amounts[(len(amounts) - 1) * CHOICES[name] // 100]
            most = min(100, max(_LEAST_POINTS[name], math.ceil(usual * 1.25)))
            limits["plan_per_session"] = most
            stopped = {each: points for each, points in self._points.items() if points > most}
        return PlanChoice(name, limits, stopped, self._history.project is None)

    def as_json(self) -> dict[str, Any]:
        return {
            "project": self._history.project,
            "sessions": len(self.sessions),
            "plan_7d_points": round(sum(self._points.values()), 4),
            "recommended": RECOMMENDED,
            "choices": [choice.as_json() for choice in self.choices],
        }

    def lines(self, advice: Sequence[str]) -> list[str]:
        best = next(choice for choice in self.choices if choice.name == RECOMMENDED)
        columns = [Column("Choice"), *(Column(key, right=True) for key in best.limits)]
        columns += [Column("Would stop")] * bool(self._points)
        units = {"plan_5h": "{}%", "plan_7d": "{}%", "extra_usage": "${}", "plan_per_session": "{}"}
        rows = [
            Row(
                [
                    choice.name,
                    *(units[key].format(value) for key, value in choice.limits.items()),
                    *[plural(len(choice.stopped), "session")] * bool(self._points),
                ],
                BOLD * (choice is best),
            )
            for choice in self.choices
        ]
        # Two commands fit 80 columns, and `init` keeps the limits that it is not given.
        commands = [best.command("plan_5h", "plan_7d", "extra_usage")]
        commands += [best.command("plan_per_session")] if self._points else []
        where = "everywhere" if best.machine_wide else "there"
        return [
            *paragraphs([self._opening()])[1:],
            "",
            *draw(columns, rows),
            *paragraphs([ESTIMATE] * bool(self._points)),
            *advice,
            "",
            f"To use the {RECOMMENDED} limits {where}:",
            *(f"  {command}" for command in commands),
        ]

    def _opening(self) -> str:
        opening = "You are on a plan, so these limit its windows and what you really pay."
        if not (points := list(self._points.values())):
            return f"{opening} Once sessions have points, a limit for each is proposed too."
        opening += (
            f" {plural(len(points), 'session')} used {counted(sum(points))} of the 7-day window, "
            f"and the largest {figure(points[0])}."
        )
        return opening + " That is little history." * (len(points) < FEW_SESSIONS)


def has_plan_readings(ledger: Ledger, now_ms: int) -> bool:
    """Whether a session that was started here and now would be on a plan that was heard lately."""
    readings = plan.last_readings(ledger, plan.account_of(ledger, MACHINE, os.environ))
    return any(now_ms - reading["heard_ms"] < _LATELY_MS for reading in readings.values())
