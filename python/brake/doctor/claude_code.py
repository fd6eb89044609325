"""Checks that Claude Code would load the hooks: its version, its settings, where it is launched."""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from brake.claude.bypass import modes_switched_on
from brake.claude.policy import policies, policy_helper
from brake.claude.schema import schema_errors
from brake.claude.settings import Level, SettingsSource, repository_root, why_root_is_skipped
from brake.claude.versions import OLDEST_SUPPORTED, ROOT_SETTINGS, dotted
from brake.config import layers
from brake.config.keys import LIMITS
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.install.compatibility import ClaudeCopy, gap_in
from brake.install.current import programs_needed
from brake.install.editor import NotUtf8, SettingsEditor, UnusableSettings
from brake.install.presence import covers_every_project, has_hooks
from brake.install.scope import Scope, managed_link, managed_settings_file

_FOR_USER = "Run `brake init --user`."


def check_claude_code(inspection: Inspection) -> Iterator[CheckResult]:
    """Every copy of Claude Code in use is new enough for this install."""
    if not inspection.copies:
        yield CheckResult(
            Health.OK,
            "Not checked, as no `claude` on PATH and no recent session gives a version. "
            f"brake needs {dotted(OLDEST_SUPPORTED)} or later.",
        )
    for copy in inspection.copies:
        if gap := gap_in(copy, strict=inspection.config.strict):
            yield CheckResult(Health.FAIL, gap.message, gap.fix)
        elif copy.version < ROOT_SETTINGS and inspection.hooks and not inspection.is_everywhere:
            yield _only_at_the_root(inspection, copy)
        else:
            yield CheckResult(Health.OK, f"{copy} is new enough.")


def _only_at_the_root(inspection: Inspection, copy: ClaudeCopy) -> CheckResult:
    here = os.path.join(os.path.realpath(inspection.launch_dir), ".claude")
    loads_here = any(os.path.dirname(hook.source.path) == here for hook in inspection.hooks)
    return CheckResult(
        Health.WARN if loads_here else Health.FAIL,
        f"{copy} does not load this project's hooks when it is launched in a subfolder.",
        f"{copy.update_to(ROOT_SETTINGS)}, or run `brake init --user`.",
    )


def check_settings(inspection: Inspection) -> Iterator[CheckResult]:
    """Claude Code reads its settings files, and they let hooks run."""
    findings = [*_unusable_files(inspection), *_switches(inspection)]
    yield from findings or [
        CheckResult(Health.OK, "The settings files are valid and let hooks run.")
    ]


def _unusable_files(inspection: Inspection) -> Iterator[CheckResult]:
    for source in inspection.sources:
        try:
            faults = list(schema_errors(SettingsEditor(source.path).get([])))
        except NotUtf8 as error:
            message = f"brake cannot check {source.path}: it {error.fault}."
            yield CheckResult(Health.WARN, message, "Save it as UTF-8.")
            continue
        except UnusableSettings as error:
            faults = [f"it {error.fault}"]
        except OSError as error:
            faults = [f"it cannot be read ({error.strerror})"]
        for fault in faults:
            message = f"Claude Code ignores {source.path}: {fault}."
            yield CheckResult(Health.FAIL, message, "Correct that file.")


def _switches(inspection: Inspection) -> Iterator[CheckResult]:
    files = [(source, source.read()) for source in inspection.sources]
    # Hooks in managed settings are out of the reach of every weaker switch.
    managed = inspection.is_managed
    for source, values in files:
        if "disableAllHooks" in values:
            if values["disableAllHooks"] is True and (source.level is Level.MANAGED or not managed):
                message = f'"disableAllHooks" in {source.path} turns every hook off.'
                who = (
                    "Ask your administrator to remove"
                    if source.level is Level.MANAGED
                    else "Remove"
                )
                yield CheckResult(Health.FAIL, message, f"{who} that setting.")
            break
    for source, values in files:
        if (
            source.level is Level.MANAGED
            and not managed
            and (key := _shutting_key(values, inspection.has_plugin))
        ):
            message = f'"{key}" in the managed settings {source.path} shuts our hooks out.'
            yield CheckResult(
                Health.FAIL, message, "Ask your administrator to add brake's hooks there."
            )
    for mode, where in modes_switched_on(inspection.launch_env, inspection.sources):
        if managed and not mode.runs_hooks:
            continue
        message = f"{mode.variable} is set {where}, so Claude Code {mode.effect}."
        yield CheckResult(Health.FAIL, message, f"Unset {mode.variable}.")


