"""Dollars per hour, day, week and month, across sessions."""

from collections.abc import Iterator

from brake.base.clock import HOUR
from brake.base.git import worktrees
from brake.budget.gauge import Ceiling
from brake.limits.limit import Checkpoint, Limit
from brake.limits.rules import Rule, Rules
from brake.limits.session import BY_TOKEN
from brake.state import controls
from brake.state.paid import by_token_since, is_billed
from brake.state.periods import PERIODS, machines_zone, period_end, period_start
from brake.state.spend import OfPeriod, spent


class Periods(Limit):
    KEYS = PERIODS

    def prepare(self) -> None:
        now_ms, root = self.context.clock.now_ms(), self.context.config.root
        rules = sorted(self.rules(), key=lambda rule: rule.project is None)
        self._spans = [(rule, *_span(rule, now_ms)) for rule in rules]
        self._raised = {
            project: controls.raises(controls.period_scope(project), now_ms)
            for project in {rule.project for rule in rules}
        }
        self._roots = [root, *worktrees(root)] if root in self._raised else None
        if starts := [start_ms for rule, start_ms, _ in self._spans if not rule.by_token]:
            self.read_other_sessions(self._roots, min(starts), whole=self.is_view)

    def gauges(self, point: Checkpoint) -> Iterator[Ceiling]:
        ledger = self.context.ledger
        for rule, start_ms, end_ms in self._spans:
            period, project, binds = rule.key, rule.project, True
            holds = [hold for hold in point.holds if project in (None, hold.root)]
            if rule.by_token:
                used = by_token_since(ledger, start_ms)
                binds = is_billed(ledger, self.context.session_id)
                if not (binds or (self.is_view and used)):
                    continue
                holds = [hold for hold in holds if is_billed(ledger, hold.session_id)]
            else:
                scope = OfPeriod(start_ms, point.now_ms, None if project is None else self._roots)
                used = spent(ledger, rule.policy.prices, scope).total
            raised = self._raised[project].get(period, 0)
            wait = "the last hour's spend to fall" if period == "hour" else f"the next {period}"
            whose = "machine" if project is None else "project"
            yield Ceiling(
                f"machine_{period}" if project is None else period,
                rule.policy,
                rule.amount + raised,
                used,
                self.lifter(period, raised, f"Or wait for {wait}."),
                title=f"{period} ceiling of this {whose}{BY_TOKEN * rule.by_token}",
                holds=holds,
                period=str(start_ms // HOUR),
                resets_ms=0 if period == "hour" else end_ms,
                raised=raised,
                add=self.raiser(controls.period_scope(project), period, end_ms),
                binds=binds,
            )


def earliest_start(rules: Rules, now_ms: int) -> int | None:
    """Of the periods whose ceilings count other sessions' transcripts."""
    own = [rule for period in PERIODS for rule in rules.get(period, ()) if not rule.by_token]
    return min((_span(rule, now_ms)[0] for rule in own), default=None)


def _span(rule: Rule, now_ms: int) -> tuple[int, int]:
    zone = machines_zone() if rule.by_admin else None
    start_ms = period_start(rule.key, now_ms, zone, billing_day=rule.billing_day)
    return start_ms, period_end(rule.key, now_ms, zone, billing_day=rule.billing_day)
