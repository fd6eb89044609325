"""`brake status`: the status line, which is also how Claude Code's own figures reach brake."""

from dataclasses import replace
from functools import partial

from brake._core import Ledger, LedgerError, digest
from brake.base.clock import Clock
from brake.base.diagnostics import to_stderr
from brake.base.money import dollars, from_usd
from brake.config.load import load_config
from brake.config.prices import load_prices
from brake.context import Context
from brake.events.event import Redraw
from brake.hooks.ledgers import Ledgers
from brake.hooks.readings import note_fast_mode, record_plan
from brake.limits.gauges import view_gauges
from brake.limits.rules import under_its_own_rules
from brake.overview.gauges import waiting_agents
from brake.overview.status_line import Part, Rank, cache_part, fitted, limit_parts, waiting_part
from brake.state import controls, plan
from brake.state.paid import past_plan_in
from brake.state.periods import period_start
from brake.state.reported import record_total
from brake.state.session import MODEL, Note
from brake.state.spend import OfFamily, OfPeriod, estimated_models, spent

_RECORDED: Note[str] = Note("status")
"""A digest of what the status line last recorded, so that an idle one writes nothing."""

_READING_MS = 500
_WAIT_MS = 1000
# A response this recent that brought no window was billed to a key. An older one may be resumed.
_ANSWERED_MS = 30_000


def draw_status_line(event: Redraw, ledgers: Ledgers, clock: Clock) -> str:
    config = load_config(event.launch_dir, event.env)

    context_on = partial(
        Context, session_id=event.session_id, config=config, prices=load_prices(config), clock=clock
    )
    try:
        with ledgers.borrow() as ledger:
            ledger.give_up_after(_WAIT_MS)
            # With no time left, reading other sessions is left to the hooks.
            context = context_on(ledger=ledger, deadline_ms=clock.now_ms())
            if event.session_id:
                _record(context, event)
            return _line(under_its_own_rules(context), event)
    except (LedgerError, OSError) as error:
        to_stderr(f"brake: {error}")
        blank = context_on(ledger=Ledger(None), deadline_ms=clock.now_ms())
        return _line(blank, event, has_ledger=False)


def _line(context: Context, event: Redraw, *, has_ledger: bool = True) -> str:
    ledger, prices, config = context.ledger, context.prices, context.config
    session_id, total, now = context.session_id, _total(event), context.deadline_ms
    gauges, today = view_gauges(context)[0], None
    if has_ledger:
        today = spent(ledger, prices, OfPeriod(period_start("day", now), now, None)).total
    if has_ledger and session_id:
        total = spent(ledger, prices, OfFamily(session_id)).total
    else:
        # Claude Code's own total is all there is. Without the ledger other limits would read 0.
        own = [replace(gauge, spent=total or 0) for gauge in gauges if gauge.name == "session"]
        gauges = own + [gauge for gauge in gauges if has_ledger and gauge.name != "session"]
    windows = {key: used for key, (used, _) in plan.readings(event.windows, now).items()}
    paid = past_plan_in(ledger, session_id)
    who, colon, why = waiting_part(waiting_agents(ledger, session_id)).partition(":")
    parts = [
        *limit_parts(total, today, gauges, windows, config.warn_at, now),
        Part(Rank.PAID, f"{dollars(paid)} paid" if paid else ""),
        Part(Rank.PAID, "estimated" if estimated_models(ledger, prices, session_id) else ""),
        Part(Rank.CACHE, cache_part(ledger, prices, session_id, now)),
        Part(Rank.WAITING, who, colon + why),
        Part(Rank.PAUSED, "paused" if controls.is_paused() else ""),
        Part(Rank.TROUBLE, "brake config invalid" if config.problems else ""),
        Part(Rank.TROUBLE, "" if has_ledger else "brake ledger failed"),
    ]
    return fitted(parts, event.env)


def _record(context: Context, event: Redraw) -> None:
    ledger, prices, state, session_id = (
        context.ledger,
        context.prices,
        context.state,
        event.session_id,
    )
    now, total = context.clock.now_ms(), _total(event)
    if event.transcript_path:
        ledger.read_session(event.transcript_path, session_id, _READING_MS)
    usage, windows = ledger.session_usage(session_id, prices), plan.readings(event.windows, now)
    cost = sum(row.cost for row in usage)
    news = digest(ascii((total, cost, windows, event.model, event.fast_mode)))
    if state.get(_RECORDED) == news:
        return
    # An idle terminal redraws every few seconds, which must not make it the latest session.
    known = ledger.session(session_id)
    if not known or not known.seen_ms:
        ledger.see_session(session_id, event.transcript_path, context.config.root, now)
    if total is not None:
        record_total(ledger, prices, session_id, total, now, event.model)
    heard_ms = min(now, max((row.last_ms for row in usage), default=now))
    is_on_key = bool(usage) and now - heard_ms < _ANSWERED_MS and not event.windows
    with ledger.transaction():
        if windows:
            record_plan(context, windows, heard_ms)
        elif is_on_key and state.get(plan.LOGIN) is None:
            plan.note_login(ledger, session_id, context.config.env, "")
        if event.fast_mode is not None:
            note_fast_mode(context, event.fast_mode)
        if event.model:
            state.set(MODEL, event.model)
        state.set(_RECORDED, news)


def _total(event: Redraw) -> int | None:
    return None if (usd := plan.amount(event.total_usd)) is None else from_usd(usd)
