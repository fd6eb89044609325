"""Our status line is the one that shows. It brings the plan's windows and the full total."""

from collections.abc import Iterator

from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.current import runtime_command
from brake.install.status_line.command import is_our_status_line
from brake.install.status_line.edits import calls_runtime


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.hooks:
        return
    lines = ((source, source.read().get("statusLine")) for source in subject.sources)
    source, entry = next((pair for pair in lines if pair[1]), (None, None))
    if is_our_status_line(entry) or ((ours := runtime_command()) and calls_runtime(entry, ours)):
        yield Finding("ok", "Claude Code shows brake's status line.")
        return
    cause = f"The status line in {source.path} hides ours" if source else "There is no status line"
    managed = source and source.level == "managed"
    yield Finding(
        "warn",
        f"{cause}, so plan windows and side requests go unseen.",
        "Ask your administrator to remove it." if managed else "Run `brake init` to show both.",
    )
