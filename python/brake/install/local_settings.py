"""Where Claude Code looks for a project's local settings."""

from __future__ import annotations

import os
import sys

from brake.base.git import main_repository, work_tree


def local_settings_folders(launch_dir: str) -> list[str]:
    """Those whose `.claude/settings.local.json` it reads, strongest first."""
    root = repository_root(launch_dir)
    is_read = root != launch_dir and root and not why_root_is_skipped(root)
    return [root, launch_dir] if root and is_read else [launch_dir]


def repository_root(launch_dir: str) -> str | None:
    """Claude Code's idea of it: a worktree's is the main one, and brake's configs do not count."""
    top = work_tree(os.path.realpath(launch_dir))
    return top and (main_repository(os.path.join(top, ".git")) or top)


def why_root_is_skipped(repository: str) -> str | None:
    """Why a session launched below it does not get its local settings; None if it does."""
    if sys.platform == "win32":
        return "this is Windows"
    if repository == os.path.realpath(os.path.expanduser("~")):
        return "the repository is your home folder"
    for path in (repository, *(os.path.join(repository, name) for name in (".git", ".claude"))):
        if os.path.lexists(path) and os.lstat(path).st_uid != os.geteuid():
            return f"another user owns {path}"
    return None
