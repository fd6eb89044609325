"""Printing reports, which are long and often piped."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click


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
