"""Which of a project's values are the user's own or approved, and which only came with it."""

import glob
import json
import os
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from brake._core import digest, sha256
from brake.base import paths
from brake.base.files import read_bytes, read_object, read_text, remove, write_atomic, write_json
from brake.base.process_info import environment_of
from brake.base.repository import (
    home_folder,
    ignore_private_files,
    is_tracked,
    stray_link,
)
from brake.claude.folders import claude_path, managed_settings
from brake.claude.settings import LOCAL_NAME, SHARED_NAME, settings_sources
from brake.config.keys import LIMITS
from brake.config.layers import file_layer, last_good_path, remembered, stamp

FORMAT_VERSION = 2
_NEED_NO_APPROVAL = ("thermostat", "alert")
_PREFIXES = ("BRAKE_", "CYCLES_")
# These name a file to read, and one to overwrite.
_PATHS = ("CLAUDE_THERMOSTAT_CONFIG", "CLAUDE_COOLDOWN_FILE")
_MOST_NESTED = 8


def approvals_path(root: str) -> str:
    return paths.state("trust", digest(ascii(root)) + ".json")


class Approvals:
    """Values go by name, and are stored as digests, since one may be a secret."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._config = paths.project_config(root)
        self._local_settings = os.path.join(root, ".claude", LOCAL_NAME)
        stored = read_object(approvals_path(root))
        was_set_up = stored.get("version") != FORMAT_VERSION and _was_set_up(root)
        if was_set_up:
            # Another process may have just left those signs, but it wrote the record first.
            stored = read_object(approvals_path(root))
        self._stored = stored
        self._approved = _table(stored.get("approved"))
        self._waiting = _table(stored.get("arrived"))
        """Remembered, so that taking a file out of git approves nothing."""
        self._limits = _table(stored.get("limits"))
        """Those that the user set. A checkout overwrites an ignored file without a word."""
        self.predates_trust = stored.get("predates_trust") is True
        """Outside git, and set up by a release that kept no approvals."""
        self.set_by_user = stored.get("set_by_user") is True or bool(self._limits)
        """The user has written values in the config, so they outlast the file."""
        if stored.get("version") != FORMAT_VERSION and (stored or os.path.exists(self._config)):
            with suppress(OSError):
                if was_set_up:
                    self._adopt_earlier_install()
                self.save()

    def _adopt_earlier_install(self) -> None:
        """0.2 marked no config inside git as the user's, and 0.1 none at all."""
        tracked = is_tracked(self.root, self._config)
        if tracked is None and not self._stored:
            self.predates_trust = True
            self.claim(with_settings=False)
        elif tracked is False:
            self.claim(with_settings=True)

    def unapproved(self, path: str, seen: str, values: Mapping[str, Any]) -> dict[str, Any]:
        """Of the values in the file at `path`, whose stamp was `seen` before they were read.

        Those in a file of the user's own are approved here, so committing it loses none.
        """
        new = {n: v for n, v in values.items() if self._approved.get(n) != _digest(v)}
        fresh = {n: v for n, v in new.items() if self._waiting.get(n) != _digest(v)}
        if not fresh:
            return new
        if self.is_own(path) and stamp(path) == seen:
            self.approve(fresh, by_user=path == self._config)
            new = {name: value for name, value in new.items() if name not in fresh}
        else:
            self._waiting |= {name: _digest(value) for name, value in fresh.items()}
        with suppress(OSError):  # The answer stands, and is worked out again next time.
            self.save()
        return new

    def overwritten(self, values: Mapping[str, Any], waiting: Collection[str]) -> dict[str, Any]:
        """The user's limits that the project's config, now with `values`, has changed or lost."""
        gone = self._limits.keys() - values.keys()
        if gone and os.path.exists(self._config) and self.is_own(self._config):
            self._limits = {n: limit for n, limit in self._limits.items() if n not in gone}
            with suppress(OSError):
                self.save()
        return {n: limit for n, limit in self._limits.items() if n in waiting or n not in values}

    def outlasting(self) -> dict[str, Any]:
        """The user's part of a config whose file is gone."""
        if not self.set_by_user:
            return {}
        last = remembered(self._config)
        named = by_dotted_name(last)
        approved = {n: v for n, v in named.items() if self._approved.get(n) == _digest(v)}
        free = {name: last[name] for name in _NEED_NO_APPROVAL if name in last}
        return nested(approved) | self._limits | free

    def approve(self, values: Mapping[str, Any], *, by_user: bool = False) -> None:
        """`by_user` means that the user wrote them in the config."""
        self.set_by_user |= by_user
        for name, value in values.items():
            self._limits.pop(name, None)
            if by_user and name in LIMITS and value is not None:
                self._limits[name] = value
            self._approved[name] = _digest(value)
            self._waiting.pop(name, None)

    def is_own(self, path: str) -> bool:
        """Whether the file is one that `claim` covered, and no checkout has replaced it.

        Being untracked is not enough, since an archive can bring its own `.git`.
        """
        folder = os.path.dirname(os.path.dirname(path))
        if folder == home_folder():
            return True
        try:
            token = read_bytes(owner_path(self.root), 100).decode("ascii", "replace").strip()
            with_settings = read_bytes(_token_path(token)).strip() == LOCAL_NAME.encode()
        except OSError:
            return False
        is_covered = path == self._config or (with_settings and path == self._local_settings)
        return is_covered and not is_tracked(self.root, path)

    def claim(self, *, with_settings: bool) -> None:
        """A token in both folders shows that brake made the config on this machine.

        The token moves with the project, and another folder put in the same place does not have
        it. `with_settings` covers Claude Code's local settings too.
        """
        owner = owner_path(self.root)
        if stray_link(self.root, owner):
            return
        ignore_private_files(self.root)
        token = os.urandom(16).hex()
        write_atomic(_token_path(token), LOCAL_NAME.encode() if with_settings else b"")
        remove(owner)  # It may be a link.
        write_atomic(owner, f"{token}\n".encode())
        self.set_by_user = True

    def save(self) -> None:
        record = {
            "version": FORMAT_VERSION,
            "approved": dict(self._approved),
            "arrived": dict(self._waiting),
            "limits": dict(self._limits),
            "predates_trust": self.predates_trust,
            "set_by_user": self.set_by_user,
        }
        if record != self._stored:
            write_json(approvals_path(self.root), record)
            self._stored = record


