"""Projects in reports: their folders, choosing them by what a user types, and brief names."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

from brake._core import Ledger, LedgerError
from brake.base.errors import BrakeError
from brake.base.git import worktrees
from brake.config.roots import find_root, project_roots
from brake.reports.read_only import ledger_for_report
from brake.state.ledger import has_had_ledger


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
    from brake.reports.sources import folder_key, is_under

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
