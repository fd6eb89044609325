"""`brake hook --mod`: an event on each line in, an answer on each line out."""

from __future__ import annotations

import sys

from brake._core import LedgerError, dump_json, parse_json
from brake.base.clock import now_ms
from brake.events.event import Event, launch_dir
from brake.hooks.main import leave, respond
from brake.install.presence import is_switched_off

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_TIMEOUT_SECONDS = 5
# The mod asks again afterwards, so a long wait also picks up an upgrade.
_WAITING_SECONDS = 300


def serve(*, strict: bool) -> NoReturn:
    for line in sys.stdin.buffer:
        try:
            event = Event(parse_json(line))
        except ValueError as error:
            print(f"brake: the mod's input cannot be read: {error}.", file=sys.stderr)
            leave(1)
        if is_switched_off(event.text("root"), launch_dir(event.text("cwd"))):
            go_on = {"id": event.fields.get("id"), "strict": False}
            sys.stdout.buffer.write(dump_json(go_on) + b"\n")
            sys.stdout.flush()
            continue
        seconds = _WAITING_SECONDS if event.text("waiting") else _TIMEOUT_SECONDS
        reply, call, is_strict = respond(event, now_ms(), seconds, strict=strict)
        answer = {"id": event.fields.get("id"), "strict": is_strict, "say": reply.for_user}
        answer |= {"refusal": reply.refusal} if reply.refusal else reply.for_mod
        sys.stdout.buffer.write(dump_json(answer) + b"\n")
        sys.stdout.flush()
        try:
            if call:
                call.ledger.finish()
        except LedgerError:
            pass
        del call  # An idle child keeps no file open.
    leave(0)
