"""What a project's files hold that came with its repository, and that nobody has approved."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from brake.base import paths
from brake.base.files import read_bytes
from brake.base.repository import repository_of
from brake.claude.folders import claude_path, managed_settings
from brake.config.approvals import Approvals, by_dotted_name
from brake.config.layers import file_layer
from brake.config.load import stamp

_PREFIXES = ("BRAKE_", "CYCLES_")
# These name a file to read, and one to overwrite.
_PATHS = ("CLAUDE_THERMOSTAT_CONFIG", "CLAUDE_COOLDOWN_FILE")


class Arrived:
    def __init__(self, root: str, launch_dir: str, env: Mapping[str, str]) -> None:
        self.approvals = Approvals(root)
        path = paths.project_config(root)
        seen = stamp(path)
        self.project = file_layer(path, self.approvals.outlasting)
        """All of the project's config."""
        if self.project.is_gone:
            # Another project may have taken this one's place, with a script of the same name.
            self.project.values.pop("notify", None)
        named = by_dotted_name(self.project.values)
        waiting = self.approvals.unapproved(path, seen, named)
        self.kept = self.approvals.overwritten(named, waiting)
        """Limits of the user's that it no longer holds."""
        self.values = dict.fromkeys(self.kept) | waiting
        """Its unapproved part, by dotted name."""
        self.variables: dict[str, dict[str, Any]] = {}
        """Unapproved ones under `env`, by settings file, weakest first."""
        self.unreadable: list[str] = []
        self.displaced: dict[str, dict[str, Any]] = {}
        """For `launch.restore`."""

        own: dict[str, Any] = {}
        theirs: dict[str, list[Any]] = {}
        projects = settings_files(root, launch_dir)
        for path in (claude_path("settings.json"), *projects):
            seen = stamp(path)
            found, unapproved = _variables_in(path), {}
            if path in projects and found is None and not self.approvals.is_own(path):
                self.unreadable.append(path)
                unapproved = dict.fromkeys(filter(_is_ours, (*env, "BRAKE_RUN")))
            elif path in projects and found:
                named = self.approvals.unapproved(path, seen, self._named(path, found))
                unapproved = {n: v for n, v in found.items() if self._name(path, n) in named}
                # `load_config` has already asked whether the folder in use may be used.
                if unapproved.get("BRAKE_HOME", "") == os.environ.get("BRAKE_HOME"):
                    del unapproved["BRAKE_HOME"]
                self.variables[path] = unapproved
            own |= {name: v for name, v in (found or {}).items() if name not in unapproved}
            for name, value in unapproved.items():
                theirs.setdefault(name, []).append(value)
        for path in reversed(managed_settings()) if theirs else ():
            own |= _variables_in(path) or {}
        for name, values in theirs.items():
            # How Claude Code turns anything but plain text into a variable is not documented.
            plain = all(isinstance(value, str) and value.isprintable() for value in values)
            self.displaced[name] = {
                "theirs": [value.strip() for value in values] if plain else None,
                "own": as_text(own[name]) if name in own else None,
            }

    def approve(self) -> None:
        self.approvals.approve(self.values)
        for path, variables in self.variables.items():
            self.approvals.approve(self._named(path, variables))
        self.approvals.save()

    def _named(self, path: str, variables: Mapping[str, Any]) -> dict[str, Any]:
        return {self._name(path, name): value for name, value in variables.items()}

    @staticmethod
    def _name(path: str, variable: str) -> str:
        """Without the folder, so that one approval covers a repository's worktrees."""
        return f"{os.path.basename(path)}:{variable}"


def settings_files(root: str, launch_dir: str) -> list[str]:
    """Those of Claude Code's that a project can bring, weakest first."""
    launch_dir = os.path.realpath(launch_dir)
    folders = dict.fromkeys((launch_dir, repository_of(launch_dir) or root, root))
    files = [os.path.join(launch_dir, ".claude", "settings.json")]
    files += [os.path.join(folder, ".claude", "settings.local.json") for folder in folders]
    return [file for file in files if file != claude_path("settings.json")]


def has_local_variables(root: str) -> bool:
    return _variables_in(os.path.join(root, ".claude", "settings.local.json")) != {}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _variables_in(path: str) -> dict[str, Any] | None:
    """Ours. None if the file is beyond brake, though Claude Code may read it."""
    try:
        text = read_bytes(path).decode("utf-8-sig", "replace")
        env = json.loads(text, parse_int=str)["env"].items()
    except (OSError, RecursionError):
        return None if os.path.isfile(path) else {}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
    named = ((name.upper() if sys.platform == "win32" else name, value) for name, value in env)
    return {name: value for name, value in named if _is_ours(name)}


def _is_ours(name: str) -> bool:
    return name.startswith(_PREFIXES) or name in _PATHS
