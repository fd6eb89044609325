"""The main thread's rows in a transcript: all of them, or only the last few calls' worth."""

from __future__ import annotations

from brake._core import parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Row = dict[str, Any]

MOST_LINE_BYTES = 64 << 20
MOST_TAIL_BYTES = 4 << 20
_MOST_TAIL_CALLS = 90
_BLOCK = 128 << 10


def all_rows(path: str) -> Iterator[Row]:
    """Nothing if the file is gone."""
    try:
        with open(path, "rb", buffering=_BLOCK) as file:
            while line := file.readline(MOST_LINE_BYTES):
                if row := _parse(line):
                    yield row
    except OSError:
        return


def newest_rows(path: str) -> Iterator[Row]:
    """Newest first, reading only as far back as the caller goes."""
    try:
        with open(path, "rb", buffering=0) as file:
            start = file.seek(0, 2)
            limit = max(0, start - MOST_TAIL_BYTES)
            cut = b""
            while start > limit:
                size = min(max(_BLOCK, len(cut)), start - limit)
                start = file.seek(start - size)
                lines = (file.read(size) + cut).split(b"\n")
                cut = lines.pop(0) if start else b""
                for line in reversed(lines):
                    if row := _parse(line):
                        yield row
    except OSError:
        return


def last_rows(path: str, count: int) -> list[Row]:
    """Oldest first, reaching back over `count` calls and `count` tool calls."""
    rows, tools = [], 0
    calls: set[str] = set()
    for row in newest_rows(path):
        if row["type"] == "assistant":
            call = str(field(row, "message").get("id"))
            enough = count if tools >= count else _MOST_TAIL_CALLS
            if call not in calls and len(calls) >= enough:
                break
            calls.add(call)
            tools += sum(block.get("type") == "tool_use" for block in blocks(row))
        rows.append(row)
    return rows[::-1]


def lacks_answer(path: str) -> bool:
    """Whether the file ends on a prompt or a tool call, with the turn's answer still to come."""
    row = next(newest_rows(path), None)
    return not row or row["type"] == "user" or any(b.get("type") == "tool_use" for b in blocks(row))


def compacted_since_last_call(path: str) -> bool:
    for row in newest_rows(path):
        if row["type"] != "user":
            return bool(row["type"] != "assistant")
    return False


def row_ms(row: Row) -> int:
    """0 if it has no usable time."""
    from datetime import datetime

    try:
        return round(datetime.fromisoformat(str(row.get("timestamp"))).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return 0


def field(value: Row, key: str) -> Row:
    found = value.get(key)
    return found if isinstance(found, dict) else {}


def blocks(row: Row) -> list[Row]:
    return as_blocks(field(row, "message").get("content"))


def as_blocks(content: object) -> list[Row]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def _parse(line: bytes) -> Row | None:
    """Keeps user and assistant rows, and the boundary that compaction leaves."""
    if b'"user"' not in line and b'"assistant"' not in line and b"compact_boundary" not in line:
        return None
    try:
        row = parse_json(line)
    except ValueError:
        return None
    if not isinstance(row, dict) or row.get("isSidechain"):
        return None
    kind = row.get("type")
    if kind == "system":
        return row if row.get("subtype") == "compact_boundary" else None
    return row if kind in ("user", "assistant") else None
