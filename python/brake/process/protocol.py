"""What a launcher and the process say to each other. Both are of one build, so it has no version.

A frame is four bytes of length and then that many bytes. A connection begins with a frame that
describes the caller, and carries one of three exchanges:

    a ping      an empty frame, answered with one byte
    an event    the caller and the input, answered with the exit code's byte, stdout and stderr
    the mod     the caller, answered with one byte; then each way a frame for each line, and an
                empty frame for the end

The launcher takes the process for busy while the mod has sent more lines than it has been sent.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress

from brake.base.processes import is_running
from brake.hooks.host import Answer, Caller
from brake.process.listener import Channel

_READY = b"\0"


class Connection:
    """One launcher's. Reading raises EOFError or OSError once that launcher is gone."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.launcher_pid = 0
        self._writing = threading.Lock()

    def read_caller(self) -> Caller | None:
        """None for a ping."""
        if not (frame := self.read_frame()):
            return None
        pid, cwd, count, *words = os.fsdecode(frame).split("\0")
        self.launcher_pid = int(pid)
        arguments, variables = words[: int(count)], words[int(count) :]
        names = map(str.upper, variables[::2]) if os.name == "nt" else variables[::2]
        env = dict(zip(names, variables[1::2], strict=True))
        return Caller(arguments, env, cwd, self.is_gone)

    def is_gone(self) -> bool:
        # A pipe on Windows seems open for as long as it has something unread.
        return self.channel.is_closed() or (os.name == "nt" and not is_running(self.launcher_pid))

    def resume(self) -> None:
        """Let a launcher that was stopped go on. Claude Code would wait for it to a timeout."""
        if sys.platform != "win32" and self.launcher_pid:
            with suppress(OSError):
                os.kill(self.launcher_pid, signal.SIGCONT)

    def read_frame(self) -> bytes:
        return self._read(int.from_bytes(self._read(4)))

    def read_lines(self) -> Iterator[bytes]:
        with suppress(EOFError, OSError):
            yield from iter(self.read_frame, b"")

    def send_ready(self) -> None:
        self._send(_READY)

    def send_answer(self, answer: Answer) -> None:
        self._send(bytes([answer.exit_code]) + _frame(answer.stdout) + _frame(answer.stderr))

    def send_line(self, line: bytes) -> None:
        self._send(_frame(line))

    def _read(self, size: int) -> bytes:
        if len(data := self.channel.read(size)) < size:
            raise EOFError
        return data

    def _send(self, data: bytes) -> None:
        # A launcher that was killed needs no answer.
        with self._writing, suppress(OSError):
            self.channel.write(data)
            self.resume()


def _frame(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data
