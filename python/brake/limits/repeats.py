"""`repeats`: how many times running an agent may make the same tool calls to the same effect."""

import re
from collections.abc import Callable, Iterator

from brake._core import digest
from brake.budget.facts import Facts
from brake.budget.gauge import Tally
from brake.context import Call
from brake.events.event import Prompt, Tool, ToolResults
from brake.limits.limit import Checkpoint, Limit, by_setting
from brake.limits.rules import Rule
from brake.state.session import Note

_STREAK: Note[tuple[str, int, str, str]] = Note("repeats:")
"""By agent: a digest of its latest calls and results, their count, the first and last event."""

_WAITING_TOOLS = ("Sleep", "Monitor", "TaskOutput", "ScheduleWakeup")


class Repeats(Limit):
    KEYS = ("repeats",)

    _is_judged = True

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        event, state = call.event, call.state
        self._is_judged = isinstance(event, Prompt) and event.is_notification
        if isinstance(event, ToolResults) and event.tools:
            self._is_judged, streak = True, state.get(_STREAK, event.agent_id)
            here = event.tools[0].id or event.prompt_id
            same = digest(ascii([_essence(tool) for tool in event.tools]))
            if not streak or streak[0] != same or any(map(_waits, event.tools)):
                streak = (same, 1, here, here)
            elif streak[3] != here or not here:
                streak = (same, streak[1] + 1, streak[2], here)
            state.set(_STREAK, streak, event.agent_id)
        elif isinstance(event, Prompt) and not event.is_notification:
            state.set(_STREAK, None)  # A person has seen the stop, and says to go on.

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        if self._is_judged:
            streak = self.context.state.get(_STREAK, self.subject.agent_id)
            _, count, began, _ = streak or ("", 0, "", "")
            yield from (self._gauge(rule, count, began) for rule in self.rules())

    def _gauge(self, rule: Rule, count: int, began: str) -> Tally:
        limit, state = rule.amount, f"same tool call, with the same result, {count} times running"
        advice = (
            f"brake: you have made the {state}, and will be stopped at {limit}. Try another way, "
            "or say what is in the way. To wait for something, sleep between checks."
        )
        otherwise = "send a prompt that says what to do differently"
        return Tally(
            "repeats",
            rule.policy,
            max(limit, 2),  # One call is no repetition.
            count,
            lambda _: by_setting(self.context, rule, 2 * max(limit, 2), otherwise),
            state=f"It made the {state}, and repeats is {limit}.",
            period=began,
            advice=advice if count >= max(2, limit / 2) else "",
        )


def _essence(tool: Tool) -> object:
    asked = tool.input
    if isinstance(asked, dict):
        # A model words the description afresh, and it changes nothing.
        asked = {key: value for key, value in asked.items() if key != "description"}
    return tool.name, asked, tool.result


def _waits(tool: Tool) -> bool:
    """Polling is meant to give the same answer until something happens."""
    command = tool.argument("command").lower()
    if "sleep" not in command:
        return tool.name in _WAITING_TOOLS
    return any(
        len(words := part.split()) > 1
        and words[0].rpartition("/")[2] in ("sleep", "start-sleep")
        and words[1].strip("0.s")
        for part in re.split(r"[;&|(\n]| do | then ", command)
    )
