"""The page's limits as they stand now, and the stops that receipts record."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from brake.base.money import dollars
from brake.receipts.store import newest_first
from brake.reports.history import History
from brake.reports.span import Span

_NEAR = 0.8


class Limit(NamedTuple):
    name: str
    ceiling: int
    spent: int
    resets_ms: int
    """0 if it never does."""
    in_percent: bool = False
    """In hundredths of a point, and not in money."""


class Meter(NamedTuple):
    name: str
    amounts: str
    width: float
    level: str
    resets: str


class Stop(NamedTuple):
    at: datetime
    session_id: str
    reason: str


def meters(limits: Sequence[Limit], span: Span) -> list[Meter]:
    """The fullest first."""
    return sorted((_meter(limit, span) for limit in limits), key=lambda meter: -meter.width)


def _meter(limit: Limit, span: Span) -> Meter:
    spent = max(0, limit.spent)
    full = min(1, spent / limit.ceiling) if limit.ceiling else float(limit.spent >= 0)
    figures = (spent, limit.ceiling)
    return Meter(
        limit.name,
        " of ".join(f"{n / 100:g}%" if limit.in_percent else dollars(n) for n in figures),
        round(100 * full, 2),
        "full" if full == 1 else "near" if full >= _NEAR else "",
        f"{span.local(limit.resets_ms):%Y-%m-%d %H:%M}" if limit.resets_ms else "",
    )


def stops(history: History, session_ids: Collection[str]) -> list[Stop]:
    """The latest of each session, newest first."""
    roots = {s.root for s in history.ledger.sessions(1) if s.root and s.id in session_ids}
    found = sorted(stop for root in roots for stop in _recorded(root, history.span))
    latest = {stop.session_id: stop for stop in found if stop.session_id in session_ids}
    return sorted(latest.values(), reverse=True)


def _recorded(root: str, span: Span) -> Iterator[Stop]:
    for receipt in newest_first(root):
        try:
            refusal = receipt["refusal"]
            at_ms = round(datetime.fromisoformat(refusal["at"]).timestamp() * 1000)
            stop = Stop(span.local(at_ms), str(receipt["session_id"]), str(refusal["reason"]))
        except (LookupError, TypeError, ValueError, OverflowError):
            continue  # It records no refusal, or somebody edited it.
        if span.holds(at_ms):
            yield stop
