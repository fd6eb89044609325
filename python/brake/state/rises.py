"""Laying each rise of a plan's window to the requests that were made since the rise before.

A session's cost is marked at each of its readings, and what it has gained waits for the next rise.
The latest rises are laid again whenever one is added, since the account's rate comes from them.
All writers hold the lock.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import TypedDict

from brake._core import Ledger, Prices
from brake.base.clock import MINUTE
from brake.base.money import DOLLAR
from brake.state.plan import Reading
from brake.state.points import RISE, SESSION_POINTS, TIME_DIGITS, Costs, Rise, cost_of, shares
from brake.state.session import MACHINE, Note, SessionState


class _Level(TypedDict):
    """How far one window's rises have been laid."""

    used: float
    resets_ms: int
    heard_ms: int
    rose_ms: int
    waiting: Costs
    recent: list[str]
    """The names of its latest rises, oldest first."""
    count: int
    rate: float
    """Points for a picodollar; 0 until it is known."""
    dearest: float
    """The most that a point has cost lately; 0 until it is known."""


_LEVELS: Note[dict[str, _Level]] = Note("levels:")
"""For the machine, by account, then by window."""
_MARK: Note[dict[str, int]] = Note("points_known_to")
"""By agent, the session's cost at its latest reading."""

_GAP_MS = MINUTE
_RECENT = 8
_FEWEST_SAMPLES = 3
# A rise this many times the usual, by cost and by size, and more than rounding, was not all ours.
_JUMP, _ROUNDING = 3, 2
_FAR_PAST_POINTS = 5
# Until readings tell, a point is taken to cost more than it does on the largest plan.
_DEAREST = {"plan_5h": 3 * DOLLAR, "plan_7d": 30 * DOLLAR}


@dataclass(frozen=True)
class SessionReading:
    """What one session says at a reading."""

    session_id: str
    windows: Mapping[str, tuple[float, int]]
    """As it heard them. Another session may already have brought higher figures."""
    sent_ms: int
    """When its latest request went out, as nearly as is known."""
    is_covered: bool
    """False if what it has spent since its last reading was paid for in money."""


def lay(
    ledger: Ledger,
    prices: Prices,
    account: str,
    readings: Mapping[str, Reading],
    report: SessionReading,
    now_ms: int,
) -> bool:
    """`readings` are the account's, with the report taken in. Returns whether a window moved."""
    machine, moved = SessionState(ledger, MACHINE), False
    levels = machine.get(_LEVELS, account) or {}
    since_ms = max((level["heard_ms"] for level in levels.values()), default=report.sent_ms)
    gained, is_new = _gained(ledger, prices, report.session_id, min(since_ms + 1, report.sent_ms))
    own = gained if report.is_covered else {}
    for window in report.windows.keys() & readings.keys():
        reading, is_first = readings[window], window not in levels
        level = levels.setdefault(window, _blank(reading))
        is_next = abs(reading["resets_ms"] - level["resets_ms"]) > MINUTE
        after_gap = is_new or is_next or is_first or report.sent_ms - level["heard_ms"] > _GAP_MS
        points = reading["used"] - (0 if is_next else level["used"])
        if is_next or points < 0:
            level["waiting"] = {}
        if points > 0 or (points == 0 and not _join(ledger, level, window, report, own)):
            _add(level["waiting"], report.session_id, own)
        if points > 0:
            name = f"{now_ms:0{TIME_DIGITS}}:{account}:{window}:{level['count']}"
            rise: Rise = {
                "at_ms": now_ms,
                "account": account,
                "window": window,
                "used": reading["used"],
                "resets_ms": reading["resets_ms"],
                "points": points,
                "costs": level["waiting"],
                "laid": 0,
                "rounding": [0, 0],
                "after_gap": after_gap,
                "is_first": is_first,
            }
            machine.set(RISE, rise, name)
            level["waiting"], level["rose_ms"] = {}, now_ms
            level["recent"] = [*level["recent"], name][-_RECENT:]
            level["count"] += 1
            _lay_recent(ledger, level)
        moved |= points != 0
        level["used"], level["resets_ms"] = reading["used"], reading["resets_ms"]
        level["heard_ms"] = reading["heard_ms"]
    machine.set(_LEVELS, levels, account)
    return moved


def take_unexplained(ledger: Ledger, account: str, latest: int) -> dict[str, int]:
    """By session, spend that has gone far past what a point costs and has moved no window.

    It no longer waits for a rise. `latest` is the cost of a request that may not show yet.
    """
    machine = SessionState(ledger, MACHINE)
    levels = machine.get(_LEVELS, account) or {}
    if not (window := next((each for each in _DEAREST if each in levels), None)):
        return {}
    point = levels[window]["dearest"] or _DEAREST[window]
    waiting = min((level["waiting"] for level in levels.values()), key=cost_of)
    if cost_of(waiting) - latest <= _FAR_PAST_POINTS * point:
        return {}
    for level in levels.values():
        level["waiting"] = {}
    machine.set(_LEVELS, levels, account)
    return {session_id: sum(agents.values()) for session_id, agents in waiting.items()}


def forget_mark(ledger: Ledger, session_id: str) -> None:
    """For a resumed session, which may have spent on another login meanwhile."""
    SessionState(ledger, session_id).set(_MARK, None)


