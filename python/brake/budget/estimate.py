"""What an agent's next request could cost. The constants were fitted on tests/bench/traces.py."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Protocol

from brake._core import Prices, Rates, Request, Thread, Usage
from brake.base.money import CENT


class PastRequests(Protocol):
    """What an agent's requests so far say about its next: the ledger's, or a replay's."""

    latest: Request
    cache_ttl_ms: int
    has_missed: bool

    @property
    def hour_cache(self) -> bool: ...


DEFAULT_MODEL = "opus"
"""Assumed for a first request when nothing names its model."""
FIRST_CONTEXT = 30_000
BYTES_PER_TOKEN = 2.5
SHORT_CACHE_MS = 300_000

# Output tokens to allow for.
LONG_OUTPUT = 16_000
LEAST_OUTPUT = 4_000
"""A lower cap would cut too many answers to be useful."""
RECENT_ANSWERS = 5
"""The median of this many is an agent's usual answer."""
_COLD_OUTPUT = 8_000
_WARM_OUTPUT = 6_000
_OUTPUT_BESIDE_A_MISS = 4_000
_SUMMARY_OUTPUT = 2_000
_USUAL_OUTPUT = 500
# Reminders join the context unseen by any hook. The longer allowances have room for them.
UNSEEN_INPUT = 1_000
COMPACTION_PROMPT = 2_500
_SEARCH_PRICE = CENT
_SEARCH_RESULT_TOKENS = 10_000
# A request is stamped when its answer starts, but its cache entry ages from when it was sent.
_EXPIRY_MARGIN_MS = 30_000


class ServerTool(NamedTuple):
    """A tool that the API runs within a request. The request's `max_tokens` does not bind it."""

    uses: int
    advisor: str = ""
    """An advisor's model. Any other tool searches or fetches."""
    max_tokens: int = 0
    """Of each of an advisor's answers."""


@dataclass(frozen=True)
class NextRequest:
    """What is known of a request before it is sent."""

    models: Sequence[str]
    """Of several the dearest counts; with none, the thread's."""
    thread: PastRequests | None = None
    """None for a first request, whose context is `first_tokens`."""
    _: KW_ONLY
    main: bool = True
    new_tokens: int = 0
    first_tokens: int = FIRST_CONTEXT
    loaded_tools: bool = False
    compacted: bool = False
    opens_turn: bool = False
    keeps_missing: bool = False
    """Its last requests have all missed the cache."""
    fast: bool | None = None
    """None for the speed of the thread's latest request."""
    server_tools: Sequence[ServerTool] = ()


class Estimate:
    def __init__(self, request: NextRequest, prices: Prices, now_ms: int) -> None:
        thread = request.thread
        latest = thread.latest if thread else None
        context, output = request.first_tokens, 0
        if latest and not request.compacted:
            context, output = context_of(latest), latest.output
        added = output + request.new_tokens
        was_fast, region = (latest.fast, latest.region) if latest else (False, "")
        fast = was_fast if request.fast is None else request.fast
        each = [
            prices.rates(model, now_ms, fast=fast, region=region, prompt=context + added)
            for model in request.models or [latest.model_id if latest else DEFAULT_MODEL]
        ]
        rates = max(each, key=lambda rates: rates.output)
        hour_cache = thread.hour_cache if thread else request.main
        write = max(rates.input, rates.cache_write_1h if hour_cache else rates.cache_write_5m)
        tools, for_each_output = _server_tools(request, context + added, rates, prices, now_ms)
        miss = (context + added) * write + tools
        hit = context * rates.cache_read + added * write + tools

        self.cold = (
            thread is None
            or request.compacted
            or request.loaded_tools
            or request.keeps_missing
            or (rates.model, fast) != (thread.latest.model, was_fast)
            or has_expired(thread.cache_ttl_ms, now_ms - thread.latest.at_ms)
        )
        """A cache miss is foreseen."""
        self.tight = (miss if self.cold else hit) + _WARM_OUTPUT * rates.output
        """Allows only for a foreseen miss."""
        safe = miss + _COLD_OUTPUT * rates.output
        if not self.cold and not request.opens_turn:
            # Within a turn, an unforeseen miss and a very long answer hardly ever come together.
            beside_a_miss = max(_OUTPUT_BESIDE_A_MISS, output) * rates.output
            beside_a_miss += UNSEEN_INPUT * write
            safe = min(safe, max(miss + beside_a_miss, hit + LONG_OUTPUT * rates.output))
        self.safe = max(safe, self.tight)
        """Allows for any miss."""
        self.summary = hit + _SUMMARY_OUTPUT * rates.output
        """An agent's last answer."""
        self.usual = hit + _USUAL_OUTPUT * rates.output
        self.model, self.output_rate = rates.model, rates.output + for_each_output
        self.context, self.added, self.fast, self.hour_cache = context, added, fast, hour_cache
        self._miss, self._hit = (amount + UNSEEN_INPUT * write for amount in (miss, hit))

    def input_under(self, lookahead: str) -> int:
        """All but the output, for a request whose output is capped or reserved in full."""
        return self._hit if lookahead == "tight" and not self.cold else self._miss

    def under(self, lookahead: str) -> int:
        return 0 if lookahead == "off" else self.tight if lookahead == "tight" else self.safe


