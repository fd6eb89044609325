"""Which managed settings are in force. Claude Code takes them from the first source with any."""

import getpass
import os
import plistlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from brake.base.files import read_object
from brake.claude.folders import managed_settings

if sys.platform == "win32":
    import winreg

_BEHAVIOR = "managedSourcesBehavior"


@dataclass(frozen=True)
class ManagedPolicy:
    where: str
    values: dict[str, Any]


def policies(
    env: Mapping[str, str] = os.environ, *, with_server: bool = True
) -> list[ManagedPolicy]:
    """Strongest first."""
    found: list[ManagedPolicy] = []
    for source in islice(_sources(env), 0 if with_server else 1, None):
        found += source
        if found and found[0].values.get(_BEHAVIOR) != "merge":
            break
    return found


def policy_helper(env: Mapping[str, str] = os.environ) -> ManagedPolicy | None:
    """The source that names a program whose output replaces every other managed setting."""
    server = managed_settings(env)[0]
    for policy in policies(env):
        # The plural has an entry for each system, and only that form may come from the server.
        by_system = policy.values.get("policyHelpers")
        entries = by_system.values() if isinstance(by_system, dict) else ()
        replaces = any(isinstance(e, dict) and e.get("outputBehavior") != "merge" for e in entries)
        if replaces or (policy.values.get("policyHelper") and policy.where != server):
            return policy
    return None


def _sources(env: Mapping[str, str]) -> Iterator[list[ManagedPolicy]]:
    """The server's, the device's, then the files, which count as one."""
    server, *files = (ManagedPolicy(path, read_object(path)) for path in managed_settings(env))
    for source in ([server], *([policy] for policy in _on_the_device()), files):
        yield [policy for policy in source if policy.values.keys() - {"$schema"}]


def _on_the_device() -> list[ManagedPolicy]:
    found: list[ManagedPolicy] = []
    if sys.platform == "darwin":
        folder = Path("/Library/Managed Preferences")
        for place in (folder / getpass.getuser(), folder):
            path = place / "com.anthropic.claudecode.plist"
            with suppress(OSError, ValueError, TypeError):
                found.append(ManagedPolicy(str(path), dict(plistlib.loads(path.read_bytes()))))
    elif sys.platform == "win32":
        name = r"SOFTWARE\Policies\ClaudeCode"
        with (
            suppress(OSError, ValueError, TypeError),
            winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key,
        ):
            text, _ = winreg.QueryValueEx(key, "Settings")
            found.append(ManagedPolicy(rf"HKLM\{name}", dict(orjson.loads(text))))
    return found
