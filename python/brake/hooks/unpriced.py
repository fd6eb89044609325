"""Telling a session that its spend is a guess, because its model has no known price."""

from brake.base.text import printable
from brake.context import Call
from brake.events.event import AgentEnd, SessionEnd, ToolResults
from brake.state.spend import estimated_models


def tell(call: Call, event: object) -> None:
    """Once for each model, and again at the end of a session that showed nobody its messages."""
    is_last_word = isinstance(event, SessionEnd) and not event.interactive
    if not (is_last_word or isinstance(event, ToolResults | AgentEnd)):
        return
    for model in estimated_models(call.ledger, call.prices, call.session_id):
        call.warn_once(
            f"unpriced:{model}:{is_last_word and call.event.process}",
            f"brake: no price is known for {printable(model)[:200]}, so limits go by a guess. "
            "Run `brake prices update`, or set `prices` in the config.",
        )
