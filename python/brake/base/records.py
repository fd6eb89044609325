"""Reading the JSON records that brake stores. Each has a version and fields of known types."""

from collections.abc import Mapping
from typing import Any

from brake.base.files import read_json

Shape = Mapping[str, type]
"""The fields that a record must have. Others may be there too."""


class DamagedRecord(ValueError):
    pass


class NewerRecord(ValueError):
    """A later release wrote it, so it is to be left as it is."""


def read_record(path: str, shape: Shape, *, version: int = 1) -> dict[str, Any] | None:
    """None if there is no file. `version` is the latest that the caller knows.

    Raises DamagedRecord, NewerRecord and OSError.
    """
    try:
        record: dict[str, Any] | None = read_json(path)
    except ValueError as error:
        raise DamagedRecord(str(error)) from None
    if record is None:
        return None
    if has_shape(record, {"version": int}) and record["version"] > version:
        raise NewerRecord(f"it has version {record['version']}")
    if not has_shape(record, shape):
        raise DamagedRecord("a field is missing or has the wrong type")
    return record


def usable_record(path: str, shape: Shape, *, version: int = 1) -> dict[str, Any] | None:
    """Like `read_record`, but None for a record that cannot be used, whatever the cause."""
    try:
        return read_record(path, shape, version=version)
    except (OSError, ValueError):
        return None


def has_shape(value: object, shape: Shape) -> bool:
    return isinstance(value, dict) and all(type(value.get(n)) is kind for n, kind in shape.items())
