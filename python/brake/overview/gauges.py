"""A session's gauges as the gate would read them now."""

from brake._core import Ledger, Prices
from brake.base.clock import now_ms
from brake.base.processes import is_running
from brake.budget.gauge import Gauge
from brake.config.model import Config
from brake.events.call import Call
from brake.events.event import Event
from brake.gate.gather import Gatherer
from brake.state.session import RUNS, WAITING, SessionState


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
