"""A subscription's limits: its windows, the week's pace, and what is paid past the plan."""

from collections.abc import Callable, Iterator

from brake.base.clock import HOUR, MINUTE, local_time
from brake.base.money import DOLLAR
from brake.budget.facts import Action, Facts
from brake.budget.gauge import Ceiling, Gauge, Tally
from brake.context import Call
from brake.events.event import ModEvent, Prompt
from brake.limits.limit import Checkpoint, Limit, by_raising
from brake.limits.rules import Rule
from brake.limits.session import default_ceilings_notice
from brake.state import controls, plan
from brake.state.paid import PAID_MODEL, is_full, past_plan_this_month
from brake.state.periods import period_end
from brake.state.plan import FRESH_MS, LENGTH_MS, WINDOWS, Reading, ends_ms
from brake.state.session import Note

_REFRESH: Note[tuple[int, int]] = Note("plan_refresh")
"""The main agent's number of requests at a typed prompt that may refresh a reading, and when."""

_SCOPE = controls.period_scope(None)
_WEEK_MS = LENGTH_MS["plan_7d"]
# What a request adds to a window cannot be estimated, so the last answer gets a fixed room.
_LANDING_POINTS = 3
# A point of the week is many requests, and a pace allows only a few points.
_PACE_LANDING = 50
# The server's percentages are whole numbers, and a response old.
_LEAST_MARGIN = 2


class _OnAPlan(Limit):
    """Whose readings bind a session, and saying so when none does."""

    _call: Call | None = None

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        self._call, event = call, call.event
        if isinstance(event, Prompt) and event.interactive and not event.is_notification:
            call.state.set(_REFRESH, (look().requests_made, call.clock.now_ms()))

    def prepare(self) -> None:
        context, now_ms = self.context, self.context.clock.now_ms()
        self.raised = controls.raises(_SCOPE, now_ms)
        env = context.config.env if self._call else None
        self.account = plan.account_of(context.ledger, context.session_id, env)
        self.readings = plan.current_readings(context.ledger, self.account, now_ms)

    def reading(self, point: Checkpoint, key: str, window: str) -> Reading | None:
        """The user is told if `key` goes unchecked for want of it."""
        call, reading, notices = self._call, self.readings.get(window), self.subject.notices
        if not self.account:
            no_plan = "brake: this session is on no plan, so no plan limit binds."
            notices["no plan"] = default_ceilings_notice(self.subject) or no_plan
            return None
        if not call or call.mod or (reading and point.now_ms - reading["heard_ms"] < FRESH_MS):
            return reading
        thread = point.thread
        if reading:
            # An idle terminal's figure is still a floor, but it misses this agent's requests.
            missing = bool(thread and thread.previous_ms - reading["heard_ms"] >= FRESH_MS)
        else:
            # The status line learns of the plan with the first response.
            missing = bool(thread) or not call.event.interactive
        if missing:
            notices[key] = (
                f"brake has no fresh reading of the plan's {WINDOWS[window][2]} window, so "
                f"{key} may be passed. Readings come from brake's mod or the status line."
            )
        return reading

    def refreshes(self, point: Checkpoint, reading: Reading) -> bool:
        """Whether a typed prompt gets one request past an old reading, to bring a new one.

        The user may have changed account or plan since, which only a response can tell.
        """
        call, facts, now = self._call, point.facts, point.now_ms
        if not (call and facts) or facts.action != Action.REQUEST or call.event.agent_id:
            return False
        event, typed = call.event, call.state.get(_REFRESH)
        is_typed = isinstance(event, Prompt) and event.interactive and not event.is_notification
        if now - reading["heard_ms"] < FRESH_MS or not (is_typed or isinstance(event, ModEvent)):
            return False
        if not (typed and typed[0] == facts.requests_made and now - typed[1] < MINUTE):
            return False
        self.subject.notices[f"refresh {reading['heard_ms']}"] = (
            f"brake: the plan's last reading, {reading['used']:g}%, is old. This prompt gets "
            "one request to refresh it, which is paid if a window is full by now."
        )
        return True


