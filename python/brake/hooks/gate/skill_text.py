"""The size of a skill that is about to be loaded. No hook input holds its text."""

from __future__ import annotations

import os

from brake import paths
from brake.budget.estimate import BYTES_PER_TOKEN

# For a skill that is built in or comes from a plugin.
_UNFOUND_TOKENS = 10_000


def skill_tokens(name: str, root: str) -> int:
    name = name.removeprefix("/")
    if not name or not name.isprintable() or "/" in name or "\\" in name:
        return 0  # No skill has such a name; a prompt that opens with a path does.
    projects = dict.fromkeys([os.environ.get("CLAUDE_PROJECT_DIR") or root, root])
    tops = [paths.claude(), *(os.path.join(project, ".claude") for project in projects)]
    places = [("skills", name, "SKILL.md"), ("commands", *f"{name}.md".split(":"))]
    files = [os.path.join(top, *place) for top in tops for place in places]
    sizes = [os.path.getsize(file) for file in files if os.path.isfile(file)]
    return int(max(sizes) / BYTES_PER_TOKEN) if sizes else _UNFOUND_TOKENS
