"""The stable link that hooks name, and what the runtime behind it says of itself."""

import os
from pathlib import Path
from typing import Any

from brake.base import paths
from brake.base.files import read_object
from brake.base.processes import LAUNCHER, PROGRAM

FROZEN_PROGRAM = PROGRAM + Path(LAUNCHER).suffix
INTERPRETER = "PYTHON"
"""In a runtime from source, the file that names its Python."""
MANIFEST = "runtime.json"
HERE = "{runtime}"
"""Stands for the runtime's folder in a manifest's command."""


def runtimes_folder() -> str:
    return os.path.abspath(paths.state("runtime"))


def stable_link() -> str:
    return os.path.join(runtimes_folder(), "current")


def is_stable_path(text: str) -> bool:
    """Whether `text` names brake behind a stable link, under this state folder or a former one."""
    return "/runtime/current/brake" in text.replace("\\", "/")


def state_folder_of(command: list[str]) -> str:
    """The one whose runtime the command runs; empty for a command that is not ours."""
    word = next(filter(is_stable_path, command), "")
    return word[: max(0, word.replace("\\", "/").rfind("/runtime/current/brake"))]


def read_manifest(folder: str) -> dict[str, Any] | None:
    """None if it is missing or damaged."""
    manifest = read_object(os.path.join(folder, MANIFEST))
    shape = {"brake": str, "build": str, "command": list, "files": dict}
    return manifest if all(isinstance(manifest.get(k), t) for k, t in shape.items()) else None


def runtime_command(folder: str | None = None) -> list[str] | None:
    """The command that runs the runtime in `folder`, by default through the stable link."""
    folder = folder or stable_link()
    manifest = read_manifest(folder)
    if manifest is None:
        return None
    return [str(word).replace(HERE, folder) for word in manifest["command"]]


def programs_needed(folder: str) -> list[str]:
    """The launcher of a runtime, and what that runs."""
    launcher, interpreter = os.path.join(folder, LAUNCHER), Path(folder, INTERPRETER)
    if interpreter.is_file():
        return [launcher, os.fsdecode(interpreter.read_bytes())]
    return [launcher, *filter(os.path.exists, [os.path.join(folder, FROZEN_PROGRAM)])]


def installed_version() -> str | None:
    return version_at(stable_link())


def version_at(folder: str) -> str | None:
    manifest = read_manifest(folder)
    return manifest["brake"] if manifest else None


def release_of(version: str | None) -> tuple[int, ...]:
    """Orders versions. A pre-release counts as its release."""
    digits = "".join(c if c.isdecimal() else " " for c in version or "")
    return tuple(map(int, digits.split()[:3]))
