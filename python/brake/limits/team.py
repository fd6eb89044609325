"""A team's dollars: the session may spend as far as its reserved slices reach."""

from __future__ import annotations

from brake.base.clock import now_ms
from brake.base.money import dollars
from brake.budget.gauge import Ceiling, Policy, Tally
from brake.budget.projection import Outlook, Projection
from brake.limits.limit import Limit
from brake.state.spend import Spend
from brake.team.dollars import cover

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from brake.budget.gauge import Gauge
    from brake.limits.limit import Checkpoint
    from brake.team.dollars import Cover

_TITLE = "share of the team budget"
# An agent that waits its turn comes here ten times a second; the server hears of it once.
_ASK_AGAIN_MS = 1000
_BOUNDLESS = 1 << 80


class TeamBudget(Limit):
    _cover: Cover | None = None
    _asked_ms = 0

    def prepare(self, look: Callable[[], Checkpoint]) -> None:
        was_refused = self._cover is None or self._cover.final
        if self.kind == "view" or (was_refused and now_ms() < self._asked_ms + _ASK_AGAIN_MS):
            return
        # One machine's `mode` and `lookahead` have no say in what belongs to the whole team.
        self._policy = Policy(self.policy(self.call.config.trusted).prices)
        point = look()
        spent, holds = self._spent(point), point.facts.session_holds
        ahead = Projection(
            Ceiling("team", _TITLE, self._policy, _BOUNDLESS, spent, str, holds),
            Outlook(point.facts),
        )
        # A tool leads to a request, though its gauge does not count one.
        needed = ahead.total + (0 if ahead.estimate else ahead.cost.safe)
        self._next_request, self._asked_ms = ahead.cost.safe, point.facts.now_ms
        self._cover = cover(self.call, spent, needed, needed + ahead.landing)

    def gauges(self, point: Checkpoint) -> Iterator[Gauge]:
        if (covered := self._cover) is None:
            return
        spent, reason = self._spent(point), covered.reason or "No more was reserved in time. Retry."
        key = f"team:{covered.shortage}"
        if covered.final and spent >= covered.ceiling:
            state = (
                "The team budget cannot cover the next request, "
                f"which could cost {dollars(self._next_request)}."
            )
            yield Tally("team", state, self._policy, 0, 0, lambda _: reason, unit="none", key=key)
        else:
            yield Ceiling(
                "team",
                _TITLE,
                self._policy,
                covered.ceiling,
                spent,
                lambda _: reason,
                point.facts.session_holds,
                refills=not covered.final,
                key=key,
            )

    def _spent(self, point: Checkpoint) -> int:
        call, prices = self.call, self._policy.prices
        if prices is call.prices:
            return point.spend.total
        return Spend(call.ledger, prices, call.event.session_id).total