def _shutting_key(values: dict[str, object], has_plugin: bool) -> str | None:
    locked = values.get("strictPluginOnlyCustomization")
    if not has_plugin and (locked is True or (isinstance(locked, list) and "hooks" in locked)):
        return "strictPluginOnlyCustomization"
    return "allowManagedHooksOnly" if values.get("allowManagedHooksOnly") is True else None


def check_managed(inspection: Inspection) -> Iterator[CheckResult]:
    """A managed install is not hidden by a stronger source, and every user can run it."""
    if not inspection.is_managed and not os.path.exists(managed_settings_file()):
        return
    if not inspection.is_managed and (helper := policy_helper(inspection.launch_env)):
        yield CheckResult(
            Health.FAIL,
            f"The policyHelper in {helper.where} replaces all other managed settings, also brake's "
            f"in {managed_settings_file()}, and no session of yours has run the managed hooks.",
            "An administrator has the helper print that file's settings among its "
            '"managedSettings". This check passes once a session has started with them.',
        )
    elif not inspection.is_managed and (stronger := policies(inspection.launch_env)):
        yield CheckResult(
            Health.FAIL,
            f"Claude Code takes its managed settings from {stronger[0].where} alone, "
            f"which hides brake's in {managed_settings_file()}.",
            'An administrator sets "managedSourcesBehavior": "merge" there, '
            "or adds the settings that `brake init --managed --print` prints.",
        )
    elif closed := _closed_to_others():
        yield CheckResult(
            Health.FAIL,
            f"Other users cannot open {closed}, so no limit of the managed install holds for them.",
            "Open it to them, or run `brake init --managed` with a released binary.",
        )
    elif inspection.is_managed:
        yield CheckResult(
            Health.OK, "The managed settings bring brake to every user, whatever the flags."
        )


def _closed_to_others() -> Path | None:
    files = [*programs_needed(managed_link()), layers.system_config(), managed_settings_file()]
    for file in map(Path, files) if sys.platform != "win32" else ():
        for path in (*reversed(file.resolve().parents), file):
            needed = stat.S_IXOTH if path.is_dir() else stat.S_IROTH
            if path.exists() and not path.stat().st_mode & needed:
                return path
    return None


def check_coverage(inspection: Inspection) -> Iterator[CheckResult]:
    """The hooks load wherever the limits are meant to hold, and not only in this folder."""
    findings = [
        *check_subfolders(inspection),
        *check_other_projects(inspection),
        *_other_claude_folders(),
    ]
    if findings and not inspection.is_managed:
        yield from findings
    elif covers_every_project(inspection.sources):
        yield CheckResult(Health.OK, "The hooks load in every project.")
    elif has_hooks(inspection.launch_dir):
        yield CheckResult(
            Health.OK, f"The hooks load in {inspection.root}, and in no other project."
        )


def check_subfolders(inspection: Inspection) -> Iterator[CheckResult]:
    root, repository = inspection.root, repository_root(inspection.root)
    env = inspection.launch_env
    is_here = has_hooks(inspection.launch_dir, env)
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
    where = "in its subfolders" if is_here else f"in {inspection.launch_dir}"
    message = f"Sessions launched {where} do not load the hooks of {root}, because {cause}."
    yield CheckResult(Health.WARN if is_here else Health.FAIL, message, fix)


def check_other_projects(inspection: Inspection) -> Iterator[CheckResult]:
    limits = [name for name in LIMITS if getattr(inspection.config.machine, name) is not None]
    if limits and not covers_every_project(inspection.sources):
        yield CheckResult(
            Health.WARN,
            f"Your user config limits {', '.join(limits)} on the whole machine, but there are no "
            "machine-wide hooks: a project without its own `brake init` is not stopped.",
            _FOR_USER,
        )


def _other_claude_folders() -> Iterator[CheckResult]:
    """A project's own hooks load under any of them, so this is about the other projects."""
    for scope in Scope.of_other_folders():
        if not covers_every_project([SettingsSource(scope.settings, Level.USER)]):
            message = f"Claude Code is also used with the config folder {scope.folder}"
            yield CheckResult(Health.WARN, f"{message}, which has no hooks.", _FOR_USER)
