"""Adding our entries to settings, and taking them out again to the byte."""

from collections.abc import Callable
from typing import Any

from brake.claude.protocol import HOOK_TIMEOUTS
from brake.install.current import state_folder_of
from brake.install.editor import SettingsEditor, Steps
from brake.install.entries import (
    entry_running,
    hook_entry,
    hook_group,
    hooks_in,
    is_our_hook,
    is_this_machines,
    our_hooks,
    runtimes_in,
)
from brake.install.mod import entries as mod
from brake.install.record import InstallRecord
from brake.install.status_line.command import is_our_status_line
from brake.install.status_line.edits import put_status_line, restore_status_line


def has_entries(settings: SettingsEditor) -> bool:
    hooks, status_line = settings.get(["hooks"]), settings.get(["statusLine"])
    has_mod = any(settings.get(steps) is not None for steps in (mod.SOURCE, mod.SWITCH))
    return bool(our_hooks(hooks)) or is_our_status_line(status_line) or has_mod


def other_machines(settings: SettingsEditor) -> list[str]:
    """The state folders of other machines that have a part in the hooks."""
    commands = (c for e in our_hooks(settings.get(["hooks"])).values() for c in runtimes_in(e))
    return list(dict.fromkeys(state_folder_of(c) for c in commands if not is_this_machines(c)))


def own_part(entry: dict[str, Any]) -> list[str]:
    """This machine's part in an entry; empty if it has none."""
    return next(filter(is_this_machines, runtimes_in(entry)), [])


def has_own_hooks(settings: SettingsEditor) -> bool:
    return any(map(own_part, our_hooks(settings.get(["hooks"])).values()))


def hooks_every_event(settings: SettingsEditor, *, strict: bool) -> bool:
    """And as strictly as asked."""
    ours = our_hooks(settings.get(["hooks"]))
    commands = [own_part(ours[event]) if event in ours else [] for event in HOOK_TIMEOUTS]
    return all(command and ("--strict" in command) == strict for command in commands)


def add_entries(
    settings: SettingsEditor,
    record: InstallRecord,
    command: list[str],
    *,
    strict: bool,
    every_tool: bool = False,
) -> None:
    if not has_entries(settings):
        record.replaced = {}
        record.made_settings = settings.on_disk is None
        if settings.on_disk is not None and settings.is_empty():
            record.replaced[""] = settings.on_disk
    _open_container(settings, record, ["hooks"], {})
    found = our_hooks(settings.get(["hooks"]))
    for event in HOOK_TIMEOUTS:
        _open_container(settings, record, ["hooks", event], [])
        entry = hook_entry(event, command, strict, found.get(event))
        _put_hook(settings, event, hook_group(event, entry, every_tool=every_tool))
    put_status_line(settings, record, command)
    _put_mod(settings, record)


def remove_entries(settings: SettingsEditor, record: InstallRecord) -> None:
    """Save the file without them, or delete it if it was made for them alone."""
    remove_hooks(settings, is_our_hook, record)
    restore_status_line(settings, record)
    _remove_mod(settings, record)
    if settings.is_empty():
        if record.made_settings:
            settings.delete()
            return
        settings.text = record.replaced.get("", settings.text)
    settings.save()


def leave_to_other_machines(settings: SettingsEditor) -> None:
    """Save the file without this machine's part in the hooks."""
    for event, group, index, entry in hooks_in(settings.get(["hooks"])):
        if is_our_hook(entry) and event in HOOK_TIMEOUTS:
            others = [c for c in runtimes_in(entry) if not is_this_machines(c)]
            steps: Steps = ["hooks", event, group, "hooks", index]
            if others:
                settings.set(steps, entry_running(event, others, shared=True, after_off=True))
    remove_hooks(
        settings, lambda entry: is_our_hook(entry) and bool(own_part(entry)), InstallRecord()
    )
    if settings.get(mod.SOURCE) == mod.own_source():
        _remove_mod(settings, InstallRecord())
    settings.save()


def remove_hooks(
    settings: SettingsEditor, matches: Callable[[dict[str, Any]], bool], record: InstallRecord
) -> None:
    """Remove entries, and the containers that only they filled."""
    for event, group, index, entry in reversed(list(hooks_in(settings.get(["hooks"])))):
        if matches(entry):
            _remove_hook(settings, event, group, index)
            _close_container(settings, record, ["hooks", event])
            _close_container(settings, record, ["hooks"])


def _put_mod(settings: SettingsEditor, record: InstallRecord) -> None:
    """Of machines that share the file the first names the folder, so none rewrites it in turn."""
    is_taken = other_machines(settings) and settings.get(mod.SOURCE)
    for steps, value in ((mod.SOURCE, is_taken or mod.own_source()), (mod.SWITCH, True)):
        _open_container(settings, record, steps[:1], {})
        if settings.get(steps) != value:
            settings.set(steps, value)


def _remove_mod(settings: SettingsEditor, record: InstallRecord) -> None:
    for steps in (mod.SWITCH, mod.SOURCE):
        if settings.get(steps) is not None:
            settings.remove(steps)
            _close_container(settings, record, steps[:1])


def _close_container(settings: SettingsEditor, record: InstallRecord, steps: Steps) -> None:
    if not settings.get(steps):
        settings.restore(steps, record.replaced.get(_dotted(steps)))


def _open_container(
    settings: SettingsEditor, record: InstallRecord, steps: Steps, empty: object
) -> None:
    found = settings.get(steps)
    if found is not None and type(found) is not type(empty):
        settings.refuse(f"must have {'a list' if empty == [] else 'an object'} at {_dotted(steps)}")
    if not found:
        if (written := settings.written(steps)) is not None:
            record.replaced[_dotted(steps)] = written
        settings.set(steps, empty)


def _put_hook(settings: SettingsEditor, event: str, wanted: dict[str, Any]) -> None:
    """Leave one entry of ours, in a group with the matcher of the group `wanted`."""
    groups = settings.get(["hooks", event])
    ours = [(g, i, entry) for _, g, i, entry in hooks_in({event: groups}) if is_our_hook(entry)]
    if len(ours) == 1 and _matcher(groups[ours[0][0]]) == _matcher(wanted):
        group, index, entry = ours[0]
        if [entry] != wanted["hooks"]:
            settings.set(["hooks", event, group, "hooks", index], wanted["hooks"][0])
        return
    settings.set(["hooks", event, len(groups)], wanted)
    for group, index, _ in reversed(ours):
        _remove_hook(settings, event, group, index)


def _matcher(group: dict[str, Any]) -> object:
    return group.get("matcher") or "*"


def _remove_hook(settings: SettingsEditor, event: str, group: int, index: int) -> None:
    alone = len(settings.get(["hooks", event, group, "hooks"])) == 1
    settings.remove(["hooks", event, group] if alone else ["hooks", event, group, "hooks", index])


def _dotted(steps: Steps) -> str:
    return ".".join(map(str, steps))
