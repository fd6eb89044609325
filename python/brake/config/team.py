"""The `team` section: which Cycles server to charge, as whom, and how."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any
from urllib.parse import urlsplit

from brake import _core
from brake.config.team_keys import keys_file, saved_keys
from brake.errors import BrakeError
from brake.money import DOLLAR, from_usd, to_usd

LEVELS = ("tenant", "workspace", "app", "workflow", "agent", "toolset")
MODES = ("flat", "dollars")
UNITS = ("CREDITS", "USD_MICROCENTS", "TOKENS", "RISK_POINTS")
DEFAULT_SKIP = "^(Read|Glob|Grep|LS|NotebookRead|TodoWrite|AskUserQuestion)$"
_DEFAULTS = {
    "mode": "flat",
    "unit": "CREDITS",
    "cost": 1,
    "slice": DOLLAR,
    "skip_tools": DEFAULT_SKIP,
    "fail_closed": False,
    "ttl_ms": 1_800_000,
}
_NAME = "[a-zA-Z0-9_.-]{1,128}"
_LOOPBACK = r"localhost|127(\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}|::1"


def is_loopback(url: str) -> bool:
    return bool(re.fullmatch(_LOOPBACK, urlsplit(url).hostname or "", re.ASCII))


def server_url(value: object) -> str:
    """Raises ValueError with the rule that was broken, never the value: it may hold a password."""
    if not isinstance(value, str) or not re.fullmatch("[!-~]+", value):
        raise ValueError("must be a URL in plain ASCII with no spaces")
    try:
        parts = urlsplit(value)
        absolute = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        absolute = False
    if not absolute:
        raise ValueError("must be an absolute URL, such as https://cycles.example.com")
    if "@" in parts.netloc or set(value) & set("?#\\"):
        raise ValueError("must have no credentials, query, fragment or backslash")
    if parts.scheme == "http" and not is_loopback(value):
        raise ValueError("must use https, unless the server is on this machine")
    return value.rstrip("/")


def _name(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(_NAME, value):
        raise ValueError("must be 1 to 128 letters, digits, `_`, `.` or `-`")
    return value


def _one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        for choice in choices:
            if str(value).strip().lower() == choice.lower():
                return choice
        raise ValueError(f"must be {', '.join(choices[:-1])} or {choices[-1]}")

    return parse


def _whole(least: int, most: int) -> Callable[[object], int]:
    def parse(value: object) -> int:
        text = str(value).strip()
        if not re.fullmatch("[0-9]{1,16}", text) or not least <= int(text) <= most:
            raise ValueError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def _dollars(value: object) -> int:
    text = str(value).strip().removeprefix("$")
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]*)?|\.[0-9]+", text):
        raise ValueError("must be dollars, such as 0.50")
    return from_usd(float(text))


def _pattern(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a regular expression")
    try:
        re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"must be a regular expression ({error})") from None
    return value


# Field: its variable, its parser, its JSON Schema.
_FIELDS: dict[str, tuple[str, Callable[[object], Any], dict[str, Any]]] = {
    "url": ("CYCLES_BASE_URL", server_url, {"type": "string", "format": "uri"}),
    **{
        level: (
            f"CYCLES_DEFAULT_{level.upper()}",
            _name,
            {"type": "string", "pattern": f"^{_NAME}$"},
        )
        for level in LEVELS
    },
    "mode": ("BRAKE_TEAM_MODE", _one_of(*MODES), {"enum": list(MODES)}),
    "slice": ("BRAKE_TEAM_SLICE", _dollars, {"type": "number", "minimum": 0}),
    "unit": ("CYCLES_CC_UNIT", _one_of(*UNITS), {"enum": list(UNITS)}),
    "cost": ("CYCLES_CC_COST", _whole(1, 2**53 - 1), {"type": "integer", "minimum": 1}),
    "skip_tools": ("CYCLES_CC_SKIP_TOOLS", _pattern, {"type": "string", "format": "regex"}),
    "fail_closed": (
        "CYCLES_CC_FAIL_CLOSED",
        lambda value: _one_of("true", "false")(value) == "true",
        {"type": "boolean"},
    ),
    "ttl_ms": (
        "CYCLES_CC_TTL_MS",
        _whole(1_000, 86_400_000),
        {"type": "integer", "minimum": 1_000, "maximum": 86_400_000},
    ),
}

VARIABLES = {field: variable for field, (variable, _, _) in _FIELDS.items()}
KEYS = ("team",)
SCHEMA: dict[str, Any] = {
    "team": {
        "description": "A budget shared through a Cycles server. `brake team connect` writes it.",
        "type": "object",
        "additionalProperties": False,
        "properties": {field: schema for field, (_, _, schema) in _FIELDS.items()},
    }
}

# Field: its value as written, and what to call it in a message.
_Layer = dict[str, tuple[Any, str]]


def watched(env: Mapping[str, str]) -> list[str]:
    """Saving a key makes its server one that a project may name."""
    return [keys_file()]


def resolve(
    user: Mapping[str, Any], project: Mapping[str, Any], env: Mapping[str, str]
) -> tuple[dict[str, Any] | None, list[str]]:
    """The section and warnings. None is dormant; an invalid setting is named in `problem`."""
    warnings: list[str] = []
    own = _section(user, "the user's config", warnings)
    local = _section(project, "the project's config", warnings)
    outer = {field: (env[name], name) for field, name in VARIABLES.items() if env.get(name)}
    # Settings made for one server say nothing about another.
    url = _url(outer) or (_url(local) if _is_connected(_url(local)) else "") or _url(own)
    if _url(local) not in ("", url):
        if not _url(outer):
            warnings.append(
                "The project's config names a team server that you have not connected to, so its "
                "`team` is ignored. If you trust it, run `brake team connect --project URL`."
            )
        local = {}
    if _url(own) not in ("", url):
        own = {}
    if _url(own):
        local = _only_narrowing(local, own, warnings)
    chosen = own | local | outer
    if not url or not chosen.keys() & LEVELS:
        return None, warnings
    return _validated(chosen), warnings


def as_saved(team: Mapping[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """Those fields of a resolved section, as a config file holds them."""
    values = {**team, **team["subject"], "slice": to_usd(team["slice"])}
    return {field: values[field] for field in _FIELDS if field in fields and field in values}


def _section(config: Mapping[str, Any], where: str, warnings: list[str]) -> _Layer:
    section = config.get("team") or {}
    if not isinstance(section, dict):
        warnings.append(f"`team` in {where} is ignored: it must be an object.")
        return {}
    warnings.extend(
        f"`team.{field}` in {where} is ignored. The keys are {', '.join(_FIELDS)}."
        for field in section
        if field not in _FIELDS
    )
    return {
        field: (value, f"`team.{field}` in {where}")
        for field, value in section.items()
        if field in _FIELDS and value not in (None, "")
    }


def _url(layer: _Layer) -> str:
    return (str(layer["url"][0]).rstrip("/") or "/") if "url" in layer else ""


def _is_connected(url: str) -> bool:
    try:
        return bool(url) and url in saved_keys()
    except BrakeError:
        return False


def _only_narrowing(local: _Layer, own: _Layer, warnings: list[str]) -> _Layer:
    """A project may name levels below the user's, whose budgets then bind as well."""
    deepest = max((LEVELS.index(field) for field in own if field in LEVELS), default=-1)
    below = LEVELS[deepest + 1 :]
    warnings.extend(
        f"{label} is ignored: the user's config connects to this server, and decides that."
        for field, (value, label) in local.items()
        if field not in (*below, "url") and value != own.get(field, (_DEFAULTS.get(field),))[0]
    )
    return {field: entry for field, entry in local.items() if field in below}


def _validated(chosen: _Layer) -> dict[str, Any]:
    team: dict[str, Any] = dict(_DEFAULTS)
    for field, (value, label) in chosen.items():
        try:
            team[field] = _FIELDS[field][1](value)
        except ValueError as rule:
            return {"mode": "invalid", "problem": f"{label} {rule}."}
    if team["mode"] == "dollars":
        team["unit"] = "USD_MICROCENTS"
    subject = {level: team.pop(level) for level in LEVELS if level in team}
    identity = _core.dump_json([team["url"], sorted(subject.items()), team["unit"]])
    return team | {
        "problem": "",
        "subject": subject,
        "loopback": is_loopback(team["url"]),
        "routing": _core.sha256(identity)[:16],
        "skip_names": _literal_names(team["skip_tools"]),
    }


def _literal_names(pattern: str) -> list[str] | None:
    """The names in a pattern such as `^(A|B)$`, which spares each hook the import of `re`."""
    match = re.fullmatch(r"\^(?:\(([\w|-]*)\)|([\w-]*))\$", pattern)
    return (match[1] or match[2] or "").split("|") if match else None
