"""Lines for stderr. One process answers many hooks, and each has a stderr of its own."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("diagnostics", default=None)


def to_stderr(line: str) -> None:
    if (lines := _collected.get()) is None:
        print(line, file=sys.stderr)
    else:
        lines.append(line)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """What this thread writes meanwhile."""
    lines: list[str] = []
    token = _collected.set(lines)
    try:
        yield lines
    finally:
        _collected.reset(token)
