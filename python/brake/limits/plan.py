"""A subscription's limits: its windows, the week's pace, and what is paid past the plan."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from brake._core import Hold
from brake.base.clock import HOUR, MINUTE, local_time
from brake.base.money import DOLLAR, dollars
from brake.base.text import printable
from brake.budget.estimate import LEAST_OUTPUT
from brake.budget.facts import Action, Facts
from brake.budget.gauge import Ceiling, Gauge, Tally
from brake.claude.settings import settings_sources
from brake.context import Call
from brake.events.event import ModEvent, Prompt
from brake.limits.limit import Checkpoint, Limit, by_raising
from brake.limits.rules import Rule
from brake.limits.run import runs_of
from brake.limits.session import default_ceilings_notice
from brake.state import controls, plan
from brake.state.mod import is_open_request
from brake.state.nesting import ancestors
from brake.state.paid import (
    FAST_MODE,
    PAID_MODEL,
    PROBABLY_PAID,
    SEES_HEADERS,
    UNCOVERED_MODEL,
    is_full,
    past_plan_this_month,
)
from brake.state.periods import period_end
from brake.state.plan import FRESH_MS, LENGTH_MS, WINDOWS, Reading, ends_ms
from brake.state.points import Points, counted, figure, session_points, split_of_window, total_of
from brake.state.session import MACHINE, Note, SessionState
from brake.state.spend import family

_REFRESH: Note[tuple[int, int]] = Note("plan_refresh")
"""The main agent's number of requests at a prompt that may renew a reading, and when."""
_POINTS_BEFORE: Note[float] = Note("points_before:")
"""By run, the points of the week that the session had used when it joined."""

_SCOPE = controls.period_scope(None)
_WEEK_MS = LENGTH_MS["plan_7d"]
# What a request adds to a window cannot be estimated, so the last answer gets a fixed room.
_LANDING_POINTS = 3
# A point of the week is many requests, and a pace allows only a few points.
_PACE_LANDING = 50
# The server's percentages are whole numbers, and a response old.
_LEAST_MARGIN = 2
_NEAR_FULL = 90


