"""When Claude Code's total rests on a worse price than brake's."""

from __future__ import annotations

from brake._core import Prices
from brake.base.money import CENT
from brake.claude.versions import parse_version
from brake.config.prices import built_in_table
from brake.state.summary import TOKEN_KINDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake._core import Ledger, Rates, Usage

# The version whose prices the built-in table holds.
_MEASURED = (2, 1, 358)


def is_mispriced(
    ledger: Ledger, prices: Prices, session_id: str, total: int, model: str, version: str
) -> bool:
    """`model` and `version` are the status line's, or ""."""
    listed = Prices()
    rows = ledger.session_usage(session_id, listed)
    at_ms = max([row.last_ms for row in rows], default=0)
    # Usage lines name the model behind an ARN, which Claude Code may not have found out.
    if model.startswith("arn:") and listed.rates(model, at_ms).estimated:
        return True
    for name in {model, *(row.model for row in rows)} - {""}:
        theirs, ours = listed.rates(name, at_ms), prices.rates(name, at_ms)
        if theirs.estimated and not ours.estimated:
            return True
        # The user's own price of a known model only scales the total.
        if not ours.overridden and (ours.input, ours.output) != (theirs.input, theirs.output):
            return True
    is_older = (parse_version(version) or _MEASURED) < _MEASURED
    return is_older and _fits_another_price(rows, listed, total, at_ms)


def _fits_another_price(rows: list[Usage], listed: Prices, total: int, at_ms: int) -> bool:
    """A version that does not know a model prices it as one that it knows."""
    counted = sum([row.cost for row in rows])
    for model in {row.model for row in rows if not row.estimated}:
        own = [row for row in rows if row.model == model]
        rest = counted - sum([row.cost for row in own])
        for other in built_in_table()["models"]:
            repriced = rest + _cost(own, listed.rates(other, at_ms))
            # A title may be in the total as well.
            slack = min(CENT + repriced // 50, (repriced - counted) // 5)
            if -repriced // 1000 <= total - repriced <= slack and repriced > counted * 1.15:
                return True
    return False


def _cost(rows: list[Usage], rates: Rates) -> int:
    return sum([getattr(row, kind) * getattr(rates, kind) for row in rows for kind in TOKEN_KINDS])
