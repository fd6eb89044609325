"""What the tests and the benchmark need from the past: older CLIs, and brake's last release."""

import shutil
import subprocess
import sys
from pathlib import Path

from toolchain import EXECUTABLE, ROOT, TARGET, development_tools, release_tools, run, step

LAST_RELEASE = "07c32ca"
# Each version of Claude Code, and the claude-agent-sdk whose wheel holds it.
_CLAUDE_SDKS = {"2.1.138": "0.1.80", "2.1.247": "0.2.145"}


def install_older_claudes() -> None:
    """Into target/claude-<version>, where the tests look."""
    for version, sdk in _CLAUDE_SDKS.items():
        _install_sdk(sdk, TARGET / f"claude-{version}")


def has_last_release() -> bool:
    """A shallow clone and the sdist do not."""
    ask = ["git", "--git-dir", str(ROOT / ".git"), "cat-file", "-e", f"{LAST_RELEASE}^{{commit}}"]
    return subprocess.call(ask, stderr=subprocess.DEVNULL) == 0


def last_release_package() -> Path:
    """Its package with an unoptimised extension, for `python PATH`. This takes about a minute."""
    folder = TARGET / "last-release-source"

    def fill() -> None:
        _export(folder)
        env = {"CARGO_TARGET_DIR": str(TARGET), "CARGO_PROFILE_DEV_DEBUG": "false"}
        wheels = folder / "wheels"
        options = ["--quiet", "--locked", "--profile=dev", f"--interpreter={sys.executable}"]
        options += [f"--out={wheels}"]
        maturin = release_tools() / "maturin"
        run(maturin, "build", *options, "--manifest-path", folder / "Cargo.toml", env=env)
        shutil.unpack_archive(next(wheels.glob("*.whl")), folder / "installed", "zip")

    step(f"Building {LAST_RELEASE} from source", folder, [LAST_RELEASE], fill)
    return folder / "installed" / "brake"


def last_release_binary() -> Path:
    """Its frozen binary, made by its own scripts. This takes as long as a first release build."""
    folder = TARGET / "last-release-frozen"

    def fill() -> None:
        _export(folder)
        run(sys.executable, folder / "build" / "release.py")
        shutil.rmtree(folder / "target")

    step(f"Freezing {LAST_RELEASE}", folder, [LAST_RELEASE], fill)
    return folder / "dist" / EXECUTABLE


def _install_sdk(sdk: str, folder: Path) -> None:
    options = ["--quiet", "--no-deps", "--no-compile", f"--target={folder}"]
    command = [str(development_tools() / "pip"), "install", *options, f"claude-agent-sdk=={sdk}"]
    step(f"Installing {folder.name}", folder, [sdk], lambda: run(*command))


def _export(folder: Path) -> None:
    archive = folder / "source.zip"
    run("git", "archive", f"--output={archive}", LAST_RELEASE)
    shutil.unpack_archive(archive, folder)
    archive.unlink()
