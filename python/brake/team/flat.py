"""Flat mode: reserve a tool's cost or refuse it, then charge the calls that ran and release
the others."""

from collections.abc import Mapping
from typing import Any

from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.context import Call
from brake.events.event import SessionEnd, Tool, ToolEnd, ToolResults
from brake.team.client import MALFORMED, CyclesError, cap_advice
from brake.team.connection import TeamConnection, explain_refusal
from brake.team.notices import apply_caps, deny, warn_if_low, warn_of_outage
from brake.team.offline import admit_tool
from brake.team.records import (
    Charge,
    ChargeState,
    charges_in,
    load_charge,
    remove_if_empty,
    report,
    session_path,
)
from brake.team.settling import Backlog
from brake.team.tool_charges import (
    ToolCharge,
    charge_key,
    key_by_id,
    record_outcome,
    succeeded,
    transcript_of,
)

_ADVICE = "Do not retry: check the balance, find a cheaper way, or stop."


def reserve(call: Call, tool: Tool, team: Mapping[str, Any]) -> None:
    event = call.event
    key = charge_key(event, tool)
    path = session_path(team, event.session_id, f"{key}.json")
    charge = None
    try:
        server = TeamConnection.of(call)
        charge = ToolCharge.begin(server, path, key, tool.name, event.agent_id)
        try:
            caps = charge.reserve()
        except CyclesError as error:
            if not server.follow_mismatch(error):
                _answer_failure(call, tool, charge, error)
                return
            _give_back(charge)
            charge = None
            # Dollars are reserved before a request, so this tool needs nothing.
            if server.team["mode"] == "flat":
                deny(
                    call,
                    tool,
                    f"{_refused(tool)}, as it is in {server.team['unit']}. Try it again.",
                )
        else:
            server.confirm_unit()
            apply_caps(call, tool, caps)
            if not call.reply.refusal and (advice := cap_advice(caps)):
                call.reply.tell_model(advice)
    except OSError as error:
        call.reply.stop(f"{_refused(tool)}, as its charge could not be recorded: {error}.")
    except BrakeError as error:
        call.reply.stop(f"{_refused(tool)}: {error}")
    finally:
        if charge and call.reply.refusal:
            _give_back(charge)


def _refused(tool: Tool) -> str:
    return f"The team budget refused {printable(tool.name[:256])}"


def _answer_failure(call: Call, tool: Tool, charge: ToolCharge, error: CyclesError) -> None:
    team = charge.server.team
    if error.outage:
        warn_of_outage(call, team, error)
    if error.outage and not team["fail_closed"]:
        if reason := admit_tool(call, charge, error):
            call.reply.stop(f"{_refused(tool)}. {reason}")
        return
    reason = f"{_refused(tool)}: {explain_refusal(error, charge.server, team['cost'])} {_ADVICE}"
    if error.outage or error.code == MALFORMED:
        deny(call, tool, reason)
    else:
        call.reply.stop(reason)


def _give_back(charge: ToolCharge) -> None:
    record_outcome(charge.path, charge.record, ran=False)
    try:
        charge.settle()
    except (CyclesError, OSError) as error:
        report(f"a team reservation will be released later: {error}")


def follow_up(call: Call, team: Mapping[str, Any]) -> None:
    folder = session_path(team, call.session_id)
    try:
        if isinstance(call.event, ToolEnd):
            _finish_call(call, call.event, team)
        else:
            _finish_the_rest(call, folder)
    except (BrakeError, OSError) as error:
        report(f"the team server will be told of a call later: {error}")
    if isinstance(call.event, SessionEnd):
        remove_if_empty(folder)


def _finish_call(call: Call, event: ToolEnd, team: Mapping[str, Any]) -> None:
    path = session_path(team, event.session_id, f"{charge_key(event, event.tool)}.json")
    record = load_charge(path)
    if record is None:
        return
    record_outcome(path, record, ran=not event.failed)
    server = TeamConnection.of(call)
    ToolCharge(server, path, record).settle()
    if record["state"] != ChargeState.RELEASE:
        warn_if_low(call, server.balances)


def _finish_the_rest(call: Call, folder: str) -> None:
    """No outcome comes for a refused call, nor where PostToolUse is hooked for spawns alone."""
    event = call.event
    records = charges_in(folder)
    if not records:
        return
    ending = isinstance(event, SessionEnd)
    ran = _outcomes(
        call, [record for record in records.values() if record["state"] == ChargeState.HOLD]
    )
    for path, record in records.items():
        if ending and record["state"] == ChargeState.HOLD:
            record["session_ended"] = True
        if ending or record["key"] in ran:
            record_outcome(path, record, ran=ran.get(record["key"], False))
    server = TeamConnection.of(call, insist=ending)
    backlog = Backlog()
    for path, record in records.items():
        with backlog:
            if record["state"] != ChargeState.HOLD:
                ToolCharge(server, path, record).settle()
            elif record.get("agent_id") == event.agent_id and (
                record["reservation_id"] or record["asking"]
            ):
                ToolCharge(server, path, record).release_for_now()
    if isinstance(event, ToolResults):
        warn_if_low(call, server.balances)


def _outcomes(call: Call, holds: list[Charge]) -> dict[str, bool]:
    """Whether each call ran, by key, as far as the transcripts say."""
    event = call.event
    tools = event.tools if isinstance(event, ToolResults) else ()
    batch = {charge_key(event, tool) for tool in tools}
    agents = {record.get("agent_id", "") for record in holds}

    key_of = key_by_id(event.session_id)
    ran: dict[str, bool] = {}
    for agent in agents if isinstance(event, SessionEnd) else agents & {event.agent_id}:
        keys = {record["key"] for record in holds if record.get("agent_id", "") == agent}
        path = transcript_of(event.transcript_path, agent)
        if awaited := keys & batch:
            wait_ms = min(call.config.transcript_wait_ms, call.left_ms() // 2)
            ran |= succeeded(path, awaited, key_of, call.clock, wait_ms)
        if earlier := keys - batch:
            ran |= succeeded(path, earlier, key_of, call.clock, 0)
    return ran
