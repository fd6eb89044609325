"""The team's tightest budget as its server last gave it. It is for views, and stops nobody."""

from __future__ import annotations

from brake.base.money import MICROCENT
from brake.budget.gauge import Ceiling, Policy, Tally
from brake.limits.limit import Limit
from brake.team.balances import last_balance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from brake.budget.gauge import Gauge
    from brake.limits.limit import Checkpoint


class TeamBalance(Limit):
    def prepare(self, look: Callable[[], Checkpoint]) -> None:
        self._balance = last_balance(self.call.config)

    def gauges(self, point: Checkpoint) -> Iterator[Gauge]:
        if (balance := self._balance) is None:
            return
        policy, whole = Policy(self.call.prices), balance.allocated
        used = whole - balance.remaining
        if balance.unit == "USD_MICROCENTS":
            yield Ceiling("team", "team budget", policy, whole * MICROCENT, used * MICROCENT, _lift)
        else:
            yield Tally("team", f"The team has {balance}.", policy, whole, used, _lift)


def _lift(_: int) -> str:
    return "To go on, ask whoever runs the team's server for more."
