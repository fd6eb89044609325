"""The part of a subscriber's spend that is really paid: past the plan, or by the token.

No transcript says who paid for a request. So a session's total is marked whenever its payer is
known, and what it has gained since the last mark is laid to that payer. All writers hold the lock.
"""

from collections.abc import Mapping
from datetime import date, timedelta

from brake._core import Ledger, Prices
from brake.base.clock import DAY, local_time
from brake.state.periods import period_start
from brake.state.plan import Reading, pays_by_token
from brake.state.session import MACHINE, Note, SessionState
from brake.state.spend import OfSession, family, spent

_PAST_PLAN_ON: Note[int] = Note("paid:")
"""For the machine, by day. Release 0.2 kept it by month."""
_PAST_PLAN: Note[int] = Note("paid")
_PAST_PLAN_MARK: Note[int] = Note("paying_from")
"""It is there only while the session's requests are paid past the plan."""
_BY_TOKEN_ON: Note[int] = Note("by_token:")
"""For the machine, by day."""
_BY_TOKEN: Note[int] = Note("by_token")
_BY_TOKEN_MARK: Note[int] = Note("payer_known_to")
_FAST: Note[tuple[int, int]] = Note("fast")
"""What the session's fast requests have cost, and its total when they were last added up."""

# Each response is looked at, so a fast one is among the latest even in a wide fan-out.
_LATEST_REQUESTS = 16

FAST_MODE: Note[tuple[bool, int]] = Note("fast_mode")
"""Whether fast mode was last seen to be on, and the main agent's number of requests by then."""
SEES_HEADERS: Note[bool] = Note("sees_headers")
"""The server's own word on who pays reaches this session's mod."""
UNCOVERED_MODEL: Note[str] = Note("uncovered_model:")
"""For the machine, by account: a model whose requests have moved no window for far too long."""
PROBABLY_PAID: Note[bool] = Note("probably_paid")
"""The session is on that model."""
PAID_MODEL: Note[int] = Note("paid_model:")
"""By model, until when the server bills it although no window is full."""


def past_plan_this_month(ledger: Ledger, now_ms: int, billing_day: int) -> int:
    return _since(ledger, _PAST_PLAN_ON, period_start("month", now_ms, billing_day=billing_day))


def past_plan_in(ledger: Ledger, session_id: str) -> int:
    return SessionState(ledger, session_id).get(_PAST_PLAN) or 0


def by_token_since(ledger: Ledger, since_ms: int) -> int:
    """On the machine, from the start of a day in this month."""
    return _since(ledger, _BY_TOKEN_ON, since_ms)


def by_token_in_family(ledger: Ledger, session_id: str) -> int:
    members = (SessionState(ledger, each.session_id) for each in family(ledger, session_id))
    return sum(member.get(_BY_TOKEN) or 0 for member in members)


def is_billed(ledger: Ledger, session_id: str) -> bool:
    """Whether the session meets the default ceilings: it pays by the token, or probably does."""
    state = SessionState(ledger, session_id)
    return pays_by_token(ledger, session_id) or bool(state.get(PROBABLY_PAID))


def is_full(readings: Mapping[str, Reading]) -> bool:
    return any(reading["used"] >= 100 for reading in readings.values())


def count_past_plan(
    ledger: Ledger, prices: Prices, session_id: str, now_ms: int, *, paying: bool, latest: int = 0
) -> None:
    """`latest` is the cost of a request that has just been found to be paid."""
    state = SessionState(ledger, session_id)
    mark = state.get(_PAST_PLAN_MARK)
    if not paying:
        if mark is not None:
            state.set(_PAST_PLAN_MARK, None)
        return
    fast, _ = state.get(_FAST) or (0, 0)  # `count_fast` has counted that.
    total = spent(ledger, prices, OfSession(session_id)).total - fast
    if mark is None or total > mark:
        state.set(_PAST_PLAN_MARK, total)
        _add_past_plan(ledger, session_id, latest if mark is None else total - mark, now_ms)


def count_fast(
    ledger: Ledger, prices: Prices, session_id: str, now_ms: int, *, paying: bool
) -> None:
    """No plan covers fast mode. With `paying` false, what it has cost so far is passed over."""
    if paying and not any(r.fast for r in ledger.requests(session_id, prices, _LATEST_REQUESTS)):
        return
    state = SessionState(ledger, session_id)
    before, total_before = state.get(_FAST) or (0, 0)
    if (total := spent(ledger, prices, OfSession(session_id)).total) == total_before:
        return
    fast = [request for request in ledger.requests(session_id, prices) if request.fast]
    if not fast:
        return
    cost = sum(request.cost for request in fast)
    state.set(_FAST, (max(cost, before), total))
    if paying and cost > before:
        # A session that began before brake may have older ones, which are no part of today.
        lately = sum(request.cost for request in fast if now_ms - request.at_ms < DAY)
        _add_past_plan(ledger, session_id, min(cost - before, lately), now_ms)


def count_by_token(
    ledger: Ledger, prices: Prices, session_id: str, now_ms: int, *, paying: bool
) -> None:
    state = SessionState(ledger, session_id)
    total = spent(ledger, prices, OfSession(session_id)).total
    if (added := total - (state.get(_BY_TOKEN_MARK) or 0)) > 0:
        state.set(_BY_TOKEN_MARK, total)
        if paying:
            add_by_token(ledger, session_id, added, now_ms)


def add_by_token(ledger: Ledger, session_id: str, amount: int, now_ms: int) -> None:
    _add(SessionState(ledger, session_id), _BY_TOKEN, amount)
    _add(SessionState(ledger, MACHINE), _BY_TOKEN_ON, amount, _day(now_ms))


def _add_past_plan(ledger: Ledger, session_id: str, amount: int, now_ms: int) -> None:
    if amount:
        _add(SessionState(ledger, session_id), _PAST_PLAN, amount)
        _add(SessionState(ledger, MACHINE), _PAST_PLAN_ON, amount, _day(now_ms))


def _since(ledger: Ledger, note: Note[int], since_ms: int) -> int:
    """A billing month lies in two of the calendar's. An amount with no day counts whole."""
    first = _day(since_ms)
    following = date.fromisoformat(first).replace(day=1) + timedelta(31)
    return sum(
        amount
        for month in (first[:7], f"{following:%Y-%m}")
        for key, amount in ledger.notes(MACHINE, note.key + month).items()
        if key >= note.key + first or key == note.key + month
    )


def _add(state: SessionState, note: Note[int], amount: int, name: str = "") -> None:
    state.set(note, (state.get(note, name) or 0) + amount, name)


def _day(at_ms: int) -> str:
    return local_time(at_ms, "%Y-%m-%d")
