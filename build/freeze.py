"""The steps from the source to a frozen brake, for this machine or an emulated one."""

import os
import shutil
import sys
from pathlib import Path

import conda
from platforms import GLIBC, MACOS, Platform
from toolchain import CONSTRAINTS, PYPROJECT, ROOT, TARGET, files_in, run, step

# Each hook call would pay for these unused parts, as it loads them or prepares a statement.
_LEAN_SQLITE = """
    -DSQLITE_DEFAULT_MEMSTATUS=0 -DSQLITE_OMIT_DECLTYPE -DSQLITE_OMIT_JSON
    -DSQLITE_OMIT_SHARED_CACHE -USQLITE_DEFAULT_FOREIGN_KEYS -USQLITE_ENABLE_COLUMN_METADATA
    -USQLITE_ENABLE_DBSTAT_VTAB -USQLITE_ENABLE_FTS3 -USQLITE_ENABLE_FTS3_PARENTHESIS
    -USQLITE_ENABLE_FTS5 -USQLITE_ENABLE_RTREE -USQLITE_ENABLE_STAT4
"""
_ON_OLDEST_MACOS = {"MACOSX_DEPLOYMENT_TARGET": MACOS}


class Build:
    """For this machine. An emulated build overrides how it compiles and how it runs Python."""

    cross_options: tuple[str, ...] = ()
    """For maturin."""

    def __init__(self, platform: Platform, folder: Path = TARGET) -> None:
        self.platform = platform
        self.folder = folder
        self.stages = folder / "stages"

    def plain_wheel(self) -> Path:
        """The package and its extension, as an install from source would have them."""
        folder = self.stages / "plain-wheel"
        cargo_home = os.environ.get("CARGO_HOME") or Path.home() / ".cargo"
        flags = [f"--remap-path-prefix={ROOT}=.", f"--remap-path-prefix={cargo_home}=cargo"]
        env = _ON_OLDEST_MACOS | {
            "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(flags),
            "CARGO_TARGET_DIR": str(self.folder / "rust"),
            "LIBSQLITE3_FLAGS": " ".join(_LEAN_SQLITE.split()),
        }
        command = ["maturin", "build", "--release", "--locked", "--out", str(folder)]
        command += self.cross_options
        if self.platform.system == "linux":
            command += ["--zig", "--compatibility", "manylinux_" + GLIBC.replace(".", "_")]
        names = ["rust", "build.rs", "Cargo.toml", "Cargo.lock", "pyproject.toml", "README.md"]
        inputs: list[str | Path] = [*command, *env.values(), CONSTRAINTS]
        inputs += [ROOT / name for name in names]
        for path in files_in(ROOT / "python"):
            if path.suffix not in (".so", ".pyd"):
                inputs += [str(path), path]
        step("Building the extension", folder, inputs, lambda: run(*command, env=env))
        return next(folder.glob("*.whl"))

    def unpack(self, plain_wheel: Path) -> Path:
        folder = self.stages / "package"
        return step(
            "Unpacking",
            folder,
            [plain_wheel],
            lambda: shutil.unpack_archive(plain_wheel, folder, "zip"),
        )

    def freeze(self, plain_wheel: Path) -> Path:
        """A folder with the one-file binary and the one-folder `runtime`."""
        package, folder = self.unpack(plain_wheel), self.stages / "frozen"
        freezer = self.install_packages("freezer", ["pyinstaller"])
        libraries = self.install_packages("libraries", PYPROJECT["project"]["dependencies"])
        separator = ";" if self.platform.system == "windows" else ":"
        env = {
            "PYTHONPATH": separator.join(map(str, [package, libraries, freezer])),
            "PYTHONHASHSEED": "0",
            "PYINSTALLER_CONFIG_DIR": str(self.stages / "pyinstaller-cache"),
        }
        spec = ROOT / "build" / "frozen" / "brake.spec"
        places = [f"--distpath={folder}", f"--workpath={self.stages / 'pyinstaller'}"]
        arguments = ["-s", "-m", "PyInstaller", "--log-level=WARN", *places, str(spec)]
        inputs: list[str | Path] = [self.platform.python, CONSTRAINTS, package, spec.parent]
        return step("Freezing", folder, inputs, lambda: self.run_python(*arguments, env=env))

    def test_variables(self, binary: Path) -> dict[str, str]:
        """What tells the tests of this build."""
        runtime = self.stages / "frozen" / "runtime" / self.platform.executable
        return {"BRAKE_TEST_BINARY": str(binary), "BRAKE_TEST_RUNTIME": str(runtime)}

    def install_python(self) -> Path:
        """The prefix of the Python that gets frozen."""
        return conda.install("python", self.platform.python, self.platform, self.folder)

    def run_python(self, *arguments: str, env: dict[str, str]) -> None:
        prefix = self.install_python()
        python = prefix / ("python.exe" if self.platform.system == "windows" else "bin/python")
        # Shared libraries must be collected from the portable Python, not from this system.
        path = os.pathsep.join([str(prefix / "Library" / "bin"), os.environ["PATH"]])
        run(python, *arguments, env={"LD_LIBRARY_PATH": str(prefix / "lib"), "PATH": path} | env)

    def install_packages(self, name: str, requirements: list[str]) -> Path:
        folder = self.stages / name
        options = [f"--target={folder}", *requirements]
        inputs: list[str | Path] = [*options, self.platform.python, GLIBC, MACOS, CONSTRAINTS]
        return step(
            f"Installing the {name}",
            folder,
            inputs,
            lambda: install_wheels(self.platform, *options),
        )


def install_wheels(platform: Platform, *arguments: str) -> None:
    """Those for the platform's oldest system. pip would take the newest that this one can run."""
    options = ["--quiet", "--no-config", "--system-certs", "--only-binary=:all:"]
    options += [f"--python={sys.executable}", f"--python-version={platform.python}"]
    options += [f"--python-platform={platform.wheels}", f"--cache-dir={TARGET / 'uv-cache'}"]
    # uv splits this option's value at spaces, which the repository's own path may have.
    options += [f"--constraints={CONSTRAINTS.relative_to(ROOT)}"]
    run("uv", "pip", "install", *options, *arguments, env=_ON_OLDEST_MACOS)
