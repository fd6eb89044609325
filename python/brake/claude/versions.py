"""What each version of Claude Code can do. Compare with `version >= FEATURE`."""

Version = tuple[int, ...]

UNKNOWN_EVENTS = (2, 1, 101)
"""Skips a hook event that it does not know. Before, it drops the file, deny rules included."""
HOOK_ARGUMENTS = (2, 1, 139)
"""Passes a hook's `args`. Before, it runs the bare command."""
ROOT_SETTINGS = (2, 1, 211)
"""Reads the root's `settings.local.json` when launched in a subfolder."""
PLUGIN_DIRS = (2, 1, 280)
"""Loads the plugins in `CLAUDE_CODE_PLUGIN_DIRS`. Before, only those after `--plugin-dir`."""
ON_FAILURE = (2, 1, 295)
"""Blocks when a hook with `onFailure` cannot start or times out."""
MOD_PROCESS_OPEN = (2, 1, 340)
"""Has `$.process.open`, by which a mod holds a child process."""

OLDEST_SUPPORTED = HOOK_ARGUMENTS


def parse_version(text: object) -> Version | None:
    """Of `2.1.358 (Claude Code)` or `2.1.358-dev.1`; None for anything else."""
    word = text.partition(" ")[0].partition("-")[0].strip() if isinstance(text, str) else ""
    parts = word.split(".")
    is_version = len(parts) == 3 and all(part.isdecimal() and len(part) < 10 for part in parts)
    return tuple(map(int, parts)) if is_version else None


def dotted(version: Version) -> str:
    return ".".join(map(str, version))
