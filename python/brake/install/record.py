"""What `init` found and made, so that `off` can put it back."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field

from brake._core import parse_json
from brake.base import paths
from brake.base.files import read_object, write_json
from brake.base.records import usable_record
from brake.install.scope import Scope
from brake.install.status_line.command import StatusCommand, UserLine

# Keys of `InstallRecord.replaced`, each for a `statusLine` as it was written.
KEPT = "statusLine"
"""The one that ours replaced and does not carry."""
CARRIED = "statusLine.carried"
"""The one that ours carries. The record only adds its layout."""
EARLIER = "statusLine.earlier"
"""The user's first, once another tool's line has been replaced in turn. That may wrap ours."""


@dataclass
class InstallRecord:
    replaced: dict[str, str] = field(default_factory=dict)
    """Values as they were written, by dotted path: the status line, and empty containers.

    The path "" holds the whole text of a file that was there but had no settings.
    """
    made_settings: bool = False
    made_folders: list[str] = field(default_factory=list)
    """Which of the scope's `folder` and `skills` were not there before."""
    scope_id: str = ""
    """Differs from the scope's own once the project has moved."""

    @staticmethod
    def read(scope: Scope) -> InstallRecord:
        """Without its record `off` still takes out everything of ours."""
        record = next(filter(None, map(_stored, scope.records)), InstallRecord())
        if scope.root and not _was_written_here(record, scope):
            replaced = record.replaced.items()
            record.replaced = {key: v for key, v in replaced if _is_harmless(key, v, scope)}
        return record

    def write(self, scope: Scope) -> None:
        self.scope_id = scope.id
        for path in scope.records:
            write_json(path, {"version": 1, **asdict(self)})


def recorded_line(record: InstallRecord, key: str) -> UserLine | None:
    try:
        return UserLine.of_entry(parse_json(record.replaced[key].encode()))
    except (KeyError, ValueError):
        return None


def _stored(path: str) -> InstallRecord | None:
    shape = {"replaced": dict, "made_settings": bool, "made_folders": list}
    if not (stored := usable_record(path, shape)):
        return None
    texts = {key: text for key, text in stored["replaced"].items() if isinstance(text, str)}
    scope_id = str(stored.get("scope_id", ""))
    return InstallRecord(texts, stored["made_settings"], stored["made_folders"], scope_id)


def _was_written_here(record: InstallRecord, scope: Scope) -> bool:
    """A project's copy may have come with the repository. The state folder's cannot."""
    before_a_move = paths.state("installs", f"{paths.safe_name(record.scope_id)}.record")
    return os.path.exists(scope.records[-1]) or record == _stored(before_a_move)


def _is_harmless(key: str, written: str, scope: Scope) -> bool:
    """Whether putting it back adds no command: it is empty, or a line that the settings carry."""
    try:
        value = parse_json(written.encode()) if written.strip("\ufeff \t\r\n") else None
    except ValueError:
        return False
    ours = StatusCommand.of_entry(read_object(scope.settings).get("statusLine"))
    if key.startswith("statusLine") and (line := UserLine.of_entry(value)):
        return bool(ours and ours.carried and ours.carried.command == line.command)
    return not value
