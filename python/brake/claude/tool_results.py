"""What a tool call did, apart from what differs every time: for telling a loop from progress."""

import re
from collections.abc import Iterator, Sequence

from brake._core import digest
from brake.base.text import printable
from brake.events.event import Tool

_WAITING_TOOLS = ("Sleep", "Monitor", "TaskOutput", "ScheduleWakeup")
_SHELLS = ("Bash", "PowerShell")
_AGENT_TOOLS = ("Agent", "Task", "SendMessage", "Workflow")
_SHELL_WAIT_MS = 1_000
# An ordinary call to a server can take a second or two.
_SERVER_WAIT_MS = 5_000
# Claude Code saves longer text to a file, so what is longer is an image or the like.
_LONGEST_TEXT = 100_000
_LONGEST_SUMMARY = 55

# These run on every result. Each begins with a fixed text or a digit, which is quick to look for.
_OWN_FILE = re.compile(r"[/\\](?:tasks[/\\][\w-]+\.output|tool-results[/\\][\w-]+\.\w+)")
_TASK_ID = re.compile(r"background (?:with |\()ID: \w+")
_AGENT_IDS = re.compile(
    r"(?:agentId|agent_id|Task ID|Run ID): [\w@-]+|to: '[\w-]+'|\bwf_[\w-]+"
    r'|"(?:msg_id|summary)":"[^"]*"'
    r"|<(usage|task-id|tool-use-id|tools-used-before-summary)>.*?</\1>",
    re.DOTALL,
)
_UNIT = r"(?:[nuµm]?s|secs?|(?:milli)?seconds?|m|mins?|minutes?|h)"
_TIME = re.compile(
    # The first digit is the start of a number, and not of a line's or a column's.
    r"\d(?<![\w.:]\d)(?:"
    r"\d{3}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?"
    r"|\d?:[0-5]\d(?::[0-5]\d)?(?:[.,]\d+)?(?![\d:])"
    rf"|\d*(?:[.,]\d+)? ?{_UNIT}(?: ?\d+(?:\.\d+)?{_UNIT})*\b"
    r")"
)
_NAMED_DURATION = re.compile(r"""(?:uration|lapsed)(?:_?[mM]?s|_seconds)?["':= ]+\d+(?:\.\d+)?""")

_TIMED_OUT = re.compile(r"Command (?:timed out|did not complete within)")
_FAILED = re.compile(r"\s*(?:Exit code [1-9]|Error\b|MCP error|<tool_use_error>)")
# Such a command never ends by itself, so `timeout` is how one says how long to wait.
_FOLLOWS = re.compile(
    r"\b(?:tail|logs|journalctl)\b[^;&|]* (?:-\w*[fF]\b|--follow)|\b(?:watch|wait|inotifywait)\b"
)


def gist_of_calls(tools: Sequence[Tool]) -> str:
    """The same for calls that asked the same and learnt nothing new."""
    return digest(" ".join(sorted(digest(ascii(_gist(tool))) for tool in tools)))


def gist_of_notification(text: str) -> str:
    return digest(ascii(_steady(_AGENT_IDS.sub("", text))))


def is_polling(tool: Tool, took_ms: int) -> bool:
    """Polling is meant to give the same answer until something happens."""
    if tool.name in _WAITING_TOOLS:
        return True
    command, result = tool.argument("command"), next(_texts(tool.result), "")
    if _TIMED_OUT.search(result, 0, 200) or _TASK_ID.search(result, 0, 200):
        return False
    if _sleeps(command.lower()):
        return True
    if tool.name.startswith("mcp__"):
        return took_ms >= _SERVER_WAIT_MS and not _FAILED.match(result)
    if tool.name not in _SHELLS or took_ms < _SHELL_WAIT_MS:
        return False
    if result.startswith("Exit code 124"):
        return bool(_FOLLOWS.search(command))
    return not _FAILED.match(result)


def summary(tool: Tool) -> str:
    """Short enough for a line of a question."""
    keys = ("command", "pattern", "file_path", "url", "description", "to")
    subject = next(filter(None, map(tool.argument, keys)), "")
    text = printable(" ".join(f"{tool.name} {subject[:200]}".split()))
    return text if len(text) <= _LONGEST_SUMMARY else f"{text[: _LONGEST_SUMMARY - 1]}…"


def _gist(tool: Tool) -> object:
    asked = tool.input
    if isinstance(asked, dict):
        # A model words these afresh, and they change nothing.
        labels = ("description", "summary") if tool.name == "SendMessage" else ("description",)
        is_label = tool.name in (*_SHELLS, *_AGENT_TOOLS)
        asked = sorted(each for each in asked.items() if not (is_label and each[0] in labels))
    texts = _texts(tool.result)
    if tool.name in _AGENT_TOOLS:
        texts = (_AGENT_IDS.sub("", text).strip() for text in texts)
    return tool.name, _OWN_FILE.sub("", ascii(asked)), [_steady(text) for text in texts]


def _steady(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        for pattern in (_OWN_FILE, _TASK_ID, _NAMED_DURATION, _TIME):
            text = pattern.sub("", text)
    return text


def _texts(result: object) -> Iterator[str]:
    if isinstance(result, dict):
        for key, value in result.items():
            if key != "type":
                yield from _texts(value)
    elif isinstance(result, list):
        for value in result:
            yield from _texts(value)
    else:
        yield str(result)


def _sleeps(command: str) -> bool:
    return "sleep" in command and any(
        len(words := part.split()) > 1
        and words[0].rpartition("/")[2] in ("sleep", "start-sleep")
        and words[1].strip("0.s")
        for part in re.split(r"[;&|(\n]| do | then ", command)
    )
