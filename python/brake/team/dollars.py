"""Dollars mode: covering each request with a slice, and settling when a turn ends.

Inside a slice a gate reads one small file and asks nobody.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from brake.base.clock import DAY, HOUR, Clock
from brake.base.errors import BrakeError
from brake.base.money import MICROCENT, to_usd
from brake.context import Call
from brake.events.event import SessionEnd, SideRequest, ToolCall
from brake.state.session import Note
from brake.state.spend import live_agents
from brake.team import offline
from brake.team.balances import stored_balance
from brake.team.books import Books, open_meter
from brake.team.client import CyclesError
from brake.team.connection import TeamConnection, explain_refusal
from brake.team.meter import Demand, SessionMeter, is_plenty, locked_meter, renew
from brake.team.notices import advise_once, warn_if_low, warn_of_outage
from brake.team.records import METER, report, session_path
from brake.team.tool_charges import is_exempt

_RECEIPT: Note[dict[str, float]] = Note("receipt:team")
_FLUSH_WAIT_MS = 500
_BALANCE_LASTS_MS = HOUR
_NO_MORE = "No more can be reserved:"


@dataclass(frozen=True)
class Cover:
    ceiling: int
    """The session total up to which the team's money is reserved."""
    reason: str = ""
    shortage: str = ""
    """Stays the same until the budget is lifted, so that each shortage warns once."""

    @property
    def final(self) -> bool:
        """The server would give no more."""
        return bool(self.reason)


def cover(call: Call, demand: Demand) -> Cover | None:
    """Try to have the session's total covered. None is no team limit for now."""
    team, event = call.config.team, call.event
    if team is None or (isinstance(event, ToolCall) and is_exempt(team, event.tool.name)):
        return None
    path = session_path(team, event.session_id, METER)
    meter = _as_last_saved(path)
    is_fresh = (
        meter
        and meter.slices
        and all(call.clock.now_ms() < each["renew_ms"] for each in meter.slices)
    )
    if meter and is_fresh and meter.covers(demand):
        return Cover(meter.ceiling)
    # A side request can follow the turn's end, after which only its lifetime ends a slice.
    if isinstance(event, SideRequest):
        if meter and meter.refusal and not meter.slices:
            return _short(call.clock, demand.spent, meter.refusal)
        if _is_far_from_the_end(call, team, meter, demand):
            return None
    return _renewed_cover(call, team, demand)


def _is_far_from_the_end(
    call: Call, team: Mapping[str, Any], meter: SessionMeter | None, demand: Demand
) -> bool:
    if meter and (meter.refusal or meter.offline_to or meter.owed):
        return False
    known = stored_balance(team)
    if known is None or call.clock.now_ms() - known.at_ms > _BALANCE_LASTS_MS:
        return False
    return is_plenty(team, demand.whole - demand.spent, known.remaining)


def slice_caps(team: Mapping[str, Any], session_id: str) -> dict[str, Any]:
    meter = _as_last_saved(session_path(team, session_id, METER))
    return meter.caps if meter else {}


def _renewed_cover(call: Call, team: Mapping[str, Any], demand: Demand) -> Cover | None:
    spent = demand.spent
    path = session_path(team, call.session_id, METER)
    try:
        server = TeamConnection.of(call)
    except BrakeError as error:
        return _short(call.clock, spent, f"{_NO_MORE} {error}")
    try:
        with locked_meter(path, server.clock, server.left_ms()):
            meter = open_meter(call, team, path, spent)
            try:
                renew(server, meter, demand)
                cover: Cover | None = Cover(meter.ceiling)
            except CyclesError as error:
                if error.outage:
                    cover = _in_outage(call, server, meter, error, demand, locked=True)
                else:
                    cover = _refused(server, meter, error, demand.wanted)
                    server.follow_mismatch(error)
    except (CyclesError, OSError) as error:
        # The meter is another hook's for now, or cannot be written.
        meter = _as_last_saved(path) or SessionMeter.begin(path, call.session_id, spent)
        return _in_outage(call, server, meter, error, demand, locked=False)
    except BrakeError as error:
        return _short(call.clock, spent, f"{_NO_MORE} {error}")
    _note_for_receipt(call, meter)
    warn_if_low(call, server.balances)
    advise_once(call, meter.caps)
    return cover