def _blank(reading: Reading) -> _Level:
    return {
        "used": 0,
        "resets_ms": reading["resets_ms"],
        "heard_ms": 0,
        "rose_ms": 0,
        "waiting": {},
        "recent": [],
        "count": 0,
        "rate": 0,
        "dearest": 0,
    }


def _gained(
    ledger: Ledger, prices: Prices, session_id: str, since_ms: int
) -> tuple[dict[str, int], bool]:
    """By agent, the cost since the mark. Also whether there was none, so that `since_ms` counts."""
    state = SessionState(ledger, session_id)
    mark, costs = state.get(_MARK), ledger.session_spend(session_id, prices)
    is_new = mark is None
    if mark is None:
        mark = dict(costs)
        for request in ledger.requests(session_id, prices):
            if request.at_ms >= since_ms and request.agent_id in mark:
                mark[request.agent_id] -= request.cost
    gained = {agent: more for agent, c in costs.items() if (more := c - mark.get(agent, 0)) > 0}
    if gained or is_new:
        state.set(_MARK, mark | {agent: costs[agent] for agent in gained})
    return gained, is_new


def _add(costs: Costs, session_id: str, gained: Mapping[str, int]) -> None:
    for agent_id, cost in gained.items():
        agents = costs.setdefault(session_id, {})
        agents[agent_id] = agents.get(agent_id, 0) + cost


def _join(
    ledger: Ledger, level: _Level, window: str, report: SessionReading, gained: Mapping[str, int]
) -> bool:
    """A request that was under way at a rise, and shows no higher figure, is a part of it."""
    if not gained or report.sent_ms >= level["rose_ms"]:
        return False
    machine = SessionState(ledger, MACHINE)
    for name, rise in _recent(ledger, level).items():
        if report.sent_ms < rise["at_ms"] and report.windows[window][0] <= rise["used"]:
            _set_laid(ledger, name, rise, 0, rise["rounding"])
            _add(rise["costs"], report.session_id, gained)
            machine.set(RISE, rise, name)
            _lay_recent(ledger, level)
            return True
    return False


def _recent(ledger: Ledger, level: _Level) -> dict[str, Rise]:
    machine = SessionState(ledger, MACHINE)
    return {name: rise for name in level["recent"] if (rise := machine.get(RISE, name))}


def _lay_recent(ledger: Ledger, level: _Level) -> None:
    recent = _recent(ledger, level)
    costed = [rise for rise in recent.values() if rise["costs"] and not rise["is_first"]]
    unbroken = [rise for rise in costed if not rise["after_gap"]]
    ours = [rise for rise in unbroken if not _is_jump(rise, unbroken)]
    # A gap can end anywhere within a whole point, so the next may take only a sliver of spend.
    slivers = [r for before, r in pairwise(recent.values()) if before["after_gap"] and _is_least(r)]
    if samples := [rise for rise in ours if rise not in slivers]:
        cost = sum(cost_of(rise["costs"]) for rise in samples)
        level["rate"] = sum(rise["points"] for rise in samples) / cost
    elif len(costed) >= _FEWEST_SAMPLES and not level["rate"]:
        level["rate"] = median_low(map(_rate, costed))  # Every request has come after a gap.
    if len(ours) > 1:  # The first may be the last sliver of a point.
        level["dearest"] = 1 / min(map(_rate, ours))
    rises = list(recent.values())
    is_ours = [rise in ours for rise in rises] + [False]
    lent = rises[0]["rounding"][0] if rises else 0
    for at, (name, rise) in enumerate(recent.items()):
        points, explained = rise["points"] - lent, level["rate"] * cost_of(rise["costs"])
        # Sessions that take turns would otherwise meet the server's rounding on the same side.
        is_rounded = is_ours[at] and is_ours[at + 1] and rise["used"] == int(rise["used"])
        borrowed = max(-1, min(explained - points, 1)) if is_rounded else 0
        laid = points + borrowed if is_ours[at] else min(points, explained)
        _set_laid(ledger, name, rise, max(0, laid), [lent, borrowed])
        lent = borrowed


def _is_least(rise: Rise) -> bool:
    return rise["points"] <= 1 and rise["used"] == int(rise["used"])


def _rate(rise: Rise) -> float:
    return rise["points"] / cost_of(rise["costs"])


def _is_jump(rise: Rise, unbroken: Sequence[Rise]) -> bool:
    by_cost = median_low(map(_rate, unbroken)) * cost_of(rise["costs"])
    by_size = median_low(each["points"] for each in unbroken)
    return rise["points"] > _JUMP * max(by_cost, by_size) + _ROUNDING


def _set_laid(ledger: Ledger, name: str, rise: Rise, laid: float, rounding: list[float]) -> None:
    if not (change := laid - rise["laid"]) and rounding == rise["rounding"]:
        return
    rise["laid"], rise["rounding"] = laid, rounding
    SessionState(ledger, MACHINE).set(RISE, rise, name)
    parts = shares(rise, change)
    for session_id, agents in rise["costs"].items():
        state = SessionState(ledger, session_id)
        known = state.get(SESSION_POINTS) or {}
        for agent_id in agents:
            windows = known.setdefault(agent_id, {})
            points = windows.get(rise["window"], 0) + parts[session_id, agent_id]
            windows[rise["window"]] = max(0, round(points, 9))
        state.set(SESSION_POINTS, known)
