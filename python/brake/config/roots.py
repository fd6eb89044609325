"""Which project a folder belongs to."""

from __future__ import annotations

import os

from brake.base import paths
from brake.base.files import read_bytes


def find_root(launch_dir: str) -> str:
    """The nearest folder with a config or a repository, else `launch_dir` itself.

    A git worktree belongs to its main repository. HOME is a project only when launched there.
    """
    return search_root(launch_dir)[0]


def search_root(launch_dir: str) -> tuple[str, list[str]]:
    """The root, and the missing paths that could move it by appearing."""
    start = folder = os.path.realpath(launch_dir)
    home = os.path.realpath(os.path.expanduser("~"))
    absent: list[str] = []

    def exists(path: str) -> bool:
        found = os.path.exists(path)
        if not found:
            absent.append(path)
        return found

    while True:
        git = os.path.join(folder, ".git")
        main = main_repository(git)
        if main and exists(paths.project_config(main)):
            return main, absent
        if exists(paths.project_config(folder)):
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


def worktrees(root: str) -> list[str]:
    listed = os.path.join(root, ".git", "worktrees")
    try:
        names = sorted(os.listdir(listed))
    except OSError:
        return []
    links = [_follow(os.path.join(listed, name, "gitdir")) for name in names]
    return [os.path.dirname(link) for link in links if link]


def main_repository(git: str) -> str | None:
    """None unless `git` is a worktree's link. Submodules and bare repositories have no main."""
    private = _follow(git, "gitdir:")
    common = private and _follow(os.path.join(private, "commondir"))
    if common and os.path.basename(common) == ".git":
        return os.path.realpath(os.path.dirname(common))
    return None


def git_folders(folder: str) -> tuple[str, str] | None:
    """Of the work tree that holds `folder`: git's folder for it alone, and the one all share."""
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == (parent := os.path.dirname(folder)):
            return None
        folder = parent
    if os.path.isdir(git):
        return git, git
    private = _follow(git, "gitdir:")
    if not (private and os.path.isdir(private)):
        return None
    return private, _follow(os.path.join(private, "commondir")) or private


def _follow(link: str, prefix: str = "") -> str | None:
    """The path that one of git's one-line files names."""
    try:
        target = os.fsdecode(read_bytes(link, 8192)).removeprefix(prefix).strip()
    except (OSError, ValueError):
        return None
    return os.path.normpath(os.path.join(os.path.dirname(link), target)) if target else None
