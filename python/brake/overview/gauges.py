"""A session's gauges as the gate would read them now."""

from __future__ import annotations

from brake.base.clock import now_ms
from brake.base.processes import is_running
from brake.budget.gauge import Ceiling, Tally
from brake.events.call import Call
from brake.events.event import Event
from brake.gate.gather import Gatherer
from brake.state.session import RUNS, WAITING, SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from brake._core import Ledger, Prices
    from brake.budget.gauge import Gauge
    from brake.config.model import Config


def session_gauges(
    ledger: Ledger, prices: Prices, config: Config, session_id: str, within_ms: int
) -> tuple[list[Gauge], list[str]]:
    """Also why any limit is missing from them. Reading other sessions may take `within_ms`."""
    event = Event({"hook_event_name": "View", "session_id": session_id})
    call = Call(event, config, ledger, prices, now_ms() + within_ms)
    session = ledger.session(session_id)
    if session and not session.ended:
        event.recorded_runs = call.state.get(RUNS) or ""
    gatherer = Gatherer(call, "view")
    gatherer.prepare()
    return gatherer.gather()[1], [str(cause) for cause, _ in call.reply.failures]


def waiting_agents(ledger: Ledger, session_id: str) -> dict[str, str]:
    """Why each waits, by id; `main` is the main agent."""
    noted = SessionState(ledger, session_id).all(WAITING)
    return {agent or "main": w["reason"] for agent, w in noted.items() if is_running(w["pid"])}


def nearest(gauges: Iterable[Gauge]) -> Gauge | None:
    """The one that is likeliest to stop the session."""
    return max((g for g in gauges if _can_stop_session(g)), key=fullness, default=None)


def tightest(gauges: Iterable[Gauge]) -> dict[str, Gauge]:
    """By name. Two configs can set one limit, and runs can nest."""
    by_name: dict[str, Gauge] = {}
    for gauge in gauges:
        known = by_name.get(gauge.name, gauge)
        by_name[gauge.name] = max(known, gauge, key=lambda g: (fullness(g), -g.ceiling))
    return by_name


def unenforced(gauges: Sequence[Gauge]) -> list[str]:
    """The names of the limits that only warn."""
    enforced = {gauge.name for gauge in gauges if gauge.policy.enforced}
    return [name for name in tightest(gauges) if name not in enforced]


def fullness(gauge: Gauge) -> float:
    if gauge.ceiling:
        return max(0, gauge.spent) / gauge.ceiling
    return 0 if _is_dormant(gauge) or gauge.spent < 0 else 1


def has_figures(gauge: Gauge) -> bool:
    return not isinstance(gauge, Tally) or (gauge.known and gauge.unit != "none")


def _can_stop_session(gauge: Gauge) -> bool:
    # A count such as `repeats` is never 0 in ordinary work, and would hide the money.
    is_low_count = isinstance(gauge, Tally) and gauge.unit == "count" and fullness(gauge) < 0.5
    return has_figures(gauge) and not (gauge.subagents_only or is_low_count or _is_dormant(gauge))


def _is_dormant(gauge: Gauge) -> bool:
    return isinstance(gauge, Ceiling) and not gauge.binds
