"""`brake cost`."""

from typing import Any

import click

from brake.base.text import printable
from brake.cli.date_options import date_options, span_of
from brake.cli.output import json_option, print_json, warn
from brake.cli.progress import Progress
from brake.config.load import checked_config
from brake.reports.breakdown import KINDS
from brake.reports.cost import total_cost


@click.command("cost")
@click.argument("places", nargs=-1, metavar="[PATH]...", type=click.Path())
@click.option("--session-id", metavar="ID", help="One session. The start of its id is enough.")
@click.option("--by", type=click.Choice(KINDS, case_sensitive=False), help="Split the total.")
@date_options
@json_option
def command(
    places: tuple[str, ...], session_id: str | None, by: str | None, as_json: bool, **dates: Any
) -> None:
    """Total what this project, a session or some transcripts cost.

    A PATH is a transcript, which brings its subagents, or a folder of transcripts.

    \b
    Examples:
      brake cost
      brake cost --by branch --since 20261201
      brake cost --session-id 7c1e90ab --json
      brake cost ~/.claude/projects
    """
    config = checked_config()
    with Progress() as progress:
        cost = total_cost(config, places, session_id, span_of(dates), by, progress.reading)
    for message in cost.unreadable:
        warn(f"Left out: {printable(message)}")
    if places and cost.scan.files and not (cost.rows or cost.span.since or cost.span.until):
        warn("Found no request there. A transcript is UTF-8, with one JSON object on each line.")
    if as_json:
        print_json(cost.as_json())
        return
    # Loading the tables would take a tenth of the time that a script waits for JSON.
    from brake.cli.report_output import print_lines
    from brake.reports.views.cost import cost_table

    if cost.scan.files or cost.rows:
        print_lines(cost_table(cost))
    else:
        where = ", ".join(places or [config.root])
        print_lines([f"No transcripts found {'in' if places else 'for'} {printable(where)}."])
