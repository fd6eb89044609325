"""`brake trend`."""

import re
from datetime import date

import click

from brake.cli.advice_options import check_one_format, markdown_option, open_advice
from brake.cli.output import json_option, print_json, print_lines
from brake.cli.report_options import span_of
from brake.thermostat.cooldown import make_up_for_lost
from brake.thermostat.trend import MOST_DAYS, trend_for, trend_text


@click.command("trend")
@click.argument("days", required=False)
@click.option("-s", "--since", metavar="DATE", help="The first day: 2026-12-01, monday or 7d.")
@json_option
@markdown_option
def command(days: str | None, since: str | None, as_json: bool, markdown: bool) -> None:
    """Show which kinds of waste recur, and what each cost.

    It covers every project over the last DAYS days (7 by default), today included. DAYS
    may be a first day too.

    \b
    Examples:
      brake trend
      brake trend monday
      brake trend 30 --markdown
    """
    check_one_format(as_json, markdown)
    if days and since:
        raise click.UsageError("Give DAYS or --since, not both.")
    count = _count(next((given for given in (days, since) if given is not None), "7"))
    ledger, prices, config = open_advice()
    make_up_for_lost(ledger, prices, config)
    trend = trend_for(ledger, prices, config, count)
    if as_json:
        print_json(trend)
    else:
        print_lines([trend_text(trend, markdown=markdown)])


def _count(given: str) -> int:
    if re.fullmatch(r"\d{1,7}", given):
        count = int(given)
    else:
        span = span_of({"since": given, "until": None, "timezone": None})
        count = (date.today() - (span.since or date.today())).days + 1
    if not 1 <= count <= MOST_DAYS:
        raise click.UsageError(f"A trend covers the last 1 to {MOST_DAYS} days.")
    return count
