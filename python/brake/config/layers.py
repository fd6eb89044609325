"""One source of settings: a file, with its last good values, a section of one, or variables."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from brake._core import digest
from brake.base import paths
from brake.base.files import read_bytes, read_json, remove, write_json
from brake.base.text import printable
from brake.config.keys import ALERT, FORMAT_VERSION, KEYS, NAMES, SECTIONS
from brake.config.kinds import did_you_mean, nearest, shown, spelled_as
from brake.config.model import Key

MOST_BYTES = 1 << 20
MOST_DEPTH = 16


class Unreadable(Exception):
    """The message gives the cause and the fix; `text` is what could be read."""

    def __init__(self, message: str, text: str = "") -> None:
        super().__init__(message)
        self.text = text


class Entry(NamedTuple):
    """A value as it was written, and what a message calls it."""

    key: Key
    value: Any
    label: str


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
        layer.values = Layer(path).take(last_good or _salvage(error.text), {}).values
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
    for key, text, variable in variable_entries(env, KEYS.values()):
        if text.strip():
            try:
                layer.values[key.name] = key.parse(text.strip())
            except ValueError as error:
                layer.problems.append(layer.message(f"{variable}: {error}"))
    return layer


def variable_entries(env: Mapping[str, str], keys: Iterable[Key]) -> list[Entry]:
    return [Entry(key, env[key.variable], key.variable) for key in keys if key.variable in env]


def section_entries(
    config: Mapping[str, Any], section: str, where: str, warnings: list[str]
) -> list[Entry]:
    """The known keys in a section. The others are named in `warnings`."""
    given, keys, entries = config.get(section) or {}, SECTIONS[section], []
    if not isinstance(given, dict):
        warnings.append(f"`{section}` in {where} is ignored: it must be an object, in braces.")
        return []
    for written, value in given.items():
        if name := spelled_as(written, keys):
            entries.append(Entry(keys[name], value, f"`{section}.{name}` in {where}"))
        else:
            label = f"{shown(f'{section}.{written}')} in {where}"
            warnings.append(f"{label} is unknown; {did_you_mean(written, keys)}")
    return entries


def stamp(path: str) -> str:
    """Differs whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return ""
    return f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino}"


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


def read_document(path: str) -> dict[str, Any] | None:
    """The object, with known keys in their own spelling; None if there is no file or it is blank.

    Raises Unreadable.
    """
    text = _read_text(path)
    if not text.strip():
        return None
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(document, dict):
            raise ValueError('it is not a JSON object; write it like {"session": 4}')
        if _too_deep(document):
            raise RecursionError
        return _without_repeats([(spelled_as(k, NAMES) or k, v) for k, v in document.items()])
    except json.JSONDecodeError as error:
        raise Unreadable(_explain(error), text) from None
    except RecursionError:
        raise Unreadable(f"it nests over {MOST_DEPTH} deep; remove that value", text) from None
    except ValueError as error:
        raise Unreadable(str(error), text) from None


def _salvage(text: str) -> dict[str, Any]:
    """The known keys that can still be picked out of text that does not parse."""
    found: dict[str, Any] = {}
    member = re.compile(r"""(?://|#).*|["']?([\w-]{1,40})["']?[ \t]{0,40}:\s*""")
    position = 0
    while match := member.search(text, position):
        position = match.end()
        if name := spelled_as(match[1] or "", NAMES):
            try:
                value, position = json.JSONDecoder().raw_decode(text, position)
            except (ValueError, RecursionError):
                value = re.split(r"[,}\n]", text[position : position + 40])[0].strip("' \r")
            if not _too_deep(value):
                found.setdefault(name, value)
            if len(found) == len(NAMES) or position > MOST_BYTES // 16:
                break
    return found


def _read_text(path: str) -> str:
    try:
        data = read_bytes(path, MOST_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        fix = "check its permissions" if isinstance(error, PermissionError) else "move it away"
        raise Unreadable(f"it cannot be read ({error.strerror}); {fix}") from None
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise Unreadable(
            "it is not UTF-8; save it as UTF-8", data.decode(errors="replace")
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members and repr(members[name]) != repr(value):
            both = f"{shown(members[name])} and {shown(value)}"
            raise ValueError(f"{shown(name)} is given twice, as {both}; keep one")
        members[name] = value
    return members


def _too_deep(value: object, room: int = MOST_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    inside = value.values() if isinstance(value, dict) else value
    return room == 0 or any(_too_deep(item, room - 1) for item in inside)


def _explain(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if re.match(r",\s*[}\]]", after) or (before.endswith(",") and after.startswith(("}", "]"))):
        cause = "a trailing comma; remove the comma before the closing bracket"
    elif re.search(r"\d,$", before[-2:]) and after[:1].isdigit():
        cause = "a comma inside a number; write it like 4.50 or 1000"
    elif after.startswith(("//", "/*", "#")):
        cause = "a comment, which JSON does not allow; remove it"
    elif after.startswith(("'", "\u201c", "\u201d", "\u2018")):
        cause = 'the wrong kind of quote; use straight double quotes (")'
    elif after.startswith(("$", "%")):
        cause = f"a {after[0]} sign outside quotes; remove it"
    elif not after.strip():
        cause = "the file ends early; add what is missing, such as the closing }"
    else:
        cause = f"not valid JSON ({error.msg.removesuffix(' at')}); correct it there"
    return f"line {error.lineno}, column {error.colno}: {cause}"
