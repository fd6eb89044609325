"""The shell command in `statusLine`, and how it is known again.

It carries the line that it replaced, and falls back on it where there is no runtime. So that line
goes wherever the command is copied: into another tool's wrapper, a backup, another machine.
"""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from functools import lru_cache

from brake.install.current import is_stable_path
from brake.install.entries import is_runtime
from brake.install.spelling import shell_line

CHAIN = "_BRAKE_CHAINED"
"""Set for the user's line, which may itself call ours. It lists the lines that are running."""


@dataclass(frozen=True)
class UserLine:
    command: str
    every_seconds: float = 0
    """Its `refreshInterval`; 0 if it runs only when something happens."""

    @staticmethod
    def of_entry(entry: object) -> UserLine | None:
        if not isinstance(entry, dict) or not isinstance(command := entry.get("command"), str):
            return None
        every = entry.get("refreshInterval", 0)
        if type(every) not in (int, float) or not 1 <= every < 10**9:
            every = 0
        return UserLine(command, every if every % 1 else int(every)) if command else None

    @staticmethod
    def of_arguments(arguments: list[str]) -> UserLine | None:
        """Raises ValueError for an interval that is no number."""
        options = dict(word.partition("=")[::2] for word in arguments)
        every = float(options.get("--every", 0))
        return UserLine.of_entry({"command": options.get("--with"), "refreshInterval": every})

    def arguments(self) -> list[str]:
        every = [f"--every={self.every_seconds}"] if self.every_seconds else []
        return [*every, f"--with={self.command}"]


@dataclass
class StatusCommand:
    runtimes: list[list[str]]
    """The command of each machine that shares the settings file."""
    carried: UserLine | None

    @staticmethod
    def of_entry(entry: object) -> StatusCommand | None:
        """None unless it is ours alone. A line that also does something else is the user's."""
        line = entry.get("command") if isinstance(entry, dict) else None
        if not isinstance(line, str) or not is_stable_path(line):
            return None
        try:
            words = [*_words(line)]
            if words[-1] == "status" and is_runtime(words[:-1]):
                return StatusCommand([words[:-1]], None)
            found = _parse_branches(words)
        except ValueError:
            return None
        is_ours = found.runtimes and all(map(is_runtime, found.runtimes))
        return found if is_ours and found.text() == line else None

    def text(self) -> str:
        if len(self.runtimes) == 1 and not self.carried:
            return shell_line([*self.runtimes[0], "status"])
        words = ["status", *(self.carried.arguments() if self.carried else [])]
        branches = [
            f"test -e {shell_line(runtime[-1:])}; then {shell_line([*runtime, *words])}; "
            for runtime in self.runtimes
        ]
        if self.carried:
            alone = shell_line(["sh", "-c", self.carried.command])
            branches.append(f"test -z ${CHAIN}; then {CHAIN}=1 {alone}; ")
        return f"if {'elif '.join(branches)}fi"


@lru_cache(maxsize=16)
def _words(line: str) -> tuple[str, ...]:
    """Each redraw meets the same lines, and shlex is slow."""
    return tuple(shlex.split(line))


def is_our_status_line(entry: object) -> bool:
    return StatusCommand.of_entry(entry) is not None


def _parse_branches(words: list[str]) -> StatusCommand:
    found = StatusCommand([], None)
    while words[1:3] == ["test", "-e"]:
        end = words.index("elif", 1) if "elif" in words[1:] else len(words) - 1
        branch, words = words[5:end], words[end:]
        branch[-1:] = [word.removesuffix(";") for word in branch[-1:]]
        status = branch.index("status")
        found.runtimes.append(branch[:status])
        found.carried = UserLine.of_arguments(branch[status + 1 :])
    return found
