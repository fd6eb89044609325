"""The life of the process: a thread for each launcher, until Claude Code ends.

Its parent is the keeper (rust/launcher/keeper.rs), which writes to its stdin when Claude Code has
ended and kills it a second later. On Linux its stderr also becomes readable then. It may die at any
other moment too: money is in the ledger, and each launcher sends its event again to a new process.
"""

import gc
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from brake._core import read_input
from brake.hooks.host import Host
from brake.process.listener import Listener
from brake.process.protocol import Connection

_LAST_EVENTS_SECONDS = 0.5
_HANG_UP_SECONDS = 0.3
# After an upgrade or `brake off` nobody calls again. If someone does, a new process starts.
_UNUSED_SECONDS = 600
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


def serve(address: str) -> NoReturn:
    listener, lifeline, claude = Listener(address), os.dup(0), os.dup(2)
    with open(os.devnull, "r+b") as nothing:
        for descriptor in (0, 1, 2):
            os.dup2(nothing.fileno(), descriptor)
    server = _Server(Host())
    gc.freeze()  # The modules are here to stay, so no search for garbage need look at them.
    gc.set_threshold(5_000)
    _start_vital(lambda: server.accept_from(listener))
    _start_vital(server.end_when_unused)
    if sys.platform == "linux":  # The keeper, which is in our group, may be the one that is frozen.
        select.select([lifeline, claude], [], [])
        os.killpg(0, signal.SIGCONT)
    if os.read(lifeline, 1):  # Otherwise the keeper was killed, and Claude Code goes on.
        server.end()
    os._exit(0)


def _start_vital(work: Callable[[], None]) -> None:
    """Start a thread with whose end the process ends, so that no launcher waits for it in vain."""

    def run() -> None:
        try:
            work()
        finally:
            os._exit(0)

    threading.Thread(target=run, daemon=True).start()


class _Server:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._connections: set[Connection] = set()
        self._changed = threading.Condition()
        self._was_used = False

    def accept_from(self, listener: Listener) -> None:
        while True:
            connection = Connection(listener.accept())
            with self._changed:
                for other in self._connections:
                    other.resume()
                self._connections.add(connection)
                self._was_used = True
            threading.Thread(target=self._attend, args=(connection,), daemon=True).start()

    def end_when_unused(self) -> None:
        while True:
            time.sleep(_UNUSED_SECONDS)
            with self._changed:
                if not (self._was_used or self._connections):
                    return self._host.close()
                self._was_used = False

    def end(self) -> None:
        """A launcher that still waits, or is frozen, has nobody left to answer or to end it."""
        with self._changed:
            self._changed.wait_for(lambda: not self._connections, _LAST_EVENTS_SECONDS)
            for connection in self._connections:
                if connection.launcher_pid and not connection.is_gone():
                    with suppress(OSError):
                        os.kill(connection.launcher_pid, _KILL)
            self._changed.wait_for(lambda: not self._connections, _HANG_UP_SECONDS)
        self._host.close()

    def _attend(self, connection: Connection) -> None:
        """After a fault the launcher gets no answer. It then runs the program, which shows it."""
        try:
            self._answer(connection)
        finally:
            with self._changed:
                self._connections.remove(connection)
                self._changed.notify()
            connection.channel.close()

    def _answer(self, connection: Connection) -> None:
        if not (caller := connection.read_caller()):
            connection.send_ready()
        elif "--mod" in caller.arguments:
            connection.send_ready()
            self._host.serve_mod(caller, connection.read_lines(), connection.send_line)
            connection.send_line(b"")
        else:
            data = connection.read_frame()
            connection.send_answer(self._host.answer(caller, lambda: read_input(data)))
            self._host.rest()
