"""Run sessions' recorded requests past `decide`."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from brake._core import Request
from brake.budget.decide import decide
from brake.budget.estimate import NextRequest, context_of, report_request
from brake.budget.facts import Action, Facts, Family
from brake.budget.gauge import Ceiling, Policy
from brake.budget.headroom import Headroom, WorstCase
from brake.budget.outcome import Go, Outcome, Refusal
from brake.budget.past_thread import PastThread, thread_after
from brake.budget.projection import Projection

# The ledger keeps no prompts; a pause this long is taken for one.
_PROMPT_GAP_MS = 20_000
_TELL_EVERY = 1000
_OWN = ("session", "fanout", "per_subagent")

_Step = tuple[Request, NextRequest, Family | None]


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
        self.name, self.ceiling, self._start_of = name, ceiling, start_of
        self._requests: deque[tuple[int, int]] = deque()
        self.counted = 0
        """Until `spent` is asked, it may still hold requests from before the period."""

    def add(self, at_ms: int, cost: int) -> None:
        self._requests.append((at_ms, cost))
        self.counted += cost

    def spent(self, at_ms: int) -> int:
        start_ms = self._start_of(at_ms)
        while self._requests and self._requests[0][0] < start_ms:
            self.counted -= self._requests.popleft()[1]
        return self.counted


class Replay:
    """Requests run one after another, so nothing is held. An agent that is asked to wrap up goes
    on as it did, and a session's replay ends at the first refusal by a ceiling on all of it."""

    def __init__(self, sessions: Sequence[Sequence[Request]], policy: Policy) -> None:
        self._sessions, self._policy, self._headroom = sessions, policy, Headroom(policy)
        self._kinds: dict[tuple[WorstCase, ...], int] = {}
        """Sessions with the same worst cases share a number, and their headroom."""
        self._kind_of = [
            self._kinds.setdefault(self._headroom.worst_cases(requests), len(self._kinds))
            for requests in sessions
        ]
        self._timeline = sorted(
            (request.at_ms, number, position, request.agent_id, request.cost)
            for number, requests in enumerate(sessions)
            for position, request in enumerate(requests)
        )

    def play(
        self,
        ceilings: Mapping[str, int | None],
        periods: Sequence[Period],
        progress: Callable[[int, int], None] | None = None,
    ) -> list[Played]:
        own = {name: amount for name in _OWN if (amount := ceilings.get(name)) is not None}
        amounts = own | {period.name: period.ceiling for period in periods}
        gauges = {name: self._gauge(name, amount) for name, amount in amounts.items()}
        results = [Played() for _ in self._sessions]
        rooms = [
            {name: self._headroom.under(gauge, cases) for name, gauge in gauges.items()}
            for cases in self._kinds
        ]
        steps: dict[int, tuple[Iterator[_Step], int]] = {}
        for done, (at_ms, number, position, agent, cost) in enumerate(self._timeline):
            if progress and not done % _TELL_EVERY:
                progress(done * len(results) // len(self._timeline), len(results))
            played, room = results[number], rooms[self._kind_of[number]]
            if played.stop or agent in played.stopped_subagents:
                continue
            spend = _own_spend(played, agent)
            if not _is_far(spend, periods, room, at_ms):
                known, taken = steps.get(number) or (_steps(self._sessions[number]), 0)
                steps[number] = known, position + 1
                step = next(islice(known, position - taken, None))
                spend |= {period.name: period.spent(at_ms) for period in periods}
                near = [self._gauge(n, amounts[n], spend[n]) for n in spend if n in amounts]
                if not _apply(decide(self._facts(step, played), near), played, step[0]):
                    continue
            played.spent += cost
            played.requests += 1
            played.by_agent[agent] = played.by_agent.get(agent, 0) + cost
            for period in periods:
                period.add(at_ms, cost)
        return results

    def _gauge(self, name: str, ceiling: int, spent: int = 0) -> Ceiling:
        share, own = name in ("fanout", "per_subagent"), name == "per_subagent"
        return Ceiling(
            name, self._policy, ceiling, spent, str, title=name, subagents_only=share, own=own
        )

    def _facts(self, step: _Step, played: Played) -> Facts:
        request, upcoming, family = step
        return Facts(
            Action.REQUEST,
            upcoming,
            self._policy,
            request.at_ms,
            family=family,
            has_worked=upcoming.thread is not None,
            subagents_wrapped_up=not request.agent_id and any(played.wrap_ups),
        )


def _own_spend(played: Played, agent: str) -> dict[str, int]:
    spend = {"session": played.spent}
    if agent:
        spend["fanout"] = played.spent - played.by_agent.get("", 0)
        spend["per_subagent"] = played.by_agent.get(agent, 0)
    return spend


def _is_far(
    spend: Mapping[str, int], periods: Sequence[Period], room: Mapping[str, int], at_ms: int
) -> bool:
    for name, spent in spend.items():
        if spent > room.get(name, spent):
            return False
    for period in periods:
        most = room[period.name]
        if period.counted > most and period.spent(at_ms) > most:
            return False
    return True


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
    return True


def _steps(requests: Sequence[Request]) -> Iterator[_Step]:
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
