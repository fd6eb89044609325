"""An install for every user of a machine, in Claude Code's managed settings.

Hooks are written last and removed first.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from brake.base.errors import BrakeError
from brake.base.files import read_object, remove, write_atomic
from brake.claude.folders import managed_settings
from brake.claude.settings import wait_for_reload
from brake.config import layers, team
from brake.config.editing import changed_document
from brake.install import links
from brake.install.entries import hook_settings
from brake.install.leftovers import restored_on_failure
from brake.install.locks import installing
from brake.install.mod.entries import (
    MANAGED_MARKETPLACE,
    MANAGED_PLUGIN,
    forget_marketplace,
    source_at,
)
from brake.install.mod.folder import FOLDER
from brake.install.path_command import (
    has_managed_command,
    managed_command,
    remove_path_command,
    write_managed_command,
)
from brake.install.runtime import fill_runtime, place_runtime, runtime_is_newer
from brake.install.scope import (
    managed_link,
    managed_runtimes,
    managed_settings_file,
    managed_skill_file,
)
from brake.install.self_test import check_runtime
from brake.install.skills import SKILLS, is_ours, signed
from brake.install.status_line.command import StatusCommand
from brake.install.status_line.edits import REFRESH_SECONDS

Files = dict[str, dict[str, Any] | str]
"""By path, a JSON object or a text."""


def install(config: dict[str, Any]) -> None:
    """If it fails, everything is as before, except that a sound runtime stays upgraded."""
    with _as_administrator():
        had_runtime = os.path.exists(managed_runtimes())
        try:
            os.makedirs(managed_runtimes(), exist_ok=True)
            command = place_runtime(managed_runtimes(), check_runtime, _fill_for_everybody)
            files = managed_files(command, config)
            if runtime_is_newer(managed_link()) and os.path.exists(managed_settings_file()):
                del files[
                    managed_settings_file()
                ]  # They may hold what this brake does not know of.
            with restored_on_failure(files):
                for path, content in files.items():
                    _write_for_everybody(path, content)
        except BaseException:
            if not had_runtime:
                _remove_runtimes()
            raise
        write_managed_command()


def uninstall() -> bool:
    """Whether there was anything to remove. The system config stays."""
    places = (managed_settings_file(), managed_runtimes())
    if not (any(map(os.path.exists, places)) or has_managed_command()):
        return False
    with _as_administrator():
        for path in (managed_settings_file(), *filter(is_free, map(managed_skill_file, SKILLS))):
            remove(path)
            with suppress(OSError):
                for folder in Path(path).parents:
                    folder.rmdir()
        wait_for_reload()  # Other users' sessions cannot be seen from here.
        _remove_runtimes()
        if has_managed_command():
            remove_path_command(managed_command())
    return True


@contextmanager
def _as_administrator() -> Iterator[None]:
    for path in (managed_runtimes(), managed_settings_file(), layers.system_config()):
        folder = next(folder for folder in Path(path).parents if folder.exists())
        if not os.access(folder, os.W_OK):
            raise BrakeError(
                f"You cannot write in {folder}. Nothing was changed. "
                "Run this as an administrator, as with `sudo`."
            )
    with installing():
        mask = os.umask(0o022)
        try:
            yield
        finally:
            os.umask(mask)


def _fill_for_everybody(folder: str, build: str) -> None:
    """A fresh copy, since a user's runtime is private and may share files with its source."""
    with tempfile.TemporaryDirectory(prefix="brake-") as private:
        fill_runtime(private, build, MANAGED_MARKETPLACE)
        os.mkdir(folder)
        for path in sorted(Path(private).rglob("*")):
            copy = Path(folder, path.relative_to(private))
            if path.is_dir() and not path.is_symlink():
                copy.mkdir()
                continue
            shutil.copyfile(path, copy, follow_symlinks=False)
            if not path.is_symlink():
                status = path.stat()
                copy.chmod(0o755 if status.st_mode & 0o100 else 0o644)
                # Python's caches hold the time of their source, and no user could write new ones.
                os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))


def _write_for_everybody(path: str, content: dict[str, Any] | str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if content != read_object(path):
        text = content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
        write_atomic(path, text.encode())
    os.chmod(path, 0o644)


def _remove_runtimes() -> None:
    forget_marketplace(MANAGED_MARKETPLACE)
    links.discard(managed_link())
    links.discard(managed_runtimes())
    with suppress(OSError):
        os.rmdir(os.path.dirname(managed_runtimes()))


def system_document(changes: dict[str, Any]) -> dict[str, Any]:
    """The system config with the changes. Raises BrakeError if it would be invalid."""
    return changed_document(layers.system_config(), changes)


def managed_files(command: list[str], config: dict[str, Any]) -> Files:
    """In the order of writing: the hooks come last."""
    skills = {managed_skill_file(name): signed(text) for name, text in SKILLS.items()}
    free = {path: text for path, text in skills.items() if is_free(path)}
    return {
        layers.system_config(): config,
        **free,
        managed_settings_file(): _settings(command, config),
    }


def is_free(skill: str) -> bool:
    return not os.path.lexists(skill) or is_ours(skill)


def _settings(command: list[str], config: dict[str, Any]) -> dict[str, Any]:
    strict = layers.Layer("").take(config, {}).values.get("strict") is True
    is_flat = (team.resolve(config, {}, {})[0] or {}).get("mode") == "flat"
    source = source_at(os.path.join(managed_link(), FOLDER))
    settings = {
        "hooks": hook_settings(command, strict=strict, every_tool=is_flat),
        "extraKnownMarketplaces": {MANAGED_MARKETPLACE: source},
        "enabledPlugins": {MANAGED_PLUGIN: True},
    }
    others = (path for path in managed_settings()[1:] if path != managed_settings_file())
    if not any("statusLine" in read_object(path) for path in others):
        line = {"type": "command", "command": StatusCommand([command], None).text()}
        settings["statusLine"] = line | {"refreshInterval": REFRESH_SECONDS}
    return settings
