"""Hand an alert to the user: as a free message, or as a question that Claude asks."""

from __future__ import annotations

import os

from brake.thermostat import alert
from brake.thermostat.notes import ORDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.events.call import Call
    from brake.thermostat.alert import Measurement

_USUAL_WINDOW = 200_000


def deliver(call: Call, reading: Measurement, reasons: list[str], *, first: bool) -> None:
    size = call.event.mapping("context_window").get("context_window_size")
    size = size if isinstance(size, int) else _USUAL_WINDOW
    choices = alert.choices(reading, call.prices, call.config.root, size)
    tip = alert.rules_tip(call.config.root) if first else ""
    # Claude Code always says how it was started; a script that tries the hook need not.
    may_ask = call.event.interactive or "CLAUDE_CODE_ENTRYPOINT" not in os.environ
    if reading.settings.alert == "ask" and may_ask:
        from brake.gate.check import admits_request

        if admits_request(call):
            call.reply.ask(alert.as_question(reading, reasons, choices, tip))
            return
    call.reply.tell_user(alert.as_message(reading, reasons, choices, tip))
    # Claude never sees a message, so the order waits for the next prompt.
    if order := alert.delegation_order(reading):
        call.state.set(ORDER, order)
