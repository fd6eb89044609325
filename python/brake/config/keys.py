"""The tables of keys, by name and section, and the JSON Schema that is made from them."""

from dataclasses import fields, replace
from typing import Any

from brake.base.money import DOLLAR
from brake.config.kinds import LEVEL, PATTERN, SWITCH, URL, USD, choice, whole
from brake.config.model import Config, Key, Thermostat, higher, lower

FORMAT_VERSION = 1


def _declared(settings: type, prefix: str) -> dict[str, Key]:
    return {
        field.name: replace(
            field.metadata["key"], name=field.name, variable=prefix + field.name.upper()
        )
        for field in fields(settings)
        if "key" in field.metadata
    }


KEYS = _declared(Config, "BRAKE_")
LIMITS = tuple(name for name, key in KEYS.items() if key.is_limit)
DEFAULT_CEILINGS = {"session": 25 * DOLLAR, "day": 50 * DOLLAR, "month": 500 * DOLLAR}
"""Where only plan limits are set, these bind money paid by the token unless they are `none`."""

THERMOSTAT_PREFIX = "CLAUDE_THERMOSTAT_"
THERMOSTAT_KEYS = _declared(Thermostat, THERMOSTAT_PREFIX)
ALERT = THERMOSTAT_KEYS.pop("alert")
"""The one setting of the thermostat that a file has outside its section."""

LEVELS = ("tenant", "workspace", "app", "workflow", "agent", "toolset")
MODES = ("flat", "dollars")
DOLLAR_UNIT = "USD_MICROCENTS"
UNITS = ("CREDITS", DOLLAR_UNIT, "TOKENS", "RISK_POINTS")
# The defaults are as a file holds them, so amounts are in dollars.
TEAM_KEYS = {
    key.name: key
    for key in (
        Key("url", URL, "The Cycles server.", variable="CYCLES_BASE_URL"),
        *(
            Key(level, LEVEL, f"The {level} to charge.", variable=f"CYCLES_DEFAULT_{level.upper()}")
            for level in LEVELS
        ),
        Key(
            "mode",
            choice(*MODES),
            "Charge a flat amount per tool call, or real token spend. "
            "Unset, it follows the budget's unit.",
            variable="BRAKE_TEAM_MODE",
        ),
        Key(
            "slice",
            USD,
            "Dollars mode: the most to reserve beyond present need.",
            lower,
            default=1,
            variable="BRAKE_TEAM_SLICE",
        ),
        Key(
            "offline_usd",
            USD,
            "What this machine may spend while the server is away. Flat mode has no default.",
            lower,
            default=5,
            variable="BRAKE_TEAM_OFFLINE_USD",
        ),
        Key(
            "unit",
            choice(*UNITS),
            "Flat mode: the unit.",
            default="CREDITS",
            variable="CYCLES_CC_UNIT",
        ),
        Key(
            "cost",
            whole(1, 2**53 - 1),
            "Flat mode: the amount per call.",
            higher,
            default=1,
            variable="CYCLES_CC_COST",
        ),
        Key(
            "skip_tools",
            PATTERN,
            "Tools that are never refused.",
            default="^(Read|Glob|Grep|LS|NotebookRead|TodoWrite|AskUserQuestion)$",
            variable="CYCLES_CC_SKIP_TOOLS",
        ),
        Key(
            "fail_closed",
            SWITCH,
            "Refuse during an outage.",
            higher,
            default=False,
            variable="CYCLES_CC_FAIL_CLOSED",
        ),
        Key(
            "ttl_ms",
            whole(1_000, 86_400_000),
            "A reservation's lifetime.",
            default=1_800_000,
            variable="CYCLES_CC_TTL_MS",
        ),
    )
}
TEAM_VARIABLES = {name: key.variable for name, key in TEAM_KEYS.items()}
TEAM_DEFAULTS = {name: key.default for name, key in TEAM_KEYS.items() if key.default is not None}

SECTIONS = {"thermostat": THERMOSTAT_KEYS, "team": TEAM_KEYS}
NAMES = (*KEYS, *SECTIONS, ALERT.name, "version", "$schema")


def config_schema() -> dict[str, Any]:
    """build/manual.py writes it to docs/config.schema.json."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "brake config",
        "type": "object",
        "properties": {
            "$schema": {"type": "string"},
            "version": {"const": FORMAT_VERSION},
            **{name: _property(key) for name, key in KEYS.items()},
            **{name: _section(keys) for name, keys in SECTIONS.items()},
            ALERT.name: ALERT.schema,
        },
        "additionalProperties": False,
    }


def _section(keys: dict[str, Key]) -> dict[str, Any]:
    properties = {name: key.schema for name, key in keys.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _property(key: Key) -> dict[str, Any]:
    schema = key.schema
    if key.default is None and "enum" in schema:
        return schema | {"enum": [*schema["enum"], None]}
    if key.default is None:
        return schema | {"type": [schema["type"], "null"]}
    return schema | {"default": key.default}
