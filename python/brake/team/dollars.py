"""Dollars mode, when the server has to be asked: a slice runs out, or a turn ends."""

from __future__ import annotations

import time

from brake.base.clock import DAY, now_ms
from brake.base.errors import BrakeError
from brake.base.money import MICROCENT, to_usd
from brake.events.transcripts import read_transcripts
from brake.state.session import Note
from brake.state.spend import live_agents
from brake.team import offline
from brake.team.books import Books, open_meter
from brake.team.client import CyclesError
from brake.team.connection import Connection
from brake.team.cover import Cover
from brake.team.meter import Meter, MeterLock
from brake.team.notices import advise_once, warn_if_low, warn_of_outage
from brake.team.places import METER, session_path
from brake.team.records import report
from brake.team.refusals import explain_refusal
from brake.team.slices import renew

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from brake.events.call import Call

_RECEIPT: Note[dict[str, float]] = Note("receipt:team")
_FLUSH_WAIT_MS = 500
_NO_MORE = "No more can be reserved:"


def renewed_cover(
    call: Call, team: Mapping[str, Any], spent: int, needed: int, wanted: int
) -> Cover | None:
    path = session_path(team, call.event.session_id, METER)
    try:
        server = Connection(call.config, call.left_ms())
    except BrakeError as error:
        return _short(spent, f"{_NO_MORE} {error}")
    try:
        with MeterLock(path, server.left_ms()):
            meter = open_meter(call, team, path, spent)
            try:
                renew(server, meter, spent, needed, wanted)
                cover: Cover | None = Cover(meter.ceiling)
            except CyclesError as error:
                if error.outage:
                    cover = _in_outage(call, server, meter, error, spent, wanted, locked=True)
                else:
                    cover = _refused(server, meter, error, wanted)
                    server.follow_mismatch(error)
    except (CyclesError, OSError) as error:
        # The meter is another hook's for now, or cannot be written.
        meter = _as_last_saved(path) or Meter(path, call.event.session_id, spent)
        return _in_outage(call, server, meter, error, spent, wanted, locked=False)
    except BrakeError as error:
        return _short(spent, f"{_NO_MORE} {error}")
    _note_for_receipt(call, meter)
    warn_if_low(call, server.balances)
    advise_once(call, meter.caps)
    return cover


def _refused(server: Connection, meter: Meter, error: CyclesError, wanted: int) -> Cover:
    gap = (wanted - meter.ceiling) // MICROCENT
    meter.refusal = f"{_NO_MORE} {explain_refusal(error, server, gap)}"
    try:
        meter.save()
    except OSError as unsaved:
        report(f"a team record could not be written: {unsaved}")
    funds = sum(balance.allocated for balance in server.balances)
    return _short(meter.ceiling, meter.refusal, funds)


def _in_outage(
    call: Call,
    server: Connection,
    meter: Meter,
    error: Exception,
    spent: int,
    wanted: int,
    *,
    locked: bool,
) -> Cover | None:
    team = server.team
    if meter.refusal:
        return _short(meter.ceiling, f"{meter.refusal} The server has not answered since: {error}")
    warn_of_outage(call, team, error)
    if team["fail_closed"]:
        return _short(meter.ceiling, f"{_NO_MORE} {error}. Check the network and the server.")
    if team["offline_usd"] is None:
        return None
    ceiling = offline.allow_up_to(team, meter, spent, wanted, save=locked)
    return Cover(ceiling) if ceiling >= wanted else _short(ceiling, offline.used_up(team, error))


def _short(ceiling: int, reason: str, funds: int = 0) -> Cover:
    return Cover(ceiling, reason, f"{funds}:{now_ms() // DAY}")


def _as_last_saved(path: str) -> Meter | None:
    try:
        return Meter.load(path)
    except OSError:
        return None


def _note_for_receipt(call: Call, meter: Meter) -> None:
    amounts = {
        "charged": meter.charged,
        "shortfall": meter.shortfall,
        "pending": sum(meter.pending),
    }
    call.state.set(_RECEIPT, {f"{n}_usd": to_usd(each * MICROCENT) for n, each in amounts.items()})


def end_turn(call: Call, team: Mapping[str, Any]) -> None:
    """Settle, and give back what is left, unless an agent of the session is still at work."""
    event = call.event
    ending = event.name == "SessionEnd"
    if not ending and _is_spending(call):
        return
    _await_last_answer(call)
    path = session_path(team, event.session_id, METER)
    meter = None
    try:
        server = Connection(call.config, call.left_ms(), insist=ending)
        with MeterLock(path, server.left_ms()):
            meter = Meter.load(path)
            if meter:
                meter.ended_ms = meter.ended_ms or (now_ms() if ending else 0)
                Books.of(call).close(meter)
                meter.pay(server)
    except (BrakeError, OSError) as error:
        report(f"the team server will be told of this spend later: {error}")
    if meter:
        _note_for_receipt(call, meter)


def _is_spending(call: Call) -> bool:
    event = call.event
    # At PreToolUse the response may not be on disk yet, and with `-p` the session's end is next.
    if event.agent_id or (event.name == "PreToolUse" and not event.interactive):
        return True
    return bool(live_agents(call.ledger, event.session_id, now_ms()))


def _await_last_answer(call: Call) -> None:
    """It is written a moment after the turn ends, and its hold lasts until it is read."""
    until_ms = now_ms() + min(_FLUSH_WAIT_MS, call.left_ms() // 2)
    while now_ms() < until_ms and any(
        hold.session_id == call.event.session_id for hold in call.ledger.holds(now_ms())
    ):
        time.sleep(0.02)
        read_transcripts(call)
