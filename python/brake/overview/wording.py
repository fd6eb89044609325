"""A gauge in a few words, the same in every view."""

from __future__ import annotations

import time

from brake.base.clock import DAY
from brake.base.money import dollars
from brake.budget.gauge import Tally
from brake.overview.gauges import fullness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from brake.budget.gauge import Gauge

_RED, _YELLOW = "31", "33"


def label_of(gauge: Gauge) -> str:
    return gauge.name.replace("machine_", "")


def figure(gauge: Gauge, amount: int) -> str:
    """An amount in the gauge's unit."""
    if not isinstance(gauge, Tally):
        return dollars(amount)
    # A week that is behind its pace has used none of the lead that `plan_pace` allows.
    return f"{max(0, amount) / 100:g}%" if gauge.unit == "percent" else f"{amount:,}"


def colour(gauge: Gauge, warn_at: float) -> str:
    """A terminal's code; empty while the limit is far."""
    full = fullness(gauge)
    return _RED if full >= 1 else _YELLOW if full * 100 >= warn_at else ""


def moment(at_ms: int, now_ms: int) -> str:
    """`14:05` today, `Thu 14:05` within a week, else `Jan 1`."""
    if not at_ms:
        return ""
    at, now = (time.localtime(ms // 1000) for ms in (at_ms, now_ms))
    if at[3:5] == (0, 0) and at_ms > now_ms and time.localtime(at_ms // 1000 - 60)[:3] == now[:3]:
        return "midnight"
    if abs(at_ms - now_ms) >= 6 * DAY:
        return f"{time.strftime('%b', at)} {at.tm_mday}"
    return time.strftime("%H:%M" if at[:3] == now[:3] else "%a %H:%M", at)


def mode_note(unenforced: Sequence[str], names: Iterable[str]) -> str:
    """A project's `mode` is not that of the machine's limits, nor of a run's or a team's."""
    if not unenforced:
        return ""
    if not (enforced := [name for name in names if name not in unenforced]):
        return "The mode is warn: brake reports what it would stop, and stops nothing."
    warned, held = (
        ", ".join(each).replace("machine_", "machine ") for each in (unenforced, enforced)
    )
    return f"The mode is warn for {warned}: brake only reports. It still stops at {held}."
