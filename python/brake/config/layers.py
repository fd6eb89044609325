"""One source of settings, validated: a file, with its last good values, or the environment."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

from brake._core import digest
from brake.base import paths
from brake.base.files import read_json, remove, write_json
from brake.base.text import printable
from brake.config.document import Unreadable, read_document, salvage
from brake.config.keys import ALERT, FORMAT_VERSION, KEYS, NAMES, SECTIONS
from brake.config.spelling import did_you_mean, nearest, shown


class Layer:
    def __init__(self, source: str) -> None:
        self.source = printable(source)
        self.values: dict[str, Any] = {}
        """As a clean file holds them."""
        self.problems: list[str] = []
        self.unknown: list[str] = []
        """A message for each key that means nothing."""
        self.is_gone = False
        """The file has vanished, and the values are those that it last held."""

    def message(self, text: str) -> str:
        return f"{self.source}: {text}{'' if text.endswith('?') else '.'}"

    def take(self, document: Mapping[str, Any], last_good: Mapping[str, Any]) -> Layer:
        """A key that is invalid or misspelled keeps its last good value."""
        for name, value in document.items():
            fall_back = None
            if name in KEYS:
                try:
                    self.values[name] = KEYS[name].parse(value)
                except ValueError as error:
                    self.problems.append(self.message(f'"{name}": {error}'))
                    fall_back = name
            elif name in (*SECTIONS, ALERT.name):
                self.values[name] = value
            elif name == "version" and str(value) not in ("1", "1.0"):
                fix = f"upgrade brake, which reads version {FORMAT_VERSION}"
                self.problems.append(self.message(f'"version" is {shown(value)}; {fix}'))
            elif name not in NAMES and len(self.unknown) < len(NAMES):
                hint = did_you_mean(name, NAMES)
                self.unknown.append(self.message(f"unknown key {shown(name)}; {hint}"))
                fall_back = nearest(name, NAMES)
            if fall_back and fall_back in last_good:
                self.values.setdefault(fall_back, last_good[fall_back])
        return self


def file_layer(path: str, outlasting: Callable[[], dict[str, Any]] = dict) -> Layer:
    """`outlasting` gives the values that stay in force if the file is gone."""
    layer = Layer(path)
    if not os.path.exists(path) and sets_anything(values := outlasting()):
        layer.is_gone = True
        return layer.take(values, {})
    last_good = remembered(path)
    try:
        document = read_document(path)
        # Editors empty a file before they fill it.
        if document is None and last_good and os.path.exists(path):
            raise Unreadable("it is empty; restore it, or write {} for no settings")
    except Unreadable as error:
        layer.problems.append(layer.message(str(error)))
        layer.values = Layer(path).take(last_good or salvage(error.text), {}).values
        return layer
    layer.take(document or {}, last_good)
    if layer.values != last_good:
        _remember(path, layer.values)
    return layer


def user_layer() -> Layer:
    path = paths.user_config()
    return file_layer(path, lambda: remembered(path))


def sets_anything(values: Mapping[str, Any]) -> bool:
    return any(value not in (None, {}) for value in values.values())


def system_config() -> str:
    """Only an administrator can write there, and no variable moves it."""
    if sys.platform == "win32":
        return r"C:\Program Files\brake\config.json"
    if sys.platform == "darwin":
        return "/Library/Application Support/brake/config.json"
    return "/etc/brake/config.json"


def environment_layer(env: Mapping[str, str], source: str = "the environment") -> Layer:
    layer = Layer(source)
    for key in KEYS.values():
        if text := env.get(key.variable, "").strip():
            try:
                layer.values[key.name] = key.parse(text)
            except ValueError as error:
                layer.problems.append(layer.message(f"{key.variable}: {error}"))
    return layer


def last_good_path(path: str) -> str:
    return paths.state("last-good", digest(printable(path)) + ".json")


def remembered(path: str) -> dict[str, Any]:
    """The last good values of the file."""
    try:
        return Layer(path).take(read_json(last_good_path(path))["values"], {}).values
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _remember(path: str, values: dict[str, Any]) -> None:
    try:
        if values:
            write_json(last_good_path(path), {"version": 1, "values": values}, durable=False)
        else:
            remove(last_good_path(path))
    except (OSError, ValueError, OverflowError):
        pass  # The file itself is in force; only the fallback is older.
