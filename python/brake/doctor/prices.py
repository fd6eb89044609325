"""The price table is recent and knows the models in use."""

from collections.abc import Iterator
from datetime import date

from brake.base.clock import DAY, now_ms
from brake.config.prices import downloaded_table, load_prices
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject

_STALE_DAYS = 90
_IN_USE_MS = 30 * DAY


def check(subject: Subject) -> Iterator[Finding]:
    prices = load_prices(subject.config)
    rows = subject.ledger.usage_since(now_ms() - _IN_USE_MS, prices)
    rows += subject.recent[0].usage_since(0, prices)
    if models := sorted({row.model for row in rows if row.estimated}):
        yield Finding(
            "warn",
            f"Spend is estimated for {', '.join(models)}, which the price table lacks.",
            'Run `brake prices update`, or give the rates under "prices" in the config.',
        )
    try:
        age = (date.today() - date.fromisoformat(prices.as_of)).days
    except ValueError:
        message = f"{downloaded_table()} is damaged: it has no date."
        yield Finding("warn", message, "Run `brake prices reset`.")
        return
    if age > _STALE_DAYS:
        message = f"The prices of {prices.as_of} may be stale: they are {age} days old."
        yield Finding("warn", message, "Run `brake prices update`.")
    elif not models:
        yield Finding("ok", f"The prices of {prices.as_of} cover every model in use.")
