"""Quick looks into Claude Code's own files: its records, and agents' definitions."""

import os
import re
from typing import Any

from brake.base.files import read_object

_MOST_MARKDOWN_BYTES = 4 << 20


def process_record(config_folder: str, pid: int) -> dict[str, Any]:
    """What a process publishes for as long as it has a session."""
    return read_object(os.path.join(config_folder, "sessions", f"{pid}.json"))


def read_claude_state() -> dict[str, Any]:
    """Its account and MCP servers. The file grows with every project."""
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~")
    return read_object(os.path.join(folder, ".claude.json"), most=1 << 28)


def read_markdown(path: str | os.PathLike[str]) -> str:
    """Empty for anything but a readable file."""
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_MARKDOWN_BYTES)
    except (OSError, ValueError):
        return ""


def front_matter(text: str, key: str) -> str:
    """A YAML value in the head of an agent, skill or rule, with its indented lines joined."""
    head = text[3:].partition("\n---")[0] if text.startswith("---") else ""
    found = re.search(rf"^{key}:[ \t]*(?:[>|][-+]?)?(.*(?:\n(?:[ \t-].*)?$)*)", head, re.MULTILINE)
    return " ".join(found[1].split()).strip("\"'") if found else ""
