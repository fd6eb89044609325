"""Plain tables that fit the terminal. Drawing one with rich would take longer than the report."""

import os
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from brake.base.text import printable

BOLD, DIM, RED, YELLOW = "1", "2", "31", "33"
_GAP = "  "


class Column(NamedTuple):
    heading: str
    right: bool = False
    narrowest: int | None = None
    """How far its text may be cut; None for never."""


class Row(NamedTuple):
    cells: Sequence[str]
    style: str = ""
    ruled: bool = False
    """With a line above it."""


def screen_width() -> int:
    """80 in a pipe, unless COLUMNS says otherwise."""
    columns = os.environ.get("COLUMNS", "")
    try:
        width = int(columns) if columns else os.get_terminal_size().columns
    except (OSError, ValueError):
        width = 0
    return max(width or 80, 20)


def fits(columns: Sequence[Column], rows: Sequence[Row]) -> bool:
    return _across(_widths(columns, rows)) <= screen_width()


def draw(columns: Sequence[Column], rows: Sequence[Row]) -> list[str]:
    widths = _widths(columns, rows)
    rule = _styled("-" * _across(widths), DIM)
    lines: list[str] = []
    for row in [Row([column.heading for column in columns], BOLD), *rows]:
        if row.ruled or len(lines) == 1:
            lines.append(rule)
        cells = map(_cell, row.cells, columns, widths)
        lines.append(_styled(_GAP.join(cells).rstrip(), row.style))
    return lines


def draw_plain(columns: Sequence[Column], rows: Sequence[Row]) -> list[str]:
    """With no rules or styles, for text that Claude Code shows."""
    widths, heading = _widths(columns, rows), Row([column.heading for column in columns])
    return [_GAP.join(map(_cell, row.cells, columns, widths)).rstrip() for row in (heading, *rows)]


def draw_markdown(columns: Sequence[Column], rows: Sequence[Row]) -> list[str]:
    """The cells are Markdown already."""
    headings = [column.heading for column in columns]
    rule = ["---:" if column.right else "---" for column in columns]
    return [f"| {' | '.join(cells)} |" for cells in (headings, rule, *(row.cells for row in rows))]


def paragraphs(texts: Iterable[str], indent: str = "") -> list[str]:
    """Notes to put under a table, after an empty line."""
    width = screen_width() - len(indent)
    lines = [indent + printable(line) for text in texts for line in _wrap(printable(text), width)]
    return ["", *lines] if lines else []


def _wrap(text: str, width: int) -> list[str]:
    """A command in backticks stays on one line, so that it can be copied."""
    if _length(text) > len(text) and any(_length(c) > 1 for c in text):
        return _wrap_wide(text, width)
    parts = text.split("`")
    parts[1:-1:2] = [part.replace(" ", "\0") for part in parts[1:-1:2]]
    lines = textwrap.wrap("`".join(parts), width, break_on_hyphens=False, break_long_words=False)
    return [
        piece
        for line in lines
        for piece in ([line.replace("\0", " ")] if "\0" in line else textwrap.wrap(line, width))
    ]


def _wrap_wide(text: str, width: int) -> list[str]:
    """Wide characters take two cells each, so as many narrow ones stand in for them."""
    wide = (c for c in text if _length(c) > 1)
    lines = _wrap("".join("\1\2" if _length(c) > 1 else c for c in text), width - 1)
    return ["".join(next(wide) if c == "\1" else c for c in line if c != "\2") for line in lines]


def _widths(columns: Sequence[Column], rows: Sequence[Row]) -> list[int]:
    limit = screen_width()
    widths = [
        max([len(column.heading), *(_length(printable(row.cells[index])) for row in rows)])
        for index, column in enumerate(columns)
    ]
    floors = [min(c.narrowest or width, width) for c, width in zip(columns, widths, strict=True)]
    widths = [max(min(width, limit), floor) for width, floor in zip(widths, floors, strict=True)]
    while _across(widths) > limit and widths != floors:
        widths[max(range(len(widths)), key=lambda index: widths[index] - floors[index])] -= 1
    return widths


def _across(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _cell(text: str, column: Column, width: int) -> str:
    text = printable(text)
    if _length(text) > width and text.isascii():
        text = text[: width - 1] + "…"
    elif _length(text) > width:
        from rich.cells import set_cell_size

        text = set_cell_size(text, width - 1) + "…"
    padding = " " * (width - _length(text))
    return padding + text if column.right else text + padding


def _length(text: str) -> int:
    # Below the combining marks, and in the blocks that draw bars and trees, each takes one cell.
    if text.isascii() or all(c < "\u0300" or "\u2500" <= c < "\u25a0" or c == "…" for c in text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _styled(text: str, style: str) -> str:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return f"\x1b[{style}m{text}\x1b[0m" if style and not plain and sys.stdout.isatty() else text
