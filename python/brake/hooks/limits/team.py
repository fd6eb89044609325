"""A team's dollars: the session may spend as far as its reserved slices reach."""

from __future__ import annotations

from brake.hooks.checkpoint import Checkpoint
from brake.hooks.team_slice import cover

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.budget.gauge import Gauge
    from brake.hooks.call import Call


def prepare(call: Call, kind: str) -> None:
    asked = _gauge(Checkpoint(call, kind), 1 << 80, "")
    call.prepared["team"] = cover(
        call, asked.spent, asked.projected, asked.projected + asked.landing
    )


def gauges(point: Checkpoint) -> list[Gauge]:
    covered = point.call.prepared["team"]
    if covered is None:
        return []
    gauge = _gauge(point, covered.ceiling, covered.reason)
    if not covered.final:
        # The server has more, so a slice that has filled since `prepare` only means asking again.
        gauge.held, gauge.spent = gauge.held + gauge.spent, 0
        gauge.warns, gauge.landing = False, 0
    return [gauge]


def _gauge(point: Checkpoint, ceiling: int, reason: str) -> Gauge:
    title, spent = "share of the team budget", point.spend.total
    return point.gauge("team", title, ceiling, spent, lambda _: reason, point.session_holds)
