"""`brake session`."""

from typing import Any

import click

from brake.cli.report_options import history_of, print_report, report_options
from brake.reports.sessions import agent_report, session_report


@click.command("session")
@report_options
@click.option(
    "-i",
    "--id",
    "--session-id",
    "session_id",
    metavar="ID",
    help="One session, by agent. The start of its id is enough.",
)
def command(session_id: str | None, **options: Any) -> None:
    """Spend by session, subagents included, the dearest first.

    \b
    Examples:
      brake session --project . --since 20261201
      brake session --id 7c1e90ab
    """
    history = history_of(options)
    if session_id is None:
        report = session_report(history, by_time=options["order"] is not None)
    else:
        report = agent_report(history, session_id)
    print_report(report, options)
