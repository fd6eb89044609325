"""Reading transcripts from Python. Spend is counted by the extension; this is for all else."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from brake._core import parse_json

Entry = dict[str, Any]
"""One line of a transcript."""
_Path = str | os.PathLike[str]

LONGEST_LINE = 64 << 20
TAIL_BYTES = 4 << 20
HEAD_BYTES = 8 << 20
_BLOCK = 128 << 10
_OF_THE_CONVERSATION = (b'"user"', b'"assistant"', b"compact_boundary")


def entries(path: _Path, marks: Sequence[bytes] = (), most: int | None = None) -> Iterator[Entry]:
    """From the start, in the first `most` bytes. Nothing if the file cannot be read.

    With `marks`, only the lines that hold one of them are parsed.
    """
    try:
        with open(path, "rb", buffering=_BLOCK) as file:
            while (most is None or file.tell() < most) and (
                line := file.readline(most or LONGEST_LINE)
            ):
                if entry := _parse(line, marks):
                    yield entry
    except OSError:
        return


def newest_entries(
    path: _Path, marks: Sequence[bytes] = (), most: int = TAIL_BYTES
) -> Iterator[Entry]:
    """Like `entries`, backwards over the last `most` bytes, and only as far as the caller goes."""
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.seek(0, os.SEEK_END)
            limit = max(0, start - most)
            cut = b""
            while start > limit:
                size = min(max(_BLOCK, len(cut)), start - limit)
                start = file.seek(start - size)
                lines = (file.read(size) + cut).split(b"\n")
                cut = lines.pop(0) if start else b""
                for line in reversed(lines):
                    if entry := _parse(line, marks):
                        yield entry
    except OSError:
        return


def transcript_tail(path: _Path, most: int) -> bytes:
    """The last `most` bytes, for a search that parses little. Raises OSError."""
    with open(path, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - most))
        return file.read(most)


def main_entries(path: _Path, most: int | None = None) -> Iterator[Entry]:
    """The main agent's messages, and the boundaries that compactions leave."""
    return filter(_is_main, entries(path, _OF_THE_CONVERSATION, most))


def newest_main_entries(path: _Path) -> Iterator[Entry]:
    return filter(_is_main, newest_entries(path, _OF_THE_CONVERSATION))


def lacks_answer(path: _Path) -> bool:
    """Whether the file ends on a prompt or a tool call, with the turn's answer still to come."""
    last = next(newest_main_entries(path), None)
    if not last or last["type"] == "user":
        return True
    return any(block.get("type") == "tool_use" for block in blocks(last))


def compacted_since_last_call(path: _Path) -> bool:
    kinds = (entry["type"] for entry in newest_main_entries(path))
    return next((kind != "assistant" for kind in kinds if kind != "user"), False)


def launch_folder(path: _Path) -> str:
    """Empty if none of the first lines names one."""
    folders = (entry.get("cwd") for entry in entries(path, [b'"cwd"'], HEAD_BYTES))
    return next((f for f in folders if isinstance(f, str) and "\0" not in f), "")


def session_files(places: Iterable[str]) -> dict[str, str]:
    """The main transcripts among files or under folders, by the session that their names give."""
    found = {}
    for place in places:
        files = [(os.path.basename(place), place)]
        for folder, subfolders, names in os.walk(place):
            subfolders[:] = [name for name in subfolders if name != "subagents"]
            start = os.path.join(folder, "")
            files += [(name, start + name) for name in names]
        for name, path in files:
            if name.endswith(".jsonl") and not name.startswith("agent-"):
                found[name.removesuffix(".jsonl")] = path
    return found


def time_ms(entry: Entry) -> int:
    """0 if it has no usable time."""
    try:
        return round(datetime.fromisoformat(str(entry.get("timestamp"))).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return 0


def member(value: dict[str, Any], key: str) -> dict[str, Any]:
    """Empty unless it is an object."""
    found = value.get(key)
    return found if isinstance(found, dict) else {}


def blocks(entry: Entry) -> list[dict[str, Any]]:
    return as_blocks(member(entry, "message").get("content"))


def as_blocks(content: object) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def text_of(content: Iterable[dict[str, Any]], between: str = "") -> str:
    return between.join(str(block.get("text")) for block in content if block.get("type") == "text")


def _parse(line: bytes, marks: Sequence[bytes]) -> Entry | None:
    if marks and not any(mark in line for mark in marks):
        return None
    try:
        entry = parse_json(line)
    except ValueError:
        return None
    return entry if isinstance(entry, dict) else None


def _is_main(entry: Entry) -> bool:
    if entry.get("isSidechain"):
        return False
    if entry.get("type") == "system":
        return entry.get("subtype") == "compact_boundary"
    return entry.get("type") in ("user", "assistant")
