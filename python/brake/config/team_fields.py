"""The fields of the `team` section: each one's kind, variable and default."""

import re
from typing import Any
from urllib.parse import urlsplit

from brake.config.key import Key, by_name, higher, lower
from brake.config.kinds import SWITCH, USD, Kind, choice, whole
from brake.config.spelling import shown
from brake.config.team_units import UNITS

LEVELS = ("tenant", "workspace", "app", "workflow", "agent", "toolset")
MODES = ("flat", "dollars")
DEFAULTS: dict[str, Any] = {
    "unit": "CREDITS",
    "cost": 1,
    "slice": 1,
    "offline_usd": 5,
    "skip_tools": "^(Read|Glob|Grep|LS|NotebookRead|TodoWrite|AskUserQuestion)$",
    "fail_closed": False,
    "ttl_ms": 1_800_000,
}
LOGIN = "{user}"
_NAME = r"([a-zA-Z0-9_.-]|\{user\}){1,128}"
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


def _pattern(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{shown(value)} must be a regular expression")
    try:
        re.compile(value)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{shown(value)} must be a regular expression ({error})") from None
    return value


_URL = Kind("URL", server_url, {"type": "string", "format": "uri"})
_LEVEL = Kind("NAME", _name, {"type": "string", "pattern": f"^{_NAME}$"})
_PATTERN = Kind("PATTERN", _pattern, {"type": "string", "format": "regex"})
VARIABLES = {
    "url": "CYCLES_BASE_URL",
    **{level: f"CYCLES_DEFAULT_{level.upper()}" for level in LEVELS},
    **{name: f"BRAKE_TEAM_{name.upper()}" for name in ("mode", "slice", "offline_usd")},
    **{
        n: f"CYCLES_CC_{n.upper()}" for n in ("unit", "cost", "skip_tools", "fail_closed", "ttl_ms")
    },
}
FIELDS = by_name(
    Key("url", _URL, "The Cycles server."),
    *(Key(level, _LEVEL, f"The {level} to charge.") for level in LEVELS),
    Key(
        "mode",
        choice(*MODES),
        "Charge a flat amount per tool call, or real token spend. "
        "Unset, it follows the budget's unit.",
    ),
    Key("slice", USD, "Dollars mode: the most to reserve beyond present need.", lower),
    Key(
        "offline_usd",
        USD,
        "What this machine may spend while the server is away. Flat mode has no default.",
        lower,
    ),
    Key("unit", choice(*UNITS), "Flat mode: the unit."),
    Key("cost", whole(1, 2**53 - 1), "Flat mode: the amount per call.", higher),
    Key("skip_tools", _PATTERN, "Tools that are never refused."),
    Key("fail_closed", SWITCH, "Refuse during an outage.", higher),
    Key("ttl_ms", whole(1_000, 86_400_000), "A reservation's lifetime."),
)
