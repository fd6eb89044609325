"""Percent of a subscription's 5-hour and 7-day windows."""

from __future__ import annotations

import time

from brake.budget.gauge import Gauge
from brake.plan import WINDOWS, fresh_reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.hooks.checkpoint import Checkpoint


def gauges(point: Checkpoint) -> list[Gauge]:
    call, found = point.call, []
    for key, (_, _, window) in WINDOWS.items():
        if getattr(call.config, key) is None:
            continue
        if reading := fresh_reading(call.ledger, key, point.now_ms):
            found.append(_gauge(point, key, *reading))
        # The status line learns of the plan with the first response.
        elif point.thread or not call.interactive:
            call.warn_once(
                key,
                f"brake has no fresh reading of the plan's {window} window, so {key} is not "
                "checked. Readings come from the status line of a subscriber's terminal session.",
            )
    return found


def _gauge(point: Checkpoint, key: str, used: float, resets_ms: int) -> Gauge:
    config = point.call.config
    limit: float = getattr(config, key)
    from_user = limit == getattr(config.machine, key)

    def lift(_: int) -> str:
        from brake.hooks.lifting import by_setting

        resets = time.strftime("%a %H:%M", time.localtime(resets_ms // 1000))
        wait = f"wait for the window to reset{f' ({resets})' if resets_ms else ''}"
        higher = min(100, int(used) + 10) if used < 100 else "none"
        return by_setting(key, higher, None if from_user else config.root, wait)

    gauge = Gauge(key, key, round(limit * 100), round(used * 100), lift)
    gauge.state = f"{used:g}% of the plan's {WINDOWS[key][2]} window is used; {key} is {limit:g}%."
    gauge.enforced = (config.machine if from_user else config).mode != "warn"
    gauge.period = str(resets_ms)
    return gauge