class _OnAPlan(Limit):
    """Whose readings bind a session, and saying so when none does."""

    _call: Call | None = None

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        self._call, event = call, call.event
        if isinstance(event, Prompt) and not event.is_notification:
            call.state.set(_REFRESH, (look().requests_made, call.clock.now_ms()))
        if self.subject.action == Action.REQUEST:
            self._follow_uncovered_model(call, look)

    def _follow_uncovered_model(self, call: Call, look: Callable[[], Facts]) -> None:
        """That a model is paid for is a guess, so it meets only the ceilings of a key."""
        account = plan.account_of(call.ledger, call.session_id, call.config.env)
        model = SessionState(call.ledger, MACHINE).get(UNCOVERED_MODEL, account)
        is_on_it = bool(model) and model in self.models(look()) and not call.state.get(SEES_HEADERS)
        if is_on_it != bool(call.state.get(PROBABLY_PAID)) and not call.event.agent_id:
            call.state.set(PROBABLY_PAID, is_on_it or None)
        if model and is_on_it:
            rules = [r for own in self.subject.rules.values() for r in own if r.by_token]
            listed = ", ".join(f"{rule.key} {dollars(rule.amount)}" for rule in rules)
            ceilings = f"these ceilings: {listed}" if rules else "your dollar ceilings"
            self.subject.notices["probably paid"] = (
                f"brake: requests to {printable(model)} have cost far more than a point of your "
                "plan does, and moved no window, so they are probably paid. That is a guess, so "
                f"they meet only {ceilings}. `/usage` shows what you pay."
            )

    def prepare(self) -> None:
        context, now_ms = self.context, self.context.clock.now_ms()
        self.raised = controls.raises(_SCOPE, now_ms)
        env = context.config.env if self._call else None
        self.account = plan.account_of(context.ledger, context.session_id, env)
        self.readings = plan.current_readings(context.ledger, self.account, now_ms)
        self._of_models = plan.model_readings(context.ledger, self.account, now_ms)

    def models(self, facts: Facts | None) -> list[str]:
        """Those that the next request may go to, as the price table names them."""
        context, request = self.context, facts.request if facts else None
        named = request.models if request else ()
        if not named:
            thread = request and request.thread
            thread = thread or context.ledger.thread(context.session_id, "", context.prices)
            named = [thread.latest.model] if thread else []
        return [context.prices.rates(model, context.clock.now_ms()).model for model in named]

    def own_windows(self, point: Checkpoint) -> dict[str, Reading]:
        """By model or family, the weekly windows of their own that the next request counts in."""
        models = self.models(point.facts) if self._of_models else ()
        return {
            owner: reading
            for owner, reading in self._of_models.items()
            if any(plan.is_of(owner, model) for model in models)
        }

    def going_first(self, rule: Rule, *, awaits: bool, small: bool) -> Tally:
        """For a request that could bring a reading. It refuses nothing."""
        return Tally(
            rule.key,
            rule.policy,
            1,
            0,
            lambda _: "",
            state="Another request is bringing a new reading of the plan.",
            unit="none",
            key=f"{rule.key}:reading",
            awaits=awaits,
            most_output=LEAST_OUTPUT if small else 0,
        )

    def in_flight(self, point: Checkpoint) -> list[Hold]:
        """The other requests on this account whose responses the mod will report."""
        call = self._call
        if not (call and isinstance(call.event, ModEvent)):
            return []
        return [
            hold
            for hold in point.holds
            if is_open_request(hold)
            and plan.account_of(call.ledger, hold.session_id) == self.account
        ]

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
                f"brake has no fresh reading of the plan's {WINDOWS[window]} window, so "
                f"{key} may be passed. Readings come from brake's mod or the status line."
            )
        return reading

    def refreshes(self, point: Checkpoint, reading: Reading) -> bool:
        """Whether a prompt gets one request past an old reading, to bring a new one.

        The window may have reset early, or the account changed, which only a response can tell.
        """
        call, facts, now = self._call, point.facts, point.now_ms
        if not (call and facts) or facts.action != Action.REQUEST or call.event.agent_id:
            return False
        event, typed = call.event, call.state.get(_REFRESH)
        is_typed = isinstance(event, Prompt) and not event.is_notification
        is_old = now - reading["heard_ms"] >= self._renews_after_ms()
        if not is_old or not (is_typed or isinstance(event, ModEvent)):
            return False
        if not (typed and typed[0] == facts.requests_made and now - typed[1] < MINUTE):
            return False
        self.subject.notices[f"refresh {reading['heard_ms']}"] = (
            f"brake: the plan's last reading, {reading['used']:g}%, is old. This prompt gets "
            "one request to refresh it, which is paid if a window is full by now."
        )
        return True

    def _renews_after_ms(self) -> int:
        """A script sends far more prompts than a person in the terminal."""
        event = self._call and self._call.event
        is_attended = isinstance(event, ModEvent) and event.attended
        return FRESH_MS if is_attended or (event and event.interactive) else HOUR

    def age(self, reading: Reading, now_ms: int) -> str:
        """A sentence for a refusal by a reading that is not fresh."""
        if now_ms - reading["heard_ms"] < FRESH_MS:
            return ""
        renews_ms = reading["heard_ms"] + self._renews_after_ms()
        when = f"after {local_time(renews_ms)}" if renews_ms > now_ms else "now"
        return f" That was read at {local_time(reading['heard_ms'])}; a prompt {when} renews it."


