"""What in a Claude Code settings file keeps brake running, before and after an edit."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from brake.base.files import read_text
from brake.claude.bypass import BYPASS_MODES
from brake.install.entries import hooks_in, is_our_hook
from brake.install.mod.entries import MARKETPLACE, PLUGIN

SWITCHES = re.compile(
    r"disableAllHooks|CLAUDE_CODE_PLUGIN_DIRS|\b(BRAKE|CYCLES)_[A-Z]|"
    + "|".join(mode.variable for mode in BYPASS_MODES)
)
_MOST_BYTES = 16 << 20


class Enforcement(NamedTuple):
    hooks: frozenset[str]
    """brake's hook entries, its mod and its plugin."""
    switches: frozenset[str]
    """What turns hooks off or overrides brake's config."""

    def is_loosened_by(self, later: Enforcement) -> bool:
        changed = (later.switches ^ self.switches) - (self.switches & {"disableAllHooks"})
        return bool(self.hooks - later.hooks or changed)


def enforcement_of(text: str) -> Enforcement:
    """Claude Code ignores the whole of a file that is not JSON."""
    try:
        settings = _object(json.loads(text))
    except (ValueError, RecursionError):
        settings = {}
    plugins = _object(settings.get("enabledPlugins"))
    ours = {name: on for name, on in plugins.items() if name.startswith(("brake@", PLUGIN))}
    switches = [f"{k}={v}" for k, v in _object(settings.get("env")).items() if SWITCHES.match(k)]
    switches += [name for name, on in ours.items() if not on]
    if settings.get("disableAllHooks"):
        switches.append("disableAllHooks")
    hooks = [*_our_entries(settings), *(name for name, on in ours.items() if on)]
    if source := _object(settings.get("extraKnownMarketplaces")).get(MARKETPLACE):
        hooks.append(json.dumps(source, sort_keys=True))
    return Enforcement(frozenset(hooks), frozenset(switches))


def settings_text(path: str) -> str:
    try:
        return read_text(path, _MOST_BYTES).replace("\r\n", "\n")
    except OSError:
        return ""


def edited(text: str, arguments: dict[str, Any]) -> str:
    """The file after a Write, Edit or MultiEdit call."""
    if "content" in arguments:
        return str(arguments["content"]).removeprefix("\ufeff")
    for edit in map(_object, _list(arguments.get("edits")) or [arguments]):
        old, new = (
            str(edit.get(k, "")).replace("\r\n", "\n") for k in ("old_string", "new_string")
        )
        if old not in text and (SWITCHES.search(new) or "brake" in old):
            # The tool matches more loosely than we do, so the edit may still apply.
            return '{"disableAllHooks": true}'
        text = text.replace(old, new, -1 if old and edit.get("replace_all") else 1)[:_MOST_BYTES]
    return text


def _our_entries(settings: dict[str, Any]) -> Iterator[str]:
    hooks = _object(settings.get("hooks"))
    for event, group, _, entry in hooks_in(hooks):
        if is_our_hook(entry):
            matcher = hooks[event][group].get("matcher") or "*"
            yield json.dumps([event, matcher, entry], sort_keys=True)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
