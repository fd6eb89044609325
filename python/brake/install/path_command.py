"""`brake` on PATH: a small file that runs the installed runtime, which starts without unpacking.

It is a shell script, or on Windows a copy of the launcher: a batch file would expand `%NAME%` in
its arguments. A managed install has one for every user: a link, or on Windows such a copy.
"""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from brake._core import launcher
from brake.base.files import read_bytes, remove, write_atomic
from brake.base.processes import LAUNCHER
from brake.install.current import runtime_command, stable_link
from brake.install.scope import managed_link
from brake.install.spelling import shell_line

_IS_WINDOWS = sys.platform == "win32"
_MARK = "Written by `brake init`; `brake off --all` removes it."
_RUNS = b"\0runs\0"
"""After this, a copy of the launcher names what it runs: see rust/launcher/program.rs."""


def place_on_path() -> str | None:
    """None if `brake` is on PATH already, or the place has somebody else's file."""
    found = shutil.which("brake")
    if path_commands() or (found and not _is_the_download(found)):
        return None
    places = _places()
    if found:
        return next((place for place in places if _same(place, found)), None)
    place = next(filter(is_on_path, places), places[0])
    return None if os.path.lexists(place) and not _is_the_download(place) else place


def write_path_command(path: str) -> None:
    command = runtime_command()
    assert command
    if _IS_WINDOWS:
        content = launcher() + _RUNS + os.fsencode(command[0])
    else:
        content = os.fsencode(f'#!/bin/sh\n# {_MARK}\nexec {shell_line(command)} "$@"\n')
    if _IS_WINDOWS or os.path.islink(path):  # The download that a link names stays.
        remove_path_command(path)
    write_atomic(path, content)
    os.chmod(path, 0o700)


def remove_path_command(path: str) -> None:
    try:
        remove(path)
    except PermissionError:
        if not _IS_WINDOWS:
            raise
        # It is running, perhaps this very command. Windows lets it be moved.
        os.replace(path, os.path.join(tempfile.mkdtemp(prefix="brake-"), "removed.exe"))


def managed_command() -> str:
    """In a folder that is on every user's PATH. On Windows, Python puts `py.exe` there too."""
    folder = os.environ.get("SYSTEMROOT", r"C:\Windows") if _IS_WINDOWS else "/usr/local/bin"
    return os.path.join(folder, LAUNCHER)


def write_managed_command() -> None:
    """Somebody else's file stays. The hooks do not need the command, so a failure is no error."""
    path, target = managed_command(), os.path.join(managed_link(), LAUNCHER)
    if os.path.lexists(path):
        return
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if _IS_WINDOWS:
            write_atomic(path, launcher() + _RUNS + os.fsencode(target))
        else:
            os.symlink(target, path)


def has_managed_command() -> bool:
    path, target = managed_command(), os.path.join(managed_link(), LAUNCHER)
    try:
        if _IS_WINDOWS:
            return read_bytes(path).endswith(_RUNS + os.fsencode(target))
        return os.readlink(path) == target
    except (OSError, ValueError):
        return False


def replace_batch_files() -> None:
    """Those that brake 0.2 put on PATH on Windows."""
    for path in map(Path, path_commands()):
        if path.suffix == ".cmd" and not os.path.lexists(program := path.with_suffix(".exe")):
            write_path_command(str(program))
            path.unlink()


def path_commands() -> list[str]:
    """Those that run this state folder's runtime."""
    batch_files = [str(Path(place).with_suffix(".cmd")) for place in _places()]
    return [path for path in (*_places(), *batch_files) if _is_ours(path)]


def is_on_path(path: str) -> bool:
    return any(_same(folder, os.path.dirname(path)) for folder in os.get_exec_path() if folder)


def _places() -> list[str]:
    name = "brake.exe" if _IS_WINDOWS else "brake"
    return [str(Path.home() / folder / name) for folder in (".local/bin", "bin")]


def _is_ours(path: str) -> bool:
    try:
        content = read_bytes(path)
    except (OSError, ValueError):
        return False
    if _RUNS in content:
        return os.fsdecode(content.rpartition(_RUNS)[2]).startswith(stable_link())
    text = os.fsdecode(content[:8192])
    return _MARK in text and stable_link() in text.replace("'\"'\"'", "'").replace("%%", "%")


def _is_the_download(path: str) -> bool:
    """Whether it is this program, unpacked into a temporary folder for this run."""
    unpacked = os.path.basename(getattr(sys, "_MEIPASS", "")).startswith("_MEI")
    return unpacked and _same(path, sys.executable)


def _same(one: str, other: str) -> bool:
    return os.path.normcase(os.path.realpath(one)) == os.path.normcase(os.path.realpath(other))
