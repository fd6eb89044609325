"""The steps of `init` and `off`, in an order that a kill at any point leaves sound.

Hooks are written last and removed first, so they never name a runtime that is not there.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import read_bytes, remove, write_atomic
from brake.base.repository import is_tracked, stray_link
from brake.claude.folders import remember_folder
from brake.claude.settings import SHARED_NAME, repository_root, wait_for_reload
from brake.config.editing import current_document, files_written, update_config
from brake.config.keys import LIMITS
from brake.config.load import checked_config
from brake.install import edits, registry, skills
from brake.install.current import runtime_command, runtimes_folder
from brake.install.editor import SettingsEditor
from brake.install.entries import needs_every_tool
from brake.install.leftovers import restored_on_failure, sweep_beside, sweep_state
from brake.install.locks import installing
from brake.install.path_command import path_commands
from brake.install.presence import own_plugins
from brake.install.record import InstallRecord
from brake.install.refresh import is_strict
from brake.install.runtime import install_runtime, remove_runtimes, runtime_is_newer
from brake.install.scope import Scope
from brake.install.self_test import check_runtime
from brake.install.status_line.edits import restore_status_line

_IGNORED_FOLDER = [b".brake/"]
_ALL_BUT_CONFIG = [b".brake/*", b"!.brake/config.json"]
_IGNORED_SETTINGS = b".claude/settings.local.json"


@dataclass(frozen=True)
class Removal:
    had_entries: bool
    other_machines: list[str]
    """The state folders of those that share the settings, and whose hooks stay."""
    removed_runtime: bool
    runtime_users: list[str]
    vanished: list[str]
    """Installs that may have moved with their projects, and so may still use the runtime."""


def refuse_unusable_settings(scope: Scope) -> None:
    """Raise now what `install` would raise, before anything is asked or written."""
    shared = os.path.join(scope.folder, SHARED_NAME)
    real = os.path.realpath(scope.settings)
    if scope.root and real == os.path.realpath(shared):
        raise BrakeError(
            f"{scope.settings} is a link to the project's shared settings, where this machine's "
            "hooks do not belong. Remove the link, or run `brake init --user`."
        )
    named = os.environ.get("CLAUDE_CONFIG_DIR", "").split(",")
    if not scope.root and any(f.strip()[:1] == "~" or os.path.isabs(f.strip()) for f in named[1:]):
        raise BrakeError(
            "CLAUDE_CONFIG_DIR is a list, but Claude Code takes one folder there. "
            "Set it to one of them, and run `brake init --user` again."
        )
    settings = SettingsEditor(scope.settings)
    folder = next(folder for folder in Path(real).parents if folder.exists())
    if not os.access(folder, os.W_OK) and not edits.has_own_hooks(settings):
        is_link = os.path.islink(scope.settings)
        place = f"is a link to {real}, in" if is_link else f"belongs in {folder},"
        other = "`brake init --user`" if scope.root else "`brake init` in each project"
        raise BrakeError(
            f"{scope.settings} {place} a folder that you cannot write. Nothing was changed. "
            f"Run {other}, or enable brake's plugin where those settings come from."
        )
    edits.add_entries(settings, InstallRecord(), ["brake"], strict=False)


def install(
    scope: Scope, changes: dict[str, Any], first_values: dict[str, Any], launch_dir: str
) -> list[str]:
    """`first_values` go only into a config with no limit. Returns the skills that were skipped.

    If it fails, everything is as before, except that a sound runtime stays upgraded.
    """
    with installing():
        _sweep(scope)
        had_runtime = os.path.exists(runtimes_folder())
        try:
            with restored_on_failure(_written_files(scope)):
                # Another `init` may have set one meanwhile.
                document = current_document(scope.config)
                has_limit = any(document.get(name) is not None for name in LIMITS)
                update_config(scope.config, changes if has_limit else first_values | changes)
                return _install_hooks(scope, launch_dir)
        except BaseException:
            if not had_runtime:
                remove_runtimes()
            raise


def install_elsewhere(done: Scope, launch_dir: str) -> tuple[list[Scope], list[tuple[Scope, str]]]:
    """Upgrade this user's other installs and, after `--user`, cover every other config folder.

    Returns those that it changed, and those that it could not, which are as they were.
    """
    changed, faults = [], []
    with installing():
        scopes = [] if done.root else Scope.of_other_folders()
        scopes += filter(registry.is_installed_here, registry.known_scopes())
        for scope in {each.id: each for each in scopes if each.id != done.id}.values():
            try:
                before = SettingsEditor(scope.settings).text
                refuse_unusable_settings(scope)
                with restored_on_failure(_written_files(scope)):
                    _write_entries(scope, scope.root or launch_dir)
                if SettingsEditor(scope.settings).text != before:
                    changed.append(scope)
            except (BrakeError, OSError) as error:
                faults.append((scope, str(error)))
    return changed, faults


def _install_hooks(scope: Scope, launch_dir: str) -> list[str]:
    checked_config(launch_dir)  # A mistake in a config is reported before the runtime moves.
    if scope.root:
        _ignore_our_files(scope.root)
    install_runtime(check_runtime)
    with suppress(OSError):  # The check of folders reports a home that cannot be written.
        registry.remember_folders()
    return _write_entries(scope, launch_dir)


def _write_entries(scope: Scope, launch_dir: str) -> list[str]:
    command, strict = runtime_command(), is_strict(scope, launch_dir)
    assert command
    every_tool = needs_every_tool(checked_config(launch_dir))
    settings, record = SettingsEditor(scope.settings), InstallRecord.read(scope)
    # A newer brake's entries may hold what this one does not know of.
    if not (runtime_is_newer() and edits.hooks_every_event(settings, strict=strict)):
        edits.add_entries(settings, record, command, strict=strict, every_tool=every_tool)
    record.made_folders = [
        name
        for name, path in _folders(scope).items()
        if not os.path.exists(path) or name in record.made_folders
    ]
    registry.forget_former_place(record.scope_id)
    record.write(scope)
    registry.register(scope)
    if not scope.root:
        remember_folder(scope.folder)
    theirs = skills.add_skills(scope)
    settings.save()
    return theirs


def uninstall(scope: Scope, launch_dir: str) -> Removal:
    with installing():
        _sweep(scope)
        settings = SettingsEditor(scope.settings)
        had_entries = edits.has_entries(settings)
        machines = edits.other_machines(settings) if edits.has_own_hooks(settings) else []
        if machines:
            # The user's settings may be a mere copy, where nothing else would bring the line back.
            if not scope.root:
                restore_status_line(settings, InstallRecord.read(scope))
            edits.leave_to_other_machines(settings)
        else:
            _remove_everything(scope, settings)
        if had_entries and registry.has_open_sessions(scope):
            wait_for_reload()
        registry.unregister(scope)  # Their mods go by this.
        users = [other.settings for other in registry.installs()]
        users += [f"the plugin {n}" for n in own_plugins(launch_dir)]
        users += [f"the command {path}" for path in path_commands()]
        vanished = [other.folder for other in registry.vanished()]
        is_unused = not users and not vanished
        removed = is_unused and os.path.exists(runtimes_folder()) and remove_runtimes()
        if removed:
            with suppress(OSError):
                registry.forget_folders()
        return Removal(had_entries, machines, removed, users, vanished)


def _remove_everything(scope: Scope, settings: SettingsEditor) -> None:
    record = InstallRecord.read(scope)
    if edits.has_entries(settings):
        edits.remove_entries(settings, record)
    skills.remove_skills(scope)
    for name, folder in _folders(scope).items():
        if name in record.made_folders:
            with suppress(OSError):
                os.rmdir(folder)
    registry.forget_former_place(record.scope_id)
    for path in scope.records:
        remove(path)


def _folders(scope: Scope) -> dict[str, str]:
    return {"skills": scope.skills, "folder": scope.folder}


def _written_files(scope: Scope) -> list[str]:
    written = [scope.settings, *files_written(scope.config), *scope.records]
    written += [scope.registration, paths.installed_file()]
    for name in skills.SKILLS:
        written += [os.path.join(scope.skills, name, file) for file in ("SKILL.md", ".gitignore")]
    if scope.root:
        written.append(os.path.join(scope.root, ".gitignore"))
    return written


def _sweep(scope: Scope) -> None:
    sweep_state(scope.root)
    for path in _written_files(scope):
        sweep_beside(path)


def _ignore_our_files(root: str) -> None:
    """Keep them out of version control, except a config that is meant to be there."""
    path = os.path.join(root, ".gitignore")
    if not repository_root(root) or stray_link(root, path):
        return
    existed = os.path.exists(path)
    text = read_bytes(path) if existed else b""
    present = set(map(_bare, text.removeprefix(b"\xef\xbb\xbf").splitlines()))
    lines = _IGNORED_FOLDER
    if present.isdisjoint(map(_bare, _IGNORED_FOLDER)) and (
        present & set(_ALL_BUT_CONFIG) or is_tracked(root, paths.project_config(root))
    ):
        # A line that follows the exception would undo it.
        lines = _ALL_BUT_CONFIG
        present -= set() if lines[0] in present else {lines[1]}
    missing = [line for line in (*lines, _IGNORED_SETTINGS) if _bare(line) not in present]
    if not missing:
        return
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    if text and not text.endswith(b"\n"):
        text += newline
    write_atomic(path, text + b"".join(line + newline for line in missing))
    if not existed:
        # Unlike our other files, this one is the whole project's.
        os.chmod(path, os.stat(root).st_mode & 0o666)


def _bare(line: bytes) -> bytes:
    return line.strip().strip(b"/").replace(b"!/", b"!")
