"""Nothing that came with the project waits for approval."""

from collections.abc import Iterator

from brake.doctor.finding import Finding
from brake.doctor.subject import Subject


def check(subject: Subject) -> Iterator[Finding]:
    for sentence in subject.config.ignored:
        message, _, fix = sentence.rpartition(". ")
        yield Finding("warn", f"{message}.", fix)
