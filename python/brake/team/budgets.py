"""Whether a server's budgets are the ones that the team's settings mean to draw on."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.config.keys import TEAM_VARIABLES
from brake.team.balances import Balance, binds, scope_of
from brake.team.client import MALFORMED, Client, CyclesError


def require_budget(balances: Sequence[Balance], team: Mapping[str, Any]) -> None:
    units = sorted({balance.unit for balance in balances})
    if team["unit"] not in units:
        others = f" It has one in {', '.join(units)}: change the mode or the unit." if units else ""
        raise BrakeError(
            f"The team server has no {team['unit']} budget for {scope_of(team['subject'])}."
            + (others or " Check those names, or ask the server's owner to make one.")
        )


def level_warnings(
    everyones: Sequence[Balance], team: Mapping[str, Any], env: Mapping[str, str]
) -> list[str]:
    """A warning for each level of the subject that has no budget of its own."""
    subject, warnings = team["subject"], []
    scopes = [balance.scope for balance in everyones if balance.unit == team["unit"]]
    for depth, (level, name) in enumerate(subject.items(), 1):
        named = [s for s in scopes if s.lower().rpartition("/")[2] == f"{level}:{name.lower()}"]
        if any(binds(scope, subject) for scope in named):
            continue
        source = TEAM_VARIABLES[level] if env.get(TEAM_VARIABLES[level]) else f"team.{level}"
        warning = f"{scope_of(dict(list(subject.items())[:depth]))} has no budget of its own."
        if named:
            warning += f" {named[0]} has one, which does NOT apply: the levels above it differ."
        else:
            warning += f" If it should, check {source}, or have one made."
        warnings.append(warning)
    return warnings


def refusal_now(client: Client, team: Mapping[str, Any]) -> str:
    """The code that the smallest reservation would be refused with, or "". Raises CyclesError."""
    amount = team["cost"] if team["mode"] == "flat" else 1
    request = {
        "idempotency_key": f"brake_{uuid.uuid4().hex}",
        "subject": team["subject"],
        "action": {"kind": "brake.check", "name": "brake"},
        "estimate": {"unit": team["unit"], "amount": amount},
        "dry_run": True,
    }
    try:
        reply = client.post("/v1/reservations", request)
    except CyclesError as error:
        if error.status != 409:
            raise
        return error.code
    if reply.get("decision") in ("ALLOW", "ALLOW_WITH_CAPS"):
        return ""
    if reply.get("decision") != "DENY":
        raise CyclesError(MALFORMED, "the decision is missing or unknown", 200)
    return printable(str(reply.get("reason_code") or "DENY")[:128])
