"""Up to what spend a ceiling is sure to let a past session's requests pass without a word.

Most requests of a long history are far from every ceiling, and a replay need not ask `decide`
about each. It asks about one request that is worse than any of the session's, and sessions of
about the same size share the answer.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from brake._core import Request
from brake.budget.decide import decide
from brake.budget.estimate import FIRST_CONTEXT, NextRequest, context_of, report_request
from brake.budget.facts import Action, Facts, Family
from brake.budget.gauge import Ceiling, Policy
from brake.budget.outcome import Go
from brake.budget.past_thread import PastThread

_DAY_MS = 86_400_000
_STEPS = 64


@dataclass(frozen=True)
class WorstCase:
    """Two are equal if they would be priced the same."""

    model: str
    rates: tuple[int, ...]
    context: int
    added: int
    subagents: int
    at_ms: int = field(compare=False)
    latest: Request = field(compare=False)
    """It gives the speed and the region."""


class Headroom:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._known: dict[tuple[WorstCase, str, int], int] = {}

    def worst_cases(self, requests: Sequence[Request]) -> tuple[WorstCase, ...]:
        """One for each way in which the session's requests were priced."""
        context, added = FIRST_CONTEXT, 0
        contexts: dict[str, int] = {}
        models, modes = {}, {}
        for request in requests:
            size, agent = context_of(request), request.agent_id
            context = max(context, size)
            added = max(added, request.output, size - contexts.get(agent, size))
            if not request.aside:
                contexts[agent] = size
            models[request.model, request.at_ms // _DAY_MS] = request.at_ms
            modes[request.fast, request.region] = request
        subagents = len({request.agent_id for request in requests} - {""})
        sizes = _round_up(context), _round_up(max(added, 4000)), _round_up(subagents)
        cases = []
        for (model, _), at_ms in models.items():
            for (fast, region), latest in modes.items():
                r = self._policy.prices.rates(
                    model, at_ms, fast=fast, region=region, prompt=sizes[0] + sizes[1]
                )
                rates = (r.input, r.output, r.cache_read, r.cache_write_5m, r.cache_write_1h)
                cases.append(WorstCase(model, rates, *sizes, at_ms, latest))
        return tuple(cases)

    def under(self, ceiling: Ceiling, cases: Sequence[WorstCase]) -> int:
        """The most that may have been spent; negative if even nothing is too much."""
        return min((self._under(ceiling, case) for case in cases), default=-1)

    def _under(self, ceiling: Ceiling, case: WorstCase) -> int:
        key = (case, ceiling.name, ceiling.ceiling)
        if key not in self._known:
            each = self._facts(case, subagents_only=ceiling.subagents_only)

            def is_near(step: int) -> bool:
                gauge = replace(ceiling, spent=ceiling.ceiling * step // _STEPS)
                outcomes = (decide(facts, [gauge]) for facts in each)
                return not all(isinstance(one, Go) and not one.wrap_up for one in outcomes)

            step = bisect_left(range(_STEPS), True, key=is_near) - 1
            self._known[key] = ceiling.ceiling * step // _STEPS if step >= 0 else -1
        return self._known[key]

    def _facts(self, case: WorstCase, *, subagents_only: bool) -> list[Facts]:
        """A cold cache, the dearer lifetime, and every subagent at work."""
        thread = PastThread(case.latest, 1, 0, wrote_1h=True, has_missed=True)
        request = NextRequest(
            [case.model], thread, new_tokens=case.added, first_tokens=case.context, compacted=True
        )
        main = Facts(Action.REQUEST, request, self._policy, case.at_ms)
        each = [] if subagents_only else [main]
        if case.subagents and (report := report_request(thread, case.subagents)):
            parent = replace(request, new_tokens=case.added + report.new_tokens)
            family = Family(case.subagents - 1, parent)
            each.append(replace(main, request=replace(request, main=False), family=family))
        return each


def _round_up(count: int) -> int:
    """To two binary digits, so by at most a half."""
    shift = max(0, count.bit_length() - 2)
    return -(-count >> shift) << shift
