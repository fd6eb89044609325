"""How far long work has come, on one line of a terminal."""

import sys
import time

import click

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


class Progress:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._width = 0

    def __enter__(self) -> "Progress":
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
