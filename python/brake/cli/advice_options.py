"""What `thermostat`, `cooldown` and `trend` share."""

import os

import click

from brake._core import Ledger, Prices
from brake.cli.output import warn
from brake.config.load import checked_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.reports.read_only import ledger_for_report

session_option = click.option(
    "--session-id",
    metavar="ID",
    help="A session's id, or its beginning. By default the calling session, else this "
    "project's latest.",
)
markdown_option = click.option("--markdown", "-m", is_flag=True, help="Print Markdown.")


def check_one_format(as_json: bool, markdown: bool) -> None:
    if as_json and markdown:
        raise click.UsageError("Choose --json or --markdown, not both.")


def open_advice() -> tuple[Ledger, Prices, Config]:
    config = checked_config(os.environ.get("CLAUDE_PROJECT_DIR"))
    for warning in config.warnings:
        warn(warning)
    ledger = ledger_for_report()
    click.get_current_context().call_on_close(ledger.finish)
    return ledger, load_prices(config), config
