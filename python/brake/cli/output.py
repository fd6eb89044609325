"""Printing that commands share: JSON, warnings, long reports and progress."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click
import orjson

from brake.base.text import printable_lines

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


def print_json(value: object) -> None:
    click.echo(orjson.dumps(value, option=orjson.OPT_INDENT_2))


def warn(text: str) -> None:
    click.echo(f"brake: {printable_lines(text)}", err=True)


@contextmanager
def until_pipe_closes() -> Iterator[None]:
    """A reader such as `head` that has seen enough is no failure."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@until_pipe_closes()
def print_lines(lines: Iterable[str]) -> None:
    # A pipe on Windows has a code page that lacks most of the letters that names can hold.
    encoding = sys.stdout.encoding
    click.echo("\n".join(lines).encode(encoding, "replace").decode(encoding))


class ProgressLine:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._width = 0

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            click.echo(f"\r{' ' * self._width}\r", err=True, nl=False)

    def reading(self, done: int, total: int) -> None:
        if total:
            self._show(f"Reading transcripts: {done / total:4.0%} of {total / 1e6:,.0f} MB")

    def replaying(self, choice: str, done: int, total: int) -> None:
        self._show(f"Replaying the {choice} ceilings: {done:,} of {total:,} sessions")

    def _show(self, text: str) -> None:
        if time.monotonic() >= self._due and sys.stderr.isatty():
            self._due = time.monotonic() + _REDRAW_SECONDS
            self._width = max(self._width, len(text))
            click.echo(f"\r{text:<{self._width}}", err=True, nl=False)
