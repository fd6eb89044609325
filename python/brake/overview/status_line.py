"""brake's part of Claude Code's status line."""

import os
from collections.abc import Mapping, Sequence

from brake._core import Ledger, Prices
from brake.base.clock import MINUTE
from brake.base.money import CENT, dollars
from brake.base.text import printable
from brake.budget.estimate import ContextCost
from brake.budget.gauge import Gauge
from brake.overview.view import GaugeView, nearest
from brake.state.plan import WINDOWS
from brake.state.session import COMPACTED, SessionState

_COSTLY = 25 * CENT
_LONGEST_COUNTDOWN = 15 * MINUTE


def limit_parts(
    spent: int | None,
    gauges: Sequence[Gauge],
    windows: Mapping[str, float],
    warn_at: float,
    now_ms: int,
    env: Mapping[str, str] = os.environ,
) -> list[str]:
    """The session against its ceiling, the team's balance, the nearest limit, the plan's use."""
    own = nearest([gauge for gauge in gauges if gauge.name == "session"])
    parts = {} if spent is None else {"session": dollars(spent)}
    if own and spent is not None:
        parts["session"] = f"{dollars(own.gauge.spent)} / {own.limit}"
    parts |= {g.name: f"team {GaugeView(g).standing(' / ')}" for g in gauges if g.name == "team"}
    parts |= {key: f"{WINDOWS[key][1]} {used:.0f}%" for key, used in windows.items()}
    if near := nearest(gauges):
        label = WINDOWS[near.name][1] if near.name in WINDOWS else near.label
        text = (
            parts.get("session", "")
            if near.name == "session"
            else f"{label} {near.standing(' / ')}"
        )
        text += near.resets(now_ms, ", resets ")
        code = "" if env.get("NO_COLOR") else near.nearness(warn_at).colour
        parts[near.name] = f"\x1b[{code}m{text}\x1b[0m" if code and text else text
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
