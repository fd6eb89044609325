"""A managed install is not hidden by a stronger source, and every user can run it."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from brake.claude.policy import policies, policy_helper
from brake.config import layers
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.bundle import programs_needed
from brake.install.managed.places import managed_link, settings_file


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.is_managed and not os.path.exists(settings_file()):
        return
    if not subject.is_managed and (helper := policy_helper(subject.launch_env)):
        yield Finding(
            "fail",
            f"The policyHelper in {helper.where} replaces all other managed settings, also brake's "
            f"in {settings_file()}, and no session of yours has run the managed hooks.",
            "An administrator has the helper print that file's settings among its "
            '"managedSettings". This check passes once a session has started with them.',
        )
    elif not subject.is_managed and (stronger := policies(subject.launch_env)):
        yield Finding(
            "fail",
            f"Claude Code takes its managed settings from {stronger[0].where} alone, "
            f"which hides brake's in {settings_file()}.",
            'An administrator sets "managedSourcesBehavior": "merge" there, '
            "or adds the settings that `brake init --managed --print` prints.",
        )
    elif closed := _closed_to_others():
        yield Finding(
            "fail",
            f"Other users cannot open {closed}, so no limit of the managed install holds for them.",
            "Open it to them, or run `brake init --managed` with a released binary.",
        )
    elif subject.is_managed:
        yield Finding("ok", "The managed settings bring brake to every user, whatever the flags.")


def _closed_to_others() -> Path | None:
    files = [*programs_needed(managed_link()), layers.system_config(), settings_file()]
    for file in map(Path, files) if sys.platform != "win32" else ():
        for path in (*reversed(file.resolve().parents), file):
            needed = stat.S_IXOTH if path.is_dir() else stat.S_IROTH
            if path.exists() and not path.stat().st_mode & needed:
                return path
    return None
