"""`brake daily`, `weekly`, `monthly`, `session` and `blocks`."""

from typing import Any

import click

from brake.base.clock import now_ms
from brake.cli.report_options import history_of, print_report, report_options, span_of
from brake.cli.session_argument import session_argument
from brake.config.load import checked_config
from brake.reports.span import WEEKDAYS
from brake.reports.spend import (
    DAYS,
    CalendarUnit,
    agent_report,
    block_report,
    latest,
    months,
    period_report,
    session_report,
    weeks,
)

_instances = click.option("-i", "--instances", is_flag=True, help="A line for each project.")
_last = click.option(
    "--last",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Only the latest N, the current one included.",
)


@click.command()
@report_options
@_instances
@_last
def daily(**options: Any) -> None:
    """Spend by day, in all projects.

    \b
    Examples:
      brake daily --last 7 --breakdown
      brake daily --since 20261201 --until 20261224 --timezone UTC
      brake daily --project . --csv > spend.csv
    """
    _print(DAYS, options)


@click.command()
@report_options
@_instances
@_last
@click.option(
    "-w",
    "--start-of-week",
    type=click.Choice(WEEKDAYS, case_sensitive=False),
    default="monday",
    show_default=True,
    metavar="DAY",
    help="The day that a week begins on.",
)
def weekly(start_of_week: str, **options: Any) -> None:
    """Spend by week, in all projects.

    \b
    Examples:
      brake weekly
      brake weekly --start-of-week sunday --last 4
    """
    _print(weeks(start_of_week), options)


@click.command()
@report_options
@_instances
@_last
@click.option(
    "--start-of-month",
    type=click.IntRange(1, 31),
    metavar="DAY",
    help="The day that a month begins on. Default: the config's billing_day.",
)
def monthly(start_of_month: int | None, **options: Any) -> None:
    """Spend by month, in all projects.

    \b
    Examples:
      brake monthly --instances
      brake monthly --start-of-month 7 --json
    """
    _print(months(start_of_month or checked_config().billing_day), options)


def _print(period: CalendarUnit, options: dict[str, Any]) -> None:
    span = span_of(options)
    if options["last"]:
        if span.since or span.until:
            raise click.UsageError("Give --last or dates, not both.")
        span = latest(options["last"], period, span, now_ms())
    history = history_of(options, span)
    print_report(period_report(history, period, by_project=options["instances"]), options)


@click.command("session")
@session_argument
@report_options
@click.option(
    "-i",
    "--id",
    "--session-id",
    "session_id",
    metavar="ID",
    help="One session, by agent. The start of its id is enough.",
)
def session(session_id: str | None, **options: Any) -> None:
    """Spend by session, subagents included, the dearest first.

    \b
    Examples:
      brake session --project . --since 20261201
      brake session 7c1e90ab
    """
    history = history_of(options)
    if session_id is None:
        report = session_report(history, by_time=options["order"] is not None)
    else:
        report = agent_report(history, session_id)
    print_report(report, options)


@click.command("blocks")
@report_options
@click.option("-a", "--active", is_flag=True, help="Only the block that is open now.")
@click.option("-r", "--recent", is_flag=True, help="Only the last three days.")
@click.option(
    "-n",
    "--session-length",
    "hours",
    type=click.IntRange(1, 24 * 31),
    default=5,
    metavar="HOURS",
    help="A block's length, 5 by default.",
)
def blocks(active: bool, recent: bool, hours: int, **options: Any) -> None:
    """Spend by 5-hour window.

    A block begins on the hour before the first request that falls in no earlier block. The
    latest has the plan's real reset, once the status line or the mod has reported it.

    \b
    Examples:
      brake blocks --recent
      brake blocks --active --json
    """
    report = block_report(history_of(options), now_ms(), hours, active=active, recent=recent)
    print_report(report, options, "No block is active." if active else None)
