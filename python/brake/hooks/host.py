"""What answers the launchers of one Claude Code, one event at a time."""

import io
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from dataclasses import dataclass

from brake.hooks.main import run_hook
from brake.hooks.mod.serve import answer_line
from brake.hooks.status_line import run_status_line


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


class Host:
    """The hooks read the process's own environment, so callers take turns to put theirs there."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._own = threading.local()
        self._sleep, time.sleep = time.sleep, self._sleep_out_of_turn  # type: ignore[assignment]

    def answer(self, caller: Caller, read: Callable[[], tuple[bytes, bool]]) -> Answer:
        run = run_hook if caller.arguments[0] == "hook" else run_status_line
        with self._as(caller), redirect_stderr(io.StringIO()) as errors:
            code, output = run(list(caller.arguments[1:]), read)
        return Answer(code, output, errors.getvalue().encode(errors="replace"))

    def serve_mod(
        self, caller: Caller, lines: Iterable[bytes], write: Callable[[bytes], None]
    ) -> None:
        for line in lines:
            with self._as(caller):
                answer = answer_line(line, strict="--strict" in caller.arguments)
            if answer is None:
                return
            write(answer)

    def rest(self) -> None:
        """Each event has tidied up after itself."""

    def close(self) -> None:
        """Nothing stays open between events."""

    @contextmanager
    def _as(self, caller: Caller) -> Iterator[None]:
        with self._turn:
            self._own.caller = caller
            _enter(caller.env, caller.cwd)
            try:
                yield
            finally:
                self._own.caller = None

    def _sleep_out_of_turn(self, seconds: float) -> None:
        if not (caller := getattr(self._own, "caller", None)):
            self._sleep(seconds)
            return
        env = dict(os.environ)
        self._turn.release()
        self._sleep(seconds)
        self._turn.acquire()
        if caller.is_gone():
            raise SystemExit
        _enter(env, caller.cwd)


def _enter(env: Mapping[str, str], cwd: str) -> None:
    for name in os.environ.keys() - env.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in env.items() if name and "=" not in name})
    with suppress(OSError):
        os.chdir(cwd)
