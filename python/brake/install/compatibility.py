"""The copies of Claude Code in use, and what an older one keeps brake from doing.

Editors and the Agent SDK bring copies of their own, which update apart from the one on PATH.
Recent transcripts show those.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from brake.base.errors import BrakeError
from brake.base.processes import child_environment
from brake.base.text import printable
from brake.claude.folders import claude_path
from brake.claude.transcripts import newest_entries
from brake.claude.versions import (
    OLDEST_SUPPORTED,
    ON_FAILURE,
    UNKNOWN_EVENTS,
    Version,
    dotted,
    parse_version,
)
from brake.config.roots import find_root

TERMINAL = "cli"
_RECENT_SECONDS = 7 * 24 * 3600
_MOST_TRANSCRIPTS = 200
_TAIL_BYTES = 256 * 1024
_ANSWER_SECONDS = 15


@dataclass(frozen=True)
class ClaudeCopy:
    version: Version
    program: str | None = None
    """None for a copy that only a transcript shows."""
    entrypoint: str = TERMINAL
    """Claude Code's name for what started it, such as `claude-vscode` or `sdk-py`."""
    folder: str = ""
    used_at: float = 0

    def __str__(self) -> str:
        where = f"{self.entrypoint}, last used in {self.folder}"
        return f"Claude Code {dotted(self.version)} ({printable(self.program or where)})"

    def update_to(self, version: Version) -> str:
        wanted = f"to {dotted(version)} or later"
        if self.program:
            return f"Update it {wanted}, as with `claude update`"
        return f"Update that copy {wanted} and start a session with it"


def copies_in_use(root: str | None) -> list[ClaudeCopy]:
    """In one project, or with None on the whole machine. The one on PATH comes first."""
    programs = programs_on_path(os.environ)
    on_path = ask_program(programs[0]) if programs else None
    return [*filter(None, [on_path]), *other_copies(on_path, root)]


def programs_on_path(env: Mapping[str, str]) -> list[str]:
    """Never one in the current folder, which may be a stranger's repository."""
    folders = filter(os.path.isabs, dict.fromkeys(env.get("PATH", "").split(os.pathsep)))
    found = (shutil.which("claude", path=folder) for folder in folders)
    return [program for program in found if program and os.path.isabs(program)]


def ask_program(program: str) -> ClaudeCopy | None:
    """None if it does not say its version."""
    try:
        answer = subprocess.run(
            [os.path.abspath(program), "--version"],
            # Runtimes and version managers load files from the current folder, a stranger's maybe.
            cwd=os.path.abspath(os.sep),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=child_environment(),
            timeout=_ANSWER_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    lines = answer.stdout.decode(errors="replace").splitlines()
    versions = (parse_version(line) for line in lines if "Claude Code" in line)
    return next((ClaudeCopy(version, program) for version in versions if version), None)


def other_copies(on_path: ClaudeCopy | None, root: str | None) -> list[ClaudeCopy]:
    """The latest behind each entry point, unless that is `on_path` or was replaced by it."""
    latest: dict[str, ClaudeCopy] = {}
    for copy in sorted(_recent_sessions(), key=lambda each: each.used_at, reverse=True):
        if copy.entrypoint not in latest and (root is None or find_root(copy.folder) == root):
            latest[copy.entrypoint] = copy
    if on_path and on_path.program and (terminal := latest.get(TERMINAL)):
        installed_at = os.stat(on_path.program).st_ctime
        if terminal.version == on_path.version or terminal.used_at < installed_at:
            del latest[TERMINAL]
    return list(latest.values())


def _recent_sessions() -> Iterator[ClaudeCopy]:
    since, changed = time.time() - _RECENT_SECONDS, {}
    for path in Path(claude_path("projects")).glob("*/*.jsonl"):
        with suppress(OSError):
            if (at := path.stat().st_mtime) >= since and path.is_file():
                changed[path] = at
    for path in sorted(changed, key=changed.__getitem__, reverse=True)[:_MOST_TRANSCRIPTS]:
        with suppress(OSError):
            if (copy := _last_writer(path)) and copy.used_at >= since:
                yield copy


def _last_writer(transcript: Path) -> ClaudeCopy | None:
    """A resumed session may have been begun by another version."""
    for fields in newest_entries(transcript, most=_TAIL_BYTES):
        with suppress(ValueError, LookupError, TypeError):
            if version := parse_version(fields["version"]):
                entrypoint = str(fields.get("entrypoint", TERMINAL)).replace("sdk-cli", TERMINAL)
                used_at = datetime.fromisoformat(fields["timestamp"]).timestamp()
                return ClaudeCopy(version, None, entrypoint, str(fields["cwd"]), used_at)
    return None


@dataclass(frozen=True)
class Gap:
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


def gap_in(copy: ClaudeCopy, *, strict: bool) -> Gap | None:
    if copy.version < OLDEST_SUPPORTED:
        effect = "cannot be relied on to run brake's hooks"
        if copy.version < UNKNOWN_EVENTS:
            effect = "ignores a settings file that has brake's hooks, deny rules included"
        return Gap(f"{copy} {effect}.", f"{copy.update_to(OLDEST_SUPPORTED)}.")
    if strict and copy.version < ON_FAILURE:
        return Gap(
            f"{copy} goes on when a hook cannot start or times out, which `strict` must stop.",
            f"{copy.update_to(ON_FAILURE)}, or do without `strict`.",
        )
    return None


def refuse_older_claude(root: str | None, *, strict: bool) -> None:
    """Before `init` writes anything. A copy off the PATH counts only if hooks would harm it."""
    for copy in copies_in_use(root):
        if (copy.program or copy.version < UNKNOWN_EVENTS) and (gap := gap_in(copy, strict=strict)):
            raise BrakeError(f"{gap} Nothing was changed.")
