"""Spend can be seen: there is room to write it down, and the latest session showed it."""

import os
import shutil
from collections.abc import Iterator

from brake.base import paths
from brake.base.text import printable
from brake.claude.folders import claude_path
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.state.session import BLIND, SessionState

# One large tool result.
_LEAST_FREE_BYTES = 1 << 20


def check(subject: Subject) -> Iterator[Finding]:
    kept = {"Claude Code's transcripts": claude_path("projects"), "the ledger": paths.state()}
    for what, folder in kept.items():
        if os.path.isdir(folder) and shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            yield Finding(
                "fail", f"The disk with {what}, {folder}, is full.", "Make room on that disk."
            )
    latest = next((s for s in subject.ledger.sessions(1) if s.root == subject.root), None)
    if latest and SessionState(subject.ledger, latest.id).get(BLIND):
        yield Finding(
            "fail",
            f"The cost of the latest session here, {printable(latest.id)}, could not be seen and "
            "was estimated.",
            "Check that Claude Code can write its transcript and that any gateway passes token "
            "counts on. Then start a new session.",
        )