def _server_tools(
    request: NextRequest, prompt: int, rates: Rates, prices: Prices, now_ms: int
) -> tuple[int, int]:
    """What they may cost, and what they add for each token that the request itself writes."""
    fixed = for_each_output = 0
    for tool in request.server_tools:
        result, each = _SEARCH_RESULT_TOKENS, _SEARCH_PRICE
        if tool.advisor:
            # An advisor reads the whole conversation, with the answer so far.
            own = prices.rates(tool.advisor, now_ms, prompt=prompt)
            result = tool.max_tokens
            each = (prompt + UNSEEN_INPUT) * own.cache_write_5m + result * own.output
            for_each_output += tool.uses * own.cache_write_5m
        # After each result the model reads its context again.
        fixed += tool.uses * (each + result * rates.cache_write_5m + prompt * rates.cache_read)
    return fixed, for_each_output


class ContextCost:
    """What an agent's context costs to send again, with and without its cache."""

    def __init__(self, thread: Thread, prices: Prices, now_ms: int) -> None:
        latest = thread.latest
        self.tokens = context_of(latest)
        rates = prices.rates(
            latest.model_id, now_ms, fast=latest.fast, region=latest.region, prompt=self.tokens
        )
        hour_cache = thread.cache_ttl_ms > SHORT_CACHE_MS
        write = rates.cache_write_1h if hour_cache else rates.cache_write_5m
        self.cold, self.warm = self.tokens * write, self.tokens * rates.cache_read
        self.loss = self.cold - self.warm
        self.estimated = rates.estimated


def report_request(main: PastRequests | None, subagents: int) -> NextRequest | None:
    """The main agent's request that takes its subagents' last answers in."""
    if main is None:
        return None
    return NextRequest((), main, new_tokens=subagents * _SUMMARY_OUTPUT, opens_turn=True)


def smallest_ceiling(prices: Prices, model: str, now_ms: int, *, main: bool, lookahead: str) -> int:
    """The least that admits an agent's first request."""
    return Estimate(NextRequest([model], main=main), prices, now_ms).under(lookahead)


def without_reserve(lookahead: str) -> str:
    """With no reserve for a cache miss."""
    return "tight" if lookahead == "safe" else lookahead


def context_of(request: Request | Usage) -> int:
    if isinstance(request, Request):
        return request.context
    return request.input + request.cache_read + request.cache_write_5m + request.cache_write_1h


def expires_ms(thread: PastRequests) -> int:
    """When `has_expired` turns true."""
    return thread.latest.at_ms + (thread.cache_ttl_ms or SHORT_CACHE_MS) - _EXPIRY_MARGIN_MS


def has_expired(cache_ttl_ms: int, idle_ms: int) -> bool:
    """A lifetime of 0 means that no write has been seen, so the shorter one is assumed."""
    return idle_ms + _EXPIRY_MARGIN_MS >= (cache_ttl_ms or SHORT_CACHE_MS)
