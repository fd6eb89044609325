"""Usage rows as the JSON that `cost`, the reports and receipts share."""

from collections.abc import Sequence
from typing import Any

from brake._core import Usage
from brake.base.money import to_usd

TOKEN_KINDS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")


def summarise(rows: Sequence[Usage]) -> dict[str, Any]:
    """Add rows up by model, the dearest model first."""
    by_model: dict[str, list[Usage]] = {}
    for row in filter(has_usage, rows):
        by_model.setdefault(row.model, []).append(row)
    costs = {model: sum(row.cost for row in own) for model, own in by_model.items()}
    models = sorted(costs, key=lambda model: (-costs[model], model))
    return {
        "requests": sum(row.requests for row in rows),
        "total_cost_usd": to_usd(sum(costs.values())),
        "side_cost_usd": to_usd(sum(row.side_cost for row in rows)),
        "estimated_cost_usd": to_usd(sum(row.unseen_cost for row in rows)),
        "unfinished_requests": sum(row.unfinished for row in rows),
        "tokens": {model: _tokens(by_model[model]) for model in models},
        "web_searches": sum(row.web_searches for row in rows),
        "cost_by_model_usd": {model: to_usd(costs[model]) for model in models},
        "estimated_models": sorted({row.model for row in rows if row.estimated}),
        "overridden_models": sorted({row.model for row in rows if row.overridden}),
    }


def has_usage(row: Usage) -> bool:
    """False for a row that holds only side spend."""
    return bool(row.requests or row.cost or not row.side_cost)


def _tokens(rows: Sequence[Usage]) -> dict[str, int]:
    return {kind: sum([getattr(row, kind) for row in rows]) for kind in TOKEN_KINDS}
