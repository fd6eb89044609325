"""How to write a brake command so that a shell runs it as printed."""

import os
import re
import shlex
import sys
from collections.abc import Mapping

from brake.base.processes import LAUNCHER, own_command
from brake.install.current import runtime_command

if sys.platform == "win32":
    import ctypes

# shlex would quote `é` and the `~` of a short Windows name, and PowerShell runs no quoted path.
_PLAIN = re.compile(r"(?!~)[\w/.+:@%=,~-]+")


def brake_command(env: Mapping[str, str] = os.environ) -> str:
    """`brake` if that is on PATH, else the installed runtime, which outlives the download."""
    for folder in env.get("PATH", "").split(os.pathsep):
        path = os.path.join(folder, LAUNCHER)
        if os.path.isabs(path) and os.path.isfile(path) and os.access(path, os.X_OK):
            return "brake"
    return shell_line(runtime_command() or own_command())


def shell_line(command: list[str]) -> str:
    return " ".join(_quote(_windows_word(w) if sys.platform == "win32" else w) for w in command)


def _quote(word: str) -> str:
    return word if _PLAIN.fullmatch(word) else shlex.quote(word)


def _windows_word(word: str) -> str:
    """Git Bash and PowerShell quote differently, but both run a plain path with forward slashes."""
    if sys.platform == "win32" and " " in word:
        head, space, tail = word.rpartition(" ")
        folder, separator, rest = tail.partition("\\")
        short = ctypes.create_unicode_buffer(32_768)
        if ctypes.windll.kernel32.GetShortPathNameW(head + space + folder, short, len(short)):
            word = short.value + separator + rest
    return word.replace("\\", "/")
