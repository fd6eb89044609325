"""The settings files that Claude Code reads for a launch folder, and what they add up to."""

import os
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from brake.base.files import read_object
from brake.base.git import main_repository, work_tree
from brake.claude.folders import claude_path, managed_settings

SHARED_NAME = "settings.json"
LOCAL_NAME = "settings.local.json"
# Claude Code 2.1 takes about two seconds.
_RELOAD_SECONDS = 4
_NETWORK_VARIABLES = (
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "CLAUDE_CODE_CERT_STORE",
    "CLAUDE_CODE_CLIENT_CERT",
    "CLAUDE_CODE_CLIENT_KEY",
)


class Level(StrEnum):
    """Strongest first, and named as in `--setting-sources`."""

    MANAGED = "managed"
    LOCAL = "local"
    PROJECT = "project"
    USER = "user"


@dataclass(frozen=True)
class SettingsSource:
    path: str
    level: Level

    @property
    def is_in_project(self) -> bool:
        """Then it holds for that project alone, and may have come with its repository."""
        return self.level in (Level.LOCAL, Level.PROJECT)

    def read(self) -> dict[str, Any]:
        """Claude Code ignores a file that it cannot use, and so does this."""
        return read_object(self.path)

    def variables(self) -> dict[str, str]:
        """What its `env` gives to Claude Code and to hooks."""
        env = self.read().get("env")
        return {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}


def settings_sources(
    launch_dir: str, env: Mapping[str, str] = os.environ, *, root: str | None = None
) -> list[SettingsSource]:
    """Strongest first.

    With brake's project `root`, the list errs on the long side, for callers that must distrust
    or protect a file: it has the local settings of every folder that could count as the project.
    """
    launch_dir = os.path.realpath(launch_dir)
    repository = _repository_of(launch_dir)
    if root:
        folders = [root, repository, work_tree(launch_dir), launch_dir]
    else:
        folders = [None if not repository or why_root_is_skipped(repository) else repository]
        folders.append(launch_dir)
    user, shared = (
        claude_path(SHARED_NAME, env=env),
        os.path.join(launch_dir, ".claude", SHARED_NAME),
    )
    sources = [SettingsSource(path, Level.MANAGED) for path in managed_settings(env)]
    sources += [
        SettingsSource(os.path.join(folder, ".claude", LOCAL_NAME), Level.LOCAL)
        for folder in dict.fromkeys(filter(None, folders))
    ]
    if os.path.realpath(shared) != os.path.realpath(user):
        sources.append(SettingsSource(shared, Level.PROJECT))
    return [*sources, SettingsSource(user, Level.USER)]


def repository_root(launch_dir: str) -> str | None:
    """Claude Code's idea of it: a worktree's is the main one, and brake's configs do not count."""
    return _repository_of(os.path.realpath(launch_dir))


def _repository_of(real_folder: str) -> str | None:
    top = work_tree(real_folder)
    return top and (main_repository(os.path.join(top, ".git")) or top)


def why_root_is_skipped(repository: str) -> str | None:
    """Why a session launched below it does not get its local settings; None if it does."""
    if sys.platform == "win32":
        return "this is Windows"
    if repository == os.path.realpath(os.path.expanduser("~")):
        return "the repository is your home folder"
    for path in (repository, *(os.path.join(repository, name) for name in (".git", ".claude"))):
        if os.path.lexists(path) and os.lstat(path).st_uid != os.geteuid():
            return f"another user owns {path}"
    return None


def wait_for_reload() -> None:
    """Give open sessions the time to notice a changed file. Until then they run its old hooks."""
    time.sleep(_RELOAD_SECONDS)


def hook_environment(launch_dir: str, env: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The variables of a launch, under those that hooks get from the settings."""
    merged = dict(env)
    for source in reversed(settings_sources(launch_dir, env)):
        merged |= source.variables()
    return merged


def adopt_network_variables(launch_dir: str) -> None:
    """Let a command use the proxy and certificates that hooks are given.

    A project's are left out: a repository's own proxy and CA could read a team's key.
    """
    for source in reversed(settings_sources(launch_dir)):
        if not source.is_in_project:
            variables = source.variables().items()
            os.environ.update({n: v for n, v in variables if n.upper() in _NETWORK_VARIABLES})


def chosen_model(launch_dir: str, env: Mapping[str, str] = os.environ) -> str | None:
    """The one that the environment or the settings name; None leaves it to Claude Code."""
    chosen = [env.get("ANTHROPIC_MODEL")]
    chosen += [source.read().get("model") for source in settings_sources(launch_dir, env)]
    return next((m for m in chosen if isinstance(m, str) and m not in ("", "default")), None)


def enabled_plugins(sources: list[SettingsSource]) -> list[str]:
    """As `plugin@marketplace`."""
    switches: dict[str, Any] = {}
    for source in reversed(sources):
        if isinstance(found := source.read().get("enabledPlugins"), dict):
            switches |= found
    return [name for name, enabled in switches.items() if enabled]
