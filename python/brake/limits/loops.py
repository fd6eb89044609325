"""Finding a cycle in an agent's steps. A step is one response's tool calls with their results."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

LONGEST_CYCLE = 4
_MOST_NEWS = 8


class Loop(NamedTuple):
    rounds: int
    length: int
    """In steps."""
    began: str
    """Stays the same for as long as the loop lasts."""


@dataclass
class Trail:
    """What is kept of an agent's steps. It is stored as its fields in order."""

    steps: list[str] = field(default_factory=list)
    """The gists of the latest, newest first."""
    step_id: str = ""
    since_wait: int = LONGEST_CYCLE
    """How many steps have followed the last that waited."""
    runs: list[tuple[int, str]] = field(default_factory=list)
    """By length of cycle: how many steps running have repeated it, and the step before them."""
    news: list[str] = field(default_factory=list)
    """The gists of the latest reports of background tasks."""
    summary: str = ""
    """The latest step in a few words."""

    def stored(self) -> tuple[Any, ...]:
        return tuple(vars(self).values())

    def add(self, gist: str, step_id: str, *, waited: bool) -> None:
        self.since_wait = 0 if waited else min(self.since_wait + 1, LONGEST_CYCLE)
        runs = []
        for back in range(LONGEST_CYCLE):
            if self.steps[back : back + 1] == [gist]:
                repeated, began = self.runs[back]
                # A round with a wait in it does not count. Nor does one slow call end a loop.
                runs.append((repeated + (self.since_wait > back), began))
            else:
                runs.append((0, step_id))
        self.steps, self.step_id, self.runs = [gist, *self.steps][:LONGEST_CYCLE], step_id, runs

    def hear(self, gist: str) -> None:
        """A background task's result comes after its call's, and a new one is progress."""
        if gist not in self.news:
            if self.news:
                self.steps, self.runs = [], []
            self.news = [gist, *self.news][:_MOST_NEWS]

    @property
    def loop(self) -> Loop:
        """The cycle with the most rounds, and of those the shortest."""
        loops = (
            Loop(1 + repeated // length, length, began)
            for length, (repeated, began) in enumerate(self.runs, start=1)
        )
        return max(loops, key=lambda loop: loop.rounds, default=Loop(0, 1, ""))
