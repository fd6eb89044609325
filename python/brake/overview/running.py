"""The sessions that are at work now: what they have spent, how fast, and how long that can last."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from brake._core import Ledger, Prices, Session, Usage
from brake.base.clock import DAY, HOUR, MINUTE, SECOND
from brake.base.money import to_usd
from brake.budget.gauge import Ceiling, Gauge
from brake.config.load import load_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.overview.gauges import nearest, session_gauges, waiting_agents
from brake.reports.agents import Subagent, subagents
from brake.reports.figures import hourly_rate
from brake.reports.model import cost_of, grouped
from brake.state.spend import Spend, live_agents

WINDOW = 10 * MINUTE
"""A session counts as running for this long after its last sign, and burn is measured over it."""
_LONGEST_WAIT = 32 * DAY


class Burn(NamedTuple):
    rows: Sequence[Usage]
    spent: int
    per_hour: int
    ceiling: int | None
    tightest: Ceiling | None = None
    """Of all in dollars that bind a session, the one with the least left."""
    nearest: Gauge | None = None

    @property
    def ms_to_ceiling(self) -> int | None:
        spent, ceiling = self.against
        if ceiling is None:
            return None
        if spent >= ceiling:
            return 0
        return (ceiling - spent) * HOUR // self.per_hour if self.per_hour else None

    @property
    def against(self) -> tuple[int, int | None]:
        near = self.tightest
        return (near.spent, near.ceiling) if near else (self.spent, self.ceiling)

    def as_json(self) -> dict[str, Any]:
        left = self.ms_to_ceiling
        return {
            "spent_usd": to_usd(self.spent),
            "per_hour_usd": to_usd(self.per_hour),
            "ceiling_usd": None if self.ceiling is None else to_usd(self.ceiling),
            "nearest_limit": self.nearest and self.nearest.name,
            "seconds_to_ceiling": None if left is None else left / SECOND,
            "estimated_models": sorted({row.model for row in self.rows if row.estimated}),
        }


class Running(NamedTuple):
    session: Session
    burn: Burn
    agents: list[tuple[Subagent, Burn]]
    """The dearest first."""
    waiting: dict[str, str]
    team: Gauge | None
    warn_at: float

    def as_json(self) -> dict[str, Any]:
        return {
            "session_id": self.session.id,
            "project": self.session.project,
            **self.burn.as_json(),
            "waiting": self.waiting,
            "subagents": [
                {
                    "agent_id": agent.id,
                    "parent_id": agent.parent_id or None,
                    "name": agent.name,
                    "state": agent.state or None,
                    **burn.as_json(),
                }
                for agent, burn in self.agents
            ],
        }


def running_sessions(ledger: Ledger, prices: Prices, now_ms: int) -> list[Running]:
    """Those that wait, then the fastest burning. `prices` are for sessions that no hook watches."""
    since = now_ms - WINDOW
    spending = grouped(ledger.usage_by_session(prices, since), lambda row: row.session_id)
    seen = [
        session.id
        for session in ledger.sessions(now_ms - _LONGEST_WAIT)
        if session.seen_ms >= since or (not session.ended and waiting_agents(ledger, session.id))
    ]
    found = []
    for session_id in {*spending, *seen}:
        session = ledger.session(session_id)
        last_ms = max((row.last_ms for row in spending.get(session_id, ())), default=0)
        if session and not (session.ended and last_ms < session.seen_ms + SECOND):
            found.append(_running(ledger, prices, session, now_ms))
    return sorted(
        found, key=lambda r: (not r.waiting, -r.burn.per_hour, -r.burn.spent, r.session.id)
    )


def _running(ledger: Ledger, prices: Prices, session: Session, now_ms: int) -> Running:
    if session.transcript:
        ledger.read_session(session.transcript, session.id)
    # No ceiling binds a session that runs without the hooks, whatever its project's config says.
    config = load_config(session.root, os.environ) if session.root else Config()
    prices = load_prices(config) if session.root else prices
    rows = ledger.session_usage(session.id, prices)
    lately = ledger.usage_by_session(prices, now_ms - WINDOW)
    recent = grouped((r for r in lately if r.session_id == session.id), lambda row: row.agent_id)

    def rate(spending: Sequence[Usage], whole: Sequence[Usage]) -> int:
        began_ms = min((row.first_ms for row in whole), default=now_ms)
        return hourly_rate(cost_of(spending), min(now_ms - began_ms, WINDOW))

    by_agent = grouped(rows, lambda row: row.agent_id)
    gauges = session_gauges(ledger, prices, config, session.id, 0)[0] if session.root else []
    ceilings = {gauge.name: gauge for gauge in gauges if isinstance(gauge, Ceiling)}
    share, own_ceiling = (
        ceilings[name].ceiling if name in ceilings else None for name in ("per_subagent", "session")
    )
    binding = [gauge for gauge in ceilings.values() if not gauge.subagents_only]
    live = tuple(agent.id for agent in live_agents(ledger, session.id, now_ms))
    agents = []
    for agent in subagents(ledger, session.id, by_agent).values():
        if agent.state == "running" and not agent.id.endswith(live):
            agent = agent._replace(state="")
        own = by_agent.get(agent.id, [])
        spending = [] if agent.done else recent.get(agent.id, [])
        agents.append((agent, Burn(own, cost_of(own), rate(spending, own), share)))
    whole = Burn(
        rows,
        Spend(ledger, prices, session.id).total,
        rate([row for own in recent.values() for row in own], rows),
        own_ceiling,
        min(binding, key=lambda gauge: gauge.ceiling - gauge.spent, default=None),
        nearest(gauges),
    )
    team = next((gauge for gauge in gauges if gauge.name == "team"), None)
    agents.sort(key=lambda agent: -agent[1].spent)
    return Running(session, whole, agents, waiting_agents(ledger, session.id), team, config.warn_at)
