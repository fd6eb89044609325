"""The latest stops on the whole machine."""

import os
from collections.abc import Collection
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from brake._core import Ledger, Session
from brake.base.clock import DAY, SECOND
from brake.base.money import CENT, from_usd
from brake.config.load import load_config
from brake.config.prices import load_prices
from brake.overview.gauges import session_gauges
from brake.overview.view import GaugeView
from brake.receipts.store import newest_first
from brake.reports.span import Span
from brake.state.controls import is_paused
from brake.state.session import REFUSALS, Refused, SessionState

_LATELY = 7 * DAY
_MOST = 3
_NOT_IN_VIEWS = ("team", "repeats")
"""A view's gauge of these is not the one that refused."""


class Stop(NamedTuple):
    at_ms: int
    session: Session
    reason: str
    to_go_on: str = ""


def latest_stops(ledger: Ledger, now_ms: int) -> list[Stop]:
    """Those that still stand: one for each session, newest first."""
    found = []
    for session in ledger.sessions(now_ms - _LATELY):
        if refusals := SessionState(ledger, session.id).get(REFUSALS):
            found.append((_time_of(refusals["latest"]), session, refusals["latest"]))
    found.sort(key=lambda stop: -stop[0])
    standing = (stop for stop in found if not _is_over(ledger, stop[1], stop[2]))
    stops = []
    for at_ms, session, refused in islice(standing, _MOST):
        who = "A subagent was stopped. " if refused["agent_id"] else ""
        who = who if refused["action"] == "stop" else "A subagent was refused. "
        stops.append(Stop(at_ms, session, who + refused["reason"], refused["to_go_on"]))
    return stops


def recorded_stops(ledger: Ledger, session_ids: Collection[str], span: Span) -> list[Stop]:
    """Like `latest_stops`, from the receipts, which outlast a session's notes."""
    sessions = {session.id: session for session in ledger.sessions() if session.id in session_ids}
    found = []
    for root in {session.root for session in sessions.values() if session.root}:
        for receipt in newest_first(root):
            try:
                refused, session = receipt["refusal"], sessions[receipt["session_id"]]
                found.append(Stop(_time_of(refused), session, str(refused["reason"])))
            except (LookupError, TypeError, ValueError, OverflowError):
                continue  # It is another session's, records no refusal, or was edited.
    found.sort(key=lambda stop: stop.at_ms)
    latest = {stop.session.id: stop for stop in found if span.holds(stop.at_ms)}
    return sorted(latest.values(), key=lambda stop: -stop.at_ms)


def standing_stop(ledger: Ledger, session: Session) -> Refused | None:
    """The session's latest stop, unless something has outdated it."""
    refusals = SessionState(ledger, session.id).get(REFUSALS)
    if not refusals or _is_over(ledger, session, refusals["latest"]):
        return None
    return refusals["latest"]


def _time_of(refused: Refused) -> int:
    return round(datetime.fromisoformat(refused["at"]).timestamp() * SECOND)


def _is_over(ledger: Ledger, session: Session, refused: Refused) -> bool:
    """The session has gone on since, or its limit has been lifted or has reset."""
    config = load_config(session.root if os.path.isdir(session.root) else os.getcwd(), os.environ)
    prices = load_prices(config)
    thread = ledger.thread(session.id, "", prices)
    if thread and thread.latest.at_ms > _time_of(refused) + 2 * SECOND:
        return True
    limit, usd = refused["limit"], refused["ceiling_usd"]
    gauges = [
        g for g in session_gauges(ledger, prices, config, session.id, 0)[0] if g.name == limit
    ]
    # What would have fitted then, which for a limit not in dollars is anything.
    needed = max(1, from_usd(refused["next_request_usd"] or 0))
    has_room = bool(gauges) and all(
        gauge.ceiling - gauge.spent >= needed and GaugeView(gauge).has_figures for gauge in gauges
    )
    if usd is not None and has_room:
        had_left = from_usd(usd - (refused["spent_usd"] or 0))
        has_room = all(gauge.ceiling - gauge.spent > had_left + CENT for gauge in gauges)
    return (has_room and limit not in _NOT_IN_VIEWS) or (limit == "pause" and not is_paused())
