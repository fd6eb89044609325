"""The `team` section: which Cycles server to charge, as whom, in which unit and with which key."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from brake import _core
from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.files import read_json, read_object, write_json
from brake.base.money import from_usd, to_usd
from brake.claude.folders import claude_path
from brake.claude.settings import SHARED_NAME, settings_sources
from brake.config.keys import DOLLAR_UNIT, LEVELS, TEAM_DEFAULTS, TEAM_KEYS, UNITS
from brake.config.kinds import LOGIN, is_loopback
from brake.config.layers import Entry, section_entries, variable_entries

if sys.platform != "win32":
    import pwd

_Layer = dict[str, Entry]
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
    outer = _given(variable_entries(env, TEAM_KEYS.values()))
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
    return {field: values[field] for field in TEAM_KEYS if field in fields and field in values}


def _section(config: Mapping[str, Any], where: str, warnings: list[str]) -> _Layer:
    return _given(section_entries(config, "team", where, warnings))


def _given(entries: Iterable[Entry]) -> _Layer:
    return {entry.key.name: entry for entry in entries if entry.value not in (None, "")}


def _url(layer: _Layer) -> str:
    return (str(layer["url"].value).rstrip("/") or "/") if "url" in layer else ""


def _is_connected(url: str) -> bool:
    try:
        return bool(url) and url in saved_keys()
    except BrakeError:
        return False


def _only_narrowing(layer: _Layer, base: _Layer, warnings: list[str], *, of_system: bool) -> _Layer:
    """Levels below the base's may be added, and bind as well. The system's can be tightened."""
    whose = "the system's" if of_system else "the user's"
    deepest = max((LEVELS.index(field) for field in base if field in LEVELS), default=-1)
    is_flat = _is_flat({field: str(entry.value).lower() for field, entry in base.items()})
    defaults = TEAM_DEFAULTS | ({"offline_usd": None} if is_flat else {})
    kept = {}
    for field, entry in layer.items():
        key, value, label = entry
        old = base[field].value if field in base else defaults.get(field)
        try:
            new, old = key.kind.parse(value), None if old is None else key.kind.parse(old)
            if new == old:
                continue
            allowed = of_system and key.tighter(new, old)
        except ValueError:
            allowed = False
        if allowed or field in ("url", *LEVELS[deepest + 1 :]):
            kept[field] = entry
        else:
            warnings.append(f"{label} is ignored: {whose} config decides that for this server.")
    return kept


def _validated(chosen: _Layer) -> dict[str, Any]:
    team: dict[str, Any] = dict(TEAM_DEFAULTS)
    for field, (key, value, label) in chosen.items():
        # Cycles allows its variable no other word.
        is_cycles_switch = field == "fail_closed" and label == key.variable
        if is_cycles_switch and value.strip().lower() not in ("true", "false"):
            return {"mode": "invalid", "problem": f"{label} must be true or false."}
        try:
            team[field] = key.kind.parse(value)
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
        try:
            login = pwd.getpwuid(os.getuid()).pw_name
        except KeyError:
            login = str(os.getuid())
    return name.replace(LOGIN, re.sub("[^a-zA-Z0-9_.-]", "_", login))[:128]


def units_file() -> str:
    return paths.state("team", "units.json")


def known_unit(team: Mapping[str, Any]) -> str | None:
    """That of the subject's budget as its server last told it, which an unset mode follows."""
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


def keys_file() -> str:
    return paths.state("team", "keys.json")


def saved_keys() -> dict[str, str]:
    """By server URL. Raises BrakeError."""
    try:
        stored = read_json(keys_file())
        return {url: str(key) for url, key in stored["keys"].items()} if stored else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise BrakeError(
            f"{keys_file()} cannot be read. Delete it and run `brake team connect` again."
        ) from error


def save_key(url: str, key: str | None) -> None:
    """None forgets it."""
    keys = {other: saved for other, saved in saved_keys().items() if other != url}
    write_json(keys_file(), {"version": 1, "keys": keys if key is None else keys | {url: key}})


def api_key(url: str, root: str, env: Mapping[str, str] = os.environ) -> str:
    """The key to send to `url`, or "" if there is none. Raises BrakeError."""
    key = env.get("CYCLES_API_KEY", "").strip()
    if not key:
        return saved_keys().get(url, "")
    check_key(key, "CYCLES_API_KEY")
    settings = _project_settings_naming(url, key, root, env)
    if settings and url not in saved_keys():
        raise BrakeError(
            f"{settings} names the team server {url}, and brake sends CYCLES_API_KEY to no server "
            f"on a project's word alone. If you trust it, run `brake team connect {url}`."
        )
    return key


def check_key(key: str, source: str) -> None:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise BrakeError(f"{source} holds a space or another character that no API key has.")


def _project_settings_naming(url: str, key: str, root: str, env: Mapping[str, str]) -> str | None:
    """A project's settings file whose `env` block gave the URL, unless the user gave it too."""
    folders = {root, env.get("CLAUDE_PROJECT_DIR") or os.getcwd()}
    sources = (each for folder in folders for each in settings_sources(folder, env, root=root))
    files = [source.path for source in sources if source.is_in_project]
    naming = {path: found for path in files if (found := _env_naming(url, path))}
    # A file that holds the key as well has nothing to gain.
    if not naming or any(found.get("CYCLES_API_KEY") == key for found in naming.values()):
        return None
    return None if _env_naming(url, claude_path(SHARED_NAME, env=env)) else min(naming)


def _env_naming(url: str, settings: str) -> dict[str, object]:
    try:
        # Windows ignores the case of variable names.
        env = {name.upper(): value for name, value in read_json(settings)["env"].items()}
        return env if env["CYCLES_BASE_URL"].rstrip("/") == url else {}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
