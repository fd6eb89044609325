"""The kinds of value that a setting can have, read as people save and type them."""

import difflib
import json
import re
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from brake.base.text import printable

MOST_USD = 1_000_000_000
RATES = ("input", "output", "cache_read", "cache_write")
_OPTIONAL_RATES = ("cache_write_1h",)
_MOST_RATE = 1_000_000
_SWITCH = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}
LOGIN = "{user}"
_NAME = r"([a-zA-Z0-9_.-]|\{user\}){1,128}"
_LOOPBACK = r"localhost|127(\.(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}|::1"
_MOST_SHOWN = 60
_MOST_TOKENS = 10**12
_MOST_THOUSANDS = 9999
_ALIASES = ("sonnet", "opus", "haiku", "fable")


class Kind(NamedTuple):
    name: str
    parse: Callable[[object], Any]
    """Gives the value as a clean file holds it, or raises ValueError with the cause and fix."""
    schema: dict[str, Any]


def spelled_as(written: str, names: Collection[str]) -> str | None:
    """The name that differs only by letter case, dashes, underscores or spaces."""
    return next((name for name in names if _bare(name) == _bare(written)), None)


def nearest(written: str, names: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(written.lower()[:_MOST_SHOWN], names, 1)), None)


def did_you_mean(written: str, names: Collection[str]) -> str:
    near = nearest(written, names)
    return f'did you mean "{near}"?' if near else f"use one of {', '.join(names)}"


def shown(value: object) -> str:
    text = printable(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= _MOST_SHOWN else text[:_MOST_SHOWN] + "..."


def _bare(name: str) -> str:
    return "".join(name.lower().replace("-", " ").replace("_", " ").split())


def number(value: object, most: float, example: str, unit: str = "") -> int | float:
    """`unit` is a pattern for what may stand before or after the digits."""
    found = value
    if isinstance(value, str):
        text = value.strip().lower()
        found = _from_digits(re.sub(f"^(?:{unit})|(?:{unit})$", "", text).strip())
    if isinstance(found, bool) or not isinstance(found, int | float) or found != found:
        raise ValueError(f"{shown(value)} is not a number; write it like {example}")
    if found < 0:
        raise ValueError(f"{shown(value)} is negative; use 0 or more")
    if found > most:
        raise ValueError(f"{shown(value)} is too large; the most is {most:,}")
    return int(found) if found == int(found) else found


def _from_digits(text: str) -> float | None:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f"{text} could mean {text.replace(',', '')} or {text.replace(',', '.')}; "
            "write it without the comma"
        )
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        text = text.replace(",", "")
    text = text.replace(",", ".")
    return float(text) if re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", text) else None


def usd(value: object, most: float = MOST_USD) -> int | float:
    if value == "":
        raise ValueError("the amount is empty; a shell expands $4, so write 4")
    return number(value, most, "4 or 0.75, in US dollars", r"us\$|\$|usd|dollars?")


def whole(least: int, most: int) -> Kind:
    def parse(value: object) -> int:
        found = number(value, most, str(max(least, 5)))
        if not isinstance(found, int):
            raise ValueError(f"{shown(value)} is not a whole number; write it like {int(found)}")
        if found < least:
            raise ValueError(f"{shown(value)} is too small; the least is {least}")
        return found

    return Kind("N", parse, {"type": "integer", "minimum": least, "maximum": most})


def _percent(value: object) -> int | float:
    found = number(value, 100, "80, in percent", "%")
    if 0 < found < 1:
        raise ValueError(f"{shown(value)} looks like a fraction; write {found * 100:g}, in percent")
    return found


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in _SWITCH:
        raise ValueError(f"{shown(value)} is neither true nor false; write one of those")
    return _SWITCH[word]


def _command(value: object) -> str:
    if not isinstance(value, str) or "\0" in value or not value.strip():
        raise ValueError(f'{shown(value)} is not a shell command; write it like "./notify.sh"')
    return value


def _text(value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= 200:
        raise ValueError(f"{shown(value)} is not a text of 1 to 200 characters; write one")
    for character in value:
        if not character.isprintable() and unicodedata.category(character) != "Zs":
            code = f"U+{ord(character):04X}"
            raise ValueError(f"{shown(value)} holds {code}, which one line cannot show; remove it")
    return value


def _prices(value: object) -> dict[str, dict[str, float]]:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if not isinstance(value, dict) or not all(isinstance(v, dict) for v in value.values()):
        example = json.dumps({"MODEL": dict(zip(RATES, (3, 15, 0.3, 3.75), strict=True))})
        raise ValueError(f"{shown(value)} is not a table of models; write it like {example}")
    return {model.strip(): _rates(model, rates) for model, rates in value.items()}


def _rates(model: str, written: dict[str, object]) -> dict[str, float]:
    if not model.strip() or not model.isprintable():
        raise ValueError(f"{shown(model)} is not a model's id; use one such as claude-sonnet-5")
    rates = {}
    for spelled, rate in written.items():
        name = spelled.strip().lower()
        if name not in RATES + _OPTIONAL_RATES:
            hint = did_you_mean(name, RATES + _OPTIONAL_RATES)
            raise ValueError(f"{shown(model)} has an unknown rate {shown(spelled)}; {hint}")
        try:
            rates[name] = usd(rate, _MOST_RATE)
        except ValueError as error:
            raise ValueError(f"the {name} rate of {shown(model)}: {error}") from None
    if missing := [name for name in RATES if name not in rates]:
        raise ValueError(
            f"{shown(model)} lacks {', '.join(missing)}; give each in US dollars per million tokens"
        )
    return rates


def choice(*words: str) -> Kind:
    def parse(value: object) -> str:
        if not (word := spelled_as(str(value), words)):
            raise ValueError(f"{shown(value)} is not a choice; use {' or '.join(words)}")
        return word

    return Kind(f"[{'|'.join(words)}]", parse, {"enum": list(words)})


def _up_to(most: int) -> dict[str, Any]:
    return {"type": "number", "minimum": 0, "maximum": most}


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


USD = Kind("USD", usd, _up_to(MOST_USD))
COUNT = whole(0, 1_000_000)
PERCENT = Kind(
    "PERCENT",
    _percent,
    _up_to(100) | {"not": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}},
)
POINTS = Kind("POINTS", lambda value: number(value, 100, "10, in points", "%|points?"), _up_to(100))
SWITCH = Kind("BOOLEAN", _switch, {"type": "boolean"})
COMMAND = Kind("COMMAND", _command, {"type": "string", "minLength": 1})
TEXT = Kind("TEXT", _text, {"type": "string", "minLength": 1, "maxLength": 200})
PRICES = Kind(
    "JSON",
    _prices,
    {
        "type": "object",
        "additionalProperties": {
            "type": "object",
            "properties": dict.fromkeys(RATES + _OPTIONAL_RATES, _up_to(_MOST_RATE)),
            "required": list(RATES),
            "additionalProperties": False,
        },
    },
)
LARGE_COUNT = whole(0, _MOST_TOKENS)
THOUSANDS = Kind("N", _thousands, COUNT.schema | {"maximum": _MOST_THOUSANDS})
MODEL_ALIAS = Kind("MODEL", _alias, {"type": "string"})
URL = Kind("URL", server_url, {"type": "string", "format": "uri"})
LEVEL = Kind("NAME", _name, {"type": "string", "pattern": f"^{_NAME}$"})
PATTERN = Kind("PATTERN", _pattern, {"type": "string", "format": "regex"})
