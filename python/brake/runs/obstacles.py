"""What would let a run's sessions spend unseen, as far as can be told before it starts."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence

from brake.base.text import printable
from brake.claude.bypass import BYPASS_MODES, modes_switched_on
from brake.claude.settings import settings_sources
from brake.install.presence import is_managed
from brake.runs.run import VARIABLE

PLUGINS = "CLAUDE_CODE_PLUGIN_DIRS"


def claude_position(command: Sequence[str]) -> int | None:
    """Which word names Claude Code, if one does. `timeout` or `env` may come before it."""
    names = (os.path.basename(word) for word in command)
    programs = ("claude", "claude.exe", "claude.cmd")
    return next((index for index, name in enumerate(names) if name in programs), None)


def obstacles(command: Sequence[str], env: Mapping[str, str], *, has_mod: bool) -> Iterator[str]:
    position = claude_position(command)
    arguments = [] if position is None else command[position:]
    managed = is_managed()
    modes = [mode for mode in BYPASS_MODES if not (has_mod if mode.runs_hooks else managed)]
    for mode in modes:
        if mode.flag in arguments:
            yield f"With {mode.flag}, Claude Code {mode.effect}"
    # The command may choose settings of its own, which outrank the files.
    chooses = any(word.startswith("--setting-sources") for word in arguments)
    sources = [] if chooses else settings_sources(os.getcwd())
    for mode, where in modes_switched_on(env, sources):
        if mode in modes:
            yield f"With {mode.variable} set {where}, Claude Code {mode.effect}"
    hooks_decided = any("disableAllHooks" in word for word in arguments)
    for source in sources:
        values, path = source.read(), printable(source.path)
        reaches_ours = source.level == "managed" if managed else not hooks_decided
        if reaches_ours and values.get("disableAllHooks") is True:
            yield f'With "disableAllHooks" in {path}, Claude Code runs no hooks'
        hooks_decided = hooks_decided or "disableAllHooks" in values
        if (
            not managed
            and source.level == "managed"
            and values.get("allowManagedHooksOnly") is True
        ):
            yield f'With "allowManagedHooksOnly" in {path}, Claude Code does not run ours'
        if not managed and PLUGINS in source.variables():
            yield f'{PLUGINS} under "env" in {path} replaces the folder that holds our hooks'
        # On Linux, hooks get the run's own value back.
        if sys.platform != "linux" and VARIABLE in map(str.upper, source.variables()):
            yield f'{VARIABLE} under "env" in {path} replaces the variable that holds the budget'
