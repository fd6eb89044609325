"""No hook has crashed lately. A crash can leave a limit unchecked, and only the log shows it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from brake.base import paths
from brake.base.clock import DAY, SECOND, local_time, now_ms
from brake.base.files import read_bytes
from brake.base.text import plural
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject

_ENTRY = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d{4}) .*\n", re.MULTILINE)
# The first line that is not indented after a traceback's frames.
_ERROR = re.compile(r"^Traceback \(most recent call last\):\n(?: .*\n)*(.+)", re.MULTILINE)
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Crash:
    at_ms: int
    error: str


def check(subject: Subject) -> Iterator[Finding]:
    log = paths.state("brake.log")
    since_ms = max(now_ms() - DAY, *map(_linked_ms, subject.runtimes))
    crashes = [c for path in (f"{log}.1", log) for c in _crashes(path) if c.at_ms >= since_ms]
    if not crashes:
        yield Finding("ok", "No hook has crashed in the last day.")
        return
    last = crashes[-1]
    yield Finding(
        "fail",
        f"Hooks crashed {plural(len(crashes), 'time')} in the last day, so limits may have gone "
        f"unchecked. The latest error, {local_time(last.at_ms)}, was {last.error}",
        f"Upgrade brake and run {subject.init}, or report the traceback in {log}. "
        "If you have removed the cause, delete that log.",
    )


def _linked_ms(link: str) -> int:
    """When `init` last installed another build, in the log's whole seconds."""
    return int(os.lstat(link).st_mtime) * SECOND if os.path.lexists(link) else 0


def _crashes(log: str) -> Iterator[Crash]:
    if not os.path.exists(log):
        return
    _, *parts = _ENTRY.split(read_bytes(log).decode(errors="replace"))
    for time, text in zip(parts[::2], parts[1::2], strict=True):
        errors = _ERROR.findall(text)
        # A BrakeError is a mistake of the user's, which has a check of its own.
        if errors and not errors[-1].startswith("brake.base.errors.BrakeError"):
            with suppress(ValueError):
                at_ms = int(datetime.fromisoformat(time).timestamp()) * SECOND
                yield Crash(at_ms, errors[-1][:_MOST_CHARACTERS])
