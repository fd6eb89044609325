"""What the tests and the benchmark need from the past: older CLIs, and brake's releases."""

import shutil
import subprocess
import sys
from pathlib import Path

from toolchain import EXECUTABLE, ROOT, TARGET, development_tools, release_tools, run, step

RELEASES = {"0.1": "07c32ca", "0.2": "ea9285c"}
"""The commit of each, oldest first."""
LAST_RELEASE = [*RELEASES.values()][-1]
# Each version of Claude Code, and the claude-agent-sdk whose wheel holds it.
_CLAUDE_SDKS = {"2.1.138": "0.1.80", "2.1.247": "0.2.145"}


def install_older_claudes() -> None:
    """Into target/claude-<version>, where the tests look."""
    for version, sdk in _CLAUDE_SDKS.items():
        _install_sdk(sdk, TARGET / f"claude-{version}")


def has_releases() -> bool:
    """A shallow clone and the sdist do not."""
    ask = ["git", "--git-dir", str(ROOT / ".git"), "rev-list", "--quiet", *RELEASES.values()]
    return subprocess.call(ask, stderr=subprocess.DEVNULL) == 0


def release_package(version: str) -> Path:
    """Its package with an unoptimised extension, for `python PATH`.

    The first takes about a minute. The releases share the builds of their crates.
    """
    folder, commit = TARGET / f"release-{version}-source", RELEASES[version]

    def fill() -> None:
        _export(commit, folder)
        env = {"CARGO_TARGET_DIR": str(TARGET), "CARGO_PROFILE_DEV_DEBUG": "false"}
        wheels = folder / "wheels"
        options = ["--quiet", "--locked", "--profile=dev", f"--interpreter={sys.executable}"]
        options += [f"--out={wheels}"]
        maturin = release_tools() / "maturin"
        run(maturin, "build", *options, "--manifest-path", folder / "Cargo.toml", env=env)
        shutil.unpack_archive(next(wheels.glob("*.whl")), folder / "installed", "zip")

    step(f"Building brake {version} from source", folder, [commit], fill)
    return folder / "installed" / "brake"


def last_release_binary() -> Path:
    """Its frozen binary, made by its own scripts. This takes as long as a first release build."""
    folder = TARGET / "last-release-frozen"

    def fill() -> None:
        _export(LAST_RELEASE, folder)
        run(sys.executable, folder / "build" / "release.py")
        shutil.rmtree(folder / "target")

    step(f"Freezing {LAST_RELEASE}", folder, [LAST_RELEASE], fill)
    return folder / "dist" / EXECUTABLE


def _install_sdk(sdk: str, folder: Path) -> None:
    options = ["--quiet", "--no-deps", "--no-compile", f"--target={folder}"]
    command = [str(development_tools() / "pip"), "install", *options, f"claude-agent-sdk=={sdk}"]
    step(f"Installing {folder.name}", folder, [sdk], lambda: run(*command))


def _export(commit: str, folder: Path) -> None:
    archive = folder / "source.zip"
    run("git", "archive", f"--output={archive}", commit)
    shutil.unpack_archive(archive, folder)
    archive.unlink()
