"""A team's budget: the slices that a session has reserved, and the balance that screens show."""

from collections.abc import Callable, Iterator

from brake.base.money import MICROCENT, dollars
from brake.budget.estimate import LONG_OUTPUT
from brake.budget.facts import Action, Facts
from brake.budget.gauge import Ceiling, Gauge, Policy, Tally
from brake.budget.projection import MOST_OUTPUT_PART, Outlook, Projection
from brake.config.keys import DOLLAR_UNIT
from brake.context import Call
from brake.limits.limit import Checkpoint, Limit, Subject
from brake.limits.rules import policy_of
from brake.state.spend import OfSession, spent
from brake.team.balances import last_balance
from brake.team.dollars import Cover, cover
from brake.team.meter import Demand

_TITLE = "share of the team budget"
# An agent that waits its turn comes here ten times a second; the server hears of it once.
_ASK_AGAIN_MS = 1000
_BOUNDLESS = 1 << 80


class TeamBudget(Limit):
    """In dollars mode, a session may spend as far as its reserved slices reach."""

    _cover: Cover | None = None
    _asked_ms = 0

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        team = subject.context.config.team
        return bool(subject.action and team and team["mode"] == "dollars")

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        was_refused = self._cover is None or self._cover.final
        if was_refused and call.clock.now_ms() < self._asked_ms + _ASK_AGAIN_MS:
            return
        # One machine's `mode` and `lookahead` have no say in what belongs to the whole team.
        self._policy = Policy(policy_of(call.config.trusted, call.config, call.prices).prices)
        facts, used = look(), self._spent()
        unbounded = Ceiling(
            "team", self._policy, _BOUNDLESS, used, str, title=_TITLE, holds=facts.session_holds
        )
        caps = bool(facts.output_limit) and facts.action in (Action.REQUEST, Action.SIDE)
        ahead = Projection(unbounded, Outlook(facts), caps=caps)
        demand = _demand(ahead, facts)
        self._next_request, self._asked_ms = demand.needed - used - ahead.held, facts.now_ms
        self._cover = cover(call, demand)
        self._is_rationed = self._cover is not None and self._cover.ceiling < demand.whole

    def gauges(self, point: Checkpoint) -> Iterator[Gauge]:
        if (covered := self._cover) is None:
            return
        used, reason = self._spent(), covered.reason or "No more was reserved in time. Retry."
        key = f"team:{covered.shortage}"
        if covered.final and used >= covered.ceiling:
            state = (
                "The team budget cannot cover the next request, "
                f"which could cost {dollars(self._next_request)}."
            )
            yield Tally(
                "team", self._policy, 0, 0, lambda _: reason, state=state, unit="none", key=key
            )
        else:
            yield Ceiling(
                "team",
                self._policy,
                covered.ceiling,
                used,
                lambda _: reason,
                title=_TITLE,
                holds=self.session_holds(point),
                refills=not covered.final,
                rationed=self._is_rationed,
                key=key,
            )

    def _spent(self) -> int:
        context = self.context
        return spent(context.ledger, self._policy.prices, OfSession(context.session_id)).total


def _demand(ahead: Projection, facts: Facts) -> Demand:
    if not ahead.caps:
        # A tool leads to a request, though its gauge does not count one.
        needed = ahead.total + (0 if ahead.estimate else ahead.cost.safe)
        wanted = needed + ahead.landing
        if ahead.output and not facts.has_mod:
            needed = min(needed, _least_for_hooks(ahead))
        return Demand(ahead.spent, needed, wanted, wanted)
    rest = ahead.spent + ahead.held + ahead.input + ahead.landing
    usual = min(facts.output_limit, max(LONG_OUTPUT, facts.thinking_budget + 1))
    wanted, whole = (rest + n * ahead.cost.output_rate for n in (usual, facts.output_limit))
    return Demand(ahead.spent, ahead.total, wanted, whole)


def _least_for_hooks(ahead: Projection) -> int:
    """Hooks alone keep back only a part of a ceiling for output, so a smaller one admits them."""
    without_output = ahead.total - ahead.output
    usual = without_output - ahead.cost.input_under("safe") + ahead.cost.safe
    return max(usual, without_output * MOST_OUTPUT_PART // (MOST_OUTPUT_PART - 1))


class TeamBalance(Limit):
    """The team's tightest budget as its server last gave it. It stops nobody."""

    @classmethod
    def applies(cls, subject: Subject) -> bool:
        return bool(subject.context.config.team) and subject.action is None

    def prepare(self) -> None:
        self._balance = last_balance(self.context.config)

    def gauges(self, point: Checkpoint) -> Iterator[Gauge]:
        if (balance := self._balance) is None:
            return
        policy, whole = Policy(self.context.prices), balance.allocated
        used = whole - balance.remaining
        if balance.unit == DOLLAR_UNIT:
            amounts = whole * MICROCENT, used * MICROCENT
            yield Ceiling("team", policy, *amounts, _ask_the_owner, title="team budget")
        else:
            state = f"The team has {balance}."
            yield Tally("team", policy, whole, used, _ask_the_owner, state=state)


def _ask_the_owner(_: int) -> str:
    return "To go on, ask whoever runs the team's server for more."
