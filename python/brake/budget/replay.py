"""Run sessions' recorded requests past `decide`."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import merge
from itertools import repeat

from brake._core import Request
from brake.budget.decide import decide
from brake.budget.estimate import NextRequest, context_of, report_request
from brake.budget.facts import Action, Facts, Family
from brake.budget.gauge import Ceiling, Policy
from brake.budget.outcome import Go, Outcome, Refusal
from brake.budget.projection import Projection

# The ledger keeps no prompts; a pause this long is taken for one.
_PROMPT_GAP_MS = 20_000


@dataclass
class PastThread:
    """An agent's thread as the ledger had it after one of its requests."""

    latest: Request
    requests: int
    cache_ttl_ms: int
    wrote_1h: bool
    has_missed: bool

    @property
    def hour_cache(self) -> bool:
        return self.wrote_1h or not (self.latest.agent_id or self.cache_ttl_ms)


def thread_after(before: PastThread | None, request: Request) -> PastThread:
    was = before or PastThread(request, 0, 0, False, False)
    context = context_of(was.latest)
    should_hit = (
        request.at_ms - was.latest.at_ms < was.cache_ttl_ms and context_of(request) >= context
    )
    ttl_ms = 300_000 if request.cache_write_5m else 3_600_000 if request.cache_write_1h else 0
    return PastThread(
        request,
        was.requests + 1,
        ttl_ms or was.cache_ttl_ms,
        was.wrote_1h or bool(request.cache_write_1h),
        was.has_missed or (should_hit and request.cache_read < context // 2),
    )


@dataclass(frozen=True)
class WrapUp:
    at_ms: int
    requests: int
    spent: int


@dataclass
class Played:
    spent: int = 0
    requests: int = 0
    by_agent: dict[str, int] = field(default_factory=dict)
    stop: Projection | None = None
    """What stopped the session, if anything did."""
    stopped_at_ms: int = 0
    stopped_subagents: set[str] = field(default_factory=set)
    wrap_ups: dict[str, WrapUp] = field(default_factory=dict)
    """By agent, where it would first have been asked; "" is the main agent."""


class Period:
    """A ceiling that the sessions share, on what they have spent since `start_of` a moment."""

    def __init__(self, name: str, ceiling: int, start_of: Callable[[int], int]) -> None:
        self._name, self._ceiling, self._start_of = name, ceiling, start_of
        self._counted: deque[Request] = deque()
        self._spent = 0

    def add(self, request: Request) -> None:
        self._counted.append(request)
        self._spent += request.cost

    def gauge(self, at_ms: int, policy: Policy) -> Ceiling:
        start_ms = self._start_of(at_ms)
        while self._counted and self._counted[0].at_ms < start_ms:
            self._spent -= self._counted.popleft().cost
        return Ceiling(self._name, policy, self._ceiling, self._spent, str, title=self._name)


def play_together(
    sessions: Sequence[Sequence[Request]],
    ceilings: Mapping[str, int | None],
    periods: Sequence[Period],
    policy: Policy,
    progress: Callable[[int, int], None] | None = None,
) -> list[Played]:
    """Requests run one after another, so nothing is held. An agent that is asked to wrap up goes
    on as it did, and a session's replay ends at the first refusal by a ceiling on all of it."""
    results, done = [Played() for _ in sessions], 0
    each = (zip(repeat(one), _steps(own)) for one, own in zip(results, sessions, strict=True))
    for played, (request, upcoming, family) in merge(*each, key=lambda step: step[1][0].at_ms):
        if upcoming.thread is None and not request.agent_id and progress:
            progress(min(done, len(sessions)), len(sessions))
            done += 1
        if played.stop or request.agent_id in played.stopped_subagents:
            continue
        facts = Facts(
            Action.REQUEST,
            upcoming,
            policy,
            request.at_ms,
            family=family,
            has_worked=upcoming.thread is not None,
            subagents_wrapped_up=not request.agent_id and any(played.wrap_ups),
        )
        gauges = _own_gauges(played, request.agent_id, ceilings, policy)
        gauges += [period.gauge(request.at_ms, policy) for period in periods]
        if _apply(decide(facts, gauges), played, request):
            for period in periods:
                period.add(request)
    return results


def _own_gauges(
    played: Played, agent: str, ceilings: Mapping[str, int | None], policy: Policy
) -> list[Ceiling]:
    spend = {"session": played.spent}
    if agent:
        spend["fanout"] = played.spent - played.by_agent.get("", 0)
        spend["per_subagent"] = played.by_agent.get(agent, 0)
    return [
        Ceiling(
            n,
            policy,
            ceiling,
            spent,
            str,
            title=n,
            subagents_only=n != "session",
            own=n == "per_subagent",
        )
        for n, spent in spend.items()
        if (ceiling := ceilings.get(n)) is not None
    ]


def _apply(outcome: Outcome, played: Played, request: Request) -> bool:
    """Whether the request is made."""
    agent = request.agent_id
    if isinstance(outcome, Refusal):
        if whole := [cause for cause in outcome.causes if not cause.gauge.subagents_only]:
            played.stop, played.stopped_at_ms = whole[0], request.at_ms
        else:
            played.stopped_subagents.add(agent)
        return False
    if isinstance(outcome, Go) and outcome.wrap_up:
        played.wrap_ups.setdefault(agent, WrapUp(request.at_ms, played.requests, played.spent))
    played.spent += request.cost
    played.requests += 1
    played.by_agent[agent] = played.by_agent.get(agent, 0) + request.cost
    return True


def _steps(requests: Sequence[Request]) -> Iterator[tuple[Request, NextRequest, Family | None]]:
    """Each request with what the gate would have known just before it."""
    threads: dict[str, PastThread] = {}
    compacted: set[str] = set()
    last = {request.agent_id: request for request in requests}
    at_work: set[str] = set()
    for request in requests:
        agent = request.agent_id
        thread, new_tokens, idle_ms = threads.get(agent), 0, 0
        if thread and agent not in compacted:
            # The ledger keeps no sizes of tool results, but the growth of the prompt.
            growth = context_of(request) - context_of(thread.latest) - thread.latest.output
            new_tokens, idle_ms = max(0, growth), request.at_ms - thread.latest.at_ms
        upcoming = NextRequest(
            [request.model],
            thread,
            main=not agent,
            new_tokens=new_tokens,
            compacted=agent in compacted,
            opens_turn=not agent and idle_ms > _PROMPT_GAP_MS,
        )
        family = None
        if agent:
            at_work.add(agent)
            family = Family(len(at_work) - 1, report_request(threads.get(""), len(at_work)))
        yield request, upcoming, family
        if request is last[agent]:
            at_work.discard(agent)
        if request.aside:
            compacted.add(agent)
        else:
            compacted.discard(agent)
            threads[agent] = thread_after(thread, request)
