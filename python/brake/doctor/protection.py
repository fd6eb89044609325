"""How closely requests are held to the limits: that depends on whether and how the mod loads."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from brake.base.text import printable
from brake.claude.bypass import is_on
from brake.claude.files import read_claude_state
from brake.claude.policy import policies
from brake.claude.settings import enabled_plugins
from brake.claude.versions import MOD_PROCESS_OPEN
from brake.config.prices import load_prices
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.mod.entries import MANAGED_PLUGIN, PLUGIN
from brake.install.mod.folder import FOLDER
from brake.state.mod import PROTECTIONS, protection

_WITHOUT_MOD = "Requests can cross a ceiling, and `at_limit` ask and wait act as wrap_up."
_UNCAPPED = "A long answer can cross a ceiling."
_GUARD = "cc-plugin-sec-default@builtin"
_RECENT_SESSIONS = 50


class _Cause(NamedTuple):
    protection: str
    reason: str
    fix: str | None = None


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.hooks and not subject.has_plugin:
        return
    cause = next(_causes(subject), None)
    if cause is None or cause.protection != "hooks":
        cause = _seen_lately(subject, cause.protection if cause else "capped") or cause
    if cause is None:
        yield Finding("ok", f"{PROTECTIONS['capped'].capitalize()}, by the mod.")
        return
    effect = _WITHOUT_MOD if cause.protection == "hooks" else _UNCAPPED
    message = f"{PROTECTIONS[cause.protection].capitalize()}: {cause.reason}. {effect}"
    yield Finding("warn" if cause.fix else "ok", message, cause.fix)


def _causes(subject: Subject) -> Iterator[_Cause]:
    """What lowers the protection, the gravest first."""
    managed = [policy.values for policy in policies()]
    is_managed = any(_at(values, "enabledPlugins", MANAGED_PLUGIN) for values in managed)
    if not (is_managed or subject.has_plugin) and (fault := _fault_of_install(subject)):
        yield fault
    if old := next((copy for copy in subject.copies if copy.version < MOD_PROCESS_OPEN), None):
        yield _Cause("hooks", f"{old} cannot run the mod", f"{old.update_to(MOD_PROCESS_OPEN)}.")
    only_managed = ("pluginConfigs", _GUARD, "options", "allowManagedModsOnly")
    if not is_managed and any(_at(values, *only_managed) for values in managed):
        yield _Cause("hooks", "your organisation allows only the mods in its managed settings")
    if not is_managed and (managed or _is_in_organisation()):
        yield _Cause("gated", "your organisation's guard lets only a managed mod cap a request")
    if _signs_requests(subject.env):
        yield _Cause("gated", "Bedrock requests are signed, so they cannot be changed")


def _fault_of_install(subject: Subject) -> _Cause | None:
    again = f"Run {subject.init}."
    if PLUGIN not in enabled_plugins(subject.sources):
        return _Cause("hooks", "no settings file enables brake's mod", again)
    if not os.path.isdir(os.path.join(subject.runtimes[0], FOLDER)):
        return _Cause("hooks", "the runtime has no mod", again)
    return None


def _seen_lately(subject: Subject, expected: str) -> _Cause | None:
    """The project's last session that sent a request, if it came after the settings."""
    ledger, prices = subject.ledger, load_prices(subject.config)
    since_ms = max((os.path.getmtime(hook.source.path) for hook in subject.hooks), default=0) * 1000
    for session in ledger.sessions(_RECENT_SESSIONS):
        is_here = session.root == subject.root and session.seen_ms > since_ms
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


def _signs_requests(env: dict[str, str]) -> bool:
    unsigned = env.get("AWS_BEARER_TOKEN_BEDROCK") or is_on(env, "CLAUDE_CODE_SKIP_BEDROCK_AUTH")
    return is_on(env, "CLAUDE_CODE_USE_BEDROCK") and not unsigned


def _at(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
