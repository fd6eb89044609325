"""The sessions that are at work now: what they have spent, how fast, and how long that can last."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from brake._core import Ledger, Prices, Session, Usage
from brake.base.clock import DAY, HOUR, MINUTE, SECOND
from brake.base.money import dollars, to_usd
from brake.budget.gauge import Ceiling
from brake.config.load import load_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.overview.gauges import session_gauges, waiting_agents
from brake.overview.status_line import waiting_part
from brake.overview.view import GaugeView, nearest
from brake.reports.figures import duration, hourly_rate, marked_dollars, price_notes
from brake.reports.model import cost_of, grouped
from brake.reports.points import ESTIMATE, POINT_COLUMNS, point_cells
from brake.reports.projects import short_names
from brake.reports.sessions import SessionNames, Subagent, subagents
from brake.reports.table import BOLD, DIM, RED, YELLOW, Column, Row, draw, paragraphs, screen_width
from brake.state.points import Points, session_points, total_of
from brake.state.spend import OfSession, live_agents, spent

WINDOW = 10 * MINUTE
"""A session counts as running for this long after its last sign, and burn is measured over it."""
_LONGEST_WAIT = 32 * DAY
_FIGURES = [Column(text, right=True) for text in ("Spent", "Per hour", "Limit", "Time left")]
_WARN_AT_SHARE = 0.8
_MOST_AT_REST = 5
_WIDE = 100


class Burn(NamedTuple):
    rows: Sequence[Usage]
    spent: int
    per_hour: int
    ceiling: int | None
    tightest: Ceiling | None = None
    """Of all in dollars that bind a session, the one with the least left."""
    nearest: GaugeView | None = None
    points: Points | None = None
    """None unless the session is on a plan."""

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
            **(self.points.as_json() if self.points else {}),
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
    team: GaugeView | None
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
    agents, points = [], session_points(ledger, session.id)
    for agent in subagents(ledger, session.id, by_agent).values():
        if agent.state == "running" and not agent.id.endswith(live):
            agent = agent._replace(state="")
        own = by_agent.get(agent.id, [])
        spending = [] if agent.done else recent.get(agent.id, [])
        used = points.get(agent.id, Points()) if points else None
        agents.append((agent, Burn(own, cost_of(own), rate(spending, own), share, points=used)))
    whole = Burn(
        rows,
        spent(ledger, prices, OfSession(session.id)).total,
        rate([row for own in recent.values() for row in own], rows),
        own_ceiling,
        min(binding, key=lambda gauge: gauge.ceiling - gauge.spent, default=None),
        nearest(gauges),
        total_of(points.values()) if points else None,
    )
    team = next((GaugeView(gauge) for gauge in gauges if gauge.name == "team"), None)
    agents.sort(key=lambda agent: -agent[1].spent)
    return Running(session, whole, agents, waiting_agents(ledger, session.id), team, config.warn_at)


def running_lines(sessions: Sequence[Running], names: SessionNames, now_ms: int) -> list[str]:
    if not sessions:
        return [f"No session has been active in the last {duration(WINDOW)}."]
    table = running_table(sessions, names, now_ms, "Session", subagents=True)
    teams = [running.team for running in sessions if running.team]
    notes = [
        *waiting_lines(sessions, names),
        *{f"Team: {team.standing()} is used." for team in teams},
        *[f"Per hour: the pace of the last {duration(WINDOW)}."] * ("Per hour" in table[0]),
        *[ESTIMATE] * any(running.burn.points for running in sessions),
        *price_notes([row for running in sessions for row in running.burn.rows]),
    ]
    return table + paragraphs(notes)


def running_table(
    sessions: Sequence[Running], names: SessionNames, now_ms: int, heading: str, *, subagents: bool
) -> list[str]:
    projects = short_names({running.session.project for running in sessions})
    rows = []
    for running in sessions:
        label = names.label(running.session, projects[running.session.project])
        rows.append(_session_row(label, running, now_ms))
        rows += _tree(running.agents) if subagents else []
    columns = [Column(heading, narrowest=14), *POINT_COLUMNS, *_FIGURES, Column("Resets")]
    on_plan = any(running.burn.points for running in sessions)
    # Points take the room of what matters least to a subscriber, and of any empty column.
    unwanted = {"Per hour"} if on_plan and screen_width() < _WIDE else set()
    optional = ("5h pts", "7d pts", "Resets", *(("Time left",) if on_plan else ()))
    kept = [
        index
        for index, column in enumerate(columns)
        if column.heading not in unwanted
        and (column.heading not in optional or any(row.cells[index] for row in rows))
    ]
    shown = [row._replace(cells=[row.cells[index] for index in kept]) for row in rows]
    return draw([columns[index] for index in kept], shown)


def waiting_lines(sessions: Sequence[Running], names: SessionNames) -> list[str]:
    return [
        f"{names.short_id(running.session.id)} is {waiting_part(running.waiting)}."
        for running in sessions
        if running.waiting
    ]


def _session_row(label: str, running: Running, now_ms: int) -> Row:
    cells, near = list(_row(label, running.burn, "").cells), running.burn.nearest
    if near is None:
        return Row(cells, BOLD)
    # The session's own spend has a column.
    cells[-3] = f"{near.label} {near.limit if near.name == 'session' else near.standing('/')}"
    left, tightest = running.burn.ms_to_ceiling, running.burn.tightest
    if left and tightest and now_ms + left > (tightest.resets_ms or now_ms + 7 * DAY):
        cells[-2] = ""  # At this pace it resets first, or is too far off to say.
    if running.waiting or near.fullness >= 1:
        cells[-2] = "waiting" if running.waiting else "reached"
    cells[-1] = near.resets(now_ms)
    return Row(cells, near.nearness(running.warn_at).colour or BOLD)


def _tree(agents: Sequence[tuple[Subagent, Burn]]) -> list[Row]:
    at_rest = [(a, burn) for a, burn in agents if a.state != "running" and not burn.per_hour]
    folded = {agent.id: burn for agent, burn in at_rest[_MOST_AT_REST:]}
    left = {agent.id: (agent, burn) for agent, burn in agents if agent.id not in folded}
    rows = []

    def add(agent_id: str, indent: str, *, last: bool) -> None:
        agent, burn = left.pop(agent_id)
        style, task = "" if burn.per_hour else DIM, agent.description or agent.name
        rows.append(_row(f"{indent}{'└' if last else '├'} {task}", burn, style, agent))
        children = [child.id for child, _ in left.values() if child.parent_id == agent_id]
        for child in children:
            add(child, indent + ("  " if last else "│ "), last=child == children[-1])

    tops = [agent.id for agent, _ in left.values() if agent.parent_id not in left]
    for top in tops:
        add(top, "", last=top == tops[-1] and not folded)
    while left:  # Files that name each other as parents.
        add(next(iter(left)), "", last=True)
    if folded:
        own = [row for burn in folded.values() for row in burn.rows]
        points = total_of(burn.points or Points() for burn in folded.values())
        rest = Burn(own, sum(burn.spent for burn in folded.values()), 0, None, points=points)
        rows.append(_row(f"└ {len(folded):,} more at rest", rest, DIM))
    return rows


def _row(label: str, burn: Burn, style: str, agent: Subagent | None = None) -> Row:
    left = burn.ms_to_ceiling
    outlook = "" if left is None else duration(left) if left else "reached"
    spent, ceiling = burn.against
    if agent and agent.done:
        outlook = agent.state
    elif ceiling is not None and spent >= ceiling * _WARN_AT_SHARE:
        style = RED if left == 0 else YELLOW
    cells = [
        label,
        *point_cells(burn.points),
        marked_dollars(burn.spent, burn.rows),
        marked_dollars(burn.per_hour, burn.rows) if burn.per_hour else "",
        "" if burn.ceiling is None else dollars(burn.ceiling),
        outlook,
        "",
    ]
    return Row(cells, style)
