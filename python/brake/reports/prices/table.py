"""The price table in force, as data and as text."""

from typing import Any

from brake.config.model import Config
from brake.config.prices import built_in_table, load_prices, updated_table
from brake.reports.prices.merge import on_day
from brake.reports.prices.published import Rates
from brake.reports.views.table import DIM, Column, Row, draw, paragraphs
from brake.state.summary import TOKEN_KINDS

_COLUMNS = [
    Column("Model", narrowest=20),
    *(Column(h, right=True) for h in ("Input", "Output", "Cache read", "Write 5m", "Write 1h")),
]


def table_in_force() -> dict[str, Any]:
    updated = updated_table()
    if updated and updated["source"] == load_prices(Config()).source:
        return updated | {"models": dict(sorted(updated["models"].items()))}
    return built_in_table()


def price_lines(table: dict[str, Any], overrides: dict[str, Rates], today: str) -> list[str]:
    rows = []
    for key, model in table["models"].items():
        rates = on_day(model, today)
        rows.append(_row(key, rates))
        if "fast" in rates:
            rows.append(_row("  fast", rates["fast"], DIM))
        if long := rates.get("long_context"):
            rows.append(_row(f"  over {long['above_prompt_tokens']:,} tokens", long, DIM))
        coming = (change for change in model.get("changes", ()) if change["from"] > today)
        rows += [_row(f"  from {change['from']}", change, DIM) for change in coming]
    for index, (key, rates) in enumerate(overrides.items()):
        write = rates["cache_write"]
        rates = {"cache_write_5m": write, "cache_write_1h": write} | rates
        rows.append(_row(f"config: {key}", rates)._replace(ruled=index == 0))
    regions = "".join(
        f" Region {name} costs {x:g} times as much." for name, x in table["regions"].items()
    )
    notes = [
        f"USD per million tokens. A web search costs ${table['web_search_usd']:g}.{regions}",
        *(["A config line replaces that model's rates."] if overrides else []),
        f"As of {table['as_of']}. Source: {table['source']}.",
    ]
    return draw(_COLUMNS, rows) + paragraphs(notes)


def _row(label: str, rates: Rates, style: str = "") -> Row:
    return Row([label, *(f"{rates[kind]:g}" for kind in TOKEN_KINDS)], style)
