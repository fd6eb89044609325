"""`KEY VALUE` as typed on a command line, as a change to a config file."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any

from brake.config.keys import KEYS, SECTION_SCHEMAS
from brake.config.kinds import SWITCH, choice, number, usd
from brake.config.spelling import did_you_mean, shown, spelled_as
from brake.config.team_fields import server_url

_MOST_EXACT = 2**53 - 1


def parse_assignment(dotted: str, text: str, present: Collection[str]) -> tuple[list[str], Any]:
    """The path to the value, and the value; None removes it. Raises ValueError.

    An unknown key can be removed if it is `present` in the file.
    """
    removes = text.strip().lower() == "none"
    if removes and dotted in present:
        return [dotted], None
    first, *rest = dotted.split(".")
    name = _known(first, (*KEYS, *SECTION_SCHEMAS))
    if name in KEYS and not rest:
        return [name], KEYS[name].parse(text)
    if name == "prices":
        # A model's id may hold dots.
        if removes:
            return [name, ".".join(rest)], None
        if len(rest) < 2:
            raise ValueError("name a model and a rate, as in prices.MODEL.input")
        return [name, ".".join(rest[:-1]), rest[-1].lower()], usd(text)
    path, schema = [name], SECTION_SCHEMAS.get(name, {})
    for part in rest:
        if "properties" not in schema:
            raise ValueError(f"{'.'.join(path)} has no parts; give it a value directly")
        path.append(_known(part, schema["properties"]))
        schema = schema["properties"][path[-1]]
    if path[-1].endswith("_k"):
        text = text.lower().removesuffix("k")
    return path, None if removes else _by_schema(text, schema)


def _known(written: str, names: Collection[str]) -> str:
    if name := spelled_as(written, names):
        return name
    raise ValueError(f"unknown key; {did_you_mean(written, names)}")


def _by_schema(text: str, schema: dict[str, Any]) -> Any:
    kind = schema.get("type")
    if "enum" in schema:
        return spelled_as(text, schema["enum"]) or choice(*schema["enum"]).parse(text)
    if kind == "boolean":
        return SWITCH.parse(text)
    if kind in ("number", "integer"):
        digits = "0" if text.lower() == "off" else text
        return number(digits, schema.get("maximum", _MOST_EXACT), "20", r"\$|%")
    if kind == "object":
        try:
            return dict(json.loads(text))
        except (ValueError, TypeError, RecursionError):
            parts = ", ".join(schema["properties"])
            raise ValueError(f"{shown(text)} is not a JSON object; its parts are {parts}") from None
    if not re.search(schema.get("pattern", ""), text):
        raise ValueError(f"{shown(text)} must match {schema['pattern']}")
    return server_url(text) if schema.get("format") == "uri" else text
