"""Hooks of the tools whose work brake does, which would alert or charge a second time."""

import re
from dataclasses import dataclass
from typing import Any

from brake.claude.settings import SettingsSource, settings_sources
from brake.install.edits import remove_hooks
from brake.install.entries import command_of, hooks_in, is_our_hook
from brake.install.locks import installing
from brake.install.record import Record
from brake.install.settings import Settings

_TOOLS = {
    "antelier-stop": r"antelier[-/]stop|\.antelier/",
    "claude-thermostat": r"claude-thermostat|cooldown-report\.sh",
    "Cycles Budget Guard": r"cycles-budget-guard|cycles-claude-plugin|@runcycles/"
    r"|\bcycles\b\S*/(pre-tool-use|post-tool-use(-failure)?|session-(start|end))\.mjs",
}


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
        settings = Settings(other.source.path)
        remove_hooks(settings, lambda entry: _tool_of(entry) == other.tool, Record())
        settings.save()


def _tool_of(entry: dict[str, Any]) -> str | None:
    return None if is_our_hook(entry) else tool_named_in(" ".join(command_of(entry)))
