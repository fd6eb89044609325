"""The size of what Claude Code adds to a request unseen by hooks: skills and `@` files."""

from __future__ import annotations

import os
import re

from brake.budget.estimate import BYTES_PER_TOKEN
from brake.claude.folders import claude_path

# For a skill that is built in or comes from a plugin.
_UNFOUND_SKILL_TOKENS = 10_000
# Claude Code leaves out a larger file, and cuts a longer one.
_MOST_FILE_BYTES = 256 << 10
_MOST_FILE_TOKENS = 25_000
_MOST_MENTIONS = 200
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S*\w))')


def prompt_tokens(prompt: str, cwd: str, root: str) -> int:
    typed = skill_tokens(prompt.split(maxsplit=1)[0], root) if prompt.startswith("/") else 0
    names = dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(prompt))
    return typed + sum(_file_tokens(name, cwd) for name in list(names)[:_MOST_MENTIONS])


def skill_tokens(name: str, root: str) -> int:
    name = name.removeprefix("/")
    if not name or not name.isprintable() or "/" in name or "\\" in name:
        return 0  # No skill has such a name; a prompt that opens with a path does.
    projects = dict.fromkeys([os.environ.get("CLAUDE_PROJECT_DIR") or root, root])
    tops = [claude_path(), *(os.path.join(project, ".claude") for project in projects)]
    places = [("skills", name, "SKILL.md"), ("commands", *f"{name}.md".split(":"))]
    files = [os.path.join(top, *place) for top in tops for place in places]
    sizes = [os.path.getsize(file) for file in files if os.path.isfile(file)]
    return int(max(sizes) / BYTES_PER_TOKEN) if sizes else _UNFOUND_SKILL_TOKENS


def _file_tokens(name: str, cwd: str) -> int:
    # On Windows, two leading slashes would reach over the network.
    if not name.isprintable() or not name[:2].strip("/\\"):
        return 0
    file = os.path.join(cwd, os.path.expanduser(name))
    size = os.path.getsize(file) if os.path.isfile(file) else 0
    return min(int(size / BYTES_PER_TOKEN), _MOST_FILE_TOKENS) if size <= _MOST_FILE_BYTES else 0
