"""The two settings that load the mod: a marketplace, and the switch of its one plugin."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from brake.base.errors import BrakeError
from brake.claude.folders import claude_folders
from brake.install.current import stable_link
from brake.install.editor import SettingsEditor, Steps
from brake.install.mod.folder import FOLDER, NAME

MARKETPLACE = "brake-runtime"
PLUGIN = f"{NAME}@{MARKETPLACE}"
# With one name for both, a session after `off --managed` would look in the folder that is gone.
MANAGED_MARKETPLACE = "brake-managed"
MANAGED_PLUGIN = f"{NAME}@{MANAGED_MARKETPLACE}"
SOURCE: list[str | int] = ["extraKnownMarketplaces", MARKETPLACE]
SWITCH: list[str | int] = ["enabledPlugins", PLUGIN]


def own_source() -> dict[str, Any]:
    """Written from `~` where it can be, which also suits another machine that gets the settings."""
    folder, home = Path(stable_link(), FOLDER), os.path.expanduser("~")
    is_below = folder.is_relative_to(home) and Path(home) != Path(folder.anchor)
    return source_at(f"~/{folder.relative_to(home).as_posix()}" if is_below else str(folder))


def source_at(folder: str) -> dict[str, Any]:
    return {"source": {"source": "directory", "path": folder}}


def forget_marketplace(marketplace: str) -> None:
    """Claude Code keeps one that settings no longer name, and then fails to update it."""
    notes: dict[str, Steps] = {
        "known_marketplaces.json": [marketplace],
        "installed_plugins.json": ["plugins", f"{NAME}@{marketplace}"],
    }
    for folder in claude_folders():
        for name, steps in notes.items():
            with suppress(BrakeError, OSError, ValueError):
                file = SettingsEditor(os.path.join(folder, "plugins", name))
                if file.get(steps) is not None:
                    file.remove(steps)
                    file.save()