def _refused(server: TeamConnection, meter: SessionMeter, error: CyclesError, wanted: int) -> Cover:
    gap = (wanted - meter.ceiling) // MICROCENT
    meter.refusal = f"{_NO_MORE} {explain_refusal(error, server, gap)}"
    try:
        meter.save()
    except OSError as unsaved:
        report(f"a team record could not be written: {unsaved}")
    funds = sum(balance.allocated for balance in server.balances)
    return _short(server.clock, meter.ceiling, meter.refusal, funds)


def _in_outage(
    call: Call,
    server: TeamConnection,
    meter: SessionMeter,
    error: Exception,
    demand: Demand,
    *,
    locked: bool,
) -> Cover | None:
    team = server.team
    if meter.refusal:
        return _short(
            server.clock,
            meter.ceiling,
            f"{meter.refusal} The server has not answered since: {error}",
        )
    warn_of_outage(call, team, error)
    if team["fail_closed"]:
        return _short(
            server.clock, meter.ceiling, f"{_NO_MORE} {error}. Check the network and the server."
        )
    if team["offline_usd"] is None:
        return None
    ceiling = offline.allow_up_to(server, meter, demand, save=locked)
    return (
        Cover(ceiling)
        if ceiling >= demand.wanted
        else _short(server.clock, ceiling, offline.used_up(team, error))
    )


def _short(clock: Clock, ceiling: int, reason: str, funds: int = 0) -> Cover:
    return Cover(ceiling, reason, f"{funds}:{clock.now_ms() // DAY}")


def _as_last_saved(path: str) -> SessionMeter | None:
    try:
        return SessionMeter.load(path)
    except OSError:
        return None


def _note_for_receipt(call: Call, meter: SessionMeter) -> None:
    amounts = {
        "charged": meter.charged,
        "shortfall": meter.shortfall,
        "pending": sum(meter.pending),
    }
    call.state.set(_RECEIPT, {f"{n}_usd": to_usd(each * MICROCENT) for n, each in amounts.items()})


def end_turn(call: Call, team: Mapping[str, Any]) -> None:
    """Settle, and give back what is left, unless an agent of the session is still at work."""
    event = call.event
    ending = isinstance(event, SessionEnd)
    if not ending and _is_spending(call):
        return
    _await_last_answer(call)
    path = session_path(team, event.session_id, METER)
    meter = None
    try:
        server = TeamConnection.of(call, insist=ending)
        with locked_meter(path, server.clock, server.left_ms()):
            meter = SessionMeter.load(path)
            if meter:
                meter.ended_ms = meter.ended_ms or (call.clock.now_ms() if ending else 0)
                Books.of(call).close(meter)
                meter.pay(server)
    except (BrakeError, OSError) as error:
        report(f"the team server will be told of this spend later: {error}")
    if meter:
        _note_for_receipt(call, meter)


def _is_spending(call: Call) -> bool:
    event = call.event
    # At PreToolUse the response may not be on disk yet, and with `-p` the session's end is next.
    if event.agent_id or (isinstance(event, ToolCall) and not event.interactive):
        return True
    return bool(live_agents(call.ledger, event.session_id, call.clock.now_ms()))


def _await_last_answer(call: Call) -> None:
    """It is written a moment after the turn ends, and its hold lasts until it is read."""
    until_ms = call.clock.now_ms() + min(_FLUSH_WAIT_MS, call.left_ms() // 2)
    while call.clock.now_ms() < until_ms and any(
        hold.session_id == call.session_id for hold in call.ledger.holds(call.clock.now_ms())
    ):
        call.clock.sleep(20)
        call.read_transcripts()
