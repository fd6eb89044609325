"""Claude Code reads its settings files, and they let hooks run."""

from collections.abc import Iterator

from brake.claude.bypass import modes_switched_on
from brake.claude.schema import schema_errors
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.settings import NotUtf8, Settings, UnusableSettings


def check(subject: Subject) -> Iterator[Finding]:
    findings = [*_unusable_files(subject), *_switches(subject)]
    yield from findings or [Finding("ok", "The settings files are valid and let hooks run.")]


def _unusable_files(subject: Subject) -> Iterator[Finding]:
    for source in subject.sources:
        try:
            faults = list(schema_errors(Settings(source.path).get([])))
        except NotUtf8 as error:
            message = f"brake cannot check {source.path}: it {error.fault}."
            yield Finding("warn", message, "Save it as UTF-8.")
            continue
        except UnusableSettings as error:
            faults = [f"it {error.fault}"]
        except OSError as error:
            faults = [f"it cannot be read ({error.strerror})"]
        for fault in faults:
            message = f"Claude Code ignores {source.path}: {fault}."
            yield Finding("fail", message, "Correct that file.")


def _switches(subject: Subject) -> Iterator[Finding]:
    files = [(source, source.read()) for source in subject.sources]
    # Hooks in managed settings are out of the reach of every weaker switch.
    managed = subject.is_managed
    for source, values in files:
        if "disableAllHooks" in values:
            if values["disableAllHooks"] is True and (source.level == "managed" or not managed):
                message = f'"disableAllHooks" in {source.path} turns every hook off.'
                who = "Ask your administrator to remove" if source.level == "managed" else "Remove"
                yield Finding("fail", message, f"{who} that setting.")
            break
    for source, values in files:
        if (
            source.level == "managed"
            and not managed
            and (key := _shutting_key(values, subject.has_plugin))
        ):
            message = f'"{key}" in the managed settings {source.path} shuts our hooks out.'
            yield Finding("fail", message, "Ask your administrator to add brake's hooks there.")
    for mode, where in modes_switched_on(subject.launch_env, subject.sources):
        if managed and not mode.runs_hooks:
            continue
        message = f"{mode.variable} is set {where}, so Claude Code {mode.effect}."
        yield Finding("fail", message, f"Unset {mode.variable}.")


def _shutting_key(values: dict[str, object], has_plugin: bool) -> str | None:
    locked = values.get("strictPluginOnlyCustomization")
    if not has_plugin and (locked is True or (isinstance(locked, list) and "hooks" in locked)):
        return "strictPluginOnlyCustomization"
    return "allowManagedHooksOnly" if values.get("allowManagedHooksOnly") is True else None
