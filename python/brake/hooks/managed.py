"""Beside a managed install, the hooks of a user's own install leave the session to it.

Each install has a process, and Claude Code loads only the managed mod. The user's hooks would
otherwise work as if there were no mod: stop where it parks, and reserve what it caps.
"""

import os

from brake._core import VERSION, Ledger
from brake.base.processes import is_running
from brake.context import Call
from brake.events.event import ModStart
from brake.install.presence import is_managed_runtime
from brake.state.session import MACHINE, Note, SessionState

_SERVER: Note[tuple[int, str]] = Note("managed_mod:")
"""By Claude Code's process, the process that the managed mod's pipe is open to, and its version."""


def take_over(call: Call, event: ModStart) -> None:
    if is_managed_runtime():
        machine = SessionState(call.ledger, MACHINE)
        for name, (pid, _) in machine.all(_SERVER).items():
            if not is_running(pid):
                machine.set(_SERVER, None, name)
        machine.set(_SERVER, (os.getpid(), VERSION), str(event.process))


def hand_back(ledger: Ledger, event: ModStart) -> None:
    """When the mod's pipe closes."""
    SessionState(ledger, MACHINE).set(_SERVER, None, str(event.process))


def is_taken_over(call: Call) -> bool:
    """Not by another version, which may not know every limit that this one does."""
    if call.mod or not call.event.process:
        return False
    server = SessionState(call.ledger, MACHINE).get(_SERVER, str(call.event.process))
    pid, version = server or (0, "")
    return version == VERSION and is_running(pid) and not is_managed_runtime()