class Override(NamedTuple):
    """A variable that a repository's settings set without approval."""

    values: list[str] | None
    """The repository's, if they are known exactly."""
    own: str | None
    """The value in the user's settings, or in an administrator's."""

    def explains(self, value: str) -> bool:
        return not self.values or value.strip() in self.values


class Unapproved:
    """What a project's files hold that came with it, and that nobody has approved."""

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
        self.overrides: dict[str, Override] = {}
        self._env = env
        self._read_variables(settings_files(root, launch_dir, env))

    def _read_variables(self, projects: list[str]) -> None:
        env = self._env
        own: dict[str, Any] = {}
        theirs: dict[str, list[Any]] = {}
        for path in (claude_path(SHARED_NAME, env=env), *projects):
            seen = stamp(path)
            found, unapproved = _variables_in(path), {}
            if path in projects and found is None and not self.approvals.is_own(path):
                self.unreadable.append(path)
                unapproved = dict.fromkeys(filter(_is_ours, (*env, "BRAKE_RUN")))
            elif path in projects and found:
                named = self.approvals.unapproved(path, seen, self._named(path, found))
                unapproved = {n: v for n, v in found.items() if self._name(path, n) in named}
                # `own_brake_home` has already asked whether the folder in use may be used.
                if unapproved.get("BRAKE_HOME") == paths.state():
                    del unapproved["BRAKE_HOME"]
                self.variables[path] = unapproved
            own |= {name: v for name, v in (found or {}).items() if name not in unapproved}
            for name, value in unapproved.items():
                theirs.setdefault(name, []).append(value)
        for path in reversed(managed_settings(env)) if theirs else ():
            own |= _variables_in(path) or {}
        for name, values in theirs.items():
            # How Claude Code turns anything but plain text into a variable is not documented.
            plain = all(isinstance(value, str) and value.isprintable() for value in values)
            self.overrides[name] = Override(
                [value.strip() for value in values] if plain else None,
                as_text(own[name]) if name in own else None,
            )

    def own_variables(self) -> dict[str, str]:
        """The caller's variables, with the user's own in place of the repository's."""
        own = dict(self._env)
        for name, override in self.overrides.items():
            if name not in own or override.explains(own[name]):
                value = (
                    at_launch(name, override, self._env) if override.own is None else override.own
                )
                own.pop(name, None)
                if value is not None:
                    own[name] = value
        return own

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


