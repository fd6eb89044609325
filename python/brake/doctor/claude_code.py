"""Every copy of Claude Code in use is new enough for this install."""

import os
from collections.abc import Iterator

from brake.claude.versions import OLDEST_SUPPORTED, ROOT_SETTINGS, dotted
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.claude_copies import Copy
from brake.install.compatibility import gap_in


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.copies:
        yield Finding(
            "ok",
            "Not checked, as no `claude` on PATH and no recent session gives a version. "
            f"brake needs {dotted(OLDEST_SUPPORTED)} or later.",
        )
    for copy in subject.copies:
        if gap := gap_in(copy, strict=subject.config.strict):
            yield Finding("fail", *gap)
        elif copy.version < ROOT_SETTINGS and subject.hooks and not subject.is_everywhere:
            yield _only_at_the_root(subject, copy)
        else:
            yield Finding("ok", f"{copy} is new enough.")


def _only_at_the_root(subject: Subject, copy: Copy) -> Finding:
    here = os.path.join(os.path.realpath(subject.launch_dir), ".claude")
    loads_here = any(os.path.dirname(hook.source.path) == here for hook in subject.hooks)
    return Finding(
        "warn" if loads_here else "fail",
        f"{copy} does not load this project's hooks when it is launched in a subfolder.",
        f"{copy.update_to(ROOT_SETTINGS)}, or run `brake init --user`.",
    )
