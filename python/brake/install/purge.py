"""What `brake off --all --purge` deletes."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from brake.base import paths
from brake.base.repository import is_tracked, stray_link
from brake.claude.folders import memories
from brake.install.links import discard
from brake.install.registry import forget_folders, other_installs

# BRAKE_HOME can name a folder that holds other things too, so only these go.
STATE_NAMES = (
    *("ledger.db", "backup.db", "brake.log", "install.lock", "recovery.lock"),
    *("claude-folders.json", "paused.json", "prices.json"),
    *("cooldown", "installs", "last-good", "misses", "raises", "receipts", "runs", "runtime"),
    *("snapshots", "status-lines", "team", "trust", "warned", "wired"),
)


def data_paths(roots: Iterable[str]) -> list[str]:
    """The user's, and those in the projects. A config that git tracks is the project's own."""
    found = [
        str(path)
        for name in STATE_NAMES
        for path in Path(paths.state()).glob(f"{name}*" if "." in name else name)
    ]
    found.append(paths.user_config())
    if not other_installs():
        found += memories()
    for root in roots:
        for name in ("receipts", "config.json", "owner", ".gitignore"):
            path = os.path.join(root, ".brake", name)
            if os.path.exists(path) and not stray_link(root, path) and not is_tracked(root, path):
                found.append(path)
    return [path for path in dict.fromkeys(found) if os.path.lexists(path)]


def purge(doomed: list[str]) -> list[str]:
    """Returns what could not be deleted."""
    forget_folders()
    for path in doomed:
        discard(path)
    for folder in set(map(os.path.dirname, doomed)):
        with suppress(OSError):
            os.rmdir(folder)
    return list(filter(os.path.lexists, doomed))
