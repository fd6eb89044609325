"""What `decide` can answer. It is fixed before any text is made."""

from collections.abc import Sequence
from dataclasses import dataclass

from brake._core import Hold
from brake.budget.estimate import ServerTool
from brake.budget.gauge import Tally
from brake.budget.projection import Projection


@dataclass(frozen=True)
class NewHold:
    """What to set aside until the agent has made `until_requests` requests."""

    amount: int
    until_requests: int
    max_tokens: int | None = None
    """The output that it pays for, if that is less than the request asks for."""


@dataclass(frozen=True)
class Go:
    hold: NewHold | None = None
    lapsing: Sequence[tuple[Hold, int]] = ()
    """Holds that should end sooner, each with when."""
    wrap_up: Projection | None = None
    """Why the agent is asked, now, for its last answer."""
    siblings_follow: bool = False
    """The subagents that are at work beside it will be asked too."""
    warnings: Sequence[Projection] = ()
    would_stop: Sequence[Projection] = ()
    """What refuses, but is in warn mode."""
    advice: Sequence[Tally] = ()
    advisor: ServerTool | None = None
    """The bounds to give the request's advisor, where its own are too wide for the hold."""

    @property
    def max_tokens(self) -> int | None:
        return self.hold.max_tokens if self.hold else None


@dataclass(frozen=True)
class Wait:
    """Ask again soon: when other agents' holds end or, with no cause, the transcript has grown."""

    causes: Sequence[Projection] = ()


@dataclass(frozen=True)
class Park:
    """Hold nothing, and wait for as long as it takes: for a person, or for the limit to lift."""

    causes: Sequence[Projection]


@dataclass(frozen=True)
class Refusal:
    causes: Sequence[Projection]
    stops: bool = True
    """False denies a spawn, and leaves its agent running."""
    remark: str = ""
    refused_spawns: Sequence[int] = ()
    """For the next `Facts`."""


Outcome = Go | Wait | Park | Refusal
