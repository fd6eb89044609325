"""Starting a run: a plugin with our hooks, and the variables that bring it to every session."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Sequence

from brake._core import VERSION
from brake.errors import BrakeError
from brake.files import write_json
from brake.install.entries import hook_settings
from brake.install.runtime import ensure_runtime
from brake.processes import child_environment
from brake.runs.run import VARIABLE, Run, current_runs

_PLUGINS = "CLAUDE_CODE_PLUGIN_DIRS"
# Sessions left in the background go on using their run's folder after the command has ended.
_KEPT_SECONDS = 30 * 24 * 3600
_UNCOUNTABLE = {
    "--bare": "runs no hooks",
    "--safe-mode": "runs no hooks",
    "--no-session-persistence": "writes no transcript",
}


def start_run(budget: int, command: Sequence[str], *, strict: bool) -> tuple[Run, dict[str, str]]:
    """The run, and the environment for its command."""
    env = child_environment()
    _refuse_the_uncountable(command, env)
    outer = current_runs()
    run = Run(f"{os.urandom(8).hex()}-{budget}")
    plugin = _plugin_folder(run)
    if os.pathsep in plugin:
        raise BrakeError(
            f"Claude Code cannot load hooks from {plugin}, which has a `{os.pathsep}` in it. "
            "Set BRAKE_HOME to a folder without one."
        )
    manifest = {"name": "brake-run", "version": VERSION, "description": "The hooks of `brake run`"}
    hooks = hook_settings(ensure_runtime(), strict=strict)
    write_json(os.path.join(plugin, ".claude-plugin", "plugin.json"), manifest, durable=False)
    write_json(os.path.join(plugin, "hooks", "hooks.json"), {"hooks": hooks}, durable=False)
    _prune(os.path.dirname(run.folder))

    replaced = {"", *map(_plugin_folder, outer)}
    theirs = [
        folder for folder in env.get(_PLUGINS, "").split(os.pathsep) if folder not in replaced
    ]
    env[_PLUGINS] = os.pathsep.join([*theirs, plugin])
    env[VARIABLE] = " ".join(each.token for each in (*outer, run))
    return run, env


def _plugin_folder(run: Run) -> str:
    return os.path.join(run.folder, "plugin")


def _refuse_the_uncountable(command: Sequence[str], env: dict[str, str]) -> None:
    programs = [os.path.splitext(os.path.basename(word))[0] for word in command]
    arguments = command[programs.index("claude") :] if "claude" in programs else []
    causes = {flag: why for flag, why in _UNCOUNTABLE.items() if flag in arguments}
    if env.get("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "").lower() in ("1", "true", "yes", "on"):
        causes["CLAUDE_CODE_SKIP_PROMPT_HISTORY"] = "writes no transcript"
    for cause, why in causes.items():
        raise BrakeError(f"With {cause}, Claude Code {why}, so no budget could hold. Remove it.")


def _prune(runs: str) -> None:
    for entry in list(os.scandir(runs)):
        try:
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(entry.path)
        except OSError:
            continue  # Another run is removing it.
