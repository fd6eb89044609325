"""Starting a run: a plugin with our hooks and mod, and the variables that load it."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Sequence
from typing import NamedTuple

from brake.base.errors import BrakeError
from brake.base.files import make_private_folder
from brake.base.processes import child_environment
from brake.config.load import load_config
from brake.install.entries import hook_settings, needs_every_tool
from brake.install.mod.folder import hook_files, manifest_file, write_files
from brake.install.presence import is_managed
from brake.install.runtime import ensure_runtime
from brake.runs.obstacles import PLUGINS, obstacles
from brake.runs.older_claude import Claudes
from brake.runs.run import VARIABLE, Run, current_runs, new_run

# Sessions left in the background go on using their run's folder after the command has ended.
_KEPT_SECONDS = 30 * 24 * 3600


class Launch(NamedTuple):
    run: Run
    command: list[str]
    env: dict[str, str]
    warnings: list[str]


def start_run(budget: int | None, command: Sequence[str], *, strict: bool) -> Launch:
    env = child_environment()
    outer = current_runs()
    if outer and "PATH" in env:
        shims, folders = set(map(_shim_folder, outer)), env["PATH"].split(os.pathsep)
        env["PATH"] = os.pathsep.join(folder for folder in folders if folder not in shims)
    claudes = Claudes(command, env)
    if obstacle := next(obstacles(command, env, has_mod=claudes.loads_mod()), None):
        raise BrakeError(f"{obstacle}, so no budget could hold. Remove it and run this again.")
    claudes.refuse_if_too_old(strict=strict)
    run = new_run(budget)
    env[VARIABLE] = " ".join(each.token for each in (*outer, run))
    make_private_folder(run.folder)
    _prune(os.path.dirname(run.folder))
    if is_managed():  # Its hooks and mod are in every session, and may shut a plugin out.
        return Launch(run, list(command), env | ({"BRAKE_STRICT": "true"} if strict else {}), [])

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
    if claudes.write_shim(_shim_folder(run), plugin):
        env["PATH"] = os.pathsep.join([_shim_folder(run), env["PATH"]])
    return Launch(run, claudes.command_with(plugin), env, claudes.warnings())


def _write_plugin(folder: str, *, strict: bool) -> None:
    runtime, every_tool = ensure_runtime(), needs_every_tool(load_config(os.getcwd()))
    hooks = hook_settings(runtime, strict=strict, every_tool=every_tool)
    mod = [*runtime, "hook", "--mod", *(["--strict"] if strict else [])]
    manifest = manifest_file("brake-run", "The hooks and the mod of `brake run`")
    write_files(folder, manifest | hook_files(mod, hooks))


def _shim_folder(run: Run) -> str:
    return os.path.join(run.folder, "bin")


def _plugin_folder(run: Run) -> str:
    return os.path.join(run.folder, "plugin")


def _prune(runs: str) -> None:
    for entry in list(os.scandir(runs)):
        try:
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(entry.path)
        except OSError:
            continue  # Another run is removing it.
