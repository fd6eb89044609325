"""The skills without which Claude Code would not pass `/brake` and its kin to our hook."""

import os
from contextlib import suppress
from pathlib import Path

from brake._core import digest
from brake.base.files import read_bytes, remove, write_atomic
from brake.config.editing import check_link
from brake.install.scope import Scope


def _skill(name: str, description: str, hint: str, command: str) -> str:
    return f"""\
---
name: {name}
description: {description}
argument-hint: "{hint}"
disable-model-invocation: true
---

brake's hook answers `/{name}` by itself, at no cost. That you are reading this means that the
hook did not run, so no budget may be in force.

Tell the user so. They can run `{command}` in a terminal for the answer, and `brake doctor`
to learn what is wrong. Run nothing yourself: only a person changes a budget.
"""


SKILLS = {
    "brake": _skill("brake", "Show the budget, or raise it", "[raise DOLLARS]", "brake show"),
    "thermostat": _skill(
        "thermostat", "Show this session's cost, context and cache", "", "brake thermostat"
    ),
    "thermostat-week": _skill(
        "thermostat-week", "Show daily cost and recurring waste", "[DAYS]", "brake trend"
    ),
}
_SIGNATURE = "\n<!-- Added by `brake init`; `brake off` removes it unless it was edited. "
_IGNORE_ALL = b"# Added by `brake init`.\n*\n"


def add_skills(scope: Scope) -> list[str]:
    """Returns the names that the user has a skill or a command of their own for."""
    theirs = [name for name in SKILLS if _is_taken(name, scope)]
    for name, text in SKILLS.items():
        if name not in theirs:
            _check_links(name, scope)
            # The folder hides itself from git, in a project and in a dotfiles repository alike.
            _write(Path(scope.skills, name, ".gitignore"), _IGNORE_ALL)
            _write(Path(scope.skills, name, "SKILL.md"), signed(text).encode())
    return theirs


def remove_skills(scope: Scope) -> None:
    for name in SKILLS:
        folder = Path(scope.skills, name)
        if is_ours(folder / "SKILL.md"):
            _check_links(name, scope)
            remove(str(folder / "SKILL.md"))
        if _content(folder / ".gitignore") == _IGNORE_ALL:
            remove(str(folder / ".gitignore"))
        with suppress(OSError):
            folder.rmdir()


def _check_links(name: str, scope: Scope) -> None:
    for file in ("SKILL.md", ".gitignore"):
        if scope.root:
            check_link(scope.root, os.path.join(scope.skills, name, file))


def _is_taken(name: str, scope: Scope) -> bool:
    """Ours would hide one of the same name, whichever of the two levels it is on."""
    for folder in {scope.folder, Scope.of_user().folder if scope.root else scope.folder}:
        skill = Path(folder, "skills", name, "SKILL.md")
        if Path(folder, "commands", f"{name}.md").exists():
            return True
        if os.path.lexists(skill) and not is_ours(skill):
            return True
    folder = os.path.join(scope.skills, name)
    if not os.path.isdir(folder):
        return os.path.lexists(folder)
    ignore = _content(Path(folder, ".gitignore"))
    return ignore != _IGNORE_ALL and not set(os.listdir(folder)) <= {"SKILL.md"}


def signed(text: str) -> str:
    return f"{text}{_SIGNATURE}{digest(text)} -->\n"


def is_ours(path: Path | str) -> bool:
    """True for the unedited skill of any version of brake."""
    text = _content(path).decode(errors="replace")
    return text == signed(text.partition(_SIGNATURE)[0])


def _write(path: Path, data: bytes) -> None:
    if _content(path) != data:
        write_atomic(str(path), data)


def _content(path: Path | str) -> bytes:
    try:
        return read_bytes(str(path))
    except OSError:
        return b""
