"""Paths of this machine stay out of version control."""

import os
from collections.abc import Iterator

from brake.base.repository import is_tracked
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.scope import Scope


def check(subject: Subject) -> Iterator[Finding]:
    for source in dict.fromkeys(hook.source for hook in subject.hooks):
        if scope := Scope.writing(source):
            yield from check_scope(scope)


def check_scope(scope: Scope) -> Iterator[Finding]:
    real = os.path.realpath(scope.settings)
    if os.path.exists(real) and is_tracked(os.path.dirname(real), real):
        untrack = "Take it out of git with `git rm --cached`, or use `brake init --user`."
        yield Finding(
            "warn",
            f"{real} is tracked by git, and brake's hooks in it name a path of this machine.",
            untrack if scope.root else "Run `brake init --user` on each machine that gets it.",
        )
