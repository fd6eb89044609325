"""What the API charges. It imports nothing of brake's, and has its own copy of the list prices."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from simulator.scenario import FABLE, OPUS, SONNET, Result

DOLLAR = 10**12
SYSTEM_TOKENS = 22_000
"""The system prompt and the tools."""
REMINDER_TOKENS = 300
"""What Claude Code adds to a request where no hook sees it."""
PROSE_BYTES_A_TOKEN = 2.65
DENSE_BYTES_A_TOKEN = 1.2
PAGE_TOKENS = 3000 + 1600
"""A full page of text, and its image."""


class Rates(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float
    read: float
    write_5m: float
    write_1h: float


RATES = {
    SONNET: Rates(2, 10, 0.2, 2.5, 4),
    OPUS: Rates(4, 20, 0.2, 5, 8),
    FABLE: Rates(8, 40, 0.2, 10, 16),
}
OUTPUT_LIMITS = {SONNET: 64_000, OPUS: 128_000, FABLE: 128_000}


@dataclass(frozen=True)
class Usage:
    model: str
    is_fast: bool = False
    output: int = 0
    read: int = 0
    written: int = 0
    lasts_an_hour: bool = False

    @property
    def cost(self) -> int:
        """In picodollars."""
        rates = RATES[self.model]
        write = rates.write_1h if self.lasts_an_hour else rates.write_5m
        parts = ((self.output, rates.output), (self.read, rates.read), (self.written, write))
        return sum(tokens * round(rate * 10**6) for tokens, rate in parts) * (1 + self.is_fast)

    def missed(self) -> "Usage":
        return replace(self, read=0, written=self.read + self.written)

    def with_output(self, tokens: int) -> "Usage":
        return replace(self, output=tokens)

    def wire(self) -> dict:
        return {
            "input_tokens": 0,
            "output_tokens": self.output,
            "cache_read_input_tokens": self.read,
            "cache_creation_input_tokens": self.written,
            "cache_creation": {"ephemeral_1h_input_tokens": self.written * self.lasts_an_hour},
            "speed": "fast" if self.is_fast else "standard",
        }


@dataclass(eq=False)
class Attempt:
    """One line of the bill."""

    session: str
    agent: str
    sent_ms: int
    usage: Usage
    """As far as it is billed. Until it ends, what it will cost if nothing breaks it."""
    max_tokens: int
    ended_ms: int | None = None
    is_broken: bool = False
    """It began to stream, and gave no final usage."""
    is_unseen: bool = False
    """The guard kept it from the mod."""
    excused: int = 0
    """The part of its cost that no ceiling is promised to bound."""
    cacheable: int = 0
    """The tokens that a warm cache would have had."""
    id: str = ""

    @property
    def cost(self) -> int:
        return self.usage.cost


def tokens_of(result: Result) -> int:
    match result.kind:
        case "prose":
            each = int(result.size / PROSE_BYTES_A_TOKEN)
        case "dense":
            each = int(result.size / DENSE_BYTES_A_TOKEN)
        case "pdf":
            each = result.size * PAGE_TOKENS
        case _:
            each = min(4784, math.ceil(result.size / 28) * math.ceil(height_of(result) / 28))
    return each * result.count


def height_of(image: Result) -> int:
    return image.size * 5 // 8


def picodollars(usd: float) -> int:
    return round(usd * 10**6) * 10**6
