"""The hooks name this machine's runtime, and it stops a session that is over its budget.

A settings file may have come with a repository. Its entries are compared with what `init` writes,
and never run.
"""

import os
from collections.abc import Iterator

from brake.base import paths
from brake.base.errors import BrakeError
from brake.doctor.finding import Finding
from brake.doctor.subject import Hook, Subject
from brake.events.reply import GATES
from brake.events.timeouts import HOOK_TIMEOUTS
from brake.install.current import runtime_command, stable_link, state_folder_of
from brake.install.entries import is_shared, runtimes_in, without_arguments
from brake.install.machines import shared_line
from brake.install.managed.places import managed_link
from brake.install.scope import Scope
from brake.install.self_test import Trial, first_fault

_DEFAULT_TIMEOUT_SECONDS = 60


def check(subject: Subject) -> Iterator[Finding]:
    again = f"Run {subject.init}."
    gates = [hook for hook in subject.hooks if hook.event in GATES]
    try:
        trials = [_trial(hook) for hook in gates]
    except BrakeError as error:
        yield Finding("fail", str(error), again)
        return
    if not gates and subject.has_plugin and (command := runtime_command()):
        trials = [Trial(event, [*command, "hook"], HOOK_TIMEOUTS[event]) for event in GATES]
    if fault := first_fault(trials) if trials else None:
        yield Finding("fail", fault, again)
    elif trials:
        events = ", ".join(dict.fromkeys(trial.event for trial in trials))
        yield Finding("ok", f"A made-up session over its budget was stopped at {events}.")
    for folder in dict.fromkeys(filter(None, map(_runs_instead, gates))):
        yield Finding(
            "warn",
            f"The hooks first try another machine's runtime in {folder}. That folder exists here "
            "too, so Claude Code runs that program, which brake has not checked.",
            "If it is not yours, run `brake off` twice and then `brake init`.",
        )


def _trial(hook: Hook) -> Trial:
    """Raises BrakeError unless the entry is one that `init` writes on this machine."""
    entry, where = hook.entry, f"The {hook.event} hook in {hook.source.path}"
    if entry.get("type") != "command" or entry.get("async") or entry.get("if"):
        raise BrakeError(f"{where} was changed so that Claude Code would not always wait for it.")
    commands = runtimes_in(entry)
    lines = (shared_line(hook.event, commands, stops_others=stops) for stops in (True, False))
    if not is_shared(entry) or entry["command"] in lines:
        for command in commands:
            if runtime := _own_runtime(command):
                timeout = entry.get("timeout")
                seconds = timeout if isinstance(timeout, int | float) else _DEFAULT_TIMEOUT_SECONDS
                strict = ["--strict"] * (command[-1] == "--strict")
                return Trial(hook.event, [*runtime, "hook", *strict], seconds)
    fix = "" if Scope.writing(hook.source) else " Remove it from that file."
    raise BrakeError(f"{where} does not name a runtime of this machine, so it was not run.{fix}")


def _own_runtime(command: list[str]) -> list[str] | None:
    """The runtime of this machine that a hook's command names, in the words of its manifest."""
    links = [os.path.join(folder, "runtime", "current") for folder in paths.installed()]
    runtimes = filter(None, map(runtime_command, (stable_link(), managed_link(), *links)))
    named = _resolved(without_arguments(command))
    return next((runtime for runtime in runtimes if _resolved(runtime) == named), None)


def _resolved(runtime: list[str]) -> list[str]:
    return [word if word.startswith("-") else os.path.realpath(word) for word in runtime]


def _runs_instead(hook: Hook) -> str | None:
    """The state folder of another machine that a shared entry would choose here."""
    usable = (c for c in runtimes_in(hook.entry) if os.access(state_folder_of(c), os.W_OK))
    first = next(usable, None)
    return state_folder_of(first) if first and not _own_runtime(first) else None
