"""The price table in force: showing it, and laying published prices over the built-in ones.

The built-in table holds what Claude Code itself charged on the table's date.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from brake import _core
from brake.base.errors import BrakeError
from brake.base.files import write_atomic
from brake.base.text import printable
from brake.config.model import Config
from brake.config.prices import built_in_table, downloaded_table, load_prices, updated_table
from brake.reports.published_prices import (
    ModelPrices,
    fetch,
    other_prices,
    providers_in,
    published_prices,
    shown_source,
)
from brake.reports.table import DIM, Column, Row, draw, paragraphs
from brake.state.summary import TOKEN_KINDS

_CONTRACT_NOTE = (
    "These are list prices. Spend is counted at your organisation's, from `modelPricing` in "
    "managed settings; `--json` shows it."
)
_COLUMNS = [
    Column("Model", narrowest=20),
    *(Column(h, right=True) for h in ("Input", "Output", "Cache read", "Write 5m", "Write 1h")),
]


def table_in_force() -> dict[str, Any]:
    updated = updated_table()
    if updated and updated["source"] == load_prices(Config()).source:
        return updated | {"models": dict(sorted(updated["models"].items()))}
    return built_in_table()


def price_lines(
    table: dict[str, Any], overrides: dict[str, ModelPrices], today: str, *, has_contract: bool
) -> list[str]:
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
        *([_CONTRACT_NOTE] if has_contract else []),
        *(["A config line replaces that model's rates."] if overrides else []),
        f"As of {table['as_of']}. Source: {table['source']}.",
    ]
    return draw(_COLUMNS, rows) + paragraphs(notes)


def _row(label: str, rates: ModelPrices, style: str = "") -> Row:
    return Row([label, *(f"{rates[kind]:g}" for kind in TOKEN_KINDS)], style)


class Update(NamedTuple):
    added: list[str]
    changed: list[str]
    left_out: dict[str, str]
    """Why, by model."""


def update_prices(source: str, today: str, in_use: Iterable[str]) -> Update:
    """Other makers' models are taken only if `in_use`: every hook reads the whole table."""
    built_in, before = built_in_table(), table_in_force()["models"]
    try:
        providers = providers_in(_core.parse_json(fetch(source)))
        published, left_out = published_prices(providers)
        keys = {model.lower().removesuffix("[1m]") for model in (*in_use, *before)}
        others, lacking = other_prices(providers, sorted(k for k in keys if "claude-" not in k))
        published, left_out = others | published, lacking | left_out
        if not published:
            raise ValueError("it prices no Anthropic model, and no other that is in use")
        models = before | {
            key: merged_model(built_in["models"].get(key), history, built_in["as_of"])
            for key, history in published.items()
        }
        download = {
            "version": built_in["version"],
            # A table older than the built-in one would be passed over.
            "as_of": max(today, built_in["as_of"]),
            "source": f"genai-prices ({shown_source(source)}) over the built-in table",
            "models": {key: m for key, m in models.items() if m != built_in["models"].get(key)},
        }
        _core.Prices(_core.dump_json(built_in | {"models": models}))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BrakeError(
            printable(f"Cannot take prices from {shown_source(source)}: {cause}. ")
            + "The prices in use are unchanged."
        ) from None
    write_atomic(downloaded_table(), _core.dump_json(download) + b"\n")
    return Update(
        sorted(models.keys() - before.keys()),
        [key for key in before if models[key] != before[key]],
        left_out,
    )


def merged_model(
    ours: ModelPrices | None, published: list[ModelPrices], measured_on: str
) -> ModelPrices:
    """One model's entry in the table."""
    if ours is None:
        return _entry(published[0], published[1:])
    past = [rates for rates in published if rates.get("from", "") <= measured_on]
    coming = published[len(past) :]
    now = on_day(ours, measured_on)
    changes = [c for c in ours.get("changes", ()) if not coming or c["from"] < coming[0]["from"]]
    # An undated price that differs is a correction. A dated one was overtaken by the measurement.
    if past and "from" not in past[-1] and not changes:
        ours = now = _with_our_rows(past[-1], now)
    return _entry(ours, changes + [_with_our_rows(rates, now) for rates in coming])


def on_day(model: ModelPrices, day: str) -> ModelPrices:
    """The rates that apply on a day."""
    begun = [change for change in model.get("changes", ()) if change["from"] <= day]
    return max(begun, key=lambda change: change["from"], default=model)


def _with_our_rows(rates: ModelPrices, ours: ModelPrices) -> ModelPrices:
    """Where the published data is silent, our fast and long-context rows keep their multiples."""
    rates = dict(rates)
    # Claude Code charges no long-context premium on a model where the measurement found none.
    if "long_context" not in ours:
        rates.pop("long_context", None)
    for name in ("fast", "long_context"):
        if name in ours and name not in rates:
            rates[name] = ours[name] | {
                kind: round(ours[name][kind] * rates[kind] / ours[kind], 6) for kind in TOKEN_KINDS
            }
    return rates


def _entry(first: ModelPrices, changes: list[ModelPrices]) -> ModelPrices:
    entry = {key: value for key, value in first.items() if key not in ("from", "changes")}
    return entry | {"changes": changes} if changes else entry
