"""Mistakes for which Claude Code drops a whole settings file, our hooks with it.

These are the common settings, as Claude Code 2.1 treats them. It has more.
"""

from collections.abc import Iterator
from typing import Any

_KINDS: dict[Any, str] = {
    str: "text",
    bool: "true or false",
    int | float: "a number",
    list: "a list",
    dict: "an object",
}
_SETTINGS: dict[str, Any] = {
    "alwaysThinkingEnabled": bool,
    "apiKeyHelper": str,
    "attribution": dict,
    "cleanupPeriodDays": int | float,
    "disableAllHooks": bool,
    "enableAllProjectMcpServers": bool,
    "enabledPlugins": dict,
    "env": dict,
    "includeCoAuthoredBy": bool,
    "language": str,
    "model": str,
    "outputStyle": str,
    "permissions": dict,
    "permissions.allow": list,
    "permissions.deny": list,
    "respectGitignore": bool,
    "sandbox": dict,
    "statusLine": dict,
}
# A bad entry under any other event is skipped alone.
_PERMISSION_EVENTS = ("PreToolUse", "PermissionRequest")


def schema_errors(settings: dict[str, Any]) -> Iterator[str]:
    for dotted, kind in _SETTINGS.items():
        parent, _, name = dotted.rpartition(".")
        holder = settings.get(parent) if parent else settings
        if isinstance(holder, dict) and name in holder and not isinstance(holder[name], kind):
            yield f'"{dotted}" must be {_KINDS[kind]}'
    if isinstance(line := settings.get("statusLine"), dict) and "type" not in line:
        yield '"statusLine" must have "type": "command"'
    hooks = settings.get("hooks")
    for event in _PERMISSION_EVENTS if isinstance(hooks, dict) else ():
        groups = settings["hooks"].get(event, [])
        if not (isinstance(groups, list) and all(map(_is_group, groups))):
            example = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}'
            yield f'"hooks.{event}" must be a list of groups like {example}'


def _is_group(group: object) -> bool:
    return (
        isinstance(group, dict)
        and isinstance(group.get("matcher", ""), str)
        and isinstance(group.get("hooks"), list)
        and all(map(_is_entry, group["hooks"]))
    )


def _is_entry(entry: object) -> bool:
    return (
        isinstance(entry, dict)
        and "type" in entry
        and (entry["type"] != "command" or isinstance(entry.get("command"), str))
        and isinstance(entry.get("timeout", 1), int | float)
    )