def at_launch(name: str, override: Override, env: Mapping[str, str]) -> str | None:
    """The variable as Claude Code was started with it, as far as the system tells."""
    pid = env.get("CLAUDE_PID", "")
    for _ in range(_MOST_NESTED):
        launched = environment_of(int(pid)) if pid.isdecimal() and len(pid) < 10 else {}
        value, pid = launched.get(name), launched.get("CLAUDE_PID", "")
        # A Claude Code that an agent started has the repository's value from its parent.
        if not pid or value is None or not override.explains(value):
            return value
    return None


def by_dotted_name(values: Mapping[str, Any]) -> dict[str, Any]:
    """A config's values in the units that are approved. The thermostat's can loosen nothing."""
    named: dict[str, Any] = {}
    for name, value in values.items():
        if name in ("prices", "team") and isinstance(value, dict | None):
            named |= {f"{name}.{part}": inner for part, inner in (value or {}).items()}
        elif name not in _NEED_NO_APPROVAL:
            named[name] = value
    return named


def nested(named: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `by_dotted_name`."""
    values: dict[str, Any] = {}
    for dotted, value in named.items():
        name, dot, part = dotted.partition(".")
        values[name] = values.get(name, {}) | {part: value} if dot else value
    return values


def owner_path(root: str) -> str:
    return os.path.join(root, ".brake", "owner")


def _was_set_up(root: str) -> bool:
    """By `init`, which registered it, or by `set`, which wrote a private file and read it."""
    try:
        is_private = os.stat(config := paths.project_config(root)).st_mode & 0o777 == 0o600
    except OSError:
        return False
    return is_registered(root) or (is_private and os.path.exists(last_good_path(config)))


def is_registered(root: str) -> bool:
    """Whether `init` was run for the project at this path."""
    entries = glob.glob(os.path.join(glob.escape(paths.state("installs")), "*.json"))
    return any(read_object(entry).get("root") == root for entry in entries)


def _token_path(token: str) -> str:
    return paths.state("trust", "owned", paths.safe_name(token))


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())


def _table(stored: object) -> dict[str, Any]:
    return dict(stored) if isinstance(stored, dict) else {}


def settings_files(root: str, launch_dir: str, env: Mapping[str, str]) -> list[str]:
    """Those of Claude Code's that a project can bring, weakest first."""
    sources = settings_sources(launch_dir, env, root=root)
    return [source.path for source in reversed(sources) if source.is_in_project]


def may_set_home(folder: str) -> bool:
    """A quick look at the project's settings, which may also spell the name with escapes."""
    for path in settings_files(folder, folder, os.environ):
        try:
            text = read_bytes(path).upper()
        except OSError:
            text = b"BRAKE_HOME" if os.path.isfile(path) else b""
        if b"BRAKE_HOME" in text or b"\\U00" in text:
            return True
    return False


def has_local_variables(root: str) -> bool:
    return _variables_in(os.path.join(root, ".claude", LOCAL_NAME)) != {}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _variables_in(path: str) -> dict[str, Any] | None:
    """Ours. None if the file is beyond brake, though Claude Code may read it."""
    try:
        env = json.loads(read_text(path), parse_int=str)["env"].items()
    except (OSError, RecursionError):
        return None if os.path.isfile(path) else {}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
    named = ((name.upper() if sys.platform == "win32" else name, value) for name, value in env)
    return {name: value for name, value in named if _is_ours(name)}


def _is_ours(name: str) -> bool:
    return name.startswith(_PREFIXES) or name in _PATHS
