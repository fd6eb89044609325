"""The settings files that Claude Code reads for a launch folder."""

from __future__ import annotations

import os

from brake.base import paths
from brake.base.files import read_object
from brake.install.entries import our_hooks, runtimes_in
from brake.install.local_settings import local_settings_folders
from brake.install.scope import Scope

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Source:
    def __init__(self, path: str, level: str, scope: Scope | None = None) -> None:
        self.path = path
        self.level = level
        """`managed`, `local`, `shared` or `user`."""
        self.scope = scope
        """The install that would write this file."""

    def read(self) -> dict[str, Any]:
        """Claude Code ignores a file that it cannot use, and so does this."""
        return read_object(self.path)

    def variables(self) -> dict[str, str]:
        """What its `env` gives to Claude Code and to hooks."""
        env = self.read().get("env")
        return {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}


def settings_sources(launch_dir: str) -> list[Source]:
    """Strongest first."""
    launch_dir = os.path.realpath(launch_dir)
    projects = map(Scope.of_project, local_settings_folders(launch_dir))
    user = Scope.of_user()
    shared = os.path.join(launch_dir, ".claude", "settings.json")
    sources = [Source(path, "managed") for path in paths.managed_settings()]
    sources += [Source(scope.settings, "local", scope) for scope in projects]
    if os.path.realpath(shared) != os.path.realpath(user.settings):
        sources.append(Source(shared, "shared"))
    return [*sources, Source(user.settings, "user", user)]


def hook_environment(launch_dir: str) -> dict[str, str]:
    """This process's variables, under those that hooks get from the settings."""
    env = dict(os.environ)
    for source in reversed(settings_sources(launch_dir)):
        env |= source.variables()
    return env


def chosen_model(launch_dir: str) -> str | None:
    """The one that the environment or the settings name; None leaves it to Claude Code."""
    chosen = [os.environ.get("ANTHROPIC_MODEL")]
    chosen += [source.read().get("model") for source in settings_sources(launch_dir)]
    return next((m for m in chosen if isinstance(m, str) and m not in ("", "default")), None)


def enabled_plugins(launch_dir: str) -> list[str]:
    """As `plugin@marketplace`."""
    switches: dict[str, Any] = {}
    for source in reversed(settings_sources(launch_dir)):
        if isinstance(found := source.read().get("enabledPlugins"), dict):
            switches |= found
    return [name for name, enabled in switches.items() if enabled]


def own_plugins(launch_dir: str) -> list[str]:
    return list(filter(_is_own, enabled_plugins(launch_dir)))


def has_hooks(launch_dir: str) -> bool:
    from brake.install.managed.policy import is_managed

    own = (source for source in settings_sources(launch_dir) if source.level != "managed")
    installed = any(runs_here(source.read().get("hooks")) for source in own)
    return installed or bool(own_plugins(launch_dir)) or is_managed()


def runs_here(hooks: object) -> bool:
    """Whether a `hooks` object names a runtime of this machine, and not a look-alike."""
    from brake.install.machines import is_this_machines

    return any(is_this_machines(c) for e in our_hooks(hooks).values() for c in runtimes_in(e))


def covers_every_project(sources: list[Source]) -> bool:
    for source in sources:
        if source.level in ("managed", "user"):
            values = source.read()
            plugins = values.get("enabledPlugins")
            switches = plugins.items() if isinstance(plugins, dict) else ()
            if our_hooks(values.get("hooks")) or any(on for n, on in switches if _is_own(n)):
                return True
    return False


def _is_own(plugin: str) -> bool:
    return plugin.startswith("brake@")
