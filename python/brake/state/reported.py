"""Claude Code's own total for a session, less what it took over from another."""

import os
from functools import cache

from brake._core import Ledger, Prices
from brake.base import paths
from brake.base.clock import DAY
from brake.base.money import CENT
from brake.state.session import FORK, Note, SessionState
from brake.state.spend import OfSession, spent

CLEARED: Note[bool] = Note("cleared")
"""The session began with `/clear`, over which some versions carry their total."""
_MISPRICED: Note[bool] = Note("mispriced")
_READING_MS = 1000


def record_total(
    ledger: Ledger, prices: Prices, session_id: str, total: int, now_ms: int, model: str = ""
) -> None:
    """`model` is the one in use, if known. A total that is no news writes nothing."""
    session, state = ledger.session(session_id), SessionState(ledger, session_id)
    known, reported = (session.inherited, session.reported) if session else (-1, 0)
    theirs = prices.as_reported()
    inherited = known if known >= 0 else _taken_over(ledger, theirs, session_id, total, now_ms)
    if inherited is None:
        return
    own = max(0, total - max(inherited, 0))
    if inherited == known and own <= reported:
        return

    if _is_mispriced(ledger, prices, session_id, model):
        state.once(_MISPRICED)
    with ledger.transaction():
        ledger.report_total(session_id, own, inherited)
        session = ledger.session(session_id)
        believed = session.reported if session and not state.get(_MISPRICED) else 0
        at_list = _at_list_prices(ledger, theirs, session_id, believed, model, now_ms)
        ledger.claim_reported(session_id, at_list, now_ms)


def _at_list_prices(
    ledger: Ledger, theirs: Prices, session_id: str, total: int, model: str, now_ms: int
) -> int:
    """Under a contract, Claude Code's total is at the contract's prices."""
    rows = ledger.session_usage(session_id, theirs)
    if paid := sum(row.cost for row in rows):
        if not any(row.contracted for row in rows):
            return total
        return total * sum(row.cost for row in ledger.session_usage(session_id, _listed())) // paid
    paid, listed = (each.rates(model, now_ms).input for each in (theirs, _listed()))
    return total * listed // paid if paid else 0


@cache
def _listed() -> Prices:
    return Prices().as_reported()


def _taken_over(
    ledger: Ledger, prices: Prices, session_id: str, total: int, now_ms: int
) -> int | None:
    """-1 for a session that took nothing over, as far as is known; None if that is not told yet."""
    state = SessionState(ledger, session_id)
    if state.get(CLEARED):
        return _carried_over(
            ledger, total, spent(ledger, prices, OfSession(session_id)).counted, now_ms
        )
    copied, parents = ledger.inherited_spend(session_id, prices)
    if not parents and not state.get(FORK):
        return -1
    spend = spent(ledger, prices, OfSession(session_id))
    unexplained = total - spend.counted
    if unexplained <= 0:
        return None
    # Copies leave out the parent's subagents and side requests; its own records have more.
    transcript = session.transcript if (session := ledger.session(session_id)) else ""
    known = [_whole_total(ledger, prices, parent, transcript) for parent in parents]
    if not spend.counted or not any(known):
        return max(unexplained, copied)
    return max(copied, min(unexplained, max(known)))


def _carried_over(ledger: Ledger, total: int, counted: int, now_ms: int) -> int:
    """All of a total that comes before any request; else an earlier session's, if it fits."""
    if not counted:
        return total
    earlier = [s.reported + max(s.inherited, 0) for s in ledger.sessions(now_ms - DAY)]
    return max([whole for whole in earlier if whole <= total - counted + CENT], default=0)


def _whole_total(ledger: Ledger, prices: Prices, session_id: str, neighbour: str) -> int:
    transcript = os.path.join(os.path.dirname(neighbour), f"{session_id}.jsonl")
    if paths.safe_name(session_id) == session_id:
        ledger.read_session(transcript, session_id, _READING_MS)
    session = ledger.session(session_id)
    if session is None:
        return 0
    inherited = max(session.inherited, ledger.inherited_spend(session_id, prices)[0])
    return max(session.recorded, spent(ledger, prices, OfSession(session_id)).total + inherited)


def _is_mispriced(ledger: Ledger, prices: Prices, session_id: str, model: str) -> bool:
    """Whether Claude Code's total rests on a worse price than brake's."""
    listed, reported = _listed(), prices.as_reported()
    rows = ledger.session_usage(session_id, listed)
    at_ms = max([row.last_ms for row in rows], default=0)
    # Usage lines name the model behind an ARN, which Claude Code may not have found out.
    if model.startswith("arn:") and reported.rates(model, at_ms).estimated:
        return True
    for name in {model, *(row.model for row in rows)} - {""}:
        theirs, ours = listed.rates(name, at_ms), reported.rates(name, at_ms)
        if ours.contracted and not ours.estimated:
            continue
        own = prices.rates(name, at_ms)
        if theirs.estimated and not own.estimated:
            return True
        # The user's own price of a known model only scales the total.
        is_same = (ours.input, ours.output) == (theirs.input, theirs.output)
        if not (is_same or own.overridden or ours.contracted):
            return True
    return False
