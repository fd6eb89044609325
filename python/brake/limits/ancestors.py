"""The `session` ceilings of the running sessions that started this one from their shells."""

from __future__ import annotations

import os

from brake.base.text import printable
from brake.budget.gauge import Ceiling
from brake.config.load import load_config
from brake.limits.limit import Limit
from brake.state import controls
from brake.state.nesting import ancestors, descendants, read_family
from brake.state.spend import Spend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from brake.budget.gauge import Policy
    from brake.limits.limit import Checkpoint


class Ancestors(Limit):
    def prepare(self, look: Callable[[], Checkpoint]) -> None:
        self._ceilings: list[tuple[str, int, Policy]] = []
        for session in ancestors(self.call.ledger, self.call.event.session_id):
            for settings in load_config(session.root, os.environ).setters("session"):
                ceiling = controls.ceilings(settings, session.id)["session"]
                self._ceilings.append((session.id, ceiling, self.policy(settings)))
        if self._ceilings and self.kind != "view":
            read_family(self.call.ledger, self.call.prices, self._ceilings[-1][0])

    def gauges(self, point: Checkpoint) -> Iterator[Ceiling]:
        ledger = self.call.ledger
        for session_id, ceiling, policy in self._ceilings:
            family = descendants(ledger, policy.prices, session_id)
            family[session_id] = Spend(ledger, policy.prices, session_id).total
            yield Ceiling(
                "parent_session",
                f"ceiling of the parent session {printable(session_id[:8])}",
                policy,
                ceiling,
                sum(family.values()),
                _lift(session_id),
                [hold for hold in point.holds if hold.session_id in family],
                period=session_id,
            )


def _lift(session_id: str) -> Callable[[int], str]:
    def lift(amount: int) -> str:
        from brake.limits.lifts import by_raising

        return by_raising("session", amount, session_id).removesuffix(".") + " in that session."

    return lift
