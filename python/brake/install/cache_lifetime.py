"""Setting Claude Code's cache lifetimes with the user's consent, and putting them back."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from brake.base import paths
from brake.base.files import remove, write_json
from brake.base.records import has_shape, usable_record
from brake.claude.bypass import is_on
from brake.claude.settings import Level, hook_environment, settings_sources
from brake.install.editor import SettingsEditor
from brake.install.edits import has_entries
from brake.install.locks import installing
from brake.install.record import InstallRecord
from brake.install.scope import Scope

MAIN, SUBAGENTS = "promptCacheTtl", "subagentPromptCacheTtl"
OTHER = {"5m": "1h", "1h": "5m"}
_VARIABLES = {
    MAIN: "CLAUDE_CODE_PROMPT_CACHE_TTL",
    SUBAGENTS: "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL",
}
_SHAPE = {"folder": str, "root": str, "setting": str, "value": str, "at_ms": int, "is_ours": bool}


@dataclass(frozen=True)
class LifetimeChange:
    folder: str
    root: str
    """Empty for the user's settings."""
    setting: str
    value: str
    at_ms: int
    is_ours: bool
    """False once the user has gone back. Earlier history is then not held against that."""
    replaced: str | None = None
    """The value before, as it was written."""
    made_settings: bool = False
    empty_settings: str | None = None
    """The whole text of a file that had no settings."""

    @property
    def scope(self) -> Scope:
        return Scope(self.folder, self.root or None)


def lifetime_changes() -> list[LifetimeChange]:
    """The latest for each setting in each file."""
    changes = []
    for stored in (usable_record(_path(), {"changes": list}) or {}).get("changes", ()):
        if has_shape(stored, _SHAPE) and stored["setting"] in _VARIABLES:
            with suppress(TypeError):
                changes.append(LifetimeChange(**stored))
    return [change for change in changes if change.value in OTHER]


def is_overruled(setting: str, launch_dir: str) -> bool:
    """Whether a variable or an administrator decides, so that the user's setting would not."""
    env = hook_environment(launch_dir)
    managed = (s for s in settings_sources(launch_dir) if s.level is Level.MANAGED)
    return (
        env.get(_VARIABLES[setting]) in OTHER
        or is_on(env, "FORCE_PROMPT_CACHING_5M")
        or any(setting in source.read() for source in managed)
    )


def set_lifetime(scope: Scope, setting: str, value: str, now_ms: int) -> None:
    """Going back from a value of ours leaves the file as it was before that."""
    with installing():
        changes, settings = lifetime_changes(), SettingsEditor(scope.settings)
        own = [change for change in changes if change.scope.id == scope.id]
        earlier = next((change for change in own if change.setting == setting), None)
        others = [change for change in changes if change is not earlier]
        if earlier and earlier.is_ours and settings.get([setting]) == OTHER[value] == earlier.value:
            _put_back(earlier, settings)
            _save([*others, replace(earlier, value=value, at_ms=now_ms, is_ours=False)])
            return
        # Whichever setting is taken out last must know what the file was before the first.
        ours = [change for change in own if change.is_ours]
        was_empty = ours[0].empty_settings if ours else None
        change = LifetimeChange(
            scope.folder,
            scope.root or "",
            setting,
            value,
            now_ms,
            is_ours=True,
            replaced=settings.written([setting]),
            made_settings=settings.on_disk is None or any(each.made_settings for each in ours),
            empty_settings=settings.on_disk if settings.is_empty() else was_empty,
        )
        settings.set([setting], value)
        # The record comes first, so that a kill leaves nothing that `off` does not know of.
        _save([*others, change])
        settings.save()


def undo_lifetimes(scope: Scope) -> list[str]:
    """Returns the settings that were put back. One that the user has changed since stays."""
    if not any(change.scope.id == scope.id for change in lifetime_changes()):
        return []
    with installing():
        changes, undone = lifetime_changes(), []
        for change in reversed([c for c in changes if c.scope.id == scope.id and c.is_ours]):
            settings = SettingsEditor(scope.settings)
            if settings.get([change.setting]) == change.value:
                _put_back(change, settings)
                undone.append(change.setting)
        _save([change for change in changes if change.scope.id != scope.id])
        return undone


def _put_back(change: LifetimeChange, settings: SettingsEditor) -> None:
    settings.restore([change.setting], change.replaced)
    if settings.is_empty():
        if change.made_settings:
            settings.delete()
            return
        if change.empty_settings is not None:
            settings.text = change.empty_settings
    elif has_entries(settings) and (change.made_settings or change.empty_settings is not None):
        # `init` came later, and took the file for the user's.
        record = InstallRecord.read(change.scope)
        record.made_settings = change.made_settings
        if change.empty_settings is not None:
            record.replaced[""] = change.empty_settings
        record.write(change.scope)
    settings.save()


def _save(changes: list[LifetimeChange]) -> None:
    if changes:
        write_json(_path(), {"version": 1, "changes": list(map(asdict, changes))})
    elif os.path.exists(_path()):
        remove(_path())


def _path() -> str:
    return paths.state("installs", "cache-lifetimes.record")
