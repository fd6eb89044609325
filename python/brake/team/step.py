"""The team budget's step in a hook."""

from collections.abc import Mapping
from typing import Any

from brake.context import Call
from brake.events.event import (
    GATES,
    AgentEnd,
    Prompt,
    SessionEnd,
    SessionStart,
    SideRequest,
    ToolCall,
)
from brake.team.dollars import end_turn, slice_caps
from brake.team.flat import follow_up, reserve
from brake.team.notices import apply_caps
from brake.team.sync import start_session
from brake.team.tool_charges import is_exempt


def step(call: Call) -> str:
    """Returns why the team has stopped the agent, if it has."""
    team, event, reply, why = call.config.team, call.event, call.reply, ""
    if team is None:
        return ""
    if isinstance(event, ToolCall) and not (reply.refusal or _strict_will_stop(call)):
        _gate_tool(call, event, team)
        why = reply.refusal if reply.stops else ""
    if team["mode"] != "invalid":
        _settle(call, team)
    return why


def _settle(call: Call, team: Mapping[str, Any]) -> None:
    event = call.event
    is_last = isinstance(event, SessionEnd) or (
        isinstance(event, AgentEnd) and not event.is_subagent
    )
    if isinstance(event, SessionStart):
        start_session(call, team)
    elif team["mode"] == "dollars":
        if is_last or call.reply.stops or _strict_will_stop(call) or _is_refused_aside(call):
            end_turn(call, team)
    elif not isinstance(event, ToolCall | SideRequest):
        follow_up(call, team)


def _is_refused_aside(call: Call) -> bool:
    """A side request can follow the turn's end, and be granted a slice that it may not use."""
    if not (isinstance(call.event, SideRequest) and call.reply.refusal):
        return False
    holds = call.ledger.holds(call.clock.now_ms())
    return all(hold.session_id != call.session_id for hold in holds)


def _strict_will_stop(call: Call) -> bool:
    """That refusal comes after the last step, too late to give a reservation back."""
    config, event = call.config, call.event
    if not config.strict or config.mode == "warn" or not isinstance(event, GATES):
        return False
    is_command = isinstance(event, Prompt) and event.command
    return not is_command and any(not advisory for _, advisory in call.reply.failures)


def _gate_tool(call: Call, event: ToolCall, team: Mapping[str, Any]) -> None:
    if is_exempt(team, event.tool.name):
        return
    if team["problem"]:
        call.reply.stop(f"The team budget's settings are invalid: {team['problem']}")
    elif not event.session_id or not event.tool.name:
        call.reply.deny("The team budget refused a call that names no session or no tool.")
    elif team["mode"] == "flat":
        reserve(call, event.tool, team)
    elif caps := slice_caps(team, event.session_id):
        apply_caps(call, event.tool, caps)
