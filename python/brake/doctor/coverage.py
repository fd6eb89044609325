"""The hooks load wherever the limits are meant to hold, and not only in this folder."""

import os
from collections.abc import Iterator

from brake.claude.settings import Level, SettingsSource, repository_root, why_root_is_skipped
from brake.config.keys import LIMITS
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.presence import covers_every_project, has_hooks
from brake.install.scope import Scope

_FOR_USER = "Run `brake init --user`."


def check(subject: Subject) -> Iterator[Finding]:
    findings = [*subfolders(subject), *other_projects(subject), *_other_claude_folders()]
    if findings and not subject.is_managed:
        yield from findings
    elif covers_every_project(subject.sources):
        yield Finding("ok", "The hooks load in every project.")
    elif has_hooks(subject.launch_dir):
        yield Finding("ok", f"The hooks load in {subject.root}, and in no other project.")


def subfolders(subject: Subject) -> Iterator[Finding]:
    root, repository = subject.root, repository_root(subject.root)
    env = subject.launch_env
    is_here = has_hooks(subject.launch_dir, env)
    if not has_hooks(root, env) or (is_here and has_hooks(os.path.join(root, "subfolder"), env)):
        return
    fix = _FOR_USER
    if not repository:
        if is_here:
            return  # `init` says so; a folder outside git seldom has launches below it.
        cause = "it is outside git"
    elif not (cause := why_root_is_skipped(repository) or ""):
        cause = f"the repository's root is {repository}"
        fix = f"Run `brake init` in {repository}, or `brake init --user`."
    where = "in its subfolders" if is_here else f"in {subject.launch_dir}"
    message = f"Sessions launched {where} do not load the hooks of {root}, because {cause}."
    yield Finding("warn" if is_here else "fail", message, fix)


def other_projects(subject: Subject) -> Iterator[Finding]:
    limits = [name for name in LIMITS if getattr(subject.config.machine, name) is not None]
    if limits and not covers_every_project(subject.sources):
        yield Finding(
            "warn",
            f"Your user config limits {', '.join(limits)} on the whole machine, but there are no "
            "machine-wide hooks: a project without its own `brake init` is not stopped.",
            _FOR_USER,
        )


def _other_claude_folders() -> Iterator[Finding]:
    """A project's own hooks load under any of them, so this is about the other projects."""
    for scope in Scope.of_other_folders():
        if not covers_every_project([SettingsSource(scope.settings, Level.USER)]):
            message = f"Claude Code is also used with the config folder {scope.folder}"
            yield Finding("warn", f"{message}, which has no hooks.", _FOR_USER)
