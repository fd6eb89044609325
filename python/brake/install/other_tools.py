"""Taking over from the tools whose work brake does.

Their hooks would alert or charge a second time, and antelier-stop's config has keys of ours.
"""

import os
import re
from dataclasses import dataclass
from typing import Any

from brake.base.errors import BrakeError
from brake.claude.settings import SettingsSource, settings_sources
from brake.config.editing import current_document
from brake.config.keys import KEYS
from brake.config.layers import Layer, user_layer
from brake.config.trust import Approvals
from brake.install.editor import SettingsEditor
from brake.install.edits import remove_hooks
from brake.install.entries import command_of, hooks_in, is_our_hook
from brake.install.locks import installing
from brake.install.record import InstallRecord

_TOOLS = {
    "antelier-stop": r"antelier[-/]stop|\.antelier/",
    "claude-thermostat": r"claude-thermostat|cooldown-report\.sh",
    "Cycles Budget Guard": r"cycles-budget-guard|cycles-claude-plugin|@runcycles/"
    r"|\bcycles\b\S*/(pre-tool-use|post-tool-use(-failure)?|session-(start|end))\.mjs",
}
_ANTELIER_KEYS = ("session", "fanout", "per_subagent", "strict", "prices", "transcript_wait_ms")


@dataclass(frozen=True)
class OtherTool:
    tool: str
    source: SettingsSource


def find_other_tools(launch_dir: str) -> list[OtherTool]:
    found = []
    for source in settings_sources(launch_dir):
        tools = (_tool_of(entry) for *_, entry in hooks_in(source.read().get("hooks")))
        found += [OtherTool(tool, source) for tool in dict.fromkeys(tools) if tool]
    return found


def tool_named_in(text: str) -> str | None:
    text = text.replace("\\", "/")
    return next((tool for tool, sign in _TOOLS.items() if re.search(sign, text, re.I)), None)


def remove_other_tool(other: OtherTool) -> None:
    with installing():
        settings = SettingsEditor(other.source.path)
        remove_hooks(settings, lambda entry: _tool_of(entry) == other.tool, InstallRecord())
        settings.save()


def _tool_of(entry: dict[str, Any]) -> str | None:
    return None if is_our_hook(entry) else tool_named_in(" ".join(command_of(entry)))


def antelier_config(root: str) -> str:
    return os.path.join(root, ".antelier", "stop.json")


def adopted_values(root: str) -> tuple[dict[str, Any], list[str]]:
    """The values, and the keys left out since they came with the project and would loosen."""
    path = antelier_config(root)
    layer = Layer(path).take(current_document(path), {})
    if layer.problems:
        raise BrakeError("\n".join([*layer.problems, "Nothing was changed."]))
    values = {
        name: layer.values[name] for name in _ANTELIER_KEYS if layer.values.get(name) is not None
    }
    if not values or Approvals(root).is_own(path):
        return values, []
    users = user_layer().values
    left_out = [name for name in values if KEYS[name].is_loosened(values[name], users.get(name))]
    return {name: values[name] for name in values if name not in left_out}, left_out
