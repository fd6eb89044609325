"""Bringing hooks that are already installed up to date."""

from contextlib import suppress

from brake.base.errors import BrakeError
from brake.claude.protocol import HOOK_TIMEOUTS
from brake.config.load import checked_config
from brake.install.current import runtime_command
from brake.install.editor import SettingsEditor
from brake.install.edits import own_part
from brake.install.entries import hook_entry, hooks_in, is_our_hook
from brake.install.locks import installing
from brake.install.record import InstallRecord
from brake.install.registry import installs
from brake.install.scope import Scope
from brake.install.status_line.command import is_our_status_line
from brake.install.status_line.edits import put_status_line


def refresh_hooks(root: str, *, user: bool) -> None:
    """Make the entries agree with `strict`. Where there are none, nothing happens."""
    with installing():
        if not (command := runtime_command()):
            return
        # The user's config is also the default of every project.
        for scope in installs() if user else [Scope.of_project(root)]:
            try:
                _rewrite(scope, command, is_strict(scope, root))
            except BrakeError:
                if scope.root in (None, root):
                    raise


def repoint_hooks(command: list[str]) -> None:
    """A runtime from source may start differently. The caller holds the lock."""
    for scope in installs():
        with suppress(BrakeError, OSError):
            _rewrite(scope, command, None)


def is_strict(scope: Scope, launch_dir: str) -> bool:
    config = checked_config(scope.root or launch_dir)
    return config.strict if scope.root else config.machine.strict


def _rewrite(scope: Scope, command: list[str], strict: bool | None) -> None:
    """With `strict` None, each entry stays as strict as it is."""
    settings = SettingsEditor(scope.settings)
    before = settings.text
    for event, group, index, entry in hooks_in(settings.get(["hooks"])):
        if is_our_hook(entry) and event in HOOK_TIMEOUTS:
            was_strict = "--strict" in own_part(entry)
            wanted = hook_entry(event, command, was_strict if strict is None else strict, entry)
            if wanted != entry:
                settings.set(["hooks", event, group, "hooks", index], wanted)
    if is_our_status_line(settings.get(["statusLine"])):
        put_status_line(settings, InstallRecord(), command)
    if settings.text != before:
        settings.save()
