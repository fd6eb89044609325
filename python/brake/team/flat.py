"""Flat mode, before a tool runs: reserve its cost, or refuse it."""

from __future__ import annotations

from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.team.client import MALFORMED, CyclesError
from brake.team.connection import Connection
from brake.team.grants import cap_advice
from brake.team.notices import apply_caps, deny, warn_of_outage
from brake.team.places import session_path
from brake.team.records import report
from brake.team.tool_charges import ToolCharge, charge_key, record_outcome

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from brake.events.call import Call

_ADVICE = "Do not retry: check the balance, find a cheaper way, or stop."


def reserve(call: Call, team: Mapping[str, Any]) -> None:
    event = call.event
    key = charge_key(event.fields)
    path = session_path(team, event.session_id, f"{key}.json")
    charge = None
    try:
        server = Connection(call.config, call.left_ms())
        charge = ToolCharge.begin(server, path, key, event.tool_name, event.agent_id)
        try:
            caps = charge.reserve()
        except CyclesError as error:
            if not server.follow_mismatch(error):
                _answer_failure(call, charge, error)
                return
            _give_back(charge)
            charge = None
            # Dollars are reserved before a request, so this tool needs nothing.
            if server.team["mode"] == "flat":
                deny(call, f"{_refused(call)}, as it is in {server.team['unit']}. Try it again.")
        else:
            server.confirm_unit()
            apply_caps(call, caps)
            if not call.reply.refusal and (advice := cap_advice(caps)):
                call.reply.tell_model(advice)
    except OSError as error:
        call.reply.stop(f"{_refused(call)}, as its charge could not be recorded: {error}.")
    except BrakeError as error:
        call.reply.stop(f"{_refused(call)}: {error}")
    finally:
        if charge and call.reply.refusal:
            _give_back(charge)


def _refused(call: Call) -> str:
    return f"The team budget refused {printable(call.event.tool_name[:256])}"


def _answer_failure(call: Call, charge: ToolCharge, error: CyclesError) -> None:
    from brake.team.offline import admit_tool
    from brake.team.refusals import explain_refusal

    team = charge.server.team
    if error.outage:
        warn_of_outage(call, team, error)
    if error.outage and not team["fail_closed"]:
        if reason := admit_tool(call, charge, error):
            call.reply.stop(f"{_refused(call)}. {reason}")
        return
    reason = f"{_refused(call)}: {explain_refusal(error, charge.server, team['cost'])} {_ADVICE}"
    if error.outage or error.code == MALFORMED:
        deny(call, reason)
    else:
        call.reply.stop(reason)


def _give_back(charge: ToolCharge) -> None:
    record_outcome(charge.path, charge.record, ran=False)
    try:
        charge.settle()
    except (CyclesError, OSError) as error:
        report(f"a team reservation will be released later: {error}")
