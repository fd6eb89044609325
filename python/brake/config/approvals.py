"""Which of a project's values are the user's own or approved, and which only arrived with it."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from brake._core import digest, sha256
from brake.base import paths
from brake.base.files import read_bytes, read_object, remove, write_atomic, write_json
from brake.base.repository import ignore_private_files, is_tracked, stray_link
from brake.config.keys import LIMITS
from brake.config.layers import last_good_path, remembered
from brake.config.load import stamp

FORMAT_VERSION = 2
_LOCAL_SETTINGS = "settings.local.json"
_NEED_NO_APPROVAL = ("thermostat", "alert")


def approvals_path(root: str) -> str:
    return paths.state("trust", digest(ascii(root)) + ".json")


class Approvals:
    """Values go by name, and are stored as digests, since one may be a secret."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._config = paths.project_config(root)
        self._local_settings = os.path.join(root, ".claude", _LOCAL_SETTINGS)
        stored = read_object(approvals_path(root))
        was_set_up = stored.get("version") != FORMAT_VERSION and _was_set_up(root)
        if was_set_up:
            # Another process may have just left those signs, but it wrote the record first.
            stored = read_object(approvals_path(root))
        self._stored = stored
        self._approved = _table(stored.get("approved"))
        self._arrived = _table(stored.get("arrived"))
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
        fresh = {n: v for n, v in new.items() if self._arrived.get(n) != _digest(v)}
        if not fresh:
            return new
        if self.is_own(path) and stamp(path) == seen:
            self.approve(fresh, by_user=path == self._config)
            new = {name: value for name, value in new.items() if name not in fresh}
        else:
            self._arrived |= {name: _digest(value) for name, value in fresh.items()}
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
            self._arrived.pop(name, None)

    def is_own(self, path: str) -> bool:
        """Whether the file is one that `claim` covered, and no checkout has replaced it.

        Being untracked is not enough, since an archive can bring its own `.git`.
        """
        folder = os.path.dirname(os.path.dirname(path))
        if folder == os.path.realpath(os.path.expanduser("~")):
            return True
        try:
            token = read_bytes(owner_path(self.root), 100).decode("ascii", "replace").strip()
            with_settings = read_bytes(_token_path(token)).strip() == _LOCAL_SETTINGS.encode()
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
        write_atomic(_token_path(token), _LOCAL_SETTINGS.encode() if with_settings else b"")
        remove(owner)  # It may be a link.
        write_atomic(owner, f"{token}\n".encode())
        self.set_by_user = True

    def save(self) -> None:
        record = {
            "version": FORMAT_VERSION,
            "approved": dict(self._approved),
            "arrived": dict(self._arrived),
            "limits": dict(self._limits),
            "predates_trust": self.predates_trust,
            "set_by_user": self.set_by_user,
        }
        if record != self._stored:
            write_json(approvals_path(self.root), record)
            self._stored = record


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
