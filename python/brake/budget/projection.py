"""Looking ahead: how a gauge would stand after the next request."""

from dataclasses import replace

from brake._core import Prices
from brake.budget.estimate import (
    COMPACTION_PROMPT,
    LEAST_OUTPUT,
    Estimate,
    NextRequest,
    without_reserve,
)
from brake.budget.facts import ANSWER_WRITE_MS, Action, Facts
from brake.budget.gauge import Ceiling, Choice, Gauge, Tally

_MOST_LANDING_PART = 5
_MOST_SIBLINGS_PART = 4
_STILL_PARKING = ("", Choice.REST, Choice.WAIT)
MOST_OUTPUT_PART = 4
"""An output that cannot be capped should keep back no more than this part of a ceiling."""


class Outlook:
    """The next request at one checkpoint, worked out once for all gauges."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.cost = Estimate(facts.request, facts.policy.prices, facts.now_ms)
        self.is_written = facts.is_written
        self.unwritten = 0
        """What the response that led here may have cost, while it has not been read."""
        hold = facts.own_hold
        if hold and facts.action in (Action.REQUEST, Action.STOP_LOOP):
            if hold.expires_ms <= facts.now_ms + ANSWER_WRITE_MS:
                self.is_written = False  # A prompt right on the heels of the last turn's answer.
            if hold.checkpoint != facts.checkpoint and not self.is_written:
                self.unwritten = min(hold.amount, self.cost.safe)

    def cost_at(self, prices: Prices) -> Estimate:
        if prices is self.facts.policy.prices:
            return self.cost
        return Estimate(self.facts.request, prices, self.facts.now_ms)


class Projection:
    """Amounts are in the gauge's unit."""

    held = 0
    """What other agents' requests in flight may cost."""
    estimate = 0
    """What must be left for this agent's next request; 0 where nothing looks ahead."""
    ahead = 0
    """What those requests are likely to add at most. A capped one holds far more."""
    input = 0
    """The part of `estimate` that a cap on the output does not bound."""
    spenders = 1
    caps = False
    least_output = LEAST_OUTPUT
    """The lowest cap that the request may get."""
    output = 0
    """The part of `estimate` that is reserved for an output that cannot be capped."""
    landing = 0
    """What to keep back for last answers; 0 for no soft landing."""
    for_parent = 0
    """The part of `landing` that a subagent's parent needs to take its results in."""
    takes_parents_room = False
    _before_landing = 0

    def __init__(self, gauge: Gauge, outlook: Outlook, *, caps: bool = False) -> None:
        facts = self.facts = outlook.facts
        self.gauge = gauge
        self.spent = gauge.spent
        self.cost = outlook.cost_at(gauge.policy.prices)
        self.choice = facts.choices.get(gauge.key, "")
        can_park = gauge.add is not None and not gauge.subagents_only
        self.parks_all = can_park and facts.at_limit != "wrap_up" and self.choice in _STILL_PARKING
        asks = gauge.ask is not None and facts.at_limit == "ask" and not self.choice
        self.parks = self.parks_all or asks
        self.lookahead = gauge.policy.lookahead
        if self.choice in (Choice.REST, Choice.WRAP_UP):
            self.lookahead = without_reserve(self.lookahead)
        lands = facts.action == Action.REQUEST and self.lookahead != "off" and not self.parks
        if isinstance(gauge, Tally):
            self.landing = gauge.room if lands else 0
        elif isinstance(gauge, Ceiling):
            if facts.action != Action.TOOL and self.lookahead != "off":
                self._look_ahead(gauge, outlook, lands=lands and not gauge.refills)
                if caps and self.cost.output_rate and gauge.policy.enforced:
                    self._allow_for_a_cap(gauge, outlook)
                if self.choice == Choice.REST and facts.action == Action.REQUEST:
                    self.input += self._kept_from_the_rest
                    self.estimate += self._kept_from_the_rest
            if gauge.refills:
                # Spend that has filled it since its limit last asked only means asking again.
                self.held, self.spent = self.held + self.spent, 0

    @property
    def total(self) -> int:
        return self.spent + self.held + self.estimate

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.gauge.ceiling

    @property
    def refuses(self) -> bool:
        if isinstance(self.gauge, Tally) and self.choice == Choice.WRAP_UP:
            return self._has_had_last_answer or self.facts.action == Action.SPAWN
        return self.is_spent or self.spent + self.estimate > self.gauge.ceiling

    @property
    def _has_had_last_answer(self) -> bool:
        key, checkpoint = self.facts.asked_to_wrap_up or ("", "")
        return key == self.gauge.key and checkpoint != self.facts.checkpoint

    @property
    def room_to_wrap_up(self) -> int:
        """A parked request goes out as it is, so each agent's last answer is the one after."""
        cost, family = self.cost, self.facts.family
        room = cost.tight + (cost.input_under("tight") if cost.cold else cost.usual)
        room += self.output
        if family:
            room += family.siblings * (cost.usual + cost.summary)
            if family.parent:
                room += Estimate(family.parent, self.gauge.policy.prices, self.facts.now_ms).tight
        return room

    @property
    def _kept_from_the_rest(self) -> int:
        """More than is needed now, as the next request makes the context longer."""
        return self.room_to_wrap_up + self.cost.summary

    @property
    def fits_the_rest(self) -> bool:
        """Whether giving up the reserve would admit this request, and a last answer after it."""
        if not isinstance(self.gauge, Ceiling) or self.choice == Choice.REST:
            return False
        needed = self._worst(self.cost, "tight") + self._kept_from_the_rest
        return self.spent + needed <= self.gauge.ceiling

    @property
    def is_held_up(self) -> bool:
        if isinstance(self.gauge, Tally):
            return self.gauge.awaits
        return self.estimate > 0 and self.total > self.gauge.ceiling

    @property
    def is_landing(self) -> bool:
        """After the next request there may be no room for a last answer."""
        needed = self.spent + self._before_landing + self.landing
        return self.landing > 0 and (needed > self.gauge.ceiling or self.choice == Choice.WRAP_UP)

    @property
    def is_shared(self) -> bool:
        return not (isinstance(self.gauge, Ceiling) and self.gauge.own)

    @property
    def fits_without_reserve(self) -> bool:
        looks_ahead = self.estimate > 0 and self.lookahead == "safe" and not self.cost.cold
        needed = self._worst(self.cost, "tight") + self.for_parent
        return looks_ahead and self.spent + needed <= self.gauge.ceiling

    @property
    def fits_compacted(self) -> bool:
        """Whether compacting, and a request after it, would need less than this request does."""
        request, prices = self.facts.request, self.gauge.policy.prices
        if not (self.estimate and request.main and request.thread):
            return False
        smaller = NextRequest(request.models, request.thread, compacted=True)
        after = self._worst(Estimate(smaller, prices, self.facts.now_ms), "safe")
        needed = self.cost.tight + after
        return needed < self.estimate and self.spent + needed <= self.gauge.ceiling

    @property
    def to_compact(self) -> int:
        """What must be left for a compaction in this request's place."""
        facts, policy = self.facts, self.gauge.policy
        tokens = facts.request.new_tokens + COMPACTION_PROMPT
        cost = Estimate(replace(facts.request, new_tokens=tokens), policy.prices, facts.now_ms)
        if policy.lookahead != "safe":
            return cost.tight
        output = (facts.output_limit or facts.fixed_output) * cost.output_rate
        return max(cost.safe, cost.input_under("safe") + output)

    def has_reached(self, percent: float) -> bool:
        gauge = self.gauge
        warns = gauge.room if isinstance(gauge, Tally) else not self.refills
        return bool(warns) and (self.spent + self.ahead) * 10_000 >= gauge.ceiling * round(
            percent * 100
        )

    @property
    def refills(self) -> bool:
        return isinstance(self.gauge, Ceiling) and self.gauge.refills

    def _look_ahead(self, gauge: Ceiling, outlook: Outlook, *, lands: bool) -> None:
        facts, cost, family = outlook.facts, self.cost, outlook.facts.family
        usual = cost.under(self.lookahead) + outlook.unwritten
        self.estimate = self._worst(cost, self.lookahead) + outlook.unwritten
        self.output = self._output(cost) if self.estimate > usual else 0
        self.held = sum(hold.amount for hold in gauge.holds)
        likely = sum(min(hold.amount, usual) for hold in gauge.holds)
        if facts.has_mod and facts.action == Action.SPAWN:
            self.held = likely  # The mod makes its first request wait for the rest.
        if facts.action == Action.STOP_LOOP and not outlook.unwritten:
            self.estimate += outlook.cost.tight  # The answer just ended may not be written yet.
        self.ahead = likely + self.estimate
        if not lands:
            return
        self.landing = self._own_room(facts)
        if family and not gauge.own:
            likely = max(likely, family.siblings * usual)
            if family.parent and not gauge.subagents_only:
                takes_reports = Estimate(family.parent, gauge.policy.prices, facts.now_ms)
                self.for_parent = self._worst(takes_reports, self.lookahead)
            summaries = min(family.siblings * cost.summary, gauge.ceiling // _MOST_SIBLINGS_PART)
            self.landing += summaries + self.for_parent
        # Holds are worst cases: a wide fan-out's would otherwise end it as soon as it began.
        self._before_landing = min(likely, gauge.ceiling // _MOST_SIBLINGS_PART) + self.estimate

    def _allow_for_a_cap(self, gauge: Ceiling, outlook: Outlook) -> None:
        facts, cost = outlook.facts, self.cost
        siblings = facts.family.siblings if facts.family and not gauge.own else 0
        self.caps, self.spenders = True, 1 + max(siblings, len(gauge.holds))
        self.input = cost.input_under(self.lookahead) + outlook.unwritten
        if self.parks_all and facts.at_limit == "ask" and self.choice != Choice.REST:
            self.least_output = max(LEAST_OUTPUT, facts.usual_output)
        if gauge.policy.lookahead == "safe" and facts.thinking_budget >= self.least_output:
            self.least_output = facts.thinking_budget + 1
            self.output = self.least_output * cost.output_rate
        if facts.is_last_try and self.choice not in (Choice.REST, Choice.WRAP_UP):
            self.least_output = facts.output_limit
            self.output = self.least_output * cost.output_rate
        least = self.input + min(self.least_output, facts.output_limit) * cost.output_rate
        more, self.estimate = least - self.estimate, least
        if more > 0 and self.output:
            self.ahead, self._before_landing = self.ahead + more, self._before_landing + more

    def _worst(self, cost: Estimate, lookahead: str) -> int:
        output = self._output(cost)
        return max(cost.under(lookahead), output and cost.input_under(lookahead) + output)

    def _output(self, cost: Estimate) -> int:
        """What `safe` reserves for an output that cannot be capped. Hooks alone are no bound."""
        facts = self.facts
        if self.gauge.policy.lookahead != "safe":
            return 0
        whole = facts.fixed_output * cost.output_rate
        if not facts.has_mod:
            return min(whole, self.gauge.ceiling // MOST_OUTPUT_PART)
        return whole if facts.action in (Action.REQUEST, Action.SIDE) else 0

    def _own_room(self, facts: Facts) -> int:
        """What to keep back so that a last answer is still admitted after the next request."""
        cost, thread = self.cost, facts.request.thread
        after_a_miss = cost.safe + cost.summary
        # A miss is likely, or would strand what subagents have handed back.
        if (thread and thread.has_missed) or facts.subagents_wrapped_up:
            return after_a_miss
        room = cost.tight if self.lookahead == "tight" else min(2 * cost.tight, after_a_miss)
        # Under a small ceiling that would end the work as soon as it began.
        return max(min(room, self.gauge.ceiling // _MOST_LANDING_PART), 2 * cost.summary)
