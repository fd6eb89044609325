"""Checks of brake's own program: its files, its folders and its log."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from brake._core import VERSION
from brake.base import paths
from brake.base.clock import DAY, SECOND, local_time, now_ms
from brake.base.files import read_bytes
from brake.base.text import plural
from brake.claude.settings import Level
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.install.current import release_of, state_folder_of, version_at
from brake.install.entries import runtimes_in
from brake.install.manifest import find_damage
from brake.install.registry import are_remembered, other_installs
from brake.install.scope import MANAGED_INIT, managed_link

_ENTRY = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d[+-]\d{4}) .*\n", re.MULTILINE)
# The first line that is not indented after a traceback's frames.
_ERROR = re.compile(r"^Traceback \(most recent call last\):\n(?: .*\n)*(.+)", re.MULTILINE)
_MOST_CHARACTERS = 300


def check_runtime(inspection: Inspection) -> Iterator[CheckResult]:
    """The runtime is there, whole and up to date."""
    for link in inspection.runtimes:
        yield from _check_link(link, MANAGED_INIT if link == managed_link() else inspection.init)


def _check_link(link: str, init: str) -> Iterator[CheckResult]:
    version = version_at(link)
    if not os.path.exists(link):
        yield CheckResult(Health.FAIL, f"The runtime is missing from {link}.", f"Run {init}.")
    elif damage := find_damage(link):
        fix = f"Run {init} with a fresh download or install of brake."
        yield CheckResult(Health.FAIL, f"The runtime is damaged: {damage}.", fix)
    elif release_of(version) < release_of(VERSION):
        message = f"The hooks run an older runtime, {version}; this is brake {VERSION}."
        yield CheckResult(Health.WARN, message, f"Run {init} to upgrade them.")
    elif os.path.isdir(os.path.join(link, "_internal")):
        yield CheckResult(Health.OK, f"brake {version}, frozen: it needs no Python.")
    else:
        yield CheckResult(
            Health.OK, f"brake {version}, from source: it needs the Python that installed it."
        )


def check_folders(inspection: Inspection) -> Iterator[CheckResult]:
    """This shell and the hooks use the same limits, ledger and pause, whatever their variables."""
    own = (hook for hook in inspection.hooks if hook.source.level is not Level.MANAGED)
    named = {state_folder_of(c) for hook in own for c in runtimes_in(hook.entry)}
    theirs = sorted(folder for folder in named if os.path.isdir(folder))
    ours = os.path.realpath(paths.state())
    is_ours = ours in map(os.path.realpath, theirs)
    if not theirs and not os.path.isdir(paths.state("runtime")):
        theirs = other_installs()
    if theirs and not is_ours:
        yield CheckResult(
            Health.FAIL,
            f"brake was installed with its state in {theirs[0]}, but this shell uses {ours}: "
            "a limit or a pause set here misses sessions that start elsewhere.",
            f"Unset BRAKE_HOME if it is set, or run {inspection.init} to use this shell's.",
        )
    elif is_ours and not are_remembered() and any(map(os.environ.get, paths.VARIABLES)):
        yield CheckResult(
            Health.WARN,
            "This shell's variables choose brake's folders, and the install has not recorded "
            "them: a session that an editor or cron starts may find no limits and no pause.",
            f"Run {inspection.init}; it records them in {paths.installed_file()}.",
        )
    unread = paths.by_variables()[1]
    if os.path.exists(unread) and os.path.realpath(unread) != os.path.realpath(paths.user_config()):
        message = f"{unread} is not read: the install's user config is {paths.user_config()}."
        yield CheckResult(Health.WARN, message, "Move your settings there.")


@dataclass(frozen=True)
class Crash:
    at_ms: int
    error: str


def check_crashes(inspection: Inspection) -> Iterator[CheckResult]:
    """No hook has crashed lately. A crash can leave a limit unchecked."""
    log = paths.state("brake.log")
    since_ms = max(now_ms() - DAY, *map(_linked_ms, inspection.runtimes))
    crashes = [c for path in (f"{log}.1", log) for c in _crashes(path) if c.at_ms >= since_ms]
    if not crashes:
        yield CheckResult(Health.OK, "No hook has crashed in the last day.")
        return
    last = crashes[-1]
    yield CheckResult(
        Health.FAIL,
        f"Hooks crashed {plural(len(crashes), 'time')} in the last day, so limits may have gone "
        f"unchecked. The latest error, {local_time(last.at_ms)}, was {last.error}",
        f"Upgrade brake and run {inspection.init}, or report the traceback in {log}. "
        "If you have removed the cause, delete that log.",
    )


def _linked_ms(link: str) -> int:
    """When `init` last installed another build, in the log's whole seconds."""
    return int(os.lstat(link).st_mtime) * SECOND if os.path.lexists(link) else 0


def _crashes(log: str) -> Iterator[Crash]:
    if not os.path.exists(log):
        return
    _, *parts = _ENTRY.split(read_bytes(log).decode(errors="replace"))
    for time, text in zip(parts[::2], parts[1::2], strict=True):
        errors = _ERROR.findall(text)
        # A BrakeError is a mistake of the user's, which has a check of its own.
        if errors and not errors[-1].startswith("brake.base.errors.BrakeError"):
            with suppress(ValueError):
                at_ms = int(datetime.fromisoformat(time).timestamp()) * SECOND
                yield Crash(at_ms, errors[-1][:_MOST_CHARACTERS])
