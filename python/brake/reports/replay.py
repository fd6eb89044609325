"""Where past sessions would have stopped under given ceilings."""

from collections.abc import Iterable
from typing import NamedTuple

from brake._core import Ledger, Prices
from brake.budget.replay import Outcome, estimates, play


class Replayed(NamedTuple):
    session_id: str
    stopped: bool
    spent: int
    total: int
    requests: int
    outcome: Outcome


def replay(
    ledger: Ledger,
    prices: Prices,
    session_ids: Iterable[str],
    *,
    session: int | None,
    fanout: int | None = None,
    per_subagent: int | None = None,
    lookahead: str = "safe",
) -> list[Replayed]:
    """Sessions that made no request are left out."""
    ceilings = {"session": session, "fanout": fanout, "per_subagent": per_subagent}
    replayed = []
    for session_id in session_ids:
        if requests := ledger.requests(session_id, prices):
            outcome = play(list(estimates(requests, prices)), ceilings, lookahead)
            total = sum(request.cost for request in requests)
            stopped = outcome.stop is not None
            replayed.append(
                Replayed(session_id, stopped, outcome.spent, total, len(requests), outcome)
            )
    return replayed
