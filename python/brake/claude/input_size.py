"""How much a prompt or a tool's result adds to a request, with its skills and `@` files."""

import os
import re
from typing import NamedTuple

from brake.budget.estimate import BYTES_PER_TOKEN
from brake.claude.folders import claude_path
from brake.events.event import Event, Prompt, Spawn, ToolResults

# Claude Code passes the model only a preview of a tool result that is longer than this.
_MOST_RESULT_TOKENS = 50_000
# For a skill that is built in or comes from a plugin.
_UNFOUND_SKILL_TOKENS = 10_000
# Claude Code leaves out a larger file, and cuts a longer one.
_MOST_FILE_BYTES = 256 << 10
_MOST_FILE_TOKENS = 25_000
_MOST_MENTIONS = 200
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S*\w))')


class InputSize(NamedTuple):
    tokens: int = 0
    images: int = 0
    loads_tools: bool = False


def input_size(event: Event, root: str) -> InputSize:
    """Of what the event adds to the request that follows. It may read files."""
    projects = list(dict.fromkeys([event.launch_dir, root]))
    match event:
        case Prompt(text=text):
            names = dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text))
            files = sum(_file_tokens(name, event.cwd) for name in list(names)[:_MOST_MENTIONS])
            skill = _skill_tokens(text.split(maxsplit=1)[0], projects) if text[:1] == "/" else 0
            return InputSize(_measure(text).tokens + files + skill)
        case Spawn(tool=tool):
            return _measure(tool.argument("prompt"))
        case ToolResults(tools=tools):
            sizes = [_measure(tool.result) for tool in tools]
            tokens = sum(min(size.tokens, _MOST_RESULT_TOKENS) for size in sizes)
            tokens += sum(
                _skill_tokens(t.argument("skill"), projects) for t in tools if t.name == "Skill"
            )
            return InputSize(
                tokens + _MOST_RESULT_TOKENS * event.oversized,
                sum(size.images for size in sizes),
                any(tool.name == "ToolSearch" for tool in tools),
            )
    return InputSize()


def _measure(value: object) -> InputSize:
    if isinstance(value, str):
        length = len(value) if value.isascii() else len(value.encode())
        return InputSize(int(length / BYTES_PER_TOKEN))
    if isinstance(value, dict) and value.get("type") in ("image", "document"):
        return InputSize(images=1)
    if isinstance(value, dict | list):
        sizes = [_measure(each) for each in (value.values() if isinstance(value, dict) else value)]
        return InputSize(sum(size.tokens for size in sizes), sum(size.images for size in sizes))
    return InputSize()


def _skill_tokens(name: str, projects: list[str]) -> int:
    name = name.removeprefix("/")
    if not name or not name.isprintable() or "/" in name or "\\" in name:
        return 0  # No skill has such a name; a prompt that opens with a path does.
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
