"""Runtimes: one folder for each version and build, and one link to the newest."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from brake._core import VERSION
from brake.base.errors import BrakeError
from brake.base.files import make_private_folder
from brake.base.locks import try_lock
from brake.install import bundle, links
from brake.install.current import (
    read_manifest,
    release_of,
    runtime_command,
    runtimes_folder,
    stable_link,
    version_at,
)
from brake.install.locks import installing
from brake.install.manifest import find_damage, write_manifest
from brake.install.mod import folder as mod_folder
from brake.install.mod.entries import MARKETPLACE, forget_marketplace
from brake.install.path_command import replace_batch_files
from brake.install.refresh import repoint_hooks

# `brake mcp` and `brake top` go on loading modules from the runtime that they started in.
_KEEP_REPLACED_SECONDS = 7 * 24 * 3600


def ensure_runtime() -> list[str]:
    """Install or upgrade the runtime, and keep `off` from removing it while this process lives.

    Returns the stable command that runs it.
    """
    with installing():
        command = install_runtime()
        _is_leased()
        try_lock(os.path.join(runtimes_folder(), f"{os.getpid()}.lease"))
        return command


def runtime_is_newer(link: str | None = None) -> bool:
    return release_of(version_at(link or stable_link())) > release_of(VERSION)


def install_runtime(check: Callable[[list[str]], None] = lambda command: None) -> list[str]:
    """`ensure_runtime` for a caller that holds the lock.

    If `check` raises for the command, the runtime that was there before stays in use.
    """
    before = runtime_command()
    command = place_runtime(runtimes_folder(), check, fill_runtime)
    if command != before:
        repoint_hooks(command)
    replace_batch_files()
    return command


def place_runtime(
    runtimes: str, check: Callable[[list[str]], None], fill: Callable[[str, str], None]
) -> list[str]:
    """Point the stable link in `runtimes` at this brake, unless a newer one is there."""
    link, build = os.path.join(runtimes, "current"), bundle.build_id()
    manifest = read_manifest(link) or {}
    is_ours = (manifest.get("brake"), manifest.get("build")) == (VERSION, build)
    replaced = None
    if not (is_ours or runtime_is_newer(link)) or find_damage(link):
        former = os.path.realpath(link)
        links.point(link, _sound_folder(runtimes, build, fill))
        if os.path.basename(former) != os.path.basename(link) and os.path.isdir(former):
            os.utime(replaced := former)
    command = runtime_command(link)
    assert command
    try:
        check(command)
    except BaseException:
        if replaced:
            links.point(link, replaced)
        raise
    _prune(link)
    return command


def fill_runtime(folder: str, build: str, marketplace: str = MARKETPLACE) -> None:
    make_private_folder(folder)
    command = bundle.write_runtime(folder)
    files = mod_folder.runtime_files(command, folder, marketplace)
    mod_folder.write_files(os.path.join(folder, mod_folder.FOLDER), files)
    write_manifest(folder, command, build)


def remove_runtimes() -> bool:
    """Remove every runtime, unless a command is using one. The caller holds the lock."""
    if _is_leased():
        return False
    forget_marketplace(MARKETPLACE)
    links.discard(stable_link())
    links.discard(runtimes_folder())
    # Windows keeps the files of a running program.
    return not os.path.exists(runtimes_folder())


def _sound_folder(runtimes: str, build: str, fill: Callable[[str, str], None]) -> str:
    """A folder with this very brake. A damaged one may be running, so it is never written over."""
    first = folder = os.path.join(runtimes, f"{VERSION}-{build}")
    copies = 1
    while os.path.lexists(folder):
        if not (damage := find_damage(folder)):
            return folder
        if _runs_from(folder):
            raise BrakeError(
                f"This copy of brake is damaged: {damage}. "
                "Download or install brake again, and run `brake init` with that."
            )
        copies += 1
        folder = f"{first}.{copies}"
    staging = f"{folder}.staging"
    links.discard(staging)
    try:
        fill(staging, build)
        os.rename(staging, folder)
    finally:
        links.discard(staging)
    return folder


def _runs_from(folder: str) -> bool:
    real = os.path.realpath(folder)
    return any(Path(path).resolve().is_relative_to(real) for path in (sys.executable, __file__))


def _prune(link: str) -> None:
    """Remove runtimes replaced long ago, and what a killed install left."""
    keep = {link, os.path.realpath(link)}
    for entry in os.scandir(os.path.dirname(link)):
        if entry.name.endswith(".staging"):
            links.discard(entry.path)
        elif entry.is_dir() and keep.isdisjoint({entry.path, os.path.realpath(entry.path)}):
            age = time.time() - entry.stat().st_mtime
            if age > _KEEP_REPLACED_SECONDS and not _runs_from(entry.path):
                links.discard(entry.path)


def _is_leased() -> bool:
    """Whether a living process holds a lease. Those of the dead are removed."""
    leased = False
    for lease in Path(runtimes_folder()).glob("*.lease"):
        if (descriptor := try_lock(str(lease))) is None:
            leased = True
        else:
            os.close(descriptor)
            lease.unlink()
    return leased
