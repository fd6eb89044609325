"""Write a runtime: a copy of this very brake that needs nothing from where it was started.

Its `brake` is the launcher, which runs the program beside it (see rust/launcher/program.rs). In a
frozen runtime that is PyInstaller's one-folder build: `brake-python` and `_internal/`. In a source
runtime it is the script `brake-python.py`, which runs `site-packages/` on the interpreter that the
file `PYTHON` names.
"""

import compileall
import hashlib
import os
import shutil
import sys
from pathlib import Path

from brake._core import launcher
from brake.base.processes import LAUNCHER, PROGRAM
from brake.install.current import FROZEN_PROGRAM, INTERPRETER

_PACKAGE = Path(__file__).parents[1]
_LIBRARY = "site-packages"
_SCRIPT = f"""\
import os, sys
sys.path.insert(0, os.path.join(os.path.dirname(os.path.realpath(__file__)), "{_LIBRARY}"))
if sys.platform == "win32":  # Only a .pth file makes pywin32 importable, which `brake mcp` needs.
    import site
    site.addsitedir(sys.path[0])
from brake.__main__ import main
main()
"""


def write_runtime(destination: str) -> list[str]:
    """Fill an empty folder, which may be moved afterwards. Returns the command that runs it."""
    folder = Path(destination)
    if frozen := _frozen_runtime():
        shutil.copytree(frozen, folder / "_internal", symlinks=True)
        _link(str(folder / "_internal" / "program"), str(folder / FROZEN_PROGRAM))
        (folder / FROZEN_PROGRAM).chmod(0o700)
    else:
        _write_source_runtime(folder)
    write_launcher(folder)
    folder.chmod(0o700)
    return command_in(destination)


def write_launcher(folder: Path) -> None:
    (folder / LAUNCHER).write_bytes(launcher())
    (folder / LAUNCHER).chmod(0o700)


def command_in(folder: str) -> list[str]:
    """What runs the runtime that we would write there."""
    return [os.path.join(folder, LAUNCHER)]


def build_id() -> str:
    """Twelve hex digits that differ whenever the runtime that we would write differs."""
    if runtime := _frozen_runtime() or _source_runtime():
        return (runtime / "BUILD").read_text(encoding="ascii").strip()
    digest = hashlib.sha256(os.fsencode(_base_interpreter()) + sys.version.encode())
    for path in sorted(_PACKAGE.rglob("*")):
        if path.is_file() and path.parent.name != "__pycache__":
            digest.update(os.fsencode(path.relative_to(_PACKAGE)) + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]


def _frozen_runtime() -> Path | None:
    """The `_internal` folder that we are running from, or that our wheel carries."""
    if running := getattr(sys, "_MEIPASS", None):
        return Path(running)
    carried = _PACKAGE / "_runtime"
    return carried if carried.is_dir() else None


def _source_runtime() -> Path | None:
    """The source runtime that we are running from."""
    library = _PACKAGE.parent
    is_runtime = library.name == _LIBRARY and (library.parent / "BUILD").exists()
    return library.parent if is_runtime else None


def _write_source_runtime(folder: Path) -> None:
    if running := _source_runtime():
        shutil.copytree(running, folder, copy_function=_link, dirs_exist_ok=True)
        (folder / LAUNCHER).unlink()  # A link to one that may be running cannot be written.
        return
    library = folder / _LIBRARY
    shutil.copytree(_PACKAGE, library / "brake")
    compileall.compile_dir(library / "brake", quiet=2)
    # The library that reads packages' metadata is slow to import, and every screen loads this file.
    from brake.install.dependencies import installed_dependencies

    for path in installed_dependencies(_PACKAGE):
        if path.is_dir():
            shutil.copytree(path, library / path.name, copy_function=_link, dirs_exist_ok=True)
        else:
            _link(str(path), str(library / path.name))
    (folder / f"{PROGRAM}.py").write_text(_SCRIPT, encoding="utf-8")
    (folder / INTERPRETER).write_bytes(os.fsencode(_base_interpreter()))
    (folder / "BUILD").write_text(build_id() + "\n", encoding="ascii")


def _link(source: str, target: str) -> None:
    """Installers replace files and never edit them, so a hard link is as good as a copy."""
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


def _base_interpreter() -> str:
    """The Python that stays when our virtual environment is deleted."""
    base: str = getattr(sys, "_base_executable", sys.executable)
    # Other links stay unresolved: they are what survives an upgrade of Python itself.
    in_venv = sys.prefix != sys.base_prefix and Path(base).is_relative_to(sys.prefix)
    return os.path.realpath(base) if in_venv else base
