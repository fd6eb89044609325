"""Numbers as people read them, and the notes that go with them."""

from collections.abc import Sequence

from brake._core import Usage
from brake.base.clock import HOUR, MINUTE
from brake.base.money import CENT, dollars
from brake.base.text import plural, printable

ESTIMATE_MARK = "~"


def marked_dollars(amount: int, rows: Sequence[Usage]) -> str:
    """An amount that comes from `rows`, marked if any of them is an estimate."""
    is_unsure = any(row.estimated or row.unseen_cost or row.unfinished for row in rows)
    return ESTIMATE_MARK * is_unsure + dollars(amount)


def price_notes(rows: Sequence[Usage]) -> list[str]:
    notes = []
    if estimated := sorted({row.model for row in rows if row.estimated}):
        notes.append(
            f"{ESTIMATE_MARK} Estimated: no price is known for {printable(', '.join(estimated))}. "
            "Try `brake prices update`, or set `prices` in the config."
        )
    if unseen := sum(row.unseen_cost for row in rows):
        notes.append(
            f"{ESTIMATE_MARK} Estimated: {dollars(unseen)} is for requests whose tokens could not "
            "be seen."
        )
    if unfinished := sum(row.unfinished for row in rows):
        notes.append(
            f"{ESTIMATE_MARK} Too low: Claude Code recorded no final output count for "
            f"{plural(unfinished, 'request')}."
        )
    if (side := sum(row.side_cost for row in rows)) >= CENT // 2:
        notes.append(
            f"Claude Code counted {dollars(side)} more, for side requests such as titles and "
            "`/goal` checks."
        )
    if overridden := sorted({row.model for row in rows if row.overridden}):
        notes.append(f"Priced by the config: {printable(', '.join(overridden))}.")
    if any(row.contracted for row in rows):
        notes.append("At your organisation's prices (`modelPricing` in managed settings).")
    return notes


def compact(count: int) -> str:
    """At most six characters: `9,999`, `12.3K`, `456.7M`."""
    if count < 10_000:
        return f"{count:,}"
    for power, unit in enumerate("KMBT", 1):
        if (scaled := count / 1000**power) < 999.95:
            return f"{scaled:.1f}{unit}"
    return f"{count:.0e}"


def duration(ms: int) -> str:
    hours, minutes = divmod(ms // MINUTE, 60)
    if hours >= 48:
        return f"{hours // 24}d"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m" if minutes else "<1m"


def hourly_rate(amount: int, over_ms: int) -> int:
    # Over less than a minute, one request would look like a runaway.
    return amount * HOUR // max(over_ms, MINUTE)


def short_model(model: str) -> str:
    return model.removeprefix("claude-")
