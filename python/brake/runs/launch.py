"""Starting a run: a plugin with our hooks and mod, and the variables that load it."""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from brake.base.errors import BrakeError
from brake.base.files import make_private_folder
from brake.base.processes import child_environment
from brake.base.text import printable
from brake.claude.bypass import BYPASS_MODES, modes_switched_on
from brake.claude.settings import settings_sources
from brake.claude.versions import MOD_PROCESS_OPEN, PLUGIN_DIRS, dotted
from brake.config.load import load_config
from brake.install.compatibility import (
    TERMINAL,
    ClaudeCopy,
    ask_program,
    gap_in,
    other_copies,
    programs_on_path,
)
from brake.install.entries import hook_settings, needs_every_tool
from brake.install.mod.folder import hook_files, manifest_file, write_files
from brake.install.presence import has_hooks, is_managed
from brake.install.runtime import ensure_runtime
from brake.runs.run import VARIABLE, Run, new_run, runs_in

PLUGINS = "CLAUDE_CODE_PLUGIN_DIRS"
_HAND_OFFS = {
    **dict.fromkeys(("--bg", "--background"), "its background service"),
    **dict.fromkeys(("--cloud", "--environment"), "another machine"),
}
# A session that starts after its run has ended still loads the plugin from the run's folder.
_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class RunStart:
    run: Run
    env: dict[str, str]
    warnings: list[str]


def start_run(budget: int | None, command: Sequence[str], *, strict: bool) -> RunStart:
    env = child_environment()
    outer = runs_in(env.get(VARIABLE, ""))
    position = claude_position(command)
    claude = _claude_to_start("" if position is None else command[position], env)
    # Where the mod then does not load, the session is reported as escaped.
    has_mod = claude.version >= MOD_PROCESS_OPEN if claude else position is None
    if obstacle := next(obstacles(command, env, has_mod=has_mod), None):
        raise BrakeError(f"{obstacle}, so no budget could hold. Remove it and run this again.")
    if claude:
        _refuse_if_too_old(claude, strict=strict)
    run = new_run(budget)
    env[VARIABLE] = " ".join(each.token for each in (*outer, run))
    make_private_folder(run.folder)
    _prune(os.path.dirname(run.folder))
    if is_managed():  # Its hooks and mod are in every session, and may shut a plugin out.
        return RunStart(run, env | ({"BRAKE_STRICT": "true"} if strict else {}), [])

    plugin = _plugin_folder(run)
    if os.pathsep in plugin:
        raise BrakeError(
            f"Claude Code cannot load hooks from {plugin}, which has a `{os.pathsep}` in it. "
            "Set BRAKE_HOME to a folder without one."
        )
    _write_plugin(plugin, strict=strict)
    replaced = {"", *map(_plugin_folder, outer)}
    theirs = [folder for folder in env.get(PLUGINS, "").split(os.pathsep) if folder not in replaced]
    env[PLUGINS] = os.pathsep.join([*theirs, plugin])
    return RunStart(run, env, _older_copies(claude) if position is None else [])


def _claude_to_start(word: str, env: Mapping[str, str]) -> ClaudeCopy | None:
    """The one that the command names by its path, else the one on PATH."""
    programs = [word] if os.path.dirname(word) else programs_on_path(env)
    return ask_program(programs[0]) if programs else None


def _refuse_if_too_old(claude: ClaudeCopy, *, strict: bool) -> None:
    if gap := gap_in(claude, strict=strict):
        raise BrakeError(str(gap))
    # Hooks that `init` put into the settings serve a run as well as its own.
    if claude.version < PLUGIN_DIRS and not has_hooks(os.getcwd()):
        raise BrakeError(
            f"{claude} cannot load a run's hooks. {claude.update_to(PLUGIN_DIRS)}, "
            "or run `brake init --user`."
        )


def _older_copies(on_path: ClaudeCopy | None) -> list[str]:
    """Warnings, since a script may start a copy of its own, as the Agent SDK does."""
    return [
        f"{copy} would escape if this command starts it: runs need {dotted(PLUGIN_DIRS)} or later."
        for copy in other_copies(on_path, None)
        if copy.version < PLUGIN_DIRS and copy.entrypoint.startswith((TERMINAL, "sdk"))
    ]


def claude_position(command: Sequence[str]) -> int | None:
    """Which word names Claude Code, if one does. `timeout` or `env` may come before it."""
    names = (os.path.basename(word) for word in command)
    programs = ("claude", "claude.exe", "claude.cmd")
    return next((index for index, name in enumerate(names) if name in programs), None)


def hand_off(arguments: Sequence[str]) -> str:
    """The flag, if any, by which Claude Code hands its work to what the run cannot bind."""
    options = takewhile(lambda word: word != "--", arguments)
    flag = next((f for word in options if (f := word.partition("=")[0]) in _HAND_OFFS), None)
    return f"{flag}, Claude Code hands the work to {_HAND_OFFS[flag]}" if flag else ""


def obstacles(command: Sequence[str], env: Mapping[str, str], *, has_mod: bool) -> Iterator[str]:
    """What would let the run's sessions spend unseen, as far as can be told before it starts."""
    position = claude_position(command)
    arguments = [] if position is None else command[position:]
    if handed_off := hand_off(arguments):
        yield f"With {handed_off}"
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


def _write_plugin(folder: str, *, strict: bool) -> None:
    runtime, every_tool = ensure_runtime(), needs_every_tool(load_config(os.getcwd(), os.environ))
    hooks = hook_settings(runtime, strict=strict, every_tool=every_tool)
    mod = [*runtime, "hook", "--mod", *(["--strict"] if strict else [])]
    manifest = manifest_file("brake-run", "The hooks and the mod of `brake run`")
    write_files(folder, manifest | hook_files(mod, hooks))


def _plugin_folder(run: Run) -> str:
    return os.path.join(run.folder, "plugin")


def _prune(runs: str) -> None:
    for entry in list(os.scandir(runs)):
        try:
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(entry.path)
        except OSError:
            continue  # Another run is removing it.
