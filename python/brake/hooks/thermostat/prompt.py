"""Before a prompt: warn that it will rewrite an expired cache, and pass on an order to delegate."""

from __future__ import annotations

from brake.base.clock import MINUTE, now_ms
from brake.base.money import CENT, dollars
from brake.thermostat.notes import EXPIRY_WARNED, MUTED, ORDER, UNATTENDED
from brake.thermostat.settings import ThermostatSettings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake._core import Thread
    from brake.events.call import Call

_LARGE_CACHE = 50_000
_LEAST_LOSS = 10 * CENT
_REMEDIES = ("/clear", "/compact")


def step(call: Call) -> None:
    settings, session_id = ThermostatSettings(call.config), call.event.session_id
    if settings.disable or call.reply.stops or call.event.is_notification:
        return
    if call.state.get(MUTED) or call.event.text("prompt").lstrip().startswith(_REMEDIES):
        return
    thread = call.ledger.thread(session_id, "", call.prices)
    if thread and 0 < thread.cache_ttl_ms < now_ms() - thread.latest.at_ms:
        _warn(call, settings, thread)
    if not call.reply.handed_back and (order := call.state.get(ORDER)):
        call.state.set(ORDER, None)
        call.reply.tell_model(order)


def _warn(call: Call, settings: ThermostatSettings, thread: Thread) -> None:
    from brake.budget.cache import ContextCost
    from brake.claude.transcripts import compacted_since_last_call
    from brake.thermostat.figures import short_count

    latest, now, session_id = thread.latest, now_ms(), call.event.session_id
    cost = ContextCost(thread, call.prices, now)
    if (
        cost.tokens < _LARGE_CACHE
        or cost.loss < _LEAST_LOSS
        or compacted_since_last_call(call.event.transcript_path)
        or not call.state.once(EXPIRY_WARNED, str(thread.requests))
    ):
        return
    text = (
        f"thermostat: the prompt cache expired ({(now - latest.at_ms) // MINUTE:,} minutes idle). "
        f"This prompt rewrites {short_count(cost.tokens)} tokens for about {dollars(cost.cold)}"
        f"{' at an estimated price' * cost.estimated}; cached, they cost {dollars(cost.warm)}."
    )
    # A message shows only once the request is on its way, so a costly prompt is held back.
    costly = settings.hold_prompt and cost.loss >= settings.min_waste
    attended = call.event.interactive and not call.state.get(UNATTENDED)
    if costly and attended and call.config.mode != "warn":
        call.ledger.release_holds(session_id, "")
        call.reply.hand_back(f"{text} Press Enter to send it anyway, or /clear to start afresh.")
    else:
        call.reply.tell_user(f"{text} After a break, /clear before a new task avoids that.")
