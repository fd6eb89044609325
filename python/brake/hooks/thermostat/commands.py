"""`/thermostat` and `/thermostat-week`, answered without a request."""

from __future__ import annotations

from brake.base.clock import now_ms
from brake.events.call import Call
from brake.state.controls import ceiling
from brake.thermostat import trend
from brake.thermostat.notes import set_muted
from brake.thermostat.status import status_for, status_text
from brake.thermostat.trend import trend_text

_WEEK_MS = 10_000


def status(call: Call, words: list[str]) -> str:
    session_id = call.event.session_id
    match [word.lower() for word in words]:
        case []:
            limit = ceiling(call.config, session_id, "session")
            found = status_for(call.ledger, call.prices, call.config, session_id, limit)
            return status_text(found) if found else "This session has made no request yet."
        case ["mute" | "unmute" as word]:
            return set_muted(call.ledger, session_id, muted=word == "mute")
    return "Usage: /thermostat [mute|unmute]"


def week(call: Call, words: list[str]) -> str:
    given = " ".join(words) or "7"
    if not (given.isdecimal() and len(given) < 5 and 1 <= int(given) <= trend.MOST_DAYS):
        return f"Usage: /thermostat-week [DAYS], with DAYS from 1 to {trend.MOST_DAYS}."
    deadline = now_ms() + min(_WEEK_MS, call.left_ms())
    return trend_text(trend.trend_for(call.ledger, call.prices, call.config, int(given), deadline))
