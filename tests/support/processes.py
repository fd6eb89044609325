"""The processes that brake starts for a Claude Code."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from brake.install.current import stable_link


@contextmanager
def living_claude() -> Iterator[dict[str, str]]:
    """The variable that names a process which only stays alive, as Claude Code's hooks get it."""
    with subprocess.Popen(
        [sys.executable, "-ISc", "open(0).read()"], stdin=subprocess.PIPE
    ) as alive:
        yield {"CLAUDE_PID": str(alive.pid)}
    eventually(lambda: not all_processes(alive.pid), "brake's processes to end")


def session_processes(claude: int) -> list[int]:
    """Those that answer the launchers of this Claude Code."""
    return [pid for pid, words in _of(claude).items() if "--process" in words]


def mod_launchers(claude: int) -> list[int]:
    return [pid for pid, words in _of(claude).items() if "--mod" in words]


def all_processes(claude: int) -> list[int]:
    return list(_of(claude))


def damage_runtime() -> None:
    """The next `init` then installs another, as an upgrade does."""
    with Path(stable_link(), "mod", ".claude-plugin", "plugin.json").open("a") as file:
        file.write("\n")


def eventually(condition: Callable[[], object], what: str = "the condition"):
    """Only a hang takes this long, however busy the machine."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        time.sleep(0.02)
    return found


def _of(claude: int) -> dict[int, list[str]]:
    """The arguments of every living process that was started for it."""
    found = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get("CLAUDE_PID") == str(claude):
                found[pid] = process.cmdline()
    return found
