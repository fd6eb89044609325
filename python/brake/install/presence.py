"""Whether a session would get brake's hooks, going by Claude Code's settings."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from brake.base import paths
from brake.base.files import write_atomic
from brake.claude.policy import policies, policy_helper
from brake.claude.settings import Level, SettingsSource, enabled_plugins, settings_sources
from brake.install.entries import is_this_machines, our_hooks, runtimes_in
from brake.install.mod.entries import PLUGIN
from brake.install.mod.folder import FOLDER
from brake.install.scope import Scope, managed_link, managed_runtimes


def has_hooks(launch_dir: str, env: Mapping[str, str] = os.environ) -> bool:
    own = (s for s in settings_sources(launch_dir, env) if s.level is not Level.MANAGED)
    installed = any(_runs_here(source.read().get("hooks")) for source in own)
    return installed or bool(own_plugins(launch_dir, env)) or is_managed(env)


def is_managed(env: Mapping[str, str] = os.environ) -> bool:
    """Whether the hooks are in the managed settings, where no flag or setting of a user reaches."""
    if helper := policy_helper(env):
        # brake runs nobody's program, so it goes by whether the managed hooks have run since.
        named = helper.values.get("policyHelper")
        program = named.get("path") if isinstance(named, dict) else None
        changed = max(map(_modified, (helper.where, str(program or ""))))
        return _modified(_managed_start()) > changed and os.path.exists(managed_link())
    return any(our_hooks(policy.values.get("hooks")) for policy in policies(env))


def is_managed_runtime() -> bool:
    """Whether this very code is a managed install's."""
    return Path(__file__).resolve().is_relative_to(os.path.realpath(managed_runtimes()))


def note_managed_start() -> None:
    """For a hook at the start of a session."""
    if is_managed_runtime():
        with suppress(OSError):
            write_atomic(_managed_start(), b"", durable=False)


def _managed_start() -> str:
    return paths.state("wired", "managed")


def _modified(path: str) -> float:
    return os.path.getmtime(path) if os.path.exists(path) else 0


def is_switched_off(mod_root: str, launch_dir: str, env: Mapping[str, str] = os.environ) -> bool:
    """Whether `brake off` has ended the install that loaded a session's mod from `mod_root`.

    Claude Code drops the hooks of an open session, but keeps its mod. Settings that merely lost
    our entries do not count: only `off` also removes the install's entry in the state folder.
    This imports nothing, so it answers after `off` has deleted the runtime.
    """
    runtime, name = os.path.split(os.path.normpath(mod_root))
    if name != FOLDER or os.path.basename(os.path.dirname(runtime)) != "runtime":
        return False  # The plugin's mod, or that of `brake run`.
    if os.path.dirname(runtime) == managed_runtimes():
        return not (os.path.exists(runtime) or env.get("BRAKE_RUN") or has_hooks(launch_dir, env))
    sources = settings_sources(launch_dir, env)
    if any(os.path.exists(s.registration) for s in filter(None, map(Scope.writing, sources))):
        return False
    is_wanted = PLUGIN in enabled_plugins(sources) or env.get("BRAKE_RUN")
    return not (is_wanted or has_hooks(launch_dir, env))


def own_plugins(launch_dir: str, env: Mapping[str, str] = os.environ) -> list[str]:
    return _own_plugins(settings_sources(launch_dir, env))


def covers_every_project(sources: list[SettingsSource]) -> bool:
    return any(
        our_hooks(source.read().get("hooks")) or _own_plugins([source])
        for source in sources
        if not source.is_in_project
    )


def _own_plugins(sources: list[SettingsSource]) -> list[str]:
    return [name for name in enabled_plugins(sources) if name.startswith("brake@")]


def _runs_here(hooks: object) -> bool:
    """Whether a `hooks` object names a runtime of this machine, and not a look-alike."""
    return any(is_this_machines(c) for e in our_hooks(hooks).values() for c in runtimes_in(e))
