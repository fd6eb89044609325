"""What an agent's next request could cost."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake._core import Rates, Request, Usage

DEFAULT_MODEL = "opus"
"""Assumed for a first request when nothing names its model."""
FIRST_CONTEXT = 30_000
BYTES_PER_TOKEN = 2.5
IMAGE_TOKENS = 1_600

# Output tokens to allow for. docs/budgets.md says how these were measured.
_COLD_OUTPUT = 8_000
_WARM_OUTPUT = 6_000
_OUTPUT_BESIDE_A_MISS = 4_000
_LONGEST_OUTPUT = 16_000
_ANSWER_OUTPUT = 2_000
_MOST_LANDING_PART = 5
# Reminders join the context unseen by any hook. The longer allowances have room for them.
_UNSEEN_INPUT = 1_000
# A request is stamped when its answer starts, but its cache entry ages from when it was sent.
_EXPIRY_MARGIN_MS = 30_000


class Estimate:
    """`safe` allows for a cache miss, `tight` only for a foreseen one; `answer` is a summary."""

    def __init__(self, safe: int, tight: int, answer: int) -> None:
        self.safe = safe
        self.tight = tight
        self.answer = answer

    def under(self, lookahead: str, *, share: bool = False) -> int:
        """A share lies inside a budget, which is what pays for a miss."""
        if lookahead == "off":
            return 0
        return self.tight if share or lookahead == "tight" else self.safe

    def landing(
        self, ceiling: int, lookahead: str, *, share: bool = False, wary: bool = False
    ) -> int:
        """What to keep back so that a last answer is still admitted after the next request.
        To be `wary` is to expect that request to miss the cache."""
        after_a_miss = self.safe + self.answer
        if wary:
            return after_a_miss
        room = self.tight if share or lookahead == "tight" else min(2 * self.tight, after_a_miss)
        # Under a small ceiling that would end the work as soon as it began.
        return max(min(room, ceiling // _MOST_LANDING_PART), 2 * self.answer)


def next_request(
    rates: Rates,
    *,
    context: int,
    previous_output: int,
    new_tokens: int,
    hour_cache: bool,
    cold: bool,
    opens_turn: bool,
) -> Estimate:
    write = max(rates.input, rates.cache_write_1h if hour_cache else rates.cache_write_5m)
    added = (previous_output + new_tokens) * write
    miss = context * write + added
    hit = context * rates.cache_read + added
    safe = miss + _COLD_OUTPUT * rates.output
    if not cold and not opens_turn:
        # Within a turn, an unforeseen miss and a very long answer hardly ever come together.
        beside_a_miss = max(_OUTPUT_BESIDE_A_MISS, previous_output) * rates.output
        beside_a_miss += _UNSEEN_INPUT * write
        safe = min(safe, max(miss + beside_a_miss, hit + _LONGEST_OUTPUT * rates.output))
    tight = (miss if cold else hit) + _WARM_OUTPUT * rates.output
    return Estimate(max(safe, tight), tight, hit + _ANSWER_OUTPUT * rates.output)


def opening_request(rates: Rates, *, hour_cache: bool, new_tokens: int = 0) -> Estimate:
    """An agent's first request, or its first after compaction."""
    return next_request(
        rates,
        context=FIRST_CONTEXT,
        previous_output=0,
        new_tokens=new_tokens,
        hour_cache=hour_cache,
        cold=True,
        opens_turn=True,
    )


def first_request(rates: Rates, *, main: bool, lookahead: str = "safe") -> int:
    """The smallest ceiling that admits an agent's first request."""
    return opening_request(rates, hour_cache=main).under(lookahead, share=not main)


def context_of(request: Request | Usage) -> int:
    return request.input + request.cache_read + request.cache_write_5m + request.cache_write_1h


def has_expired(cache_ttl_ms: int, idle_ms: int) -> bool:
    """A lifetime of 0 means that no write has been seen, so the shorter one is assumed."""
    return idle_ms + _EXPIRY_MARGIN_MS >= (cache_ttl_ms or 300_000)
