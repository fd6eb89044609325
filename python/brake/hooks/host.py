"""What answers the hooks, the status line and the mod of one Claude Code."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import orjson

from brake._core import Ledger, parse_json
from brake.base.clock import SECOND, Clock
from brake.base.diagnostics import collecting, to_stderr
from brake.base.errors import BrakeError
from brake.base.processes import WAITED
from brake.base.text import printable
from brake.claude.protocol import (
    HOOK_TIMEOUTS,
    hook_event,
    hook_output,
    launch_dir,
    mod_answer,
    mod_event,
    status_event,
)
from brake.config.load import load_config, use_own_brake_home
from brake.config.prices import load_prices
from brake.context import Call, Mod
from brake.events.event import GATES, Event, ModEvent, ModStart, Send, SessionEnd, ToolCall, ToolEnd
from brake.events.reply import Reply
from brake.gate.check import take_back
from brake.hooks import managed, steps
from brake.hooks.ledgers import Ledgers
from brake.hooks.mod import is_off
from brake.hooks.status_line import draw_status_line
from brake.hooks.trouble import Troubles
from brake.install.presence import is_managed_runtime
from brake.install.status_line import chain

WHAT_STATUS_IS = "`brake status` is Claude Code's status line. For your limits, run `brake`.\n"

# The part of a hook's timeout that waits may use; the rest is for starting and answering.
_WAITING_SHARE = 0.86
_USUAL_TIMEOUT_SECONDS = 5
# The mod asks again afterwards, so a long wait also picks up an upgrade.
_MOD_WAIT_SECONDS = 300
_LONGEST_TURN_SECONDS = 0.5


@dataclass(frozen=True)
class Caller:
    """One start of the launcher."""

    arguments: Sequence[str]
    env: Mapping[str, str]
    cwd: str
    is_gone: Callable[[], bool]


@dataclass(frozen=True)
class Answer:
    exit_code: int
    stdout: bytes
    stderr: bytes


class _Abandoned(BaseException):
    """Nobody waits for the answer any more."""


class _Turn(Clock):
    """One event's turn to run, which it gives up while it sleeps.

    Threads that ran at once would keep the holder of the ledger's lock from the processor. Only
    that lock keeps money right, so an event waits for its turn no more than a moment.
    """

    def __init__(self, clock: Clock, turns: threading.Lock, caller: Caller) -> None:
        self._clock, self._turns, self._caller = clock, turns, caller
        self._is_ours = False

    def take(self) -> None:
        self._is_ours = self._turns.acquire(timeout=_LONGEST_TURN_SECONDS)

    def give_up(self) -> None:
        if self._is_ours:
            self._is_ours = False
            self._turns.release()

    def now_ms(self) -> int:
        return self._clock.now_ms()

    def sleep(self, ms: int) -> None:
        was_ours = self._is_ours
        self.give_up()
        self._clock.sleep(ms)
        if self._caller.is_gone():
            raise _Abandoned
        if was_ours:
            self.take()

    def wake(self) -> None:
        self._clock.wake()


class Host:
    """It may be called from many threads. All that concerns money is in the ledger, so a host
    that is lost or doubled loses nothing."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._turns = threading.Lock()
        self._ledgers = Ledgers(self._clock)
        self._troubles = Troubles(self._clock)
        self._mod: Mod | None = None
        self._starting = threading.Lock()
        self._has_started = False

    def answer(self, caller: Caller, read: Callable[[], tuple[bytes, bool]]) -> Answer:
        """To a hook or the status line. `read` gives the input, and whether it was cut."""
        with collecting() as errors:
            try:
                if caller.arguments[:1] == ["status"]:
                    code, output = 0, self._answer_status(caller, read).encode(errors="replace")
                else:
                    code, output = self._answer_hook(caller, read)
            except _Abandoned:
                code, output = 1, b""
        return Answer(code, output, "".join(f"{e}\n" for e in errors).encode(errors="replace"))

    def serve_mod(
        self, caller: Caller, lines: Iterable[bytes], write: Callable[[bytes], None]
    ) -> None:
        """An event on each line in, an answer on each line out."""
        try:
            with self.mod_pipe(caller) as answer:
                for line in lines:
                    write(answer(line))
        except ValueError as error:
            to_stderr(f"brake: the mod's input cannot be read: {error}.")
        except _Abandoned:
            pass

    @contextmanager
    def mod_pipe(self, caller: Caller) -> Iterator[Callable[[bytes], bytes]]:
        """From the mod's start until it closes, its pipe is the proof that the mod lives."""
        started: Mod | None = None
        start: ModStart | None = None

        def answer(line: bytes) -> bytes:
            nonlocal started, start
            event = mod_event(fields := parse_json(line), caller.env, caller.cwd)
            if not isinstance(event, ModEvent):
                raise ValueError(f"it names no event of the mod's: {printable(event.name)[:40]}")
            if self._mod and self._mod.root != event.mod_root:
                # Of several copies, the first to start does the work.
                reply, strict = Reply(idle=True), False
            else:
                if isinstance(event, ModStart):
                    started = self._mod = Mod(event.mod_root, event.attended)
                    start = event
                mod = self._mod or Mod(event.mod_root, event.attended)
                seconds = _MOD_WAIT_SECONDS if event.waiting else _USUAL_TIMEOUT_SECONDS
                with collecting():  # Nobody reads the mod's stderr.
                    reply, strict = self._respond(event, caller, seconds, mod)
            return _line({"id": fields.get("id"), "strict": strict} | mod_answer(reply))

        try:
            yield answer
        finally:
            if start and started is self._mod:
                self._mod = None
                if is_managed_runtime():
                    with suppress(Exception), self._ledgers.borrow() as ledger:
                        managed.hand_back(ledger, start)

    def rest(self) -> None:
        """Housekeeping, for after an answer has been sent."""
        self._ledgers.shorten_log()

    def close(self) -> None:
        self._ledgers.let_go()

    def _answer_status(self, caller: Caller, read: Callable[[], tuple[bytes, bool]]) -> str:
        data, fields = b"", None
        try:
            if not (data := read()[0]).strip():
                return WHAT_STATUS_IS
            fields = parse_json(data)
        except ValueError as error:
            to_stderr(f"brake: the status line's input cannot be read: {error}")
        event = status_event(fields, caller.env, caller.cwd)
        self._choose_state_folder(event.launch_dir, event.env)
        theirs = chain.start(
            list(caller.arguments[1:]), event.launch_dir, data, caller.env, caller.cwd
        )
        if chain.is_inner(caller.env):
            return theirs()
        ours = draw_status_line(event, self._ledgers, self._clock)
        return "\n".join(filter(None, [theirs(), ours])) + "\n"

    def _answer_hook(
        self, caller: Caller, read: Callable[[], tuple[bytes, bool]]
    ) -> tuple[int, bytes]:
        try:
            data, oversized = read()
            event = hook_event(parse_json(data), caller.env, caller.cwd, oversized=oversized)
        except ValueError as error:
            self._choose_state_folder(launch_dir(caller.env, caller.cwd), caller.env)
            strict = "--strict" in caller.arguments
            code, output = self._troubles.unreadable(error, caller.env, caller.cwd, strict=strict)
            return code, _line(output) if output else b""
        seconds = HOOK_TIMEOUTS.get(event.name, _USUAL_TIMEOUT_SECONDS)
        reply, _ = self._respond(event, caller, seconds, self._mod)
        if reply.follow_up and not reply.stops:
            to_stderr(reply.follow_up)
            return 2, b""
        if reply.for_user and isinstance(event, SessionEnd) and not event.interactive:
            # All that plain `-p` prints of any hook is this one's failure, which ends nothing.
            to_stderr("\n".join(reply.for_user))
            return 2, b""
        output = hook_output(event, reply)
        return 0, _line(output) if output else b""

    def _respond(
        self, event: Event, caller: Caller, timeout_seconds: int, mod: Mod | None
    ) -> tuple[Reply, bool]:
        """The reply, and whether errors refuse."""
        waited = caller.env.get(WAITED, "")
        deadline_ms = self._clock.now_ms() + int(timeout_seconds * SECOND * _WAITING_SHARE)
        deadline_ms -= int(waited) if waited.isdecimal() and not isinstance(event, ModEvent) else 0
        strict, calls = "--strict" in caller.arguments, list[Call]()

        def attempt(ledger: Ledger, is_copy: bool) -> Call:
            call = Call(
                event=event,
                session_id=event.session_id,
                config=config,
                prices=load_prices(config),
                ledger=ledger,
                clock=turn,
                deadline_ms=deadline_ms,
                mod=mod,
                is_on_copy=is_copy,
            )
            calls.append(call)
            # What is left after a lock that never comes must do for counting without the ledger.
            ledger.give_up_after(max(call.left_ms() - SECOND, 500))
            steps.run(call)
            return call

        try:
            self._choose_state_folder(event.launch_dir, event.env)
            with self._turn(caller) as turn:
                if isinstance(event, ModEvent) and is_off(event):
                    return Reply(), False
                config = load_config(event.launch_dir, event.env)
                strict = (strict or config.strict) and config.mode != "warn"
                if config.team:
                    turn.give_up()  # A slow server must not hold up the other agents.
                # A team budget has a refusal of its own for a tool call with no session.
                if event.session_id or (config.team and isinstance(event, ToolCall)):
                    if config.team or not isinstance(event, ToolEnd) or event.was_spawn:
                        self._ledgers.run(attempt)
                elif isinstance(event, GATES):
                    raise BrakeError(
                        "The hook's input has no session_id, so no budget could be checked."
                    )
            reply = calls[-1].reply if calls else Reply()
        except Exception as error:
            reply = calls[-1].reply if calls else Reply()
            reply.fail(error)
        self._troubles.report(event, reply, mod, strict=strict)
        holder = calls[-1].held_for if calls else None
        if calls and isinstance(event, Send):
            holder = event.agent_id  # Its request was admitted before.
        if reply.refusal and holder is not None:
            with suppress(Exception), self._ledgers.borrow() as ledger:  # Else it lapses.
                take_back(replace(calls[-1], ledger=ledger), holder)
        steps.conclude(event, reply, calls[-1] if calls else None, mod)
        return reply, strict

    def _choose_state_folder(self, launch_dir: str, env: Mapping[str, str]) -> None:
        """Once. Callers whose variables name other folders are given another process."""
        with self._starting:
            if not self._has_started:
                use_own_brake_home(launch_dir, env)
                self._has_started = True

    @contextmanager
    def _turn(self, caller: Caller) -> Iterator[_Turn]:
        turn = _Turn(self._clock, self._turns, caller)
        turn.take()
        try:
            yield turn
        finally:
            turn.give_up()


def _line(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
