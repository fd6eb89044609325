"""One of Claude Code's settings files, edited as text so that every other byte stays."""

import json
from pathlib import Path
from typing import Any, NoReturn

from brake import _core
from brake.base.errors import BrakeError
from brake.base.files import read_bytes, write_atomic
from brake.claude.settings import LOCAL_NAME
from brake.config.editing import check_link

Steps = list[str | int]
_BOM = "\ufeff"


class UnusableSettings(BrakeError):
    def __init__(self, path: str, fault: str) -> None:
        super().__init__(f"{path} {fault}. It was left alone; fix it and try again.")
        self.fault = fault


class NotUtf8(UnusableSettings):
    """Claude Code reads such a file, but brake does not."""


class SettingsEditor:
    def __init__(self, path: str) -> None:
        """A missing or blank file has no settings. Raises BrakeError if it cannot be used."""
        self.path = path
        self.on_disk = self._read()
        found = self.on_disk or ""
        self.text = found if found.lstrip(_BOM).strip(" \t\r\n") else found + "{}\n"
        try:
            _core.json_get(self.text, [])
            value = self.get([])
        except (ValueError, RecursionError) as error:
            self.refuse(f"is not valid JSON: {error} (no comments, no trailing commas)")
        if not isinstance(value, dict):
            self.refuse("must hold one JSON object, in braces")

    def refuse(self, fault: str) -> NoReturn:
        raise UnusableSettings(self.path, fault)

    def get(self, steps: Steps) -> Any:
        """None if nothing is there."""
        written = self.written(steps)
        return None if written is None else json.loads(written)

    def is_empty(self) -> bool:
        return not self.get([])

    def written(self, steps: Steps) -> str | None:
        return _core.json_get(self.text, steps)

    def set(self, steps: Steps, value: object) -> None:
        written = json.dumps(value, indent="\t", ensure_ascii=False)
        self.text = _core.json_set(self.text, steps, written)

    def restore(self, steps: Steps, written: str | None) -> None:
        """Put back what `written` gave, which for None is nothing."""
        if written is None:
            self.text = _core.json_remove(self.text, steps)
        else:
            self.text = _core.json_replace(self.text, steps, written)

    def remove(self, steps: Steps) -> None:
        self.restore(steps, None)

    def save(self) -> None:
        if self.text == self.on_disk:
            return
        if self._read() != self.on_disk:
            raise BrakeError(f"{self.path} changed while brake was editing it. Try again.")
        self._check_link()
        write_atomic(self.path, self.text.encode())
        self.on_disk = self.text

    def delete(self) -> None:
        """A symlink that led nowhere before does so again."""
        self._check_link()
        Path(self.path).resolve().unlink()

    def _check_link(self) -> None:
        path = Path(self.path)
        if path.name == LOCAL_NAME:
            check_link(str(path.parent.parent), self.path)

    def _read(self) -> str | None:
        try:
            return read_bytes(self.path).decode()
        except (FileNotFoundError, NotADirectoryError):
            return None
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            column = error.start - error.object.rfind(b"\n", 0, error.start)
            fault = f"is not saved as UTF-8 (line {line} column {column})"
            raise NotUtf8(self.path, fault) from None
