"""`repeats`: how many times running an agent may make the same tool calls to the same effect."""

from collections.abc import Callable, Iterator
from typing import Any

from brake.budget.facts import Facts
from brake.budget.gauge import Ask, Choice, Tally
from brake.claude.tool_results import gist_of_calls, gist_of_notification, is_polling, summary
from brake.context import Call
from brake.events.event import AgentRequest, Prompt, Send, ToolCall, ToolResults
from brake.limits.limit import Checkpoint, Limit, by_setting
from brake.limits.loops import Loop, Trail
from brake.limits.rules import Rule
from brake.state.session import Note

_TRAIL: Note[tuple[Any, ...]] = Note("trail:")
"""By agent, the fields of its `Trail`."""
_CALLS_BEGAN: Note[int] = Note("calls_began:")
"""By agent, when the first of its calls that have no result yet began."""


class Repeats(Limit):
    KEYS = ("repeats",)

    _is_judged = True
    _can_park = False

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        event, state, agent_id = call.event, call.state, call.event.agent_id
        self._is_judged, self._can_park = False, isinstance(event, AgentRequest | Send)
        if isinstance(event, ToolCall):
            if state.get(_CALLS_BEGAN, agent_id) is None:
                state.set(_CALLS_BEGAN, call.clock.now_ms(), agent_id)
        elif isinstance(event, ToolResults) and event.tools:
            self._is_judged = True
            self._add_results(call, event)
        elif isinstance(event, Prompt) and event.is_notification:
            self._is_judged, trail = True, self._trail()
            trail.hear(gist_of_notification(event.text))
            state.set(_TRAIL, trail.stored(), agent_id)
        elif isinstance(event, Prompt):
            # A person has seen the stop, and says to go on.
            for name in state.all(_TRAIL):
                state.set(_TRAIL, None, name)
            state.set(_CALLS_BEGAN, None)

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        asks = self._can_park and point.facts is not None and point.facts.at_limit == "ask"
        if self._is_judged or asks:
            trail = self._trail()
            yield from (self._gauge(rule, trail.loop, trail.summary) for rule in self.rules())

    def _trail(self) -> Trail:
        return Trail(*self.context.state.get(_TRAIL, self.subject.agent_id) or ())

    def _add_results(self, call: Call, event: ToolResults) -> None:
        state, now_ms, gist = call.state, call.clock.now_ms(), gist_of_calls(event.tools)
        with call.ledger.transaction():
            trail, step_id = self._trail(), event.tools[0].id or event.prompt_id
            if step_id and step_id == trail.step_id:
                return  # A second copy of the hook, or a second look while it waits.
            took_ms = now_ms - (state.get(_CALLS_BEGAN, event.agent_id) or now_ms)
            waited = any(is_polling(tool, took_ms) for tool in event.tools)
            trail.add(gist, step_id or str(now_ms), waited=waited)
            trail.summary = summary(event.tools[0]) if trail.loop.rounds > 1 else ""
            state.set(_TRAIL, trail.stored(), event.agent_id)
            state.set(_CALLS_BEGAN, None, event.agent_id)

    def _gauge(self, rule: Rule, loop: Loop, latest: str) -> Tally:
        limit, count = rule.amount, loop.rounds
        calls = "tool call, with the same result"
        if loop.length > 1:
            calls = f"{loop.length} tool calls in turn, with the same results"
        state = f"same {calls}, {count} times running"
        advice = (
            f"brake: you have made the {state}, and will be stopped at {limit}. Try another way, "
            "or say what is in the way. If each call does make progress, have it print something "
            "that shows it, such as what is left. To wait for something, sleep between checks."
        )
        otherwise = "send a prompt that says what to do differently"
        who = "A subagent" if self.subject.agent_id else "The agent"
        question = [
            f"At the repeats limit: {who.lower()} seems to be in a loop.",
            f"Same {calls}, {count} times.",
            f"The latest: {latest}",
        ]
        return Tally(
            "repeats",
            rule.policy,
            max(limit, 2),  # One call is no repetition.
            count,
            lambda _: by_setting(self.context, rule, 2 * max(limit, 2), otherwise),
            state=f"It made the {state}, and repeats is {limit}.",
            period=loop.began,
            advice=advice if count >= max(2, limit / 2) else "",
            ask=Ask(question, {Choice.GO_ON: "Go on with this loop", Choice.STOP: "Stop"}),
        )
