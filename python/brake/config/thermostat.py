"""The thermostat's settings: our config, then claude-thermostat's variables, then config.env.

Only what was given is resolved; `brake.thermostat.settings` has the defaults.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping
from typing import Any

from brake.base.files import read_bytes
from brake.base.money import from_usd
from brake.base.text import printable
from brake.claude.folders import claude_path
from brake.config.key import Key, by_name, section_entries
from brake.config.kinds import COUNT, MOST_USD, PERCENT, SWITCH, USD, Kind, choice, number, whole
from brake.config.spelling import did_you_mean, shown

_PREFIX = "CLAUDE_THERMOSTAT_"
_MOST_TOKENS = 10**12
_MOST_THOUSANDS = 9999
_MOST_FILE_BYTES = 1 << 20
_ALIASES = ("sonnet", "opus", "haiku", "fable")


def _alias(value: object) -> str:
    """The Agent tool takes a family's alias, never a full model id."""
    for alias in _ALIASES:
        if alias in str(value).lower():
            return alias
    raise ValueError(f"{shown(value)} is no model for a subagent; use {' or '.join(_ALIASES)}")


def _thousands(value: object) -> int:
    """A count of tokens here would make a setpoint that is never reached."""
    found = number(value, _MOST_TOKENS, "120, in thousands of tokens", "k")
    if found > _MOST_THOUSANDS:
        raise ValueError(f"{shown(value)} looks like tokens; write {found // 1000}, in thousands")
    return int(COUNT.parse(found))


_THOUSANDS = Kind("N", _thousands, COUNT.schema | {"maximum": _MOST_THOUSANDS})
_LARGE_COUNT = whole(0, _MOST_TOKENS)
ALERT = Key("alert", choice("message", "ask"), "Show an alert for free, or have Claude ask.")
FIELDS = by_name(
    Key("cost", USD, "Alert at this session cost; 0 is off."),
    Key("time_sec", _LARGE_COUNT, "Alert at this session age, in seconds."),
    Key("turns", COUNT, "Alert at this many turns."),
    Key("context_k", _THOUSANDS, "Alert at this context, in thousands of tokens."),
    Key("cache_hit_min", PERCENT, "Alert under this cache-hit rate."),
    Key("window_tokens", _LARGE_COUNT, "Alert at this many tokens in the rolling window."),
    Key("window_sec", _LARGE_COUNT, "Length of the rolling window, in seconds."),
    Key("window_count_cached", SWITCH, "Count cache reads in the rolling window."),
    Key("cooldown_turns", COUNT, "Turns from one alert to the earliest next."),
    Key("antipatterns", SWITCH, "Look for waste in the latest tool calls."),
    Key("min_waste", USD, "The least waste that is worth an interruption."),
    Key("hold_prompt", SWITCH, "Hold a prompt once if it would rewrite a costly expired cache."),
    Key(
        "cost_mode", choice("api", "subscription", "claude-code"), "Whether cache reads are priced."
    ),
    Key(
        "autodelegate_k", _THOUSANDS, "Context, in thousands, at which an alert orders delegation."
    ),
    Key("subagent_model", Kind("MODEL", _alias, {"type": "string"}), "The model in that order."),
    Key("disable", SWITCH, "Give no alerts or cache warnings."),
)
# Variable: the setting, and what reads its value.
_VARIABLES = {
    **{_PREFIX + n.upper(): (n, key.kind.parse) for n, key in FIELDS.items() if n != "cost"},
    _PREFIX + "COST_CENTS": ("cost", lambda v: number(v, MOST_USD, "2000, in cents") / 100),
    _PREFIX + "ALERT": ("alert", ALERT.kind.parse),
    # Not config keys: a cloned repository must not choose a file for brake to overwrite.
    "CLAUDE_COOLDOWN_FILE": ("report_file", lambda v: os.path.expanduser(os.path.expandvars(v))),
    "CLAUDE_COOLDOWN_MAX_AGE": ("report_max_age", _LARGE_COUNT.parse),
}


def watched(env: Mapping[str, str]) -> list[str]:
    """Where config.env may be; the first that exists is read."""
    if named := env.get(_PREFIX + "CONFIG"):
        return [] if named == "/dev/null" else [os.path.expanduser(named)]
    usual = os.path.join(os.path.expanduser("~"), ".claude", "thermostat", "config.env")
    return list(dict.fromkeys((claude_path("thermostat", "config.env"), usual)))


def resolve(
    user: dict[str, Any], project: dict[str, Any], env: Mapping[str, str]
) -> tuple[dict[str, Any] | None, list[str]]:
    """A bad value is left out and named in a warning."""
    values: dict[str, Any] = {}
    warnings: list[str] = []
    given = [
        *_from_config(user, "the user's config", warnings),
        *_from_config(project, "the project's config", warnings),
        *_from_variables(env, "the environment", warnings),
    ]
    if path := next(filter(os.path.exists, watched(env)), None):
        given += _from_variables(_read_file(path, warnings), printable(path), warnings)
    for label, name, parse, value in given:
        if value is None or value == "":
            values.pop(name, None)
            continue
        try:
            values[name] = parse(value)
        except ValueError as error:
            warnings.append(f"{label} is ignored: {error}")
    for name in values.keys() & {"cost", "min_waste"}:
        values[name] = from_usd(values[name])
    if values.get("cost_mode") == "claude-code":
        values["cost_mode"] = "subscription"
    return values or None, warnings


_Given = Iterator[tuple[str, str, Any, object]]


def _from_config(config: dict[str, Any], source: str, warnings: list[str]) -> _Given:
    if "alert" in config:
        yield f'"alert" in {source}', "alert", ALERT.kind.parse, config["alert"]
    for key, value, label in section_entries(config, "thermostat", FIELDS, source, warnings):
        yield label, key.name, key.kind.parse, value


def _from_variables(variables: Mapping[str, str], source: str, warnings: list[str]) -> _Given:
    for written, value in variables.items():
        variable = written.upper()
        if variable in _VARIABLES:
            yield f"{variable} in {source}", *_VARIABLES[variable], value.strip()
        elif variable.startswith(_PREFIX) and variable != _PREFIX + "CONFIG":
            known = [v.removeprefix(_PREFIX).lower() for v in _VARIABLES if v.startswith(_PREFIX)]
            name = variable.removeprefix(_PREFIX)
            hint = did_you_mean(name, ["cost_cents"] if name == "COST" else known)
            warnings.append(f"{shown(written)} in {source} is unknown; {hint}")


def _read_file(path: str, warnings: list[str]) -> dict[str, str]:
    """Parsed, never executed: `$(...)` stays text, and is then a bad value."""
    from dotenv.parser import parse_stream

    name = printable(path)
    try:
        text = read_bytes(path, _MOST_FILE_BYTES).decode("utf-8-sig", "replace")
    except OSError as error:
        warnings.append(f"{name} is ignored: {error.strerror}")
        return {}
    if "\0" in text:
        warnings.append(f"{name} is ignored: it is not UTF-8 text; save it as UTF-8")
        return {}
    variables, unread = {}, []
    for line in parse_stream(io.StringIO(text)):
        if line.key and _PREFIX + line.key.upper() in _VARIABLES:
            warnings.append(f"{line.key} in {name} is ignored: write {_PREFIX}{line.key.upper()}")
        elif line.key and line.value is not None:
            variables[line.key] = line.value
        elif line.error or line.key:
            unread.append(line.original.string.strip())
    if unread:
        warnings.append(
            f"{shown(unread[0])} in {name} is ignored: the file is not run, so write KEY=value"
        )
    return variables
