"""`brake prices`."""

import os
from datetime import UTC, datetime

import click

from brake._core import parse_json
from brake.base.errors import BrakeError
from brake.base.files import remove
from brake.base.text import printable
from brake.cli.output import json_option, print_json, print_lines
from brake.config import layers
from brake.config.load import checked_config
from brake.config.model import Config
from brake.config.prices import contract, downloaded_table, load_prices
from brake.reports.history import read_history
from brake.reports.prices import price_lines, table_in_force, update_prices
from brake.reports.published_prices import PUBLISHED
from brake.reports.span import Span


@click.group("prices", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Show the price table, or refresh it.

    \b
    Examples:
      brake prices
      brake prices update
    """
    if context.invoked_subcommand:
        return
    table = table_in_force()
    config = checked_config()
    overrides = {key: dict(rates) for key, rates in (config.prices or {}).items()}
    terms = contract(config)
    if as_json:
        print_json(table | {"overrides": overrides, "contract": terms and parse_json(terms)})
    else:
        print_lines(price_lines(table, overrides, _today(), has_contract=bool(terms)))


@command.command()
@click.option(
    "--from",
    "source",
    default=PUBLISHED,
    show_default=True,
    metavar="URL|FILE",
    help="Where to get data in the format of genai-prices.",
)
def update(source: str) -> None:
    """Take new models and prices from genai-prices.

    Other makers' models are taken once a transcript shows them. If the new data is unusable,
    the prices stay as they are.

    \b
    Examples:
      brake prices update
      brake prices update --from data.json
    """
    if os.path.exists(system := layers.system_config()):
        raise BrakeError(f"Downloaded prices do not count under {system}. Set `prices` there.")
    rows = read_history(Config(), Span()).ledger.usage_since(0, load_prices(Config()))
    done = update_prices(source, _today(), [row.model for row in rows if row.estimated])
    lines = [f"Added {key}." for key in done.added]
    lines += [f"Changed {key}." for key in done.changed]
    lines += [f"Left out {key}: {reason}." for key, reason in done.left_out.items()]
    if done.added or done.changed:
        lines.append("`brake prices` shows the table; `brake prices reset` undoes all updates.")
    else:
        lines.append("No price has changed.")
    print_lines(map(printable, lines))


@command.command()
def reset() -> None:
    """Go back to the prices that came with brake.

    \b
    Examples:
      brake prices reset
    """
    remove(downloaded_table())
    print_lines([f"Using the built-in prices of {table_in_force()['as_of']}."])


def _today() -> str:
    return datetime.now(UTC).date().isoformat()
