"""Which line Claude Code would have run without brake."""

import os
from collections.abc import Iterator, Mapping

from brake.base.process_info import arguments_of
from brake.base.processes import holder_id, pid_of
from brake.claude.settings import SettingsSource, settings_sources
from brake.install.entries import our_hooks
from brake.install.record import CARRIED, EARLIER, KEPT, InstallRecord, recorded_line
from brake.install.scope import Scope
from brake.install.status_line.command import StatusCommand, UserLine


def user_lines(
    launch_dir: str, given: UserLine | None, env: Mapping[str, str]
) -> Iterator[UserLine]:
    """In order of preference.

    A line in a stronger file than ours is never among them. Since ours runs, Claude Code has
    either left that file out, or runs that line already.
    """
    if given:
        yield given
    beneath_ours = False
    for source, values in _loaded_settings(launch_dir, env):
        entry = values.get("statusLine")
        if not (line := UserLine.of_entry(entry)):
            continue
        if _has_ours(values):
            beneath_ours = True
            yield from filter(None, _replaced_lines(source, entry))
        elif beneath_ours:
            yield line


def _replaced_lines(source: SettingsSource, entry: object) -> list[UserLine | None]:
    record = InstallRecord.read(scope) if (scope := Scope.writing(source)) else InstallRecord()
    # Where ours is not the entry, it runs inside the entry.
    ours = StatusCommand.of_entry(entry)
    carried = ours.carried if ours else recorded_line(record, CARRIED)
    latest = carried or recorded_line(record, KEPT)
    return [latest, recorded_line(record, EARLIER)] if latest else []


def _has_ours(values: dict[str, object]) -> bool:
    entry = values.get("statusLine")
    by_hand = isinstance(entry, dict) and entry.get("command") == "brake status"
    return by_hand or bool(StatusCommand.of_entry(entry) or our_hooks(values.get("hooks")))


def _loaded_settings(
    launch_dir: str, env: Mapping[str, str]
) -> list[tuple[SettingsSource, dict[str, object]]]:
    """Strongest first, without those that the launch flags leave out."""
    files = [(source, source.read()) for source in settings_sources(launch_dir, env)]
    managed = [values for source, values in files if source.level == "managed"]
    if any(values.get("allowManagedHooksOnly") is True for values in managed):
        levels = set[str]()
    elif (arguments := arguments_of(pid_of(holder_id(env)))) is not None:
        levels = _levels_chosen(arguments)
    elif not any(_was_installed_here(source) for source, _ in files):
        levels = {"user"}  # Nothing shows that the project's files were loaded.
    else:
        levels = _levels_chosen([])
    return [(source, values) for source, values in files if source.level in {"managed", *levels}]


def _was_installed_here(source: SettingsSource) -> bool:
    """By the copy of the record in the state folder, which no repository can bring along."""
    scope = Scope.writing(source)
    return bool(scope and scope.root and os.path.exists(scope.records[-1]))


def _levels_chosen(arguments: list[str]) -> set[str]:
    chosen = "user,project,local"
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag == "--setting-sources":
            chosen = value if equals else following
    levels = {name.strip() for name in chosen.split(",")}
    return set() if "--restricted" in arguments else levels
