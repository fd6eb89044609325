"""Leaving nothing half written: undoing a command that fails, and sweeping after a kill."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from brake.base import paths
from brake.base.files import remove, write_atomic
from brake.base.processes import is_running

_MOST_BYTES = 16 << 20
_SUFFIX = ".brake-tmp"
_SURELY_DEAD_SECONDS = 3600


@contextmanager
def restored_on_failure(files: Iterable[str]) -> Iterator[None]:
    """Files and folders that the block made go away, and files that it changed come back."""
    before = {path: _content(path) for path in map(os.path.realpath, files)}
    missing = {p for file in before for p in (Path(file), *Path(file).parents) if _is_missing(p)}
    try:
        yield
    except BaseException:
        for path, content in before.items():
            with suppress(OSError):
                if Path(path) in missing:
                    remove(path)
                elif content is not None and content != _content(path):
                    write_atomic(path, content)
        for folder in sorted(missing, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        raise


def _is_missing(path: Path) -> bool:
    return not os.path.lexists(path)


def _content(path: str) -> bytes | None:
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MOST_BYTES:
            return Path(path).read_bytes()
    return None


def sweep_state(root: str | None) -> None:
    """Sweep the state folder and a project's `.brake`."""
    for top in [paths.state(), *([os.path.join(root, ".brake")] if root else [])]:
        for folder, below, names in os.walk(top):
            below[:] = [name for name in below if name != "runtime"]
            _sweep(folder, names)


def sweep_beside(path: str) -> None:
    """Sweep the folder where `path` is really written."""
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(folder):
        _sweep(folder, os.listdir(folder))


def _sweep(folder: str, names: list[str]) -> None:
    for name in names:
        pid = name.removesuffix(_SUFFIX).rpartition(".")[2]
        if name.endswith(_SUFFIX) and pid.isdecimal():
            path = os.path.join(folder, name)
            try:
                age = time.time() - os.path.getmtime(path)
                if age > _SURELY_DEAD_SECONDS or not is_running(int(pid)):
                    remove(path)
            except OSError:
                pass
