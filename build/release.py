"""Build dist/: the one-file binary, a wheel that carries its runtime, an sdist and SHA256SUMS."""

import argparse
import hashlib
import os
import platform
import shutil
import sys
from pathlib import Path

import conda
from audit import audit
from toolchain import (
    CONSTRAINTS,
    DIST,
    EXECUTABLE,
    GLIBC,
    PYPROJECT,
    ROOT,
    STAGES,
    TARGET,
    enter_release_tools,
    files_in,
    run,
    step,
)

# conda-forge's build has a shared libpython and needs only an old glibc. Later series of Python
# start more slowly, and the hook pays for that on every tool call.
PYTHON = "3.11.17"
# Each hook call would pay to load and register these unused parts.
_UNUSED_SQLITE = ("DBSTAT_VTAB", "FTS3", "FTS3_PARENTHESIS", "FTS5", "RTREE", "STAT4")
_LEAN_SQLITE = " ".join(
    ["-DSQLITE_DEFAULT_MEMSTATUS=0", *(f"-USQLITE_ENABLE_{part}" for part in _UNUSED_SQLITE)]
)
_LINUX = sys.platform == "linux"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not shutil.which("cargo"):
        sys.exit("Rust is not installed: get it with rustup, then run this again.")
    enter_release_tools()
    plain_wheel = build_plain_wheel()
    frozen = freeze(plain_wheel)
    audit(frozen)
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    shutil.copy2(frozen / EXECUTABLE, DIST)
    shutil.copy2(add_runtime(plain_wheel, frozen / "runtime" / "_internal"), DIST)
    run("maturin", "sdist", "--out", DIST)
    write_checksums()
    for path in files_in(DIST):
        print(f"{path.stat().st_size / 1e6:6.1f} MB  dist/{path.name}", file=sys.stderr)


def build_plain_wheel() -> Path:
    """The package and its extension, as an install from source would have them."""
    folder = STAGES / "plain-wheel"
    cargo_home = os.environ.get("CARGO_HOME") or Path.home() / ".cargo"
    flags = [f"--remap-path-prefix={ROOT}=.", f"--remap-path-prefix={cargo_home}=cargo"]
    env = {
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
        "CARGO_TARGET_DIR": str(TARGET / "rust"),
        "LIBSQLITE3_FLAGS": _LEAN_SQLITE,
    }
    portable = ["--zig", "--compatibility", _manylinux(GLIBC)] if _LINUX else []
    command = ["maturin", "build", "--release", "--locked", "--out", str(folder), *portable]
    names = ["rust", "Cargo.toml", "Cargo.lock", "pyproject.toml", "README.md"]
    inputs: list[str | Path] = [*command, *env.values(), CONSTRAINTS]
    inputs += [ROOT / name for name in names]
    for path in files_in(ROOT / "python"):
        if path.suffix not in (".so", ".pyd"):
            inputs += [str(path), path]
    step("Building the extension", folder, inputs, lambda: run(*command, env=env))
    return next(folder.glob("*.whl"))


def freeze(plain_wheel: Path) -> Path:
    """A folder with the one-file binary and the one-folder `runtime`."""
    prefix = conda.install("python", PYTHON)
    python = prefix / "python.exe" if sys.platform == "win32" else prefix / "bin" / "python"
    freezer = install_packages(python, "freezer", ["pyinstaller"])
    libraries = install_packages(python, "libraries", PYPROJECT["project"]["dependencies"])
    package, folder = STAGES / "package", STAGES / "frozen"
    step("Unpacking", package, [plain_wheel], lambda: _unzip(plain_wheel, package))
    env = {
        "PYTHONPATH": os.pathsep.join(map(str, [package, libraries, freezer])),
        "PYTHONHASHSEED": "0",
        "PYINSTALLER_CONFIG_DIR": str(STAGES / "pyinstaller-cache"),
        # Shared libraries must be collected from the portable Python, not from this system.
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "PATH": os.pathsep.join([str(prefix / "Library" / "bin"), os.environ["PATH"]]),
    }
    spec = ROOT / "build" / "frozen" / "brake.spec"
    places = [f"--distpath={folder}", f"--workpath={STAGES / 'pyinstaller'}"]
    command = [str(python), "-s", "-m", "PyInstaller", "--log-level=WARN", *places, str(spec)]
    inputs: list[str | Path] = [PYTHON, CONSTRAINTS, package, spec.parent]
    return step("Freezing", folder, inputs, lambda: run(*command, env=env))


def install_packages(python: Path, name: str, requirements: list[str]) -> Path:
    folder = STAGES / name
    options = ["--quiet", "--root-user-action=ignore", "--constraint", str(CONSTRAINTS)]
    options += ["--target", str(folder)]
    if _LINUX:
        # pip would otherwise choose the newest wheels that this machine can run.
        minors = range(int(GLIBC.split(".")[1]), 16, -1)
        tags = [*(_manylinux(f"2.{minor}") for minor in minors), "manylinux2014"]
        options += ["--only-binary=:all:", *(f"--platform={t}_{platform.machine()}" for t in tags)]
    command = ["pip", "--python", str(python), "install", *options, *requirements]
    inputs: list[str | Path] = [*command, PYTHON, CONSTRAINTS]
    return step(f"Installing the {name}", folder, inputs, lambda: run(*command))


def add_runtime(plain_wheel: Path, runtime: Path) -> Path:
    folder = STAGES / "wheel"

    def fill() -> None:
        tree = folder / "tree"
        _unzip(plain_wheel, tree)
        shutil.copytree(runtime, tree / "brake" / "_runtime")
        run("wheel", "pack", "--dest-dir", folder, tree)

    step("Packing the wheel", folder, [plain_wheel, runtime], fill)
    return next(folder.glob("*.whl"))


def write_checksums() -> None:
    lines = [f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.name}\n" for p in files_in(DIST)]
    (DIST / "SHA256SUMS").write_bytes("".join(lines).encode())


def _manylinux(glibc: str) -> str:
    return "manylinux_" + glibc.replace(".", "_")


def _unzip(wheel: Path, folder: Path) -> None:
    shutil.unpack_archive(wheel, folder, "zip")


if __name__ == "__main__":
    main()
