"""One limit as it stands at a checkpoint, and the verdict over all of them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

GO, WAIT, REFUSE = "go", "wait", "refuse"
WRAP_UP = "wrap_up:"
"""Begins the note, by agent id, of the gauge on which an agent was asked to wrap up."""
LANDING_BEGAN = "landing:"
"""Begins the note, by gauge, of when a subagent was last the first to be asked."""


class Gauge:
    """Amounts are picodollars, unless `state` is set: they then count what it speaks of."""

    held = 0
    """What other agents' requests in flight may cost."""
    estimate = 0
    """What this agent's next request may cost; 0 where nothing looks ahead."""
    landing = 0
    """What to keep back for last answers; 0 for no soft landing."""
    for_parent = 0
    """The part of `landing` that a subagent's parent needs to take its results in."""
    for_siblings = 0
    """What its siblings would hold if each had a request in flight."""
    asked_to_wrap_up = False
    """At this checkpoint, and because of this gauge."""
    state = ""
    """How a limit that is not in dollars stands, in words."""
    enforced = True
    subagents_only = False
    """It never stops the main agent."""
    warns = True
    refills = False
    """Its limit's `prepare` can raise the ceiling, so even a spawn waits for it."""
    fixed_key = ""
    """For a ceiling that moves without being lifted."""
    period = ""
    """Tells this day's ceiling from the next day's, so that each gets its own warning."""

    def __init__(
        self, name: str, title: str, ceiling: int, spent: int, lift: Callable[[int], str]
    ) -> None:
        """`lift` says in a sentence how to add an amount to the ceiling."""
        self.name = name
        self.title = title
        self.ceiling = ceiling
        self.spent = spent
        self.lift = lift

    @property
    def key(self) -> str:
        """Changes when the limit is lifted."""
        return self.fixed_key or f"{self.name}:{self.ceiling}:{self.period}"

    @property
    def is_shared(self) -> bool:
        """Several agents spend from it."""
        return self.name != "per_subagent"

    @property
    def projected(self) -> int:
        return self.spent + self.held + self.estimate

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.ceiling

    @property
    def standing(self) -> str:
        if self.is_spent or self.spent + self.estimate > self.ceiling:
            return REFUSE
        return WAIT if self.estimate and self.projected > self.ceiling else GO

    @property
    def is_landing(self) -> bool:
        """After the next request there may be no room for a last answer."""
        # Holds are worst cases: a wide fan-out's would otherwise end it as soon as it began.
        likely_held = min(max(self.held, self.for_siblings), self.ceiling // 4)
        needed = self.spent + likely_held + self.estimate + self.landing
        return self.landing > 0 and needed > self.ceiling

    def needs_warning(self, percent: float) -> bool:
        has_reached = self.projected * 10_000 >= self.ceiling * round(percent * 100)
        return self.asked_to_wrap_up or (self.warns and has_reached)


def decide(gauges: Sequence[Gauge]) -> tuple[str, list[Gauge]]:
    """The verdict, and the gauges that it rests on."""
    for verdict in (REFUSE, WAIT):
        causes = [gauge for gauge in gauges if gauge.enforced and gauge.standing == verdict]
        if causes:
            return verdict, causes
    return GO, []