class PlanWindows(_OnAPlan):
    KEYS = (*WINDOWS, "plan_pace")

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        for rule in self.rules():
            is_window = rule.key in WINDOWS
            reading = self.reading(point, rule.key, rule.key if is_window else "plan_7d")
            window = rule.key
            for owner, own in self.own_windows(point).items() if window == "plan_7d" else ():
                if not reading or own["used"] > reading["used"]:
                    window, reading = owner, own
            if is_window:
                gauge = self._window(rule, window, reading, point.now_ms)
            else:
                gauge = self._pace(rule, reading, point.now_ms)
            if not (reading and gauge.spent >= gauge.ceiling):
                yield gauge
            elif self.refreshes(point, reading):
                yield self.going_first(rule, awaits=bool(self.in_flight(point)), small=True)
            else:
                gauge.state += self.age(reading, point.now_ms)
                yield gauge

    def _own_part(self, window: str, reading: Reading) -> str:
        """What this session has used of a window, in a sentence."""
        context = self.context
        agents = {
            agent_id: sum(points)
            for (session_id, agent_id), points in split_of_window(
                context.ledger, self.account, window, reading
            ).by_agent.items()
            if session_id == context.session_id
        }
        if not (own := sum(agents.values())):
            return ""
        return f" This session: about {counted(own)}{_of_them(own - agents.get('', 0))}."

    def _window(self, rule: Rule, window: str, reading: Reading | None, now_ms: int) -> Tally:
        key, raised = rule.key, self.raised.get(rule.key, 0)
        used, resets_ms = (reading["used"], reading["resets_ms"]) if reading else (0, 0)
        limit = rule.value + raised / 100
        # Past 100% lies paid usage, which is advised only once there is nothing else.
        points = (min(100, int(used) + 10) if used < 100 else used + 10) - limit
        is_near = window == key and used + _LANDING_POINTS > limit
        own_part = self._own_part(key, reading) if reading and is_near else ""
        return Tally(
            key,
            rule.policy,
            round(limit * 100),
            round(used * 100),
            self._lift(key, points, "the window to reset", resets_ms),
            state=f"{_standing(window, used).removesuffix('.')}; {key} is {limit:g}%.{own_part}",
            own_part=own_part.strip(),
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


class PlanPerSession(_OnAPlan):
    """The points of the week that a session may use with those it starts, or a `brake run`."""

    KEYS = ("plan_per_session",)

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        super().observe(call, look)
        for run in runs_of(call)[:1]:
            if call.state.get(_POINTS_BEFORE, run.token) is None:
                call.state.set(_POINTS_BEFORE, self._used(call.session_id).plan_7d, run.token)

    def prepare(self) -> None:
        super().prepare()
        context = self.context
        above = ancestors(context.ledger, context.session_id)
        self._head = above[-1].id if above else context.session_id
        self._run = next(iter(runs_of(context)), None)
        self._members = [each["session_id"] for each in self._run.members()] if self._run else []
        self._scope = self._run.token if self._run else self._head
        self.raised = controls.raises(self._scope)

    def gauges(self, point: Checkpoint) -> Iterator[Tally]:
        reading = self.reading(point, "plan_per_session", "plan_7d")
        ledger, whose = self.context.ledger, "session"
        used = sum(self._used(each.session_id).plan_7d for each in family(ledger, self._head))
        others = used - session_points(ledger, self._head).get("", Points()).plan_7d
        if run := self._run:
            in_run = sum(
                self._used(member).plan_7d
                - (SessionState(ledger, member).get(_POINTS_BEFORE, run.token) or 0)
                for member in self._members
            )
            if in_run > used:
                used, others, whose = in_run, 0, "run"
        for rule in self.rules():
            raised = self.raised.get(rule.key, 0)
            limit = round(rule.value * 100) + raised
            more = max(1, int(used - limit / 100 + rule.value / 2) + 1) * DOLLAR
            yield Tally(
                rule.key,
                rule.policy,
                limit,
                round(used * 100),
                partial(self._lift, more),
                state=f"This {whose} has used about {counted(used)} of the plan's 7-day window"
                f"{_of_them(others)}; {rule.key} is {limit / 100:g}.",
                unit="percent",
                room=min(_PACE_LANDING, limit // 5),
                known=bool(self.account and (reading or used)),
                raised=raised,
                add=self.raiser(self._scope, rule.key),
            )

    def _used(self, session_id: str) -> Points:
        return total_of(session_points(self.context.ledger, session_id).values())

    def _lift(self, amount: int, _: int) -> str:
        return by_raising(self.context, "plan_per_session", amount)


class ExtraUsage(_OnAPlan):
    """Dollars a month that are really paid past the plan: in fast mode, or as a window fills."""

    KEYS = ("extra_usage",)

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        super().observe(call, look)
        event = call.event
        if not isinstance(event, Prompt) or event.is_notification:
            return
        # With no status line, only the settings tell that `/fast` has turned it off.
        thread = call.ledger.thread(call.session_id, "", call.prices)
        seen = call.state.get(FAST_MODE)
        if thread and thread.latest.fast and not (event.interactive and seen):
            given = (each.read().get("fastMode") for each in settings_sources(event.launch_dir))
            is_on = next((value for value in given if value is not None), False) is True
            call.state.set(FAST_MODE, (is_on, thread.requests))

    def gauges(self, point: Checkpoint) -> Iterator[Gauge]:
        self.reading(point, "extra_usage", "plan_5h" if "plan_5h" in self.readings else "plan_7d")
        if self.account and not self.readings and point.facts and not point.facts.request.thread:
            self.subject.notices["first reading"] = (
                "brake has no reading of the plan yet. If a window is full, the request that "
                "brings one is paid."
            )
        windows = self.readings | self.own_windows(point)
        why, until_ms = self._why_paid(point, windows)
        for rule in self.rules():
            paid = past_plan_this_month(self.context.ledger, point.now_ms, rule.billing_day)
            ceiling = self._ceiling(point, rule, paid, why, until_ms)
            if why or not point.facts:
                yield ceiling
                continue
            left = ceiling.ceiling - paid
            if left <= 0 and point.facts.at_limit == "wrap_up":
                yield from self._landings(point, rule, windows)
            is_fresh = any(point.now_ms - r["heard_ms"] < FRESH_MS for r in self.readings.values())
            if (
                self.account
                and not is_fresh
                and point.facts.action in (Action.REQUEST, Action.SIDE)
            ):
                # A window may have filled meanwhile, so no more goes out than could be paid for.
                holds = [hold.amount for hold in self.in_flight(point)]
                is_near = left <= 0 and any(r["used"] >= _NEAR_FULL for r in windows.values())
                awaits = bool(holds) and sum(holds) >= left
                yield self.going_first(rule, awaits=awaits, small=is_near)

    def _is_fast(self, point: Checkpoint) -> bool:
        """Of the next request. Only its body tells for certain."""
        event, state = self._call and self._call.event, self.context.state
        if isinstance(event, ModEvent) and event.body:
            return event.body.fast
        thread, facts = point.thread, point.facts
        was_fast = bool(thread and thread.latest.fast)
        if not facts or facts.action == Action.SPAWN or self.subject.agent_id:
            return was_fast and bool(self.subject.agent_id)
        if facts.output_limit:  # The mod will show the body before it is sent.
            return was_fast and not facts.request.opens_turn
        is_on, after_requests = state.get(FAST_MODE) or (False, -1)
        return is_on if after_requests == facts.requests_made else was_fast

    def _why_paid(self, point: Checkpoint, windows: Mapping[str, Reading]) -> tuple[str, int]:
        """Why the next request could be paid, if it could, and until when: 0 for fast mode."""
        found = [
            (f"{_standing(key, r['used'])} The next request could be paid, and", ends_ms(r))
            for key, r in windows.items()
            if r["used"] >= _edge(point, r) and (is_full({key: r}) or not self.refreshes(point, r))
        ]
        context, now = self.context, point.now_ms
        if self.account and (paid_models := context.state.all(PAID_MODEL)):
            for model in self.models(point.facts):
                if (until_ms := paid_models.get(model, 0)) > now:
                    found.append(("The plan does not cover this model now, and", until_ms))
        if self.account and self._is_fast(point):
            found.append(("No plan covers fast mode, and", 0))
        return max(found, key=lambda each: each[1], default=("", 0))

    def _ceiling(
        self, point: Checkpoint, rule: Rule, paid: int, why: str, until_ms: int
    ) -> Ceiling:
        raised = self.raised.get(rule.key, 0)
        month_ends_ms = period_end("month", point.now_ms, billing_day=rule.billing_day)
        way = f"wait for the plan ({local_time(until_ms)})" if until_ms else "turn off `/fast`"
        otherwise = f"That money is really paid. Or {way}."
        return Ceiling(
            rule.key,
            rule.policy,
            rule.amount + raised,
            paid,
            self.lifter(rule.key, raised, otherwise),
            title="extra_usage ceiling of this month",
            holds=point.holds,
            period=f"{month_ends_ms}:{until_ms}",
            resets_ms=until_ms or month_ends_ms,
            raised=raised,
            add=self.raiser(_SCOPE, rule.key, month_ends_ms),
            binds=bool(why),
            cause=why,
        )

    def _landings(
        self, point: Checkpoint, rule: Rule, windows: Mapping[str, Reading]
    ) -> Iterator[Tally]:
        """With nothing left to pay, a last answer must fit inside the plan. These never refuse."""
        for key, reading in windows.items():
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


def _standing(window: str, used: float) -> str:
    """`window` is a config key, or the model or family that has a weekly window of its own."""
    if window in WINDOWS:
        return f"{used:g}% of the plan's {WINDOWS[window]} window is used."
    return f"{used:g}% of the plan's 7-day window for {printable(window)} is used."


def _of_them(subagents: float) -> str:
    return f", {figure(subagents)} of them subagents" if subagents >= 0.05 else ""
