"""Sessions that another one started, which spend from its `session` ceiling."""

from brake._core import Ledger, Prices, Session
from brake.base.clock import MINUTE
from brake.base.processes import is_holding
from brake.state.session import CHILD, PARENT, Note, SessionState
from brake.state.spend import OfSession, family, spent

PROCESS: Note[int] = Note("process")
"""The Claude Code that runs the session, as `holder_id` names one."""
_BOUND_FOR_GOOD: Note[bool] = Note("bound_for_good")
"""Its parent's ceiling binds it after the parent has ended too."""

_READING_MS = 200
# A hook may start a session as its own ends. A variable inherited longer ago proves nothing.
_LATEST_START_MS = 10 * MINUTE


def can_be_parent(ledger: Ledger, session_id: str, now_ms: int, *, from_shell: bool) -> bool:
    if running(ledger, session_id):
        return True
    session = None if from_shell else ledger.session(session_id)
    return bool(session and now_ms - session.seen_ms < _LATEST_START_MS)


def set_parent(
    ledger: Ledger, prices: Prices, session_id: str, parent_id: str, *, from_shell: bool
) -> None:
    """For a session that a process has just taken up. `parent_id` is "" if it has none.

    A shell may leave an editor or tmux behind, so its sessions are bound only while it runs.
    """
    state = SessionState(ledger, session_id)
    if session_id in (parent_id, *_lineage(ledger, parent_id)):
        parent_id = ""
    with ledger.transaction():
        state.set(_BOUND_FOR_GOOD, bool(parent_id and not from_shell) or None)
        if (earlier_id := state.get(PARENT) or "") == parent_id:
            return
        total = spent(ledger, prices, OfSession(session_id)).total
        earlier = SessionState(ledger, earlier_id)
        if span := earlier.get(CHILD, session_id):
            earlier.set(CHILD, [span[0], total], session_id)
        state.set(PARENT, parent_id or None)
        if parent_id:
            parent = SessionState(ledger, parent_id)
            first, *last = parent.get(CHILD, session_id) or [total]
            parent.set(CHILD, [total - (last[0] - first) if last else first], session_id)


def ancestors(ledger: Ledger, session_id: str) -> list[Session]:
    """Those whose ceilings bind the session, the nearest first."""
    found, child_id = [], session_id
    for parent_id in _lineage(ledger, session_id):
        is_lasting = SessionState(ledger, child_id).get(_BOUND_FOR_GOOD)
        if parent := ledger.session(parent_id) if is_lasting else running(ledger, parent_id):
            found.append(parent)
        child_id = parent_id
    return found


def read_family(ledger: Ledger, session_id: str) -> None:
    """A session that is running a command has no hook to read its last request and end its hold."""
    for member in family(ledger, session_id):
        if (session := running(ledger, member.session_id)) and session.transcript:
            ledger.read_session(session.transcript, session.id, _READING_MS)


def running(ledger: Ledger, session_id: str) -> Session | None:
    session = ledger.session(session_id) if session_id else None
    if session and session.seen_ms and not session.ended:
        return session if is_holding(SessionState(ledger, session_id).get(PROCESS) or 0) else None
    return None


def _lineage(ledger: Ledger, session_id: str) -> list[str]:
    """Its parent, that one's parent, and so on."""
    line = [session_id]
    while (parent_id := SessionState(ledger, line[-1]).get(PARENT)) and parent_id not in line:
        line.append(parent_id)
    return line[1:]
