"""What `init --managed` writes beside the runtime, and `--print` prints."""

import os
from typing import Any

from brake.base.files import read_object
from brake.claude.folders import managed_settings
from brake.config import layers, team
from brake.config.editing import changed_document
from brake.install.entries import hook_settings
from brake.install.managed.places import managed_link, settings_file, skill_file
from brake.install.mod.entries import MANAGED_MARKETPLACE, MANAGED_PLUGIN, source_at
from brake.install.mod.folder import FOLDER
from brake.install.skills import SKILLS, is_ours, signed
from brake.install.status_line.command import StatusCommand
from brake.install.status_line.edits import REFRESH_SECONDS

Files = dict[str, dict[str, Any] | str]
"""By path, a JSON object or a text."""


def system_document(changes: dict[str, Any]) -> dict[str, Any]:
    """The system config with the changes. Raises BrakeError if it would be invalid."""
    return changed_document(layers.system_config(), changes)


def managed_files(command: list[str], config: dict[str, Any]) -> Files:
    """In the order of writing: the hooks come last."""
    skills = {skill_file(name): signed(text) for name, text in SKILLS.items()}
    free = {path: text for path, text in skills.items() if is_free(path)}
    return {layers.system_config(): config, **free, settings_file(): _settings(command, config)}


def is_free(skill: str) -> bool:
    return not os.path.lexists(skill) or is_ours(skill)


def _settings(command: list[str], config: dict[str, Any]) -> dict[str, Any]:
    strict = layers.Layer("").take(config, {}).values.get("strict") is True
    is_flat = (team.resolve(config, {}, {})[0] or {}).get("mode") == "flat"
    source = source_at(os.path.join(managed_link(), FOLDER))
    settings = {
        "hooks": hook_settings(command, strict=strict, every_tool=is_flat),
        "extraKnownMarketplaces": {MANAGED_MARKETPLACE: source},
        "enabledPlugins": {MANAGED_PLUGIN: True},
    }
    others = (path for path in managed_settings()[1:] if path != settings_file())
    if not any("statusLine" in read_object(path) for path in others):
        line = {"type": "command", "command": StatusCommand([command], None).text()}
        settings["statusLine"] = line | {"refreshInterval": REFRESH_SECONDS}
    return settings
