"""This shell and the hooks use the same limits, ledger and pause, whatever their variables."""

import os
from collections.abc import Iterator

from brake.base import paths
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.current import state_folder_of
from brake.install.entries import runtimes_in
from brake.install.folders import are_remembered, other_installs


def check(subject: Subject) -> Iterator[Finding]:
    own = (hook for hook in subject.hooks if hook.source.level != "managed")
    named = {state_folder_of(c) for hook in own for c in runtimes_in(hook.entry)}
    theirs = sorted(folder for folder in named if os.path.isdir(folder))
    ours = os.path.realpath(paths.state())
    is_ours = ours in map(os.path.realpath, theirs)
    if not theirs and not os.path.isdir(paths.state("runtime")):
        theirs = other_installs()
    if theirs and not is_ours:
        yield Finding(
            "fail",
            f"brake was installed with its state in {theirs[0]}, but this shell uses {ours}: "
            "a limit or a pause set here misses sessions that start elsewhere.",
            f"Unset BRAKE_HOME if it is set, or run {subject.init} to use this shell's.",
        )
    elif is_ours and not are_remembered() and any(map(os.environ.get, paths.VARIABLES)):
        yield Finding(
            "warn",
            "This shell's variables choose brake's folders, and the install has not recorded "
            "them: a session that an editor or cron starts may find no limits and no pause.",
            f"Run {subject.init}; it records them in {paths.installed_file()}.",
        )
    unread = paths.by_variables()[1]
    if os.path.exists(unread) and os.path.realpath(unread) != os.path.realpath(paths.user_config()):
        message = f"{unread} is not read: the install's user config is {paths.user_config()}."
        yield Finding("warn", message, "Move your settings there.")
