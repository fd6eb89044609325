"""`brake cost`."""

from typing import Any

import click

from brake.base.text import printable
from brake.cli.output import ProgressLine, json_option, print_json, print_lines, warn
from brake.cli.report_options import date_options, span_of
from brake.config.load import checked_config
from brake.reports.cost import Grouping, cost_table, total_cost


@click.command("cost")
@click.argument("places", nargs=-1, metavar="[PATH... | SESSION]", type=click.Path())
@click.option("--session-id", metavar="ID", help="One session. The start of its id is enough.")
@click.option("--all", "everything", is_flag=True, help="Every project on this machine.")
@click.option(
    "--by",
    type=click.Choice(list(map(str, Grouping)), case_sensitive=False),
    help="Split the total.",
)
@date_options
@json_option
def command(
    places: tuple[str, ...],
    session_id: str | None,
    everything: bool,
    by: str | None,
    as_json: bool,
    **dates: Any,
) -> None:
    """Total what this project, a session or the machine cost.

    A PATH is a transcript, which brings its subagents, or a folder of transcripts.

    \b
    Examples:
      brake cost
      brake cost --by branch --since 20261201
      brake cost --all --by session --since monday
      brake cost 7c1e90ab --by cause --json
      brake cost ~/.claude/projects
    """
    config = checked_config()
    with ProgressLine() as progress:
        cost = total_cost(
            config,
            places,
            session_id,
            span_of(dates),
            Grouping(by) if by else None,
            progress.reading,
            everything=everything,
        )
    for message in cost.unreadable:
        warn(f"Left out: {printable(message)}")
    if places and cost.scan.files and not (cost.rows or cost.span.since or cost.span.until):
        warn("Found no request there. A transcript is UTF-8, with one JSON object on each line.")
    if as_json:
        print_json(cost.as_json())
        return
    if cost.scan.files or cost.rows:
        print_lines(cost_table(cost))
    elif everything:
        print_lines(["No transcripts found on this machine."])
    else:
        where = ", ".join(places or [config.root])
        print_lines([f"No transcripts found {'in' if places else 'for'} {printable(where)}."])
