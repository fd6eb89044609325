"""Checks of what `init` put into the settings: the hooks, the mod and the status line."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.money import dollars
from brake.base.repository import is_tracked
from brake.base.text import plural, printable
from brake.claude.files import read_claude_state
from brake.claude.models import signs_requests
from brake.claude.policy import policies
from brake.claude.protocol import GATE_HOOKS, HOOK_TIMEOUTS
from brake.claude.settings import Level, enabled_plugins
from brake.claude.versions import MOD_PROCESS_OPEN
from brake.config.prices import load_prices
from brake.doctor.inspection import CheckResult, Health, Inspection, InstalledHook
from brake.install.current import runtime_command, stable_link, state_folder_of
from brake.install.entries import (
    is_shell_line,
    matches_enough,
    runtimes_in,
    shared_line,
    watchful_line,
    without_arguments,
)
from brake.install.mod.entries import MANAGED_PLUGIN, PLUGIN
from brake.install.mod.folder import FOLDER
from brake.install.scope import Scope, managed_link
from brake.install.self_test import Trial, first_fault
from brake.install.status_line.command import is_our_status_line
from brake.install.status_line.edits import calls_runtime
from brake.state.mod import CAPS, PROTECTIONS, protection
from brake.state.session import MACHINE, SessionState
from brake.state.spend import OfSession, spent

_DEFAULT_TIMEOUT_SECONDS = 60
_WITHOUT_MOD = "Requests can cross a ceiling, and `at_limit` ask and wait act as wrap_up."
_UNCAPPED = "Each request reserves its whole output limit, so work stops sooner."
_GUARD = "cc-plugin-sec-default@builtin"
_RECENT_SESSIONS = 50


def check_hooks(inspection: Inspection) -> Iterator[CheckResult]:
    """Every event has our hook, for every tool and as strict as the config."""
    again = f"Run {inspection.init}."
    covered = {hook.event for hook in inspection.hooks if matches_enough(hook.event, hook.matcher)}
    missing = [event for event in HOOK_TIMEOUTS if event not in covered]
    if not inspection.hooks and inspection.has_plugin:
        yield CheckResult(Health.OK, "The brake plugin brings the hooks.")
    elif not inspection.hooks:
        yield CheckResult(
            Health.FAIL,
            f"No settings file that loads in {inspection.launch_dir} has brake's hooks.",
            again,
        )
    elif missing:
        yield CheckResult(
            Health.FAIL, f"Missing, or narrowed by a matcher: {', '.join(missing)}.", again
        )
    else:
        files = dict.fromkeys(hook.source.path for hook in inspection.hooks)
        yield CheckResult(Health.OK, f"All {len(HOOK_TIMEOUTS)} are in {' and '.join(files)}.")
    blocks = any(hook.entry.get("onFailure") == "block" for hook in inspection.hooks)
    if inspection.config.strict and inspection.hooks and not blocks:
        message = "The config is strict, but a hook that fails to start would let the tool run."
        yield CheckResult(Health.WARN, message, "Run `brake init --strict`.")


def check_stop(inspection: Inspection) -> Iterator[CheckResult]:
    """The hooks name this machine's runtime, and it stops a session that is over its budget.

    A settings file may have come with a repository. Its entries are compared with what `init`
    writes, and never run.
    """
    again = f"Run {inspection.init}."
    gates = [hook for hook in inspection.hooks if hook.event in GATE_HOOKS]
    try:
        trials = [_trial(hook) for hook in gates]
    except BrakeError as error:
        yield CheckResult(Health.FAIL, str(error), again)
        return
    if not gates and inspection.has_plugin and (command := runtime_command()):
        trials = [Trial(event, [*command, "hook"], HOOK_TIMEOUTS[event]) for event in GATE_HOOKS]
    if fault := first_fault(trials) if trials else None:
        yield CheckResult(Health.FAIL, fault, again)
    elif trials:
        events = ", ".join(dict.fromkeys(trial.event for trial in trials))
        yield CheckResult(Health.OK, f"A made-up session over its budget was stopped at {events}.")
    for folder in dict.fromkeys(filter(None, map(_runs_instead, gates))):
        yield CheckResult(
            Health.WARN,
            f"The hooks first try another machine's runtime in {folder}. That folder exists here "
            "too, so Claude Code runs that program, which brake has not checked.",
            "If it is not yours, run `brake off` twice and then `brake init`.",
        )


def _trial(hook: InstalledHook) -> Trial:
    """Raises BrakeError unless the entry is one that `init` writes on this machine."""
    entry, where = hook.entry, f"The {hook.event} hook in {hook.source.path}"
    if entry.get("type") != "command" or entry.get("async") or entry.get("if"):
        raise BrakeError(f"{where} was changed so that Claude Code would not always wait for it.")
    commands = runtimes_in(entry)
    lines = [shared_line(hook.event, commands, stops_others=stops) for stops in (True, False)]
    lines += map(watchful_line, commands)
    if not is_shell_line(entry) or entry["command"] in lines:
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


def _runs_instead(hook: InstalledHook) -> str | None:
    """The state folder of another machine that a shared entry would choose here."""
    usable = (c for c in runtimes_in(hook.entry) if os.access(state_folder_of(c), os.W_OK))
    first = next(usable, None)
    return state_folder_of(first) if first and not _own_runtime(first) else None


@dataclass(frozen=True)
class _Cause:
    protection: str
    reason: str
    fix: str | None = None


def check_protection(inspection: Inspection) -> Iterator[CheckResult]:
    """How closely requests are held to the limits, which depends on how the mod loads."""
    if not inspection.hooks and not inspection.has_plugin:
        return
    cause = next(_causes(inspection), None)
    if cause is None or cause.protection != "hooks":
        cause = _seen_lately(inspection, cause.protection if cause else "capped") or cause
    shown = _what_sessions_have_shown(inspection)
    if cause is None:
        yield CheckResult(Health.OK, f"{PROTECTIONS['capped'].capitalize()}, by the mod.{shown}")
        return
    effect = _WITHOUT_MOD if cause.protection == "hooks" else _UNCAPPED
    message = f"{PROTECTIONS[cause.protection].capitalize()}: {cause.reason}. {effect}{shown}"
    yield CheckResult(Health.WARN if cause.fix else Health.OK, message, cause.fix)


def _what_sessions_have_shown(inspection: Inspection) -> str:
    """Whether the API takes caps, and whether brake counts what Claude Code does."""
    ledger, prices = inspection.ledger, load_prices(inspection.config)
    text = ""
    if caps := SessionState(ledger, MACHINE).get(CAPS):
        accepted = plural(caps.get("accepted", 0), "capped request")
        text += f" The API has accepted {accepted} and rejected {caps.get('rejected', 0)}."
    sessions = [session for session in ledger.sessions() if session.reported][:_RECENT_SESSIONS]
    if sessions:
        ours = sum(spent(ledger, prices, OfSession(session.id)).counted for session in sessions)
        theirs = sum(session.reported for session in sessions)
        text += (
            f" In the last {plural(len(sessions), 'session')}, brake's own count came to "
            f"{dollars(ours)} and Claude Code's to {dollars(theirs)}."
        )
    return text


def _causes(inspection: Inspection) -> Iterator[_Cause]:
    """What lowers the protection, the gravest first."""
    managed = [policy.values for policy in policies()]
    is_managed = any(_at(values, "enabledPlugins", MANAGED_PLUGIN) for values in managed)
    if not (is_managed or inspection.has_plugin) and (fault := _fault_of_install(inspection)):
        yield fault
    if old := next((copy for copy in inspection.copies if copy.version < MOD_PROCESS_OPEN), None):
        yield _Cause("hooks", f"{old} cannot run the mod", f"{old.update_to(MOD_PROCESS_OPEN)}.")
    only_managed = ("pluginConfigs", _GUARD, "options", "allowManagedModsOnly")
    if not is_managed and any(_at(values, *only_managed) for values in managed):
        yield _Cause("hooks", "your organisation allows only the mods in its managed settings")
    if not is_managed and (managed or _is_in_organisation()):
        yield _Cause("gated", "your organisation's guard lets only a managed mod cap a request")
    if signs_requests(inspection.env):
        yield _Cause("gated", "Bedrock requests are signed, so they cannot be changed")


def _fault_of_install(inspection: Inspection) -> _Cause | None:
    again = f"Run {inspection.init}."
    if PLUGIN not in enabled_plugins(inspection.sources):
        return _Cause("hooks", "no settings file enables brake's mod", again)
    if not os.path.isdir(os.path.join(inspection.runtimes[0], FOLDER)):
        return _Cause("hooks", "the runtime has no mod", again)
    return None


def _seen_lately(inspection: Inspection, expected: str) -> _Cause | None:
    """The project's last session that sent a request, if it came after the settings."""
    ledger, prices = inspection.ledger, load_prices(inspection.config)
    since_ms = (
        max((os.path.getmtime(hook.source.path) for hook in inspection.hooks), default=0) * 1000
    )
    for session in ledger.sessions(_RECENT_SESSIONS):
        is_here = session.root == inspection.root and session.seen_ms > since_ms
        if is_here and ledger.session_spend(session.id, prices):
            seen, name = protection(ledger, session.id), printable(session.id)
            if seen == "hooks":
                fix = (
                    "Start a new session. A project's mod loads only in a folder that you have "
                    "trusted in the terminal; after `brake init --user` it loads in any."
                )
                return _Cause(seen, f"the mod did not run in the last session, {name}", fix)
            if (seen, expected) == ("gated", "capped"):
                return _Cause(seen, f"the mod could not cap requests in the last session, {name}")
            break
    return None


