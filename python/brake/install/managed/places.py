"""Where a managed install lives. Only an administrator can write there."""

import os
import sys

from brake.claude import folders
from brake.config import layers

MANAGED_INIT = "`brake init --managed` as an administrator"


def managed_runtimes() -> str:
    if sys.platform in ("win32", "darwin"):
        return os.path.join(os.path.dirname(layers.system_config()), "runtime")
    return "/opt/brake/runtime"


def managed_link() -> str:
    return os.path.join(managed_runtimes(), "current")


def settings_file() -> str:
    """Claude Code merges this file into what else is there, so none of that is edited."""
    return os.path.join(folders.managed_folder(), "managed-settings.d", "50-brake.json")


def skill_file(name: str) -> str:
    return os.path.join(folders.managed_folder(), ".claude", "skills", name, "SKILL.md")
