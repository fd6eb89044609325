"""What Claude Code says of a session's cost: its own total, the plan's windows, and who pays."""

from collections.abc import Mapping

from brake.base.clock import HOUR
from brake.base.money import from_usd
from brake.claude.settings import settings_sources
from brake.context import Call, Context
from brake.events.event import Event, ModEvent, Prompt, Response, SessionStart
from brake.state import plan
from brake.state.paid import PAID_MODEL, count_by_token, count_past_plan, is_full
from brake.state.reported import record_total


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
    ledger, session_id, now = call.ledger, call.session_id, call.clock.now_ms()
    if isinstance(event, SessionStart) and event.source == "resume":
        count_by_token(ledger, call.prices, session_id, now, paying=False)
    elif plan.pays_by_token(ledger, session_id):
        count_by_token(ledger, call.prices, session_id, now, paying=True)
    elif call.config.extra_usage is not None:
        account = plan.account_of(ledger, session_id, call.config.env)
        if is_full(plan.current_readings(ledger, account, now)):
            count_past_plan(ledger, call.prices, session_id, now, paying=True)


def take_plan(call: Call, event: Response) -> None:
    ledger, now = call.ledger, call.clock.now_ms()
    if event.aside or not any(event.tokens):
        return  # A compaction comes with no headers, and a failed request is billed to nothing.
    windows = plan.readings(event.windows, now)
    with ledger.transaction():
        if not event.windows and not event.is_overage:
            plan.note_login(ledger, call.session_id, call.config.env, "")
            count_past_plan(ledger, call.prices, call.session_id, now, paying=False)
            count_by_token(ledger, call.prices, call.session_id, now, paying=True)
            return
        # A model can have a window of its own, or no share in the plan.
        has_room = all(used < 100 for used, _ in windows.values())
        is_models = (event.is_overage or event.is_past_plan) and has_room
        model = call.prices.rates(event.model, now).model
        call.state.set(PAID_MODEL, now + HOUR if is_models else None, model)
        is_paid = event.is_overage or is_models
        record_plan(call, windows, now, account_id=event.account_id, is_paid=is_paid)


def record_plan(
    context: Context,
    windows: Mapping[str, tuple[float, int]],
    heard_ms: int,
    *,
    account_id: str | None = None,
    is_paid: bool = False,
) -> None:
    """Under the lock. `is_paid` is the server's own word on the latest request."""
    ledger, prices, session_id = context.ledger, context.prices, context.session_id
    now, env = context.clock.now_ms(), context.config.env
    before = plan.current_readings(ledger, plan.account_of(ledger, session_id, env), now)
    plan.record(
        ledger, session_id, env, windows, heard_ms=heard_ms, now_ms=now, account_id=account_id
    )
    after = plan.current_readings(ledger, plan.account_of(ledger, session_id, env), now)
    paying = (
        is_paid or is_full(after) or now < max(context.state.all(PAID_MODEL).values(), default=0)
    )
    # The request that fills a window began inside the plan.
    had_room = not is_full(before) and any(
        heard_ms - reading["heard_ms"] < plan.FRESH_MS for reading in before.values()
    )
    latest = 0
    if is_paid or (is_full(after) and not had_room and now - heard_ms < plan.FRESH_MS):
        latest = sum(request.cost for request in ledger.requests(session_id, prices, 1))
    count_past_plan(ledger, prices, session_id, now, paying=paying, latest=latest)
    count_by_token(ledger, prices, session_id, now, paying=False)
