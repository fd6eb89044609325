"""The tokens that a conversation paid for. Each saving takes its tokens off, so none counts twice.

Every method returns the saving, in picodollars, at the rates of the calls concerned:

drop_results      tokens * (write rate + read rate * later calls until a compaction or the end).
                  With `still_written` only the reads are saved, as when a subagent does the work.
drop_round_trips  The results, and the cache reads and output of each call that did nothing else.
drop_context      The excess tokens * read rate, in each call.
drop_output       tokens * output rate, which is an upper bound.
keep_cached       Tokens that the previous call sent and this one wrote again * (write - read rate).
compact_at        The reads spared, less each compaction's read, summary and new cache write.
switch_model      tokens * (own rates - the other's), less a cold write going there and coming back.

A result's tokens are its share, by size, of the context's growth at the next call, and at most its
characters / 2.5. A carried token that missed the cache counts at what it did cost.
"""

from collections.abc import Iterable, Sequence

from brake._core import Prices, Rates, Request
from brake.budget.estimate import context_of
from brake.thermostat.conversation import Conversation, ModelCall, ToolUse

_SUMMARY = 5000  # The output of a compaction.
_KEPT = 20_000  # What follows one: the summary, and the files that Claude Code reads in again.


def fresh_cost(request: Request, rates: Rates) -> int:
    """Of its input and cache writes."""
    return (
        request.input * rates.input
        + request.cache_write_5m * rates.cache_write_5m
        + request.cache_write_1h * rates.cache_write_1h
    )


class _Charge:
    """What is left of one call. Fresh tokens are input and cache writes."""

    __slots__ = ("fresh", "fresh_rate", "output", "output_rate", "read", "read_rate")

    def __init__(self, call: ModelCall, rates: Rates, prices_reads: bool) -> None:
        request = call.request
        self.read = request.cache_read
        self.fresh = request.input + call.written
        self.output = request.output
        self.read_rate = rates.cache_read if prices_reads else 0
        self.output_rate = rates.output
        paid = fresh_cost(request, rates)
        self.fresh_rate = paid // self.fresh if self.fresh else rates.cache_write_5m

    def take_fresh(self, tokens: int) -> int:
        tokens = min(tokens, self.fresh)
        self.fresh -= tokens
        return tokens * self.fresh_rate

    def take_carried(self, tokens: int) -> int:
        """Old context is read from the cache, or else sent afresh."""
        read = min(tokens, self.read)
        self.read -= read
        return read * self.read_rate + self.take_fresh(tokens - read)

    def take_output(self, tokens: int) -> int:
        tokens = min(tokens, self.output)
        self.output -= tokens
        return tokens * self.output_rate


