"""What Claude Code says of a session's cost: its own total, the plan's windows, and who pays."""

from collections.abc import Mapping

from brake.base.clock import HOUR
from brake.base.money import from_usd
from brake.claude.settings import settings_sources
from brake.context import Call, Context
from brake.events.event import Event, ModEvent, Prompt, Response, SessionStart
from brake.state import plan, rises
from brake.state.paid import (
    FAST_MODE,
    PAID_MODEL,
    PROBABLY_PAID,
    SEES_HEADERS,
    UNCOVERED_MODEL,
    add_by_token,
    count_by_token,
    count_fast,
    count_past_plan,
    is_billed,
    is_full,
)
from brake.state.reported import record_total
from brake.state.session import MACHINE, SessionState


def take_total(call: Call, event: ModEvent) -> None:
    """Claude Code's own total, which alone has the side requests."""
    if usd := plan.amount(event.total_usd):
        now_ms = call.clock.now_ms()
        record_total(call.ledger, call.prices, call.session_id, from_usd(usd), now_ms, event.model)


def notice_key(call: Call, event: Event) -> None:
    """Note a session that pays by the token before its first response shows it."""
    env, login = call.config.env, call.state.get(plan.LOGIN)
    if login and login["keyed"] == plan.has_key(env):
        return
    # A key from the settings shows in no variable.
    if plan.has_key(env) or (
        isinstance(event, Prompt)
        and any(each.read().get("apiKeyHelper") for each in settings_sources(event.launch_dir))
    ):
        plan.note_login(call.ledger, call.session_id, env, "")
    elif login and not login["account"]:
        call.state.set(plan.LOGIN, None)  # It has been resumed without its key.


def count_payments(call: Call, event: Event) -> None:
    """Under the lock."""
    ledger, prices, session_id, now = call.ledger, call.prices, call.session_id, call.clock.now_ms()
    if isinstance(event, SessionStart) and event.source == "resume":
        # It may have gone on meanwhile under another login, and may now be set up otherwise.
        count_by_token(ledger, prices, session_id, now, paying=False)
        count_fast(ledger, prices, session_id, now, paying=False)
        rises.forget_mark(ledger, session_id)
        call.state.set(SEES_HEADERS, None)
    elif is_billed(ledger, session_id):
        count_by_token(ledger, prices, session_id, now, paying=True)
    elif call.config.extra_usage is not None:
        account = plan.account_of(ledger, session_id, call.config.env)
        if readings := plan.current_readings(ledger, account, now):
            count_fast(ledger, prices, session_id, now, paying=True)
        if is_full(readings):
            count_past_plan(ledger, prices, session_id, now, paying=True)


def take_plan(call: Call, event: Response) -> None:
    ledger, now, env = call.ledger, call.clock.now_ms(), call.config.env
    if event.aside or not any(event.tokens):
        return  # A compaction comes with no headers, and a failed request is billed to nothing.
    windows = plan.readings(event.windows, now)
    with ledger.transaction():
        if not event.windows and not event.is_overage:
            plan.note_login(ledger, call.session_id, env, "")
            count_past_plan(ledger, call.prices, call.session_id, now, paying=False)
            count_by_token(ledger, call.prices, call.session_id, now, paying=True)
            return
        # A model can have a window of its own, or no share in the plan.
        model = call.prices.rates(event.model, now).model
        has_room = all(used < 100 for used, _ in windows.values())
        is_overage = event.is_overage and not event.fast  # Fast mode is counted apart.
        is_models = (is_overage or event.is_past_plan) and has_room
        call.state.set(PAID_MODEL, now + HOUR if is_models else None, model)
        before = plan.model_readings(ledger, plan.account_of(ledger, call.session_id, env), now)
        own = {name: reading for name, reading in before.items() if plan.is_of(name, model)}
        if event.model_windows is not None:
            call.state.once(SEES_HEADERS)
        record_plan(
            call,
            windows,
            now,
            sent_ms=event.sent_ms,
            account_id=event.account_id,
            is_paid=is_overage or (is_models and not _had_room(own, now)),
        )
        if event.model_windows is not None:
            account = plan.account_of(ledger, call.session_id, env)
            plan.record_models(ledger, account, model, plan.readings(event.model_windows, now), now)


def record_plan(
    context: Context,
    windows: Mapping[str, tuple[float, int]],
    heard_ms: int,
    *,
    sent_ms: int | None = None,
    account_id: str | None = None,
    is_paid: bool = False,
) -> None:
    """Under the lock. `is_paid` is the server's own word on the latest request."""
    ledger, prices, session_id = context.ledger, context.prices, context.session_id
    state, now, env = context.state, context.clock.now_ms(), context.config.env
    before = plan.current_readings(ledger, plan.account_of(ledger, session_id, env), now)
    plan.record(
        ledger, session_id, env, windows, heard_ms=heard_ms, now_ms=now, account_id=account_id
    )
    account = plan.account_of(ledger, session_id, env)
    after = plan.current_readings(ledger, account, now)
    paying = is_paid or is_full(after) or now < max(state.all(PAID_MODEL).values(), default=0)
    is_paid |= is_full(after) and not _had_room(before, heard_ms) and now - heard_ms < plan.FRESH_MS
    latest = next(iter(ledger.requests(session_id, prices, 1)), None)
    is_fast, is_probably_paid = bool(latest and latest.fast), bool(state.get(PROBABLY_PAID))
    count_fast(ledger, prices, session_id, now, paying=True)
    found_paid = latest.cost if latest and is_paid and not is_fast else 0
    count_past_plan(ledger, prices, session_id, now, paying=paying, latest=found_paid)
    count_by_token(ledger, prices, session_id, now, paying=is_probably_paid)

    is_covered = not (is_paid or is_fast or is_probably_paid)
    report = rises.SessionReading(
        session_id, windows, min(sent_ms or heard_ms, heard_ms), is_covered
    )
    machine = SessionState(ledger, MACHINE)
    if rises.lay(ledger, prices, account, after, report, now):
        machine.set(UNCOVERED_MODEL, None, account)
        state.set(PROBABLY_PAID, None)
    elif latest and is_covered and not paying and not state.get(SEES_HEADERS):
        for spender, cost in rises.take_unexplained(ledger, account, latest.cost).items():
            add_by_token(ledger, spender, cost, now)
            machine.set(UNCOVERED_MODEL, prices.rates(latest.model, now).model, account)
            state.set(PROBABLY_PAID, True)


def note_fast_mode(context: Context, is_on: bool) -> None:
    """As the status line shows it."""
    thread = context.ledger.thread(context.session_id, "", context.prices)
    context.state.set(FAST_MODE, (is_on, thread.requests if thread else 0))


def _had_room(before: Mapping[str, plan.Reading], heard_ms: int) -> bool:
    """The request that fills a window began inside the plan."""
    is_fresh = any(heard_ms - reading["heard_ms"] < plan.FRESH_MS for reading in before.values())
    return is_fresh and not is_full(before)
