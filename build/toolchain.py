"""Run programs and set up pinned tools under target/, with the standard library alone."""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TARGET = ROOT / "target"
STAGES = TARGET / "stages"
DIST = ROOT / "dist"
CONSTRAINTS = ROOT / "build" / "constraints.txt"
PYPROJECT: dict[str, Any] = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
RELEASE_TOOLS = ["maturin", "py-rattler", "uv", "wheel"]
EXECUTABLE = "brake.exe" if sys.platform == "win32" else "brake"


def run(*command: str | Path, env: dict[str, str] | None = None) -> None:
    """Run a program in the repository; if it fails, so do we."""
    arguments = [str(part) for part in command]
    try:
        code = subprocess.call(arguments, cwd=ROOT, env=os.environ | (env or {}))
    except FileNotFoundError:
        sys.exit(f"{arguments[0]} is not installed. See CONTRIBUTING.md for what is needed.")
    if code:
        sys.exit(f"Failed with exit code {code}: {' '.join(arguments)}")


def step(title: str, folder: Path, inputs: Iterable[str | Path], fill: Callable[[], None]) -> Path:
    """Fill `folder` anew, unless it was last filled from the same inputs."""
    key = fingerprint(inputs)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(folder.name + ".done").open("a+") as stamp:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(stamp, fcntl.LOCK_EX)  # The lint and the build share tools.
        stamp.seek(0)
        if not (folder.is_dir() and stamp.read() == key):
            print(f"==> {title}", file=sys.stderr, flush=True)
            stamp.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill()
            stamp.write(key)
    return folder


def fingerprint(inputs: Iterable[str | Path]) -> str:
    """A digest of strings, and of the names and contents of files and folders."""
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            digest.update(item.encode() + b"\0")
            continue
        for path in files_in(item):
            digest.update(os.fsencode(path.relative_to(item)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


def files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    return sorted(p for p in path.rglob("*") if p.is_file() and p.parent.name != "__pycache__")


def environment(name: str, requirements: list[str]) -> Path:
    """Make the virtual environment target/<name>, and return its folder of programs."""
    folder = TARGET / name
    programs = folder / ("Scripts" if sys.platform == "win32" else "bin")

    def fill() -> None:
        run(sys.executable, "-m", "venv", folder)
        run(programs / "pip", "install", "--quiet", "--constraint", CONSTRAINTS, *requirements)

    inputs: list[str | Path] = [str(folder), sys.version, CONSTRAINTS, *requirements]
    step(f"Installing the tools in target/{name}", folder, inputs, fill)
    return programs


def development_tools() -> Path:
    groups = PYPROJECT["dependency-groups"]
    return environment(
        "dev", PYPROJECT["project"]["dependencies"] + groups["test"] + groups["lint"]
    )


def release_tools() -> Path:
    linker = ["pyelftools", "ziglang"] if sys.platform == "linux" else []
    return environment("tools", [*RELEASE_TOOLS, *linker])


def enter_release_tools() -> None:
    """Continue this script in the environment that holds the release tools."""
    if Path(sys.prefix).resolve() == (TARGET / "tools").resolve():
        return
    programs = release_tools()
    path = os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)])
    script = [str(programs / "python"), str(Path(sys.argv[0]).resolve()), *sys.argv[1:]]
    sys.exit(subprocess.call(script, env=os.environ | {"PATH": path}))


def place_extension(package: Path) -> None:
    """Put a built extension beside the source, so that brake runs from the checkout."""
    for built in (package / "brake").glob("_core.*"):
        if built.suffix != ".pyi":
            target = ROOT / "python" / "brake" / built.name
            # Overwriting a library in place would crash whatever has it loaded.
            target.unlink(missing_ok=True)
            shutil.copy2(built, target)