class Bill:
    """What is taken off stays off after `keep`, and comes back on `undo`."""

    def __init__(self, conversation: Conversation, prices: Prices, *, prices_reads: bool) -> None:
        self.prices = prices
        self.counted: set[str] = set()
        """The ids of the tool uses that kept savings have counted."""
        self.counting: set[str] = set()
        """Those counted since the last `keep` or `undo`."""
        self._conversation = conversation
        self._prices_reads = prices_reads
        self._charges: dict[int, _Charge] = {}
        self._before: dict[int, tuple[int, int, int]] = {}
        self._compacted: set[int] = set()
        self._compacting: set[int] = set()

    def keep(self) -> None:
        self.counted |= self.counting
        self._compacted |= self._compacting
        self.counting, self._compacting, self._before = set(), set(), {}

    def undo(self) -> None:
        for index, tokens in self._before.items():
            charge = self._charges[index]
            charge.read, charge.fresh, charge.output = tokens
        self.counting, self._compacting, self._before = set(), set(), {}

    def claim(self, tools: Iterable[ToolUse]) -> list[ToolUse]:
        """Those that no saving has counted yet; they are counted from now on."""
        new = [t for t in tools if t.id not in self.counted and t.id not in self.counting]
        self.counting.update(tool.id for tool in new)
        return new

    def drop_results(self, tools: Iterable[ToolUse], *, still_written: bool = False) -> int:
        """Had these results never entered the context, to be written and then carried."""
        entering: dict[int, int] = {}
        for tool in self.claim(tools):
            entering[tool.call.index + 1] = entering.get(tool.call.index + 1, 0) + tool.tokens
        calls = self._conversation.calls
        saving = carried = segment = 0
        for call in calls[min(entering, default=len(calls)) :]:
            if call.segment != segment or call.index in self._compacted:
                carried, segment = 0, call.segment
            new = entering.get(call.index, 0)
            if carried or new:
                charge = self._charge(call)
                saving += charge.take_carried(carried) + charge.take_fresh(
                    0 if still_written else new
                )
                carried += new
        return saving

    def drop_round_trips(self, tools: Sequence[ToolUse]) -> int:
        """Had these tools not been called: their results, and the calls made for them alone."""
        needless = {tool.id for tool in tools} - self.counted - self.counting
        saving = self.drop_results(tools)
        for call in {tool.call.index: tool.call for tool in tools}.values():
            if all(tool.id in needless for tool in call.tools):
                charge = self._charge(call)
                saving += charge.take_carried(charge.read) + charge.take_output(charge.output)
        return saving

    def drop_context(self, excess: Iterable[tuple[ModelCall, int]]) -> int:
        """Had each call read so many tokens fewer from the cache."""
        charges = ((self._charge(call), tokens) for call, tokens in excess)
        return sum(charge.take_carried(min(tokens, charge.read)) for charge, tokens in charges)

    def compact_at(self, most: int, start: int) -> int:
        """Had the context been compacted to `start` tokens and a summary whenever it passed `most`.

        Each compaction reads the context, writes a summary and caches the new beginning.
        """
        saving = dropped = segment = 0
        for call in self._conversation.calls:
            charge = self._charge(call)
            if call.segment != segment:
                dropped, segment = 0, call.segment
            if charge.read - dropped > max(most, start + 2 * _KEPT):
                saving -= (charge.read - dropped) * charge.read_rate
                saving -= _SUMMARY * charge.output_rate + _KEPT * (
                    charge.fresh_rate - charge.read_rate
                )
                dropped = charge.read - start - _KEPT
                self._compacting.add(call.index)
            saving += charge.take_carried(dropped)
        return max(0, saving)

    def drop_output(self, excess: Iterable[tuple[ModelCall, int]]) -> int:
        return sum(self._charge(call).take_output(tokens) for call, tokens in excess)

    def keep_cached(self, calls: Iterable[ModelCall]) -> int:
        """Had these calls read from the cache what they wrote again."""
        saving = 0
        for call in calls:
            charge = self._charge(call)
            already = max(0, charge.read - call.request.cache_read)
            tokens = max(0, min(charge.fresh, self._conversation.rewritten(call) - already))
            saving += max(0, charge.take_fresh(tokens) - tokens * charge.read_rate)
            charge.read += tokens
        return saving

    def cost_on(self, request: Request, model: str) -> int:
        """What a request's tokens cost on `model`. Nothing is taken off."""
        rates = self.prices.rates(
            model, request.at_ms, region=request.region, prompt=context_of(request)
        )
        reads = request.cache_read * rates.cache_read if self._prices_reads else 0
        return fresh_cost(request, rates) + reads + request.output * rates.output

    def switch_model(self, calls: Sequence[ModelCall], model: str) -> int:
        """Had this run of calls been on `model`, less the cold writes of going there and back."""
        saving = 0
        for call in calls:
            own = self._charge(call)
            other = _Charge(call, call.rates(self.prices, model), self._prices_reads)
            saving += (
                own.read * (own.read_rate - other.read_rate)
                + own.fresh * (own.fresh_rate - other.fresh_rate)
                + own.output * (own.output_rate - other.output_rate)
            )
            if call is calls[0]:
                saving -= own.read * (other.fresh_rate - other.read_rate)
        after = calls[-1].index + 1
        for back in map(self._charge, self._conversation.calls[after : after + 1]):
            saving -= back.read * (back.fresh_rate - back.read_rate)
        return max(0, saving)

    def _charge(self, call: ModelCall) -> _Charge:
        charge = self._charges.get(call.index)
        if charge is None:
            charge = self._charges[call.index] = _Charge(
                call, call.rates(self.prices), self._prices_reads
            )
        self._before.setdefault(call.index, (charge.read, charge.fresh, charge.output))
        return charge


def price_ratio(prices: Prices, model: str, other: str, at_ms: int) -> float:
    """How many times `other`'s output rate `model` costs; 0 if either price is unknown."""
    own, cheaper = prices.rates(model, at_ms), prices.rates(other, at_ms)
    return 0 if own.estimated or not cheaper.output else own.output / cheaper.output
