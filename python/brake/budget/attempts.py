"""What an attempt probably used, when it streamed and no count of its tokens ever came."""

from typing import NamedTuple, TypedDict

from brake._core import Rates

STATED_PACE = 200
"""Tokens a second, for a model that has finished no answer here. Few are faster."""
_PACE_MARGIN = 1.25
# A short answer's time is mostly the network's.
_LEAST_TIMED_OUTPUT = 100
_PACE_MEMORY = 0.95


class Attempt(TypedDict):
    """A request that the mod has let out, as it was priced. A stored format."""

    model: str
    fast: bool
    context: int
    added: int
    cold: bool
    hour_cache: bool
    max_tokens: int
    agent_id: str
    requests_made: int
    directory: str
    process: int
    heard_ms: int
    """When the mod last spoke of it."""
    streamed_ms: int
    """For how long it had streamed by then."""


class Input(NamedTuple):
    read: int = 0
    written: int = 0


Pace = tuple[float, float]
"""The tokens and the milliseconds of a model's finished answers, the latest counting most."""


def pace_after(pace: Pace | None, output: int, ms: int) -> Pace | None:
    if output < _LEAST_TIMED_OUTPUT or not ms:
        return pace
    tokens, time = pace or (0, 0)
    return tokens * _PACE_MEMORY + output, time * _PACE_MEMORY + ms


def output_in(ms: int, pace: Pace | None) -> int:
    return int(ms * (pace[0] / pace[1] * _PACE_MARGIN if pace else STATED_PACE / 1000))


def usual_input(attempt: Attempt) -> Input:
    return worst_input(attempt) if attempt["cold"] else Input(attempt["context"], attempt["added"])


def worst_input(attempt: Attempt) -> Input:
    return Input(written=attempt["context"] + attempt["added"])


def input_costing(amount: int, attempt: Attempt, rates: Rates) -> Input:
    """The attempt's input, split so that it costs `amount`, or as near to that as it can."""
    size = attempt["context"] + attempt["added"]
    write = rates.cache_write_1h if attempt["hour_cache"] else rates.cache_write_5m
    if amount <= size * rates.cache_read or write <= rates.cache_read:
        return Input(min(size, max(amount, 0) // max(rates.cache_read, 1)))
    written = min(size, (amount - size * rates.cache_read) // (write - rates.cache_read))
    return Input(size - written, written)
