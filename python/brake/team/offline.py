"""`offline_usd`: what all of a machine's sessions may spend that the server has not heard of.

It is worked out from the unsent records, so it comes back as they are sent and no sooner.
"""

import os
from collections.abc import Mapping
from typing import Any

from brake.base.locks import lock_within
from brake.base.money import MICROCENT, dollars
from brake.context import Call
from brake.team.books import Books
from brake.team.connection import TeamConnection
from brake.team.meter import LOCK, Demand, SessionMeter
from brake.team.records import METER, charges_in, is_charge, session_folders, team_path
from brake.team.tool_charges import ToolCharge

_LOCK_WAIT_MS = 300
# A long answer leaves most of what is free to the machine's other sessions.
_LONG_ANSWER_PART = 4


def allow_up_to(server: TeamConnection, meter: SessionMeter, demand: Demand, *, save: bool) -> int:
    """Dollars mode: the session total that may be reached, which is then set aside."""
    team = server.team
    try:
        # It is held for a few small reads. Going on without it risks one request.
        descriptor = lock_within(team_path(team, LOCK), _LOCK_WAIT_MS, server.clock)
    except OSError:
        descriptor = None
    try:
        paths = (os.path.join(folder, METER) for folder in session_folders(team))
        others = (SessionMeter.load(path) for path in paths if path != meter.path)
        used = _unreserved(meter) + sum(
            _unreserved(other) + max(0, other.offline_to * MICROCENT - other.ceiling)
            for other in others
            if other
        )
        most: int = meter.ceiling + max(0, team["offline_usd"] - used)
        beyond = min(demand.whole - demand.wanted, (most - demand.wanted) // _LONG_ANSWER_PART)
        ceiling = min(most, demand.wanted + max(0, beyond))
        meter.offline_to = max(meter.offline_to, max(ceiling, demand.spent) // MICROCENT)
        if save:
            meter.save()
        return ceiling
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _unreserved(meter: SessionMeter) -> int:
    return MICROCENT * sum(
        max(0, record["amount"] - record.get("reserved", 0))
        for record in meter.owed
        if is_charge(record)
    )


def admit_tool(call: Call, charge: ToolCharge, outage: Exception) -> str:
    """Flat mode: why the tool may not run, or "". A session counts from its first unsent charge."""
    team, session_id = charge.server.team, call.session_id
    if team["offline_usd"] is None:
        return ""
    books = Books.of(call)
    charge.record["offline_from"] = (session_id, books.spent(session_id))
    charge.save()
    starts = [
        record["offline_from"]
        for folder in session_folders(team)
        for record in charges_in(folder).values()
        if "offline_from" in record
    ]
    earliest = dict(sorted(starts, reverse=True))
    used = sum(max(0, books.spent(session) - start) for session, start in earliest.items())
    return used_up(team, outage) if used >= team["offline_usd"] else ""


def used_up(team: Mapping[str, Any], outage: Exception) -> str:
    return (
        f"The team server is away ({outage}), and this machine may spend no more than "
        f"{dollars(team['offline_usd'])} without it (team.offline_usd). "
        "Go on when it is back; `brake team status` tells."
    )
