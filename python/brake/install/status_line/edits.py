"""Putting our status line into the settings, and the user's back."""

import json
import os
import shlex
import sys
from contextlib import suppress
from typing import Any

from brake.claude.settings import settings_sources
from brake.install.editor import SettingsEditor
from brake.install.entries import joined
from brake.install.record import CARRIED, EARLIER, KEPT, InstallRecord, recorded_line
from brake.install.spelling import shell_line
from brake.install.status_line.command import StatusCommand, UserLine

REFRESH_SECONDS = 3
_ENTRY = "statusLine"
_MOST_SCRIPT_BYTES = 256 * 1024


def put_status_line(settings: SettingsEditor, record: InstallRecord, command: list[str]) -> None:
    """Other keys of the user's own line, such as `padding`, stay."""
    found = settings.get([_ENTRY])
    ours = StatusCommand.of_entry(found)
    if not ours and calls_runtime(found, command):
        return
    wanted: dict[str, Any] = {"type": "command", "command": ""}
    if not ours:
        _record_replaced(record, settings.written([_ENTRY]))
    if not ours or "refreshInterval" not in found:
        shown = _entry_beneath(settings) if found is None else found
        line = UserLine.of_entry(shown)
        own_pace = (line and line.every_seconds) or REFRESH_SECONDS
        wanted["refreshInterval"] = min(own_pace, REFRESH_SECONDS)
        if found is None and isinstance(shown.get("padding"), int):
            wanted["padding"] = shown["padding"]
    wanted["command"] = _our_command(ours, record, command).text()
    if not isinstance(found, dict):
        settings.set([_ENTRY], wanted)
        return
    for key, value in wanted.items():
        if found.get(key) != value:
            settings.set([_ENTRY, key], value)


def restore_status_line(settings: SettingsEditor, record: InstallRecord) -> None:
    """Keys that the user has changed meanwhile, such as `padding`, stay as they are now."""
    now = settings.get([_ENTRY])
    if not (ours := StatusCommand.of_entry(now)):
        return
    written = record.replaced.get(KEPT)
    if line := ours.carried:
        recorded = recorded_line(record, CARRIED)
        if recorded and recorded.arguments() == line.arguments():
            written = record.replaced[CARRIED]
        else:  # The settings came from another machine, or from a backup.
            every = {"refreshInterval": line.every_seconds} if line.every_seconds else {}
            written = json.dumps({"type": "command", "command": line.command, **every})
    settings.restore([_ENTRY], written)
    before = settings.get([_ENTRY])
    if not isinstance(before, dict):
        return
    set_by_us = {"type", "command"}
    if now.get("refreshInterval") == REFRESH_SECONDS:
        set_by_us.add("refreshInterval")
    for key in (key for key in before | now if key not in set_by_us):
        if key not in now:
            settings.remove([_ENTRY, key])
        elif key not in before or now[key] != before[key]:
            settings.set([_ENTRY, key], now[key])


def line_not_restored(settings: SettingsEditor, record: InstallRecord) -> str | None:
    """After `off`: the user's first line, if something else has taken its place meanwhile."""
    lines = (recorded_line(record, key) for key in (EARLIER, KEPT, CARRIED))
    first, now = next(filter(None, lines), None), UserLine.of_entry(settings.get([_ENTRY]))
    return first.command if first and not (now and now.command == first.command) else None


def calls_runtime(entry: object, command: list[str]) -> bool:
    """Whether another's line wraps ours, as far as it and the scripts that it names show."""
    if not (line := UserLine.of_entry(entry)):
        return False
    texts = [line.command]
    with suppress(ValueError, OSError):
        for word in shlex.split(line.command):
            path = os.path.expandvars(os.path.expanduser(word))
            if os.path.isfile(path) and os.path.getsize(path) <= _MOST_SCRIPT_BYTES:
                with open(path, encoding="utf-8", errors="replace") as script:
                    texts.append(script.read())
    runtime = shell_line(command[-1:]).strip("'")
    return any(runtime in text and " status" in text.partition(runtime)[2] for text in texts)


def _record_replaced(record: InstallRecord, written: str | None) -> None:
    for key in (KEPT, CARRIED):
        if recorded_line(record, key):
            record.replaced.setdefault(EARLIER, record.replaced[key])
        record.replaced.pop(key, None)
    if written is not None:
        record.replaced[KEPT] = written


def _our_command(
    before: StatusCommand | None, record: InstallRecord, command: list[str]
) -> StatusCommand:
    # Git Bash and PowerShell have no condition and no quoting in common.
    if sys.platform == "win32":
        if before and before.carried:
            entry = {"type": "command", "command": before.carried.command}
            record.replaced[KEPT] = json.dumps(entry)
        return StatusCommand([command], None)
    carried = before.carried if before else None
    kept = recorded_line(record, KEPT)
    # No argument can hold a NUL, or the lone surrogate that was read as U+FFFD.
    if not carried and kept and not {"\0", "\ufffd"} & set(kept.command):
        carried, record.replaced[CARRIED] = kept, record.replaced.pop(KEPT)
    return StatusCommand(joined(before.runtimes if before else [], command), carried)


def _entry_beneath(settings: SettingsEditor) -> dict[str, Any]:
    """The line of a weaker settings file, which ours will show."""
    sources = settings_sources(os.path.dirname(os.path.dirname(settings.path)))
    while sources and sources.pop(0).path != settings.path:
        pass
    entries = (source.read().get(_ENTRY) for source in sources)
    return next((entry for entry in entries if isinstance(entry, dict)), {})
