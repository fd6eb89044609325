"""Telling what came with a repository from what the user made beside it."""

import os
import subprocess
import sys

from brake.base.files import read_bytes, write_atomic
from brake.base.git import work_tree
from brake.base.processes import child_environment

_GIT_SECONDS = 2
_PRIVATE_FILES = b"/.gitignore\n/install.json\n/owner\n/receipts/\n"


def home_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def repository_of(folder: str) -> str | None:
    """The top of the work tree that holds `folder`.

    A repository of dotfiles at HOME or above says nothing about the projects under it.
    """
    return work_tree(os.path.realpath(folder), below=home_folder())


def is_tracked(root: str, path: str) -> bool | None:
    """Whether git has `path`, or a link or submodule on the way to it from the folder `root`.

    None outside git. True where git cannot say.
    """
    if not (top := repository_of(root)):
        return None
    git = os.path.join(top, ".git")
    # A checkout writes its files first and its index last.
    if os.path.exists(os.path.join(git, "index.lock")):
        return True
    if os.path.isdir(git) and not os.path.exists(os.path.join(git, "index")):
        return False
    named = os.path.join(os.path.realpath(root), os.path.relpath(path, root))
    wanted = {step for end in (named, os.path.realpath(path)) for step in _steps(top, end)}
    listed = _tracked_files(top, wanted) if wanted else set()
    return listed is None or not listed.isdisjoint(step.casefold() for step in wanted)


def stray_link(root: str, path: str) -> str | None:
    """A link on the way to `path` that would lead a write out of the project `root`, and that the
    user may not have made: git has it, or there is no git to ask."""
    places = {step: os.path.join(root, os.path.normpath(step)) for step in _steps(root, path)}
    if not (links := {step: place for step, place in places.items() if os.path.islink(place)}):
        return None
    real, top = os.path.realpath(path), repository_of(root) or os.path.realpath(root)
    inside = _steps(top, real)
    if top == home_folder() or (inside and inside[0].casefold() != ".git"):
        return None
    for step, link in links.items():
        # `init` replaces its record unread, and a user has no reason to link it.
        if step == ".brake/install.json" or is_tracked(root, link) is not False:
            return link
    return None


def refuse_tracked_link(path: str) -> None:
    """For a file that the user names here. Raises OSError if a repository's link leads it away."""
    root = repository_of(os.getcwd())
    if root and stray_link(root, os.path.abspath(path)):
        raise PermissionError(None, "A link in this repository leads out of it", path)


def ignore_private_files(root: str) -> None:
    """Have git ignore all that brake keeps in `.brake/` but the config. Raises OSError."""
    _ignore(os.path.join(root, ".brake"), _PRIVATE_FILES)


def ignore_receipts(root: str) -> bool:
    """Whether git now ignores them, whatever the project's own rules say. Raises OSError."""
    folder = os.path.join(root, ".brake")
    return _ignore(folder, _PRIVATE_FILES) or _ignore(os.path.join(folder, "receipts"), b"*\n")


def _ignore(folder: str, rules: bytes) -> bool:
    """A `.gitignore` that is there already is left alone. Git reads none that is a link."""
    path = os.path.join(folder, ".gitignore")
    if not os.path.lexists(path):
        write_atomic(path, rules, durable=False)
    return not os.path.islink(path) and read_bytes(path) in (rules, b"*\n")


def _steps(top: str, path: str) -> list[str]:
    """`a` and `a/b` for `top/a/b`; nothing for a path elsewhere."""
    prefix = os.path.join(os.path.abspath(top), "")
    path = os.path.abspath(path)
    if not os.path.normcase(path).startswith(os.path.normcase(prefix)):
        return []
    parts = path[len(prefix) :].split(os.sep)
    return ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _tracked_files(top: str, steps: set[str]) -> set[str] | None:
    """Those at or under the steps, in lower case, as many file systems ignore it."""
    env = {name: v for name, v in child_environment().items() if not name.startswith("GIT_")}
    # Only whole paths are searched, so that a `git` of the repository's own is never run.
    name = "git.exe" if sys.platform == "win32" else "git"
    folders = filter(os.path.isabs, [*os.get_exec_path(), *os.defpath.split(os.pathsep)])
    programs = (os.path.join(folder, name) for folder in folders)
    if not (git := next(filter(os.path.isfile, programs), None)):
        return None
    # Naming the folder lets git read a repository that another user owns.
    command = [git, "--git-dir=.git", "--work-tree=.", "-c", "core.fsmonitor=", "ls-files", "-z"]
    command += [f":(icase,literal){step}" for step in steps]
    try:
        listing = subprocess.check_output(
            command,
            cwd=top,
            env=env,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return set(os.fsdecode(listing).casefold().split("\0"))
