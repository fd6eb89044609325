"""A session's gauges as the gate would read them now."""

from brake._core import Ledger, Prices
from brake.base.clock import Clock, now_ms
from brake.budget.gauge import Gauge
from brake.config.model import Config
from brake.context import Context
from brake.limits.gauges import view_gauges
from brake.limits.rules import under_its_own_rules
from brake.state.session import waiting_in


def session_context(
    ledger: Ledger, prices: Prices, config: Config, session_id: str, within_ms: int
) -> Context:
    """A session as a command sees it. Reading other sessions may take `within_ms`."""
    context = Context(
        session_id=session_id,
        config=config,
        prices=prices,
        ledger=ledger,
        clock=Clock(),
        deadline_ms=now_ms() + within_ms,
    )
    session = ledger.session(session_id)
    return under_its_own_rules(context) if session and not session.ended else context


def session_gauges(
    ledger: Ledger, prices: Prices, config: Config, session_id: str, within_ms: int
) -> tuple[list[Gauge], list[str]]:
    """Also why any limit is missing from them."""
    return view_gauges(session_context(ledger, prices, config, session_id, within_ms))


def waiting_agents(ledger: Ledger, session_id: str) -> dict[str, str]:
    """Why each waits, by id; `main` is the main agent."""
    return {agent or "main": w["reason"] for agent, w in waiting_in(ledger, session_id).items()}
