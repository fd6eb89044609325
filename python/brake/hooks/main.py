"""`brake hook`: one event in, at most one JSON object out."""

from __future__ import annotations

import sys

from brake._core import LedgerError, dump_json, parse_json
from brake.base.clock import now_ms
from brake.config.load import load_for_process
from brake.config.prices import load_prices
from brake.events.call import Call
from brake.events.event import Event, launch_dir
from brake.events.reply import GATES, Reply
from brake.events.timeouts import HOOK_TIMEOUTS
from brake.hooks.catch_up import catch_up
from brake.hooks.steps import steps_for
from brake.state.ledger import open_ledger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from brake._core import Ledger
    from brake.config.model import Config

# The part of a hook's timeout that waits may use; the rest is for starting and answering.
_WAITING_SHARE = 0.86


def run_hook(arguments: list[str], read: Callable[[], tuple[bytes, bool]]) -> tuple[int, bytes]:
    started_ms = now_ms()
    strict = "--strict" in arguments
    try:
        data, oversized = read()
        event = Event(parse_json(data), oversized=oversized)
    except ValueError as error:
        from brake.hooks.trouble import unreadable_input

        return unreadable_input(error, strict=strict)
    reply, call, _ = respond(event, started_ms, HOOK_TIMEOUTS.get(event.name, 5), strict=strict)
    if reply.question:
        print(reply.question, file=sys.stderr)
        return 2, b""
    output = reply.render(event.name)
    return finish(dump_json(output) + b"\n" if output else b"", call.ledger if call else None)


def respond(
    event: Event, started_ms: int, timeout_seconds: int, *, strict: bool
) -> tuple[Reply, Call | None, bool]:
    """The reply, the call that made it if one did, and whether errors refuse."""
    deadline_ms = started_ms + int(timeout_seconds * 1000 * _WAITING_SHARE)
    call = None
    try:
        config = load_for_process(launch_dir(event.text("cwd")))
        strict = (strict or config.strict) and config.mode != "warn"
        call = _handle(event, config, deadline_ms)
        reply = call.reply if call else Reply()
    except Exception as error:
        reply = Reply()
        reply.fail(error)
    if reply.failures:
        from brake.hooks.trouble import report

        report(event, reply, strict=strict)
    if reply.stops and event.runs:
        from brake.hooks.run_stop import note_stop

        note_stop(event, reply.refusal)
    return reply, call, strict


def finish(output: bytes, ledger: Ledger | None) -> tuple[int, bytes]:
    try:
        if ledger:
            ledger.finish()
    except (OSError, LedgerError):
        pass
    return 0, output


def _handle(event: Event, config: Config, deadline_ms: int) -> Call | None:
    steps = steps_for(config, event)
    if not steps:
        return None
    # A team budget has a refusal of its own for such a tool call.
    if not event.session_id and not (config.team and event.name == "PreToolUse"):
        if event.name not in GATES:
            return None
        from brake.base.errors import BrakeError

        raise BrakeError("The hook's input has no session_id, so no budget could be checked.")
    prices = load_prices(config)

    def attempt(ledger: Ledger) -> Call:
        call = Call(event, config, ledger, prices, deadline_ms)
        # Whatever is left after a lock that never comes must do for counting without the ledger.
        ledger.give_up_after(max(call.left_ms() - 1000, 500))
        for step in steps:
            if step.early:
                _isolated(call, step.run, advisory=step.advisory)
        if not event.is_from_mod:
            _isolated(call, catch_up, advisory=False)
        for step in steps:
            if not step.early and (step.always or not (call.reply.refusal or call.settled)):
                _isolated(call, step.run, advisory=step.advisory)
        _isolated(call, Call.relay_messages, advisory=True)
        return call

    opened = None
    try:
        opened = open_ledger(2000)
        return attempt(opened)
    except (LedgerError, OSError) as error:
        from brake.hooks.fallback import without_sound_ledger

        return without_sound_ledger(error, opened, attempt)


def _isolated(call: Call, step: Callable[[Call], None], *, advisory: bool) -> None:
    """One step's fault must not keep a later one from refusing."""
    try:
        step(call)
    except Exception as error:
        if isinstance(error, LedgerError) and not advisory:
            raise
        call.reply.fail(error, advisory=advisory)
