"""Find the transcripts of a project or of a session."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain

from brake._core import parse_json
from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.claude.folders import transcript_folders
from brake.reports.projects import folders_of

# Claude Code cuts a longer folder name here and adds a hash.
_LONGEST_NAME = 200
# The launch folder is on one of a transcript's first lines.
_HEAD_BYTES = 8 << 20


def project_transcripts(root: str) -> list[str]:
    """The folders of sessions launched in `root`, under it, or in one of its worktrees.

    Different paths can give one folder name (`a/b`, `a-b`), so the transcripts settle whose they
    are. A folder that is shared with another project is given as this project's files in it.
    """
    roots = folders_of(root)
    wanted = [folder_key(path) for path in (*roots, *map(os.path.realpath, roots))]
    found = []
    for folder in chain.from_iterable(map(_entries, transcript_folders())):
        name = os.path.basename(folder)
        key = folder_key(name[:_LONGEST_NAME])
        cut = len(name) > _LONGEST_NAME
        if any(key.startswith(w) or (cut and w.startswith(key)) for w in wanted):
            found += _own_part(folder, roots, named_for_root=key in wanted and not cut)
    return found


def session_files(places: Iterable[str]) -> dict[str, str]:
    """The main transcripts among files or under folders, by the session that their names give."""
    files = []
    for place in places:
        files.append(place)
        for folder, subfolders, names in os.walk(place):
            subfolders[:] = [name for name in subfolders if name != "subagents"]
            files += [os.path.join(folder, name) for name in names]
    return {
        name.removesuffix(".jsonl"): path
        for path in files
        if (name := os.path.basename(path)).endswith(".jsonl") and not name.startswith("agent-")
    }


def complete_id(start: str, known: Iterable[str]) -> str | None:
    """The one session id that begins with `start`, as tables show only the first characters."""
    if not start:
        raise BrakeError("The session id is empty. `brake session` lists sessions.")
    matches = sorted({session_id for session_id in known if session_id.startswith(start)})
    if start in matches:
        return start
    if len(matches) > 1:
        examples = printable(" and ".join(matches[:2]))
        raise BrakeError(f"Several session ids begin like that, such as {examples}. Give more.")
    return matches[0] if matches else None


def folder_key(path: str) -> str:
    """What a path has in common with the name that Claude Code gives its transcripts' folder."""
    return re.sub(r"[^A-Za-z0-9]+", "-", unicodedata.normalize("NFC", path)).lower()


def is_under(path: str, roots: Sequence[str]) -> bool:
    inner = _comparable(path)
    return any(inner.startswith(_comparable(root)) for root in roots)


def _comparable(path: str) -> str:
    return os.path.join(os.path.normcase(unicodedata.normalize("NFC", os.path.realpath(path))), "")


def _own_part(folder: str, roots: Sequence[str], *, named_for_root: bool) -> list[str]:
    key = folder_key(os.path.basename(folder))
    own, shared = [], False
    for path in _entries(folder):
        if not path.endswith(".jsonl"):
            continue
        launched = _launch_folder(path)
        # Transcripts that were moved here along with their project still name its old place.
        if (launched and is_under(launched, roots)) or (
            named_for_root and folder_key(launched) != key
        ):
            own.append(path)
        elif launched:
            shared = True
    return [folder] if not shared and (own or named_for_root) else own


def _launch_folder(transcript: str) -> str:
    left = _HEAD_BYTES
    try:
        with open(transcript, "rb") as file:
            while line := file.readline(left):
                left -= len(line)
                try:
                    launched = parse_json(line)["cwd"]
                except (ValueError, TypeError, KeyError):
                    continue
                if isinstance(launched, str) and "\0" not in launched:
                    return launched
    except OSError:
        pass
    return ""


def _entries(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except (FileNotFoundError, NotADirectoryError):
        return []
