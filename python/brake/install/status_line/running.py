"""One run of the user's status line."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from typing import IO

from brake._core import digest
from brake.base.processes import child_environment
from brake.base.text import printable
from brake.install.status_line.command import CHAIN

_MOST_BYTES = 64 * 1024


def run_line(
    command: str, stdin: bytes, given: Mapping[str, str], cwd: str, most_seconds: float
) -> tuple[str, str]:
    """What it printed, and what went wrong if anything did."""
    env = child_environment(given)
    env[CHAIN] = f"{env.get(CHAIN, '')}:{digest(command)}"
    try:
        # Unlike pipes, files never wait on a child that does not read or a grandchild that lingers.
        with (
            tempfile.TemporaryFile() as source,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            source.write(stdin)
            source.seek(0)
            child = subprocess.Popen(
                [*_shell(), command],
                stdin=source,
                stdout=output,
                stderr=errors,
                env=env,
                cwd=cwd or None,
                start_new_session=True,
            )
            fault = _wait(child, most_seconds)
            if fault and (said := _text(errors).strip()):
                fault += f": {printable(said.splitlines()[-1][:300])}"
            return _text(output), fault
    except (OSError, ValueError) as error:
        return "", f"could not start: {error}"


def _wait(child: subprocess.Popen[bytes], most_seconds: float) -> str:
    def kill() -> None:
        if sys.platform == "win32":
            child.kill()
        elif child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)

    def cancelled(number: int, _frame: object) -> None:
        kill()
        os._exit(128 + number)

    # Only a run of its own is cancelled by a signal, not a thread of the session's process.
    is_own_run = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, cancelled) if is_own_run else None
    try:
        return f"exited with {code}" if (code := child.wait(most_seconds)) else ""
    except subprocess.TimeoutExpired:
        kill()
        child.wait()
        return f"was ended after {most_seconds:g} seconds"
    finally:
        if is_own_run:
            signal.signal(signal.SIGTERM, before)


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(_MOST_BYTES).decode(errors="replace").rstrip("\r\n")


def _shell() -> list[str]:
    """The one that Claude Code would have used."""
    if sys.platform != "win32":
        return ["/bin/sh", "-c"]

    git = shutil.which("git") or ""
    beside_git = os.path.join(os.path.dirname(os.path.dirname(git)), "bin", "bash.exe")
    bash = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or beside_git
    if os.path.isabs(bash) and os.path.isfile(bash):
        return [bash, "-c"]
    # Windows looks for a bare name in the current folder first.
    windows = os.environ.get("SYSTEMROOT", r"C:\Windows")
    program = os.path.join(windows, "System32", "WindowsPowerShell", "v1.0", "powershell.exe")
    return [program, "-NoProfile", "-Command"]
