"""The thermostat's sources: our config, then claude-thermostat's variables, then config.env."""

import io
import os
from collections.abc import Mapping
from typing import Any

from brake.base.files import read_text
from brake.base.money import from_usd
from brake.base.text import printable
from brake.claude.folders import claude_path, usual_folder
from brake.config.keys import ALERT, THERMOSTAT_KEYS, THERMOSTAT_PREFIX
from brake.config.kinds import LARGE_COUNT, MOST_USD, USD, Kind, did_you_mean, number, shown
from brake.config.layers import MOST_BYTES, Entry, section_entries, variable_entries
from brake.config.model import Key

_FILE_VARIABLE = THERMOSTAT_PREFIX + "CONFIG"
_CENTS = Kind("CENTS", lambda value: number(value, MOST_USD, "2000, in cents") / 100, {})
_PATH = Kind("PATH", lambda value: os.path.expanduser(os.path.expandvars(str(value))), {})
_VARIABLES = {
    key.variable: key
    for key in (
        *(key for key in THERMOSTAT_KEYS.values() if key.name != "cost"),
        Key("cost", _CENTS, "", variable=THERMOSTAT_PREFIX + "COST_CENTS"),
        ALERT,
        Key("report_file", _PATH, "", variable="CLAUDE_COOLDOWN_FILE"),
        Key("report_max_age", LARGE_COUNT, "", variable="CLAUDE_COOLDOWN_MAX_AGE"),
    )
}


def watched(env: Mapping[str, str]) -> list[str]:
    """Where config.env may be; the first that exists is read."""
    if named := env.get(_FILE_VARIABLE):
        return [] if named == "/dev/null" else [os.path.expanduser(named)]
    usual = os.path.join(usual_folder(), "thermostat", "config.env")
    return list(dict.fromkeys((claude_path("thermostat", "config.env", env=env), usual)))


def resolve(
    user: dict[str, Any], project: dict[str, Any], env: Mapping[str, str]
) -> tuple[dict[str, Any] | None, list[str]]:
    """The fields that were given. A bad value is left out and named in a warning."""
    values: dict[str, Any] = {}
    warnings: list[str] = []
    given = [
        *_from_config(user, "the user's config", warnings),
        *_from_config(project, "the project's config", warnings),
        *_from_variables(env, "the environment", warnings),
    ]
    if path := next(filter(os.path.exists, watched(env)), None):
        given += _from_variables(_read_file(path, warnings), printable(path), warnings)
    for key, value, label in given:
        if value is None or value == "":
            values.pop(key.name, None)
            continue
        try:
            parsed = key.kind.parse(value)
            values[key.name] = from_usd(parsed) if key.kind in (USD, _CENTS) else parsed
        except ValueError as error:
            warnings.append(f"{label} is ignored: {error}")
    if values.get("cost_mode") == "claude-code":
        values["cost_mode"] = "subscription"
    return values or None, warnings


def _from_config(config: dict[str, Any], source: str, warnings: list[str]) -> list[Entry]:
    alert = [Entry(ALERT, config["alert"], f'"alert" in {source}')] if "alert" in config else []
    return alert + section_entries(config, "thermostat", source, warnings)


def _from_variables(variables: Mapping[str, str], source: str, warnings: list[str]) -> list[Entry]:
    prefix = THERMOSTAT_PREFIX
    for written in variables:
        variable = written.upper()
        if variable.startswith(prefix) and variable not in (*_VARIABLES, _FILE_VARIABLE):
            known = [v.removeprefix(prefix).lower() for v in _VARIABLES if v.startswith(prefix)]
            name = variable.removeprefix(prefix)
            hint = did_you_mean(name, ["cost_cents"] if name == "COST" else known)
            warnings.append(f"{shown(written)} in {source} is unknown; {hint}")
    tidied = {written.upper(): value.strip() for written, value in variables.items()}
    entries = variable_entries(tidied, _VARIABLES.values())
    return [entry._replace(label=f"{entry.label} in {source}") for entry in entries]


def _read_file(path: str, warnings: list[str]) -> dict[str, str]:
    """Parsed, never executed: `$(...)` stays text, and is then a bad value."""
    from dotenv.parser import parse_stream  # Slow to import, and few users have the file.

    name = printable(path)
    try:
        text = read_text(path, MOST_BYTES)
    except OSError as error:
        warnings.append(f"{name} is ignored: {error.strerror}")
        return {}
    if "\0" in text:
        warnings.append(f"{name} is ignored: it is not UTF-8 text; save it as UTF-8")
        return {}
    variables, unread = {}, []
    for line in parse_stream(io.StringIO(text)):
        if line.key and (meant := THERMOSTAT_PREFIX + line.key.upper()) in _VARIABLES:
            warnings.append(f"{line.key} in {name} is ignored: write {meant}")
        elif line.key and line.value is not None:
            variables[line.key] = line.value
        elif line.error or line.key:
            unread.append(line.original.string.strip())
    if unread:
        warnings.append(
            f"{shown(unread[0])} in {name} is ignored: the file is not run, so write KEY=value"
        )
    return variables
