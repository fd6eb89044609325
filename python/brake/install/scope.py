"""Where an install lives: in a project, with the user, or in the machine's managed settings."""

from __future__ import annotations

import os
import sys

from brake._core import digest
from brake.base import paths
from brake.base.repository import stray_link
from brake.claude import folders
from brake.claude.folders import claude_path, other_folders
from brake.claude.settings import LOCAL_NAME, SHARED_NAME, Level, SettingsSource
from brake.config import layers

MANAGED_INIT = "`brake init --managed` as an administrator"


class Scope:
    def __init__(self, folder: str, root: str | None) -> None:
        self.folder = os.path.abspath(folder)
        """Claude Code's folder of settings and skills."""
        self.root = root
        """The project; None for the user."""
        name = LOCAL_NAME if root else SHARED_NAME
        self.settings = os.path.join(self.folder, name)
        self.skills = os.path.join(self.folder, "skills")
        self.id = digest(ascii(os.path.join(os.path.realpath(folder), name)))

    @staticmethod
    def of_project(root: str) -> Scope:
        return Scope(os.path.join(root, ".claude"), root)

    @staticmethod
    def of_user() -> Scope:
        return Scope(claude_path(), None)

    @staticmethod
    def of_other_folders() -> list[Scope]:
        """The user's, in the config folders that this environment does not name."""
        return [Scope(folder, None) for folder in other_folders()]

    @staticmethod
    def writing(source: SettingsSource) -> Scope | None:
        """The install that would write this file. Shared and managed settings have none."""
        folder = os.path.dirname(source.path)
        if source.level is Level.LOCAL:
            return Scope(folder, os.path.dirname(folder))
        return Scope(folder, None) if source.level is Level.USER else None

    @property
    def config(self) -> str:
        return paths.project_config(self.root) if self.root else paths.user_config()

    @property
    def records(self) -> tuple[str, ...]:
        """Two copies, as either folder may be deleted. A project's first moves with the project."""
        in_state = paths.state("installs", f"{self.id}.record")
        if self.root:
            in_project = os.path.join(self.root, ".brake", "install.json")
            return (in_state,) if stray_link(self.root, in_project) else (in_project, in_state)
        return in_state, os.path.join(os.path.dirname(self.config), f"install-{self.id}.json")

    @property
    def registration(self) -> str:
        """Its entry in the list of this user's installs."""
        return paths.state("installs", f"{self.id}.json")

    @property
    def flag(self) -> str:
        """What `init` and `off` need to mean this scope."""
        return "" if self.root else " --user"


def managed_runtimes() -> str:
    if sys.platform in ("win32", "darwin"):
        return os.path.join(os.path.dirname(layers.system_config()), "runtime")
    return "/opt/brake/runtime"


def managed_link() -> str:
    return os.path.join(managed_runtimes(), "current")


def managed_settings_file() -> str:
    """Claude Code merges this file into what else is there, so none of that is edited."""
    return os.path.join(folders.managed_folder(), "managed-settings.d", "50-brake.json")


def managed_skill_file(name: str) -> str:
    return os.path.join(folders.managed_folder(), ".claude", "skills", name, "SKILL.md")
