"""How one limit stands. Limits make gauges, `decide` and every view read them, none changes one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Literal

from brake._core import Hold, Prices


@dataclass(frozen=True)
class Policy:
    """The settings that a gauge is judged with: those of whoever set its limit."""

    prices: Prices
    lookahead: str = "safe"
    mode: str = "enforce"
    set_with: str = ""
    """The command that changes them, with `{}` for a key and its value; "" if none can."""

    @property
    def enforced(self) -> bool:
        return self.mode != "warn"


class Choice(StrEnum):
    """What a person can answer."""

    ADD = "add"
    TYPE = "type"
    """An amount to add, which is then to be confirmed."""
    COMPACT = "compact"
    REST = "rest"
    WRAP_UP = "wrap_up"
    WAIT = "wait"
    STOP = "stop"
    GO_ON = "go_on"
    """Gauges with that key bind no more."""
    CHEAPER = "cheaper"
    REFUSE = "refuse"
    """The gauge refuses, as it does where nobody can be asked."""


@dataclass(frozen=True)
class Ask:
    """A question that offers no raise."""

    lines: Sequence[str]
    """The first is the title. Each should fit 67 columns."""
    answers: Mapping[Choice, str]
    """With their labels."""
    patience_ms: int = 0
    """After this long `unanswered` applies; 0 waits for ever."""
    unanswered: Choice = Choice.REFUSE
    cheaper: str = ""
    """The model that `Choice.CHEAPER` gives new subagents."""


@dataclass(eq=False)
class Gauge:
    name: str
    policy: Policy
    ceiling: int
    spent: int
    lift: Callable[[int], str]
    """Says in a sentence how to add an amount to the ceiling. It may read files."""
    _: KW_ONLY
    add: Callable[[int, str], None] | None = None
    """Raises the ceiling for now, once for each request id. Agents park only where it can."""
    ask: Ask | None = None
    """Where a person can be asked, an agent that it refuses parks alone for this question."""
    raised: int = 0
    """The part of the ceiling that raises have added."""
    subagents_only: bool = False
    period: str = ""
    resets_ms: int = 0
    """When it starts again from nothing; 0 if it does not."""
    key: str = ""
    """Changes when the limit is lifted or its period ends, which earns a new warning. Only a
    ceiling that moves without being lifted gives its own."""

    def __post_init__(self) -> None:
        self.key = self.key or f"{self.name}:{self.ceiling}:{self.period}"


@dataclass(eq=False, kw_only=True)
class Ceiling(Gauge):
    """A limit in picodollars, which the next request must fit."""

    title: str
    holds: Sequence[Hold] = ()
    """Those of the other agents that spend from it."""
    own: bool = False
    """No other agent spends from it."""
    refills: bool = False
    """More money can be had without a person, so an agent that does not fit only waits."""
    rationed: bool = False
    """It refills, but not by enough for the longest answer."""
    binds: bool = True
    """False, in views alone, while no request is billed to it."""
    cause: str = ""
    """Why it binds, if it does not always. It is said before the amounts."""


@dataclass(eq=False, kw_only=True)
class Tally(Gauge):
    """A limit that no estimate can foresee: a count, a percentage or an order."""

    state: str
    """How it stands, in a sentence."""
    own_part: str = ""
    """The sentence of `state` that says how much of it this session has used, if any."""
    unit: Literal["count", "percent", "none"] = "count"
    """A `percent` is counted in hundredths of a point."""
    room: int = 0
    """What a last answer needs; with any, the user is also warned beforehand."""
    advice: str = ""
    """Told to the agent, once."""
    awaits: bool = False
    """Another request will bring its reading, so this one waits for that."""
    most_output: int = 0
    """A cap on a request that goes out to bring its reading; 0 for none."""
    known: bool = True
    """False when there is no reading, which binds nobody."""