def _is_in_organisation() -> bool:
    kind = _at(read_claude_state(), "oauthAccount", "organizationType")
    return kind in ("claude_team", "claude_enterprise")


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def check_status_line(inspection: Inspection) -> Iterator[CheckResult]:
    """Our status line is the one that shows. It brings the plan's windows and the full total."""
    if not inspection.hooks:
        return
    lines = ((source, source.read().get("statusLine")) for source in inspection.sources)
    source, entry = next((pair for pair in lines if pair[1]), (None, None))
    if is_our_status_line(entry) or ((ours := runtime_command()) and calls_runtime(entry, ours)):
        yield CheckResult(Health.OK, "Claude Code shows brake's status line.")
        return
    cause = f"The status line in {source.path} hides ours" if source else "There is no status line"
    managed = source and source.level is Level.MANAGED
    yield CheckResult(
        Health.WARN,
        f"{cause}, so plan windows and side requests go unseen.",
        "Ask your administrator to remove it." if managed else "Run `brake init` to show both.",
    )


def check_tracked(inspection: Inspection) -> Iterator[CheckResult]:
    """Paths of this machine stay out of version control."""
    for source in dict.fromkeys(hook.source for hook in inspection.hooks):
        if scope := Scope.writing(source):
            yield from check_scope_tracked(scope)


def check_scope_tracked(scope: Scope) -> Iterator[CheckResult]:
    real = os.path.realpath(scope.settings)
    if os.path.exists(real) and is_tracked(os.path.dirname(real), real):
        untrack = "Take it out of git with `git rm --cached`, or use `brake init --user`."
        yield CheckResult(
            Health.WARN,
            f"{real} is tracked by git, and brake's hooks in it name a path of this machine.",
            untrack if scope.root else "Run `brake init --user` on each machine that gets it.",
        )
