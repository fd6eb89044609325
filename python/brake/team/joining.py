"""Connecting to a team server, and leaving it."""

import os
from collections.abc import Mapping
from typing import Any

from brake.base.errors import BrakeError
from brake.config import team as section
from brake.config.editing import current_document, update_config
from brake.config.keys import DOLLAR_UNIT, LEVELS, TEAM_DEFAULTS, TEAM_VARIABLES, UNITS
from brake.config.kinds import is_loopback
from brake.config.team import save_key
from brake.team.balances import fetch_balances, refusal_now, require_budget
from brake.team.client import Client, CyclesError
from brake.team.connection import explain


def join(config_file: str, url: str, key: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Check the key and the budget, save them, and return the team's settings.

    Raises BrakeError, having saved nothing.
    """
    before = _section_in(config_file)
    values = {
        "offline_usd": TEAM_DEFAULTS["offline_usd"],
        **(before if _url_in(before) == url else {}),
    }
    if not variables_name_another(url):
        values |= {n: os.environ[v] for n, v in TEAM_VARIABLES.items() if os.environ.get(v)}
    values |= {**given, "url": url}
    client = Client(url, key, loopback=is_loopback(url))
    try:
        if not values.get("tenant") and (tenant := _tenant_of_key(client)):
            values["tenant"] = tenant
        if not values.keys() & LEVELS:
            raise BrakeError(
                "The server does not say whose key this is. Name the tenant with --tenant."
            )
        balances = fetch_balances(client, _resolved(values)["subject"])
        values |= _fitting(values, [balance.unit for balance in balances])
        team = _resolved(values)
        require_budget(balances, team)
        refusal_now(client, team)
    except CyclesError as error:
        raise BrakeError(f"{explain(error)} Nothing was saved.") from None
    # The key comes first: a config that names a server with no key refuses every call.
    save_key(url, key)
    update_config(config_file, {"team": dict.fromkeys(before) | section.as_saved(team, values)})
    return team


def variables_name_another(url: str) -> bool:
    """The key and the settings in the environment are then that server's."""
    return os.environ.get("CYCLES_BASE_URL", "").rstrip("/") not in ("", url)


def leave(config_file: str, other_config_file: str) -> str:
    """Remove the section, and its key unless the other file uses it. Returns the URL it named."""
    url = _url_in(_section_in(config_file))
    if url:
        update_config(config_file, {"team": None})
        if url != _url_in(_section_in(other_config_file)):
            save_key(url, None)
    return url


def _section_in(config_file: str) -> dict[str, Any]:
    found = current_document(config_file).get("team")
    return found if isinstance(found, dict) else {}


def _url_in(values: Mapping[str, Any]) -> str:
    return str(values.get("url") or "").rstrip("/")


def _tenant_of_key(client: Client) -> str:
    try:
        client.get("/v1/reservations", {"limit": 1})
    except CyclesError as error:
        if error.status != 403:
            raise
    return client.tenant


def _fitting(values: Mapping[str, Any], units: list[str]) -> dict[str, str]:
    """The mode and unit that suit the budgets found, where the user chose neither."""
    if "unit" in values or values.get("mode") == "dollars" or not units:
        return {}
    if DOLLAR_UNIT in units and not values.keys() & {"mode", "cost"}:
        return {"mode": "dollars"}
    # One microcent a call is never meant, so a flat dollar charge has to be asked for.
    usable = [unit for unit in UNITS if unit in units and unit != DOLLAR_UNIT]
    return {"mode": "flat", "unit": usable[0]} if usable else {}


def _resolved(values: Mapping[str, Any]) -> dict[str, Any]:
    team, _ = section.resolve({"team": dict(values)}, {}, {})
    if team is None or team["problem"]:
        problem = team["problem"].replace(" in the user's config", "") if team else "Give --tenant."
        raise BrakeError(f"{problem} Nothing was saved.")
    return team
