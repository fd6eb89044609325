"""Work trees and repositories, from git's own files: running git would be too slow for a hook."""

import os

from brake.base.files import read_bytes


def work_tree(folder: str, *, below: str | None = None) -> str | None:
    """The top of the one that holds `folder`. The search ends if it comes to `below`."""
    while folder != below:
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        if folder == (parent := os.path.dirname(folder)):
            break
        folder = parent
    return None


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
    if not (top := work_tree(folder)):
        return None
    if os.path.isdir(git := os.path.join(top, ".git")):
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
