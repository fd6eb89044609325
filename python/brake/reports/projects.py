"""Choosing projects by what a user types, and naming them briefly."""

import os
from collections import Counter
from collections.abc import Iterable


def matching_projects(wanted: str, projects: Iterable[str]) -> set[str]:
    """Launch folders at or under a path, or a folder's name, or Claude Code's name for one."""
    from brake.config.roots import project_roots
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


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part]


def _slashed(path: str) -> str:
    return f"/{'/'.join(_parts(path))}/".casefold()
