"""What the team budget says to the agent and the user, and remembers having said."""

from collections.abc import Mapping, Sequence
from typing import Any

from brake.base.money import dollars
from brake.context import Call
from brake.events.event import Tool
from brake.notify import notify
from brake.state.session import WARNED, Note
from brake.team.balances import Balance, scope_of
from brake.team.client import cap_advice, cap_refusal
from brake.team.records import report

_DENIED: Note[list[str]] = Note("team:denied:")
"""By agent, the tool calls that were refused in a row."""
_ADVISED: Note[bool] = Note("team:advised:")
_LOW: Note[bool] = Note("team:low:")
_MOST_DENIALS = 5
_LOW_PERCENT = 15


def deny(call: Call, tool: Tool, reason: str) -> None:
    """Refuse a tool that might succeed another way or later. Each retry is billed, so few may."""
    agent_id, attempt = call.event.agent_id, tool.id or str(call.deadline_ms)
    with call.ledger.transaction():
        denied = {*(call.state.get(_DENIED, agent_id) or ()), attempt}
        stops = len(denied) >= _MOST_DENIALS
        call.state.set(_DENIED, None if stops else sorted(denied), agent_id)
    if stops:
        call.reply.stop(f"{reason} That is {len(denied)} refusals in a row.")
    else:
        call.reply.deny(reason)


def apply_caps(call: Call, tool: Tool, caps: Mapping[str, Any]) -> None:
    if reason := cap_refusal(caps, tool.name):
        deny(call, tool, reason)
    elif call.state.get(_DENIED, call.event.agent_id):
        call.state.set(_DENIED, None, call.event.agent_id)


def advise_once(call: Call, caps: Mapping[str, Any]) -> None:
    advice = cap_advice(caps)
    if advice and call.state.once(_ADVISED, f"{call.event.agent_id}:{advice}"):
        call.reply.tell_model(advice)


def warn_of_outage(call: Call, team: Mapping[str, Any], error: Exception) -> None:
    """Once in a session."""
    report(f"the team budget cannot be checked: {error}")
    if call.state.once(WARNED, "team-outage"):
        scope, bound = scope_of(team["subject"]), team["offline_usd"]
        limit = "" if bound is None else f" for up to {dollars(bound)}"
        then = f"Work goes on{limit}, and is charged later."
        if team["fail_closed"]:
            then = "What is not reserved yet is refused."
        _announce(
            call, "outage", f"The team budget {scope} cannot be checked ({error}). {then}", scope
        )


def warn_if_low(call: Call, balances: Sequence[Balance]) -> None:
    """Once for a scope in a session, until its balance recovers."""
    for balance in balances:
        percent = balance.percent_left
        if percent is None or percent >= _LOW_PERCENT:
            if call.state.get(_LOW, balance.scope):
                call.state.set(_LOW, None, balance.scope)
        elif call.state.once(_LOW, balance.scope):
            low = f"The team budget {balance.scope} is low: {percent:.0f}% is left."
            _announce(call, "low_balance", low, balance.scope)
            call.reply.tell_model(f"{low} Work cheaply, and skip optional work and retries.")
            return


def _announce(call: Call, kind: str, message: str, scope: str) -> None:
    call.reply.tell_user(f"brake: {message}")
    notify(call, kind, message, {"limit": "team", "scope": scope})
