"""Write the manual's pages of keys and commands from the package: `python build/manual.py`."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from brake.base.money import to_usd
from brake.cli import COMMANDS, brake
from brake.config.keys import ALERT, KEYS, LIMITS, TEAM_KEYS, THERMOSTAT_KEYS, config_schema
from brake.config.kinds import USD
from brake.config.model import Key

REPOSITORY = Path(__file__).resolve().parents[1]
_NOTICE = "<!-- Written by build/manual.py. Change the code, then run it. -->"
_IN_USER_CONFIG = {"default": "A default", "cap": "A cap", "machine": "Machine-wide"}
_KEYS_PAGE = """\
# Keys

Set one with `brake set KEY VALUE`. [Configuration](configuration.md) says where they are kept and
how values may be written. Each limit and setting is also a flag of `brake init` (`--per-subagent`)
and a variable (`BRAKE_PER_SUBAGENT`).

## Limits

`brake init` proposes some of these, and none has a default of its own.
[How brake stops](stopping.md#limits) has their rules, and [Layers](configuration.md#layers)
explains the last column.

{limits}

## Settings

{settings}

## Thermostat

[Thermostat](thermostat.md#settings) has the variables. A threshold of 0 turns that alert off.

{thermostat}

## Team

[Teams](teams.md#settings) says how these combine.

{team}
"""


def generated_files() -> dict[Path, str]:
    docs = REPOSITORY / "docs"
    return {
        docs / "reference" / "keys.md": f"{_NOTICE}\n{_keys_page()}",
        docs / "reference" / "commands.md": "\n\n".join(_commands_page()) + "\n",
        docs / "config.schema.json": json.dumps(config_schema(), indent=2) + "\n",
    }


def _keys_page() -> str:
    limits = [KEYS[name] for name in LIMITS]
    heads = ("Key", "Value", "Meaning")
    return _KEYS_PAGE.format(
        limits=_table(
            (*heads, "In the user's config"),
            [(*_key(key), _IN_USER_CONFIG[key.in_user_config]) for key in limits],
        ),
        settings=_table(
            (*heads, "Default"),
            [(*_key(key), _value(key.default)) for key in KEYS.values() if key not in limits],
        ),
        thermostat=_table(
            (*heads, "Default"),
            [(*_key(ALERT), _value(ALERT.default))]
            + [
                (*_key(key, "thermostat."), _thermostat_default(key))
                for key in THERMOSTAT_KEYS.values()
            ],
        ),
        team=_table(
            (*heads, "Default", "Variable"),
            [
                (
                    *_key(key, "team."),
                    _value(key.default),
                    _value(key.variable),
                )
                for key in TEAM_KEYS.values()
            ],
        ),
    )


def _key(key: Key, section: str = "") -> tuple[str, str, str]:
    choices = key.kind.schema.get("enum")
    kind = ", ".join(map(_value, choices)) if choices else key.kind.name
    return _value(section + key.name), kind, key.help


def _thermostat_default(key: Key) -> str:
    default = key.default
    return _value(round(to_usd(default)) if key.kind is USD and default else default)


def _value(value: object) -> str:
    if value is None or value in ("", {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _commands_page() -> Iterator[str]:
    root = click.Context(brake, info_name="brake")
    yield f"{_NOTICE}\n# Commands"
    yield (
        "`brake` alone shows where you stand. Add `--help` to a command for its flags and examples."
    )
    for title, names in COMMANDS.items():
        yield f"## {title}"
        yield "\n".join(_entry(root, name) for name in names)


def _entry(root: click.Context, name: str) -> str:
    command = brake.get_command(root, name)
    assert command
    line = f"- `{name}`: {command.get_short_help_str(200)}"
    if isinstance(command, click.Group):
        line += f" Subcommands: {', '.join(map(_value, command.commands))}."
    return line


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in (heads, *rows)]
    lines.insert(1, " | ".join(["---"] * len(heads)))
    return "\n".join(f"| {line} |" for line in lines)


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
