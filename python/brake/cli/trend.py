"""`brake trend`."""

import click

from brake.cli.advice_options import check_one_format, markdown_option, open_advice
from brake.cli.output import json_option, print_json, print_lines
from brake.thermostat.cooldown import make_up_for_lost
from brake.thermostat.trend import MOST_DAYS, trend_for, trend_text


@click.command("trend")
@click.argument("days", type=click.IntRange(1, MOST_DAYS), default=7)
@json_option
@markdown_option
def command(days: int, as_json: bool, markdown: bool) -> None:
    """Show which kinds of waste recur, and what each cost.

    It covers every project over the last DAYS days (7 by default), today included.

    \b
    Examples:
      brake trend
      brake trend 30 --markdown
    """
    check_one_format(as_json, markdown)
    ledger, prices, config = open_advice()
    make_up_for_lost(ledger, prices, config)
    trend = trend_for(ledger, prices, config, days)
    if as_json:
        print_json(trend)
    else:
        print_lines([trend_text(trend, markdown=markdown)])
