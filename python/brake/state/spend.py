"""What has been spent. Every limit and screen asks `spent`, so all mean the same by it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from brake._core import Agent, Ledger, Prices, Usage
from brake.state.session import CHILD, SessionState

# An agent that died without a word is silent for longer than any tool may run.
_SILENCE_MS = 15 * 60_000


class Spend(NamedTuple):
    measured: int = 0
    estimated: int = 0
    """For requests whose tokens nobody reported."""
    side: int = 0
    """What Claude Code's own total has beyond the requests that brake has seen."""

    @classmethod
    def of(cls, rows: Iterable[Usage]) -> Self:
        measured = estimated = side = 0
        for row in rows:
            measured += row.cost - row.unseen_cost
            estimated += row.unseen_cost
            side += row.side_cost
        return cls(measured, estimated, side)

    @property
    def counted(self) -> int:
        return self.measured + self.estimated

    @property
    def total(self) -> int:
        return self.measured + self.estimated + self.side


class OfSession(NamedTuple):
    """Its main agent, its subagents and its side requests."""

    session_id: str


class OfFamily(NamedTuple):
    """A session, and the sessions that it has started. `session` is a ceiling on this."""

    session_id: str


class OfSubagents(NamedTuple):
    session_id: str


class OfAgent(NamedTuple):
    session_id: str
    thread_id: str
    """As `thread_of` gives it."""


class Stretch(NamedTuple):
    """The part of a session that belongs to a run, or to the session that started it."""

    session_id: str
    total_before: int = 0
    total_after: int | None = None
    """None while the stretch goes on."""
    counted_before: int | None = None
    """Side spend that is learned of late must not hide a later request."""


class OfStretches(NamedTuple):
    stretches: Sequence[Stretch]


class OfBranch(NamedTuple):
    branch: str
    roots: Sequence[str]
    """A project's root and its worktrees."""


class OfPeriod(NamedTuple):
    since_ms: int
    now_ms: int
    roots: Sequence[str] | None = None
    """None for the whole machine."""


Scope = OfSession | OfFamily | OfSubagents | OfAgent | OfStretches | OfBranch | OfPeriod


def spent(ledger: Ledger, prices: Prices, scope: Scope) -> Spend:
    """Reads only rolled-up totals and no file, so it may run under the ledger's lock."""
    match scope:
        case OfSession(session_id):
            own = Spend.of(ledger.session_usage(session_id, prices))
            side = ledger.side_spend(session_id, prices)
            if side is None and (session := ledger.session(session_id)):
                # The first release stored only the status line's total.
                side = max(0, session.reported - own.counted)
            return own._replace(side=side or 0)
        case OfFamily(session_id):
            return spent(ledger, prices, OfStretches(family(ledger, session_id)))
        case OfSubagents(session_id):
            return Spend.of(r for r in ledger.session_usage(session_id, prices) if r.agent_id)
        case OfAgent(session_id, thread_id):
            rows = ledger.session_usage(session_id, prices)
            return Spend.of(row for row in rows if row.agent_id == thread_id)
        case OfStretches(stretches):
            parts = [_within(spent(ledger, prices, OfSession(s.session_id)), s) for s in stretches]
            return Spend(*map(sum, zip(*parts, strict=True)))
        case OfBranch(branch, roots):
            return Spend.of(ledger.branch_usage(branch, prices, roots))
        case OfPeriod(since_ms, now_ms, roots):
            return Spend.of(ledger.usage_since(since_ms, prices, roots, now_ms))


def family(ledger: Ledger, session_id: str) -> list[Stretch]:
    """The session, then each one below it for as long as it spent on this one's account."""
    found = {session_id: Stretch(session_id)}
    waiting = [session_id]
    while waiting:
        for child, (first, *last) in SessionState(ledger, waiting.pop()).all(CHILD).items():
            if child not in found:
                found[child] = Stretch(child, first, last[0] if last else None)
                waiting.append(child)
    return list(found.values())


def _within(whole: Spend, stretch: Stretch) -> Spend:
    end = whole.total if stretch.total_after is None else stretch.total_after
    amount = max(0, end - stretch.total_before)
    if stretch.counted_before is not None:
        amount = max(amount, whole.counted - stretch.counted_before)
    side = min(whole.side, amount)
    estimated = min(whole.estimated, amount - side)
    return Spend(amount - side - estimated, estimated, side)


def thread_of(ledger: Ledger, prices: Prices, session_id: str, agent_id: str) -> str:
    """The name under which the ledger knows an agent. It may list the session's files."""
    if not agent_id or ledger.thread(session_id, agent_id, prices):
        return agent_id
    return ledger.agent_threads(session_id, agent_id)[agent_id][0]


def live_agents(ledger: Ledger, session_id: str, now_ms: int) -> list[Agent]:
    running = ledger.agents(session_id, "running")
    return [agent for agent in running if now_ms - agent.seen_ms < _SILENCE_MS]


def estimated_models(ledger: Ledger, prices: Prices, session_id: str) -> list[str]:
    return sorted({row.model for row in ledger.session_usage(session_id, prices) if row.estimated})
