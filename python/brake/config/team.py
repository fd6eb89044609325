"""The `team` section: which Cycles server to charge, as whom, and how."""

import os
import re
import sys
from collections.abc import Collection, Mapping
from typing import Any

from brake.base.errors import BrakeError
from brake.base.money import from_usd, to_usd
from brake.config.key import section_entries
from brake.config.team_fields import DEFAULTS, FIELDS, LEVELS, LOGIN, VARIABLES, is_loopback
from brake.config.team_keys import saved_keys
from brake.config.team_units import DOLLAR_UNIT, in_unit, known_unit, routing

# Field: its value as written, and what to call it in a message.
_Layer = dict[str, tuple[Any, str]]
_AMOUNTS = ("slice", "offline_usd")


def resolve(
    user: Mapping[str, Any],
    project: Mapping[str, Any],
    env: Mapping[str, str],
    system: Mapping[str, Any] | None = None,
) -> tuple[dict[str, Any] | None, list[str]]:
    """The section and warnings. None is dormant; an invalid setting is named in `problem`."""
    warnings: list[str] = []
    managed = _section(system or {}, "the system's config", warnings)
    own = _section(user, "the user's config", warnings)
    local = _section(project, "the project's config", warnings)
    outer = {field: (env[name], name) for field, name in VARIABLES.items() if env.get(name)}
    # Settings made for one server say nothing about another.
    url = _url(outer) or (_url(local) if _is_connected(_url(local)) else "") or _url(own)
    if _url(managed) and url not in ("", _url(managed)):
        warnings.append("The system's config names the team server, so the other is ignored.")
    url = _url(managed) or url
    if _url(outer) not in ("", url):
        outer = {}
    if _url(local) not in ("", url):
        if not (_url(outer) or _url(managed)):
            warnings.append(
                "The project's config names a team server that you have not connected to, so its "
                "`team` is ignored. If you trust it, run `brake team connect --project URL`."
            )
        local = {}
    if _url(own) not in ("", url):
        own = {}
    if _url(own):
        local = _only_narrowing(local, own, warnings, of_system=False)
    chosen = own | local | outer
    if managed:
        chosen = managed | _only_narrowing(chosen, managed, warnings, of_system=True)
    if not url or not chosen.keys() & LEVELS:
        return None, warnings
    return _validated(chosen), warnings


def as_saved(team: Mapping[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """Those fields of a resolved section, as a config file holds them."""
    values = {**team, **team["subject"]}
    values |= {n: to_usd(team[n]) for n in _AMOUNTS if team[n] is not None}
    return {field: values[field] for field in FIELDS if field in fields and field in values}


def _section(config: Mapping[str, Any], where: str, warnings: list[str]) -> _Layer:
    entries = section_entries(config, "team", FIELDS, where, warnings)
    return {key.name: (value, label) for key, value, label in entries if value not in (None, "")}


def _url(layer: _Layer) -> str:
    return (str(layer["url"][0]).rstrip("/") or "/") if "url" in layer else ""


def _is_connected(url: str) -> bool:
    try:
        return bool(url) and url in saved_keys()
    except BrakeError:
        return False


def _only_narrowing(layer: _Layer, base: _Layer, warnings: list[str], *, of_system: bool) -> _Layer:
    """Levels below the base's may be added, and bind as well. The system's can be tightened."""
    whose = "the system's" if of_system else "the user's"
    deepest = max((LEVELS.index(field) for field in base if field in LEVELS), default=-1)
    is_flat = _is_flat({field: str(value).lower() for field, (value, _) in base.items()})
    defaults = DEFAULTS | ({"offline_usd": None} if is_flat else {})
    kept = {}
    for field, (value, label) in layer.items():
        key, old = FIELDS[field], base[field][0] if field in base else defaults.get(field)
        try:
            new, old = key.kind.parse(value), None if old is None else key.kind.parse(old)
            if new == old:
                continue
            allowed = of_system and key.tighter(new, old)
        except ValueError:
            allowed = False
        if allowed or field in ("url", *LEVELS[deepest + 1 :]):
            kept[field] = value, label
        else:
            warnings.append(f"{label} is ignored: {whose} config decides that for this server.")
    return kept


def _validated(chosen: _Layer) -> dict[str, Any]:
    team: dict[str, Any] = dict(DEFAULTS)
    for field, (value, label) in chosen.items():
        # Cycles allows its variable no other word.
        is_cycles_switch = label == VARIABLES["fail_closed"]
        if is_cycles_switch and value.strip().lower() not in ("true", "false"):
            return {"mode": "invalid", "problem": f"{label} must be true or false."}
        try:
            team[field] = FIELDS[field].kind.parse(value)
        except ValueError as error:
            joint = " " if str(error).startswith("must") else ": "
            return {"mode": "invalid", "problem": f"{label}{joint}{error}."}
    team |= {name: from_usd(team[name]) for name in _AMOUNTS}
    team["subject"] = {level: _with_login(team.pop(level)) for level in LEVELS if level in team}
    follows_budget = not chosen.keys() & {"mode", "unit"}
    unit = known_unit(team) if follows_budget else None
    is_unit_unknown = follows_budget and unit is None
    if unit or team.get("mode") == "dollars":
        team = in_unit(team, unit or DOLLAR_UNIT)
    else:
        team |= {"mode": "flat", "routing": routing(team, team["unit"])}
    # Flat mode fails open as Cycles Budget Guard does. An unknown unit may yet be dollars.
    if team["mode"] == "flat" and not is_unit_unknown and "offline_usd" not in chosen:
        team["offline_usd"] = None
    return team | {
        "problem": "",
        "follows_budget": follows_budget,
        "is_unit_unknown": is_unit_unknown,
        "loopback": is_loopback(team["url"]),
        "skip_names": _literal_names(team["skip_tools"]),
    }


def _is_flat(values: Mapping[str, str]) -> bool:
    """Whether the settings themselves choose flat mode."""
    return values.get("mode", "flat" if "unit" in values else "") == "flat"


def _with_login(name: str) -> str:
    """The system is asked, since a user can set `USER` to anything."""
    if LOGIN not in name:
        return name
    if sys.platform == "win32":
        login = os.getlogin()
    else:
        import pwd

        try:
            login = pwd.getpwuid(os.getuid()).pw_name
        except KeyError:
            login = str(os.getuid())
    return name.replace(LOGIN, re.sub("[^a-zA-Z0-9_.-]", "_", login))[:128]


def _literal_names(pattern: str) -> list[str] | None:
    """The names in a pattern such as `^(A|B)$`, which spares each hook the import of `re`."""
    match = re.fullmatch(r"\^(?:\(([\w|-]*)\)|([\w-]*))\$", pattern)
    return (match[1] or match[2] or "").split("|") if match else None