class PlanWindows(_OnAPlan):
    KEYS = (*WINDOWS, "plan_pace")

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        for rule in self.rules():
            is_window = rule.key in WINDOWS
            reading = self.reading(point, rule.key, rule.key if is_window else "plan_7d")
            gauge = (self._window if is_window else self._pace)(rule, reading, point.now_ms)
            if not (reading and gauge.spent >= gauge.ceiling and self.refreshes(point, reading)):
                yield gauge

    def _window(self, rule: Rule, reading: Reading | None, now_ms: int) -> Tally:
        key, raised = rule.key, self.raised.get(rule.key, 0)
        used, resets_ms = (reading["used"], reading["resets_ms"]) if reading else (0, 0)
        limit = rule.value + raised / 100
        # Past 100% lies paid usage, which is advised only once there is nothing else.
        points = (min(100, int(used) + 10) if used < 100 else used + 10) - limit
        return Tally(
            key,
            rule.policy,
            round(limit * 100),
            round(used * 100),
            self._lift(key, points, "the window to reset", resets_ms),
            state=f"{_standing(key, used).removesuffix('.')}; {key} is {limit:g}%.",
            unit="percent",
            period=str(resets_ms),
            resets_ms=resets_ms,
            room=_LANDING_POINTS * 100,
            known=bool(reading),
            raised=raised,
            add=self.raiser(_SCOPE, key, resets_ms or now_ms + HOUR),
        )

    def _pace(self, rule: Rule, reading: Reading | None, now_ms: int) -> Tally:
        """It counts the points ahead of an even pace, which are negative when behind."""
        key, raised = rule.key, self.raised.get(rule.key, 0)
        used, resets_ms = (reading["used"], reading["resets_ms"]) if reading else (0, 0)
        limit, began_ms = rule.value + raised / 100, resets_ms - _WEEK_MS
        even = max(0, round(100 * (now_ms - began_ms) / _WEEK_MS, 1)) if resets_ms else 0
        ahead = round(used - even, 1)
        caught_up_ms = min(resets_ms, began_ms + int((used - limit + 0.1) / 100 * _WEEK_MS))
        return Tally(
            key,
            rule.policy,
            round(limit * 100),
            round(ahead * 100),
            self._lift(key, ahead - limit + 5, "the week to catch up", caught_up_ms),
            state=f"{used:g}% of the plan's 7-day window is used, where an even pace would have "
            f"used {even:g}%; {key} allows {limit:g} points more.",
            unit="percent",
            period=str(resets_ms),
            resets_ms=caught_up_ms if ahead >= limit else resets_ms,
            room=_PACE_LANDING,
            known=bool(resets_ms),
            raised=raised,
            add=self.raiser(_SCOPE, key, resets_ms or now_ms + HOUR),
        )

    def _lift(self, key: str, points: float, awaited: str, at_ms: int) -> Callable[[int], str]:
        def lift(_: int) -> str:
            raising = by_raising(self.context, key, max(1, int(points)) * DOLLAR)
            return f"{raising} Or wait for {awaited}{f' ({local_time(at_ms)})' if at_ms else ''}."

        return lift


class ExtraUsage(_OnAPlan):
    """Dollars a month that are really paid past the plan. It binds only as a window fills."""

    KEYS = ("extra_usage",)

    def gauges(self, point: Checkpoint) -> Iterator[Gauge]:
        self.reading(point, "extra_usage", "plan_5h" if "plan_5h" in self.readings else "plan_7d")
        if self.account and not self.readings and point.facts and not point.facts.request.thread:
            self.subject.notices["first reading"] = (
                "brake has no reading of the plan yet. If a window is full, the request that "
                "brings one is paid."
            )
        why, until_ms = self._why_paid(point)
        for rule in self.rules():
            paid = past_plan_this_month(self.context.ledger, point.now_ms, rule.billing_day)
            ceiling = self._ceiling(point, rule, paid, why, until_ms)
            if why or not point.facts:
                yield ceiling
            elif paid >= ceiling.ceiling and point.facts.at_limit == "wrap_up":
                yield from self._landings(point, rule)

    def _why_paid(self, point: Checkpoint) -> tuple[str, int]:
        """Why the next request could be paid, if it could, and until when."""
        found = [
            (f"{_standing(key, r['used'])} The next request could be paid, and", ends_ms(r))
            for key, r in self.readings.items()
            if r["used"] >= _edge(point, r) and (is_full({key: r}) or not self.refreshes(point, r))
        ]
        context, now = self.context, point.now_ms
        if self.account and (paid_models := context.state.all(PAID_MODEL)):
            thread = point.thread or context.ledger.thread(context.session_id, "", context.prices)
            named = point.facts.request.models if point.facts else ()
            for model in named or ([thread.latest.model] if thread else []):
                if (until_ms := paid_models.get(context.prices.rates(model, now).model, 0)) > now:
                    found.append(("The plan does not cover this model now, and", until_ms))
        return max(found, key=lambda each: each[1], default=("", 0))

    def _ceiling(
        self, point: Checkpoint, rule: Rule, paid: int, why: str, until_ms: int
    ) -> Ceiling:
        raised = self.raised.get(rule.key, 0)
        month_ends_ms = period_end("month", point.now_ms, billing_day=rule.billing_day)
        otherwise = f"That money is really paid. Or wait for the plan ({local_time(until_ms)})."
        return Ceiling(
            rule.key,
            rule.policy,
            rule.amount + raised,
            paid,
            self.lifter(rule.key, raised, otherwise),
            title="ceiling on extra usage this month",
            holds=point.holds,
            period=f"{month_ends_ms}:{until_ms}",
            resets_ms=until_ms or month_ends_ms,
            raised=raised,
            add=self.raiser(_SCOPE, rule.key, month_ends_ms),
            binds=bool(why),
            cause=why,
        )

    def _landings(self, point: Checkpoint, rule: Rule) -> Iterator[Tally]:
        """With nothing left to pay, a last answer must fit inside the plan. These never refuse."""
        for key, reading in self.readings.items():
            if reading["used"] < (edge := _edge(point, reading)):
                yield Tally(
                    rule.key,
                    rule.policy,
                    int(edge * 100) + 1,
                    int(reading["used"] * 100),
                    str,
                    state=f"{_standing(key, reading['used'])} {rule.key} allows nothing past it.",
                    unit="none",
                    key=f"{rule.key}:{key}:{reading['resets_ms']}",
                    room=int(max(_LANDING_POINTS, 1.5 * reading.get("step", 0)) * 100),
                )


def _edge(point: Checkpoint, reading: Reading) -> float:
    """The percentage from which this request and those in flight could fill the window."""
    return 100 - max(_LEAST_MARGIN, reading.get("step", 0) * (1 + len(point.holds)))


def _standing(key: str, used: float) -> str:
    return f"{used:g}% of the plan's {WINDOWS[key][2]} window is used."
