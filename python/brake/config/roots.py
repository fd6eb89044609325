"""Which project a folder belongs to."""

import os

from brake.base import paths
from brake.base.git import main_repository, worktrees
from brake.base.repository import home_folder
from brake.config.layers import sets_anything
from brake.config.trust import Approvals, approvals_path


def find_root(launch_dir: str) -> str:
    """The nearest folder with a config or a repository, else `launch_dir` itself.

    A git worktree belongs to its main repository. HOME is a project only when launched there.
    """
    return search_root(launch_dir)[0]


def search_root(launch_dir: str) -> tuple[str, list[str]]:
    """The root, and the missing paths that could move it by appearing."""
    start = folder = os.path.realpath(launch_dir)
    home = home_folder()
    absent: list[str] = []

    def exists(path: str) -> bool:
        found = os.path.exists(path)
        if not found:
            absent.append(path)
        return found

    def has_config(folder: str) -> bool:
        return exists(paths.project_config(folder)) or (
            os.path.exists(approvals_path(folder)) and sets_anything(Approvals(folder).outlasting())
        )

    while True:
        git = os.path.join(folder, ".git")
        main = main_repository(git)
        if main and has_config(main):
            return main, absent
        if has_config(folder):
            return folder, absent
        if exists(git):
            return main or folder, absent
        parent = os.path.dirname(folder)
        if parent == folder or home in (folder, parent):
            return start, absent
        folder = parent


def project_roots(root: str) -> list[str]:
    """The root, and its git worktrees that lie outside it."""
    return [root, *(folder for folder in worktrees(root) if not folder.startswith(root + os.sep))]
