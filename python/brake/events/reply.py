"""The answer to one event, gathered from every step and rendered once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Failure(NamedTuple):
    cause: BaseException | str
    advisory: bool
    """It refuses nothing, not even under `strict`."""


class Option(NamedTuple):
    key: str
    label: str
    note: str
    choice: str
    amounts: Mapping[str, int]
    """By the key of each gauge that it is about, what it adds."""
    value: str = ""
    """Comes back with the choice."""
    field: str = ""
    """The label of a text that the person types first, if any."""


class Question(NamedTuple):
    lines: Sequence[str]
    """The first is the title."""
    options: Sequence[Option]


@dataclass
class Reply:
    for_user: list[str] = field(default_factory=list)
    for_model: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    refusal: str = ""
    stops: bool = False
    follow_up: str = ""
    """The model must answer this before its turn ends, which buys a request."""
    handed_back: str = ""
    """Why a typed prompt returns to the input box, unsent."""

    # Only the mod can carry these out.
    max_tokens: int | None = None
    decided_for: tuple[int, int] | None = None
    """A body with this `max_tokens` and thinking budget needs no second look."""
    new_tokens: int = 0
    """That is so only while its new input is no larger than this."""
    advisor: tuple[int, int] | None = None
    """The `max_uses` and `max_tokens` to give the request's advisor."""
    output_limit: int = 0
    """To set for the whole process, which is possible only at its start."""
    confirm: str = ""
    """A `/compact` goes ahead only if the user agrees to this."""
    ask_again: bool = False
    wait: str = ""
    """Names what the agent waits for, and changes with it."""
    status: str = ""
    question: Question | None = None
    model: str = ""
    """The request goes to this one, which the user chose."""
    resume: str = ""
    """With a refusal: end the turn, compact, and then send this prompt."""
    parks: bool = False
    idle: bool = False

    def tell_user(self, text: str) -> None:
        """Costs nothing."""
        self.for_user.append(text)

    def tell_model(self, text: str) -> None:
        """Reaches the agent with its next request."""
        self.for_model.append(text)

    def deny(self, reason: str) -> None:
        """Refuse this tool call and let the agent go on."""
        self.refusal = self.refusal or reason

    def stop(self, reason: str) -> None:
        """Refuse the tool, the next request or the prompt, and end the agent."""
        if not self.stops:
            self.refusal, self.stops = reason, True

    def fail(self, cause: BaseException | str, *, advisory: bool = False) -> None:
        self.failures.append(Failure(cause, advisory))

    @property
    def has_verdict(self) -> bool:
        """The request is refused, held up or capped, which nothing later may undo."""
        is_capped = self.max_tokens or self.advisor
        return bool(self.refusal or self.wait or self.confirm or self.ask_again or is_capped)
