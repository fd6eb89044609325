"""`brake hook --mod`: an event on each line in, an answer on each line out."""

from __future__ import annotations

import sys

from brake._core import dump_json, parse_json
from brake.base.clock import now_ms
from brake.events.event import Event, launch_dir
from brake.hooks.main import finish, respond
from brake.install.presence import is_switched_off

_TIMEOUT_SECONDS = 5
# The mod asks again afterwards, so a long wait also picks up an upgrade.
_WAITING_SECONDS = 300


def answer_line(line: bytes, *, strict: bool) -> bytes | None:
    try:
        event = Event(parse_json(line))
    except ValueError as error:
        print(f"brake: the mod's input cannot be read: {error}.", file=sys.stderr)
        return None
    if is_switched_off(event.text("root"), launch_dir(event.text("cwd"))):
        return dump_json({"id": event.fields.get("id"), "strict": False}) + b"\n"
    seconds = _WAITING_SECONDS if event.text("waiting") else _TIMEOUT_SECONDS
    reply, call, is_strict = respond(event, now_ms(), seconds, strict=strict)
    answer = {"id": event.fields.get("id"), "strict": is_strict, "say": reply.for_user}
    answer |= {"refusal": reply.refusal} if reply.refusal else reply.for_mod
    return finish(dump_json(answer) + b"\n", call.ledger if call else None)[1]
