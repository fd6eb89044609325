"""Bringing a run's plugin to a Claude Code that does not read CLAUDE_CODE_PLUGIN_DIRS."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence

from brake.base.errors import BrakeError
from brake.base.files import write_atomic
from brake.claude.versions import MOD_PROCESS_OPEN, PLUGIN_DIRS, dotted
from brake.install.claude_copies import TERMINAL, ask_program, other_copies, programs_on_path
from brake.install.compatibility import gap_in
from brake.runs.obstacles import claude_position


class Claudes:
    """The copies that a command can be seen to start: the one it names, and the one on PATH."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._command = list(command)
        self._position = claude_position(command)
        word = "" if self._position is None else command[self._position]
        self._is_named_by_path = bool(os.path.dirname(word))
        self._programs = programs_on_path(env)
        self._on_path = ask_program(self._programs[0]) if self._programs else None
        self._first = ask_program(word) if self._is_named_by_path else self._on_path

    def refuse_if_too_old(self, *, strict: bool) -> None:
        if not (copy := self._first):
            return
        if gap := gap_in(copy, strict=strict):
            raise BrakeError(str(gap))
        if sys.platform == "win32" and copy.version < PLUGIN_DIRS:
            raise BrakeError(f"{copy} cannot load a run's hooks. {copy.update_to(PLUGIN_DIRS)}.")

    def loads_mod(self) -> bool:
        """As far as can be told. Where it then does not, the session is reported as escaped."""
        return self._first.version >= MOD_PROCESS_OPEN if self._first else self._position is None

    def warnings(self) -> list[str]:
        """A script may start a copy of its own, as the Agent SDK does."""
        if self._position is not None:
            return []
        return [
            f"{copy} has no budget if this command starts it other than as `claude` on PATH. "
            f"That needs {dotted(PLUGIN_DIRS)} or later."
            for copy in other_copies(self._on_path, None)
            if copy.version < PLUGIN_DIRS and copy.entrypoint.startswith((TERMINAL, "sdk"))
        ]

    def command_with(self, plugin: str) -> list[str]:
        command, copy = list(self._command), self._first
        if self._is_named_by_path and copy and copy.version < PLUGIN_DIRS:
            command.insert((self._position or 0) + 1, _flag(plugin))
        return command

    def write_shim(self, folder: str, plugin: str) -> bool:
        """Write a `claude` that adds the plugin, if one is needed first on PATH."""
        if not self._on_path or self._on_path.version >= PLUGIN_DIRS or sys.platform == "win32":
            return False
        flag = shlex.quote(_flag(plugin))
        first, *later = map(shlex.quote, self._programs)
        lines = ["#!/bin/sh"]
        if later:  # The first may be a wrapper, which looks on PATH for another and finds this.
            lines.append(f'case "$*" in *{flag}*) exec {later[0]} "$@" ;; esac')
        lines.append(f'exec {first} {flag} "$@"\n')
        shim = os.path.join(folder, "claude")
        write_atomic(shim, os.fsencode("\n".join(lines)), durable=False)
        os.chmod(shim, 0o700)
        return True


def _flag(plugin: str) -> str:
    return f"--plugin-dir={plugin}"
