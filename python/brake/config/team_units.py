"""The unit of each subject's budget as its server last told it, which an unset mode follows."""

from collections.abc import Mapping
from typing import Any

from brake import _core
from brake.base import paths
from brake.base.files import read_object, write_json

DOLLAR_UNIT = "USD_MICROCENTS"
UNITS = ("CREDITS", DOLLAR_UNIT, "TOKENS", "RISK_POINTS")


def units_file() -> str:
    return paths.state("team", "units.json")


def known_unit(team: Mapping[str, Any]) -> str | None:
    unit = _saved_units().get(routing(team, ""))
    return unit if unit in UNITS else None


def save_unit(team: Mapping[str, Any], unit: str) -> None:
    """Raises OSError."""
    write_json(units_file(), {"version": 1, "units": _saved_units() | {routing(team, ""): unit}})


def _saved_units() -> dict[str, Any]:
    """The server is asked again for what a damaged file has lost."""
    units = read_object(units_file()).get("units")
    return units if isinstance(units, dict) else {}


def in_unit(team: Mapping[str, Any], unit: str) -> dict[str, Any]:
    """The settings that suit a budget in `unit`."""
    mode = "dollars" if unit == DOLLAR_UNIT else "flat"
    return {**team, "mode": mode, "unit": unit, "routing": routing(team, unit)}


def routing(team: Mapping[str, Any], unit: str) -> str:
    """Stands for the server, the subject and the unit."""
    identity = _core.dump_json([team["url"], sorted(team["subject"].items()), unit])
    return _core.sha256(identity)[:16]
