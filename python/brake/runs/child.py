"""Running the command as if brake were not in between."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

from brake.base.errors import BrakeError

_ENDING = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGBREAK")
_PASSED_ON = (*_ENDING, "SIGUSR1", "SIGUSR2")
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT", "SIGBREAK")


class Child:
    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        """Start it, and pass signals on to it from now on. Raises OSError."""
        self.interruption = 0
        """The latest signal by which brake was asked to end."""
        self._process: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        for number in (getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)):
            # Under nohup the command must inherit the ignoring.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._pass_on)
        started = _windows_command(command, env) if sys.platform == "win32" else command
        self._process = self.process = subprocess.Popen(started, env=env, close_fds=False)
        for number in self._early:
            self.process.send_signal(number)

    def wait(self, seconds: float) -> int | None:
        """Its exit code, or minus the signal that ended it. None while it runs."""
        try:
            return self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def reap_orphans(self) -> None:
        """Those that brake has adopted would otherwise seem to a script to be running still."""
        if sys.platform == "linux":
            with contextlib.suppress(ChildProcessError):
                while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    if ended.si_pid == self.process.pid and self.process.returncode is None:
                        return
                    os.waitpid(ended.si_pid, 0)

    def _pass_on(self, number: int, _frame: object) -> None:
        name = signal.Signals(number).name
        if name in _ENDING:
            self.interruption = number
        if self._process is None:
            self._early.append(number)
        elif not (name in _FROM_KEYBOARD and _shares_the_keyboard()):
            self._process.send_signal(number)


def _shares_the_keyboard() -> bool:
    """Then the terminal has already sent Ctrl+C to the command, and a second would force a quit."""
    if sys.platform == "win32":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _windows_command(command: Sequence[str], env: Mapping[str, str]) -> list[str] | str:
    """What to start so that the command gets its arguments as they are."""
    # Windows finds npm's `claude.cmd` only by its whole name.
    words = [shutil.which(command[0], path=env.get("PATH")) or command[0], *command[1:]]
    if not words[0].lower().endswith((".bat", ".cmd")):
        return words
    if any("\n" in word or "\r" in word for word in words):
        raise BrakeError(
            f"{words[0]} is a batch file, which would lose all after a line break in an argument. "
            "Send that text through standard input."
        )
    shell = os.environ.get("COMSPEC", "cmd.exe")
    return f'"{shell}" /d /e:on /v:off /s /c "{" ".join(map(_for_batch_file, words))}"'


def _for_batch_file(word: str) -> str:
    """cmd.exe reads the line first, and would act on `&` and `%NAME%`."""
    if re.fullmatch(r"[\w./:-]+", word):
        return word
    # Backslashes are special only before a quote, the closing one included.
    word = re.sub(r'(\\+)("|$)', r"\1\1\2", word).replace('"', '""')
    # An empty slice of a variable that always exists keeps two percent signs from pairing up.
    return '"' + word.replace("%", "%%cd:~,%") + '"'
