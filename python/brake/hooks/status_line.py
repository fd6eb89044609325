"""`brake status`: the status line, which is also how Claude Code's own figures reach brake."""

from __future__ import annotations

import sys

from brake._core import Ledger, LedgerError, parse_json
from brake.base.clock import now_ms
from brake.base.money import dollars, from_usd
from brake.config.load import load_for_process
from brake.config.prices import load_prices
from brake.events.event import Event, launch_dir
from brake.hooks.main import finish
from brake.hooks.status_record import updated_ledger
from brake.install.status_line import chain
from brake.overview.gauges import session_gauges, waiting_agents
from brake.overview.status_line import cache_part, limit_parts, waiting_part
from brake.state import controls, plan
from brake.state.extra_usage import paid_by
from brake.state.spend import Spend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from brake.budget.gauge import Gauge

WHAT_IT_IS = b"`brake status` is Claude Code's status line. For your limits, run `brake`.\n"


def run_status_line(
    arguments: list[str], read: Callable[[], tuple[bytes, bool]]
) -> tuple[int, bytes]:
    data, fields = b"", None
    try:
        data = read()[0]
        if not data.strip():
            return (
                0,
                WHAT_IT_IS,
            )
        fields = parse_json(data)
    except ValueError as error:
        print(f"brake: the status line's input cannot be read: {error}", file=sys.stderr)
    event = Event({**(fields if isinstance(fields, dict) else {}), "hook_event_name": "StatusLine"})
    project = event.mapping("workspace").get("project_dir")
    folder = launch_dir(project if isinstance(project, str) else event.text("cwd"))
    theirs = chain.start(arguments, folder, data)
    if chain.is_inner():
        return 0, theirs().encode(errors="replace")
    config = load_for_process(folder)
    usd = event.mapping("cost").get("total_cost_usd")
    spent = from_usd(usd) if usd is not None and plan.is_amount(usd) else None
    ledger, estimated, cache, paid, now = None, False, "", 0, now_ms()
    gauges: list[Gauge] = []
    waiting: dict[str, str] = {}
    try:
        ledger, prices = updated_ledger(config, event, spent), load_prices(config)
        if event.session_id:
            spent = Spend(ledger, prices, event.session_id).total
            estimated = any(row.estimated for row in ledger.session_usage(event.session_id, prices))
        # Reading other sessions is left to the hooks, so that an idle line writes nothing.
        gauges = session_gauges(ledger, prices, config, event.session_id, 0)[0]
        waiting = waiting_agents(ledger, event.session_id)
        paid = paid_by(ledger, event.session_id)
        cache = cache_part(ledger, prices, event.session_id, now)
    except (LedgerError, OSError) as error:
        print(f"brake: {error}", file=sys.stderr)
        gauges = session_gauges(Ledger(None), load_prices(config), config, event.session_id, 0)[0]
    readings = plan.readings(event.mapping("rate_limits"), now)
    windows = {key: used for key, (used, _) in readings.items()}
    parts = [
        *limit_parts(spent, gauges, windows, config.warn_at, now),
        f"{dollars(paid)} paid" if paid else "",
        "estimated" if estimated else "",
        cache,
        waiting_part(waiting),
        "paused" if controls.is_paused() else "",
        "brake config invalid" if config.problems else "",
    ]
    lines = [theirs(), " · ".join(filter(None, parts))]
    return finish(("\n".join(filter(None, lines)) + "\n").encode(errors="replace"), ledger)
