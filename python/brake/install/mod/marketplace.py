"""Claude Code keeps a marketplace that settings no longer name, and then fails to update it."""

import os
from contextlib import suppress

from brake.base.errors import BrakeError
from brake.claude.folders import claude_folders
from brake.install.mod.folder import NAME
from brake.install.settings import Settings, Steps


def forget_marketplace(marketplace: str) -> None:
    notes: dict[str, Steps] = {
        "known_marketplaces.json": [marketplace],
        "installed_plugins.json": ["plugins", f"{NAME}@{marketplace}"],
    }
    for folder in claude_folders():
        for name, steps in notes.items():
            with suppress(BrakeError, OSError, ValueError):
                file = Settings(os.path.join(folder, "plugins", name))
                if file.get(steps) is not None:
                    file.remove(steps)
                    file.save()
