"""Projects: their folders and transcripts, choosing them by what a user types, and brief names."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import chain

from brake._core import Ledger, LedgerError
from brake.base.errors import BrakeError
from brake.base.git import worktrees
from brake.claude.folders import transcript_folders
from brake.claude.transcripts import launch_folder
from brake.config.roots import find_root, project_roots
from brake.state.ledger import has_had_ledger, ledger_for_report

# Claude Code cuts a longer folder name here and adds a hash.
_LONGEST_NAME = 200


def see_projects(ledger: Ledger) -> None:
    """Note the root and worktrees of each launch folder, also where no hook runs."""
    roots: dict[str, list[str]] = {}
    for folder, hooked_root in ledger.launch_folders():
        if os.path.isabs(folder) and os.path.isdir(folder):
            roots.setdefault(find_root(folder), [])
        elif os.path.isabs(folder) and hooked_root:
            # Only in a worktree do hooks run under a root that is elsewhere.
            known = [hooked_root, *ledger.project_folders(hooked_root)]
            if not any(_is_inside(folder, root) for root in known):
                roots.setdefault(hooked_root, []).append(folder)
    for root, removed in roots.items():
        ledger.see_project(root, [*worktrees(root), *removed])


def folders_of(root: str) -> list[str]:
    """A project's root and worktrees, and those that it has had."""
    folders = project_roots(root)
    if has_had_ledger():
        with suppress(LedgerError, BrakeError, OSError):
            ledger = ledger_for_report()
            ledger.see_project(root, worktrees(root))
            folders += ledger.project_folders(root)
    return list(dict.fromkeys(folders))


def matching_projects(wanted: str, projects: Iterable[str]) -> set[str]:
    """Launch folders at or under a path, or a folder's name, or Claude Code's name for one."""
    is_path = wanted.startswith((".", "~")) or "/" in wanted or os.sep in wanted
    roots = project_roots(os.path.abspath(os.path.expanduser(wanted))) if is_path else []
    name = _slashed(wanted)
    return {
        project
        for project in projects
        if (not os.path.isabs(wanted) and name in _slashed(project))
        or (wanted.isascii() and not is_path and folder_key(project) == folder_key(wanted))
        or project == wanted
        or (roots and "\0" not in project and is_under(project, roots))
    }


def repositories(ledger: Ledger, projects: Collection[str]) -> dict[str, str]:
    """The root of each launch folder. For one that is gone, the nearest known root above it."""
    roots = {p: find_root(p) for p in projects if os.path.isabs(p) and os.path.isdir(p)}
    known = {*roots.values(), *(root for _, root in ledger.launch_folders() if root)}
    return {
        project: roots.get(project)
        or max((root for root in known if _is_inside(project, root)), key=len, default=project)
        for project in projects
    }


def short_names(projects: Iterable[str]) -> dict[str, str]:
    """Each project's folder name, after as many of its parents as tell it from the others."""
    left = {project: _parts(project) for project in projects}
    names: dict[str, str] = {}
    depth = 1
    while left:
        tails = {project: "/".join(parts[-depth:]) for project, parts in left.items()}
        uses = Counter(tails.values())
        for project, tail in tails.items():
            if uses[tail] == 1 or len(left[project]) < depth:
                names[project] = tail or project or "unknown"
                del left[project]
        depth += 1
    return names


def _is_inside(folder: str, root: str) -> bool:
    return os.path.join(folder, "").startswith(os.path.join(root, ""))


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part]


def _slashed(path: str) -> str:
    return f"/{'/'.join(_parts(path))}/".casefold()


def project_transcripts(root: str, known: Collection[str] = ()) -> list[str]:
    """The folders of sessions launched in `root`, under it, or in one of its worktrees.

    Different paths can give one folder name (`a/b`, `a-b`), so the transcripts settle whose they
    are. A folder that is shared with another project is given as this project's files in it.
    Files that are `known` to be the project's are not opened.
    """
    roots = folders_of(root)
    wanted = [folder_key(path) for path in (*roots, *map(os.path.realpath, roots))]
    found = []
    for folder in chain.from_iterable(map(_entries, transcript_folders())):
        name = os.path.basename(folder)
        key = folder_key(name[:_LONGEST_NAME])
        cut = len(name) > _LONGEST_NAME
        if any(key.startswith(w) or (cut and w.startswith(key)) for w in wanted):
            found += _own_part(folder, roots, known, named_for_root=key in wanted and not cut)
    return found


def folder_key(path: str) -> str:
    """What a path has in common with the name that Claude Code gives its transcripts' folder."""
    return re.sub(r"[^A-Za-z0-9]+", "-", unicodedata.normalize("NFC", path)).lower()


def is_under(path: str, roots: Sequence[str]) -> bool:
    inner = _comparable(path)
    return any(inner.startswith(_comparable(root)) for root in roots)


def _comparable(path: str) -> str:
    return os.path.join(os.path.normcase(unicodedata.normalize("NFC", os.path.realpath(path))), "")


def _own_part(
    folder: str, roots: Sequence[str], known: Collection[str], *, named_for_root: bool
) -> list[str]:
    key = folder_key(os.path.basename(folder))
    own, shared = [], False
    for path in _entries(folder):
        if not path.endswith(".jsonl"):
            continue
        if path in known:
            own.append(path)
            continue
        launched = launch_folder(path)
        # Transcripts that were moved here along with their project still name its old place.
        if (launched and is_under(launched, roots)) or (
            named_for_root and folder_key(launched) != key
        ):
            own.append(path)
        elif launched:
            shared = True
    return [folder] if not shared and (own or named_for_root) else own


def _entries(folder: str) -> list[str]:
    try:
        start = os.path.join(folder, "")
        return [start + name for name in sorted(os.listdir(folder))]
    except (FileNotFoundError, NotADirectoryError):
        return []
