"""brake's part of Claude Code's status line."""

import re
import sys
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from brake._core import Ledger, Prices
from brake.base.clock import MINUTE
from brake.base.money import CENT, dollars
from brake.base.text import printable
from brake.budget.estimate import ContextCost
from brake.budget.gauge import Gauge
from brake.overview.view import GaugeView, nearest
from brake.state.session import COMPACTED, SessionState

_COSTLY = 25 * CENT
_LONGEST_COUNTDOWN = 15 * MINUTE
_GAP = " · "
# Claude Code indents the line by two columns on each side.
_MARGINS = 4


class Rank(IntEnum):
    """A line that is too long gives up its lowest parts first."""

    CACHE = auto()
    WINDOW = auto()
    TEAM = auto()
    SESSION = auto()
    PAID = auto()
    TODAY = auto()
    FIRST_LIMIT = auto()
    TROUBLE = auto()
    WAITING = auto()
    PAUSED = auto()


class Part(NamedTuple):
    rank: Rank
    text: str
    detail: str = ""
    """Follows the text. Details go before any part does."""
    colour: str = ""


def fitted(parts: Sequence[Part], env: Mapping[str, str]) -> str:
    """The line, within `COLUMNS`, since Claude Code would cut off its end."""
    columns = env.get("COLUMNS", "")
    width = int(columns) if re.fullmatch(r"[1-9][0-9]{0,5}", columns) else sys.maxsize
    kept = [part for part in parts if part.text]
    while len(_GAP.join(part.text + part.detail for part in kept)) > width - _MARGINS:
        if detailed := [part for part in kept if part.detail]:
            least = min(detailed, key=lambda part: part.rank)
            kept[kept.index(least)] = least._replace(detail="")
        elif len(kept) > 1:
            kept.remove(min(reversed(kept), key=lambda part: part.rank))
        else:
            kept = [part._replace(text=part.text[:width]) for part in kept]
            break
    return _GAP.join(
        f"\x1b[{part.colour}m{part.text}{part.detail}\x1b[0m"
        if part.colour and not env.get("NO_COLOR")
        else part.text + part.detail
        for part in kept
    )


def limit_parts(
    spent: int | None,
    today: int | None,
    gauges: Sequence[Gauge],
    windows: Mapping[str, float],
    warn_at: float,
    now_ms: int,
) -> list[Part]:
    """The session's spend and the day's, the limit that will stop it first, a team, a plan."""
    parts = {}
    if spent is None:
        gauges = [gauge for gauge in gauges if gauge.name != "session"]
    else:
        own = nearest([gauge for gauge in gauges if gauge.name == "session"])
        parts["session"] = Part(Rank.SESSION, own.standing(" / ") if own else dollars(spent))
    first = nearest(gauges)
    if today is not None and not (first and first.label == "day" and first.gauge.spent == today):
        parts["today"] = Part(Rank.TODAY, f"today {dollars(today)}")
    for view in (GaugeView(gauge) for gauge in gauges if gauge.name == "team"):
        parts["team"] = Part(Rank.TEAM, f"team {view.standing(' / ')}")
    for key, used in windows.items():
        parts[key] = Part(Rank.WINDOW, f"{key.removeprefix('plan_')} {used:.0f}%")
    if first:
        parts[first.name] = Part(
            Rank.FIRST_LIMIT,
            f"{first.label} {first.standing(' / ')}",
            first.resets(now_ms, ", resets "),
            first.nearness(warn_at).colour,
        )
    return list(parts.values())


def waiting_part(waiting: Mapping[str, str]) -> str:
    who = f"waiting ({len(waiting)} agents)" if len(waiting) > 1 else "waiting"
    return f"{who}: {printable(next(iter(waiting.values())))}" if waiting else ""


def cache_part(ledger: Ledger, prices: Prices, session_id: str, now_ms: int) -> str:
    """Counts down once the agent is idle, if letting the cache expire would be costly."""
    thread = ledger.thread(session_id, "", prices)
    if not thread or not thread.cache_ttl_ms:
        return ""
    left_ms = thread.latest.at_ms + thread.cache_ttl_ms - now_ms
    loss = ContextCost(thread, prices, now_ms).loss
    if (
        loss < _COSTLY
        or left_ms > min(_LONGEST_COUNTDOWN, thread.cache_ttl_ms - MINUTE)
        or SessionState(ledger, session_id).get(COMPACTED) == thread.requests
    ):
        return ""
    when = f"expires in {left_ms // MINUTE or '<1'}m" if left_ms > 0 else "expired"
    return f"cache {when} (+{dollars(loss)})"
