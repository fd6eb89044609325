"""Ceilings that fit the user's own history, and what they would have stopped."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import accumulate
from statistics import median_low
from typing import Any, NamedTuple

from brake._core import Usage
from brake.base.clock import DAY
from brake.base.money import CENT, DOLLAR, dollars, to_usd
from brake.base.text import plural
from brake.budget.gauge import Policy
from brake.reports.figures import marked_dollars, price_notes
from brake.reports.history import History
from brake.reports.model import cost_of, grouped
from brake.reports.replay import PastSessions, Replayed
from brake.reports.sessions import SessionNames
from brake.reports.table import BOLD, Column, Row, draw, paragraphs, screen_width
from brake.state.periods import PERIODS, period_start

# The share of past spend that each choice leaves room for.
CHOICES = {"tight": 50, "balanced": 90, "roomy": 99}
RECOMMENDED = "balanced"
FEW_SESSIONS = 10
# The look-ahead leaves about a fifth of a ceiling unspent, and of a small one a request's worth.
_LEAST_ROOM = {
    "session": 2 * DOLLAR,
    "fanout": DOLLAR // 2,
    "per_subagent": DOLLAR // 2,
    "day": 2 * DOLLAR,
    "month": 2 * DOLLAR,
}
_TRIFLE = 50 * CENT
_MONTH = 31 * DAY
_ROUND_FIGURES = (100, 150, 200, 250, 300, 400, 500, 600, 800)
_HEADINGS = {"fanout": "Fan-out", "per_subagent": "Subagent"}
_MOST_LISTED = 5


class CeilingChoice(NamedTuple):
    name: str
    ceilings: dict[str, int]
    """Without `fanout` and `per_subagent` if no subagent has run."""
    stopped: list[Replayed]
    """Or asked to wrap up. The largest cut first."""
    stopped_subagents: int
    cut: int
    """What the stopped sessions and subagents went on to spend."""
    machine_wide: bool

    @property
    def command(self) -> str:
        flags = (f"--{k.replace('_', '-')} {to_usd(v):.12g}" for k, v in self.ceilings.items())
        return " ".join(["brake init", *flags]) + " --user" * self.machine_wide


class SuggestedCeilings(NamedTuple):
    sessions: dict[str, list[Usage]]
    rows: list[Usage]
    session_costs: list[int]
    choices: list[CeilingChoice]
    """Empty with no history."""
    project: str | None
    names: SessionNames

    def as_json(self) -> dict[str, Any]:
        return {
            "project": self.project,
            "sessions": len(self.session_costs),
            "total_cost_usd": to_usd(sum(self.session_costs)),
            "estimated_models": sorted({row.model for row in self.rows if row.estimated}),
            "recommended": RECOMMENDED if self.choices else None,
            "choices": [_choice_json(choice) for choice in self.choices],
        }


class Past:
    """The whole of each session that has spend in a history's span."""

    def __init__(self, history: History) -> None:
        self._history = history
        ids = sorted({row.session_id for row in history.by_agent()})
        with history.ledger.reading():
            usage = {each: history.ledger.session_usage(each, history.prices) for each in ids}
        self.sessions = {each: rows for each, rows in usage.items() if rows}
        delegated = [[row for row in rows if row.agent_id] for rows in self.sessions.values()]
        by_day = grouped(history.by_quarter_hour(), lambda row: period_start("day", row.start_ms))
        days = {start_ms: cost_of(rows) for start_ms, rows in by_day.items()}
        self.amounts = {
            "session": [cost_of(rows) for rows in self.sessions.values()],
            "fanout": [cost_of(rows) for rows in delegated if rows],
            "per_subagent": [
                cost_of(own)
                for rows in delegated
                for own in grouped(rows, lambda row: row.agent_id).values()
            ],
            "day": list(days.values()),
            "month": _months(days),
        }

    def ceilings(self, choice: str) -> dict[str, int]:
        ceilings: dict[str, int] = {}
        for key, amounts in self.amounts.items():
            if amounts:
                usual = _usual(amounts, CHOICES[choice])
                wanted = round_up(usual + max(usual // 4, _LEAST_ROOM[key]))
                # A period has room for each ceiling before it, and a share is part of each.
                ceilings[key] = (max if key in PERIODS else min)([wanted, *ceilings.values()])
        return ceilings

    def replayed(
        self, name: str, ceilings: dict[str, int], progress: Callable[[str, int, int], None]
    ) -> CeilingChoice:
        found = self._requests.under(ceilings, partial(progress, name))
        stopped = sorted((s for s in found if s.is_cut_short), key=lambda s: -s.cut)
        agents = sum(len(session.subagents_cut_short) for session in found)
        cut = sum(session.cut for session in found)
        return CeilingChoice(name, ceilings, stopped, agents, cut, self._history.project is None)

    @cached_property
    def names(self) -> SessionNames:
        return SessionNames(self._history.ledger)

    @cached_property
    def _requests(self) -> PastSessions:
        history, config = self._history, self._history.config
        policy = Policy(history.prices, config.lookahead)
        return PastSessions(history.ledger, self.sessions, policy, config.billing_day)


def suggest(history: History, progress: Callable[[str, int, int], None]) -> SuggestedCeilings:
    past = Past(history)
    choices = [past.replayed(n, past.ceilings(n), progress) for n in CHOICES if past.sessions]
    rows = [row for rows in past.sessions.values() for row in rows]
    return SuggestedCeilings(
        past.sessions, rows, past.amounts["session"], choices, history.project, past.names
    )


def round_up(amount: int) -> int:
    """To a figure that a person would pick: $1, $1.50, $2 … $8, $10, $15 …"""
    scale = CENT
    while _ROUND_FIGURES[-1] * scale < amount:
        scale *= 10
    return next(figure * scale for figure in _ROUND_FIGURES if figure * scale >= amount)


def _usual(amounts: Sequence[int], percent: int) -> int:
    """The amount at or under which `percent` of the money went.

    So many cheap sessions count for little. The dearest weighs no more than the next, or one
    runaway would make room for another.
    """
    kept = sorted([amount for amount in amounts if amount >= _TRIFLE] or amounts)
    totals = list(accumulate(min(amount, kept[-2:][0]) for amount in kept))
    return kept[bisect_left(totals, totals[-1] * percent // 100)]


def _months(days: dict[int, int]) -> list[int]:
    """What the 31 days up to each day cost. A shorter history is scaled up to that."""
    if not days:
        return []
    covered = min(max(max(days) - min(days) + DAY, 7 * DAY), _MONTH)
    totals = (sum(n for day, n in days.items() if 0 <= end - day < _MONTH) for end in days)
    return [total * _MONTH // covered for total in totals]


def _choice_json(choice: CeilingChoice) -> dict[str, Any]:
    ceilings = {key: choice.ceilings.get(key) for key in _LEAST_ROOM}
    return {
        "name": choice.name,
        **{f"{key}_usd": amount and to_usd(amount) for key, amount in ceilings.items()},
        "command": choice.command,
        "cut_usd": to_usd(choice.cut),
        "stopped_subagents": choice.stopped_subagents,
        "stopped": [
            {
                "session_id": s.session_id,
                "stopped": s.stopped,
                "spent_usd": to_usd(s.spent),
                "total_cost_usd": to_usd(s.total),
            }
            for s in choice.stopped
        ],
    }


def suggestion_lines(suggestion: SuggestedCeilings, advice: Sequence[str]) -> list[str]:
    costs, rows = suggestion.session_costs, suggestion.rows
    total, median, dearest = (
        marked_dollars(amount, rows) for amount in (sum(costs), median_low(costs), max(costs))
    )
    project = suggestion.project
    where = "on this machine" if project is None else f"in the project {project}"
    opening = (
        f"{plural(len(costs), 'session')} {where} cost {total}: median {median}, dearest {dearest}."
    )
    if len(costs) < FEW_SESSIONS:
        opening += " That is little history, so take these as a start."
    recommended = next(choice for choice in suggestion.choices if choice.name == RECOMMENDED)
    keys = list(recommended.ceilings)
    columns = [
        Column("Choice"),
        *(Column(_HEADINGS.get(key, key.title()), right=True) for key in keys),
    ]
    effects = [Column("Choice"), Column("Would cut short"), Column("Spend cut", right=True)]
    choices = [(choice, BOLD if choice is recommended else "") for choice in suggestion.choices]
    amounts = [Row([c.name, *map(dollars, c.ceilings.values())], style) for c, style in choices]
    cuts = [Row([c.name, _would_stop(c), marked_dollars(c.cut, rows)], s) for c, s in choices]
    return [
        *paragraphs([opening])[1:],
        "",
        *draw(columns, amounts),
        "",
        *draw(effects, cuts),
        *_stopped(recommended, suggestion),
        *advice,
        *paragraphs(price_notes(rows)),
        "",
        f"To use the {RECOMMENDED} ceilings {'everywhere' if project is None else 'there'}:",
        *_commands(recommended),
    ]


def _commands(choice: CeilingChoice) -> list[str]:
    """Two where one would not fit, as `init` keeps the ceilings that it is not given."""
    parts = [choice]
    if len(choice.command) + 2 > screen_width():
        periods = {key: n for key, n in choice.ceilings.items() if key in PERIODS}
        own = {key: n for key, n in choice.ceilings.items() if key not in PERIODS}
        parts = [choice._replace(ceilings=each) for each in (own, periods) if each]
    return [f"  {part.command}" for part in parts]


def _would_stop(choice: CeilingChoice) -> str:
    agents = f", {plural(choice.stopped_subagents, 'subagent')}" if choice.stopped_subagents else ""
    return plural(len(choice.stopped), "session") + agents


def _stopped(choice: CeilingChoice, suggestion: SuggestedCeilings) -> list[str]:
    if not choice.stopped:
        return []
    columns = [
        Column("Session", narrowest=20),
        Column("Cut at", right=True),
        Column("Cost", right=True),
    ]
    rows = [
        Row(
            [
                suggestion.names.titled(s.session_id),
                *(marked_dollars(a, suggestion.rows) for a in (s.total - s.cut, s.total)),
            ]
        )
        for s in choice.stopped[:_MOST_LISTED]
    ]
    more = len(choice.stopped) - len(rows)
    return [
        "",
        f"The {choice.name} ceilings would have stopped, or asked to wrap up:",
        *draw(columns, rows),
        *([f"and {more:,} more"] if more else []),
    ]
