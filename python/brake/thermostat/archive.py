"""Stored cooldown reports, which outlive their transcripts, and their index."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypedDict, cast

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import open_private, read_object, write_atomic, write_json
from brake.base.text import printable
from brake.reports.destination import write_report
from brake.state.ledger import state_is_read_only
from brake.thermostat.report import CooldownReport, as_markdown


class StoredReport(TypedDict):
    """A report, with what the trend needs."""

    version: int
    basis: str
    """Differs when the report would come out otherwise."""
    turns_ms: list[int]
    report: CooldownReport


VERSION = 1


def markdown_path(session_id: str) -> str:
    return _path(session_id, ".md")


def load(session_id: str) -> StoredReport | None:
    return _read(_path(session_id, ".json"))


def stored_among(session_ids: Iterable[str]) -> list[str]:
    try:
        names = set(os.listdir(paths.state("cooldown")))
    except OSError:
        return []
    return [each for each in session_ids if f"{paths.safe_name(each)}.json" in names]


def latest_first() -> Iterator[StoredReport]:
    try:
        entries = [e for e in os.scandir(paths.state("cooldown")) if e.name.endswith(".json")]
    except OSError:
        return
    for entry in sorted(entries, key=lambda entry: -entry.stat().st_mtime_ns):
        if record := _read(entry.path):
            yield record


def saved_ms(session_id: str) -> int:
    try:
        return os.stat(_path(session_id, ".json")).st_mtime_ns // 1_000_000
    except OSError:
        return 0


def save(record: StoredReport) -> None:
    if state_is_read_only():
        return
    report = record["report"]
    path = markdown_path(report["session_id"])
    write_atomic(path, as_markdown(report, path).encode(), durable=False)
    write_json(_path(report["session_id"], ".json"), record, durable=False)


def announce(report: CooldownReport, copy_to: str) -> None:
    """Add the index line that scripts parse, and the copy that CLAUDE_COOLDOWN_FILE asks for."""
    if state_is_read_only():
        return
    path = markdown_path(report["session_id"])
    if copy_to:
        copy = os.path.abspath(copy_to)
        try:
            write_report(copy, as_markdown(report, copy).encode())
            path = copy
        except BrakeError as error:
            print(f"brake: {error} Check CLAUDE_COOLDOWN_FILE.", file=sys.stderr)
    fields = (
        time.strftime("%Y-%m-%dT%H:%M:%S"),
        report["session_id"][:8],
        f"${report['total_cost_usd']:.2f}",
        f"{report['turns']}t",
        f"{len(report['suggestions'])} suggestion(s)",
        f"-> {path}",
    )
    with open(paths.state("cooldown", "reports.log"), "ab", opener=open_private) as file:
        file.write((printable("  ".join(fields)) + "\n").encode())


def _path(session_id: str, suffix: str) -> str:
    return paths.state("cooldown", paths.safe_name(session_id) + suffix)


def _read(path: str) -> StoredReport | None:
    """A damaged file, or one from a newer brake, is as good as none."""
    record = read_object(path)
    is_usable = record.keys() >= StoredReport.__required_keys__ and record["version"] == VERSION
    return cast("StoredReport", record) if is_usable else None
