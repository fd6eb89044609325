"""Where past sessions would have stopped under given ceilings."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from brake._core import Ledger
from brake.base.money import dollars
from brake.budget.gauge import Policy
from brake.budget.replay import Period, Played, Replay
from brake.state.periods import PERIODS, period_start


class Replayed(NamedTuple):
    session_id: str
    total: int
    requests: int
    played: Played

    @property
    def stopped(self) -> bool:
        return self.played.stop is not None

    @property
    def is_cut_short(self) -> bool:
        """An agent that is asked to wrap up leaves its work unfinished too."""
        return self.stopped or "" in self.played.wrap_ups

    @property
    def spent(self) -> int:
        return self.played.spent

    @property
    def cut(self) -> int:
        """What it spent after the main agent would have been asked to wrap up, or stopped."""
        return self.total - self.played.wrap_ups.get("", self.played).spent

    @property
    def subagents_cut_short(self) -> set[str]:
        return (self.played.stopped_subagents | self.played.wrap_ups.keys()) - {""}


class PastSessions:
    """A period counts these sessions alone. Those that made no request are left out."""

    def __init__(
        self, ledger: Ledger, session_ids: Iterable[str], policy: Policy, billing_day: int
    ) -> None:
        with ledger.reading():
            found = {
                each: own for each in session_ids if (own := ledger.requests(each, policy.prices))
            }
        self._sizes = {each: (sum([r.cost for r in own]), len(own)) for each, own in found.items()}
        self._replay, self._billing_day = Replay(list(found.values()), policy), billing_day

    def under(
        self, ceilings: Mapping[str, int], progress: Callable[[int, int], None] | None = None
    ) -> list[Replayed]:
        start_of = partial(period_start, billing_day=self._billing_day)
        periods = [Period(n, ceilings[n], partial(start_of, n)) for n in PERIODS if n in ceilings]
        results = self._replay.play(ceilings, periods, progress)
        return [
            Replayed(session_id, *sizes, played)
            for (session_id, sizes), played in zip(self._sizes.items(), results, strict=True)
        ]


def ceilings_text(ceilings: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {dollars(amount)}" for name, amount in ceilings.items())
