"""The files that hold brake's budgets, its ledger and its hooks."""

import os
import re
import sys
from fnmatch import fnmatchcase
from typing import Any

from brake.base import paths
from brake.base.text import printable
from brake.claude.folders import claude_path, managed_settings
from brake.claude.settings import LOCAL_NAME, SHARED_NAME
from brake.hooks.guard.settings import SWITCHES, edited, enforcement_of, settings_text

_SETTINGS = (SHARED_NAME, LOCAL_NAME)
_MOST_PATH = 4096
# As Git Bash, Cygwin and WSL write `C:\`.
_SHELL_DRIVE = re.compile(r"^/(?:cygdrive/|mnt/)?([a-zA-Z])(?:/|$)")


class Tampering(Exception):
    """The message completes "this call would"."""


class Protected:
    def __init__(self, root: str, launch_dir: str) -> None:
        self.state = _real(paths.state())
        self.user_config = _real(paths.user_config())
        self.project_config = _real(paths.project_config(root))
        # It can hold an organisation's prices, and only Claude Code has reason to write it.
        self.server_settings = _real(managed_settings()[0])
        folders = {claude_path(), *(os.path.join(f, ".claude") for f in (root, launch_dir))}
        self.settings = {_real(os.path.join(f, name)) for f in folders for name in _SETTINGS}

    @staticmethod
    def locate(word: str, cwd: str) -> str:
        word = re.sub("[\0\ud800-\udfff]", "", word[:_MOST_PATH])
        if sys.platform == "win32":
            word = _SHELL_DRIVE.sub(r"\1:/", word)
        return _real(os.path.join(cwd, os.path.expanduser(word)))

    def check_edit(self, path: str, arguments: dict[str, Any]) -> None:
        """An edit by one of Claude Code's own tools, whose result can be worked out."""
        self._check_own(path)
        if self._is_settings(path):
            before = settings_text(path)
            if enforcement_of(before).is_loosened_by(enforcement_of(edited(before, arguments))):
                raise Tampering(f"change or switch off brake's hooks in {printable(path)}")

    def check_shell(self, pattern: str, whole: bool, command: str | None) -> None:
        """A change by a shell command; `whole` takes in everything under the path.

        With no `command`, the change leaves the content as it is.
        """
        known = (self.state, self.user_config, self.project_config, *sorted(self.settings))
        for path in (pattern, *(file for file in known if _reaches(pattern, file, whole))):
            self._check_own(path)
            if (
                command
                and self._is_settings(path)
                and (enforcement_of(settings_text(path)).hooks or SWITCHES.search(command))
            ):
                raise Tampering(
                    f"overwrite or remove {printable(path)}, on which brake's hooks depend "
                    "(the Edit tool may change other settings there)"
                )

    def _check_own(self, path: str) -> None:
        if _folded(path + os.sep).startswith(_folded(self.state + os.sep)):
            raise Tampering("change brake's state folder")
        named = path.lower().replace(os.sep, "/").endswith(("/.brake", "/.brake/config.json"))
        if named or _folded(path) in map(
            _folded, (self.user_config, self.project_config, self.server_settings)
        ):
            raise Tampering(f"change or remove {printable(path)}")

    def _is_settings(self, path: str) -> bool:
        folder, name = os.path.split(path := _folded(path))
        is_named_so = name in _SETTINGS and folder.endswith(os.sep + ".claude")
        return is_named_so or path in map(_folded, self.settings)


def _real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _folded(path: str) -> str:
    """The usual file systems of macOS and Windows ignore letter case."""
    return path if sys.platform == "linux" else path.lower()


def _reaches(pattern: str, file: str, whole: bool) -> bool:
    """Whether a path with wildcards names `file` or, if `whole`, a folder above it."""
    wanted, parts = _folded(pattern).rstrip(os.sep).split(os.sep), _folded(file).split(os.sep)
    if len(wanted) > len(parts) or (len(wanted) < len(parts) and not whole):
        return False
    return all(map(_matches, wanted, parts)) and os.path.exists(file)


def _matches(pattern: str, name: str) -> bool:
    if pattern == name:
        return True
    if braces := re.fullmatch(r"([^{}]*)\{([^{}]*)\}([^{}]*)", pattern):
        return any(_matches(braces[1] + word + braces[3], name) for word in braces[2].split(","))
    hidden = name.startswith(".") and not pattern.startswith(".")
    return not hidden and bool(set(pattern) & set("*?[")) and fnmatchcase(name, pattern)
