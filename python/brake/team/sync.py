"""Sending what any session of this team has left unsent: at a session's start, and on command."""

import os
from collections.abc import Mapping
from typing import Any

from brake.base.clock import DAY, HOUR, Clock, now_ms
from brake.base.errors import BrakeError
from brake.base.files import remove
from brake.base.processes import is_running
from brake.config.keys import DOLLAR_UNIT
from brake.config.load import load_config
from brake.config.team import in_unit
from brake.context import Call
from brake.team.balances import last_balance
from brake.team.books import Books, open_meter
from brake.team.connection import TeamConnection
from brake.team.meter import LOCK, SessionMeter, locked_meter
from brake.team.records import (
    METER,
    ChargeState,
    charges_in,
    remove_if_empty,
    report,
    session_folders,
    session_path,
)
from brake.team.settling import Backlog
from brake.team.tool_charges import ToolCharge, key_by_id, record_outcome, succeeded, transcript_of

# No reservation lives longer than a day, so by then its session is taken for gone.
_ABANDONED_MS = 2 * DAY


def start_session(call: Call, team: Mapping[str, Any]) -> None:
    session_id, books = call.session_id, Books.of(call)
    try:
        server = TeamConnection.of(call, insist=True)
        try:
            server.learn_unit()
        finally:
            # Should the budget turn out to be in dollars, all of the session's spend is owed.
            team = server.team
            team = in_unit(team, DOLLAR_UNIT) if team.get("is_unit_unknown") else team
            if team["mode"] == "dollars":
                path = session_path(team, session_id, METER)
                with locked_meter(path, server.clock, server.left_ms()):
                    open_meter(call, team, path, books.spent(session_id))
        sync(server, books, Backlog(), session_id)
    except (BrakeError, OSError) as error:
        report(f"the team server will be told of earlier spend later: {error}")


def learn_balance(call: Call) -> None:
    """On a machine that has never heard the team's budget, as in CI. It may settle the mode."""
    if not call.config.team or call.config.team["problem"] or last_balance(call.config):
        return
    try:
        server = TeamConnection.of(call)
        server.learn_unit()
        if server.team["mode"] == "dollars":
            server.look_up_balances()
    except (BrakeError, OSError) as error:
        report(f"the team's budget is not known yet: {error}")
    call.config = load_config(call.event.launch_dir, call.event.env)


def sync(server: TeamConnection, books: Books, backlog: Backlog, starting: str = "") -> None:
    """`starting` is a session to leave its slices. Raises CyclesError for an outage."""
    folders = session_folders(server.team)
    for folder in folders:
        _find_unreported_successes(books, folder, server.clock)
    for folder in folders:
        with backlog:
            idle_ms = _idle_ms(folder)
            for path, record in charges_in(folder).items():
                # Its session may be alive. If not, the server takes the reservation back in time.
                if record["state"] != ChargeState.HOLD:
                    with backlog:
                        ToolCharge(server, path, record).settle()
                elif idle_ms > _ABANDONED_MS:
                    remove(path)
            path = os.path.join(folder, METER)
            if os.path.exists(path):
                with locked_meter(path, server.clock, server.left_ms()):
                    if meter := SessionMeter.load(path):
                        _settle_meter(server, books, meter, idle_ms, starting)
            elif idle_ms > HOUR:
                remove(os.path.join(folder, LOCK))
                remove_if_empty(folder)


def _find_unreported_successes(books: Books, folder: str, clock: Clock) -> None:
    """A session that was killed has left its last tools' results in its transcript only."""
    session_id = os.path.basename(folder)
    for path, record in charges_in(folder).items():
        if record["state"] == ChargeState.HOLD and (transcript := books.transcript(session_id)):
            agents = transcript_of(transcript, record.get("agent_id", ""))
            if any(succeeded(agents, [record["key"]], key_by_id(session_id), clock, 0).values()):
                record_outcome(path, record, ran=True)


def _settle_meter(
    server: TeamConnection, books: Books, meter: SessionMeter, idle_ms: int, starting: str
) -> None:
    is_starting = meter.session_id == starting
    is_gone = not is_starting and (
        not is_running(meter.pid) or idle_ms > (HOUR if meter.ended_ms else _ABANDONED_MS)
    )
    has_slices = any(
        server.clock.now_ms() < each["renew_ms"] + server.team["ttl_ms"] for each in meter.slices
    )
    if is_gone or not (is_starting or has_slices):
        allowed = 0 if is_gone else meter.offline_to
        books.close(meter)
        meter.offline_to = allowed  # A request may be in flight on the strength of it.
    meter.pay(server)
    if is_gone:
        remove(meter.path)


def _idle_ms(folder: str) -> int:
    """Every write to a record renames a file in its folder, which the system's clock stamps."""
    try:
        return now_ms() - os.stat(folder).st_mtime_ns // 1_000_000
    except FileNotFoundError:
        return 0
