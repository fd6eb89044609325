"""Run a session's recorded requests past the ceilings, as the gate would have."""

from __future__ import annotations

from brake.budget.estimate import context_of, has_expired, next_request, opening_request
from brake.budget.gauge import REFUSE, Gauge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from brake._core import Prices, Request
    from brake.budget.estimate import Estimate

# The ledger keeps no prompts; a pause this long is taken for one.
_PROMPT_GAP_MS = 20_000


class Outcome:
    def __init__(self) -> None:
        self.spent = 0
        self.requests = 0
        self.stop: Gauge | None = None
        """What stopped the session, if anything did."""
        self.stopped_at_ms = 0
        self.stopped_subagents: set[str] = set()


class CacheWrites:
    """What one agent's writes so far say about its cache, as the ledger keeps it for the gate."""

    def __init__(self, *, main: bool) -> None:
        self._main = main
        self._wrote_1h = False
        self.ttl_ms = 0

    @property
    def lasts_an_hour(self) -> bool:
        return self._wrote_1h or (self._main and not self.ttl_ms)

    def add(self, request: Request) -> None:
        if request.cache_write_5m or request.cache_write_1h:
            self.ttl_ms = 300_000 if request.cache_write_5m else 3_600_000
        self._wrote_1h |= bool(request.cache_write_1h)


def estimates(requests: Sequence[Request], prices: Prices) -> Iterator[tuple[Request, Estimate]]:
    """Each request with what was to be expected just before it."""
    previous: dict[str, Request] = {}
    caches: dict[str, CacheWrites] = {}
    for request in requests:
        agent, prompt = request.agent_id, context_of(request)
        rates = prices.rates(
            request.model, request.at_ms, fast=request.fast, region=request.region, prompt=prompt
        )
        cache = caches.setdefault(agent, CacheWrites(main=not agent))
        before = previous.get(agent)
        if before is None:
            yield request, opening_request(rates, hour_cache=cache.lasts_an_hour)
        else:
            idle_ms = request.at_ms - before.at_ms
            yield (
                request,
                next_request(
                    rates,
                    context=context_of(before),
                    previous_output=before.output,
                    # The ledger keeps no sizes of tool results, but the growth of the prompt.
                    new_tokens=max(0, prompt - context_of(before) - before.output),
                    hour_cache=cache.lasts_an_hour,
                    cold=before.model != request.model or has_expired(cache.ttl_ms, idle_ms),
                    opens_turn=not agent and idle_ms > _PROMPT_GAP_MS,
                ),
            )
        if request.aside:
            previous.pop(agent, None)
            continue
        previous[agent] = request
        cache.add(request)


def play(
    steps: Sequence[tuple[Request, Estimate]], ceilings: Mapping[str, int | None], lookahead: str
) -> Outcome:
    """Requests run one after another, so nothing is held. The session's first refusal ends it."""
    outcome = Outcome()
    by_agent: dict[str, int] = {}
    for request, estimate in steps:
        agent = request.agent_id
        if agent in outcome.stopped_subagents:
            continue
        spend = {"session": outcome.spent}
        if agent:
            spend["fanout"] = outcome.spent - by_agent.get("", 0)
            spend["per_subagent"] = by_agent.get(agent, 0)
        for name, spent in spend.items():
            if (ceiling := ceilings.get(name)) is None:
                continue
            gauge = Gauge(name, f"{name} ceiling", ceiling, spent, str)
            gauge.estimate = estimate.under(lookahead, share=name != "session")
            if gauge.standing == REFUSE and name == "session":
                outcome.stop, outcome.stopped_at_ms = gauge, request.at_ms
                return outcome
            if gauge.standing == REFUSE:
                outcome.stopped_subagents.add(agent)
        if agent not in outcome.stopped_subagents:
            outcome.spent += request.cost
            outcome.requests += 1
            by_agent[agent] = by_agent.get(agent, 0) + request.cost
    return outcome
