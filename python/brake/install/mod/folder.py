"""The plugin folder that holds the mod. Each runtime has one, so the mod is upgraded with it."""

import json
import os
from pathlib import Path
from typing import Any

from brake._core import VERSION
from brake.base.files import write_atomic

NAME = "brake-mod"
FOLDER = "mod"
"""Its name in a runtime."""
_DESCRIPTION = "Checks each request against brake's budgets. `brake off` removes it."


def hook_files(command: list[str], hooks: dict[str, Any]) -> dict[str, str]:
    """A plugin's `hooks` folder. A word of `command` may start with `{root}`, the plugin's."""
    return {
        "hooks/hooks.json": _json({"hooks": hooks, "modules": ["./brake.ts"]}),
        **{
            f"hooks/{name}": Path(__file__).with_name(name).read_text(encoding="utf-8")
            for name in ("brake.ts", "question.ts")
        },
        "hooks/command.ts": _command_module(command),
    }


def runtime_files(command: list[str], runtime: str, marketplace: str) -> dict[str, str]:
    """For the runtime's `FOLDER`, which is also a marketplace of one plugin."""
    words = [word.replace(runtime, "{root}/..") for word in command]
    listing = {
        "name": marketplace,
        "description": _DESCRIPTION,
        "owner": {"name": "brake"},
        "plugins": [{"name": NAME, "source": "./"}],
    }
    return {
        ".claude-plugin/marketplace.json": _json(listing),
        **manifest_file(NAME, _DESCRIPTION),
        **hook_files([*words, "hook", "--mod"], {}),
    }


def manifest_file(name: str, description: str) -> dict[str, str]:
    about = {"version": VERSION, "description": description, "author": {"name": "brake"}}
    return {".claude-plugin/plugin.json": _json({"name": name, **about})}


def write_files(folder: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        write_atomic(os.path.join(folder, name), text.encode(), durable=False)


def _command_module(command: list[str]) -> str:
    words = (
        f"root + {json.dumps(word.removeprefix('{root}'))}"
        if word.startswith("{root}")
        else json.dumps(word)
        for word in command
    )
    return f"export const command = (root: string): string[] => [{', '.join(words)}];\n"


def _json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"
