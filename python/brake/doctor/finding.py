"""What a check reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warn", "fail"]
    message: str
    fix: str | None = None
