"""How much a prompt or a tool's result adds to a request, with its skills and `@` files."""

import base64
import os
import re
from typing import NamedTuple

from brake.claude.folders import claude_path
from brake.claude.tokens import MOST_IMAGE_TOKENS, image_tokens, pdf_tokens, text_tokens
from brake.events.event import Event, Prompt, Spawn, Tool, ToolResults

# Claude Code passes the model only a preview of a tool result that is longer than this.
_MOST_RESULT_TOKENS = 50_000
# For a skill that is built in or comes from a plugin.
_UNFOUND_SKILL_TOKENS = 10_000
# Claude Code leaves out a larger file, and cuts a longer one.
_MOST_FILE_BYTES = 256 << 10
_MOST_FILE_TOKENS = 25_000
_MOST_PDF_BYTES = 32 << 20
_IMAGE_FILES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
# Enough base64 to reach an image's sides.
_IMAGE_HEAD = 1 << 17
_MOST_MENTIONS = 200
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S*\w))')


class InputSize(NamedTuple):
    tokens: int = 0
    loads_tools: bool = False


def input_size(event: Event, root: str) -> InputSize:
    """Of what the event adds to the request that follows. It may read files."""
    projects = list(dict.fromkeys([event.launch_dir, root]))
    match event:
        case Prompt(text=text):
            names = dict.fromkeys(quoted or bare for quoted, bare in _MENTION.findall(text))
            files = sum(_file_tokens(name, event.cwd) for name in list(names)[:_MOST_MENTIONS])
            skill = _skill_tokens(text.split(maxsplit=1)[0], projects) if text[:1] == "/" else 0
            return InputSize(_text_tokens(text) + files + skill)
        case Spawn(tool=tool):
            return InputSize(_text_tokens(tool.argument("prompt")))
        case ToolResults(tools=tools):
            tokens = sum(_result_tokens(tool, event.cwd) for tool in tools)
            tokens += sum(
                _skill_tokens(t.argument("skill"), projects) for t in tools if t.name == "Skill"
            )
            return InputSize(
                tokens + _MOST_RESULT_TOKENS * event.oversized,
                any(tool.name == "ToolSearch" for tool in tools),
            )
    return InputSize()


def _result_tokens(tool: Tool, cwd: str) -> int:
    text, media = _measure(tool.result)
    path = tool.argument("file_path")
    # A PDF that is read whole follows the result, which only names it.
    if tool.name == "Read" and not media and path.lower().endswith(".pdf"):
        media = _file_tokens(path, cwd) if "PDF file read" in str(tool.result) else 0
    return min(text, _MOST_RESULT_TOKENS) + media


def _measure(value: object) -> tuple[int, int]:
    """The tokens of its text, and those of its images and documents."""
    if isinstance(value, str):
        return _text_tokens(value), 0
    if isinstance(value, dict) and value.get("type") in ("image", "document"):
        source = value.get("source")
        data = source.get("data") if isinstance(source, dict) else None
        return 0, _media_tokens(data if isinstance(data, str) else "", value["type"] == "image")
    if isinstance(value, dict | list):
        sizes = [_measure(each) for each in (value.values() if isinstance(value, dict) else value)]
        return sum(text for text, _ in sizes), sum(media for _, media in sizes)
    return 0, 0


def _text_tokens(text: str) -> int:
    return text_tokens(text.encode())


def _media_tokens(encoded: str, is_image: bool) -> int:
    try:
        data = base64.b64decode(encoded[:_IMAGE_HEAD] if is_image else encoded)
    except ValueError:
        return MOST_IMAGE_TOKENS if is_image else _text_tokens(encoded)
    return image_tokens(data) if is_image else pdf_tokens(data)


def _skill_tokens(name: str, projects: list[str]) -> int:
    name = name.removeprefix("/")
    if not name or not name.isprintable() or "/" in name or "\\" in name:
        return 0  # No skill has such a name; a prompt that opens with a path does.
    tops = [claude_path(), *(os.path.join(project, ".claude") for project in projects)]
    places = [("skills", name, "SKILL.md"), ("commands", *f"{name}.md".split(":"))]
    files = [os.path.join(top, *place) for top in tops for place in places]
    sizes = [text_tokens(_head(file, _MOST_PDF_BYTES)) for file in files if os.path.isfile(file)]
    return max(sizes, default=_UNFOUND_SKILL_TOKENS)


def _file_tokens(name: str, cwd: str) -> int:
    # On Windows, two leading slashes would reach over the network.
    if not name.isprintable() or not name[:2].strip("/\\"):
        return 0
    file = os.path.join(cwd, os.path.expanduser(name))
    if not os.path.isfile(file):
        return 0
    if name.lower().endswith(".pdf"):
        return pdf_tokens(_head(file, _MOST_PDF_BYTES))
    if name.lower().endswith(_IMAGE_FILES):
        return image_tokens(_head(file, _IMAGE_HEAD))
    if os.path.getsize(file) > _MOST_FILE_BYTES:
        return 0
    return min(text_tokens(_head(file, _MOST_FILE_BYTES)), _MOST_FILE_TOKENS)


def _head(file: str, size: int) -> bytes:
    try:
        with open(file, "rb") as opened:
            return opened.read(size)
    except OSError:
        return b""  # Claude Code cannot read it either.
