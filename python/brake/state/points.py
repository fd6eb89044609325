"""What used a plan: each rise of a window, and the sessions and agents that it is laid to.

The points are the server's. Only their split is an estimate, which `state/rises.py` makes.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypedDict, TypeVar

from brake._core import Ledger
from brake.state.plan import LENGTH_MS, Reading, ends_ms
from brake.state.session import MACHINE, Note, SessionState

K = TypeVar("K")

Costs = dict[str, dict[str, int]]
"""By session, then by agent."""


class Rise(TypedDict):
    """A reading that was higher than the one before it."""

    at_ms: int
    account: str
    window: str
    used: float
    resets_ms: int
    points: float
    costs: Costs
    """Of the requests since the rise before."""
    laid: float
    """The part of `points` that those requests took."""
    rounding: list[float]
    """What it lent to the rise before and borrowed from the next: at most a point each."""
    after_gap: bool
    is_first: bool
    """There was no reading before it, so the rest of its points may be of any age."""


RISE: Note[Rise] = Note("rise:")
"""For the machine, by a name that begins with the time in `TIME_DIGITS` digits."""
TIME_DIGITS = 13
SESSION_POINTS: Note[dict[str, dict[str, float]]] = Note("points")
"""The session's part of all rises, by agent and window."""

# Rises are read by the leading digits of their time, which stand for about a day.
_PAGE_DIGITS = 5
_PAGE_MS = 10 ** (TIME_DIGITS - _PAGE_DIGITS)


class Points(NamedTuple):
    plan_5h: float = 0
    plan_7d: float = 0

    def __add__(self, other: "Points") -> "Points":  # type: ignore[override]
        return Points(self.plan_5h + other.plan_5h, self.plan_7d + other.plan_7d)

    def times(self, factor: float) -> "Points":
        return Points(self.plan_5h * factor, self.plan_7d * factor)

    @property
    def any(self) -> bool:
        return self.plan_5h > 0 or self.plan_7d > 0

    def as_json(self) -> dict[str, float]:
        return {f"{window}_points": round(points, 4) for window, points in self._asdict().items()}


def points_in(record: Mapping[str, Any]) -> Points:
    """Of a record that `Points.as_json` went into, or else none."""
    return Points(*(record.get(f"{window}_points", 0) for window in Points._fields))


def total_of(points: Iterable[Points]) -> Points:
    return sum(points, Points())


class Split:
    """The rises of some span. It is false if there are none, as for anyone on a key."""

    def __init__(self, rises: Iterable[Rise]) -> None:
        self.rises = list(rises)

    def __bool__(self) -> bool:
        return bool(self.rises)

    @cached_property
    def by_agent(self) -> dict[tuple[str, str], Points]:
        found: dict[tuple[str, str], Points] = {}
        for rise in self.rises:
            for agent, points in shares(rise, rise["laid"]).items():
                found[agent] = found.get(agent, Points()) + Points(**{rise["window"]: points})
        return found

    @cached_property
    def by_session(self) -> dict[str, Points]:
        found: dict[str, Points] = {}
        for (session_id, _), points in self.by_agent.items():
            found[session_id] = found.get(session_id, Points()) + points
        return found

    @property
    def here(self) -> Points:
        return total_of(Points(**{rise["window"]: rise["laid"]}) for rise in self.rises)

    @property
    def elsewhere(self) -> Points:
        known = (rise for rise in self.rises if not rise["is_first"])
        return total_of(Points(**{rise["window"]: _unlaid(rise)}) for rise in known)

    def between(self, since_ms: int, until_ms: int | None) -> "Split":
        return Split(
            rise
            for rise in self.rises
            if since_ms <= rise["at_ms"] and (until_ms is None or rise["at_ms"] < until_ms)
        )

    def among(self, groups: Mapping[K, Mapping[str, int]]) -> dict[K, Points]:
        """Share each session's points by cost. A group gives its cost in each session."""
        whole: dict[str, int] = {}
        for costs in groups.values():
            for session_id, cost in costs.items():
                whole[session_id] = whole.get(session_id, 0) + cost
        return {
            group: total_of(
                self.by_session[session_id].times(cost / whole[session_id])
                for session_id, cost in costs.items()
                if cost and session_id in self.by_session
            )
            for group, costs in groups.items()
        }


def _unlaid(rise: Rise) -> float:
    lent, borrowed = rise["rounding"]
    return max(0, round(rise["points"] - lent + borrowed - rise["laid"], 9))


def split(ledger: Ledger, since_ms: int = 0, until_ms: int | None = None) -> Split:
    """Over all accounts."""
    pages = [""]
    if since_ms > 0 and until_ms is not None and until_ms - since_ms < 40 * _PAGE_MS:
        numbers = range(since_ms // _PAGE_MS, until_ms // _PAGE_MS + 1)
        pages = [f"{number:0{_PAGE_DIGITS}}" for number in numbers]
    rises = (rise for page in pages for rise in ledger.notes(MACHINE, RISE.key + page).values())
    return Split(rises).between(since_ms, until_ms)


def split_of_window(ledger: Ledger, account: str, window: str, reading: Reading) -> Split:
    """Since the window last reset. It has no points of the other window."""
    until_ms = ends_ms(reading)
    rises = split(ledger, until_ms - LENGTH_MS[window], until_ms).rises
    return Split(r for r in rises if (r["account"], r["window"]) == (account, window))


def session_points(ledger: Ledger, session_id: str) -> dict[str, Points]:
    """Over the session's whole life, by agent."""
    known = SessionState(ledger, session_id).get(SESSION_POINTS) or {}
    return {agent_id: Points(**windows) for agent_id, windows in known.items()}


def figure(points: float) -> str:
    """No more exact than an estimate can be."""
    if 0 < points < 0.05:
        return "<0.1"
    return f"{points:.1f}".removesuffix(".0") if points < 10 else f"{points:,.0f}"


def counted(points: float) -> str:
    return f"{(text := figure(points))} point{'s' * (text != '1')}"


def points_text(points: Points) -> str:
    return (
        f"{counted(points.plan_5h)} of the 5-hour window and {figure(points.plan_7d)} of the week"
    )


def cost_of(costs: Costs) -> int:
    return sum(cost for agents in costs.values() for cost in agents.values())


def shares(rise: Rise, points: float) -> dict[tuple[str, str], float]:
    """`points` by session and agent, in proportion to their cost in the rise."""
    whole = cost_of(rise["costs"])
    return {
        (session_id, agent_id): points * cost / whole
        for session_id, agents in rise["costs"].items()
        for agent_id, cost in agents.items()
        if cost
    }
